package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// This file turns the steps of a job's timeline into entries for the usage record. Unlike
// the counters, the record also takes the time before the set was opened.

// WithUsage keeps a record of what each job holds, through a *usage.Recorder that serves
// no other set. It implies [WithAccounts]. A nil recorder changes nothing.
//
// A call that changes what a job holds then allocates, but it never waits for the store.
func WithUsage(recorder journal.Linked) Option {
	return func(c *config) {
		if j := journal.Of(recorder); j != nil {
			c.journal, c.accounts = j, true
		}
	}
}

const (
	// mostAhead is how far a job's own time may be ahead of the set's clock, and still be recorded.
	mostAhead = 5 * time.Minute

	// undatedSlack is how far apart two processes may see a run begin that has no time of its own.
	undatedSlack = time.Minute
)

// journalSet is a Scheduler as its Journal sees it.
type journalSet struct{ do func(func(*state)) }

func (set journalSet) Watch() { set.do((*state).journalWatched) }

func (set journalSet) Restate(turn int) (more bool) {
	set.do(func(s *state) {
		now := s.clock.calibrate()
		more = s.jobs.Visit(turn, func(e *job) { s.restate(e, now) })
	})
	return more
}

func (s *state) journalWatched() {
	if s.journal.IsPolled() {
		return
	}
	now := s.clock.calibrate()
	if !s.wasWatched {
		s.wasWatched = true
		s.journal.Watched(s.milli(0))
	}
	s.journal.Watched(s.milli(now))
}

func (s *state) restate(e *job, now moment) {
	if !e.live() || e.hasHostSum() {
		return
	}
	if e.timeline.Class().Holds() {
		entry := s.openEntry(e, e.timeline.HoldsSince(), now)
		if e.timeline.Class() == timeline.Active {
			entry.From = min(entry.From, entry.Joins)
		}
		entry.Restated = true
		s.journal.Add(entry)
	}
	if e.hasParts() {
		for p := e.extras.parts.all.First(); p != nil; p = p.Next() {
			entry := s.partEntry(e, p, now)
			entry.Restated = true
			s.journal.Add(entry)
		}
	}
}

func (s *state) milli(m moment) int64 { return s.clock.calendar.Load().unixMilli(m) }

func (s *state) outcome(state index) journal.Outcome {
	return journal.NewOutcome(s.names[state], state < s.terminal)
}

// An entering keeps what the journal needs of one report, since Advance changes the report.
type entering struct {
	timeline.Times
	placed  moment // the job's placement before the report, if it was active
	isFirst bool   // the job was not live
	hasSum  bool   // the report has a host's sum that is in no entry yet
	stepped bool   // the report has led to a step; a repeated ending leads to none
	changed bool   // the job has taken resources, or is known to have held them for longer
}

// placement returns when the run that the report may end was placed.
func (in *entering) placement() moment {
	if in.placed != timeline.None {
		return in.placed
	}
	return in.Placed
}

// journalPast enters the runs that were over when a job is first seen, and which its
// timeline may leave out. It comes before Advance.
func (s *state) journalPast(e *job, r *report, now moment) entering {
	in := entering{Times: r.Times, isFirst: !e.live(), hasSum: r.consumed != nil, placed: timeline.None}
	if e.timeline.Class() == timeline.Active {
		in.placed = e.timeline.Placed()
	}
	if !in.isFirst {
		return in
	}
	requeued, placed := r.Requeued, r.Placed
	if requeued == timeline.None && r.Class <= timeline.Held && placed != timeline.None && r.WaitingSince > placed {
		requeued = r.WaitingSince
	}
	if requeued != timeline.None && requeued <= now+mostAhead {
		back := r.state
		if r.Class > timeline.Held {
			back = firstWaiting
		}
		entry := s.listedEntry(e.id, r, placed, requeued, back)
		if in.hasSum && placed < requeued && !r.Class.Holds() {
			entry.Sum = s.sumOf(r, r.pool, placed != timeline.None)
		} else if in.hasSum {
			entry.Sum = new(journal.Sum)
		}
		s.journal.Add(entry)
	}
	if placed < requeued {
		placed = timeline.None
	}
	isLeftOut := e.timeline.IsOldEnding(&r.Report) || placed == timeline.None
	if r.Class == timeline.Terminal && r.Ended != timeline.None && isLeftOut && !e.hasHostSum() {
		entry := s.listedEntry(e.id, r, placed, ownTime(r.Ended, now), r.state)
		if in.hasSum {
			entry.Sum, in.hasSum = s.sumOf(r, r.pool, placed != timeline.None), false
		}
		s.journal.Add(entry)
	}
	return in
}

