// Package join finds the objects of one kind that refer to an object of another:
// the pods on a node, say, or the workloads of a queue. Either may come first.
package join

import (
	"iter"
	"maps"
)

// A Ref names an object, which need not exist.
type Ref struct{ Kind, Name string }

// A Table holds values by id, and finds them by what they refer to.
type Table[V any] struct {
	refs  func(V) []Ref
	byID  map[string]V
	byRef map[Ref]map[string]struct{}
}

// NewTable returns an empty Table. refs says what a value refers to, which must
// not change while the value is in the Table.
func NewTable[V any](refs func(V) []Ref) *Table[V] {
	return &Table[V]{refs: refs, byID: map[string]V{}, byRef: map[Ref]map[string]struct{}{}}
}

// Get returns the value of an id, or the zero value.
func (t *Table[V]) Get(id string) V { return t.byID[id] }

// Put sets the value of an id.
func (t *Table[V]) Put(id string, v V) {
	t.Delete(id)
	t.byID[id] = v
	for _, ref := range t.refs(v) {
		if t.byRef[ref] == nil {
			t.byRef[ref] = map[string]struct{}{}
		}
		t.byRef[ref][id] = struct{}{}
	}
}

// Delete removes an id, and returns its value, or the zero value.
func (t *Table[V]) Delete(id string) V {
	v, ok := t.byID[id]
	if !ok {
		return v
	}
	delete(t.byID, id)
	for _, ref := range t.refs(v) {
		delete(t.byRef[ref], id)
		if len(t.byRef[ref]) == 0 {
			delete(t.byRef, ref)
		}
	}
	return v
}

// All yields each id with its value.
func (t *Table[V]) All() iter.Seq2[string, V] { return maps.All(t.byID) }

// Referring yields the values that refer to ref. The loop body may call Delete, but not Put.
func (t *Table[V]) Referring(ref Ref) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for id := range t.byRef[ref] {
			if !yield(id, t.byID[id]) {
				return
			}
		}
	}
}

// Count returns how many values refer to ref.
func (t *Table[V]) Count(ref Ref) int { return len(t.byRef[ref]) }
