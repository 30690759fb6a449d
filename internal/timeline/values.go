package timeline

import (
	"math"
	"time"
)

// A Moment is a time, counted from when the set was opened. What lies before
// that is history: an earlier process has counted it.
type Moment = time.Duration

// None stands for a moment that is not known, or a duration that was not measured.
// It is before every Moment.
const None Moment = math.MinInt64

// Times holds the host's own times of a job. None means "at the time of the report".
type Times struct {
	Submitted, WaitingSince, PendingSince, Placed, Started, ResizedAt, Requeued, Ended Moment
}

// NoTimes returns Times of which none is known.
func NoTimes() Times { return Times{None, None, None, None, None, None, None, None} }

// Latest returns the latest of the times, or None.
func (t *Times) Latest() Moment {
	return max(t.Submitted, t.WaitingSince, t.PendingSince, t.Placed, t.Started, t.ResizedAt, t.Requeued, t.Ended)
}

// A Report is what one call of the host's says of a job.
type Report struct {
	Times
	Class Class

	Asks    bool // the job asks for more than its resources
	Resized bool // it holds something else than before, or for someone else
	Partial bool // the report does not say what the job asks for
	Silent  bool // only consumption is to be counted

	placementCounted bool // the wait that its placement ends is not to be counted again
	requeueImplied   bool // Requeued is not the host's own
}

// A Step is what one change of class means for the figures. Its fields take
// effect in their order.
type Step struct {
	// Earlier is for how long the job had held what it holds before that was known.
	Earlier time.Duration

	// Released is when the job stopped consuming what it held, or None. HeldFor is how
	// long it had held that. Unlike consumption, that time may begin in history.
	Released Moment
	HeldFor  time.Duration

	Requeued bool

	To    Class
	Taken Moment // when the job began to consume what it holds now, or None

	Wait, Start, Run time.Duration // the samples, or None
	Ended            bool
}

// emptyStep is one in which nothing happens.
var emptyStep = Step{Released: None, Taken: None, Wait: None, Start: None, Run: None}

// MaxSteps is the most steps that one report can show.
const MaxSteps = 3

// known returns m, or otherwise if that is None.
func known(m, otherwise Moment) Moment {
	if m == None {
		return otherwise
	}
	return m
}

// between returns the duration from one moment to another, or 0 if the host's
// clocks make it negative.
func between(from, to Moment) time.Duration { return max(to-from, 0) }