// ownTime returns at, a time of the job's own, or now if at is too far ahead.
func ownTime(at, now moment) moment {
	if at > now+mostAhead {
		return now
	}
	return at
}

// listedEntry returns the entry of a run that r says is over. Its start may be unknown.
func (s *state) listedEntry(id string, r *report, placed, until moment, outcome index) *journal.Entry {
	entry := &journal.Entry{
		Job: id, Name: cut(r.name, maxName), Owner: journal.Owner{Queue: r.queue, Project: r.project, User: r.user, Priority: r.priority},
		From: s.milli(until), Until: s.milli(until), Ending: journal.Listed, Outcome: s.outcome(outcome),
	}
	if r.Submitted != timeline.None {
		entry.Joins = min(s.milli(r.Submitted), entry.From)
	}
	if placed != timeline.None && placed <= until {
		entry.From, entry.Joins = s.milli(placed), s.milli(placed)
	}
	for i := range r.placements {
		entry.Hold(r.placements[i].Pool, &r.placements[i].Resources)
	}
	if len(r.placements) == 0 {
		entry.Hold(r.pool, &r.resources)
	}
	return entry
}

// journalStep enters the resources that e releases in a step. e still has its contents from
// before the step. withSum says that the report's sum belongs to the run that the step may end.
func (s *state) journalStep(e *job, r *report, in *entering, step *timeline.Step, to index, withSum bool, now moment) {
	in.stepped, in.changed = true, in.changed || step.Taken != timeline.None || step.Earlier > 0
	if step.Released == timeline.None || step.To.Holds() && e.extras.unmetered {
		return
	}
	from, until, ending := step.Released-step.HeldFor, step.Released, journal.Noticed
	own := in.Requeued
	if step.To == timeline.Terminal {
		own = in.Ended
	}
	switch {
	case step.To.Holds():
		ending = journal.GoesOn
	case own != timeline.None && until == min(max(own, from, 0), now): // the counters cannot go back, but the record can
		until, ending = ownTime(own, now), journal.Dated
	case until < now:
		ending = journal.Dated
	case in.isFirst && from < 0:
		until, ending = from, journal.Left
	}
	if placed := in.placement(); from < placed && placed <= from+mostAhead && (from == now || !s.has(timeline.Reserved)) {
		from = placed // the cluster's clock is ahead of the set's
	}
	if ending == journal.Dated && !e.extras.unmetered && in.placed != timeline.None && from < in.Placed && in.placed < in.Placed && in.Placed < in.Requeued {
		missed := s.entryOf(e, from, in.Placed, journal.Noticed) // the report dates the requeue of a later run, so this run's end was missed
		missed.Outcome, from = s.outcome(firstWaiting), in.Placed
		s.journal.Add(missed)
	}
	entry := s.entryOf(e, min(from, until), until, ending)
	if ending != journal.GoesOn {
		entry.Outcome = s.outcome(to)
		if in.hasSum && withSum {
			s.addSum(entry, e, r)
			in.hasSum = false
		} else if e.extras.unmetered {
			entry.Sum = new(journal.Sum)
		}
	}
	s.journal.Add(entry)
}

