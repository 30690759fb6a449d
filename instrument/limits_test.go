package instrument_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
)

const received = "cluster.master.principal.messages.received"

func send(m *master.Master, principal string) {
	m.FrameworkAdded(principal, master.Framework{Principal: principal})
	m.FrameworkMessageReceived(principal)
}

func TestValuesPastTheLimitFoldWithTotalsIntact(t *testing.T) {
	rig := testutil.NewRig(t, instrument.WithSeriesLimit(100))
	var masters []*master.Master
	for shard := range 2 { // the limit is the Registry's, not a set's
		masters = append(masters, testutil.Must(master.New(rig.Registry.With(attribute.Int("shard", shard)))))
	}
	for i := range 10_000 {
		m, name := masters[i%2], fmt.Sprint("v", i)
		send(m, name)
		m.CountTerminal(master.Status{State: master.TaskError, Reason: master.Reason(name)})
		m.TaskLaunched(name, master.Task{Resources: testutil.Custom(name, 1)})
	}
	e := rig.Collect()
	for name, key := range map[string]string{received: "principal", "cluster.master.task.terminations": "reason", "cluster.master.resource.allocated": "resource"} {
		e.Want(name, 10_000)
		e.WantSeries(name, 100+len(e.Find(name+" "+key+"=_OTHER")))
	}
	e.Want(received+" principal=_OTHER", 9_900)

	for i := range 10_000 {
		masters[i%2].TaskUpdated(fmt.Sprint("v", i), master.Status{State: master.TaskKilled})
	}
	rig.Want("cluster.master.resource.allocated", 0)
}

func TestValuesAreMadeValidAndCutOnARuneBoundary(t *testing.T) {
	rig := testutil.NewRig(t)
	m := testutil.Must(master.New(rig.Registry))
	for _, principal := range []string{"ok", "bad\xff", "bad\xfe", strings.Repeat("€", 1000)} {
		send(m, principal)
	}
	rig.WantAll(map[string]float64{
		received: 4, received + " principal=bad\uFFFD": 2, received + " principal=" + strings.Repeat("€", 85): 1,
	})
}

func TestAnEntryKeepsTheSeriesThatItWasGiven(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, rig *testutil.Rig) {
		m := testutil.Must(master.New(rig.Registry))
		send(m, "first")
		send(m, "folded")
		m.FrameworkRemoved("first")
		time.Sleep(time.Hour)
		m.FrameworkMessageReceived("folded")
		send(m, "third")
		e := rig.Collect()
		e.WantAll(map[string]float64{received + " principal=_OTHER": 2, received + " principal=third": 1})
		e.WantSeries(received, 2)
	}, instrument.WithSeriesLimit(1))
}

func TestChurnPastTheLimitExportsEveryCountOnce(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		m, sum := testutil.Must(master.New(rig.Registry)), 0.0
		for i := range 1000 {
			name := fmt.Sprint("p", i*i%37)
			send(m, name)
			m.FrameworkRemoved(name)
			if i%9 == 0 {
				for _, p := range rig.CollectDelta().Find(received) {
					sum += p.Value
					if p.Value < 0 {
						t.Fatalf("%s fell by %v", p.ID(), -p.Value)
					}
				}
			}
		}
		testutil.WantEqual(t, sum, 1000)
	}, instrument.WithSeriesLimit(5))
}

func TestHistogramSeriesCountForTheRegistrysLife(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		for i := range 6 {
			d := testutil.Must(dispatcher.New(rig.Registry, "d"))
			testutil.Must(dispatcher.NewFamily[string](d, "f", nil)).Start(t.Context(), fmt.Sprint(i)).End(nil)
			d.Close()
			time.Sleep(time.Hour)
			rig.Collect()
		}
		e := rig.Collect()
		e.WantSeries("cluster.dispatcher.event.duration", 4)
		e.Want("cluster.dispatcher.event.duration type=_OTHER", 3)
	}, instrument.WithSeriesLimit(3))
}

func TestHugeAmountsNeitherWrapNorSpoilTheSum(t *testing.T) {
	m := testutil.Must(master.New(testutil.NewRig(t).Registry))
	for id, memory := range map[string]int64{"a": math.MaxInt64, "b": math.MaxInt64, "c": math.MaxInt64, "small": 5} {
		m.AgentRegistered(id, master.Agent{Resources: instrument.Resources{Memory: memory}})
	}
	testutil.WantEqual(t, m.Snapshot().Regular.Capacity.Memory, math.MaxInt64)
	for _, id := range []string{"a", "b", "c"} {
		m.AgentGone(id)
	}
	testutil.WantEqual(t, m.Snapshot().Regular.Capacity.Memory, 5)
}

func TestResourcesFrom(t *testing.T) {
	type quantity int64
	keys := instrument.ResourceKeys{CPU: "vcore", Memory: "memory"}
	testutil.WantEqual(t, instrument.ResourcesFrom(map[string]quantity{"vcore": 500, "memory": 7, "disk": 1}, keys),
		instrument.Resources{MilliCPU: 500, Memory: 7, Custom: map[string]int64{"disk": 1}})

	plain := map[string]quantity{"vcore": 2, "memory": 3}
	keys.MilliCPUPerUnit, keys.BytesPerUnit = 1000, 1<<20
	testutil.WantEqual(t, instrument.ResourcesFrom(plain, keys), testutil.Cores(2, 3))
	testutil.WantNoAllocs(t, func() { instrument.ResourcesFrom(plain, keys) })
	if r := instrument.ResourcesFrom(map[string]quantity{"memory": 1 << 50}, keys); r.Memory >= 0 {
		t.Errorf("an amount that overflows gave the valid %d", r.Memory)
	}
}
