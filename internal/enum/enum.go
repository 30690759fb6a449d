// Package enum names the values of an enumeration.
package enum

import "strconv"

// Unspecified is the name of every enumeration's zero value.
const Unspecified = "unspecified"

// Names holds the name of each value at its index. Index 0 is left empty.
type Names[T ~int] []string

// Has reports whether v is one of the named values, which 0 is not.
func (n Names[T]) Has(v T) bool { return v > 0 && int(v) < len(n) }

// Allows reports whether v is named or unspecified.
func (n Names[T]) Allows(v T) bool { return v >= 0 && int(v) < len(n) }

// Of returns the name of v.
func (n Names[T]) Of(v T) string {
	switch {
	case n.Has(v):
		return n[v]
	case v == 0:
		return Unspecified
	}
	return "invalid(" + strconv.Itoa(int(v)) + ")"
}

// All returns the named values in order.
func (n Names[T]) All() []T { return n.Where(func(T) bool { return true }) }

// Where returns the named values that keep accepts, in order.
func (n Names[T]) Where(keep func(T) bool) []T {
	var values []T
	for v := T(1); n.Has(v); v++ {
		if keep(v) {
			values = append(values, v)
		}
	}
	return values
}

// Counts returns a map with an entry for each of values, even at 0.
func Counts[T ~int](values []T, counts []int64) map[T]int64 {
	m := make(map[T]int64, len(values))
	for _, v := range values {
		m[v] = counts[v]
	}
	return m
}
