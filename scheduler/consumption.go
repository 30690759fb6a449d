package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// What a job holds is on the meter of its queue. With accounts it is on the meters of its
// accounts instead, which flush into both their own counters and the queue's, so that the two
// always agree.

// startConsuming puts what e holds on the meters, unless the job has a host sum.
func (s *state) startConsuming(e *job, at moment) {
	if e.hasHostSum() {
		e.extras.unmetered = true
		return
	}
	s.addToMeters(e, +1, at)
}

// stopConsuming takes what e holds off the meters, and adds the consumption to the job's run.
func (s *state) stopConsuming(e *job, step *timeline.Step) {
	if e.extras != nil && e.extras.unmetered {
		return
	}
	s.addToMeters(e, -1, step.Released)
	if s.runOutcomes && step.HeldFor > 0 {
		s.extrasOf(e).run.AddAmounts(e.amount(), step.HeldFor)
	}
}

// backdate counts that e has held its resources for d longer than was known.
func (s *state) backdate(e *job, d time.Duration) {
	if e.extras == nil || !e.extras.unmetered {
		s.addToMeters(e, +1, 0)
		s.addToMeters(e, -1, d)
	}
}

func (s *state) addToMeters(e *job, sign int64, at moment) {
	if !s.accounts {
		e.queue.meter.Add(e.amount(), sign, at)
		return
	}
	for i := range e.extras.contributions {
		if c := &e.extras.contributions[i]; c.kind == byAccount {
			c.meter.Add(&c.resources, sign, at)
		}
	}
}

// flushMeters brings the consumption counters of a queue and its accounts up to now.
func (q *queue) flushMeters(now moment) {
	q.counts().noteFullChange()
	q.meter.Flush(now, &q.inventory)
	for account := range q.breakdowns[byAccount].all {
		account.meter.Flush(now, &account.inventory, &q.inventory)
	}
}

// limitMeters flushes the meters of e if they remember too many resources. Otherwise they
// would grow without bound in a process that never collects.
func (s *state) limitMeters(e *job, now moment) {
	q := e.queue
	if q.meter.NeedsFlush(&q.inventory) {
		q.meter.Flush(now, &q.inventory)
	}
	for _, c := range e.contributions() {
		c.limitMeter(q, now)
	}
}

func (t *subtally) limitMeter(q *queue, now moment) {
	if t.meter.NeedsFlush(&t.inventory) {
		t.meter.Flush(now, &t.inventory, &q.inventory)
	}
}

// A meterOwner names a queue, or an account in a queue by the account's key.
type meterOwner struct{ queue, account string }

// overcounts keeps the meters of queues and accounts that ended with an overcount (see
// [ledger.Meter]), until they open again. Without it, the overcount of a user who runs one job
// now and then would never be subtracted from later consumption.
type overcounts map[meterOwner]ledger.Meter

// Past maxOvercounts an arbitrary meter is dropped, and its overcount stays in the counters.
const maxOvercounts = 10_000

// keep takes over a meter that has an overcount. The meter has been flushed, and nothing is
// held on it.
func (d overcounts) keep(of meterOwner, m *ledger.Meter) {
	if !m.HasOvercount() {
		return
	}
	for other := range d {
		if len(d) < maxOvercounts {
			break
		}
		delete(d, other)
	}
	d[of], *m = *m, ledger.Meter{}
}

// resume gives a new meter the overcount that was kept for its owner, if any.
func (d overcounts) resume(of meterOwner, m *ledger.Meter) {
	if kept, ok := d[of]; ok {
		*m = kept
		delete(d, of)
	}
}
