package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/list"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// PlacementObserved says that a live job holds a part, such as a container, beside what
// the job's own report says. Repeating it changes nothing, and another Placement resizes
// or moves the part. It takes constant time, however many parts the job has.
//
// The part is allocated from this call on, in any state of the job, and does not change
// that state. It lasts until [Scheduler.PlacementEnded], or until the job gives up its
// resources, ends or is removed. For a job with [Job.Consumed], only that sum counts as consumed.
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

// PlacementEnded ends a part. With [WithRunOutcomes], what the part has consumed is
// booked under outcome, which is a waiting, held or terminal state. The job goes on, and
// counts no ending or requeue. For an unknown part, the call is counted as ignored.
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
		s.postPart(e, p, -1, now)
		s.book(e.queue, &p.run, in)
		s.dropPart(e, p)
		s.resumParts(e, true)
	})
}

// A part is in the levels and on the meters by itself, so that neither its own
// changes nor its job's reports take time for the other parts.
type part struct {
	list.Links[part] // in its job
	id               string
	placement
	account stake              // with accounts
	since   moment             // when it was last posted
	run     ledger.Consumption // until then
}

type partKey struct {
	job *job
	id  string
}

// parts holds the parts of one job.
type parts struct {
	all     list.List[part, *part]
	totals  ledger.Totals
	sum     ledger.Amounts // the value of totals
	places  map[place]int  // how many parts are in each
	metered bool           // the job has no sum of its host's
}

type place struct {
	node *node
	pool string
}

func (e *job) hasParts() bool {
	return e.extras != nil && e.extras.parts != nil && e.extras.parts.all.First() != nil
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
		s.postPart(e, p, -1, now)
		s.freePlacement(e.queue, &p.placement)
	}
	p.placement, x.parts.metered = placed, !x.hasSum
	s.postPart(e, p, +1, now)
	s.journalPart(e, p, now, journal.Open, absent)
	s.resumParts(e, true)
	s.limitMeters(e, now)
}

// postPart adds a part to the levels and meters if sign is 1, and takes it out again if sign is -1.
func (s *state) postPart(e *job, p *part, sign int64, at moment) {
	q, x := e.queue, e.extras
	q.allocated.Add(&p.resources, sign)
	p.node.post(&p.resources, sign)
	x.parts.post(p, sign)
	if x.parts.metered && sign < 0 && s.runOutcomes {
		p.run.AddAmounts(&p.resources, at-p.since)
	}
	p.since = at
	if !s.accounts {
		if x.parts.metered {
			q.meter.Add(&p.resources, sign, at)
		}
		e.postPartUse(p, sign)
		return
	}

	k := &p.account
	if sign > 0 {
		k.subtally = s.acquireForJob(q, byAccount, x.user, x.priority, x.project, p.pool)
		k.resources = k.inventory.Copy(&p.resources)
		k.limitMeter(q, at)
	}
	k.allocated.Add(&k.resources, sign)
	e.postPartUse(p, sign)
	if x.parts.metered {
		k.meter.Add(&k.resources, sign, at)
	}
	if sign < 0 {
		s.dropStake(q, k)
	}
}

func (ps *parts) post(p *part, sign int64) {
	ps.totals.Add(&p.resources, sign)
	at := place{p.node, p.pool}
	if n := ps.places[at] + int(sign); n > 0 {
		ps.places[at] = n
	} else {
		delete(ps.places, at)
	}
}

// postParts is postPart for all the parts of a job that changes its queue, its account
// or how it is measured.
func (s *state) postParts(e *job, sign int64, now moment) {
	ps := e.extras.parts
	if sign > 0 {
		ps.metered = !e.extras.hasSum
	}
	for p := ps.all.First(); p != nil; p = p.Next() {
		switch {
		case sign > 0:
			s.postPart(e, p, sign, now)
			s.journalPart(e, p, now, journal.Open, absent)
		case e.extras.hasSum: // from now on only the host's sum counts
			s.journalPart(e, p, now, journal.Left, absent)
			s.postPart(e, p, sign, now)
		default:
			s.journalPart(e, p, now, journal.GoesOn, absent)
			s.postPart(e, p, sign, now)
		}
	}
}

// resumParts brings the sum of a job's parts up to date, and with it the job's stall.
// isPosted says that the job is in the levels.
func (s *state) resumParts(e *job, isPosted bool) {
	x, inventory := e.extras, &e.queue.inventory
	inventory.Replace(&x.parts.sum, inventory.StoreTotals(&x.parts.totals))
	if x.stall == "" {
		return
	}
	k := &x.stakes[len(x.stakes)-1]
	if isPosted {
		k.allocated.Add(&k.resources, -1)
		defer k.allocated.Add(&k.resources, +1)
	}
	k.inventory.Replace(&k.resources, e.copyOfHoldings(&k.inventory))
}

// copyOfHoldings returns all that a job with resources holds, in the terms of an Inventory.
func (e *job) copyOfHoldings(in *ledger.Inventory) ledger.Amounts {
	all := in.Copy(e.amount())
	if e.hasParts() {
		in.Add(&all, &e.extras.parts.sum)
	}
	return all
}

// dropPart forgets a part that is in no level.
func (s *state) dropPart(e *job, p *part) {
	s.freePlacement(e.queue, &p.placement)
	e.extras.parts.all.Remove(p)
	delete(s.parts, partKey{e, p.id})
	p.run.Reset()
	*p = part{run: p.run}
	s.spareParts.Put(p)
}

// endParts ends the parts that are left when a step ends the job or its run. A step that
// is not the last leaves the parts that came with it or after it to the next run.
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

// endPartsAt ends the parts that were last posted no later than newest, and adds what
// they have consumed to the run of their job, which is in no level.
func (s *state) endPartsAt(e *job, at, newest moment, ending journal.Ending, outcome index) {
	if !e.hasParts() {
		return
	}
	for p := e.extras.parts.all.First(); p != nil; {
		next := p.Next()
		if p.since <= newest {
			s.journalPart(e, p, at, ending, outcome)
			s.postPart(e, p, -1, max(at, p.since))
			e.extras.run.Add(&p.run)
			s.dropPart(e, p)
		}
		p = next
	}
	s.resumParts(e, false)
}
