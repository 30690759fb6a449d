package ledger

import "slices"

// byName holds a value for each of some resources, under its real name or "" for
// disk. There are mostly one or two, which a search finds sooner than a map does.
type byName[T any] struct {
	all   []named[T]
	index map[string]int // into all; nil until there have been more than maxSearched
}

type named[T any] struct {
	name  string
	value T
}

const maxSearched = 8

// find returns the position of a name in all, or -1.
func (b *byName[T]) find(name string) int {
	if b.index == nil {
		return slices.IndexFunc(b.all, func(n named[T]) bool { return n.name == name })
	}
	if i, ok := b.index[name]; ok {
		return i
	}
	return -1
}

// get returns the value of a name, or the zero value.
func (b *byName[T]) get(name string) (value T) {
	if i := b.find(name); i >= 0 {
		value = b.all[i].value
	}
	return value
}

// open returns the position of a name, which it adds if need be.
func (b *byName[T]) open(name string) int {
	if i := b.find(name); i >= 0 {
		return i
	}
	b.all = append(b.all, named[T]{name: name})
	if b.index == nil && len(b.all) > maxSearched {
		b.index = map[string]int{}
	}
	for i := len(b.index); b.index != nil && i < len(b.all); i++ {
		b.index[b.all[i].name] = i
	}
	return len(b.all) - 1
}

// at returns the value of a name, which it adds if need be. The pointer is good
// until the next change.
func (b *byName[T]) at(name string) *T {
	i := b.open(name)
	return &b.all[i].value
}

// remove puts the last in the place of the one at a position.
func (b *byName[T]) remove(i int) {
	last := len(b.all) - 1
	if b.index != nil {
		b.index[b.all[last].name] = i
		delete(b.index, b.all[i].name)
	}
	b.all[i] = b.all[last]
	b.all = slices.Delete(b.all, last, last+1)
}

// reset removes all, and keeps the memory.
func (b *byName[T]) reset() {
	b.all = slices.Delete(b.all, 0, len(b.all))
	clear(b.index)
}
