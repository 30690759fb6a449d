package scheduler

import (
	"time"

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
	if s.runOutcomes && step.HeldFor > 0 {
		s.extrasOf(e).run.AddAmounts(e.amount(), step.HeldFor)
	}
}

// backdate counts that e had held what it holds for some time before that was known.
func (s *state) backdate(e *job, d time.Duration) {
	if e.extras == nil || !e.extras.unmetered {
		s.meter(e, +1, 0)
		s.meter(e, -1, d)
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
	q.counts().changeAll()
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
		k.limitMeter(q, now)
	}
}

func (t *subtally) limitMeter(q *queue, now moment) {
	if t.meter.Crowded(&t.inventory) {
		t.meter.Pay(now, &t.inventory, &q.inventory)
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
