package scheduler

import (
	"slices"
	"time"
)

// StepWallClock has the effect of setting the system's wall clock ahead by d, which
// a test cannot do: all that the set has read of it so far becomes d earlier.
func StepWallClock(sc *Scheduler[string], d time.Duration) {
	cal := *sc.clock.calendar.Load()
	cal.spans = slices.Clone(cal.spans)
	for i := range cal.spans {
		cal.spans[i].zero -= int64(d)
		if i > 0 {
			cal.spans[i].from -= int64(d)
		}
	}
	sc.clock.calendar.Store(&cal)
}

// SnapshotAround calls between just before the last turn of a snapshot, which a test cannot
// otherwise arrange. It also returns a snapshot that is read all at once in that turn.
func SnapshotAround(sc *Scheduler[string], between func()) (inTurns, atOnce Snapshot) {
	r := new(reader)
	for more := true; more; {
		sc.do(func(s *state) { more = r.Prepare(s) })
	}
	between()
	sc.do(func(s *state) { inTurns, atOnce = new(r.Snapshot(s)).snapshot(), new(s.read()).snapshot() })
	return inTurns, atOnce
}