// journalPresent enters what e holds once all the steps of a report are posted.
func (s *state) journalPresent(e *job, r *report, in *entering, now moment) {
	class := e.timeline.Class()
	switch {
	case in.hasSum && (class.Holds() || in.stepped && (in.isFirst || !class.Live()) || !s.rise.IsZero()):
		entry := s.entryOf(e, now, now, journal.Open)
		if class == timeline.Terminal {
			ended := s.milli(e.timeline.EndedAt())
			entry.From, entry.Until, entry.Ending, entry.Outcome = ended, ended, journal.Listed, s.outcome(r.state)
		} else if !class.Holds() {
			entry.Ending = journal.GoesOn
		}
		s.addSum(entry, e, r)
		s.journal.Add(entry)
	case in.changed && class.Holds() && !e.extras.unmetered:
		from := e.timeline.HoldsSince()
		if from == now && class == timeline.Active && in.Placed > now {
			from = ownTime(in.Placed, now)
		}
		entry := s.openEntry(e, from, max(from, now))
		if in.Placed == timeline.None {
			entry.Joins = min(entry.Joins, entry.From-undatedSlack.Milliseconds())
		}
		s.journal.Add(entry)
	}
}

// journalLeft enters that e is taken out without an ending.
func (s *state) journalLeft(e *job, step *timeline.Step) {
	if s.journal != nil && !e.extras.unmetered {
		s.journal.Add(s.entryOf(e, step.Released-step.HeldFor, step.Released, journal.Left))
	}
}

func (s *state) openEntry(e *job, from, now moment) *journal.Entry {
	entry := s.entryOf(e, from, now, journal.Open)
	entry.Joins = min(entry.From, s.milli(e.timeline.Since()))
	return entry
}

func (s *state) entryOf(e *job, from, until moment, ending journal.Ending) *journal.Entry {
	x, entry := e.extras, s.emptyEntry(e, from, until, ending)
	if !x.byPlacements {
		addHold(entry, x.pool, &e.resources)
		return entry
	}
	for i := range x.placements {
		addHold(entry, x.placements[i].pool, &x.placements[i].resources)
	}
	return entry
}

func (s *state) emptyEntry(e *job, from, until moment, ending journal.Ending) *journal.Entry {
	x := e.extras
	return &journal.Entry{
		Job: e.id, Name: x.name, Owner: journal.Owner{Queue: e.queue.name, Project: x.project, User: x.user, Priority: x.priority},
		From: s.milli(from), Joins: s.milli(from), Until: s.milli(until), Ending: ending,
	}
}

func addHold(entry *journal.Entry, pool string, amounts *ledger.Amounts) {
	var r instrument.Resources
	amounts.AddRealTo(&r)
	entry.Hold(pool, &r)
}

// partEntry returns the entry of a part that goes on.
func (s *state) partEntry(e *job, p *part, until moment) *journal.Entry {
	entry := s.emptyEntry(e, min(p.since, until), until, journal.Open)
	entry.Part, entry.Joins = p.id, entry.From-undatedSlack.Milliseconds()
	if e.timeline.Class().Holds() {
		entry.Joins = min(entry.Joins, s.milli(e.timeline.Since()))
	}
	addHold(entry, p.pool, &p.resources)
	return entry
}

// journalPart enters a part up to a moment, unless its job has a host's sum. outcome may be absent.
func (s *state) journalPart(e *job, p *part, until moment, ending journal.Ending, outcome index) {
	if s.journal == nil || !e.extras.parts.metered {
		return
	}
	entry := s.partEntry(e, p, until)
	if entry.Ending = ending; outcome != absent {
		entry.Outcome = s.outcome(outcome)
	}
	s.journal.Add(entry)
}

// addSum gives an entry of e the sum of r, which counts from the job's latest placement.
func (s *state) addSum(entry *journal.Entry, e *job, r *report) {
	placed := e.timeline.Placed()
	if placed != timeline.None {
		entry.From = min(s.milli(placed), entry.Until)
	}
	entry.Sum = s.sumOf(r, e.extras.pool, placed != timeline.None)
	entry.Sum.BeganAgain = s.rise.beganAgain
}

func (s *state) sumOf(r *report, pool string, placed bool) *journal.Sum {
	sum := &journal.Sum{Pool: pool, Consumed: journal.Seconds(r.consumed), Placed: placed}
	if r.lost != nil {
		sum.Lost, sum.LostAs = journal.Seconds(r.lost), journal.NewOutcome(s.names[r.lostIn], true)
	}
	return sum
}
