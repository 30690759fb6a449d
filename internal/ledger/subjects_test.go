package ledger_test

import (
	"fmt"
	"iter"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/service"
)

var subjects = map[string]subject{"tasks": tasks, "agents": agents, "containers": containers, "components": components, "jobs": jobs}

func with[V any](call func(string, V), value func(entry) V) func(string, entry) {
	return func(id string, e entry) { call(id, value(e)) }
}

func syncWith[V any](sync func(iter.Seq2[string, V]), value func(entry) V) func(map[string]entry) {
	return func(entries map[string]entry) {
		sync(func(yield func(string, V) bool) {
			for id, e := range entries {
				if !yield(id, value(e)) {
					return
				}
			}
		})
	}
}

func resources(prefix, suffix string) []string {
	return []string{prefix + ".cpu." + suffix, prefix + ".memory." + suffix, prefix + ".disk." + suffix, prefix + ".resource." + suffix}
}

var tasks = subject{
	states: int(master.TaskUnknown), hasResources: true, ended: "cluster.master.task.terminations",
	all: append(resources("cluster.master", "allocated"), "cluster.master.task.active"),
	levels: func(e entry, add func(string, int64)) {
		add(fmt.Sprint("cluster.master.task.active state=", master.TaskState(e.state)), 1)
		if master.TaskState(e.state) != master.TaskUnreachable {
			e.holds(add, "cluster.master", fmt.Sprint("allocated revocable=", e.group == 1))
		}
	},
	open: func(reg *instrument.Registry) ledger {
		m := testutil.Must(master.New(reg))
		task := func(e entry) master.Task {
			if e.group == 1 {
				return master.Task{State: master.TaskState(e.state), Revocable: e.resources}
			}
			return master.Task{State: master.TaskState(e.state), Resources: e.resources}
		}
		return ledger{
			start: with(m.TaskLaunched, task), update: with(m.TaskResized, task), recover: with(m.TaskRecovered, task),
			setState: func(id string, state int) { m.TaskUpdated(id, master.Status{State: master.TaskState(state)}) },
			end:      func(id string) { m.TaskUpdated(id, master.Status{State: master.TaskLost, Reason: master.Reason(id)}) },
			sync:     syncWith(m.SyncTasks, task), close: m.Close,
		}
	},
}

var agents = subject{
	states: int(master.AgentDisconnected), hasResources: true, ended: "cluster.master.agent.removals",
	all: append(resources("cluster.master", "capacity"), "cluster.master.agent.registered"),
	levels: func(e entry, add func(string, int64)) {
		state := master.AgentState(e.state)
		add(fmt.Sprintf("cluster.master.agent.registered connected=%v active=%v", state != master.AgentDisconnected, state == master.AgentActive), 1)
		e.holds(add, "cluster.master", "capacity")
	},
	open: func(reg *instrument.Registry) ledger {
		m := testutil.Must(master.New(reg))
		agent := func(e entry) master.Agent {
			return master.Agent{State: master.AgentState(e.state), Resources: e.resources}
		}
		return ledger{
			start: with(m.AgentRegistered, agent), update: with(m.AgentUpdated, agent), recover: with(m.AgentRecovered, agent),
			setState: func(id string, state int) { m.SetAgentState(id, master.AgentState(state)) },
			end:      func(id string) { m.AgentRemoved(id, master.RemovalUnhealthy) },
			sync:     syncWith(m.SyncAgents, agent), close: m.Close,
		}
	},
}

