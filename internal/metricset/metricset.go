// Package metricset is what the library's own sets are made of. With it a set
// is a table, a snapshot, a state and the event methods.
package metricset

import (
	"fmt"
	"sync/atomic"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/collect"
)

// A Definition describes a kind of set with snapshots of type S, whose figures
// are kept in a state of type T. Its functions run under the Instance's lock.
type Definition[S, T any] struct {
	instrument.Set[S]
	Identity []string // the keys for the names that the constructor takes

	New      func(*collect.Instance) *T
	Snapshot func(*T) S
	Empty    func(*T) // drops the levels and keeps the counters
}

// Table implements [collect.Declaration].
func (d *Definition[S, T]) Table() (*collect.Table, error) {
	t := &collect.Table{Name: d.Name, Scope: d.Scope, Identity: d.Identity}
	for _, m := range d.Metrics {
		t.Metrics = append(t.Metrics, collect.Desc{
			Name: m.Name, Kind: collect.Kind(m.Kind), Unit: m.Unit, Help: m.Help,
			Attributes: collect.Attributes(m.Attributes), Float: m.Float, Buckets: m.Buckets,
		})
	}
	return t, nil
}

type source[S, T any] struct {
	def   *Definition[S, T]
	state *T
}

func (s source[S, T]) Read() func(int, *collect.Points) {
	snapshot := s.def.Snapshot(s.state)
	return func(metric int, points *collect.Points) {
		s.def.Metrics[metric].Observe(&snapshot, (*instrument.Observer)(points))
	}
}

// A Handle is one opening of a set. Once closed it stays dead, even if the
// state lives on under another Handle. The zero Handle is closed.
type Handle[S, T any] struct {
	state atomic.Pointer[T] // nil once closed; changes under the lock of in
	def   *Definition[S, T]
	in    *collect.Instance
	last  S // the snapshot at Close
}

// Open opens the set on reg. start, which may be nil, is given the new or
// lingering state under its lock, and must change nothing if it fails.
func (h *Handle[S, T]) Open(def *Definition[S, T], reg *instrument.Registry, names []string, start func(*T) error) error {
	_, err := (*collect.Registry)(reg).Open(def, names, func(in *collect.Instance) error {
		if in.Source == nil {
			in.Source = source[S, T]{def, def.New(in)}
		}
		state := in.Source.(source[S, T]).state
		if start != nil {
			if err := start(state); err != nil {
				return err
			}
		}
		h.def, h.in = def, in
		h.state.Store(state)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", def.Name, err)
	}
	return nil
}

// State returns the state without its lock, for what is atomic, or nil if h is
// closed.
func (h *Handle[S, T]) State() *T { return h.state.Load() }

// Lock returns the state with its Instance locked, or nil if h is closed.
func (h *Handle[S, T]) Lock() *T {
	if h.in == nil {
		return nil
	}
	h.in.Lock()
	state := h.state.Load()
	if state == nil {
		h.in.Unlock()
	}
	return state
}

// Snapshot calls the host's functions, if any, and returns the figures.
func (h *Handle[S, T]) Snapshot() S {
	if h.State() != nil {
		h.in.Refresh()
	}
	state := h.Lock()
	if state == nil {
		return h.last
	}
	defer h.in.Unlock()
	return h.def.Snapshot(state)
}

// Close empties the state and lets it linger.
func (h *Handle[S, T]) Close() {
	if h.in == nil {
		return
	}
	h.in.Close(func() bool {
		state := h.state.Swap(nil)
		if state == nil {
			return false
		}
		h.in.Callers = nil
		h.def.Empty(state)
		h.last = h.def.Snapshot(state)
		return true
	})
}
