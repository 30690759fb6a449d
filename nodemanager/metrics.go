package nodemanager

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/rows"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/nodemanager"

var set = instrument.Set[Snapshot]{
	Name: "nodemanager", Scope: ScopeName,
	Metrics: slices.Concat(containerMetrics, timerMetrics, resourceMetrics, usageMetrics, storageMetrics),
}

var definition = core.Definition[Snapshot, state]{
	Spec: core.Spec{Set: &set, Identity: "node"},
	New:  newState, Settle: (*state).settle, Snapshot: (*state).snapshot, Empty: (*state).empty,
}

type (
	metrics    = []instrument.Metric[Snapshot]
	attributes = []instrument.Attribute
	observer   = instrument.Observer
)

var opportunistic = instrument.Attribute{Key: "opportunistic", Bool: true}

var containerMetrics = metrics{{
	Name: "cluster.node.container.active", Kind: instrument.KindUpDownCounter, Unit: "{container}",
	Help:       "Containers that have not ended.",
	Attributes: attributes{opportunistic, rows.Enum("state", stateNames.All())},
	Observe: func(s *Snapshot, o *observer) {
		rows.Counts(o, s.Guaranteed.Containers, "false")
		rows.Counts(o, s.Opportunistic.Containers, "true")
	},
}, {
	Name: "cluster.node.container.launched", Kind: instrument.KindCounter, Unit: "{container}",
	Help:    "Containers accepted by the node. Recovered ones are not counted again.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.Launched) },
}, {
	Name: "cluster.node.container.ended", Kind: instrument.KindCounter, Unit: "{container}",
	Help:       "Containers that ended, in any state.",
	Attributes: attributes{rows.Enum("outcome", outcomeNames.All())},
	Observe:    func(s *Snapshot, o *observer) { rows.Counts(o, s.Ended) },
}, {
	Name: "cluster.node.container.rollbacks", Kind: instrument.KindCounter, Unit: "{rollback}",
	Help:    "Failed upgrades of a container that were rolled back.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.RolledBack) },
}, {
	Name: "cluster.node.application.active", Kind: instrument.KindUpDownCounter, Unit: "{application}",
	Help:    "Applications running on the node. One that runs on several nodes counts on each.",
	Observe: func(s *Snapshot, o *observer) { o.Int(s.Applications) },
}}

var launchBuckets = []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}

var timerMetrics = metrics{
	launch: {
		Name: "cluster.node.container.launch.duration", Kind: instrument.KindHistogram, Unit: "s", Buckets: launchBuckets,
		Help: "Time from asking for a container's process to its start.",
	},
	localization: {
		Name: "cluster.node.container.localization.duration", Kind: instrument.KindHistogram, Unit: "s", Buckets: launchBuckets,
		Help: "Time from asking for a container's files to the arrival of the last.",
	},
	monitorPass: {
		Name: "cluster.node.monitor.duration", Kind: instrument.KindHistogram, Unit: "s", Buckets: timing.HandlerBuckets,
		Help: "Time to measure the use of all containers once.",
	},
}

var resourceMetrics = slices.Concat(
	nodeResources("capacity", "%s that the node has for containers.", func(s *Snapshot) instrument.Resources { return s.Capacity }),
	rows.Resource[Snapshot]{
		Prefix: "cluster.node", Suffix: "allocated", Help: "%s held by containers, in any state.", Attributes: attributes{opportunistic},
		Each: func(s *Snapshot, yield func(rows.Amounts)) {
			yield(rows.Amounts{Resources: s.Guaranteed.Allocated, Values: [5]string{"false"}, NoDisk: !s.HasDisk})
			yield(rows.Amounts{Resources: s.Opportunistic.Allocated, Values: [5]string{"true"}, NoDisk: !s.HasDisk})
		},
	}.Metrics(),
	nodeResources("available", "%s not allocated. Negative when the node is overcommitted.", func(s *Snapshot) instrument.Resources { return s.Available }),
)

