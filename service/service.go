package service

import (
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// A Service records the events of one service.
type Service struct {
	handle metricset.Handle[Snapshot, state]
}

// An Option configures a [Service]. There are none yet.
type Option func(*config)

type config struct{}

// New opens the set on reg, for the service of that name. [instrument.Registry.With]
// adds what YARN calls tags.
func New(reg *instrument.Registry, name string, _ ...Option) (*Service, error) {
	svc := &Service{}
	err := svc.handle.Open(&definition, reg, []string{name}, func(s *state) error {
		s.name = bound.Clean(name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return svc, nil
}

// Component returns the component of that name, which it opens if need be. The
// service keeps it until [Component.Close]. Without a name, the call is counted
// as ignored and returns nil, which ignores every call in turn.
func (svc *Service) Component(name string) *Component {
	s := svc.lock()
	if s == nil {
		return nil
	}
	defer s.Unlock()
	c := s.components[name]
	if c == nil && s.Check(name != "") {
		c = &Component{service: svc, name: strings.Clone(name), member: s.members.Acquire(name)}
		c.containers = ledger.New(s.Instance, c.containerRules())
		s.components[c.name] = c
	}
	return c
}

// Snapshot returns the figures as they are now, under any provider.
func (svc *Service) Snapshot() Snapshot {
	if svc == nil {
		return Snapshot{}
	}
	return svc.handle.Snapshot()
}

// Close ends the set and its components.
func (svc *Service) Close() {
	if svc != nil {
		svc.handle.Close()
	}
}

// state holds the figures, under the Instance's lock.
type state struct {
	*collect.Instance
	name       string
	components map[string]*Component // the open ones
	members    *bound.Group[levels]
	counts     [outcomes]int64 // of all components, also those that are gone
}

// levels is the running totals of a component, or of all the folded ones.
type levels struct {
	desired    int64
	containers [states]int64
}

// surplus is the index of that count, beside those of the outcomes.
const surplus = 0

func newState(in *collect.Instance) *state {
	shape := bound.Shape[levels]{Series: len(outcomeNames.All()), Counts: outcomes}
	return &state{Instance: in, components: map[string]*Component{}, members: collect.Group(in, "component", shape)}
}

func (s *state) empty() {
	for _, c := range s.components {
		s.remove(c)
	}
}

func (s *state) remove(c *Component) {
	c.containers.Clear()
	c.member.Levels.desired -= c.desired
	c.member.Release()
	c.member = nil
	delete(s.components, c.name)
}

// lock returns the state, locked, or nil if svc is nil or closed.
func (svc *Service) lock() *state {
	if svc == nil {
		return nil
	}
	return svc.handle.Lock()
}
