package bound

import "sync/atomic"

// A Budget is a number of series that may still be made. It is safe for
// concurrent use.
type Budget struct {
	parent *Budget
	limit  int64 // of a Budget without parent
	used   atomic.Int64
}

// NewBudget returns a Budget of limit series.
func NewBudget(limit int) *Budget {
	return &Budget{limit: int64(limit)}
}

// Share returns a Budget that draws on b and remembers how much it drew.
func (b *Budget) Share() *Budget {
	return &Budget{parent: b}
}

// Take takes n series, or reports that there are not so many left.
func (b *Budget) Take(n int) bool {
	if b.parent != nil {
		ok := b.parent.Take(n)
		if ok {
			b.used.Add(int64(n))
		}
		return ok
	}
	for {
		used := b.used.Load()
		if used+int64(n) > b.limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+int64(n)) {
			return true
		}
	}
}

// Release gives back all that was taken through b.
func (b *Budget) Release() {
	b.parent.give(b.used.Swap(0))
}

func (b *Budget) give(n int64) {
	for ; b != nil; b = b.parent {
		b.used.Add(-n)
	}
}
