package bound

import (
	"iter"
	"maps"
)

// A Map holds a V for each value that has a series of its own, and one for
// [Other]. Values are never dropped. The caller provides the locking.
type Map[V any] struct {
	budget *Budget
	cost   int
	values map[string]*V
}

// NewMap returns a Map in which a value costs that many series of budget.
func NewMap[V any](budget *Budget, cost int) Map[V] {
	return Map[V]{budget: budget, cost: cost}
}

// Get returns the V that counts for value, which need not be clean. It
// allocates only when it adds a V; added is then the name of the new one.
func (m *Map[V]) Get(value string) (v *V, added string) {
	if len(value) <= maxBytes {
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
	m.values[name] = v
	return v, name
}

// Len returns the number of values, [Other] included.
func (m *Map[V]) Len() int { return len(m.values) }

// All yields each clean value with its V.
func (m *Map[V]) All() iter.Seq2[string, *V] { return maps.All(m.values) }

// Counters is a [Map] of counts.
type Counters struct{ Map[int64] }

// NewCounters returns Counters in which a value costs one series of budget.
func NewCounters(budget *Budget) Counters {
	return Counters{NewMap[int64](budget, 1)}
}

// Add adds n to the count of value.
func (c *Counters) Add(value string, n int64) {
	count, _ := c.Get(value)
	*count += n
}
