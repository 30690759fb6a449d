package sites

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// An Answer is what the nodes imply for a pending pod.
type Answer struct {
	// Pool is the only pool that could run the pod, or "". The pod's selectors decide first, then the nodes'
	// resources and taints.
	Pool string

	// TooLarge is set if some matching nodes have every kind of resource that the pod requests, but none would
	// hold the pod even if it were empty and all its devices worked.
	TooLarge bool

	// OfMatching is the obstacle that keeps the pod off all nodes that its selectors match. OfLargeEnough is the
	// same for the matching nodes that could hold the pod. Each is None if one such node has no obstacle, or if
	// there is no such node.
	OfMatching, OfLargeEnough Obstacle
}

// A class stands for the nodes that are equivalent for the pods of one selection.
type class struct {
	pool, size string
	access
}

// A question stands for all pods with the same needs and requests. It counts the classes of the matching
// nodes.
type question struct {
	selection *selection
	requests  instrument.Resources
	askers    map[string]struct{}

	matching, largeEnough [Cordon + 1]int // by obstacle

	// Matching classes by pool. equippedPools counts only the classes that have every requested kind of resource,
	// and openPools only the equipped classes that are not reserved for other pods.
	pools, equippedPools, openPools tally
}

// A tally counts by name. It drops a name whose count is 0.
type tally map[string]int

func (t tally) add(name string, n int) {
	if t[name] += n; t[name] == 0 {
		delete(t, name)
	}
}

// only returns the tally's single name, or "" if it has none or several.
func (t tally) only() string {
	if len(t) == 1 {
		for name := range t {
			return name
		}
	}
	return ""
}

// count adds a class if sign is 1, and removes it if sign is -1.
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
	return "" // the pod's nodes may not exist yet, as with an autoscaler
}

func obstacleOf(classes [Cordon + 1]int) Obstacle {
	for _, o := range []Obstacle{None, Taint, Cordon} {
		if classes[o] > 0 {
			return o
		}
	}
	return None
}
