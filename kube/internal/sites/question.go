package sites

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// An Answer is what the nodes say about a pod that waits.
type Answer struct {
	// Pool is the only pool that could run the pod, or "". It goes by the pod's
	// selectors, and then by the resources that nodes have and by their taints.
	Pool string

	// TooLarge says that some nodes match and have each resource that the pod asks
	// for, and that none would hold it even if it were empty and whole.
	TooLarge bool

	// OfMatching keeps the pod off all nodes that its selectors match, and OfLargeEnough
	// off all of those that could hold it. Either is None if there is no such node.
	OfMatching, OfLargeEnough Obstacle
}

// A class stands for the nodes that are alike to the pods of one selection.
type class struct {
	pool, size string
	access
}

// A question stands for all pods with the same needs and requests. It counts the
// classes of the nodes that match them.
type question struct {
	selection *selection
	requests  instrument.Resources
	askers    map[string]struct{}

	matching, largeEnough [Cordon + 1]int // by obstacle

	// The pools of the classes that match; of those that also have each resource; and of
	// those that are also not reserved for other pods.
	pools, equippedPools, openPools tally
}

// A tally counts by name, and has no name whose count is 0.
type tally map[string]int

func (t tally) add(name string, n int) {
	if t[name] += n; t[name] == 0 {
		delete(t, name)
	}
}

// only returns the name if there is just one, or else "".
func (t tally) only() string {
	if len(t) == 1 {
		for name := range t {
			return name
		}
	}
	return ""
}

// count adds a class if sign is 1, and takes it out again if sign is -1.
func (q *question) count(c class, size instrument.Resources, sign int) {
	q.matching[c.obstacle] += sign
	if c.controlPlane {
		return
	}
	q.pools.add(c.pool, sign)
	if !hasEach(size, q.requests) {
		return
	}
	q.equippedPools.add(c.pool, sign)
	if !c.reserved {
		q.openPools.add(c.pool, sign)
	}
	if amounts.Within(q.requests, size) {
		q.largeEnough[c.obstacle] += sign
	}
}

// hasEach reports whether size has some of each resource that is requested.
func hasEach(size, requests instrument.Resources) bool {
	for name, n := range requests.Custom {
		if n > 0 && size.Custom[name] == 0 {
			return false
		}
	}
	return (requests.MilliCPU == 0 || size.MilliCPU > 0) && (requests.Memory == 0 || size.Memory > 0) && (requests.Disk == 0 || size.Disk > 0)
}

func (q *question) answer() Answer {
	return Answer{
		Pool: q.pool(), TooLarge: len(q.equippedPools) > 0 && q.largeEnough == [Cordon + 1]int{},
		OfMatching: obstacleOf(q.matching), OfLargeEnough: obstacleOf(q.largeEnough),
	}
}

func (q *question) pool() string {
	switch {
	case q.selection.pool != "":
		return q.selection.pool
	case len(q.openPools) > 0:
		return q.openPools.only()
	case len(q.equippedPools) > 0:
		return q.equippedPools.only()
	case q.selection.choosesNodes:
		return q.pools.only()
	}
	return "" // its nodes are yet to come, as from an autoscaler
}

func obstacleOf(classes [Cordon + 1]int) Obstacle {
	for _, o := range []Obstacle{None, Taint, Cordon} {
		if classes[o] > 0 {
			return o
		}
	}
	return None
}
