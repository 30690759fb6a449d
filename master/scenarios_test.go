package master_test

import (
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
)

// Most of these follow the events and the values of Mesos' own tests.

func status(state master.TaskState) master.Status { return master.Status{State: state} }

func TestRefusedLaunches(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		r.WantAll(figures{"task.ended state=lost": 0}) // so that an alert sees the first
		m.CountTerminal(master.Status{State: master.TaskLost, Source: master.SourceMaster, Reason: master.ReasonInvalidOffers})
		r.WantAll(figures{"task.ended state=lost": 1, "task.ended state=dropped": 0, "task.terminations state=lost source=master reason=invalid_offers": 1})
		m.CountTerminal(master.Status{State: master.TaskDropped, Source: master.SourceMaster, Reason: master.ReasonInvalidOffers})
		m.CountTerminal(status(master.TaskKilled))
		r.WantAll(figures{
			"task.terminations state=dropped reason=invalid_offers": 1, "task.terminations source=unspecified reason=unspecified": 1,
			"task.terminations": 3, "task.ended": 3,
		})
	})
}

func TestAgentThatReportsItsTasksAgainCountsNothingTwice(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		m.TaskLaunched("a", master.Task{State: master.TaskRunning})
		m.TaskLaunched("b", master.Task{State: master.TaskRunning})
		m.TaskUpdated("b", status(master.TaskFinished))
		m.TaskRecovered("a", master.Task{State: master.TaskRunning})
		m.TaskRecovered("b", master.Task{State: master.TaskFinished})
		m.TaskUpdated("b", status(master.TaskFinished))
		r.WantAll(figures{"task.active state=running": 1, "task.active": 1, "task.ended": 1})
	})
}

func TestEveryStateCanEndInEveryWay(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		for from := master.TaskStaging; !from.Terminal(); from++ {
			for to := master.TaskFinished; to.Terminal(); to++ {
				m.TaskLaunched("t", master.Task{State: from, Resources: instrument.Resources{MilliCPU: 100, Disk: 1}})
				m.TaskUpdated("t", status(to))
			}
		}
		r.WantAll(figures{"task.ended": 48, "task.ended state=gone_by_operator": 6, "task.active": 0, "cpu.allocated": 0, "disk.allocated": 0})
	})
}

func TestPrincipalIsSharedAndEndsWithItsLastFramework(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		const received, processed = "principal.messages.received principal=p", "principal.messages.processed principal=p"
		m.FrameworkAdded("a", master.Framework{Principal: "p"})
		m.FrameworkAdded("b", master.Framework{Principal: "p"})
		m.FrameworkAdded("anonymous", master.Framework{})
		r.WantAll(figures{received: 0, processed: 0})
		for _, id := range []string{"a", "b", "anonymous"} {
			m.FrameworkMessageReceived(id)
		}
		m.FrameworkMessageProcessed("a")
		m.FrameworkRemoved("a")
		time.Sleep(time.Hour)
		r.WantAll(figures{received: 2, processed: 1, "principal.messages.received": 2})

		m.FrameworkRemoved("b")
		r.WantAll(figures{received: 2})
		time.Sleep(time.Hour)
		r.Collect().WantAbsent("cluster.master." + received)
	})
}

func TestSchedulerFailoverAndOverflow(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		m.FrameworkAdded("f", master.Framework{Principal: "p"})
		messages := func(received, processed int, wantReceived, wantProcessed float64) {
			for range received {
				m.FrameworkMessageReceived("f")
			}
			for range processed {
				m.FrameworkMessageProcessed("f")
			}
			r.WantAll(figures{"principal.messages.received": wantReceived, "principal.messages.processed": wantProcessed})
		}
		messages(1, 1, 1, 1)
		m.FrameworkUpdated("f", master.Framework{Principal: "p"}) // a new instance takes over
		messages(1, 0, 2, 1)
		messages(0, 1, 2, 2)
		messages(3, 0, 5, 2)
		m.SetFrameworkState("f", master.FrameworkDisconnected)
		time.Sleep(time.Hour)
		messages(0, 1, 5, 3)
		r.WantAll(figures{"framework.registered connected=false active=false": 1, "framework.registered": 1})
	})
}

func TestPartition(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		agent := master.Agent{Resources: testutil.Cores(4, 0)}
		m.AgentRegistered("a", agent)
		m.TaskLaunched("t", master.Task{State: master.TaskRunning, Resources: testutil.Cores(1, 0)})
		m.ShutdownScheduled()
		m.ShutdownResolved(master.ShutdownCompleted)
		r.WantAll(figures{"agent.shutdowns.scheduled": 1, "agent.shutdowns.resolved outcome=completed": 1, "agent.removals": 0})

		m.SetAgentState("a", master.AgentUnreachable)
		m.SetAgentState("a", master.AgentUnreachable)
		r.WantAll(figures{"task.active state=running": 1}) // the host reports the task
		m.TaskUpdated("t", status(master.TaskUnreachable))
		r.WantAll(figures{
			"task.active state=unreachable": 1, "task.ended": 0, "agent.unreachable": 1, "agent.registered": 0,
			"agent.removals": 1, "agent.removals reason=unhealthy": 1, "cpu.capacity": 0, "cpu.allocated": 0,
		})

		m.AgentReregistered("a", agent)
		m.TaskUpdated("t", status(master.TaskRunning))
		m.AgentReregistered("a", agent) // a plain reconnect
		r.WantAll(figures{
			"task.active state=running": 1, "task.active state=unreachable": 0, "agent.unreachable": 0, "agent.removals": 1,
			"agent.registrations type=new": 1, "agent.registrations type=returning": 1, "cpu.capacity": 4, "cpu.allocated": 1,
		})
	})
}

