package instrument_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/service"
)

func TestOpeningIsRefused(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	with := func(pairs ...string) *instrument.Registry {
		r := reg
		for _, pair := range pairs {
			key, value, _ := strings.Cut(pair, "=")
			r = r.With(attribute.String(key, value))
		}
		return r
	}
	testutil.Must(nodemanager.New(with("rack.id=1", "zone=a"), "n"))
	for _, c := range []struct {
		reg        *instrument.Registry
		name, want string
	}{
		{with("zone=a", "rack_id=1"), "n", "already open"},
		{reg.With(attribute.Int("rack.id", 1), attribute.String("zone", "a")), "n", "already open"},
		{reg, "", `"node" is empty`},
		{with("zone="), "n", `"zone" is empty`},
		{with("=a"), "n", "is empty"},
		{with("state=a"), "n", "reserved"},
		{with("node=a"), "n", "reserved"},
		{with("job=a"), "n", "reserved"},
		{with("instance=a"), "n", "reserved"},
		{with("le=a"), "n", "reserved"},
		{with("cluster.name=a"), "n", "reserved"},
		{with("cluster-name=a"), "n", "reserved"},
		{with("a.b=1", "a_b=2"), "n", "both a_b"},
		{nil, "n", "Registry is nil"},
		{new(instrument.Registry), "n", "NewRegistry"},
		{instrument.NewRegistry(instrument.WithMeterProvider(nil)), "n", "MeterProvider is nil"},
		{instrument.NewRegistry(instrument.WithSeriesLimit(0)), "n", "series limit"},
		{instrument.NewRegistry(instrument.WithRetention(0)), "n", "retention"},
	} {
		_, err := nodemanager.New(c.reg, c.name)
		testutil.WantError(t, err, c.want)
	}
	testutil.Must(nodemanager.New(with("cluster=a", "component=b"), "n")) // neither is this kind's key
}

func TestClosedSetLingersAndThenVanishes(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		m := testutil.Must(master.New(rig.Registry))
		m.AgentRegistered("a", master.Agent{Resources: testutil.Cores(4, 0)})
		m.TaskLaunched("t", master.Task{Resources: testutil.Cores(1, 0)})
		rig.Want("cluster.master.cpu.utilization", 0.25)
		m.Message(master.MessageKillTask)
		m.Close()
		m.Close()
		m.Message(master.MessageKillTask)

		time.Sleep(5*time.Minute - 1)
		e := rig.Collect()
		e.WantAll(map[string]float64{
			"cluster.master.messages": 1, "cluster.master.task.active": 0, "cluster.master.cpu.capacity": 0, "cluster.master.elected": 0,
		})
		e.WantAbsent("cluster.master.uptime")
		e.WantAbsent("cluster.master.cpu.utilization")
		testutil.WantEqual(t, m.Snapshot().Messages[master.MessageKillTask], 1)

		time.Sleep(time.Nanosecond)
		rig.Collect().WantAbsent("cluster.master.messages")
		testutil.Must(master.New(rig.Registry))
		rig.Want("cluster.master.messages", 0)
	})
}

func TestReopenedSetResumesAndTheOldHandleStaysDead(t *testing.T) {
	// Also past the retention, if no collection has left the set out: a reader
	// would take a fresh start for a negative delta.
	for _, pause := range []time.Duration{time.Second, time.Hour} {
		testutil.Run(t, func(_ *testing.T, rig *testutil.Rig) {
			old := testutil.Must(master.New(rig.Registry))
			old.MessageDropped()
			old.MessageDropped()
			rig.CollectDelta().Want("cluster.master.messages.dropped", 2)
			old.Close()
			time.Sleep(pause)

			m := testutil.Must(master.New(rig.Registry))
			old.MessageDropped()
			old.TaskLaunched("t", master.Task{})
			old.Close()
			m.MessageDropped()
			rig.CollectDelta().Want("cluster.master.messages.dropped", 1)
			rig.WantAll(map[string]float64{"cluster.master.messages.dropped": 3, "cluster.master.task.active": 0, "cluster.master.elected": 1})
		}, instrument.WithRetention(time.Minute))
	}
}

func TestExpiredSetsGiveTheirSeriesBackWithoutACollection(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		for i := range 50 {
			n := testutil.Must(nodemanager.New(rig.Registry, fmt.Sprint(i)))
			n.SetCapacity(testutil.Custom("gpu", 1))
			testutil.WantEqual(t, n.Snapshot().Capacity.Custom, map[string]int64{"gpu": 1})
			n.Close()
			time.Sleep(5 * time.Minute)
		}
		rig.Collect().WantAbsent("cluster.node.resource.capacity")
	}, instrument.WithSeriesLimit(2))
}

func TestSetsOpenAndCloseUnderALockThatACollectionWants(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		hostLock := make(chan struct{}, 1) // a mutex that synctest can see
		m := testutil.Must(master.New(rig.Registry, master.WithQueueLength(master.EventMessage, func() int {
			hostLock <- struct{}{}
			defer func() { <-hostLock }()
			return 7
		})))
		s := testutil.Must(service.New(rig.Registry, "first"))

		hostLock <- struct{}{}
		var collection sync.WaitGroup
		collection.Go(func() { rig.Want("cluster.master.event_queue.length type=message", 7) })
		synctest.Wait()

		start := time.Now()
		m.TaskLaunched("t", master.Task{})
		s.Component("web").Close()
		testutil.Must(service.New(rig.Registry, "second")).Close()
		testutil.Must(master.New(rig.Registry.With(attribute.Int("shard", 2)))).Close()
		testutil.WantEqual(t, time.Since(start), 0)
		<-hostLock
		collection.Wait()
	})
}

func TestUnregister(t *testing.T) {
	rig := testutil.NewRig(t)
	m := testutil.Must(master.New(rig.Registry))
	rig.Want("cluster.master.elected", 1)
	for range 2 {
		testutil.WantEqual(t, rig.Registry.With(attribute.Int("a", 1)).Unregister(), nil)
	}
	testutil.WantEqual(t, len(rig.Collect().Points), 0)
	m.MessageDropped()
	testutil.WantEqual(t, m.Snapshot().DroppedMessages, 1)
	_, err := master.New(rig.Registry)
	testutil.WantError(t, err, "unregistered")
}

func TestSnapshotNeedsNoSDK(t *testing.T) {
	reg := instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()))
	m := testutil.Must(master.New(reg))
	m.TaskLaunched("t", master.Task{})
	m.TaskLaunched("t", master.Task{})
	testutil.WantEqual(t, m.Snapshot().Tasks[master.TaskStaging], 1)
	testutil.WantEqual(t, reg.Ignored(), 1)
}
