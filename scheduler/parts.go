package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/list"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// PlacementObserved says that a live job holds a part, such as a container, in addition to
// what the job's own report says. Repeating the call changes nothing, and a different
// Placement resizes or moves the part. It takes constant time, however many parts the job has.
//
// The part is allocated from this call on, in any state of the job, and does not change that
// state. The part lasts until [Scheduler.PlacementEnded], or until the job gives up its
// resources, ends or is removed. For a job with [Job.Consumed], only that sum counts as
// consumed.
func (sc *Scheduler[S]) PlacementObserved(jobID, partID string, p Placement) {
	sc.do(func(s *state) {
		if !s.Check(partID != "" && s.validator.Valid(&p.Resources)) {
			return
		}
		e, _ := s.jobs.Find(jobID)
		if e == nil || !e.live() {
			s.Ignore(core.UnknownID)
			return
		}
		if known := s.parts[partKey{e, partID}]; known == nil || !s.isPlacement(&known.placement, &p) {
			s.setPart(e, known, partID, &p, s.clock.now())
		}
	})
}

// PlacementEnded ends a part. With [WithRunOutcomes], what the part has consumed is counted
// under outcome, which is a waiting, held or terminal state. The job goes on, and counts no
// ending or requeue. For an unknown part, the call is counted as ignored.
func (sc *Scheduler[S]) PlacementEnded(jobID, partID string, outcome S) {
	sc.do(func(s *state) {
		in := sc.index(outcome)
		if !s.Check(s.isOutcome(in)) {
			return
		}
		e, _ := s.jobs.Find(jobID)
		p := s.parts[partKey{e, partID}]
		if p == nil {
			s.Ignore(core.UnknownID)
			return
		}
		now := s.clock.now()
		s.journalPart(e, p, now, journal.Noticed, in)
		s.addPartToLevels(e, p, -1, now)
		s.countOutcome(e.queue, &p.run, in)
		s.dropPart(e, p)
		s.updateSumOfParts(e, true)
	})
}

// A part is added to the levels and the meters apart from its job. So a change of one part, or
// a report of the job, does not have to visit the other parts.
type part struct {
	list.Links[part] // in its job
	id               string
	placement
	account contribution       // only with accounts
	since   moment             // when it was last added to the levels
	run     ledger.Consumption // what it had consumed by then
}

type partKey struct {
	job *job
	id  string
}

// parts holds the parts of one job.
type parts struct {
	all     list.List[part, *part]
	totals  ledger.Totals
	sum     ledger.Amounts // a copy of totals, as Amounts
	places  map[place]int  // how many parts are in each place
	metered bool           // the parts are on the meters, since the job has no host sum
}

type place struct {
	node *node
	pool string
}

func (e *job) hasParts() bool {
	return e.extras != nil && e.extras.parts != nil && e.extras.parts.all.First() != nil
}

// allParts yields the parts of e. The loop body may drop the part that it is given.
func (e *job) allParts(yield func(*part) bool) {
	if !e.hasParts() {
		return
	}
	for p := e.extras.parts.all.First(); p != nil; {
		next := p.Next()
		if !yield(p) {
			return
		}
		p = next
	}
}

// setPart gives a part its Placement. p is nil for a new part.
func (s *state) setPart(e *job, p *part, id string, to *Placement, now moment) {
	x := s.extrasOf(e)
	if x.parts == nil {
		x.parts = &parts{places: map[place]int{}}
	}
	placed := s.newPlacement(e.queue, to)
	if p == nil {
		p = s.spareParts.Get()
		p.id, s.parts[partKey{e, id}] = id, p
		x.parts.all.PushBack(p)
	} else {
		s.journalPart(e, p, now, journal.GoesOn, absent)
		s.addPartToLevels(e, p, -1, now)
		s.freePlacement(e.queue, &p.placement)
	}
	p.placement, x.parts.metered = placed, !x.hasSum
	s.addPartToLevels(e, p, +1, now)
	s.journalPart(e, p, now, journal.Open, absent)
	s.updateSumOfParts(e, true)
	s.limitMeters(e, now)
}

