package master

import (
	"sync/atomic"

	"github.com/clustermeter/clustermeter/internal/core"
)

// reasonCounts counts the tasks that ended in one state and from one source.
type reasonCounts struct {
	*core.Names[atomic.Int64]
	latest *core.Name[atomic.Int64] // most tasks end for the same reason as the one before

	// published is a copy of the names that is never written to, for counting
	// without the lock. A new one is made once as many adds have found it stale as
	// it takes to copy, so a flood of new reasons costs constant time each.
	published     atomic.Pointer[map[string]*atomic.Int64]
	copied, stale int
}

// add counts a task. The caller holds the set's lock.
func (c *reasonCounts) add(reason string) {
	if c.latest == nil || c.latest.Value != reason {
		c.latest = c.Label(reason)
	}
	c.latest.Counts.Add(1)
	if c.copied == c.Len() {
		return
	}
	c.stale++
	if c.stale >= c.Len() {
		counts := make(map[string]*atomic.Int64, c.Len())
		for name := range c.All {
			counts[name.Value] = &name.Counts
		}
		c.published.Store(&counts)
		c.copied, c.stale = c.Len(), 0
	}
}

// tryAdd is add without the lock. It reports false, and counts nothing, for a
// reason that is new or folded.
func (c *reasonCounts) tryAdd(reason string) bool {
	if counts := c.published.Load(); counts != nil && len(reason) <= core.MaxBytes {
		if count := (*counts)[reason]; count != nil {
			count.Add(1)
			return true
		}
	}
	return false
}