func nodeResources(suffix, help string, of func(*Snapshot) instrument.Resources) metrics {
	return rows.Resource[Snapshot]{
		Prefix: "cluster.node", Suffix: suffix, Help: help,
		Each: func(s *Snapshot, yield func(rows.Amounts)) {
			yield(rows.Amounts{Resources: of(s), NoDisk: !s.HasDisk})
		},
	}.Metrics()
}

// The node's use includes that of its containers, so they are separate metrics.
var usageMetrics = metrics{
	usage(NodeCPU, "{cpu}", "CPU cores in use on the whole node, as measured."),
	usage(NodeMemory, "By", "Physical memory in use on the whole node, as measured."),
	usage(NodeVirtualMemory, "By", "Virtual memory in use on the whole node, as measured."),
	usage(NodeGPU, "{gpu}", "GPUs in use on the whole node: the sum of each one's busy share."),
	usage(ContainerCPU, "{cpu}", "CPU cores in use by all containers, as measured."),
	usage(ContainerMemory, "By", "Physical memory in use by all containers, as measured."),
	usage(ContainerVirtualMemory, "By", "Virtual memory in use by all containers, as measured."),
	usage(ContainerGPU, "{gpu}", "GPUs in use by all containers: the sum of each one's busy share."),
}

func usage(m Measure, unit, help string) instrument.Metric[Snapshot] {
	return instrument.Metric[Snapshot]{
		Name: "cluster.node." + m.String() + ".usage", Kind: instrument.KindUpDownCounter, Unit: unit, Help: help, Float: unit != "By",
		Observe: func(s *Snapshot, o *observer) {
			if reading, ok := s.Usage[m]; ok {
				o.Float(reading)
			}
		},
	}
}

var (
	directoryType = attributes{rows.Enum("type", directoryTypeNames.All())}
	lookupResult  = attributes{{Key: "result", Values: []string{"hit", "miss"}}}
)

var storageMetrics = metrics{{
	Name: "cluster.node.directory.bad", Kind: instrument.KindUpDownCounter, Unit: "{directory}",
	Help:       "Directories that failed their latest health check.",
	Attributes: directoryType,
	Observe: func(s *Snapshot, o *observer) {
		for t, d := range s.Directories {
			o.Int(d.Bad, t.String())
		}
	},
}, {
	Name: "cluster.node.directory.utilization", Kind: instrument.KindGauge, Unit: "1",
	Help:       "The share of the good directories' disk space that is in use. Left out without a good one.",
	Attributes: directoryType,
	Observe: func(s *Snapshot, o *observer) {
		for t, d := range s.Directories {
			if d.Total > 0 {
				o.Float(float64(d.Total-d.Usable)/float64(d.Total), t.String())
			}
		}
	},
}, {
	Name: "cluster.node.cache.lookups", Kind: instrument.KindCounter, Unit: "{file}",
	Help:       "Files asked of the localization cache.",
	Attributes: lookupResult,
	Observe: func(s *Snapshot, o *observer) {
		o.Int(s.Cache.Hits.Files, "hit")
		o.Int(s.Cache.Misses.Files, "miss")
	},
}, {
	Name: "cluster.node.cache.localized", Kind: instrument.KindCounter, Unit: "By",
	Help:       "The size of the files asked of the localization cache.",
	Attributes: lookupResult,
	Observe: func(s *Snapshot, o *observer) {
		o.Int(s.Cache.Hits.Bytes, "hit")
		o.Int(s.Cache.Misses.Bytes, "miss")
	},
}, {
	Name: "cluster.node.cache.deleted", Kind: instrument.KindCounter, Unit: "By",
	Help:       "What clean-ups deleted from the localization cache.",
	Attributes: attributes{{Key: "visibility", Values: []string{"public", "private"}}},
	Observe: func(s *Snapshot, o *observer) {
		o.Int(s.Cache.PublicDeleted, "public")
		o.Int(s.Cache.PrivateDeleted, "private")
	},
}, {
	Name: "cluster.node.cache.size_before_cleanup", Kind: instrument.KindUpDownCounter, Unit: "By",
	Help: "The size of the localization cache before its latest clean-up.",
	Observe: func(s *Snapshot, o *observer) {
		if s.Cache.HasCleanup {
			o.Int(s.Cache.LastCleanup.SizeBefore)
		}
	},
}}
