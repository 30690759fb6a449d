package scheduler

// A list is a doubly linked list whose elements hold their own links, so that
// adding one does not allocate. An element is in one list at most.
type list[T any, P interface {
	*T
	place() *links[T]
}] struct {
	first, last *T
}

// links is embedded in the elements of a list.
type links[T any] struct{ prev, next *T }

func (l *links[T]) place() *links[T] { return l }

// has reports whether x, which is in no other list, is in l.
func (l *list[T, P]) has(x *T) bool { return l.first == x || P(x).place().prev != nil }

func (l *list[T, P]) pushBack(x *T) {
	*P(x).place() = links[T]{prev: l.last}
	if l.last == nil {
		l.first = x
	} else {
		P(l.last).place().next = x
	}
	l.last = x
}

func (l *list[T, P]) remove(x *T) {
	at := P(x).place()
	if at.prev == nil {
		l.first = at.next
	} else {
		P(at.prev).place().next = at.next
	}
	if at.next == nil {
		l.last = at.prev
	} else {
		P(at.next).place().prev = at.prev
	}
	*at = links[T]{}
}
