package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/naming"
)

// A Family records the events whose type is a value of T. Several share a
// [Dispatcher], and equal names in two of them stay apart.
type Family[T comparable] struct {
	dispatcher *Dispatcher
	family     *family
	namer      naming.Namer[T]
	named      map[T]*eventType // saves calling String; guarded by the dispatcher's lock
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
	f := &Family[T]{dispatcher: d, named: map[T]*eventType{}}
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
	for i, t := range declared {
		f.resolve(t, names[i])
	}
	return nil
}

// Start begins an event of type t. Call [Timer.End] when its handler returns;
// until then it is in flight. ctx supplies the exemplar's trace.
func (f *Family[T]) Start(ctx context.Context, t T) Timer {
	if f == nil {
		return Timer{}
	}
	s, e := f.lock(t)
	if s == nil {
		return Timer{}
	}
	flight := f.family.flights.add(e, time.Since(s.epoch))
	timer := Timer{ctx, f.dispatcher, flight, flight.serial}
	s.Unlock()
	return timer
}

// lock returns the state, locked, and the figures of t, or nil if closed.
func (f *Family[T]) lock(t T) (*state, *eventType) {
	if f.namer.Stringer {
		s := f.dispatcher.lock()
		if s == nil {
			return nil, nil
		}
		if e := f.named[t]; e != nil {
			return s, e
		}
		s.Unlock() // String is the host's code
	}
	name := f.namer.Name(t)
	s := f.dispatcher.lock()
	if s == nil {
		return nil, nil
	}
	return s, f.resolve(t, name)
}

func (f *Family[T]) resolve(t T, name string) *eventType {
	e, added := f.family.types.Get(cmp.Or(name, enum.Unspecified))
	if added != "" {
		e.name, e.family = added, f.family
	}
	// Bounded, since a String method may give one name to endless values.
	if f.namer.Stringer && e.name != bound.Other && len(f.named) < 2*f.family.types.Len() {
		f.named[t] = e
	}
	return e
}

// A family outlives its Family, so that its counts resume on reopening.
type family struct {
	name    string
	open    bool
	types   bound.Map[eventType]
	flights flights
}

type eventType struct {
	name      string
	family    *family
	timing    instrument.Timing
	failed    int64
	succeeded *collect.Recorder // from the first success, since a histogram's series last for ever
}
