package bound

import "iter"

// few is how many values are quicker to search than to hash.
const few = 4

// A Map holds a V for each value that has a series of its own, and one for
// [Other]. Values are never dropped. The caller provides the locking.
type Map[V any] struct {
	budget *Budget
	cost   int
	values map[string]*V
	order  []entry[V]
}

type entry[V any] struct {
	name  string
	value *V
}

// NewMap returns a Map in which a value costs that many series of budget.
func NewMap[V any](budget *Budget, cost int) Map[V] {
	return Map[V]{budget: budget, cost: cost}
}

// Get returns the V that counts for value, which need not be clean. It
// allocates only when it adds a V; added is then the name of the new one.
func (m *Map[V]) Get(value string) (v *V, added string) {
	if len(m.order) <= few {
		for _, e := range m.order {
			if e.name == value {
				return e.value, ""
			}
		}
	} else if len(value) <= maxBytes {
		if v := m.values[value]; v != nil {
			return v, ""
		}
	}
	return m.add(value)
}

func (m *Map[V]) add(value string) (*V, string) {
	var buf [maxBytes]byte
	clean := AppendClean(buf[:0], value)
	if v := m.values[string(clean)]; v != nil {
		return v, ""
	}
	name := Other
	if string(clean) != Other && m.budget.Take(m.cost) {
		name = string(clean)
	} else if v := m.values[Other]; v != nil {
		return v, ""
	}
	if m.values == nil {
		m.values = make(map[string]*V)
	}
	v := new(V)
	m.values[name], m.order = v, append(m.order, entry[V]{name, v})
	return v, name
}

// Len returns the number of values, [Other] included.
func (m *Map[V]) Len() int { return len(m.order) }

// All yields each clean value with its V, in the order of their arrival.
func (m *Map[V]) All() iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		for _, e := range m.order {
			if !yield(e.name, e.value) {
				return
			}
		}
	}
}
