package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
)

// flavorSet has gauges, since flavors may share nodes and so must not be added up.
var flavorSet = instrument.Set[flavorSnapshot]{
	Name: "kueue", Scope: "github.com/clustermeter/clustermeter/kube/kueue",
	Metrics: slices.Concat(
		gauges("quota", "The nominal quotas of all ClusterQueues and cohorts for the flavor.", func(f *Flavor, _ bool) (int64, bool) { return f.Quota, true }),
		gauges("reserved", "What workloads have reserved of the flavor.", func(f *Flavor, _ bool) (int64, bool) { return f.Reserved, true }),
		gauges("unplaced", "The part of reserved that is for pods that have found no node.", func(f *Flavor, hasPods bool) (int64, bool) { return f.Unplaced, hasPods }),
		gauges("usable", "What the flavor's schedulable nodes let pods request.", ofNodes(func(n *FlavorNodes) int64 { return n.Usable })),
		gauges("unusable", "What is on the flavor's other nodes, or broken.", ofNodes(func(n *FlavorNodes) int64 { return n.Unusable })),
		gauges("outside", "The part of usable that pods outside Kueue have taken.", ofNodes(func(n *FlavorNodes) int64 { return n.Outside })),
	),
}

type flavorSnapshot struct {
	flavors []Flavor
	hasPods bool
}

// A figure reads one number of a flavor, and reports whether it is known.
type figure func(f *Flavor, hasPods bool) (n int64, known bool)

func ofNodes(read func(*FlavorNodes) int64) figure {
	return func(f *Flavor, _ bool) (int64, bool) {
		if f.Nodes == nil {
			return 0, false
		}
		return read(f.Nodes), true
	}
}

// A standard resource has metrics of its own, as in the scheduler set.
type standard struct {
	resource   corev1.ResourceName
	name, unit string
	perUnit    float64
}

var standards = []standard{{corev1.ResourceCPU, "cpu", "{cpu}", 1000}, {corev1.ResourceMemory, "memory", "By", 1}, {corev1.ResourceEphemeralStorage, "disk", "By", 1}}

// gauges declares a figure for each standard resource, and once for all custom resources.
func gauges(name, help string, read figure) (all []instrument.Metric[flavorSnapshot]) {
	declare := func(family, unit string, observe func(*instrument.Observer, *Flavor, int64), attributes ...instrument.Attribute) {
		all = append(all, instrument.Metric[flavorSnapshot]{
			Name: "cluster.kueue.flavor." + family + "." + name, Kind: instrument.KindGauge, Unit: unit, Help: help, Attributes: attributes,
			Observe: func(s *flavorSnapshot, o *instrument.Observer) {
				for i := range s.flavors {
					if n, known := read(&s.flavors[i], s.hasPods); known {
						observe(o, &s.flavors[i], n)
					}
				}
			},
		})
	}
	pool := instrument.Attribute{Key: "pool"}
	for _, s := range standards {
		declare(s.name, s.unit, func(o *instrument.Observer, f *Flavor, n int64) {
			if f.Resource == string(s.resource) {
				o.Float(float64(n)/s.perUnit, f.Name)
			}
		}, pool)
	}
	declare("resource", "{unit}", func(o *instrument.Observer, f *Flavor, n int64) {
		if !slices.ContainsFunc(standards, func(s standard) bool { return f.Resource == string(s.resource) }) {
			o.Int(n, f.Name, f.Resource)
		}
	}, pool, instrument.Attribute{Key: "resource"})
	return all
}
