package scheduler

import (
	"math/bits"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A PoolSnapshot holds the totals of one pool of nodes. Unschedulable nodes count only in
// UnschedulableNodes and UnschedulableCapacity. UnschedulableCapacity also includes
// Unavailable.
type PoolSnapshot struct {
	Closed bool // its last node is gone, and it lingers

	Nodes, UnschedulableNodes       int64
	Capacity, UnschedulableCapacity instrument.Resources

	// Unavailable is the part of UnschedulableCapacity that is on schedulable nodes.
	Unavailable instrument.Resources

	// LargestFree is the most of each resource that one node has free. Where it is
	// far below Free, the pool is fragmented. A node that is overcommitted or at its
	// limit of jobs has 0 free.
	Free, LargestFree instrument.Resources

	// NodesByUse counts the nodes that have a resource, by the tenth of it that is
	// in use. The last tenth includes the full and the overcommitted.
	NodesByUse ByResource[[10]int64]

	HasDisk bool // disk is exported, since it has been above 0

	Fits map[string]int64 // by the names given to [WithShape]; nil without that option
}

const tenths = 10

// A poolSum adds up the nodes that are exported under one name.
type poolSum struct {
	PoolSnapshot
	cpu, memory, disk resourceSum
	custom            map[string]*resourceSum
	shapes            []shape
	fits              []int64 // by shape
}

// A resourceSum adds up one resource over schedulable nodes.
type resourceSum struct {
	capacity, free, largestFree int64
	byUse                       [tenths]int64
}

func (r *resourceSum) add(s ledger.Share, takesJobs bool) {
	if s.Capacity == 0 {
		return
	}
	free, tenth := max(0, s.Capacity-s.Used), uint64(tenths-1)
	if free > 0 {
		hi, lo := bits.Mul64(uint64(s.Used), tenths)
		tenth, _ = bits.Div64(hi, lo, uint64(s.Capacity))
	}
	r.capacity = ledger.Plus(r.capacity, s.Capacity)
	r.byUse[tenth]++
	if takesJobs {
		r.free, r.largestFree = ledger.Plus(r.free, free), max(r.largestFree, free)
	}
}

// readPools adds up the nodes of each pool. It visits no job.
func (s *state) readPools() map[string]PoolSnapshot {
	sums := make(map[*core.Name[*ledger.ResourceNames]]*poolSum, s.poolNames.Len())
	for name := range s.poolNames.All {
		if !s.poolNames.Retired(name) {
			sums[name] = newPoolSum(name, s.shapes)
		}
	}
	for _, n := range s.nodes {
		if n.pool != nil {
			sums[n.pool.exported].add(n)
		}
	}
	pools := make(map[string]PoolSnapshot, len(sums))
	for name, sum := range sums {
		pools[name.Value] = sum.snapshot()
	}
	return pools
}

func newPoolSum(name *core.Name[*ledger.ResourceNames], shapes []shape) *poolSum {
	sum := &poolSum{custom: map[string]*resourceSum{}, shapes: shapes, fits: make([]int64, len(shapes))}
	sum.Closed, sum.HasDisk, sum.UnschedulableCapacity = name.Ended(), name.Counts.HasDisk, name.Counts.Zero()
	sum.Unavailable = name.Counts.Zero()
	for resource := range sum.UnschedulableCapacity.Custom {
		sum.custom[resource] = new(resourceSum)
	}
	return sum
}

func (sum *poolSum) add(n *node) {
	n.unavailable.AddTo(&sum.UnschedulableCapacity)
	if n.unschedulable {
		sum.UnschedulableNodes++
		n.capacity.AddTo(&sum.UnschedulableCapacity)
		return
	}
	sum.Nodes++
	n.unavailable.AddTo(&sum.Unavailable)
	takesJobs := n.freeSlots() > 0
	cpu, memory, disk := n.used.Shares(&n.capacity, func(resource string, s ledger.Share) { sum.custom[resource].add(s, takesJobs) })
	sum.cpu.add(cpu, takesJobs)
	sum.memory.add(memory, takesJobs)
	sum.disk.add(disk, takesJobs)
	for i := range sum.shapes {
		sum.fits[i] = ledger.Plus(sum.fits[i], n.fits(&sum.shapes[i].demand))
	}
}

func (sum *poolSum) snapshot() PoolSnapshot {
	read := func(of func(*resourceSum) int64) instrument.Resources {
		r := instrument.Resources{MilliCPU: of(&sum.cpu), Memory: of(&sum.memory), Disk: of(&sum.disk)}
		if len(sum.custom) > 0 {
			r.Custom = make(map[string]int64, len(sum.custom))
		}
		for resource, custom := range sum.custom {
			r.Custom[resource] = of(custom)
		}
		return r
	}
	p := sum.PoolSnapshot
	p.Capacity = read(func(r *resourceSum) int64 { return r.capacity })
	p.Free = read(func(r *resourceSum) int64 { return r.free })
	p.LargestFree = read(func(r *resourceSum) int64 { return r.largestFree })
	p.NodesByUse = ByResource[[tenths]int64]{sum.cpu.byUse, sum.memory.byUse, sum.disk.byUse, map[string][tenths]int64{}}
	for resource, custom := range sum.custom {
		p.NodesByUse.Custom[resource] = custom.byUse
	}
	if len(sum.shapes) > 0 {
		p.Fits = make(map[string]int64, len(sum.shapes))
	}
	for i, shape := range sum.shapes {
		p.Fits[shape.name] = sum.fits[i]
	}
	// Neither figure means anything for several resources that are folded together.
	delete(p.LargestFree.Custom, instrument.Other)
	delete(p.NodesByUse.Custom, instrument.Other)
	return p
}
