package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// What a job holds is on the meter of its queue, or with accounts on the meters of
// its accounts. Those pay into the queue's counters too, so the two always agree.

// take starts the consumption of what e holds, unless its host sums that up.
func (s *state) take(e *job, at moment) {
	if e.hasHostSum() {
		e.extras.unmetered = true
		return
	}
	s.meter(e, +1, at)
}

// release stops the consumption of what e holds, and adds to the sum of its run.
func (s *state) release(e *job, step *timeline.Step) {
	if e.extras != nil && e.extras.unmetered {
		return
	}
	s.meter(e, -1, step.Released)
	if s.runOutcomes && step.RunPart > 0 {
		s.extrasOf(e).run.AddAmounts(e.amount(), step.RunPart)
	}
}

func (s *state) meter(e *job, sign int64, at moment) {
	if !s.accounts {
		e.queue.meter.Add(e.amount(), sign, at)
		return
	}
	for i := range e.extras.stakes {
		if k := &e.extras.stakes[i]; k.kind == byAccount {
			k.meter.Add(&k.resources, sign, at)
		}
	}
}

// pay brings the counters of consumption of a queue and its accounts up to now.
func (q *queue) pay(now moment) {
	q.meter.Pay(now, &q.inventory)
	for account := range q.breakdowns[byAccount].all {
		account.meter.Pay(now, &account.inventory, &q.inventory)
	}
}

// limitMeters keeps the meters of e from gathering resource names without bound
// where nothing is collected.
func (s *state) limitMeters(e *job, now moment) {
	q := e.queue
	if q.meter.Crowded(&q.inventory) {
		q.meter.Pay(now, &q.inventory)
	}
	for _, k := range e.stakes() {
		if k.meter.Crowded(&k.inventory) {
			k.meter.Pay(now, &k.inventory, &q.inventory)
		}
	}
}

// A debtor is a queue, or an account by its key.
type debtor struct{ queue, account string }

// debts keeps the meters of those that ended in debt, until they open again. A queue
// or a user that runs one job now and then would else never work off a late ending.
type debts map[debtor]ledger.Meter

const maxDebts = 10_000

// keep takes a meter that has paid, and on which nothing is held, if it is in debt.
func (d debts) keep(of debtor, m *ledger.Meter) {
	if !m.InDebt() {
		return
	}
	for other := range d {
		if len(d) < maxDebts {
			break
		}
		delete(d, other)
	}
	d[of], *m = *m, ledger.Meter{}
}

// resume gives an unused meter the debt that was kept, if there is one.
func (d debts) resume(of debtor, m *ledger.Meter) {
	if kept, ok := d[of]; ok {
		*m = kept
		delete(d, of)
	}
}

// A gain is the rise of a host's own sum, while its report is being posted.
type gain struct {
	ledger.Consumption
	pending bool // it is to be counted as consumed
	ofRun   bool // it is yet to be added to a run
}

// readHostSum sets state.gain from r, before the timeline of e has seen that.
func (s *state) readHostSum(e *job, r *report) {
	s.gain.pending, s.gain.ofRun = false, false
	if r.consumed == nil || !e.hasHostSum() && e.timeline.IsOldEnding(&r.Report) {
		return
	}
	x := s.extrasOf(e)
	s.gain.Reset()
	x.hostSum.Follow(r.consumed, &s.gain.Consumption)
	s.gain.ofRun = x.hasSum || !e.timeline.HasConsumed()
	s.gain.pending = x.hasSum || s.gain.ofRun && !e.timeline.BeginsInHistory(&r.Report)
	x.hasSum = true
}

// addGainToRun gives state.gain to the first run that a report shows.
func (s *state) addGainToRun(e *job) {
	if s.gain.ofRun && s.runOutcomes {
		e.extras.run.Add(&s.gain.Consumption)
	}
	s.gain.ofRun = false
}

// creditHostSum counts state.gain for e, once that has the contents of its report.
func (s *state) creditHostSum(e *job) {
	if e.timeline.InRun() {
		s.addGainToRun(e)
	}
	switch {
	case !s.gain.pending:
	case s.accounts:
		e.extras.ownAccount().meter.Credit(&s.gain.Consumption)
	default:
		e.queue.meter.Credit(&s.gain.Consumption)
	}
}
