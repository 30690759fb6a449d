package master

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/rows"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/master"

var set = instrument.Set[Snapshot]{
	Name: "master", Scope: ScopeName,
	Metrics: slices.Concat(processMetrics, agentMetrics, taskMetrics, messageMetrics, resourceMetrics),
}

var definition = core.Definition[Snapshot, state]{
	Spec: core.Spec{Set: &set},
	New:  newState, Settle: (*state).settle, Snapshot: (*state).snapshot, Empty: (*state).empty,
}

type (
	metrics    = []instrument.Metric[Snapshot]
	attributes = []instrument.Attribute
	observer   = instrument.Observer
)

var processMetrics = metrics{{
	Name: "cluster.master.uptime", Kind: instrument.KindGauge, Unit: "s",
	Help:    "Time since the master started, whether or not it is elected.",
	Observe: func(s *Snapshot, o *observer) { o.Float(s.Uptime.Seconds()) },
}, {
	Name: "cluster.master.elected", Kind: instrument.KindUpDownCounter, Unit: "{master}",
	Help: "1 while this master leads, else 0. The sum over a healthy cluster is 1.",
	Observe: func(s *Snapshot, o *observer) {
		if s.Elected {
			o.Int(1)
		} else {
			o.Int(0)
		}
	},
}, {
	Name: "cluster.master.event_queue.length", Kind: instrument.KindUpDownCounter, Unit: "{event}",
	Help:       "Events waiting for the master's loop.",
	Attributes: attributes{rows.Enum("type", eventTypeNames.All())},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.QueueLengths) },
}, {
	Name: "cluster.master.event_stream.subscribers", Kind: instrument.KindUpDownCounter, Unit: "{subscriber}",
	Help:    "Open subscriptions to the operators' event stream.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.Subscribers) },
}, {
	Name: "cluster.master.http.cache_hits", Kind: instrument.KindCounter, Unit: "{request}",
	Help:    "Read-only requests answered together with an equal one.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.HTTPCacheHits) },
}}

var standing = attributes{{Key: "connected", Bool: true}, {Key: "active", Bool: true}}

var agentMetrics = metrics{{
	Name: "cluster.master.agent.registered", Kind: instrument.KindUpDownCounter, Unit: "{agent}",
	Help:       "Registered agents. A disconnected one is never active.",
	Attributes: standing,
	Observe: ifKnown(func(s *Snapshot, o *observer) {
		observeStanding(o, s.Agents[AgentActive], s.Agents[AgentInactive], s.Agents[AgentDisconnected])
	}),
}, {
	Name: "cluster.master.agent.unreachable", Kind: instrument.KindUpDownCounter, Unit: "{agent}",
	Help:    "Agents that were removed as unhealthy and may return.",
	Observe: ifKnown(func(s *Snapshot, o *observer) { o.Int(s.Agents[AgentUnreachable]) }),
}, {
	Name: "cluster.master.agent.registrations", Kind: instrument.KindCounter, Unit: "{agent}",
	Help:       "Agents admitted, as new or as returning after a failover or from being unreachable.",
	Attributes: attributes{{Key: "type", Values: []string{"new", "returning"}}},
	Observe: func(s *Snapshot, o *observer) {
		o.Int(s.AgentsRegistered, "new")
		o.Int(s.AgentsReturned, "returning")
	},
}, {
	Name: "cluster.master.agent.removals", Kind: instrument.KindCounter, Unit: "{agent}",
	Help:       "Agents removed or marked as unreachable.",
	Attributes: attributes{rows.Enum("reason", allRemovals)},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.AgentsRemoved) },
}, {
	Name: "cluster.master.agent.recovery_removals", Kind: instrument.KindCounter, Unit: "{agent}",
	Help:    "Agents that did not return in time after a failover. They count as unhealthy removals too.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.AgentsMissedRecovery) },
}, {
	Name: "cluster.master.agent.shutdowns.scheduled", Kind: instrument.KindCounter, Unit: "{shutdown}",
	Help:    "Agents queued to be shut down or marked as unreachable.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.ShutdownsScheduled) },
}, {
	Name: "cluster.master.agent.shutdowns.resolved", Kind: instrument.KindCounter, Unit: "{shutdown}",
	Help:       "Scheduled shutdowns that left the queue.",
	Attributes: attributes{rows.Enum("outcome", shutdownOutcomeNames.All())},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.ShutdownsResolved) },
}, {
	Name: "cluster.master.framework.registered", Kind: instrument.KindUpDownCounter, Unit: "{framework}",
	Help:       "Registered frameworks. A disconnected one is never active.",
	Attributes: standing,
	Observe: ifKnown(func(s *Snapshot, o *observer) {
		observeStanding(o, s.Frameworks[FrameworkActive], s.Frameworks[FrameworkInactive], s.Frameworks[FrameworkDisconnected])
	}),
}, {
	Name: "cluster.master.offer.outstanding", Kind: instrument.KindUpDownCounter, Unit: "{offer}",
	Help:    "Offers not yet accepted, declined or rescinded.",
	Observe: ifKnown(func(s *Snapshot, o *observer) { o.Int(s.Offers) }),
}}

