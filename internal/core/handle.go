package core

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
)

// A Spec declares a kind of set.
type Spec struct {
	Set      any    // a *instrument.Set, which this package cannot import
	Identity string // the attribute for the name that the constructor takes, if any

	// UnusedKeys are the attribute keys of the features that this opening does not use. The
	// host may give these keys to Registry.With.
	UnusedKeys []string

	// DeclaredKeys are the attribute keys whose few values a host declares when it opens the
	// set. A series that is folded to fit the SDK's limit keeps these attributes.
	DeclaredKeys []string
}

// A Definition describes a kind of set with snapshots of type S, whose values
// are kept in a state of type T. Its functions run under the Instance's lock.
type Definition[S, T any] struct {
	Spec
	New      func(*Instance) *T
	Settle   func(*T) // optional; before each snapshot, it expires and unfolds names
	Snapshot func(*T) S
	Empty    func(*T) // at Close, it drops the levels and keeps the counters

	// InTurns is optional, for a set so large that a snapshot would block recording for too
	// long. It returns a Reader that does the work of Settle and Snapshot.
	InTurns func() Reader[S, T]
}

// A Reader takes one snapshot in several turns. Each method is called under the set's lock,
// and recording goes on between the calls.
type Reader[S, T any] interface {
	Prepare(*T) (more bool)
	Snapshot(*T) S // coherent, whatever has changed since Prepare
}

func (def *Definition[S, T]) settle(state *T) {
	if def.Settle != nil {
		def.Settle(state)
	}
}

// prepare runs all turns of a snapshot but the last, and returns the last turn for the caller
// to run under the lock. do calls its argument under the lock, unless the set is gone.
func (def *Definition[S, T]) prepare(do func(func(*T))) func(*T) S {
	if def.InTurns == nil {
		return def.read
	}
	reader := def.InTurns()
	for more := true; more; runtime.Gosched() { // so that a call that waits for the lock gets it
		more = false
		do(func(state *T) { more = reader.Prepare(state) })
	}
	return reader.Snapshot
}

func (def *Definition[S, T]) read(state *T) S {
	def.settle(state)
	return def.Snapshot(state)
}

// A Handle is one opening of a set. Once closed it stays closed, even if the state lives on
// under another Handle. The zero Handle is closed.
type Handle[S, T any] struct {
	state atomic.Pointer[T] // nil once closed; changes under the lock of in
	def   *Definition[S, T]
	in    *Instance
	last  S // the snapshot at Close
}

// Open opens the set on an instrument.Registry, with name as the value of the identity
// attribute. start, which may be nil, is called with the new or lingering state under the
// set's lock. If start fails, it must not have changed anything.
func (h *Handle[S, T]) Open(reg Linked, def *Definition[S, T], name string, start func(*T) error) error {
	link, err := linkOf(reg)
	if err != nil {
		return err
	}
	return link.open(def.Spec, name, func(at Address) (err error) {
		at.Kind.mu.Lock()
		defer at.Kind.mu.Unlock()
		in := &Instance{Address: at}
		if n := at.Kind.sets.Find(at.Key); n != nil {
			in = n.Counts
			if !n.Ended() {
				return fmt.Errorf("a set with the attributes %s is already open; close it, or tell the two apart with Registry.With", at.Key)
			}
		}
		in.Do(func() { err = h.start(in, def, start) })
		if err == nil {
			in.name = at.Kind.sets.Acquire(at.Key)
			in.name.Counts = in
		}
		return err
	})
}

func (h *Handle[S, T]) start(in *Instance, def *Definition[S, T], start func(*T) error) error {
	if in.state == nil {
		state := def.New(in)
		in.state = state
		in.settle = func() { def.settle(state) }
		in.prepare = func() func() any {
			read := def.prepare(func(f func(*T)) { in.Do(func() { f(state) }) })
			return func() any { return new(read(state)) }
		}
	}
	if start != nil {
		if err := start(in.state.(*T)); err != nil {
			return err
		}
	}
	in.setPhase(inUse)
	h.def, h.in = def, in
	h.state.Store(in.state.(*T))
	return nil
}

// State returns the state without taking the lock, for fields that are atomic or constant. It
// returns nil if h is closed.
func (h *Handle[S, T]) State() *T { return h.state.Load() }

// Do calls f under the set's lock, unless h is closed.
func (h *Handle[S, T]) Do(f func(*T)) {
	if h.in == nil {
		return
	}
	h.in.mu.Lock()
	defer h.in.mu.Unlock()
	if state := h.state.Load(); state != nil {
		f(state)
	}
}

// Snapshot calls the host's functions, if any, and returns a snapshot. Of consecutive failures
// of a function only the first is reported, since the error handler may itself call Snapshot.
func (h *Handle[S, T]) Snapshot() S {
	var snapshot *S
	if h.State() != nil {
		_, newErrs := runAll(context.Background(), h.in.takeCalls())
		h.in.Kind.registry.Report(newErrs...)
		read := h.def.prepare(h.Do)
		h.Do(func(state *T) { snapshot = new(read(state)) })
	}
	if snapshot == nil {
		h.Do(func(*T) {}) // waits for a Close that is under way
		return clone(h.last)
	}
	return *snapshot
}

// Close empties the state and lets it linger.
func (h *Handle[S, T]) Close() {
	if h.in == nil {
		return
	}
	h.in.Kind.mu.Lock()
	defer h.in.Kind.mu.Unlock()
	h.Do(func(state *T) {
		h.state.Store(nil)
		h.in.calls = slices.DeleteFunc(h.in.calls, func(c *call) bool { return !c.once || !c.running() })
		h.def.Empty(state)
		h.last = h.def.read(state)
		h.in.setPhase(lingering)
		h.in.Kind.sets.Release(h.in.name)
	})
}
