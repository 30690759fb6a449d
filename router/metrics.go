package router

import (
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/rows"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/router"

var set = instrument.Set[Snapshot]{
	Name: "router", Scope: ScopeName,
	Metrics: slices.Concat(readingMetrics, clusterMetrics, resourceMetrics),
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

var (
	subClusterKey = instrument.Attribute{Key: "subcluster"}
	nodeStates    = []string{"active", "decommissioning", "decommissioned", "lost", "unhealthy", "rebooted", "shutdown"}
)

var readingMetrics = metrics{{
	Name: "cluster.router.up", Kind: instrument.KindUpDownCounter, Unit: "{subcluster}",
	Help:       "1 if the latest attempt to read the sub-cluster succeeded, else 0. At 0 its levels are left out.",
	Attributes: attributes{subClusterKey},
	Observe: func(s *Snapshot, o *observer) {
		for name, sc := range s.SubClusters {
			if !sc.countersOnly {
				o.Int(sc.Up, name)
			}
		}
	},
}, {
	Name: "cluster.router.down", Kind: instrument.KindUpDownCounter, Unit: "{subcluster}",
	Help:       "1 if the latest attempt to read the sub-cluster failed; 0 once it is removed. Under _OTHER it is a count, so alert on this one.",
	Attributes: attributes{subClusterKey},
	Observe: func(s *Snapshot, o *observer) {
		for name, sc := range s.SubClusters {
			if !sc.countersOnly {
				o.Int(sc.down(), name)
			}
		}
	},
}, {
	Name: "cluster.router.reading.age", Kind: instrument.KindGauge, Unit: "s",
	Help:       "Time since the last good reading. Left out before the first.",
	Attributes: attributes{subClusterKey},
	Observe: func(s *Snapshot, o *observer) {
		for name, sc := range s.SubClusters {
			if sc.HasRead {
				o.Float(sc.Age.Seconds(), name)
			}
		}
	},
}}

var clusterMetrics = metrics{
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.application.submitted", Kind: instrument.KindCounter, Unit: "{application}",
		Help: "Applications submitted. It does not fall when the ResourceManager restarts.",
	}, func(c *Cluster) []Figure { return []Figure{c.AppsSubmitted} }),
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.application.active", Kind: instrument.KindUpDownCounter, Unit: "{application}",
		Help:       "Applications that have not ended.",
		Attributes: attributes{{Key: "state", Values: []string{"pending", "running"}}},
	}, func(c *Cluster) []Figure { return []Figure{c.AppsPending, c.AppsRunning} }),
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.application.ended", Kind: instrument.KindCounter, Unit: "{application}",
		Help:       "Applications that ended. It does not fall when the ResourceManager restarts.",
		Attributes: attributes{{Key: "outcome", Values: []string{"succeeded", "failed", "killed"}}},
	}, func(c *Cluster) []Figure { return []Figure{c.AppsCompleted, c.AppsFailed, c.AppsKilled} }),
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.container.active", Kind: instrument.KindUpDownCounter, Unit: "{container}",
		Help:       "Containers. The reserved and the pending are those of the default partition.",
		Attributes: attributes{{Key: "state", Values: []string{"allocated", "reserved", "pending"}}},
	}, func(c *Cluster) []Figure { return []Figure{c.Containers, c.ContainersReserved, c.ContainersPending} }),
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.node.known", Kind: instrument.KindUpDownCounter, Unit: "{node}",
		Help:       "Nodes that the ResourceManager knows, dead ones included.",
		Attributes: attributes{{Key: "state", Values: nodeStates}},
	}, func(c *Cluster) []Figure {
		n := c.Nodes
		return []Figure{n.Active, n.Decommissioning, n.Decommissioned, n.Lost, n.Unhealthy, n.Rebooted, n.Shutdown}
	}),
	measured("cpu", "CPU", func(c *Cluster) Pool { return c.VCores }),
	measured("memory", "memory", func(c *Cluster) Pool { return c.MemoryMB }),
	figures(instrument.Metric[Snapshot]{
		Name: "cluster.router.event_queue.length", Kind: instrument.KindUpDownCounter, Unit: "{event}",
		Help:       "Events that wait in the ResourceManager, for its scheduler or its main dispatcher. From Hadoop 3.4 on.",
		Attributes: attributes{{Key: "dispatcher", Values: []string{"scheduler", "main"}}},
	}, func(c *Cluster) []Figure { return []Figure{c.SchedulerEventQueueSize, c.RMEventQueueSize} }),
	{
		Name: "cluster.router.scheduler.utilization", Kind: instrument.KindGauge, Unit: "1",
		Help:       "Share of the last minute for which the ResourceManager's scheduler thread was busy. Under _OTHER, the highest.",
		Attributes: attributes{subClusterKey},
		Observe: func(s *Snapshot, o *observer) {
			for name, sc := range s.SubClusters {
				if busy := sc.Cluster.SchedulerBusyPercent; busy.usable() {
					o.Float(float64(busy.Value)/100, name)
				}
			}
		},
	},
}

