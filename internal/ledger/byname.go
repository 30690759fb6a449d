package ledger

import "slices"

// byName maps the real name of a resource, or "" for disk, to a value. Most have one or
// two resources, for which a linear search is faster than a map.
type byName[T any] struct {
	all   []named[T]
	index map[string]int // positions in all; nil until all has grown past maxSearched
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

// open returns the position of a name in all, and adds the name if it is missing.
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

// at is open, but returns a pointer to the value. The pointer is valid until b changes.
func (b *byName[T]) at(name string) *T {
	i := b.open(name)
	return &b.all[i].value
}

// remove deletes the element at position i, and moves the last element there.
func (b *byName[T]) remove(i int) {
	last := len(b.all) - 1
	if b.index != nil {
		b.index[b.all[last].name] = i
		delete(b.index, b.all[i].name)
	}
	b.all[i] = b.all[last]
	b.all = slices.Delete(b.all, last, last+1)
}

// reset empties b, and keeps its memory for reuse.
func (b *byName[T]) reset() {
	b.all = slices.Delete(b.all, 0, len(b.all))
	clear(b.index)
}
