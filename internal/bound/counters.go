package bound

import (
	"maps"
	"sync/atomic"
)

// Counters is a [Map] of counts, which can mostly be raised without the lock.
type Counters struct {
	Map[atomic.Int64]

	// published is a copy of the Map's values that is never written to. A new one
	// is made once as many Adds have found it stale as it takes to copy, so that
	// a flood of new values costs no more than constant time each.
	published atomic.Pointer[map[string]*atomic.Int64]
	copied    int // its length
	stale     int
}

// NewCounters returns Counters in which a value costs one series of budget.
func NewCounters(budget *Budget) *Counters {
	return &Counters{Map: NewMap[atomic.Int64](budget, 1)}
}

// Add adds n to the count of value. The caller holds the lock.
func (c *Counters) Add(value string, n int64) {
	count, _ := c.Get(value)
	count.Add(n)
	if c.copied < c.Len() {
		if c.stale++; c.stale >= c.Len() {
			c.published.Store(new(maps.Clone(c.values)))
			c.copied, c.stale = c.Len(), 0
		}
	}
}

// TryAdd is Add without the lock. It reports false, and adds nothing, for a
// value that is new or folded.
func (c *Counters) TryAdd(value string, n int64) bool {
	if values := c.published.Load(); values != nil && len(value) <= maxBytes {
		if count := (*values)[value]; count != nil {
			count.Add(n)
			return true
		}
	}
	return false
}
