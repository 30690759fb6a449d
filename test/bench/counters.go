package main

import (
	vm "github.com/VictoriaMetrics/metrics"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/master"
)

var message = work{name: "`Message`", contenders: append([]contender{
	{ours, func() loop {
		m, _ := newMaster()
		return func(_, n int) {
			for range n {
				m.Message(master.MessageLaunchTasks)
			}
		}
	}},
}, counterPeers([]string{"type"}, []string{"launch_tasks"}, `messages_total{type="launch_tasks"}`)...)}

var countTerminal = work{name: "`CountTerminal` with a reason", contenders: append([]contender{
	{ours, func() loop {
		m, _ := newMaster()
		return func(_, n int) {
			for range n {
				m.CountTerminal(master.Status{State: master.TaskFailed, Source: master.SourceAgent, Reason: master.ReasonContainerLimitationMemory})
			}
		}
	}},
}, counterPeers([]string{"state", "source", "reason"}, []string{"failed", "agent", "container_limitation_memory"},
	`terminations_total{state="failed",source="agent",reason="container_limitation_memory"}`)...)}

// counterPeers add 1 to one series. VictoriaMetrics is given its whole name, and
// so is spared putting it together.
func counterPeers(keys, values []string, name string) []contender {
	attributes := func(buf []attribute.KeyValue) []attribute.KeyValue {
		for i, key := range keys {
			buf = append(buf, attribute.String(key, values[i]))
		}
		return buf
	}
	return []contender{
		{promBound, func() loop {
			counter := counterVec(keys...).WithLabelValues(values...)
			return func(_, n int) {
				for range n {
					counter.Inc()
				}
			}
		}},
		{promLabels, func() loop {
			vec := counterVec(keys...)
			return func(_, n int) {
				for range n {
					vec.WithLabelValues(values...).Inc()
				}
			}
		}},
		{victoria, func() loop {
			set := vm.NewSet()
			return func(_, n int) {
				for range n {
					set.GetOrCreateCounter(name).Inc()
				}
			}
		}},
		{otelBuilt, func() loop {
			counter, options := must(newMeter().Int64Counter("bench")), prebuilt(attributes(nil)...)
			return func(_, n int) {
				for range n {
					counter.Add(ctx, 1, options...)
				}
			}
		}},
		{otelPlain, func() loop {
			counter := must(newMeter().Int64Counter("bench"))
			return func(_, n int) {
				var buf [3]attribute.KeyValue
				for range n {
					counter.Add(ctx, 1, metric.WithAttributes(attributes(buf[:0])...))
				}
			}
		}},
	}
}
