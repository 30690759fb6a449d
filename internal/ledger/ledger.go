// Package ledger keeps what each task, container or job holds, by id. A set's levels are
// running totals of those entries. They never drift, because an entry that leaves
// subtracts exactly what it added.
//
// A custom resource has a real name, which the host gave, and an exported name, which is
// "_OTHER" past the series limit. A parameter named sign is +1 to add and -1 to subtract.
//
// Nothing here locks. The caller holds the lock of its [core.Instance].
package ledger

import "github.com/clustermeter/clustermeter/internal/core"

// Rules tells a Ledger how to turn the host's values, of type V, into entries, of type E,
// and how to add those entries to the set's totals.
type Rules[V, E any] struct {
	Valid func(v *V) bool

	// Ended reports whether a valid v is in a terminal state. Recovering or syncing such a
	// value removes its entry. Optional.
	Ended func(v *V) bool

	// Enter fills in a zero e and adds it to the totals. prev is nil for a new id.
	// Otherwise it is the entry that e replaces, and is given to Leave next.
	Enter func(e *E, v *V, prev *E)

	// Leave takes e out of the totals.
	Leave func(e *E)
}

// A Ledger holds an entry for each live id. A call with an invalid value, or an id that is
// unexpectedly known or unknown, changes nothing and is counted as ignored.
type Ledger[V, E any] struct {
	in      *core.Instance
	rules   Rules[V, E]
	entries Index[E]

	// The Rules are given pointers to these fields. Local variables would escape to the
	// heap.
	value    V
	replaced E
}

// New returns an empty Ledger.
func New[V, E any](in *core.Instance, rules Rules[V, E]) *Ledger[V, E] {
	if rules.Ended == nil {
		rules.Ended = func(*V) bool { return false }
	}
	return &Ledger[V, E]{in: in, rules: rules, entries: NewIndex[E]()}
}

// NewIDs returns a Ledger of bare ids.
func NewIDs(in *core.Instance) *Ledger[struct{}, struct{}] {
	return New(in, Rules[struct{}, struct{}]{
		Valid: func(*struct{}) bool { return true },
		Enter: func(*struct{}, *struct{}, *struct{}) {},
		Leave: func(*struct{}) {},
	})
}

// Len returns the number of entries.
func (l *Ledger[V, E]) Len() int { return l.entries.Len() }

// Peek returns the entry of id, or nil.
func (l *Ledger[V, E]) Peek(id string) *E {
	e, _ := l.entries.Find(id)
	return e
}

// Find is Peek, but counts an unknown id as ignored.
func (l *Ledger[V, E]) Find(id string) *E {
	e, _ := l.known(id)
	return e
}

// Start enters a new id and returns its entry, or nil.
func (l *Ledger[V, E]) Start(id string, v V) *E {
	l.value = v
	if !l.in.Check(id != "" && l.rules.Valid(&l.value) && !l.rules.Ended(&l.value)) {
		return nil
	}
	e, key := l.entries.Find(id)
	if e != nil {
		l.in.Ignore(core.DuplicateID)
		return nil
	}
	return l.put(nil, key)
}

// Update replaces the entry of a known id and returns it, or nil.
func (l *Ledger[V, E]) Update(id string, v V) *E {
	l.value = v
	if !l.in.Check(l.rules.Valid(&l.value) && !l.rules.Ended(&l.value)) {
		return nil
	}
	if e, key := l.known(id); e != nil {
		return l.put(e, key)
	}
	return nil
}

// Recover enters or replaces the entry of id and returns it, or nil.
func (l *Ledger[V, E]) Recover(id string, v V) *E {
	e, key := l.entries.Find(id)
	l.entries.Mark(key)
	l.value = v
	switch {
	case !l.in.Check(id != "" && l.rules.Valid(&l.value)):
	case !l.rules.Ended(&l.value):
		return l.put(e, key)
	case e != nil:
		l.remove(e, key)
	}
	return nil
}

// End removes the entry of id, and reports whether there was an entry. An unknown id is
// counted as ignored. Pointers to the removed entry must not be used again.
func (l *Ledger[V, E]) End(id string) bool {
	e, key := l.known(id)
	if e != nil {
		l.remove(e, key)
	}
	return e != nil
}

// Clear removes every entry.
func (l *Ledger[V, E]) Clear() {
	for n := range l.entries.nodes {
		l.rules.Leave(&n.entry)
	}
	l.entries = NewIndex[E]()
}

// Sync makes the batch the whole content of the Ledger. An id with an invalid value keeps
// its previous entry.
func (l *Ledger[V, E]) Sync(b *Batch[V]) {
	if !l.in.Check(b != nil) {
		return
	}
	l.entries.BeginSync()
	for id, v := range b.All {
		l.Recover(id, *v)
	}
	for _, id := range l.entries.Stale() {
		l.End(id)
	}
}

func (l *Ledger[V, E]) known(id string) (*E, Key) {
	e, key := l.entries.Find(id)
	if e == nil {
		l.in.Ignore(core.UnknownID)
	}
	return e, key
}

// put enters l.value in place of e, which is nil for a new id.
func (l *Ledger[V, E]) put(e *E, key Key) *E {
	if e == nil {
		e = l.entries.Insert(key)
		l.rules.Enter(e, &l.value, nil)
		return e
	}
	var zero E
	l.replaced, *e = *e, zero
	l.rules.Enter(e, &l.value, &l.replaced)
	l.rules.Leave(&l.replaced)
	return e
}

func (l *Ledger[V, E]) remove(e *E, key Key) {
	l.rules.Leave(e)
	l.entries.Delete(key)
}
