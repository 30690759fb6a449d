package ledger

import (
	"hash/maphash"
	"iter"
)

// An index finds entries by id. It is a hash table with linear probing.
//
// A Go map would hash an id twice to add it and twice to remove it, wait for
// memory twice in a row once it outgrows the processor's cache, and never
// shrink. In exchange, resizing here moves all slots at once.
type index[E any] struct {
	seed  maphash.Seed
	len   int
	slots []slot[E] // a power of two of them, of which at most 3/4 are taken
}

type slot[E any] struct {
	hash uint64
	node *node[E] // nil if the slot is free
}

type node[E any] struct {
	id    string
	entry E
}

// A place is the slot where an id is or would go, until the index changes.
type place struct{ i, hash uint64 }

// Below shrinkFrom slots, shrinking would free too little to be worth allocating
// again when the entries return.
const shrinkFrom = 1 << 13

func newIndex[E any]() index[E] {
	return index[E]{seed: maphash.MakeSeed(), slots: make([]slot[E], 8)}
}

func (x *index[E]) mask() uint64 { return uint64(len(x.slots) - 1) }

// find returns the node of id, or nil, and its place.
func (x *index[E]) find(id string) (*node[E], place) {
	hash, mask := maphash.String(x.seed, id), x.mask()
	for i := hash & mask; ; i = (i + 1) & mask {
		if s := x.slots[i]; s.node == nil || s.hash == hash && s.node.id == id {
			return s.node, place{i, hash}
		}
	}
}

// put adds or replaces the node at a place.
func (x *index[E]) put(at place, n *node[E]) {
	if x.slots[at.i].node == nil {
		x.len++
	}
	x.slots[at.i] = slot[E]{at.hash, n}
	if x.len > len(x.slots)/4*3 {
		x.resize(2 * len(x.slots))
	}
}

// delete removes the node at a place. A search stops at a free slot, so each
// later node whose search passes through the gap moves back into it.
func (x *index[E]) delete(at place) {
	gap, mask := at.i, x.mask()
	for i := (gap + 1) & mask; x.slots[i].node != nil; i = (i + 1) & mask {
		if (i-x.slots[i].hash)&mask >= (i-gap)&mask {
			x.slots[gap], gap = x.slots[i], i
		}
	}
	x.slots[gap] = slot[E]{}
	if x.len--; len(x.slots) > shrinkFrom && x.len < len(x.slots)/16 {
		x.resize(len(x.slots) / 4)
	}
}

func (x *index[E]) resize(size int) {
	old := x.slots
	x.slots = make([]slot[E], size)
	for _, s := range old {
		if s.node == nil {
			continue
		}
		i := s.hash & x.mask()
		for x.slots[i].node != nil {
			i = (i + 1) & x.mask()
		}
		x.slots[i] = s
	}
}

// all yields each node. The loop body must not change the index.
func (x *index[E]) all() iter.Seq[*node[E]] {
	return func(yield func(*node[E]) bool) {
		for _, s := range x.slots {
			if s.node != nil && !yield(s.node) {
				return
			}
		}
	}
}
