// Package ledger keeps what each task, container or job holds, by id, so that
// a set's levels can be running totals that never drift: whatever leaves them
// is what the ledger says had entered.
//
// Nothing here locks. The owner holds its Instance's lock.
package ledger

import (
	"iter"

	"github.com/clustermeter/clustermeter/internal/collect"
)

// maxSpare bounds the entries that are kept for reuse.
const maxSpare = 1024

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
	entries index[E]
	spare   []*node[E]
}

// New returns an empty Ledger.
func New[V, E any](in *collect.Instance, rules Rules[V, E]) *Ledger[V, E] {
	if rules.Ended == nil {
		rules.Ended = func(V) bool { return false }
	}
	return &Ledger[V, E]{in: in, rules: rules, entries: newIndex[E]()}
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
func (l *Ledger[V, E]) Len() int { return l.entries.len }

// Peek returns the entry of id, or nil.
func (l *Ledger[V, E]) Peek(id string) *E {
	if n, _ := l.entries.find(id); n != nil {
		return &n.entry
	}
	return nil
}

// Find is Peek for an id that ought to be known.
func (l *Ledger[V, E]) Find(id string) *E {
	if n, _ := l.known(id); n != nil {
		return &n.entry
	}
	return nil
}

// Start enters a new id and returns its entry, or nil.
func (l *Ledger[V, E]) Start(id string, v V) *E {
	if !l.in.Check(id != "" && l.rules.Valid(v) && !l.rules.Ended(v)) {
		return nil
	}
	prev, at := l.entries.find(id)
	if prev != nil {
		l.in.Ignore(collect.DuplicateID)
		return nil
	}
	return l.put(id, v, nil, at)
}

// Update replaces the entry of a known id and returns the new one, or nil.
func (l *Ledger[V, E]) Update(id string, v V) *E {
	if !l.in.Check(l.rules.Valid(v) && !l.rules.Ended(v)) {
		return nil
	}
	if prev, at := l.known(id); prev != nil {
		return l.put(id, v, prev, at)
	}
	return nil
}

// Recover enters or replaces the entry of id and returns it, or nil.
func (l *Ledger[V, E]) Recover(id string, v V) *E {
	if !l.in.Check(id != "" && l.rules.Valid(v)) {
		return nil
	}
	prev, at := l.entries.find(id)
	if !l.rules.Ended(v) {
		return l.put(id, v, prev, at)
	}
	if prev != nil {
		l.remove(prev, at)
	}
	return nil
}

// End removes the entry of an id that ought to be known, and reports whether
// there was one. That entry must not be used again.
func (l *Ledger[V, E]) End(id string) bool {
	n, at := l.known(id)
	if n != nil {
		l.remove(n, at)
	}
	return n != nil
}

// Clear removes every entry.
func (l *Ledger[V, E]) Clear() {
	for n := range l.entries.all() {
		l.leave(n)
	}
	l.entries, l.spare = newIndex[E](), nil
}

// Sync makes the batch the whole content of the Ledger. An id with an invalid
// value keeps the entry that it has.
func (l *Ledger[V, E]) Sync(b *Batch[V]) {
	if !l.in.Check(b != nil) {
		return
	}
	// Remove first, so that the series given back can go to the newcomers.
	var gone []string
	for n := range l.entries.all() {
		if _, ok := b.ids[n.id]; !ok {
			gone = append(gone, n.id)
		}
	}
	for _, id := range gone {
		l.End(id)
	}
	for _, item := range b.items {
		l.Recover(item.id, item.value)
	}
}

func (l *Ledger[V, E]) known(id string) (*node[E], place) {
	n, at := l.entries.find(id)
	if n == nil {
		l.in.Ignore(collect.UnknownID)
	}
	return n, at
}

func (l *Ledger[V, E]) put(id string, v V, prev *node[E], at place) *E {
	var n *node[E]
	if last := len(l.spare) - 1; last >= 0 {
		n, l.spare = l.spare[last], l.spare[:last]
	} else {
		n = new(node[E])
	}
	if n.id = id; prev == nil {
		l.rules.Enter(&n.entry, v, nil)
	} else {
		l.rules.Enter(&n.entry, v, &prev.entry)
		l.leave(prev)
	}
	l.entries.put(at, n)
	return &n.entry
}

func (l *Ledger[V, E]) remove(n *node[E], at place) {
	l.entries.delete(at)
	l.leave(n)
}

func (l *Ledger[V, E]) leave(n *node[E]) {
	l.rules.Leave(&n.entry)
	if len(l.spare) < maxSpare {
		*n = node[E]{}
		l.spare = append(l.spare, n)
	}
}

// A Batch is a copy of a host's entries, for [Ledger.Sync].
type Batch[V any] struct {
	items []item[V]
	ids   map[string]struct{}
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
	b := &Batch[V]{ids: map[string]struct{}{}}
	for id, v := range all {
		if clone != nil {
			v = clone(v)
		}
		b.items, b.ids[id] = append(b.items, item[V]{id, v}), struct{}{}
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
