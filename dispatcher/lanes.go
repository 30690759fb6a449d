package dispatcher

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/timing"
)

const laneCount = 8

// After so many turns in one lane, the first is tried alone again: a single loop
// that once met a snapshot need not choose a lane for ever after.
const retryAfter = 1 << 12

// What a lane writes to ends in a cacheLine of padding, so that it shares none
// with another lane, which another processor may be writing to.
const cacheLine = 64

// lanes spreads a family's events over several locks, so that a pool of
// handlers does not queue for one. A lane's lock is taken after the set's, and
// a snapshot holds them all.
type lanes struct {
	all       [laneCount]lane
	contended atomic.Bool // otherwise the first lane serves alone
	last      sync.Pool   // the index of the lane that each processor last took
}

type lane struct {
	sync.Mutex // guards the fields below, and each tally and Family.named at the lane's index
	flights    flights
	turns      uint
	_          [cacheLine]byte
}

// A tally is the events of one type that have ended in one lane.
type tally struct {
	TypeSnapshot
	ended     time.Duration // the latest, since state.epoch
	succeeded *core.Series  // from the first success, since a histogram's series last for ever
	_         [cacheLine]byte
}

func (t *tally) merge(other *tally) {
	timing.Merge(&t.Timing, other.Timing)
	t.Failed += other.Failed
	if other.ended >= t.ended {
		t.Last, t.ended = other.Last, other.ended
	}
}

// inAny calls f under the lock of some lane. A processor keeps to its lane, whose
// memory its cache holds, until it finds it taken.
func (ls *lanes) inAny(f func(lane uint8)) {
	var i uint8
	if contended := ls.contended.Load(); contended || !ls.all[0].TryLock() {
		if !contended {
			ls.contended.Store(true)
		}
		i, _ = ls.last.Get().(uint8)
		if !ls.all[i].TryLock() {
			i = rand.N[uint8](laneCount)
			ls.all[i].Lock()
		}
		ls.last.Put(i) //nolint:staticcheck // SA6002: one byte goes into an interface without allocating
		ls.all[i].turns++
		if ls.all[i].turns%retryAfter == 0 {
			ls.contended.Store(false)
		}
	}
	f(i)
	ls.all[i].Unlock()
}

func (ls *lanes) dropFlights() {
	for i := range ls.all {
		l := &ls.all[i]
		l.Lock()
		l.flights = flights{}
		l.Unlock()
	}
}
