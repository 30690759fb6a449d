package service

import (
	"cmp"
	"iter"
	"math"

	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Component records the containers of one role in a [Service], such as "web".
type Component struct {
	service *Service
	name    string

	// Guarded by the service's lock.
	member     *bound.Member[levels] // nil once closed
	desired    int64
	containers *ledger.Ledger[Container, State]
}

// SetDesired flexes the component to n containers. It ends none: report each
// one that is flexed away with [OutcomeStopped].
func (c *Component) SetDesired(n int) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		if s.Check(n >= 0 && n <= math.MaxInt32) { // so that no sum wraps
			c.member.Levels.desired += int64(n) - c.desired
			c.desired = int64(n)
		}
	}
}

// ContainerRequested adds a container that was asked of the cluster.
func (c *Component) ContainerRequested(id string) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		c.containers.Start(id, Container{StateRequested})
	}
}

// ContainerStarted says that a requested container runs.
func (c *Component) ContainerStarted(id string) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		switch e := c.containers.Find(id); {
		case e == nil:
		case *e != StateRequested:
			s.Ignore(collect.DuplicateID)
		default:
			c.move(e, StateStarted)
		}
	}
}

// SetContainerReady gives the result of a readiness check. A container that is
// being upgraded is not ready.
func (c *Component) SetContainerReady(id string, ready bool) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		switch e := c.containers.Find(id); {
		case e == nil:
		case ready:
			c.move(e, StateReady)
		case *e == StateReady:
			c.move(e, StateStarted)
		}
	}
}

// ContainerEnded counts the outcome and forgets the id, whatever its state.
func (c *Component) ContainerEnded(id string, outcome Outcome) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		if s.Check(outcomeNames.Has(outcome)) && c.containers.End(id) {
			c.member.Counts[outcome]++
			s.counts[outcome]++
		}
	}
}

// CountSurplus counts a container that was handed straight back, because no
// instance waited for it. Such a container is not in the ledger.
func (c *Component) CountSurplus() {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		c.member.Counts[surplus]++
		s.counts[surplus]++
	}
}

// ContainerRecovered adds or replaces a container and counts nothing.
func (c *Component) ContainerRecovered(id string, container Container) {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		c.containers.Recover(id, container)
	}
}

// SyncContainers replaces all the component's containers and counts nothing.
func (c *Component) SyncContainers(containers iter.Seq2[string, Container]) {
	batch := ledger.Gather(containers, nil)
	if s := c.lock(); s != nil {
		defer s.Unlock()
		c.containers.Sync(batch)
	}
}

// Close removes the component, and forgets its containers without an outcome.
// It lingers as a closed set does. This handle stays dead even if
// [Service.Component] opens the name again.
func (c *Component) Close() {
	if s := c.lock(); s != nil {
		defer s.Unlock()
		s.remove(c)
	}
}

func (c *Component) containerRules() ledger.Rules[Container, State] {
	return ledger.Rules[Container, State]{
		Valid: func(container Container) bool { return stateNames.Allows(container.State) },
		Enter: func(e *State, container Container, prev *State) {
			if prev != nil {
				container.State = cmp.Or(container.State, *prev)
			}
			*e = cmp.Or(container.State, StateStarted)
			c.member.Levels.containers[*e]++
		},
		Leave: func(e *State) { c.member.Levels.containers[*e]-- },
	}
}

func (c *Component) move(e *State, to State) {
	c.member.Levels.containers[*e]--
	*e = to
	c.member.Levels.containers[to]++
}

// lock returns the service's state, locked, or nil if c is nil or closed.
func (c *Component) lock() *state {
	if c == nil {
		return nil
	}
	s := c.service.lock()
	if s != nil && c.member == nil {
		s.Unlock()
		return nil
	}
	return s
}
