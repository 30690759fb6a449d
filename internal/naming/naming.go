// Package naming names the values of a host's own enumeration.
package naming

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
)

// A Namer names values of type T, which are safe as map keys.
type Namer[T comparable] struct {
	// Stringer says that a name comes from the host's code, which must not run
	// under a lock. Otherwise a value is its own name.
	Stringer bool
}

// For returns the Namer of T. T must be a string type, one of the types in also, or an integer
// type with a String method. Other types can hold values that a map cannot hash or never finds
// again, such as a slice in an interface, or NaN.
func For[T comparable](also ...reflect.Type) (Namer[T], error) {
	var zero T
	t, v := reflect.TypeFor[T](), reflect.ValueOf(&zero).Elem()
	_, stringer := any(&zero).(fmt.Stringer)
	switch {
	case t.Kind() == reflect.String:
	case slices.Contains(also, t):
	case !v.CanInt() && !v.CanUint():
		return Namer[T]{}, fmt.Errorf("the type %v is neither a string nor an integer type, so its values may not be safe to hash", t)
	case !stringer:
		return Namer[T]{}, fmt.Errorf("the type %v has no String method to name its values", t)
	}
	return Namer[T]{stringer}, nil
}

// Name returns the name of v. A String method that indexes a table may panic for a new value.
// The name is then the underlying number or string.
func (n Namer[T]) Name(v T) string {
	if n.Stringer {
		if name, ok := callString(v); ok {
			return name
		}
	}
	switch value := reflect.ValueOf(v); {
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10)
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10)
	default:
		return value.String()
	}
}

// Distinct returns the names of values, as spell writes them. It fails if a name is empty, or
// if two values would share a series.
func (n Namer[T]) Distinct(values []T, spell func(string) string) ([]string, error) {
	names, seen := make([]string, len(values)), map[string]T{}
	for i, v := range values {
		names[i] = spell(n.Name(v))
		if names[i] == "" {
			return nil, errors.New("a declared value has an empty name")
		}
		if other, ok := seen[names[i]]; ok && other != v {
			return nil, fmt.Errorf("two declared values have the name %q", names[i])
		}
		seen[names[i]] = v
	}
	return names, nil
}

func callString[T any](v T) (name string, ok bool) {
	defer func() { _ = recover() }()
	return any(&v).(fmt.Stringer).String(), true
}
