package timeline

import (
	"math"
	"time"
)

// A Moment is a time, counted from when the set was opened. A negative Moment is history,
// which an earlier process has counted.
type Moment = time.Duration

// None stands for a moment that is not known, or a duration that was not measured.
// It is before every Moment.
const None Moment = math.MinInt64

// Times holds the host's own times of a job. None means "at the time of the report".
type Times struct {
	Submitted, WaitingSince, PendingSince, Placed, Started, ResizedAt, Requeued, Ended Moment
}

// NoTimes returns Times that are all None.
func NoTimes() Times { return Times{None, None, None, None, None, None, None, None} }

// Latest returns the latest of the times, or None.
func (t *Times) Latest() Moment {
	return max(t.Submitted, t.WaitingSince, t.PendingSince, t.Placed, t.Started, t.ResizedAt, t.Requeued, t.Ended)
}

// A Report is what one call from the host says of a job.
type Report struct {
	Times
	Class Class

	Asks    bool // the job asks for more than its resources
	Resized bool // its resources, queue or account differ from those that it held
	Partial bool // the report does not say what the job asks for
	Silent  bool // only consumption is to be counted

	placementCounted bool // the wait before Placed has been counted
	requeueImplied   bool // Requeued was inferred, and not given by the host
}

// A Step is what one change of class means for the figures. Its fields take
// effect in their order.
type Step struct {
	// Earlier is how much longer the job has held its resources than was known.
	Earlier time.Duration

	// Released is when the job stopped consuming its previous resources, or None. HeldFor
	// is how long it had held them. Unlike consumption, HeldFor includes history.
	Released Moment
	HeldFor  time.Duration

	Requeued bool

	To    Class
	Taken Moment // when the job began to consume what it holds now, or None

	Wait, Start, Run time.Duration // the samples, or None
	Ended            bool
}

// emptyStep is a Step in which nothing happens.
var emptyStep = Step{Released: None, Taken: None, Wait: None, Start: None, Run: None}

// MaxSteps is the most steps that one report can show.
const MaxSteps = 3

// orElse returns m, or otherwise if m is None.
func orElse(m, otherwise Moment) Moment {
	if m == None {
		return otherwise
	}
	return m
}

// between returns the duration from one moment to another, or 0 if the host's
// clocks make it negative.
func between(from, to Moment) time.Duration { return max(to-from, 0) }
