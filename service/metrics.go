package service

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/rows"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/service"

var set = instrument.Set[Snapshot]{
	Name: "service", Scope: ScopeName,
	Metrics: containerMetrics,
}

var definition = core.Definition[Snapshot, state]{
	Spec: core.Spec{Set: &set, Identity: "managed_service"}, // Prometheus Operator and Datadog own "service"
	New:  newState, Settle: (*state).settle, Snapshot: (*state).snapshot, Empty: (*state).empty,
}

type (
	metrics    = []instrument.Metric[Snapshot]
	attributes = []instrument.Attribute
	observer   = instrument.Observer
)

var containerMetrics = metrics{{
	Name: "cluster.service.container.desired", Kind: instrument.KindUpDownCounter, Unit: "{container}",
	Help:       "Containers that the component should have.",
	Attributes: attributes{{Key: "component"}},
	Observe:    byComponent(func(f Figures, o *observer, name string) { o.Int(f.Desired, name) }),
}, {
	Name: "cluster.service.container.active", Kind: instrument.KindUpDownCounter, Unit: "{container}",
	Help:       "Containers that have not ended. Those that run are the started and the ready together.",
	Attributes: attributes{{Key: "component"}, rows.Enum("state", stateNames.All())},
	Observe:    byComponent(func(f Figures, o *observer, name string) { rows.Counts(o, f.Containers, name) }),
}, {
	Name: "cluster.service.container.ended", Kind: instrument.KindCounter, Unit: "{container}",
	Help:       "Containers that ended, in any state. Failed does not include preempted or disk_failure.",
	Attributes: attributes{{Key: "component"}, rows.Enum("outcome", outcomeNames.All())},
	Observe:    byComponent(func(f Figures, o *observer, name string) { rows.Counts(o, f.Ended, name) }),
}, {
	Name: "cluster.service.container.surplus", Kind: instrument.KindCounter, Unit: "{container}",
	Help:       "Containers handed straight back, because no instance waited for them.",
	Attributes: attributes{{Key: "component"}},
	Observe:    byComponent(func(f Figures, o *observer, name string) { o.Int(f.Surplus, name) }),
}}

func byComponent(observe func(f Figures, o *observer, name string)) func(*Snapshot, *observer) {
	return func(s *Snapshot, o *observer) {
		for name, c := range s.Components {
			observe(c.Figures, o, name)
		}
	}
}