// addPartToLevels adds a part to the levels and the meters, or subtracts it.
func (s *state) addPartToLevels(e *job, p *part, sign int64, at moment) {
	q, x := e.queue, e.extras
	q.allocated.Add(&p.resources, sign)
	p.node.addHolder(&p.resources, sign)
	x.parts.add(p, sign)
	if x.parts.metered && sign < 0 && s.runOutcomes {
		p.run.AddAmounts(&p.resources, at-p.since)
	}
	p.since = at
	if !s.accounts {
		if x.parts.metered {
			q.meter.Add(&p.resources, sign, at)
		}
		e.addPartUse(p, sign)
		return
	}

	c := &p.account
	if sign > 0 {
		c.subtally = s.acquireForJob(q, byAccount, x.user, x.priority, x.project, p.pool)
		c.resources = c.inventory.Copy(&p.resources)
		c.limitMeter(q, at)
	}
	c.allocated.Add(&c.resources, sign)
	e.addPartUse(p, sign)
	if x.parts.metered {
		c.meter.Add(&c.resources, sign, at)
	}
	if sign < 0 {
		s.dropContribution(q, c)
	}
}

func (ps *parts) add(p *part, sign int64) {
	ps.totals.Add(&p.resources, sign)
	at := place{p.node, p.pool}
	if n := ps.places[at] + int(sign); n > 0 {
		ps.places[at] = n
	} else {
		delete(ps.places, at)
	}
}

// addPartsToLevels is addPartToLevels for all parts of a job. It is called around a change of
// the job's queue or owner, and around its first host sum.
func (s *state) addPartsToLevels(e *job, sign int64, now moment) {
	if sign > 0 {
		e.extras.parts.metered = !e.extras.hasSum
	}
	for p := range e.allParts {
		switch {
		case sign > 0:
			s.addPartToLevels(e, p, sign, now)
			s.journalPart(e, p, now, journal.Open, absent)
		case e.extras.hasSum: // from now on only the host sum counts
			s.journalPart(e, p, now, journal.Left, absent)
			s.addPartToLevels(e, p, sign, now)
		default:
			s.journalPart(e, p, now, journal.GoesOn, absent)
			s.addPartToLevels(e, p, sign, now)
		}
	}
}

// updateSumOfParts brings parts.sum up to date, and the job's contribution to its stall.
// isInLevels says whether the job is in the levels at present.
func (s *state) updateSumOfParts(e *job, isInLevels bool) {
	x, inventory := e.extras, &e.queue.inventory
	inventory.Replace(&x.parts.sum, inventory.StoreTotals(&x.parts.totals))
	if x.stall == "" {
		return
	}
	c := &x.contributions[len(x.contributions)-1]
	if isInLevels {
		e.queue.noteChange(c.subtally)
		c.allocated.Add(&c.resources, -1)
		defer c.allocated.Add(&c.resources, +1)
	}
	c.inventory.Replace(&c.resources, e.copyOfHoldings(&c.inventory))
}

// copyOfHoldings copies all that e holds, with its parts, into an Inventory.
func (e *job) copyOfHoldings(in *ledger.Inventory) ledger.Amounts {
	all := in.Copy(e.amount())
	if e.hasParts() {
		in.Add(&all, &e.extras.parts.sum)
	}
	return all
}

// dropPart forgets a part that is out of the levels.
func (s *state) dropPart(e *job, p *part) {
	s.freePlacement(e.queue, &p.placement)
	e.extras.parts.all.Remove(p)
	delete(s.parts, partKey{e, p.id})
	p.run.Reset()
	*p = part{run: p.run}
	s.spareParts.Put(p)
}

// endParts ends the remaining parts of a job if a step ends the job or its run. If more steps
// follow, the parts that were added at or after the time of the step belong to the next run,
// and stay.
func (s *state) endParts(e *job, r *report, step *timeline.Step, to index, isLast bool, now moment) {
	at, newest := step.Released, now
	switch {
	case step.To.Holds():
		return
	case at == timeline.None && step.To != timeline.Terminal:
		return
	case at == timeline.None:
		at = endOf(r, now)
	case !isLast:
		newest = at - 1
	}
	s.endPartsAt(e, at, newest, journal.Noticed, to) // not Dated, since another process may have seen a part end earlier
}

// endPartsAt ends the parts whose since is no later than newest, and adds what they have
// consumed to the job's run. The job must be out of the levels.
func (s *state) endPartsAt(e *job, at, newest moment, ending journal.Ending, outcome index) {
	if !e.hasParts() {
		return
	}
	for p := range e.allParts {
		if p.since <= newest {
			s.journalPart(e, p, at, ending, outcome)
			s.addPartToLevels(e, p, -1, max(at, p.since))
			e.extras.run.Add(&p.run)
			s.dropPart(e, p)
		}
	}
	s.updateSumOfParts(e, false)
}