var containers = subject{
	states: int(nodemanager.StateReinitializing), hasResources: true, ended: "cluster.node.container.ended",
	all: append(append(resources("cluster.node", "allocated"), resources("cluster.node", "available")...), "cluster.node.container.active"),
	levels: func(e entry, add func(string, int64)) {
		class := fmt.Sprint(" opportunistic=", e.group == 1)
		add(fmt.Sprint("cluster.node.container.active", class, " state=", nodemanager.State(e.state)), 1)
		e.holds(add, "cluster.node", "allocated"+class)
		e.holds(func(query string, n int64) { add(query, -n) }, "cluster.node", "available")
	},
	open: func(reg *instrument.Registry) ledger {
		n := testutil.Must(nodemanager.New(reg, "n"))
		container := func(e entry) nodemanager.Container {
			return nodemanager.Container{State: nodemanager.State(e.state), Resources: e.resources, Opportunistic: e.group == 1}
		}
		return ledger{
			start: with(n.ContainerAccepted, container), update: with(n.ContainerUpdated, container), recover: with(n.ContainerRecovered, container),
			setState: func(id string, state int) { n.SetContainerState(id, nodemanager.State(state)) },
			end:      func(id string) { n.ContainerEnded(id, nodemanager.OutcomeKilled) },
			sync:     syncWith(n.SyncContainers, container), close: n.Close,
		}
	},
}

// The states here are started and ready. Closing alternates between the
// component and its whole service.
var components = subject{
	states: 2, ended: "cluster.service.container.ended", all: []string{"cluster.service.container.active"},
	levels: func(e entry, add func(string, int64)) {
		add(fmt.Sprint("cluster.service.container.active component=web state=", service.StateRequested+service.State(e.state)), 1)
	},
	open: func(reg *instrument.Registry) ledger {
		s := testutil.Must(service.New(reg, "s"))
		web := s.Component("web")
		container := func(e entry) service.Container {
			return service.Container{State: service.StateRequested + service.State(e.state)}
		}
		return ledger{
			start: func(id string, e entry) {
				before := reg.Ignored()
				web.ContainerRequested(id)
				if reg.Ignored() == before {
					web.ContainerStarted(id)
					web.SetContainerReady(id, e.state == 2)
				}
			},
			recover:  with(web.ContainerRecovered, container),
			setState: func(id string, state int) { web.SetContainerReady(id, state == 2) },
			end:      func(id string) { web.ContainerEnded(id, service.OutcomeFailed) },
			sync:     syncWith(web.SyncContainers, container),
			close: func() {
				if s.Snapshot().Ended[service.OutcomeFailed]%2 == 0 {
					web.Close()
				}
				s.Close()
			},
		}
	},
}

var jobStates = []string{"", "queued", "gated", "running", "stopping", "done"}

var jobs = subject{
	states: 4, hasResources: true, ended: "cluster.scheduler.job.ended",
	all: append(append(resources("cluster.scheduler", "pending"), resources("cluster.scheduler", "allocated")...), "cluster.scheduler.job.active"),
	levels: func(e entry, add func(string, int64)) {
		queue := fmt.Sprint(" queue=", e.group)
		add("cluster.scheduler.job.active state="+jobStates[e.state]+queue, 1)
		e.holds(add, "cluster.scheduler", map[bool]string{true: "pending", false: "allocated"}[e.state <= 2]+queue)
	},
	open: func(reg *instrument.Registry) ledger {
		s := testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: jobStates[1:3], Active: jobStates[3:5], Terminal: jobStates[5:]}))
		job := func(e entry) scheduler.Job[string] {
			return scheduler.Job[string]{Queue: fmt.Sprint(e.group), State: jobStates[e.state], Resources: e.resources}
		}
		return ledger{
			start: with(s.JobSubmitted, job), recover: with(s.JobRecovered, job),
			update: func(id string, e entry) {
				before := reg.Ignored()
				s.SetJobResources(id, e.resources)
				if reg.Ignored() == before {
					s.SetJobQueue(id, fmt.Sprint(e.group))
					s.SetJobState(id, jobStates[e.state])
				}
			},
			setState: func(id string, state int) { s.SetJobState(id, jobStates[state]) },
			end:      func(id string) { s.SetJobState(id, "done") },
			sync:     syncWith(s.SyncJobs, job), close: s.Close,
		}
	},
}
