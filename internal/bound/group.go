package bound

import (
	"iter"
	"slices"
	"time"
)

// A Member is the figures of one principal, component, queue or sub-cluster,
// or of all that were folded into [Other].
type Member[T any] struct {
	Name   string
	Counts []int64 // guarded by the lock of the Group's owner, as Levels is
	Levels T

	group      *Group[T]
	position   int // in Group.order
	refs       int
	collected  []int64 // Counts at the last collection; nil before the first
	inherited  []int64 // what evicted members left to Other, not yet in Counts
	endedAt    time.Time
	prev, next *Member[T] // in Pool.ended
}

// Shape describes the members of a Group.
type Shape[T any] struct {
	Series int      // the most series that a member adds to any one metric
	Counts int      // the length of Member.Counts
	Init   func(*T) // optional; prepares Member.Levels
	Free   func(*T) // optional; undoes Init once the member is forgotten
}

// A Group holds the members of one set, which come and go. Its owner calls
// its methods under one lock of its own.
type Group[T any] struct {
	pool    *Pool[T]
	shape   Shape[T]
	members map[string]*Member[T]
	order   []*Member[T] // a collection is quicker if its points come in the order of the last

	// graves holds the exported counts of the members forgotten since the last
	// collection. One that returns before the next collection goes on from
	// there, since a reader would take its fresh start for a negative delta.
	graves map[string][]int64
}

// NewGroup returns an empty Group that draws on p.
func (p *Pool[T]) NewGroup(shape Shape[T]) *Group[T] {
	return &Group[T]{pool: p, shape: shape, members: map[string]*Member[T]{}, graves: map[string][]int64{}}
}

// Acquire returns the member that counts for name, which need not be clean.
// The member lives until each Acquire is matched by a [Member.Release].
func (g *Group[T]) Acquire(name string) *Member[T] {
	var buf [maxBytes]byte
	clean := AppendClean(buf[:0], name)

	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	g.pool.sweep()
	m := g.members[string(clean)]
	switch {
	case m != nil:
	case string(clean) != Other && g.pool.take(g.shape.Series):
		m = g.add(string(clean))
	default:
		m = g.other()
	}
	m.refs++
	m.unlink()
	return m
}

// Release gives up one reference. With the last one the member ends.
func (m *Member[T]) Release() {
	p := m.group.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep()
	if m.refs--; m.refs == 0 {
		p.end(m)
	}
}

// Len returns the number of members, live and lingering.
func (g *Group[T]) Len() int {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return len(g.members)
}

// All yields each member and whether it is live rather than lingering.
// collecting says that what the caller reads will be exported. The loop body
// must not call a Group.
func (g *Group[T]) All(collecting bool) iter.Seq2[*Member[T], bool] {
	return func(yield func(*Member[T], bool) bool) {
		g.pool.mu.Lock()
		defer g.pool.mu.Unlock()
		g.pool.sweep()
		if collecting {
			clear(g.graves)
		}
		for _, m := range g.order {
			for i, n := range m.inherited {
				m.Counts[i] += n
			}
			m.inherited = nil
			if collecting {
				m.collected = append(m.collected[:0], m.Counts...)
			}
			if !yield(m, m.refs > 0) {
				return
			}
		}
	}
}

// Free forgets every member. The Group must not be used again.
func (g *Group[T]) Free() {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	for _, m := range g.members {
		g.forget(m)
	}
}

func (g *Group[T]) add(name string) *Member[T] {
	m := &Member[T]{Name: name, Counts: make([]int64, g.shape.Counts), group: g, collected: g.graves[name]}
	copy(m.Counts, m.collected)
	delete(g.graves, name)
	if g.shape.Init != nil {
		g.shape.Init(&m.Levels)
	}
	g.members[name], m.position, g.order = m, len(g.order), append(g.order, m)
	return m
}

func (g *Group[T]) other() *Member[T] {
	if m := g.members[Other]; m != nil {
		return m
	}
	return g.add(Other)
}

// evict forgets an ended member early. What it counted since the last
// collection goes to Other, so that every event is exported exactly once.
func (g *Group[T]) evict(m *Member[T]) {
	g.forget(m)
	for i, n := range m.Counts {
		if m.collected != nil {
			n -= m.collected[i]
		}
		if n == 0 {
			continue
		}
		other := g.other()
		if other.inherited == nil {
			other.inherited = make([]int64, len(m.Counts))
		}
		other.inherited[i] += n
		if other.refs == 0 {
			g.pool.end(other)
		}
	}
}

func (g *Group[T]) forget(m *Member[T]) {
	m.unlink()
	delete(g.members, m.Name)
	last := len(g.order) - 1
	g.order[m.position], g.order[last].position = g.order[last], m.position
	g.order = slices.Delete(g.order, last, last+1)
	if m.collected != nil {
		g.graves[m.Name] = m.collected
	}
	if m.Name != Other {
		g.pool.budget.give(int64(g.shape.Series))
	}
	if g.shape.Free != nil {
		g.shape.Free(&m.Levels)
	}
}
