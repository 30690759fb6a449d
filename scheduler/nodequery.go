package scheduler

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A NodeQuery selects nodes. The zero NodeQuery selects all, by name.
type NodeQuery struct {
	Pool          string // empty for any
	Search        string // a part of the name, in any case
	Unschedulable bool   // only the nodes that take no new jobs

	// MostFree is "cpu", "memory", "disk" or a custom resource. The nodes with the most of it
	// free come first.
	MostFree string
	Limit    int // the most to return; 0 for all

	// Shape is the resources of a job, for [NodeInfo.Fits]. A Shape that is invalid or all 0
	// is not used.
	Shape instrument.Resources
}

// A NodeInfo is what the set knows of one node.
type NodeInfo struct {
	Name string `json:"name"`
	Pool string `json:"pool,omitempty"`

	Capacity    instrument.Resources `json:"capacity"`
	Used        instrument.Resources `json:"used"` // by jobs, and Node.Allocated
	Free        instrument.Resources `json:"free"` // 0 if it is unschedulable, or at its limit of jobs
	Unavailable instrument.Resources `json:"unavailable,omitzero"`

	Jobs    int `json:"jobs"`               // the jobs and placements that hold resources there, plus Node.Jobs
	MaxJobs int `json:"max_jobs,omitempty"` // 0 for no limit

	Unschedulable bool     `json:"unschedulable"`
	Reason        string   `json:"reason,omitempty"` // why it is unschedulable
	Taints        []string `json:"taints,omitempty"`

	Fits int64 `json:"fits,omitempty"` // how many more jobs of the query's Shape it could take
}

// nodesPerTurn is how many nodes are read under the lock at once.
const nodesPerTurn = 256

// Nodes returns the nodes that a query selects, with the real names of their pools and
// resources. Like [Scheduler.Jobs], it releases the lock now and then as it reads.
func (sc *Scheduler[S]) Nodes(query NodeQuery) (nodes []NodeInfo) {
	var names []string
	sc.do(func(s *state) {
		names = make([]string, 0, len(s.nodes))
		for name := range s.nodes {
			names = append(names, name)
		}
	})
	var demand *ledger.Demand
	if ledger.Valid(&query.Shape) && !isZero(&query.Shape) {
		demand = new(ledger.NewDemand(&query.Shape))
	}
	search := newSearch(query.Search)
	for turn := range slices.Chunk(slices.DeleteFunc(names, func(name string) bool { return !search.matches(name) }), nodesPerTurn) {
		nodes = slices.Grow(nodes, len(turn))
		sc.do(func(s *state) {
			for _, name := range turn {
				if n := s.nodes[name]; n != nil && query.selects(n) {
					nodes = append(nodes, n.read(demand))
				}
			}
		})
		runtime.Gosched()
	}
	slices.SortFunc(nodes, func(a, b NodeInfo) int {
		return cmp.Or(cmp.Compare(amountOf(&b.Free, query.MostFree), amountOf(&a.Free, query.MostFree)), cmp.Compare(a.Name, b.Name))
	})
	return first(nodes, query.Limit)
}

func (q *NodeQuery) selects(n *node) bool {
	return n.pool != nil && (q.Pool == "" || q.Pool == n.pool.name) && (!q.Unschedulable || n.unschedulable)
}

func (n *node) read(demand *ledger.Demand) NodeInfo {
	info := NodeInfo{
		Name: n.name, Pool: n.pool.name, Used: n.used.Read(),
		Jobs: int(ledger.Plus(n.otherJobs, n.holders)), MaxJobs: int(n.maxJobs), Unschedulable: n.unschedulable, Taints: slices.Clone(n.taints),
	}
	if demand != nil {
		info.Fits = n.fits(demand)
	}
	n.capacity.AddRealTo(&info.Capacity)
	n.unavailable.AddRealTo(&info.Unavailable)
	if n.unschedulable {
		info.Reason = n.reason
	}
	free := func(capacity, used int64) int64 {
		if n.unschedulable || n.freeSlots() == 0 {
			return 0
		}
		return max(0, capacity-used)
	}
	capacity, used := &info.Capacity, &info.Used
	info.Free = capacity.Clone()
	info.Free.MilliCPU, info.Free.Memory, info.Free.Disk = free(capacity.MilliCPU, used.MilliCPU), free(capacity.Memory, used.Memory), free(capacity.Disk, used.Disk)
	for name, n := range capacity.Custom {
		info.Free.Custom[name] = free(n, used.Custom[name])
	}
	return info
}

func amountOf(r *instrument.Resources, resource string) int64 {
	switch resource {
	case "cpu":
		return r.MilliCPU
	case "memory":
		return r.Memory
	case "disk":
		return r.Disk
	}
	return r.Custom[resource]
}
