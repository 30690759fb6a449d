package master_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
)

type figures = map[string]float64

func run(t *testing.T, test func(*testutil.Rig, *master.Master), options ...master.Option) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.master."
		test(r, testutil.Must(master.New(r.Registry, options...)))
	})
}

func TestFreshMasterHasItsClosedSeriesAtZero(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *master.Master) {
		time.Sleep(90 * time.Second)
		r.WantAll(figures{"elected": 1, "uptime": 90})
		e := r.Collect()
		for name, series := range map[string]int{
			"task.active": 6, "task.ended": 8, "agent.registered": 3, "framework.registered": 3, "messages": 24, "messages.validated": 12,
			"event_queue.length": 3, "agent.removals": 4, "operation.active": 24, "operation.ended": 40, "cpu.capacity": 2, "memory.allocated": 2,
			"task.terminations": 0, "cpu.utilization": 0, "disk.capacity": 0, "resource.capacity": 0,
		} {
			e.WantSeries("cluster.master."+name, series)
			if series > 0 {
				e.Want("cluster.master."+name, 0)
			}
		}
	})
}

func TestFormerLeaderAddsNothingToTheSum(t *testing.T) {
	run(t, func(r *testutil.Rig, a *master.Master) {
		b := testutil.Must(master.New(r.Registry.With(attribute.String("master", "b"))))
		b.SetElected(false)
		running, tasks := master.Task{State: master.TaskRunning, Resources: testutil.Cores(1, 0)}, map[string]master.Task{}
		for i := range 52 {
			id := string(rune('A' + i))
			tasks[id] = running
			if i < 10 {
				a.TaskLaunched(id, running)
			} else if i >= 12 {
				tasks[id] = master.Task{State: master.TaskFinished}
			}
		}
		a.CountTerminal(master.Status{State: master.TaskLost})

		a.SetElected(false)
		a.TaskLaunched("late", running)
		a.TaskUpdated("A", master.Status{State: master.TaskFailed})
		a.AgentRegistered("late", master.Agent{})
		a.FrameworkAdded("late", master.Framework{})
		a.MessageDropped()
		b.SetElected(true)
		b.SyncTasks(maps.All(tasks))
		r.WantAll(figures{
			"elected": 1, "task.active": 12, "cpu.allocated": 12, "task.ended": 1, "task.ended master= state=lost": 1,
			"agent.registered": 0, "agent.registrations": 0, "framework.registered": 0, "messages.dropped": 1,
		})
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func TestLevelsFromTheHost(t *testing.T) {
	reported := testutil.Errors(t)
	var levels master.Levels
	run(t, func(r *testutil.Rig, m *master.Master) {
		levels = master.Levels{
			Tasks: map[master.TaskState]int64{master.TaskRunning: 40}, Agents: map[master.AgentState]int64{master.AgentDisconnected: 2}, Offers: 3,
			Regular: master.Pool{Capacity: testutil.Cores(16, 0), Allocated: instrument.Resources{MilliCPU: 4000, Custom: map[string]int64{"gpu": 1}}},
		}
		m.TaskLaunched("t", master.Task{})
		m.TaskUpdated("t", master.Status{State: master.TaskFailed})
		m.CountTerminal(master.Status{State: master.TaskFailed})
		r.WantAll(figures{
			"task.active": 40, "task.active state=staging": 0, "task.ended": 2, "agent.registered connected=false": 2,
			"offer.outstanding": 3, "cpu.utilization": 0.25, "resource.allocated": 1,
		})

		levels.Regular.Allocated = testutil.Cores(4, 0)
		r.WantAll(figures{"resource.allocated resource=gpu": 0, "cpu.allocated": 4})
		levels.Regular.Allocated = instrument.Resources{}
		r.WantAll(figures{"resource.allocated resource=gpu": 0, "cpu.allocated": 0})

		levels.Tasks[master.TaskFinished] = 1
		testutil.WantEqual(t, m.Snapshot().LevelsUnknown, true)
		testutil.WantEqual(t, len(reported()), 1)
		m.SetElected(false)
		r.WantAll(figures{"task.active": 0, "offer.outstanding": 0})
	}, master.WithLevels(func(context.Context) (master.Levels, error) { return levels, nil }))
}

func TestFaultyOptions(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	for want, option := range map[string]master.Option{
		"WithLevels":      master.WithLevels(nil),
		"WithQueueLength": master.WithQueueLength(master.EventMessage, nil),
		"invalid(9)":      master.WithQueueLength(9, func() int { return 0 }),
	} {
		_, err := master.New(reg, option)
		testutil.WantError(t, err, want)
	}
	testutil.Must(master.New(reg))
}

func TestCallsThatMakeNoSense(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		one, negative := testutil.Cores(1, 1), testutil.Cores(-1, 0)
		start := []func(){
			func() { m.AgentRegistered("x", master.Agent{Resources: one}) },
			func() { m.FrameworkAdded("x", master.Framework{Principal: "p"}) },
			func() { m.TaskLaunched("x", master.Task{Resources: one}) },
			func() { m.ExecutorLaunched("x", master.Executor{Resources: one}) },
			func() { m.OperationAdded("x", master.Operation{Type: master.OperationCreate}) },
			func() { m.OfferSent("x") },
		}
		for _, call := range start {
			call()
		}
		r.WantIgnored("duplicate_id", start...)
		r.WantIgnored("unknown_id",
			func() { m.TaskUpdated("y", master.Status{State: master.TaskFailed}) },
			func() { m.TaskResized("y", master.Task{Resources: one}) },
			func() { m.AgentRemoved("y", master.RemovalUnhealthy) },
			func() { m.AgentUpdated("y", master.Agent{}) },
			func() { m.SetAgentState("y", master.AgentUnreachable) },
			func() { m.FrameworkRemoved("y") },
			func() { m.FrameworkMessageReceived("y") },
			func() { m.ExecutorEnded("y") },
			func() { m.SetOperationState("y", master.OperationFailed) },
			func() { m.OfferEnded("y") })
		r.WantIgnored("invalid_value",
			func() { m.TaskLaunched("", master.Task{}) },
			func() { m.TaskLaunched("y", master.Task{Resources: negative}) },
			func() { m.TaskLaunched("y", master.Task{Revocable: testutil.Custom("gpu", -1)}) },
			func() { m.TaskLaunched("y", master.Task{Resources: testutil.Custom("", 1)}) },
			func() { m.TaskLaunched("y", master.Task{State: master.TaskFailed}) },
			func() { m.TaskResized("x", master.Task{Resources: negative}) },
			func() { m.TaskUpdated("x", master.Status{}) },
			func() { m.TaskUpdated("x", master.Status{State: 99}) },
			func() { m.TaskUpdated("x", master.Status{State: master.TaskFailed, Source: -1}) },
			func() { m.CountTerminal(master.Status{State: master.TaskRunning}) },
			func() { m.SyncTasks(nil) },
			func() { m.SyncTasks(maps.All(map[string]master.Task{"x": {Resources: negative}})) },
			func() { m.AgentRemoved("x", 99) },
			func() { m.SetFrameworkState("x", 0) },
			func() { m.CountOperation(master.Operation{State: master.OperationError}) },
			func() { m.ShutdownResolved(0) },
			func() { m.Message(0) },
			func() { m.Message(999) },
			func() { m.MessageValidated(master.MessageKillTask, true) },
			func() { m.SetSubscribers(-1) })

		m.Close()
		for _, set := range []*master.Master{nil, {}, m, testutil.Must(master.New(r.Registry))} {
			testutil.CallAll(set)
		}
	})
}

func TestSyncAndRecoveryOfEveryLedger(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		m.AgentRecovered("old", master.Agent{Resources: testutil.Cores(1, 0)})
		m.FrameworkRecovered("old", master.Framework{})
		m.ExecutorRecovered("old", master.Executor{Resources: testutil.Cores(1, 0)})
		m.OperationRecovered("old", master.Operation{Type: master.OperationReserve})
		m.OfferRecovered("old")
		m.OfferRecovered("old")
		r.WantAll(figures{"cpu.capacity": 1, "framework.registered": 1, "cpu.allocated": 1, "operation.active": 1, "offer.outstanding": 1})

		m.SyncAgents(maps.All(map[string]master.Agent{"a": {Resources: testutil.Cores(8, 0)}, "b": {State: master.AgentUnreachable}}))
		m.SyncFrameworks(maps.All(map[string]master.Framework{"a": {State: master.FrameworkInactive}}))
		m.SyncExecutors(maps.All(map[string]master.Executor{"a": {Resources: testutil.Cores(3, 0)}}))
		m.SyncOperations(maps.All(map[string]master.Operation{"a": {Type: master.OperationCreate, State: master.OperationFinished}}))
		m.SyncOffers(slices.Values([]string{"a", "b"}))
		r.WantAll(figures{
			"cpu.capacity": 8, "agent.unreachable": 1, "framework.registered active=true": 0, "framework.registered": 1, "cpu.allocated": 3,
			"operation.active": 0, "offer.outstanding": 2, "agent.registrations": 0, "agent.removals": 0, "operation.ended": 0,
		})
	})
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	m := testutil.Must(master.New(testutil.NewRig(t, instrument.WithSeriesLimit(4)).Registry))
	gpu := instrument.Resources{MilliCPU: 500, Custom: map[string]int64{"gpu": 1}}
	m.FrameworkAdded("f", master.Framework{Principal: "p"})
	testutil.WantNoAllocs(t, func() {
		m.Message(master.MessageLaunchTasks)
		m.MessageValidated(master.MessageStatusUpdate, true)
		m.FrameworkAdded("g", master.Framework{Principal: "q"})
		m.FrameworkMessageReceived("f")
		m.FrameworkRemoved("g")
		m.OfferSent("o")
		m.OfferEnded("o")
		m.AgentRegistered("a", master.Agent{Resources: testutil.Cores(1, 1)})
		m.AgentRemoved("a", master.RemovalUnregistered)
		m.TaskLaunched("t", master.Task{Resources: gpu})
		m.TaskUpdated("t", master.Status{State: master.TaskRunning})
		m.TaskResized("t", master.Task{Resources: testutil.Cores(2, 2)})
		m.TaskUpdated("t", master.Status{State: master.TaskFailed, Reason: master.ReasonGCError})
		m.TaskUpdated("t", master.Status{State: master.TaskFailed})
		for _, reason := range []master.Reason{"a", "b", "c", "d", "folded", "bad\xff"} {
			m.CountTerminal(master.Status{State: master.TaskError, Reason: reason})
		}
	})
}
