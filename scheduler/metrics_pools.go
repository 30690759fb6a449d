package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/rows"
)

var (
	poolKey        = instrument.Attribute{Key: "pool"}
	schedulableKey = instrument.Attribute{Key: "schedulable", Bool: true}
	usedKey        = instrument.Attribute{Key: "used", Values: []string{"0_10", "10_20", "20_30", "30_40", "40_50", "50_60", "60_70", "70_80", "80_90", "90_100"}}
)

var poolMetrics = slices.Concat(
	metrics{{
		Name: "cluster.scheduler.node.registered", Kind: instrument.KindUpDownCounter, Unit: "{node}",
		Help:       "Nodes that the scheduler knows. Those without a pool lack the attribute.",
		Attributes: attributes{poolKey, schedulableKey},
		Observe: func(s *flatSnapshot, o *observer) {
			for name, p := range s.Pools {
				o.Int(p.Nodes, name, "true")
				o.Int(p.UnschedulableNodes, name, "false")
			}
		},
	}, {
		Name: "cluster.scheduler.shape.fits", Kind: instrument.KindUpDownCounter, Unit: "{job}",
		Help:       "How many more jobs of a shape the pool's schedulable nodes could take, each on one node. Exported for the shapes that the host names.",
		Attributes: keys("pool", "shape"),
		Observe: func(s *flatSnapshot, o *observer) {
			for name, p := range s.Pools {
				for shape, n := range p.Fits {
					o.Int(n, name, shape)
				}
			}
		},
	}},
	rows.Resource[flatSnapshot]{
		Prefix: prefix, Suffix: "capacity", Help: "%s of the pool's nodes. What a node has and cannot offer is not schedulable.", Attributes: attributes{poolKey, schedulableKey},
		Each: func(s *flatSnapshot, yield func(rows.Amounts)) {
			for name, p := range s.Pools {
				yield(rows.Amounts{Resources: p.Capacity, Values: [5]string{name, "true"}, NoDisk: !p.HasDisk})
				yield(rows.Amounts{Resources: p.UnschedulableCapacity, Values: [5]string{name, "false"}, NoDisk: !p.HasDisk})
			}
		},
	}.Metrics(),
	rows.Resource[flatSnapshot]{
		Prefix: prefix, Suffix: "unavailable", Attributes: attributes{poolKey},
		Help: "%s that schedulable nodes have and cannot offer, such as broken devices. It is a part of the capacity that is not schedulable.",
		Each: func(s *flatSnapshot, yield func(rows.Amounts)) {
			for name, p := range s.Pools {
				yield(rows.Amounts{Resources: p.Unavailable, Values: [5]string{name}, NoDisk: !p.HasDisk})
			}
		},
	}.Metrics(),
	rows.Resource[flatSnapshot]{
		Prefix: prefix, Suffix: "free", Help: "%s not in use on schedulable nodes. A node that is overcommitted or at its limit of jobs adds 0.", Attributes: attributes{poolKey},
		Each: func(s *flatSnapshot, yield func(rows.Amounts)) {
			for name, p := range s.Pools {
				yield(rows.Amounts{Resources: p.Free, Values: [5]string{name}, NoDisk: !p.HasDisk})
			}
		},
	}.Metrics(),
	rows.Resource[flatSnapshot]{
		Prefix: prefix, Suffix: "largest_free", Gauge: true, Attributes: attributes{poolKey},
		Help: "%s free on the schedulable node that has the most. Far below what the pool has free, it shows fragmentation.",
		Each: func(s *flatSnapshot, yield func(rows.Amounts)) {
			for name, p := range s.Pools {
				if !p.Closed && name != instrument.Other {
					yield(rows.Amounts{Resources: p.LargestFree, Values: [5]string{name}, NoDisk: !p.HasDisk})
				}
			}
		},
	}.Metrics(),
	byResource(prefix, instrument.Metric[flatSnapshot]{
		Name: "nodes", Kind: instrument.KindUpDownCounter, Attributes: attributes{poolKey, usedKey},
		Help: "%s: schedulable nodes that have some, by the percentage in use. 90_100 includes the full and the overcommitted.",
	}, [...]string{"{node}", "{node}", "{node}", "{node}"}, func(s *flatSnapshot, yield func([]string, ByResource[[tenths]int64], bool)) {
		for name, p := range s.Pools {
			yield([]string{name}, p.NodesByUse, p.HasDisk)
		}
	}, func(o *observer, nodes [tenths]int64, values []string) {
		for tenth, n := range nodes {
			values[1] = usedKey.Values[tenth]
			o.Int(n, values...)
		}
	}),
)
