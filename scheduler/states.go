package scheduler

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/naming"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// States declares the states of a host's jobs. S is a string type, or an
// integer type with a String method. A state is exported in lower snake_case:
// "OutOfMemory" as out_of_memory.
type States[S comparable] struct {
	Waiting  []S // eligible and not placed; declare at least one
	Active   []S // placed, and holding resources
	Terminal []S // ended

	Held     []S // not eligible, such as suspended: it asks for nothing, and no wait runs
	Reserved []S // holding its resources and still waiting, such as admitted

	// Ending is for a job on its way out, whether or not it was placed. The job holds its
	// resources and asks for nothing. Entering such a state is no placement and no requeue.
	Ending []S
}

// An index is the position of a declared state. The states are sorted by class.
type index int16

const (
	firstWaiting index = 0
	absent       index = -1 // the state of a job that is not live
	unspecified  index = -2 // Job.State was left at its zero value
	undeclared   index = -3
)

// A layout holds the declared States without their type. Its slices are by index.
type layout struct {
	names    []string
	classes  []timeline.Class
	terminal index   // the first terminal state
	outcomes []index // the states that can end a run
}

func (l *layout) class(i index) timeline.Class {
	if i < 0 {
		return timeline.Absent
	}
	return l.classes[i]
}

// isOutcome reports whether a run can end in a state.
func (l *layout) isOutcome(i index) bool { return i >= 0 && !l.classes[i].Holds() }

func (l *layout) has(c timeline.Class) bool { return slices.Contains(l.classes, c) }

// firstOf returns the first state of a class. It stands in for a state that a job's times show
// it has been in, and that no report named.
func (l *layout) firstOf(c timeline.Class) index { return index(slices.Index(l.classes, c)) }

// seriesOfStates returns the most series by state that a tally has in one metric.
func (l *layout) seriesOfStates() int { return max(int(l.terminal), len(l.names[l.terminal:])) }

func (l *layout) equal(m *layout) bool {
	return slices.Equal(l.names, m.names) && slices.Equal(l.classes, m.classes)
}

func (s States[S]) resolve() (layout, []S, error) {
	namer, err := naming.For[S]()
	if err != nil {
		return layout{}, nil, err
	}
	if len(s.Waiting) == 0 {
		return layout{}, nil, errors.New("declare at least one waiting state")
	}
	var all []S
	var l layout
	for c, states := range [][]S{
		timeline.Waiting: s.Waiting, timeline.Held: s.Held, timeline.Reserved: s.Reserved,
		timeline.Active: s.Active, timeline.Ending: s.Ending, timeline.Terminal: s.Terminal,
	} {
		for _, state := range states {
			if !timeline.Class(c).Holds() {
				l.outcomes = append(l.outcomes, index(len(all)))
			}
			all, l.classes = append(all, state), append(l.classes, timeline.Class(c))
		}
	}
	if len(all) > math.MaxInt16 {
		return layout{}, nil, fmt.Errorf("%d states are declared; the most is %d", len(all), math.MaxInt16)
	}
	l.terminal = index(len(all) - len(s.Terminal))
	l.names, err = namer.Distinct(all, snakeCase)
	if err != nil {
		return layout{}, nil, err
	}
	seen := make(map[S]bool, len(all))
	for i, state := range all {
		if seen[state] {
			return layout{}, nil, fmt.Errorf("the state %q is declared twice", l.names[i])
		}
		seen[state] = true
	}
	return l, all, nil
}

var (
	wordStart = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)
	separator = regexp.MustCompile(`[^\p{L}\p{M}\d]+`)
)

func snakeCase(name string) string {
	name = wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}")
	return core.Clean(strings.ToLower(strings.Trim(separator.ReplaceAllString(name, "_"), "_")))
}
