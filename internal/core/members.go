package core

import "unique"

// Members counts the references to each real value of an attribute, such as the frameworks of
// each principal. While a value has a reference, it holds a [Name]: its own, or Other if it is
// folded.
type Members[C any] struct {
	Names   *Names[C] // the names under which they are exported; see Rename
	byValue map[string]*Member[C]
	slots   []*Member[C]
	unused  []*Member[C]
}

// A Member is one value of [Members].
type Member[C any] struct {
	Value string // the real value, made clean
	Name  *Name[C]
	Refs  int64
	Slot  int // a small number that is unique among the present Members
}

// Acquire adds a reference to value, which need not be clean.
func (ms *Members[C]) Acquire(value string) *Member[C] {
	m := ms.find(value)
	if m == nil {
		m = ms.add(value)
	}
	m.Refs++
	return m
}

// find compares value with the first few Members, which is faster than hashing it, and then
// tries the map.
func (ms *Members[C]) find(value string) *Member[C] {
	for _, m := range ms.slots[:min(len(ms.slots), 4)] {
		if m.Value == value && m.Refs > 0 {
			return m
		}
	}
	return lookUp(ms.byValue, value)
}

// AcquireKey is Acquire for Names whose values are keys from AppendKey.
func (ms *Members[C]) AcquireKey(key []byte) *Member[C] {
	m := ms.FindKey(key)
	if m == nil {
		m = ms.add(unique.Make(string(key)).Value()) // does not allocate for a recently used key
	}
	m.Refs++
	return m
}

// FindKey returns the Member of a key from AppendKey, or nil.
func (ms *Members[C]) FindKey(key []byte) *Member[C] { return ms.byValue[string(key)] }

// Release drops a reference. After the last reference, m must not be used again.
func (ms *Members[C]) Release(m *Member[C]) {
	m.Refs--
	if m.Refs == 0 {
		ms.Names.Release(m.Name)
		delete(ms.byValue, m.Value)
		*m, ms.unused = Member[C]{Slot: m.Slot}, append(ms.unused, m)
	}
}

// Len returns the number of Members.
func (ms *Members[C]) Len() int { return len(ms.byValue) }

// At returns the Member that has a slot.
func (ms *Members[C]) At(slot int) *Member[C] { return ms.slots[slot] }

// All yields each Member.
func (ms *Members[C]) All(yield func(*Member[C]) bool) {
	for _, m := range ms.slots {
		if m.Refs > 0 && !yield(m) {
			return
		}
	}
}

// Rename exports the Members under names, which may be the same Names as before. A folded
// Member gets its own Name if there is room. Call Rename before each snapshot. renamed, which
// may be nil, is called for each Member whose Name has changed.
func (ms *Members[C]) Rename(names *Names[C], renamed func(*Member[C])) {
	names.Expire()
	for m := range ms.All {
		if before := m.Name; names != ms.Names || before.Folded() {
			m.Name = names.Acquire(m.Value)
			ms.Names.Release(before)
			if renamed != nil && m.Name != before {
				renamed(m)
			}
		}
	}
	ms.Names = names
}

func (ms *Members[C]) add(value string) *Member[C] {
	var m *Member[C]
	if last := len(ms.unused) - 1; last >= 0 {
		m, ms.unused = ms.unused[last], ms.unused[:last]
	} else {
		m = &Member[C]{Slot: len(ms.slots)}
		ms.slots = append(ms.slots, m)
	}
	m.Name = ms.Names.Acquire(value)
	switch {
	case !m.Name.Folded():
		m.Value = m.Name.Value
	case ms.Names.spec.Keys:
		m.Value = value
	default:
		m.Value = Intern(value)
	}
	if ms.byValue == nil {
		ms.byValue = map[string]*Member[C]{}
	}
	ms.byValue[m.Value] = m
	return m
}