var taskMetrics = metrics{{
	Name: "cluster.master.task.active", Kind: instrument.KindUpDownCounter, Unit: "{task}",
	Help:       "Tasks that have not ended.",
	Attributes: attributes{rows.Enum("state", activeTaskStates)},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.Tasks) },
}, {
	Name: "cluster.master.task.ended", Kind: instrument.KindCounter, Unit: "{task}",
	Help:       "Tasks that ended, refused launches included. Every state exists from the start, so alert on this one.",
	Attributes: attributes{rows.Enum("state", terminalTaskStates)},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.TasksEnded) },
}, {
	Name: "cluster.master.task.terminations", Kind: instrument.KindCounter, Unit: "{task}",
	Help: "Tasks that ended, in detail. It sums to cluster.master.task.ended; a series appears with its first task.",
	Attributes: attributes{
		rows.Enum("state", terminalTaskStates), rows.Enum("source", append(sourceNames.All(), 0)), {Key: "reason"},
	},
	Observe: func(s *Snapshot, o *observer) {
		for _, t := range s.Terminations {
			o.Int(t.Count, t.State.String(), t.Source.String(), t.reason())
		}
	},
}, {
	Name: "cluster.master.operation.active", Kind: instrument.KindUpDownCounter, Unit: "{operation}",
	Help:       "Operations on resources that have not ended.",
	Attributes: attributes{rows.Enum("type", operationTypeNames.All()), rows.Enum("state", activeOperationStates)},
	Observe:    func(s *Snapshot, o *observer) { observeOperations(o, s.Operations) },
}, {
	Name: "cluster.master.operation.ended", Kind: instrument.KindCounter, Unit: "{operation}",
	Help:       "Operations on resources that ended, refused ones included.",
	Attributes: attributes{rows.Enum("type", operationTypeNames.All()), rows.Enum("state", terminalOperationStates)},
	Observe:    func(s *Snapshot, o *observer) { observeOperations(o, s.OperationsEnded) },
}}

var messageMetrics = metrics{{
	Name: "cluster.master.messages", Kind: instrument.KindCounter, Unit: "{message}",
	Help:       "Messages that reached their handler, retries included.",
	Attributes: attributes{rows.Enum("type", messageTypeNames.All())},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.Messages) },
}, {
	Name: "cluster.master.messages.dropped", Kind: instrument.KindCounter, Unit: "{message}",
	Help:    "Messages that came while the master was not elected or had not recovered.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.DroppedMessages) },
}, {
	Name: "cluster.master.messages.validated", Kind: instrument.KindCounter, Unit: "{message}",
	Help:       "Messages that the master checked before it applied or forwarded them.",
	Attributes: attributes{{Key: "valid", Bool: true}, rows.Enum("type", validatedTypes)},
	Observe: func(s *Snapshot, o *observer) {
		rows.Counts(o, s.ValidMessages, "true")
		rows.Counts(o, s.InvalidMessages, "false")
	},
}, {
	Name: "cluster.master.principal.messages.received", Kind: instrument.KindCounter, Unit: "{message}",
	Help:       "Messages that came from the frameworks of a principal.",
	Attributes: attributes{{Key: "principal"}},
	Observe: func(s *Snapshot, o *observer) {
		for name, p := range s.Principals {
			o.Int(p.Received, name)
		}
	},
}, {
	Name: "cluster.master.principal.messages.processed", Kind: instrument.KindCounter, Unit: "{message}",
	Help:       "Messages from the frameworks of a principal that were handled. Dropped ones never are.",
	Attributes: attributes{{Key: "principal"}},
	Observe: func(s *Snapshot, o *observer) {
		for name, p := range s.Principals {
			o.Int(p.Processed, name)
		}
	},
}}

var resourceMetrics = slices.Concat(
	poolMetrics("capacity", "%s of the registered agents.", false, func(p *Pool) instrument.Resources { return p.Capacity }),
	poolMetrics("allocated", "%s held by tasks and executors.", false, func(p *Pool) instrument.Resources { return p.Allocated }),
	poolMetrics("utilization", "%s allocated over capacity. It may exceed 1, and is left out without capacity.", true,
		func(p *Pool) instrument.Resources { return p.Allocated }),
)

func poolMetrics(suffix, help string, ratio bool, of func(*Pool) instrument.Resources) metrics {
	return rows.Resource[Snapshot]{
		Prefix: "cluster.master", Suffix: suffix, Help: help, Ratio: ratio,
		Attributes: attributes{{Key: "revocable", Bool: true}},
		Each: func(s *Snapshot, yield func(rows.Amounts)) {
			if !s.LevelsUnknown {
				yield(rows.Amounts{Resources: of(&s.Regular), Of: s.Regular.Capacity, Values: [5]string{"false"}, NoDisk: !s.HasDisk})
				yield(rows.Amounts{Resources: of(&s.Revocable), Of: s.Revocable.Capacity, Values: [5]string{"true"}, NoDisk: !s.HasDisk})
			}
		},
	}.Metrics()
}

func ifKnown(observe func(*Snapshot, *observer)) func(*Snapshot, *observer) {
	return func(s *Snapshot, o *observer) {
		if !s.LevelsUnknown {
			observe(s, o)
		}
	}
}

func observeStanding(o *observer, active, inactive, disconnected int64) {
	o.Int(active, "true", "true")
	o.Int(inactive, "true", "false")
	o.Int(disconnected, "false", "false")
}

func observeOperations(o *observer, counts map[OperationType]map[OperationState]int64) {
	for t, byState := range counts {
		rows.Counts(o, byState, t.String())
	}
}
