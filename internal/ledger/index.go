package ledger

import "hash/maphash"

// An Index finds entries by id. It is a hash table with linear probing.
//
// A Go map hashes an id again for each lookup, insertion and deletion, which adds 6% to
// the instructions of a job's life. A map also never shrinks, and rebuilding it would copy
// all its entries in one call under the set's lock.
//
// An entry stays at its address until it is deleted. The Index keeps the id's string as it
// is given, without a copy.
type Index[E any] struct {
	// A table resizes all at once. So a large Index has many tables, chosen by the top
	// byte of the hash, and no call has to move more than a few thousand slots.
	tables []table[E] // of length 1 or manyTables

	len     int
	spares  Spares[node[E]]
	changes uint32 // rises with each Insert and Delete
	sync    uint32 // the number of the latest sync
	marked  int    // how many entries the latest sync has marked
}

const (
	manyTables = 256
	splitAt    = 1 << 13 // a single table with this many slots splits instead of growing

	// Shrinking a table of up to minSlots would free too little to be worth the time.
	minSlots = 2 * splitAt / manyTables
)

type table[E any] struct {
	len   int
	slots []slot[E] // their number is a power of two, and at most 3/4 are taken
}

type slot[E any] struct {
	hash uint64
	node *node[E] // nil if the slot is free
}

type node[E any] struct {
	id    string
	sync  uint32 // the number of the latest sync that marked the entry
	entry E
}

// All Indexes share the seed, so an id that moves between two is hashed once.
var seed = maphash.MakeSeed()

// A Key is an id with its hash, and with its slot in the Index that returned the Key.
type Key struct {
	id   string
	hash uint64

	// slot is where the id is or would go. While changes equals the Index's counter, the
	// slot is still right and saves a second search.
	slot, changes uint32
}

// NewIndex returns an empty Index.
func NewIndex[E any]() Index[E] {
	return Index[E]{tables: []table[E]{{slots: make([]slot[E], 8)}}}
}

// Len returns the number of entries.
func (x *Index[E]) Len() int { return x.len }

// Find returns the entry of id, or nil, and its Key.
func (x *Index[E]) Find(id string) (*E, Key) { return x.FindKey(KeyOf(id)) }

// KeyOf hashes an id, and needs no lock. The result is only for [Index.FindKey].
func KeyOf(id string) Key { return Key{id: id, hash: maphash.String(seed, id)} }

// FindKey is Find for an id that has been hashed, by KeyOf or by any Index.
func (x *Index[E]) FindKey(key Key) (*E, Key) {
	id, hash := key.id, key.hash
	t := x.table(hash)
	for i, mask := hash&t.mask(), t.mask(); ; i = (i + 1) & mask {
		if s := t.slots[i]; s.node == nil {
			return nil, Key{id, hash, uint32(i), x.changes}
		} else if s.hash == hash && s.node.id == id {
			return &s.node.entry, Key{id, hash, uint32(i), x.changes}
		}
	}
}

func (x *Index[E]) locate(key Key) (*table[E], uint64) {
	if key.changes != x.changes {
		_, key = x.FindKey(key)
	}
	return x.table(key.hash), uint64(key.slot)
}

// Insert adds a zero entry for an id that has no entry.
func (x *Index[E]) Insert(key Key) *E {
	t, i := x.locate(key)
	n := x.spares.Get()
	n.id, n.sync, t.slots[i] = key.id, x.sync, slot[E]{key.hash, n}
	x.changes++
	x.len, x.marked, t.len = x.len+1, x.marked+1, t.len+1
	switch {
	case t.len <= len(t.slots)/4*3:
	case len(x.tables) == 1 && len(t.slots) == splitAt:
		x.split()
	default:
		t.resize(2 * len(t.slots))
	}
	return &n.entry
}

// Delete removes an existing entry. Pointers to the entry must not be used again.
func (x *Index[E]) Delete(key Key) {
	t, gap := x.locate(key)
	n, mask := t.slots[gap].node, t.mask()
	x.changes++
	if n.sync == x.sync {
		x.marked--
	}
	*n = node[E]{}
	x.spares.Put(n)

	// A search stops at a free slot, so each later entry whose search passes
	// through the gap moves back into it.
	for i := (gap + 1) & mask; t.slots[i].node != nil; i = (i + 1) & mask {
		if (i-t.slots[i].hash)&mask >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = slot[E]{}
	x.len, t.len = x.len-1, t.len-1
	if len(x.tables) > 1 && len(t.slots) > minSlots && t.len < len(t.slots)/16 {
		t.resize(max(len(t.slots)/4, minSlots))
	}
}

// Visit calls f for a part of the entries, and reports whether more parts follow. Call it
// with turn 0, 1 and so on. It visits each id at most once, even if the Index changes
// between turns. Among a million entries, a turn has a few thousand.
func (x *Index[E]) Visit(turn int, f func(*E)) (more bool) {
	for _, s := range x.tables[turn].slots {
		if s.node != nil {
			f(&s.node.entry)
		}
	}
	return turn+1 < len(x.tables)
}

// BeginSync makes every entry stale until it is marked. Entries that are inserted
// afterwards are not stale.
func (x *Index[E]) BeginSync() { x.sync, x.marked = x.sync+1, 0 }

// Mark says that the entry of a Key is not stale. It does nothing for an id without an
// entry.
func (x *Index[E]) Mark(key Key) {
	t, i := x.locate(key)
	if n := t.slots[i].node; n != nil && n.sync != x.sync {
		n.sync, x.marked = x.sync, x.marked+1
	}
}

// Stale returns the ids that have not been marked since BeginSync.
func (x *Index[E]) Stale() (ids []string) {
	if x.marked == x.len {
		return nil
	}
	for n := range x.nodes {
		if n.sync != x.sync {
			ids = append(ids, n.id)
		}
	}
	return ids
}

func (x *Index[E]) nodes(yield func(*node[E]) bool) {
	for _, t := range x.tables {
		for _, s := range t.slots {
			if s.node != nil && !yield(s.node) {
				return
			}
		}
	}
}

func (x *Index[E]) table(hash uint64) *table[E] {
	return &x.tables[hash>>56&uint64(len(x.tables)-1)]
}

func (x *Index[E]) split() {
	old := x.tables[0]
	x.tables = make([]table[E], manyTables)
	for i := range x.tables {
		x.tables[i].slots = make([]slot[E], minSlots)
	}
	for _, s := range old.slots {
		if s.node == nil {
			continue
		}
		t := x.table(s.hash)
		t.len++
		if t.len > len(t.slots)/4*3 {
			t.resize(2 * len(t.slots))
		}
		t.put(s)
	}
}

func (t *table[E]) mask() uint64 { return uint64(len(t.slots) - 1) }

func (t *table[E]) resize(size int) {
	old := t.slots
	t.slots = make([]slot[E], size)
	for _, s := range old {
		if s.node != nil {
			t.put(s)
		}
	}
}

func (t *table[E]) put(s slot[E]) {
	i := s.hash & t.mask()
	for t.slots[i].node != nil {
		i = (i + 1) & t.mask()
	}
	t.slots[i] = s
}
