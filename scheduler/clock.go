package scheduler

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/internal/timeline"
)

// SetTime gives the set the present time, for a host that replays a trace or simulates a
// cluster. From the first call on, the set no longer follows the system's clock, and only
// SetTime moves its time. Make the first call right after [New], because that call also says
// when the set was opened. A time before the previous one is counted as ignored.
//
// Ended series still linger for the retention by the system's clock, since the SDK's readers
// collect by that clock.
func (sc *Scheduler[S]) SetTime(now time.Time) {
	sc.do(func(s *state) { s.Check(s.clock.set(now)) })
}

// Now returns the set's present time, which is the system's unless [Scheduler.SetTime]
// has been called. It is zero for a closed set.
func (sc *Scheduler[S]) Now() (now time.Time) {
	sc.do(func(s *state) {
		at := s.clock.calibrate()
		now = s.clock.calendar.Load().time(at)
	})
	return now
}

// A moment is a time, counted from when the set was opened.
type moment = timeline.Moment

const (
	maxAge moment = 100 * 365 * 24 * time.Hour // keeps the difference of two moments within a Duration

	firstSecond = 365 * 24 * 60 * 60 // the start of 1971, in Unix time
	lastSecond  = 1 << 33            // keeps nanoseconds within an int64

	minStep  = 100 * time.Millisecond // a smaller jump of the wall clock may be a pause between reading two clocks
	maxSteps = 16                     // how many steps of the wall clock are remembered
)

// A clock gives the present moment, which never goes back, and converts the host's times to
// moments. The set's lock guards latest.
type clock struct {
	calendar atomic.Pointer[calendar]
	latest   moment // the moment of the latest call of calibrate or set
}

// A calendar converts between times and moments, allowing for steps of the wall clock. It is
// never changed, so it can be used without the lock.
type calendar struct {
	opened time.Time // with a monotonic reading; zero once the host sets the time
	spans  []span    // each step of the wall clock adds a span
}

// A span is a stretch of the wall clock without a step, in Unix nanoseconds.
type span struct {
	from int64
	zero int64 // the time of the opening, by the wall clock of this span
}

func newClock() *clock {
	c, now := new(clock), time.Now()
	c.calendar.Store(&calendar{now, []span{{math.MinInt64, now.UnixNano()}}})
	return c
}

func (c *clock) now() moment {
	if cal := c.calendar.Load(); !cal.isSetByHost() {
		return time.Since(cal.opened)
	}
	return c.latest
}

// calibrate returns the present moment, and notes whether the wall clock has been stepped.
func (c *clock) calibrate() moment {
	if cal := c.calendar.Load(); !cal.isSetByHost() {
		t := time.Now()
		c.read(t.Sub(cal.opened), t.UnixNano())
	}
	return c.latest
}

// read takes what the wall clock shows at a moment, and begins a new span after a step.
func (c *clock) read(now moment, wall int64) {
	cal, zero := c.calendar.Load(), wall-int64(now)
	if time.Duration(zero-cal.zero()).Abs() >= minStep {
		// The step came after the latest reading, and a host may round its times down.
		from := zero + int64(c.latest-time.Second)
		kept := cal.spans[max(0, len(cal.spans)-maxSteps):]
		c.calendar.Store(&calendar{cal.opened, append(slices.Clone(kept), span{from, zero})})
	}
	c.latest = now
}

// set takes the host's time, and reports whether that time is valid.
func (c *clock) set(t time.Time) bool {
	cal := c.calendar.Load()
	if t.Unix() < firstSecond || t.Unix() > lastSecond || cal.isSetByHost() && cal.moment(&t) < c.latest {
		return false
	}
	if cal.isSetByHost() {
		c.latest = cal.moment(&t)
		return true
	}
	c.latest = c.now()
	c.calendar.Store(&calendar{spans: []span{{math.MinInt64, t.UnixNano() - int64(c.latest)}}})
	return true
}

// systemTime returns the system's time at a past moment, or now if the host sets the time.
func (c *clock) systemTime(m moment) time.Time {
	if cal := c.calendar.Load(); !cal.isSetByHost() {
		return cal.opened.Add(m)
	}
	return time.Now()
}

func (c *calendar) isSetByHost() bool { return c.opened.IsZero() }
func (c *calendar) zero() int64       { return c.spans[len(c.spans)-1].zero }

// time converts a moment by the present wall clock.
func (c *calendar) time(m moment) time.Time { return time.Unix(0, c.zero()).Add(m) }

// unixMilli returns what the wall clock showed at a moment, regardless of later steps.
func (c *calendar) unixMilli(m moment) int64 {
	i := len(c.spans) - 1
	for i > 0 && int64(m) < c.spans[i].from-c.spans[i].zero {
		i--
	}
	return time.Unix(0, c.spans[i].zero).Add(m).UnixMilli()
}

// moment returns t as a moment, or timeline.None if it is before 1971.
func (c *calendar) moment(t *time.Time) moment {
	if *t == (time.Time{}) { //nolint:staticcheck // most are zero, and with Equal this would not be inlined
		return timeline.None
	}
	return c.convert(*t)
}

func (c *calendar) convert(t time.Time) moment {
	switch second := t.Unix(); {
	case second < firstSecond:
		return timeline.None
	case second > lastSecond:
		return maxAge
	}
	return min(max(c.sinceOpening(t), -maxAge), maxAge)
}

func (c *calendar) sinceOpening(t time.Time) time.Duration {
	if isMonotonic := t != t.Round(0); isMonotonic && !c.isSetByHost() { // Equal would not tell the two apart
		return t.Sub(c.opened)
	}
	wall, i := t.UnixNano(), len(c.spans)-1
	for i > 0 && wall < c.spans[i].from {
		i--
	}
	return time.Duration(wall - c.spans[i].zero)
}
