package nodemanager

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// A Node records the events of one node.
type Node struct {
	handle metricset.Handle[Snapshot, state]
}

// An Option configures a [Node]. There are none yet.
type Option func(*config)

type config struct{}

// New opens the set on reg, for the node of that name.
func New(reg *instrument.Registry, name string, _ ...Option) (*Node, error) {
	n := &Node{}
	err := n.handle.Open(&definition, reg, []string{name}, func(s *state) error {
		s.name, s.usage, s.cache.HasCleanup = bound.Clean(name), map[Measure]float64{}, false
		return nil
	})
	if err != nil {
		return nil, err
	}
	return n, nil
}

// SetCapacity sets all that the node has for containers. A resource that is
// left out has a capacity of 0.
func (n *Node) SetCapacity(capacity instrument.Resources) {
	if s := n.lock(); s != nil {
		defer s.Unlock()
		if s.Check(ledger.Valid(&capacity)) {
			s.book.Set(&s.capacity, capacity)
		}
	}
}

// Snapshot returns the figures as they are now, under any provider.
func (n *Node) Snapshot() Snapshot {
	if n == nil {
		return Snapshot{}
	}
	return n.handle.Snapshot()
}

// Close ends the set.
func (n *Node) Close() {
	if n != nil {
		n.handle.Close()
	}
}

// state holds the figures, under the Instance's lock.
type state struct {
	*collect.Instance
	name string

	book                      ledger.Book
	capacity, allocated       ledger.Totals
	guaranteed, opportunistic class

	containers   *ledger.Ledger[Container, container]
	applications *ledger.Ledger[struct{}, struct{}]

	entered, launches, rollbacks int64
	ended                        [outcomes]int64

	timers      [timers]metricset.Timer
	usage       map[Measure]float64
	directories [directoryTypes]Directories
	cache       CacheSnapshot
}

func newState(in *collect.Instance) *state {
	s := &state{
		Instance:     in,
		book:         ledger.NewBook(in.Budget("resource"), 2), // opportunistic and not
		applications: ledger.NewIDs(in),
	}
	s.containers = ledger.New(in, s.containerRules())
	for i, m := range timerMetrics {
		s.timers[i] = metricset.NewTimer(in, m.Name)
	}
	return s
}

func (s *state) empty() {
	s.containers.Clear()
	s.applications.Clear()
	s.capacity, s.directories, s.cache.LastCleanup = ledger.Totals{}, [directoryTypes]Directories{}, Cleanup{}
	for measure := range s.usage {
		s.usage[measure] = 0
	}
}

// lock returns the state, locked, or nil if n is nil or closed.
func (n *Node) lock() *state {
	if n == nil {
		return nil
	}
	return n.handle.Lock()
}
