// Package pick selects elements of slices.
package pick

import "slices"

// Where returns the wanted elements, in a new slice.
func Where[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !wanted(v) })
}

// First returns the first n elements, or all elements if there are fewer.
func First[T any](all []T, n int) []T { return all[:min(len(all), n)] }
