package instrument_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
)

func TestFaultyHostFunctionCostsOnlyItsOwnValues(t *testing.T) {
	for want, fault := range map[string]func(context.Context) error{
		"no database":         func(context.Context) error { return errors.New("no database") },
		"panic: oops":         func(context.Context) error { panic("oops") },
		"ended its goroutine": func(context.Context) error { runtime.Goexit(); return nil },
		"no answer in time":   func(context.Context) error { time.Sleep(2 * time.Second); return nil },
	} {
		reported := testutil.Errors(t)
		testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
			testutil.Must(rig.Provider.Meter("host").Int64Counter("own")).Add(t.Context(), 1)
			m := testutil.Must(master.New(rig.Registry,
				master.WithLevels(func(ctx context.Context) (master.Levels, error) { return master.Levels{Offers: 9}, fault(ctx) }),
				master.WithQueueLength(master.EventDispatch, func() int { return 5 })))
			m.MessageDropped()

			e := rig.Collect()
			e.WantAll(map[string]float64{"own": 1, "cluster.master.messages.dropped": 1, "cluster.master.event_queue.length": 5})
			for _, name := range []string{"offer.outstanding", "task.active", "agent.registered", "cpu.capacity"} {
				e.WantAbsent("cluster.master." + name)
			}
			if got := reported(); len(got) != 1 || !strings.Contains(got[0], want) {
				t.Errorf("reported %q, want one error with %q", got, want)
			}
			m.Close()
			time.Sleep(time.Minute)
		})
	}
}

func TestHungFunctionsShareOneDeadlineAndOneCall(t *testing.T) {
	testutil.Errors(t)
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		var calls atomic.Int64
		release := make(chan struct{})
		for i := range 20 {
			testutil.Must(dispatcher.New(rig.Registry, fmt.Sprint(i), dispatcher.WithQueueLength(func() int {
				calls.Add(1)
				<-release
				return 1
			})))
		}
		start := time.Now()
		var readers sync.WaitGroup
		readers.Go(func() { rig.CollectDelta().WantAbsent("cluster.dispatcher.queue.length") })
		rig.Collect().WantAbsent("cluster.dispatcher.queue.length")
		readers.Wait()
		testutil.WantEqual(t, time.Since(start), time.Second)
		rig.Collect()
		testutil.WantEqual(t, calls.Load(), 20)

		close(release)
		synctest.Wait()
		rig.Want("cluster.dispatcher.queue.length", 20)
	})
}

func TestHostFunctionMayCallTheSet(t *testing.T) {
	rig := testutil.NewRig(t)
	var m *master.Master
	m = testutil.Must(master.New(rig.Registry, master.WithQueueLength(master.EventMessage, func() int {
		m.SetSubscribers(4)
		return 0
	})))
	rig.Want("cluster.master.event_stream.subscribers", 4)
}

type countingProvider struct {
	metric.MeterProvider
	callbacks *int
}

func (p countingProvider) Meter(name string, options ...metric.MeterOption) metric.Meter {
	return countingMeter{p.MeterProvider.Meter(name, options...), p.callbacks}
}

type countingMeter struct {
	metric.Meter
	callbacks *int
}

func (m countingMeter) RegisterCallback(f metric.Callback, instruments ...metric.Observable) (metric.Registration, error) {
	*m.callbacks++
	return m.Meter.RegisterCallback(f, instruments...)
}

func TestOneCallbackServesAllSetsOfAKind(t *testing.T) {
	rig, callbacks := testutil.NewRig(t), 0
	reg := instrument.NewRegistry(instrument.WithMeterProvider(countingProvider{rig.Provider, &callbacks}))
	for i := range 30 {
		testutil.Must(nodemanager.New(reg.With(attribute.Int("rack", i%3)), fmt.Sprint(i))).SetCapacity(testutil.Cores(2, 0))
	}
	testutil.WantEqual(t, callbacks, 2) // with the Registry's own
	rig.Want("cluster.node.cpu.capacity rack=1", 20)
}

// Past its cardinality limit the SDK keeps the series that it sees first, so in
// the order of a map they would change from one collection to the next.
func TestSeriesAreObservedInAStableOrder(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(20))
	d := testutil.Must(dispatcher.New(instrument.NewRegistry(instrument.WithMeterProvider(provider)), "d"))
	for i := range 200 {
		d.EventsDropped(fmt.Sprint(i), 1)
	}
	seen := map[attribute.Distinct]bool{}
	for range 5 {
		var rm metricdata.ResourceMetrics
		testutil.WantEqual(t, reader.Collect(t.Context(), &rm), nil)
		for _, scope := range rm.ScopeMetrics {
			if scope.Scope.Name == dispatcher.ScopeName {
				for _, p := range scope.Metrics[0].Data.(metricdata.Sum[int64]).DataPoints {
					seen[p.Attributes.Equivalent()] = true
				}
			}
		}
	}
	testutil.WantEqual(t, len(seen), 20)
}

func TestEachCollectionIsOneCoherentSnapshot(t *testing.T) {
	rig := testutil.NewRig(t)
	n := testutil.Must(nodemanager.New(rig.Registry, "n"))
	var stop atomic.Bool
	var hosts sync.WaitGroup
	for _, id := range []string{"a", "b", "c"} {
		hosts.Go(func() {
			for !stop.Load() {
				n.ContainerAccepted(id, nodemanager.Container{Resources: testutil.Cores(2, 0)})
				n.ContainerEnded(id, nodemanager.OutcomeKilled)
			}
		})
	}
	for range 30 {
		e := rig.Collect()
		active := e.Sum("cluster.node.container.active")
		e.Want("cluster.node.cpu.allocated", 2*active)
		e.Want("cluster.node.container.launched", active+e.Sum("cluster.node.container.ended"))
	}
	stop.Store(true)
	hosts.Wait()
}
