package service

import (
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Service records the events of one service.
type Service struct {
	handle core.Handle[Snapshot, state]
}

// An Option configures a [Service]. There are none yet.
type Option func(*config)

type config struct{}

// New opens the set on reg, for the service of that name. [instrument.Registry.With]
// adds what YARN calls tags.
func New(reg *instrument.Registry, name string, _ ...Option) (*Service, error) {
	svc := &Service{}
	err := svc.handle.Open(reg, &definition, name, func(s *state) error {
		s.name = core.Clean(name)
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
func (svc *Service) Component(name string) (c *Component) {
	svc.do(func(s *state) {
		c = s.components[name]
		if c == nil && s.Check(name != "") {
			c = &Component{service: svc, name: strings.Clone(name), exported: s.names.Acquire(name)}
			c.containers = ledger.New(s.Instance, c.containerRules())
			s.components[c.name] = c
		}
	})
	return c
}

// Snapshot returns the current values. It works with any provider, or none.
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

// state is what the set has recorded. The Instance's lock guards it.
type state struct {
	*core.Instance
	name       string
	components map[string]*Component // the open ones
	names      *core.Names[counts]
	counts     counts // of all components, also those that are gone
}

// counts holds the number of containers with each outcome, and of the surplus.
type counts [outcomes]int64

const surplus = 0 // the index in counts that no outcome has

// levels is the running totals of a component.
type levels struct {
	desired    int64
	containers [states]int64
}

func newState(in *core.Instance) *state {
	shape := core.NameSpec[counts]{Series: len(outcomeNames.All())}
	return &state{Instance: in, components: map[string]*Component{}, names: core.NewNames(&in.Owner, in.Kind.Table("component", ""), shape)}
}

func (s *state) empty() {
	for _, c := range s.components {
		s.remove(c)
	}
}

func (s *state) remove(c *Component) {
	s.names.Release(c.exported)
	c.exported, c.containers = nil, nil
	delete(s.components, c.name)
}

// do calls f under the set's lock, unless svc is nil or closed.
func (svc *Service) do(f func(*state)) {
	if svc != nil {
		svc.handle.Do(f)
	}
}
