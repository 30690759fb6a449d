package bound

import (
	"sync"
	"time"
)

// A Pool is the series limit that the Groups of one Registry share.
//
// A member that has ended lingers for the retention time, unless a new one
// needs its room: the dead must not hide the living.
type Pool[T any] struct {
	budget    *Budget
	retention time.Duration

	mu    sync.Mutex // guards ended, every Group's maps and every Member's unexported fields
	ended Member[T]  // head of a ring of the ended members, oldest first
}

// NewPool returns a Pool of limit series.
func NewPool[T any](limit int, retention time.Duration) *Pool[T] {
	p := &Pool[T]{budget: NewBudget(limit), retention: retention}
	p.ended.prev, p.ended.next = &p.ended, &p.ended
	return p
}

// end starts or restarts the lingering of m.
func (p *Pool[T]) end(m *Member[T]) {
	m.unlink()
	m.endedAt = time.Now()
	m.prev, m.next = p.ended.prev, &p.ended
	m.prev.next, m.next.prev = m, m
}

// sweep forgets the members whose retention is over.
func (p *Pool[T]) sweep() {
	for m := p.ended.next; m != &p.ended && time.Since(m.endedAt) >= p.retention; m = p.ended.next {
		m.group.forget(m)
	}
}

// take takes n series, if need be from the members that ended first.
func (p *Pool[T]) take(n int) bool {
	for !p.budget.Take(n) {
		m := p.ended.next
		for m != &p.ended && m.Name == Other {
			m = m.next
		}
		if m == &p.ended {
			return false
		}
		m.group.evict(m)
	}
	return true
}

func (m *Member[T]) unlink() {
	if m.next != nil {
		m.prev.next, m.next.prev = m.next, m.prev
		m.prev, m.next = nil, nil
	}
}
