package core

import (
	"sync"
	"sync/atomic"
	"time"
)

// Limits holds the settings of a Registry that bound its series. Each number is the most
// series of one metric.
type Limits struct {
	Live    int // with names that are in use
	Total   int // with names that are in use or linger
	Room    int // with names in any phase; beyond it, kept names are dropped
	Ceiling int // of any sort, as the SDK allows

	Retention    time.Duration
	KeepCounters time.Duration // for the names whose counters outlast the retention
}

// A phase says whether a name has ended, and how long ago.
type phase uint8

const (
	inUse     phase = iota
	lingering       // it ended less than the retention ago
	kept            // it ended longer ago, and stays only while there is room

	phases
)

// Even in a full Table, up to minSharedValues values of a shared attribute get their own
// series.
const minSharedValues = 100

// A Table counts the series that the values of one attribute take, over all sets
// of a kind. It alone decides whether a value gets its own series or is folded
// into [Other].
type Table struct {
	attribute string
	limits    Limits

	series  [phases]atomic.Int64
	folded  atomic.Int64 // holders of Other
	refused atomic.Bool  // a value has been folded

	mu       sync.Mutex     // guards owners and distinct
	owners   map[string]int // how many owners have each shared value
	distinct int            // the series that the shared values would take with one owner each
}

// admit takes series for a new name, and reports false if there is no room. Lingering names
// count against the new name only beyond their own allowance, which is Total minus Live. Kept
// names never count against it.
func (t *Table) admit(series int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.take(series, t.hasRoom(series))
}

// admitShared is admit for a value that many owners have, such as a resource's name.
// The value gets series under every owner or under none, so that a sum by it is true.
func (t *Table) admitShared(value string, series int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	isKnown := t.owners[value] > 0
	if !t.take(series, isKnown || t.hasRoom(series) || len(t.owners) < min(minSharedValues, t.limits.Live/series)) {
		return false
	}
	if t.owners == nil {
		t.owners = map[string]int{}
	}
	if !isKnown {
		t.distinct += series
	}
	t.owners[value]++
	return true
}

// dropShared says that one owner no longer has a value from admitShared.
func (t *Table) dropShared(value string, series int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.owners[value]--
	if t.owners[value] == 0 {
		delete(t.owners, value)
		t.distinct -= series
	}
}

// hasRoomForOwner reports whether another owner may add series for the shared values. If the
// Table is full mostly of distinct values, the answer is yes: further values are then folded,
// and not further owners.
func (t *Table) hasRoomForOwner() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	repeated := t.count(inUse) + t.count(lingering) - t.distinct
	return t.hasRoom(1) || repeated < t.limits.Live/2
}

// hasManyValues reports whether there are more shared values than a full Table still admits.
func (t *Table) hasManyValues() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.owners) > minSharedValues || t.distinct > t.limits.Live
}

func (t *Table) hasRoom(series int) bool {
	live := t.count(inUse) + series
	return live <= t.limits.Live && live+t.count(lingering) <= t.limits.Total
}

func (t *Table) take(series int, admitted bool) bool {
	if admitted {
		t.add(inUse, series)
	} else {
		t.refused.Store(true)
	}
	return admitted
}

// SetFolded is for a Table without Names. It says how many series are folded.
func (t *Table) SetFolded(n int) {
	t.folded.Store(int64(n))
	t.refused.Store(true)
}

// overfull reports whether kept names have to be dropped.
func (t *Table) overfull() bool { return t.total() > t.limits.Room }

func (t *Table) total() int              { return t.count(inUse) + t.count(lingering) + t.count(kept) }
func (t *Table) count(p phase) int       { return int(t.series[p].Load()) }
func (t *Table) add(p phase, series int) { t.series[p].Add(int64(series)) }
