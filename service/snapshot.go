package service

import (
	"fmt"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
)

// A Snapshot holds the values of a [Service] at one instant.
type Snapshot struct {
	Name string

	// Figures is the sum over the components. Its counts keep those of
	// components that are gone, so they never fall.
	Figures
	Components map[string]ComponentSnapshot
}

// A ComponentSnapshot holds the values of one [Component].
type ComponentSnapshot struct {
	Figures
	Closed bool // it lingers
}

// Figures counts the containers of a service or a component.
type Figures struct {
	Desired    int64
	Containers map[State]int64
	Ended      map[Outcome]int64
	Surplus    int64
}

// String returns every count of the whole service, on one line.
func (s Snapshot) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "service %q: desired=%d", s.Name, s.Desired)
	for _, state := range stateNames.All() {
		fmt.Fprintf(&b, " %v=%d", state, s.Containers[state])
	}
	for _, outcome := range outcomeNames.All() {
		fmt.Fprintf(&b, " %v=%d", outcome, s.Ended[outcome])
	}
	fmt.Fprintf(&b, " surplus=%d", s.Surplus)
	return b.String()
}

func (s *state) settle() {
	s.names.Expire()
	for _, c := range s.components {
		c.exported = s.names.Unfold(c.exported, c.name)
	}
}

func (s *state) snapshot() Snapshot {
	var sum levels
	byName := make(map[*core.Name[counts]]levels, s.names.Len())
	for _, c := range s.components {
		sum, byName[c.exported] = sum.plus(c.levels), byName[c.exported].plus(c.levels)
	}
	components := make(map[string]ComponentSnapshot, s.names.Len())
	for name := range s.names.All {
		components[name.Value] = ComponentSnapshot{figures(byName[name], name.Counts), name.Ended()}
	}
	return Snapshot{Name: s.name, Figures: figures(sum, s.counts), Components: components}
}

func (l levels) plus(m levels) levels {
	l.desired += m.desired
	for state, n := range m.containers {
		l.containers[state] += n
	}
	return l
}

func figures(l levels, c counts) Figures {
	return Figures{l.desired, enum.Counts(stateNames.All(), l.containers[:]), enum.Counts(outcomeNames.All(), c[:]), c[surplus]}
}
