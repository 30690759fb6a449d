package instrument

import "github.com/clustermeter/clustermeter/internal/core"

// kinds is the snapshot of the Registry's own set: every other kind of set.
type kinds []*core.Kind

var selfSet = Set[kinds]{Name: "instrument", Scope: "github.com/clustermeter/clustermeter/instrument", Metrics: []Metric[kinds]{{
	Name: "cluster.instrumentation.ignored", Kind: KindCounter, Unit: "{call}",
	Help:       "Recording calls that changed nothing because they made no sense. A rise points to a fault in the host.",
	Attributes: []Attribute{{Key: "set"}, {Key: "cause", Values: core.Causes[:]}},
	Observe: func(all *kinds, o *Observer) {
		for _, k := range *all {
			for cause, name := range core.Causes {
				o.Int(k.Ignored[cause].Load(), k.Name, name)
			}
		}
	},
}, {
	Name: "cluster.instrumentation.folded", Kind: KindUpDownCounter, Unit: "{value}",
	Help: "Values that are now added up under _OTHER because of the series limit. " +
		"Those that are only counted, such as reasons, and the series of a histogram count as one together.",
	Attributes: []Attribute{{Key: "set"}, {Key: "attribute"}},
	Observe: func(all *kinds, o *Observer) {
		for _, k := range *all {
			for attribute, n := range k.Folded() {
				o.Int(n, k.Name, attribute)
			}
		}
	},
}}}

// openSelf opens the Registry's own set, which is opened first and never closed.
func openSelf(r *root) error {
	return new(core.Handle[kinds, core.Registry]).Open(r.view(nil), &core.Definition[kinds, core.Registry]{
		Spec:     core.Spec{Set: &selfSet},
		New:      func(*core.Instance) *core.Registry { return r.core },
		Snapshot: func(r *core.Registry) kinds { return r.Kinds()[1:] },
	}, "", nil)
}