// figures completes m, whose attribute, if it has one, has a value for each of
// the figures in turn.
func figures(m instrument.Metric[Snapshot], of func(*Cluster) []Figure) instrument.Metric[Snapshot] {
	m.Attributes = append(attributes{subClusterKey}, m.Attributes...)
	m.Observe = func(s *Snapshot, o *observer) {
		for name, sc := range s.SubClusters {
			for i, f := range of(&sc.Cluster) {
				switch {
				case !f.usable():
				case len(m.Attributes) == 1:
					o.Int(f.Value, name)
				default:
					o.Int(f.Value, name, m.Attributes[1].Values[i])
				}
			}
		}
	}
	return m
}

func measured(resource, noun string, of func(*Cluster) Pool) instrument.Metric[Snapshot] {
	return instrument.Metric[Snapshot]{
		Name: "cluster.router." + resource + ".measured_utilization", Kind: instrument.KindGauge, Unit: "1",
		Help:       "Measured use of " + noun + " on all nodes, over the default partition's capacity. With node labels it may exceed 1.",
		Attributes: attributes{subClusterKey},
		Observe: func(s *Snapshot, o *observer) {
			for name, sc := range s.SubClusters {
				if p := of(&sc.Cluster); name != instrument.Other && p.UtilizedPercent.usable() && p.Total.Value > 0 {
					o.Float(float64(p.UtilizedPercent.Value)/100, name)
				}
			}
		},
	}
}

// YARN has no standard resource for disk, and reports no pending custom ones.
var resourceMetrics = slices.DeleteFunc(slices.Concat(
	bySubCluster("capacity", "%s of the sub-cluster, over all partitions where the server tells.", func(c *Cluster) Resources { return c.Total }),
	bySubCluster("allocated", "%s held by containers, without what is reserved.", func(c *Cluster) Resources { return c.Used }),
	bySubCluster("reserved", "%s set aside for containers that do not fit yet.", func(c *Cluster) Resources { return c.Reserved }),
	bySubCluster("pending", "%s asked for in the default partition and not yet allocated.", func(c *Cluster) Resources {
		return Resources{MemoryMB: c.MemoryMB.Pending, VCores: c.VCores.Pending}
	}),
), func(m instrument.Metric[Snapshot]) bool {
	return strings.Contains(m.Name, ".disk.") || m.Name == "cluster.router.resource.pending"
})

func bySubCluster(suffix, help string, of func(*Cluster) Resources) metrics {
	return rows.Resource[Snapshot]{
		Prefix: "cluster.router", Suffix: suffix, Help: help, Attributes: attributes{subClusterKey},
		Each: func(s *Snapshot, yield func(rows.Amounts)) {
			for name, sc := range s.SubClusters {
				r := of(&sc.Cluster)
				amounts := rows.Amounts{Values: [5]string{name}, NoCPU: !r.VCores.usable(), NoMemory: !r.MemoryMB.usable()}
				amounts.MilliCPU, amounts.Memory = times(r.VCores.Value, 1000), times(r.MemoryMB.Value, 1<<20)
				amounts.Custom = make(map[string]int64, len(r.Custom))
				for resource, a := range r.Custom {
					if a.Value >= 0 {
						amounts.Custom[resource] = a.Value
					}
				}
				yield(amounts)
			}
		},
	}.Metrics()
}
