package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/bound"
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
	if f.namer, err = naming.For[T](reflect.TypeFor[GoType]()); err != nil {
		return err
	}
	names, err := f.namer.Distinct(declared, bound.Clean)
	if err != nil {
		return err
	}

	s := f.dispatcher.lock()
	if s == nil {
		return errors.New("the dispatcher is nil or closed")
	}
	defer s.Unlock()
	var added string
	if f.family, added = s.families.Get(name); added != "" {
		*f.family = family{name: added, types: bound.NewMap[eventType](s.typeBudget, 1)}
	}
	if f.family.open && f.family.name != bound.Other {
		return errors.New("the dispatcher already has a family of that name")
	}
	f.family.open = true
	for _, name := range names {
		f.family.resolve(name)
	}
	return nil
}

// Start begins an event of type t. Call [Timer.End] when its handler returns;
// until then it is in flight. ctx supplies the exemplar's trace.
func (f *Family[T]) Start(ctx context.Context, t T) Timer {
	if f == nil || f.family == nil {
		return Timer{}
	}
	i := f.family.lanes.lock()
	l := &f.family.lanes.all[i]
	s, e := f.dispatcher.handle.State(), f.named[i][t]
	if s == nil {
		l.Unlock()
		return Timer{}
	}
	if e == nil {
		l.Unlock()
		if s, e = f.learn(i, t); s == nil {
			return Timer{}
		}
	}
	flight := l.flights.add(e, time.Since(s.epoch))
	serial := flight.serial
	l.Unlock()
	return Timer{ctx, f.dispatcher, f.family, flight, serial, i}
}

// learn finds a type that lane i does not know, and locks the lane. It returns
// nil if the dispatcher is closed.
func (f *Family[T]) learn(i uint8, t T) (*state, *eventType) {
	name := f.namer.Name(t) // may be the host's code
	s := f.dispatcher.lock()
	if s == nil {
		return nil, nil
	}
	defer s.Unlock()
	e := f.family.resolve(name)
	f.family.lanes.all[i].Lock()
	// Bounded, since endless values may have one name. A string that had to be
	// cleaned may be huge, and is not kept.
	if e.name != bound.Other && (f.namer.Stringer || name == e.name) && len(f.named[i]) < 2*f.family.types.Len() {
		if f.named[i] == nil {
			f.named[i] = map[T]*eventType{}
		}
		f.named[i][detach(t)] = e
	}
	return s, e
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
	types bound.Map[eventType]
	lanes lanes
}

func (f *family) resolve(name string) *eventType {
	e, added := f.types.Get(cmp.Or(name, enum.Unspecified))
	if added != "" {
		e.name = added
	}
	return e
}

type eventType struct {
	name    string
	tallies [laneCount]*tally // nil until an event ends in the lane
}
