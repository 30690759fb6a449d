package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/naming"
)

// A Family records the events whose type is a value of T. Several share a
// [Dispatcher], and equal names in two of them stay apart.
type Family[T comparable] struct {
	dispatcher *Dispatcher
	family     *family
	namer      naming.Namer[T]
	named      [laneCount]map[T]*eventType // saves calling String and taking the set's lock
}

// A FamilyOption configures a [Family]. There are none yet.
type FamilyOption func(*familyConfig)

type familyConfig struct{}

// NewFamily adds a family to d, with the declared types at 0. A type that was
// not declared is counted too, from its first event.
//
// T is a string type, an integer type with a String method, or [GoType]. Any
// other is refused. Names keep the host's spelling.
func NewFamily[T comparable](d *Dispatcher, name string, declared []T, _ ...FamilyOption) (*Family[T], error) {
	f := &Family[T]{dispatcher: d}
	if err := f.open(name, declared); err != nil {
		return nil, fmt.Errorf("dispatcher: family %.64q: %w", name, err)
	}
	return f, nil
}

func (f *Family[T]) open(name string, declared []T) (err error) {
	if name == "" {
		return errors.New("the name is empty")
	}
	f.namer, err = naming.For[T](reflect.TypeFor[GoType]())
	if err != nil {
		return err
	}
	names, err := f.namer.Distinct(declared, core.Clean)
	if err != nil {
		return err
	}

	err = errors.New("the dispatcher is nil or closed")
	f.dispatcher.do(func(s *state) {
		n := s.families.Label(name)
		if n.Counts.open && !n.Folded() {
			err = errors.New("the dispatcher already has a family of that name")
			return
		}
		f.family, n.Counts.open, err = &n.Counts, true, nil
		for _, name := range names {
			f.family.resolve(name)
		}
	})
	return err
}

// Start begins an event of type t. Call [Timer.End] when its handler returns;
// until then it is in flight. ctx supplies the exemplar's trace.
func (f *Family[T]) Start(ctx context.Context, t T) Timer {
	if f == nil || f.family == nil {
		return Timer{}
	}
	timer, known := Timer{ctx: ctx, dispatcher: f.dispatcher, family: f.family}, true
	f.family.lanes.inAny(func(lane uint8) {
		if s := f.dispatcher.handle.State(); s != nil {
			e := f.named[lane][t]
			timer.lane, known = lane, e != nil
			if known {
				timer.start(s, e)
			}
		}
	})
	if !known {
		f.learn(&timer, t)
	}
	return timer
}

// learn starts an event of a type that the timer's lane does not know.
func (f *Family[T]) learn(timer *Timer, t T) {
	name := f.namer.Name(t) // may be the host's code
	f.dispatcher.do(func(s *state) {
		e, lane, named := f.family.resolve(name), &f.family.lanes.all[timer.lane], &f.named[timer.lane]
		lane.Lock()
		defer lane.Unlock()
		timer.start(s, e)
		// Bounded, since endless values may have one name. A string that had to be
		// cleaned may be huge, and is not kept.
		if !e.Folded() && (f.namer.Stringer || name == e.Value) && len(*named) < 2*f.family.types.Len() {
			if *named == nil {
				*named = map[T]*eventType{}
			}
			(*named)[detach(t)] = e
		}
	})
}

// detach copies a string, which may be part of a large buffer of the host's.
func detach[T comparable](t T) T {
	if v := reflect.ValueOf(&t).Elem(); v.Kind() == reflect.String {
		v.SetString(strings.Clone(v.String()))
	}
	return t
}

// A family outlives its Family, so that its counts resume on reopening.
type family struct {
	name  string
	open  bool
	types *core.Names[tallies]
	lanes lanes

	reported    InFlight // by SetInFlight
	hasReported bool
}

func (f *family) resolve(name string) *eventType {
	return f.types.Label(cmp.Or(name, enum.Unspecified))
}

type (
	eventType = core.Name[tallies]
	tallies   [laneCount]*tally // nil until an event ends in the lane
)
