package test

import (
	"context"
	"flag"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var outage = flag.Duration("outage", 15*time.Second, "how long the Collector is away; the default outlasts one export's timeout")

// A flow runs containers on a node, which is named after its protocol.
type flow struct {
	name     string
	provider *exporters.Provider
	ended    atomic.Int64
	slowest  time.Duration // of its turns
	stop     func()
}

func startFlows(t *testing.T, c *peer.Collector) (flows []*flow) {
	t.Helper()
	for name, option := range map[string]exporters.Option{"grpc": overGRPC(c), "http": overHTTP(c)} {
		f := &flow{name: name, provider: testutil.Must(exporters.Start(t.Context(), option, exporters.WithInterval(time.Second)))}
		reg := instrument.NewRegistry(instrument.WithMeterProvider(f.provider))
		n := testutil.Must(nodemanager.New(reg.With(attribute.String("protocol", name)), "n"))
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			for ticks := time.Tick(time.Millisecond); ctx.Err() == nil; <-ticks {
				start := time.Now()
				n.ContainerAccepted("c", nodemanager.Container{})
				n.RecordLaunch(ctx, time.Second)
				n.ContainerEnded("c", nodemanager.OutcomeSucceeded)
				f.slowest = max(f.slowest, time.Since(start))
				f.ended.Add(1)
			}
		})
		f.stop = func() { cancel(); running.Wait() }
		flows = append(flows, f)
	}
	return flows
}

// awaitFresh waits for an export of each flow that was collected from now on.
func awaitFresh(t *testing.T, c *peer.Collector, flows []*flow, limit time.Duration) {
	t.Helper()
	start, now := time.Now(), []int64{flows[0].ended.Load(), flows[1].ended.Load()}
	for i, f := range flows {
		peer.Eventually(t, limit-time.Since(start), "fresh data over "+f.name, func() bool {
			points := c.Latest().Find("cluster.node.container.ended outcome=succeeded protocol=" + f.name)
			return len(points) > 0 && points[0].Value > float64(now[i])
		})
	}
	t.Logf("fresh data over both protocols after %v", time.Since(start).Round(100*time.Millisecond))
}

var faults = map[string]struct{ begin, end func(*peer.Collector) }{
	"down at the start": {nil, func(c *peer.Collector) { c.Start() }},
	"killed":            {func(c *peer.Collector) { c.Stop(syscall.SIGKILL) }, func(c *peer.Collector) { c.Start() }},
	"frozen":            {func(c *peer.Collector) { c.Signal(syscall.SIGSTOP) }, func(c *peer.Collector) { c.Signal(syscall.SIGCONT) }},
}

// eachFault runs test for all faults side by side, once the fault has begun.
func eachFault(t *testing.T, test func(t *testing.T, c *peer.Collector, flows []*flow, end func())) {
	t.Helper()
	var tests sync.WaitGroup
	for name, fault := range faults {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				c := peer.NewCollector(t)
				flows := startFlows(t, c)
				if fault.begin != nil {
					awaitFresh(t, c.Start(), flows, peer.Patience)
					fault.begin(c)
				}
				test(t, c, flows, func() { fault.end(c) })
			})
		})
	}
	tests.Wait()
}

func TestOutageLosesNothing(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, c *peer.Collector, flows []*flow, end func()) {
		<-time.After(*outage)
		end()
		awaitFresh(t, c, flows, 10*time.Second)
		for _, f := range flows {
			f.stop()
			testutil.WantEqual(t, f.provider.Shutdown(t.Context()), nil)
			total := float64(f.ended.Load())
			c.Await(figures{"cluster.node.container.ended protocol=" + f.name: total, "cluster.node.container.launch.duration protocol=" + f.name: total})
			if f.slowest > 3*time.Second { // an export that is stuck takes 10 s
				t.Errorf("%s: recording blocked for %v", f.name, f.slowest)
			}
		}
	})
}

func TestShutdownKeepsItsDeadlineInAnOutage(t *testing.T) {
	t.Parallel()
	eachFault(t, func(t *testing.T, _ *peer.Collector, flows []*flow, _ func()) {
		for _, f := range flows {
			f.stop()
			start := time.Now()
			testutil.WantError(t, f.provider.Shutdown(t.Context()), "exporters: otlp")
			if took := time.Since(start); took > 7*time.Second {
				t.Errorf("%s: Shutdown took %v, where it has 5 s", f.name, took)
			}
		}
	})
}

func TestLastCountsArriveAfterSIGTERM(t *testing.T) {
	t.Parallel()
	for order, levels := range map[string]float64{"-close-last=false": 0, "-close-last=true": 4} {
		c := peer.NewCollector(t).Start()
		host := peer.Start(t, "host", c.Env(), order)
		tell(t, host, "lead 4")
		tell(t, host, "fail 7")
		testutil.WantEqual(t, host.Stop(syscall.SIGTERM), 0)
		c.Await(figures{"cluster.master.task.ended": 7, "cluster.master.messages.dropped": 1, "cluster.master.task.active": levels})
	}
}
