package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// WithShape exports, for each pool, how many more jobs with these resources the pool could
// take, as [Scheduler.Fits] computes it. Give the option once for each shape.
func WithShape(name string, resources instrument.Resources) Option {
	resources = resources.Clone()
	return func(c *config) {
		added := shape{core.Clean(name), ledger.NewDemand(&resources)}
		var fault string
		switch {
		case name == "" || name == instrument.Other:
			fault = "the name is empty or reserved"
		case slices.ContainsFunc(c.shapes, func(s shape) bool { return s.name == added.name }):
			fault = "the name is given twice"
		case !ledger.Valid(&resources):
			fault = "an amount is negative, or a resource has no name"
		case isZero(&resources):
			fault = "it has no resources"
		default:
			c.shapes = append(c.shapes, added)
			return
		}
		c.err = errors.Join(c.err, fmt.Errorf("WithShape(%q): %s", added.name, fault))
	}
}

// Fits returns, for each pool, how many more jobs with these resources its
// schedulable nodes could take: each job on one node, with all its resources at once.
// It walks the nodes under the set's lock.
//
// For resources that are invalid or all 0, it returns nil and is counted as ignored.
func (sc *Scheduler[S]) Fits(resources instrument.Resources) (byPool map[string]int64) {
	demand := ledger.NewDemand(&resources)
	sc.do(func(s *state) {
		if !s.Check(ledger.Valid(&resources) && !isZero(&resources)) {
			return
		}
		byPool = make(map[string]int64, len(s.pools))
		for _, n := range s.nodes {
			if n.pool != nil {
				byPool[n.pool.name] = ledger.Plus(byPool[n.pool.name], n.fits(&demand))
			}
		}
	})
	return byPool
}

type shape struct {
	name   string
	demand ledger.Demand
}

// fits returns how many more jobs with a demand an observed node could take.
func (n *node) fits(demand *ledger.Demand) int64 {
	if n.unschedulable {
		return 0
	}
	return min(n.used.Fits(&n.capacity, demand), n.freeSlots())
}
