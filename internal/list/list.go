// Package list is a doubly linked list whose elements hold their own links, so that
// adding an element does not allocate. An element is in one list at most.
package list

// A List holds elements of type T, which embeds [Links].
type List[T any, P interface {
	*T
	links() *Links[T]
}] struct {
	first, last *T
}

// Links is embedded in the elements of a List.
type Links[T any] struct{ prev, next *T }

func (l *Links[T]) links() *Links[T] { return l }

// Next returns the element after this one, or nil.
func (l *Links[T]) Next() *T { return l.next }

// First returns the first element, or nil.
func (l *List[T, P]) First() *T { return l.first }

// Has reports whether x, which is in no other list, is in l.
func (l *List[T, P]) Has(x *T) bool { return l.first == x || P(x).links().prev != nil }

// PushBack adds x, which is in no list.
func (l *List[T, P]) PushBack(x *T) {
	*P(x).links() = Links[T]{prev: l.last}
	if l.last == nil {
		l.first = x
	} else {
		P(l.last).links().next = x
	}
	l.last = x
}

// Remove takes out x, which is in l.
func (l *List[T, P]) Remove(x *T) {
	at := P(x).links()
	if at.prev == nil {
		l.first = at.next
	} else {
		P(at.prev).links().next = at.next
	}
	if at.next == nil {
		l.last = at.prev
	} else {
		P(at.next).links().prev = at.prev
	}
	*at = Links[T]{}
}
