package scheduler

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Node is a machine that jobs are placed on. No series names a node: they are
// added up by pool, which is any group of nodes, such as those with one type of GPU.
type Node struct {
	Pool     string // if empty, the series lack the attribute
	Capacity instrument.Resources

	// Allocated is what is in use on the node besides the jobs that name it in [Job.Node]. A
	// host that keeps the node's whole sum itself gives the sum here, and leaves Job.Node
	// empty.
	Allocated instrument.Resources

	Unschedulable bool   // it takes no new jobs, so nothing on it counts as free
	Reason        string // why it is unschedulable, such as "draining", for [Scheduler.Nodes]

	// Taints is what a job must tolerate to be placed on the node, for [Scheduler.Nodes].
	// It does not change what is free.
	Taints []string

	// MaxJobs is the most jobs that the node takes, or 0 for no limit. Jobs is how many jobs
	// are on the node besides the jobs that name it. At its limit the node has nothing free.
	MaxJobs, Jobs int

	// Unavailable is what the node has beyond Capacity and cannot offer, such as
	// broken GPUs. It counts as capacity that is not schedulable.
	Unavailable instrument.Resources
}

// NodeObserved takes the whole present state of a node. Repeating it changes
// nothing. A node may be observed before or after the jobs that run on it.
func (sc *Scheduler[S]) NodeObserved(name string, n Node) {
	sc.do(func(s *state) { s.observeNode(name, &n) })
}

// NodeForgotten removes a node, and ends none of its jobs. An unknown name is
// fine. A pool ends with its last node, and lingers as a closed set does.
func (sc *Scheduler[S]) NodeForgotten(name string) {
	sc.do(func(s *state) {
		if n := s.nodes[name]; n != nil {
			s.forgetNode(n)
		}
	})
}

// SyncNodes replaces all nodes.
func (sc *Scheduler[S]) SyncNodes(nodes iter.Seq2[string, Node]) {
	batch := ledger.Gather(nodes, func(n Node) Node {
		n.Capacity, n.Allocated, n.Unavailable = n.Capacity.Clone(), n.Allocated.Clone(), n.Unavailable.Clone()
		n.Taints = slices.Clone(n.Taints)
		return n
	})
	sc.do(func(s *state) {
		if !s.Check(batch != nil) {
			return
		}
		listed := make(map[*node]bool, len(s.nodes))
		for name, n := range batch.All {
			s.observeNode(name, n)
			listed[s.nodes[name]] = true
		}
		for _, n := range s.nodes {
			if !listed[n] {
				s.forgetNode(n)
			}
		}
	})
}

// A node is the entry of a node that was observed, or that a job names.
type node struct {
	name    string
	refs    int               // how many jobs and placements name it
	holders int64             // how many of those jobs and placements hold resources
	used    ledger.NodeTotals // what the holders hold, plus Node.Allocated

	pool                             *pool // nil unless it was observed
	capacity, allocated, unavailable ledger.Amounts
	maxJobs, otherJobs               int64
	unschedulable                    bool
	reason                           string
	taints                           []string // replaced, and never changed in place
}

// nameOrNone returns "" for a nil node.
func (n *node) nameOrNone() string {
	if n == nil {
		return ""
	}
	return n.name
}

// freeSlots returns how many more jobs the node's limit allows.
func (n *node) freeSlots() int64 {
	if n.maxJobs == 0 {
		return math.MaxInt64
	}
	return max(0, n.maxJobs-ledger.Plus(n.otherJobs, n.holders))
}

// addHolder adds or subtracts what a job holds on n. It does nothing for a nil node.
func (n *node) addHolder(h *ledger.Amounts, sign int64) {
	if n != nil {
		n.holders += sign
		n.used.Add(h, sign)
	}
}

func (e *job) addToNodes(sign int64) {
	if e.extras == nil || !e.extras.byPlacements {
		e.node.addHolder(&e.resources, sign)
		return
	}
	for i := range e.extras.placements {
		p := &e.extras.placements[i]
		p.node.addHolder(&p.resources, sign)
	}
}

// A pool is the entry of a pool that has nodes, under its real name.
type pool struct {
	name      string
	exported  *core.Name[*ledger.ResourceNames]
	inventory ledger.Inventory
	nodes     int
}

func (n *Node) valid() bool {
	return ledger.Valid(&n.Capacity) && ledger.Valid(&n.Allocated) && ledger.Valid(&n.Unavailable) && n.MaxJobs >= 0 && n.Jobs >= 0
}

func (s *state) observeNode(name string, to *Node) {
	if !s.Check(name != "" && to.valid()) {
		return
	}
	p := s.pools[to.Pool]
	if p == nil {
		p = &pool{name: strings.Clone(to.Pool), exported: s.poolNames.Acquire(to.Pool)}
		p.inventory.ExportAs(p.exported.Counts)
		s.pools[p.name] = p
	}
	p.nodes++
	capacity, allocated, unavailable := p.inventory.StoreWithZeros(&to.Capacity), p.inventory.Store(&to.Allocated), p.inventory.Store(&to.Unavailable)

	n := s.openNode(name)
	s.leavePool(n)
	n.pool, n.capacity, n.allocated, n.unavailable = p, capacity, allocated, unavailable
	n.maxJobs, n.otherJobs, n.unschedulable = int64(to.MaxJobs), int64(to.Jobs), to.Unschedulable
	setInterned(&n.reason, to.Reason)
	if !slices.Equal(n.taints, to.Taints) {
		n.taints = slices.Clone(to.Taints)
	}
	n.used.Add(&n.allocated, +1)
}

func (s *state) leavePool(n *node) {
	p := n.pool
	if p == nil {
		return
	}
	n.used.Add(&n.allocated, -1)
	p.inventory.Free(&n.capacity)
	p.inventory.Free(&n.allocated)
	p.inventory.Free(&n.unavailable)
	n.pool = nil
	p.nodes--
	if p.nodes == 0 {
		s.poolNames.Release(p.exported)
		delete(s.pools, p.name)
	}
}

func (s *state) openNode(name string) *node {
	n := s.nodes[name]
	if n == nil {
		n = s.spareNodes.Get()
		n.name, s.nodes[name] = name, n
	}
	return n
}

func (s *state) forgetNode(n *node) {
	s.leavePool(n)
	if n.refs == 0 {
		delete(s.nodes, n.name)
		n.name = ""
		s.spareNodes.Put(n)
	}
}

// setNode points a job's or a placement's field to the node of that name, or to nil for "".
// The job must be out of the levels.
func (s *state) setNode(field **node, name string) {
	if name == (*field).nameOrNone() {
		return
	}
	if n := *field; n != nil {
		n.refs--
		if n.pool == nil {
			s.forgetNode(n)
		}
	}
	*field = nil
	if name != "" {
		*field = s.openNode(name)
		(*field).refs++
	}
}
