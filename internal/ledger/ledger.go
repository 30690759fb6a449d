// Package ledger keeps what each task, container or job holds, by id, so that
// a set's levels can be running totals that never drift: whatever leaves them
// is what the ledger says had entered.
//
// Nothing here locks. The owner holds its Instance's lock.
package ledger

import (
	"iter"
	"maps"

	"github.com/clustermeter/clustermeter/internal/collect"
)

const (
	// A Go map never shrinks, so one that has fallen to a fraction of its peak
	// is copied. Below minPeak that would free too little.
	minPeak    = 4096
	shrinkFrom = 8

	// maxSpare bounds the entries that are kept for reuse.
	maxSpare = 1024
)

// Rules ties the host's values, of type V, and their entries, of type E, to the
// owner's totals.
type Rules[V, E any] struct {
	Valid func(v V) bool

	// Ended reports whether a valid v is in a terminal state. Such a value may
	// be recovered or synced, which removes its entry. Optional.
	Ended func(v V) bool

	// Enter fills in a zero e and adds it to the totals. prev is the entry that
	// e replaces, which is yet to leave, or nil.
	Enter func(e *E, v V, prev *E)

	// Leave takes e out of the totals.
	Leave func(e *E)
}

// A Ledger holds an entry for each live id. Where a call makes no sense, it
// changes nothing and is counted as ignored.
type Ledger[V, E any] struct {
	in      *collect.Instance
	rules   Rules[V, E]
	entries map[string]*E
	peak    int // the largest len(entries)
	spare   []*E
}

// New returns an empty Ledger.
func New[V, E any](in *collect.Instance, rules Rules[V, E]) *Ledger[V, E] {
	if rules.Ended == nil {
		rules.Ended = func(V) bool { return false }
	}
	return &Ledger[V, E]{in: in, rules: rules, entries: map[string]*E{}}
}

// NewIDs returns a Ledger of bare ids.
func NewIDs(in *collect.Instance) *Ledger[struct{}, struct{}] {
	return New(in, Rules[struct{}, struct{}]{
		Valid: func(struct{}) bool { return true },
		Enter: func(*struct{}, struct{}, *struct{}) {},
		Leave: func(*struct{}) {},
	})
}

// Len returns the number of entries.
func (l *Ledger[V, E]) Len() int { return len(l.entries) }

// Peek returns the entry of id, or nil.
func (l *Ledger[V, E]) Peek(id string) *E { return l.entries[id] }

// Find is Peek for an id that ought to be known.
func (l *Ledger[V, E]) Find(id string) *E {
	e := l.entries[id]
	if e == nil {
		l.in.Ignore(collect.UnknownID)
	}
	return e
}

// Start enters a new id and returns its entry, or nil.
func (l *Ledger[V, E]) Start(id string, v V) *E {
	if !l.in.Check(id != "" && l.rules.Valid(v) && !l.rules.Ended(v)) {
		return nil
	}
	if l.entries[id] != nil {
		l.in.Ignore(collect.DuplicateID)
		return nil
	}
	return l.put(id, v, nil)
}

// Update replaces the entry of a known id and returns the new one, or nil.
func (l *Ledger[V, E]) Update(id string, v V) *E {
	if !l.in.Check(l.rules.Valid(v) && !l.rules.Ended(v)) {
		return nil
	}
	if prev := l.Find(id); prev != nil {
		return l.put(id, v, prev)
	}
	return nil
}

// Recover enters or replaces the entry of id and returns it, or nil.
func (l *Ledger[V, E]) Recover(id string, v V) *E {
	if !l.in.Check(id != "" && l.rules.Valid(v)) {
		return nil
	}
	prev := l.entries[id]
	if !l.rules.Ended(v) {
		return l.put(id, v, prev)
	}
	if prev != nil {
		l.Remove(id, prev)
	}
	return nil
}

// End removes the entry of an id that ought to be known, and reports whether
// there was one.
func (l *Ledger[V, E]) End(id string) bool {
	e := l.Find(id)
	if e != nil {
		l.Remove(id, e)
	}
	return e != nil
}

// Remove removes e, the entry of id. e must not be used again.
func (l *Ledger[V, E]) Remove(id string, e *E) {
	l.leave(e)
	delete(l.entries, id)
	if l.peak >= minPeak && len(l.entries) <= l.peak/shrinkFrom {
		l.shrink()
	}
}

// Clear removes every entry.
func (l *Ledger[V, E]) Clear() {
	for _, e := range l.entries {
		l.leave(e)
	}
	l.entries, l.peak, l.spare = map[string]*E{}, 0, nil
}

// Sync makes the batch the whole content of the Ledger. An id with an invalid
// value keeps the entry that it has.
func (l *Ledger[V, E]) Sync(b *Batch[V]) {
	if !l.in.Check(b != nil) {
		return
	}
	// Remove first, so that the series given back can go to the newcomers.
	for id, e := range l.entries {
		if _, ok := b.index[id]; !ok {
			l.leave(e)
			delete(l.entries, id)
		}
	}
	if l.peak >= minPeak && len(b.items) <= l.peak/shrinkFrom {
		l.shrink()
	}
	for _, item := range b.items {
		l.Recover(item.id, item.value)
	}
}

func (l *Ledger[V, E]) put(id string, v V, prev *E) *E {
	var e *E
	if last := len(l.spare) - 1; last >= 0 {
		e, l.spare = l.spare[last], l.spare[:last]
	} else {
		e = new(E)
	}
	l.rules.Enter(e, v, prev)
	if prev != nil {
		l.leave(prev)
	}
	l.entries[id] = e
	l.peak = max(l.peak, len(l.entries))
	return e
}

func (l *Ledger[V, E]) leave(e *E) {
	l.rules.Leave(e)
	if len(l.spare) < maxSpare {
		var zero E
		*e = zero
		l.spare = append(l.spare, e)
	}
}

func (l *Ledger[V, E]) shrink() {
	entries := make(map[string]*E, len(l.entries))
	maps.Copy(entries, l.entries)
	l.entries, l.peak = entries, len(entries)
}

// A Batch is a copy of a host's entries, for [Ledger.Sync].
type Batch[V any] struct {
	items []item[V]
	index map[string]struct{}
}

type item[V any] struct {
	id    string
	value V
}

// Gather copies a sequence, with clone if V holds a map. A sequence is the
// host's code, so the caller must hold no lock. A nil one gives nil.
func Gather[V any](all iter.Seq2[string, V], clone func(V) V) *Batch[V] {
	if all == nil {
		return nil
	}
	b := &Batch[V]{index: map[string]struct{}{}}
	for id, v := range all {
		if clone != nil {
			v = clone(v)
		}
		b.items, b.index[id] = append(b.items, item[V]{id, v}), struct{}{}
	}
	return b
}

// GatherIDs is [Gather] for a Ledger of bare ids.
func GatherIDs(ids iter.Seq[string]) *Batch[struct{}] {
	if ids == nil {
		return nil
	}
	return Gather(func(yield func(string, struct{}) bool) {
		ids(func(id string) bool { return yield(id, struct{}{}) })
	}, nil)
}
