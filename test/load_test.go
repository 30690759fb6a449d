package test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/heap"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var soak = flag.Duration("soak", 15*time.Second, "how long the soak test runs")

const (
	terminations = "cluster.master.task.terminations"
	received     = "cluster.master.principal.messages.received"
)

func TestHundredThousandSeriesAllArrive(t *testing.T) {
	for _, over := range []func(*peer.Collector) exporters.Option{overGRPC, overHTTP} {
		c := peer.NewCollector(t).Start()
		provider := testutil.Must(exporters.Start(t.Context(), over(c), exporters.WithInterval(time.Hour), exporters.WithShutdownTimeout(5*peer.Patience)))
		m := testutil.Must(master.New(instrument.NewRegistry(instrument.WithMeterProvider(provider), instrument.WithSeriesLimit(100_000))))
		for i := range 100_000 {
			m.CountTerminal(master.Status{State: master.TaskFailed, Reason: master.Reason(fmt.Sprint("reason_", i))})
		}
		testutil.WantEqual(t, provider.Shutdown(t.Context()), nil)
		c.Await(figures{terminations: 100_000}).WantSeries(terminations, 100_000)
	}
}

func TestMillionDistinctValuesLeaveMemoryBounded(t *testing.T) {
	c := peer.NewCollector(t).Start()
	reg, flush := connect(t, c, instrument.WithSeriesLimit(1000))
	m, huge, before := testutil.Must(master.New(reg)), strings.Repeat("é", 100_000), heap.Live()
	for i := range 1_000_000 {
		value := fmt.Sprint(i)
		if i%500 == 0 || i < 500 {
			value += huge
		} else if i%7 == 0 {
			value += "\xff"
		}
		m.CountTerminal(master.Status{State: master.TaskFailed, Reason: master.Reason(value)})
		m.FrameworkAdded("f", master.Framework{Principal: value})
		m.FrameworkMessageReceived("f")
		m.FrameworkRemoved("f")
	}
	grown := heap.Live() - before
	t.Logf("the heap grew by %.2f MB", float64(grown)/1e6)
	if grown > 4<<20 {
		t.Error("the heap is not bounded")
	}
	flush()
	export := c.Await(figures{terminations: 1e6, received: 1e6})
	export.WantSeries(terminations, 1001)
	export.WantSeries(received, 2001) // principals that have ended have as much room again
}

func TestFaultyHostFunctionsCostOnlyTheirOwnValues(t *testing.T) {
	reported := testutil.Errors(t)
	c := peer.NewCollector(t).Start()
	reg, flush := connect(t, c)
	var hostLock sync.Mutex
	hostLock.Lock()
	defer hostLock.Unlock()
	for name, length := range map[string]func() int{
		"healthy": func() int { return 3 },
		"blocks":  func() int { <-t.Context().Done(); return 1 },
		"panics":  func() int { panic("oops") },
		"locks":   func() int { hostLock.Lock(); defer hostLock.Unlock(); return 1 },
	} {
		testutil.Must(dispatcher.New(reg, name, dispatcher.WithQueueLength(length))).EventsDropped("full", 1)
	}
	flush()
	c.Await(figures{"cluster.dispatcher.queue.length": 3, "cluster.dispatcher.events.dropped": 4}).WantSeries("cluster.dispatcher.queue.length", 1)
	testutil.WantEqual(t, len(reported()), 3)
}

func TestDeltasSumToTheTruthAcrossClosingAndReopening(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta")
	c := peer.NewCollector(t).Start()
	const retention = time.Second
	reg, flush := connect(t, c, instrument.WithRetention(retention), instrument.WithSeriesLimit(3))
	for round := range 30 {
		m := testutil.Must(master.New(reg))
		for i := range 31 - round { // fewer each time, so that a fresh start would read as a fall
			m.FrameworkAdded("f", master.Framework{Principal: fmt.Sprint(i % 5)})
			m.FrameworkMessageReceived("f")
			m.FrameworkRemoved("f")
			m.MessageDropped()
		}
		if round%2 == 0 {
			flush()
		}
		m.Close()
		if round%4 == 0 { // it expires, and is then collected or reopened first
			<-time.After(retention)
		}
		if round%8 == 0 {
			flush()
		}
	}
	testutil.Must(master.New(reg))
	flush()
	const truth = (31 + 2) * 30 / 2
	c.Await(figures{received: truth, "cluster.master.messages.dropped": truth})
	for _, p := range c.Points() {
		if p.Monotonic && (!p.Delta || p.Value < 0) {
			t.Fatalf("%s is %v; a delta: %v", p.ID(), p.Value, p.Delta)
		}
	}
}

func TestSoak(t *testing.T) {
	c := peer.NewCollector(t, `exporters: {prometheus: {metric_expiration: 5s}}`).Start()
	goroutines := runtime.NumGoroutine()
	provider := testutil.Must(exporters.Start(t.Context(), overGRPC(c), exporters.WithInterval(time.Second), exporters.WithShutdownTimeout(peer.Patience)))
	reg := instrument.NewRegistry(instrument.WithMeterProvider(provider), instrument.WithRetention(3*time.Second), instrument.WithSeriesLimit(1000))
	m := testutil.Must(master.New(reg, master.WithQueueLength(master.EventMessage, func() int { return 0 })))
	jobs := testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}))

	turn := 0
	churn := func(d time.Duration) (least int64) {
		for range 5 { // the least of several, since an export in flight holds memory for a moment
			ctx, cancel := context.WithTimeout(t.Context(), d/5)
			for ; ctx.Err() == nil; turn++ {
				id, old := fmt.Sprint(turn), fmt.Sprint(turn-5000)
				m.FrameworkAdded(id, master.Framework{Principal: id})
				m.TaskLaunched(id, master.Task{Resources: testutil.Custom("gpu", 1)})
				jobs.JobSubmitted(id, scheduler.Job[string]{Queue: id, Resources: testutil.Custom("gpu", 1)})
				jobs.SetJobState(id, "running")
				if turn >= 5000 {
					m.FrameworkRemoved(old)
					m.TaskUpdated(old, master.Status{State: master.TaskFinished})
					jobs.SetJobState(old, "done")
					jobs.QueueRemoved(old)
				}
			}
			cancel()
			if now := heap.Live(); least == 0 || now < least {
				least = now
			}
		}
		return least
	}
	for turn < 10_000 { // until the live and the lingering names are at their limits, however busy the machine is
		churn(*soak / 3)
	}
	middle, end := churn(*soak/3), churn(*soak/3)
	t.Logf("%d turns; the heap went from %.1f MB to %.1f MB", turn, float64(middle)/1e6, float64(end)/1e6)
	if end > middle+middle/4+2<<20 {
		t.Error("the heap grows")
	}
	testutil.WantEqual(t, provider.Shutdown(t.Context()), nil)
	peer.Eventually(t, peer.Patience, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	c.Await(figures{"cluster.master.task.ended": float64(turn - 5000), "cluster.master.resource.allocated": 5000, "cluster.instrumentation.ignored": 0})
}
