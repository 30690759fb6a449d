package nodemanager

import (
	"cmp"
	"iter"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Container is one attempt at running something on the node.
type Container struct {
	State         State // if unspecified, it stays as it is, or is initializing for a new container
	Resources     instrument.Resources
	Opportunistic bool // it runs on spare capacity and may be queued or killed for a guaranteed one
}

// State is the state of a container that has not ended.
type State int

// The states of a container.
const (
	StateInitializing State = iota + 1 // its files are being localized
	StateQueued                        // it waits for resources on the node
	StateRunning
	StatePaused
	StateReinitializing // it is being upgraded, restarted or rolled back

	states = iota + 1
)

var stateNames = enum.Names[State]{
	StateInitializing: "initializing", StateQueued: "queued", StateRunning: "running",
	StatePaused: "paused", StateReinitializing: "reinitializing",
}

// String returns the state as it is exported.
func (s State) String() string { return stateNames.Of(s) }

// Outcome is how a container ended.
type Outcome int

// The outcomes of a container.
const (
	OutcomeSucceeded Outcome = iota + 1
	OutcomeFailed            // a failing exit, or failed localization
	OutcomeKilled            // in any state, also before its launch

	outcomes = iota + 1
)

var outcomeNames = enum.Names[Outcome]{OutcomeSucceeded: "succeeded", OutcomeFailed: "failed", OutcomeKilled: "killed"}

// String returns the outcome as it is exported.
func (o Outcome) String() string { return outcomeNames.Of(o) }

// ContainerAccepted adds a container and counts it as launched, as YARN does
// on accepting a start request.
func (n *Node) ContainerAccepted(id string, c Container) {
	n.do(func(s *state) {
		if s.containers.Start(id, c) != nil {
			s.launches++
		}
	})
}

// SetContainerState moves a container to a state, from any other.
func (n *Node) SetContainerState(id string, to State) {
	n.do(func(s *state) {
		if s.Check(stateNames.Has(to)) {
			s.move(id, to)
		}
	})
}

// ContainerUpdated replaces a container's resources, class and state: it was
// resized, promoted or demoted. Unlike TaskUpdated in package master, it cannot
// end one: use [Node.ContainerEnded].
func (n *Node) ContainerUpdated(id string, c Container) {
	n.do(func(s *state) { s.containers.Update(id, c) })
}

// ContainerRolledBack counts the automatic rollback of a failed upgrade, and
// moves the container to [StateReinitializing].
func (n *Node) ContainerRolledBack(id string) {
	n.do(func(s *state) {
		if s.move(id, StateReinitializing) {
			s.rollbacks++
		}
	})
}

// ContainerEnded counts the outcome, frees the container's resources and
// forgets its id, whatever its state.
func (n *Node) ContainerEnded(id string, outcome Outcome) {
	n.do(func(s *state) {
		if s.Check(outcomeNames.Has(outcome)) && s.containers.End(id) {
			s.ended[outcome]++
		}
	})
}

// ContainerRecovered adds or replaces a container and counts no launch.
func (n *Node) ContainerRecovered(id string, c Container) {
	n.do(func(s *state) { s.containers.Recover(id, c) })
}

// SyncContainers replaces all containers and counts no launch or outcome.
func (n *Node) SyncContainers(containers iter.Seq2[string, Container]) {
	batch := ledger.Gather(containers, func(c Container) Container {
		c.Resources = c.Resources.Clone()
		return c
	})
	n.do(func(s *state) { s.containers.Sync(batch) })
}

type container struct {
	held  ledger.Amounts
	class *class
	state State
}

// A class is the running totals of the guaranteed or the opportunistic.
type class struct {
	containers         [states]int64
	allocated, started ledger.Totals
}

func (s *state) containerRules() ledger.Rules[Container, container] {
	return ledger.Rules[Container, container]{
		Valid: func(c *Container) bool { return stateNames.Allows(c.State) && ledger.Valid(&c.Resources) },
		Enter: func(e *container, c *Container, prev *container) {
			if prev != nil {
				c.State = cmp.Or(c.State, prev.state)
			} else {
				s.entered++
			}
			*e = container{s.inventory.Store(&c.Resources), &s.guaranteed, cmp.Or(c.State, StateInitializing)}
			if c.Opportunistic {
				e.class = &s.opportunistic
			}
			s.count(e, +1)
		},
		Leave: func(e *container) {
			s.count(e, -1)
			s.inventory.Free(&e.held)
		},
	}
}

func (s *state) move(id string, state State) (known bool) {
	e := s.containers.Find(id)
	if e != nil {
		s.count(e, -1)
		e.state = state
		s.count(e, +1)
	}
	return e != nil
}

func (s *state) count(e *container, sign int64) {
	e.class.containers[e.state] += sign
	e.class.allocated.Add(&e.held, sign)
	s.allocated.Add(&e.held, sign)
	if e.state == StateRunning || e.state == StateReinitializing {
		e.class.started.Add(&e.held, sign)
	}
}
