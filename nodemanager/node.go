package nodemanager

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// A Node records the events of one node.
type Node struct {
	handle core.Handle[Snapshot, state]
}

// An Option configures a [Node]. There are none yet.
type Option func(*config)

type config struct{}

// New opens the set on reg, for the node of that name.
func New(reg *instrument.Registry, name string, _ ...Option) (*Node, error) {
	n := &Node{}
	err := n.handle.Open(reg, &definition, name, func(s *state) error {
		s.name, s.usage, s.cache.HasCleanup = core.Clean(name), map[Measure]float64{}, false
		return nil
	})
	if err != nil {
		return nil, err
	}
	return n, nil
}

// SetCapacity sets all that the node has for containers. A resource that is
// left out has a capacity of 0. A custom one that is given as 0 is exported too.
func (n *Node) SetCapacity(capacity instrument.Resources) {
	n.do(func(s *state) {
		if s.Check(ledger.Valid(&capacity)) {
			s.inventory.Replace(&s.capacity, s.inventory.StoreWithZeros(&capacity))
		}
	})
}

// Snapshot returns the current values. It works with any provider, or none.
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

// state is what the set has recorded. The Instance's lock guards it.
type state struct {
	*core.Instance
	name string

	inventory                 ledger.Inventory
	capacity                  ledger.Amounts
	allocated                 ledger.Totals
	guaranteed, opportunistic class

	containers   *ledger.Ledger[Container, container]
	applications *ledger.Ledger[struct{}, struct{}]

	entered, launches, rollbacks int64
	ended                        [outcomes]int64

	timers      [timers]timing.Timer
	usage       map[Measure]float64
	directories [directoryTypes]Directories
	cache       CacheSnapshot
}

func newState(in *core.Instance) *state {
	s := &state{Instance: in, applications: ledger.NewIDs(in)}
	s.inventory.ExportAs(ledger.NewResourceNames(&in.Owner, in.Kind.Table("resource", ""), 2)) // opportunistic and not
	s.containers = ledger.New(in, s.containerRules())
	for i, m := range timerMetrics {
		s.timers[i] = timing.NewTimer(in, m.Name)
	}
	return s
}

func (s *state) empty() {
	s.containers.Clear()
	s.applications.Clear()
	s.inventory.Free(&s.capacity)
	s.directories, s.cache.LastCleanup = [directoryTypes]Directories{}, Cleanup{}
	for measure := range s.usage {
		s.usage[measure] = 0
	}
}

// do calls f under the set's lock, unless n is nil or closed.
func (n *Node) do(f func(*state)) {
	if n != nil {
		n.handle.Do(f)
	}
}