func TestWaysAnAgentLeaves(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		for _, id := range []string{"orderly", "replaced", "gone", "twice"} {
			m.AgentRegistered(id, master.Agent{Resources: testutil.Cores(1, 0)})
		}
		m.AgentRemoved("orderly", master.RemovalUnregistered)
		r.WantAll(figures{"agent.removals": 1, "agent.removals reason=unregistered": 1})

		m.SetAgentState("replaced", master.AgentDisconnected)
		r.WantAll(figures{"agent.registered connected=false": 1, "agent.registered active=true": 2, "cpu.capacity": 3})
		m.AgentRemoved("replaced", master.RemovalRegistered)
		m.AgentGone("gone")
		r.WantAll(figures{"agent.removals": 2, "agent.removals reason=registered": 1})

		m.SetAgentState("twice", master.AgentUnreachable)
		m.AgentRemoved("twice", master.RemovalUnhealthy)
		r.WantAll(figures{"agent.removals reason=unhealthy": 1, "agent.unreachable": 0, "cpu.capacity": 0})

		m.AgentMissedRecovery("slow")
		m.AgentReregistered("slow", master.Agent{})
		m.TaskRecovered("t", master.Task{State: master.TaskRunning})
		r.WantAll(figures{"agent.recovery_removals": 1, "agent.removals reason=unhealthy": 2, "task.active state=running": 1, "task.ended": 0})
	})
}

func TestRevocableResourcesAreAPoolOfTheirOwn(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		agent := master.Agent{Resources: testutil.Cores(8, 0), Revocable: testutil.Cores(4, 0)}
		m.AgentRegistered("a", agent)
		m.TaskLaunched("t", master.Task{Resources: testutil.Cores(1, 0), Revocable: testutil.Cores(2, 0)})
		agent.Revocable = testutil.Cores(1, 0)
		m.AgentUpdated("a", agent)
		r.WantAll(figures{
			"cpu.capacity revocable=false": 8, "cpu.capacity revocable=true": 1,
			"cpu.utilization revocable=false": 0.125, "cpu.utilization revocable=true": 2,
		})
	})
}

func TestExecutorsAndSharedVolumesHoldResources(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		volume := master.Executor{Resources: instrument.Resources{Disk: 2048 << 20}}
		for id, mib := range map[string]int64{"a": 128, "b": 256} {
			m.TaskLaunched(id, master.Task{Resources: testutil.Cores(1, mib)})
			m.ExecutorRecovered("volume", volume)
		}
		r.WantAll(figures{"cpu.allocated": 2, "memory.allocated": 384 << 20, "disk.allocated": 2048 << 20, "disk.allocated revocable=true": 0, "task.active": 2})
		m.ExecutorUpdated("volume", master.Executor{Resources: instrument.Resources{Disk: 5}})
		r.WantAll(figures{"disk.allocated": 5})
		m.ExecutorEnded("volume")
		r.WantAll(figures{"disk.allocated": 0})
	})
}

func TestWhatLeavesIsWhatEntered(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		gpus := testutil.Custom("gpu", 1)
		m.TaskLaunched("t", master.Task{State: master.TaskRunning, Resources: gpus})
		for n := range int64(3) {
			gpus.Custom["gpu"] = n + 1
			m.TaskResized("t", master.Task{Resources: gpus})
		}
		gpus.Custom["gpu"] = 100
		r.WantAll(figures{"resource.allocated resource=gpu": 3, "task.active state=running": 1})
		m.TaskUpdated("t", status(master.TaskFinished))
		r.WantAll(figures{"resource.allocated resource=gpu": 0})
	})
}

func TestOperationsAcrossAFailover(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		operations := map[string]master.Operation{"r": {Type: master.OperationReserve}, "d": {Type: master.OperationCreateDisk}}
		for id, op := range operations {
			m.OperationAdded(id, op)
		}
		r.WantAll(figures{"operation.active state=pending": 2, "operation.active type=reserve": 1})
		m.SetElected(false)
		m.SetElected(true)
		for id, op := range operations {
			m.OperationRecovered(id, op)
			m.SetOperationState(id, master.OperationUnreachable)
			m.SetOperationState(id, master.OperationFinished)
			m.SetOperationState(id, master.OperationGoneByOperator) // which Mesos counts again
		}
		m.CountOperation(master.Operation{Type: master.OperationDestroy, State: master.OperationError})
		r.WantAll(figures{"operation.active": 0, "operation.ended state=finished": 2, "operation.ended type=create_disk": 1, "operation.ended": 3})
	})
}

func TestMessages(t *testing.T) {
	run(t, func(r *testutil.Rig, m *master.Master) {
		m.Message(master.MessageStatusUpdate)
		m.MessageValidated(master.MessageStatusUpdate, false)
		m.MessageValidated(master.MessageExecutorToFramework, true)
		m.HTTPCacheHit()
		r.WantAll(figures{
			"messages": 1, "messages type=status_update": 1, "http.cache_hits": 1, "messages.validated": 2,
			"messages.validated type=status_update valid=false": 1, "messages.validated type=executor_to_framework valid=true": 1,
		})
	})
}
