package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Pool is a group of nodes.
type Pool struct {
	Name                  string  `json:"name"`
	Nodes                 int64   `json:"nodes"` // this and the next three fields count only schedulable nodes
	Capacity              Amounts `json:"capacity"`
	Free                  Amounts `json:"free"`
	LargestFree           Amounts `json:"largestFree"`
	UnschedulableNodes    int64   `json:"unschedulableNodes"`
	UnschedulableCapacity Amounts `json:"unschedulableCapacity"`
}

func (m *maker) pools() []Pool {
	all := []Pool{}
	for _, name := range slices.Sorted(maps.Keys(m.snapshot.Pools)) {
		if p := m.snapshot.Pools[name]; p.Nodes+p.UnschedulableNodes > 0 {
			all = append(all, Pool{name, p.Nodes, m.amounts(p.Capacity), m.amounts(p.Free), m.amounts(p.LargestFree), p.UnschedulableNodes, m.amounts(p.UnschedulableCapacity)})
		}
	}
	return all
}

// A Node is a machine, with what is free on it and what is wrong with it.
type Node struct {
	Name        string   `json:"name"`
	Pool        string   `json:"pool"`
	Jobs        int      `json:"jobs"`
	Capacity    Amounts  `json:"capacity"`
	Free        Amounts  `json:"free"`
	Unavailable Amounts  `json:"unavailable,omitempty"` // beyond its capacity, such as broken GPUs
	Reason      string   `json:"reason,omitempty"`      // why it is unschedulable; empty if it is not
	Taints      []string `json:"taints,omitempty"`
}

func (m *maker) readNodes(query scheduler.NodeQuery) (all []Node) {
	for _, n := range m.Scheduler.Nodes(query) {
		node := Node{n.Name, n.Pool, n.Jobs, m.amounts(n.Capacity), m.amounts(n.Free), m.amounts(n.Unavailable), "", n.Taints}
		if n.Unschedulable {
			node.Reason = cmp.Or(n.Reason, unspecified)
		}
		all = append(all, node)
	}
	return all
}

func (m *maker) nodes() []Node {
	if !m.Nodes {
		return nil
	}
	all := m.readNodes(scheduler.NodeQuery{})
	slices.SortStableFunc(all, func(a, b Node) int { return cmp.Compare(a.Pool, b.Pool) })
	return all
}

// unschedulable returns the largest of the nodes that take no jobs.
func (m *maker) unschedulable() []Node {
	if m.Top == 0 {
		return nil
	}
	all := m.readNodes(scheduler.NodeQuery{Unschedulable: true})
	slices.SortStableFunc(all, func(a, b Node) int { return compareSizes(a.Capacity, b.Capacity) })
	return pick.First(all, m.Top)
}

// A Fit says how many more jobs of a shape some nodes of a pool could take.
type Fit struct {
	Shape  string   `json:"shape"`
	Pool   string   `json:"pool"`
	Jobs   int64    `json:"jobs"`
	Taints []string `json:"taints"` // that those nodes have, and the jobs would have to tolerate
}

// Fits is [Report.Fits] for one shape.
func (s Set) Fits(shape Shape, queue string) []Fit {
	return (&maker{Set: s, Options: Options{Queue: queue, Shapes: []Shape{shape}}}).fits()
}

// fits has an entry for each set of taints with room, and a 0 for each pool without any.
func (m *maker) fits() (all []Fit) {
	for _, s := range m.Shapes {
		nodes := m.Scheduler.Nodes(scheduler.NodeQuery{Shape: s.Resources(m.Words)})
		nodes = pick.Where(nodes, func(n scheduler.NodeInfo) bool { return m.mayUse(m.Queue, n.Name) })
		slices.SortFunc(nodes, func(a, b scheduler.NodeInfo) int {
			return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(min(b.Fits, 1), min(a.Fits, 1)), slices.Compare(a.Taints, b.Taints))
		})
		for i, n := range nodes {
			switch isNewPool := i == 0 || n.Pool != nodes[i-1].Pool; {
			case n.Fits == 0 && isNewPool:
				all = append(all, Fit{s.Name, n.Pool, 0, []string{}})
			case n.Fits == 0:
			case isNewPool || !slices.Equal(n.Taints, nodes[i-1].Taints):
				all = append(all, Fit{s.Name, n.Pool, n.Fits, append([]string{}, n.Taints...)})
			default:
				all[len(all)-1].Jobs += min(n.Fits, math.MaxInt64-all[len(all)-1].Jobs)
			}
		}
	}
	return all
}

// A Flavor is what all quotas promise of one resource in one pool, beside what the pool's
// nodes have. A source gives CPU in millicores, and a Report has it in cores.
type Flavor struct {
	Name     string  `json:"name"`
	Resource string  `json:"resource"`
	Quota    float64 `json:"quota"`
	Reserved float64 `json:"reserved"`
	Unplaced float64 `json:"unplaced"` // the part of Reserved that has found no node

	HasNodes bool    `json:"hasNodes"` // some node has the resource; the fields below are not known otherwise
	Usable   float64 `json:"usable"`
	Unusable float64 `json:"unusable"`
	Outside  float64 `json:"outside"` // the part of Usable that jobs outside the set have taken
}

// flavors returns, where one queue was asked for, only the pools in which the queue has a quota.
func (m *maker) flavors(quotas []Account) (all []Flavor) {
	if m.Flavors == nil || m.HideQuotas {
		return nil
	}
	for _, f := range m.Flavors() {
		for _, n := range []*float64{&f.Quota, &f.Reserved, &f.Unplaced, &f.Usable, &f.Unusable, &f.Outside} {
			*n = inUnits(f.Resource, *n)
		}
		if m.wants(f.Resource) && (m.Queue == "" || slices.ContainsFunc(quotas, func(q Account) bool { return q.Pool == f.Name })) {
			all = append(all, f)
		}
	}
	return all
}
