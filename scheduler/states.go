package scheduler

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/naming"
)

// States declares the states of a host's jobs. S is a string type, or an
// integer type with a String method. A state is exported in lower snake_case:
// "OutOfMemory" as out_of_memory.
type States[S comparable] struct {
	Waiting  []S // not placed; at least one
	Active   []S // placed, and holding resources
	Terminal []S // ended
}

// An index stands for a declared state: the waiting come first, then the
// active, then the terminal.
type index int32

const (
	unspecified index = -1
	undeclared  index = -2
)

// layout is States without its type.
type layout struct {
	names            []string
	active, terminal index // the first of each
}

func (l *layout) waiting(i index) bool { return i < l.active }
func (l *layout) ended(i index) bool   { return i >= l.terminal }

func (l *layout) equal(m *layout) bool {
	return l.active == m.active && l.terminal == m.terminal && slices.Equal(l.names, m.names)
}

func (s States[S]) resolve() (layout, map[S]index, error) {
	namer, err := naming.For[S]()
	if err != nil {
		return layout{}, nil, err
	}
	if len(s.Waiting) == 0 {
		return layout{}, nil, errors.New("declare at least one waiting state")
	}
	all := slices.Concat(s.Waiting, s.Active, s.Terminal)
	names, err := namer.Distinct(all, snakeCase)
	if err != nil {
		return layout{}, nil, err
	}
	indices := make(map[S]index, len(all))
	for i, state := range all {
		if _, ok := indices[state]; ok {
			return layout{}, nil, fmt.Errorf("the state %q is declared twice", names[i])
		}
		indices[state] = index(i)
	}
	return layout{names, index(len(s.Waiting)), index(len(s.Waiting) + len(s.Active))}, indices, nil
}

var (
	wordStart = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)
	separator = regexp.MustCompile(`[^\p{L}\p{M}\d]+`)
)

func snakeCase(name string) string {
	name = wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}")
	return bound.Clean(strings.ToLower(strings.Trim(separator.ReplaceAllString(name, "_"), "_")))
}
