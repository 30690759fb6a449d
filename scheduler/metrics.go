package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/scheduler"

var definition = metricset.Definition[reading, state]{
	Set: instrument.Set[reading]{Name: "scheduler", Scope: ScopeName, Metrics: slices.Concat(jobMetrics, resourceMetrics)},
	New: newState, Snapshot: (*state).read, Empty: (*state).empty,
}

type (
	metrics    = []instrument.Metric[reading]
	attributes = []instrument.Attribute
	observer   = instrument.Observer
)

const (
	waitDuration    = "cluster.scheduler.job.wait.duration"
	attemptDuration = "cluster.scheduler.attempt.duration"
)

var jobMetrics = metrics{{
	Name: "cluster.scheduler.job.active", Kind: instrument.KindUpDownCounter, Unit: "{job}",
	Help:       "Jobs that have not ended, in the host's waiting and active states. Those without a queue lack the attribute.",
	Attributes: attributes{{Key: "queue"}, {Key: "state"}},
	Observe:    func(r *reading, o *observer) { r.observeCounts(o, 0, int(r.terminal)) },
}, {
	Name: "cluster.scheduler.job.ended", Kind: instrument.KindCounter, Unit: "{job}",
	Help:       "Jobs that ended, in the host's terminal states.",
	Attributes: attributes{{Key: "queue"}, {Key: "state"}},
	Observe:    func(r *reading, o *observer) { r.observeCounts(o, int(r.terminal), len(r.names)) },
}, {
	Name: "cluster.scheduler.job.oldest_wait", Kind: instrument.KindGauge, Unit: "s",
	Help:       "How long the oldest job that still waits has waited; 0 without one. It shows starvation.",
	Attributes: attributes{{Key: "queue"}},
	Observe: func(r *reading, o *observer) {
		for i := range r.queues {
			if q := &r.queues[i]; !q.Closed {
				o.Float(q.OldestWait.Seconds(), q.name)
			}
		}
	},
}, {
	Name: waitDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: metricset.WaitBuckets,
	Help:       "Time from a job's submission, or its return to waiting, until it was placed. It has queue only by option.",
	Attributes: attributes{{Key: "queue"}},
}, {
	Name: attemptDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: metricset.HandlerBuckets,
	Help:       "Time of one scheduling pass.",
	Attributes: attributes{metricset.Enum("result", resultNames.All())},
}}

var resourceMetrics = slices.Concat(
	byQueue("pending", "%s asked for by waiting jobs.", func(q *queueReading) metricset.Amounts {
		return metricset.Amounts{Resources: q.Pending, NoDisk: !q.HasDisk}
	}),
	byQueue("allocated", "%s held by active jobs.", func(q *queueReading) metricset.Amounts {
		return metricset.Amounts{Resources: q.Allocated, NoDisk: !q.HasDisk}
	}),
	byQueue("guaranteed", "%s promised to the queue.", func(q *queueReading) metricset.Amounts {
		return metricset.Amounts{Resources: q.Guaranteed, NoDisk: !q.HasDisk}
	}),
	byQueue("limit", "%s that the queue may hold at most. Left out where there is no limit.", func(q *queueReading) metricset.Amounts {
		cpu, memory, disk := q.unlimited()
		return metricset.Amounts{Resources: q.Limit, NoCPU: cpu, NoMemory: memory, NoDisk: disk}
	}),
)

// observeCounts reports each queue's counts for a range of the states.
func (r *reading) observeCounts(o *observer, from, to int) {
	for i := range r.queues {
		q := &r.queues[i]
		for state := from; state < to; state++ {
			o.Int(q.counts[state], q.name, r.names[state])
		}
	}
}

func byQueue(suffix, help string, of func(*queueReading) metricset.Amounts) metrics {
	return metricset.ResourceRow[reading]{
		Prefix: "cluster.scheduler", Suffix: suffix, Help: help, Attribute: instrument.Attribute{Key: "queue"},
		Each: func(r *reading, yield func(metricset.Amounts)) {
			for i := range r.queues {
				amounts := of(&r.queues[i])
				amounts.Value = r.queues[i].name
				yield(amounts)
			}
		},
	}.Metrics()
}
