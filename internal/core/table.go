package core

import (
	"sync"
	"sync/atomic"
	"time"
)

// Limits holds the settings of a Registry that bound its series.
type Limits struct {
	Live      int // series of one metric with names that are in use
	Total     int // the same, together with those whose names have ended
	Ceiling   int // series of one metric in all, as the SDK allows
	Retention time.Duration
}

// A Table counts the series that the values of one attribute take, over all sets
// of a kind. It alone decides whether a value gets its own series or is folded
// into [Other].
type Table struct {
	attribute string
	limits    Limits

	admitting   sync.Mutex
	live, ended atomic.Int64 // series
	folded      atomic.Int64 // holders of Other
	refused     atomic.Bool  // a value has been folded
}

// admit takes series for a new name, or reports that there is no room. Ended
// names stand in its way only once they have used up their own allowance.
func (t *Table) admit(series int) bool {
	t.admitting.Lock()
	defer t.admitting.Unlock()
	if live := int(t.live.Load()) + series; series > 0 && (live > t.limits.Live || live+int(t.ended.Load()) > t.limits.Total) {
		t.refused.Store(true)
		return false
	}
	t.add(series, 0)
	return true
}

// SetFolded is for a Table without Names. It says how many series are folded.
func (t *Table) SetFolded(n int) {
	t.folded.Store(int64(n))
	t.refused.Store(true)
}

// crowded reports whether ended names take more than their allowance.
func (t *Table) crowded() bool { return int(t.ended.Load()) > t.limits.Total-t.limits.Live }

func (t *Table) add(live, ended int) {
	t.live.Add(int64(live))
	t.ended.Add(int64(ended))
}
