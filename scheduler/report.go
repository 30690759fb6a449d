package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A report is what one call says of a job, without the host's type of state.
type report struct {
	timeline.Report
	calendar *calendar // the calendar that converted its times

	state index
	has   fields // the fields that it gives; the job keeps the rest

	// sameResources says that the job's entry already has these resources. Comparing them once
	// is much faster than validating and copying their map.
	sameResources bool

	queue, reason, node string
	resources, pending  instrument.Resources

	user, priority, project, pool       string
	name, message, stall, requeueReason string
	placements                          []Placement
	consumed, lost                      *ledger.Seconds
	lostIn                              index
}

// fields is a set of the fields of a report.
type fields uint8

const (
	hasQueue fields = 1 << iota
	hasResources
	hasDetails // all other fields

	hasAll = hasQueue | hasResources | hasDetails
)

// event returns a report that gives only a state.
func event(state index) report {
	return report{state: state, Report: timeline.Report{Times: timeline.NoTimes(), Partial: true}}
}

// report fills in a zero r from j, and needs no lock. For a nil or zero Scheduler it leaves r
// empty.
func (sc *Scheduler[S]) report(r *report, j *Job[S]) {
	if sc == nil || sc.clock == nil {
		return
	}
	var zero S
	r.state = sc.index(j.State)
	if r.state == undeclared && j.State == zero {
		r.state = unspecified
	}
	r.has, r.queue, r.node, r.resources, r.pending = hasAll, j.Queue, j.Node, j.Resources, j.Pending
	r.user, r.priority, r.project, r.pool = j.User, j.Priority, j.Project, j.Pool
	r.name, r.message, r.stall = j.Name, j.Message, j.Stall
	r.placements, r.consumed = j.Placements, (*ledger.Seconds)(j.Consumed)
	r.Asks = !isZero(&j.Pending)
	if j.Reason != enum.Unspecified {
		r.reason = j.Reason
	}
	if j.RequeueReason != enum.Unspecified {
		r.requeueReason = j.RequeueReason
	}
	if j.Lost != nil {
		r.lost, r.lostIn = (*ledger.Seconds)(&j.Lost.Consumed), sc.index(j.Lost.State)
	}
	sc.convertTimes(r, j)
}

func (sc *Scheduler[S]) convertTimes(r *report, j *Job[S]) {
	c := sc.clock.calendar.Load()
	r.calendar = c
	r.Submitted, r.WaitingSince, r.PendingSince = c.moment(&j.Submitted), c.moment(&j.WaitingSince), c.moment(&j.PendingSince)
	r.Placed, r.Started, r.Requeued, r.Ended = c.moment(&j.Placed), c.moment(&j.Started), c.moment(&j.Requeued), c.moment(&j.Ended)
	r.ResizedAt = c.moment(&j.Resized)
	if !sc.hasActive {
		r.Placed = timeline.None
	}
}

// now returns the present moment for a report of j. If j has times and the wall clock has been
// stepped, it converts those times again. The caller holds the set's lock.
func (sc *Scheduler[S]) now(r *report, j *Job[S]) moment {
	if r.Latest() == timeline.None {
		return sc.clock.now()
	}
	now := sc.clock.calibrate()
	if r.calendar != sc.clock.calendar.Load() {
		sc.convertTimes(r, j)
	}
	return now
}

func (sc *Scheduler[S]) index(state S) index {
	if i := slices.Index(sc.states, state); i >= 0 { // faster than a map, for up to a few dozen states
		return index(i)
	}
	return undeclared
}

func (s *state) valid(r *report) bool {
	for i := range r.placements {
		if !s.validator.Valid(&r.placements[i].Resources) {
			return false
		}
	}
	return r.state != undeclared && (r.sameResources || s.validator.Valid(&r.resources)) && ledger.Valid(&r.pending) &&
		(r.consumed == nil || r.consumed.Valid()) && (r.lost == nil || r.consumed != nil && r.lost.Valid() && s.isOutcome(r.lostIn))
}

// setsResources reports whether r may change the Resources of its job.
func (r *report) setsResources() bool { return r.has&hasResources != 0 && !r.sameResources }

// detach makes r share no map or slice with the host.
func (r *report) detach() {
	r.resources, r.pending = r.resources.Clone(), r.pending.Clone()
	r.placements = slices.Clone(r.placements)
	for i := range r.placements {
		r.placements[i].Resources = r.placements[i].Resources.Clone()
	}
	r.consumed, r.lost = r.consumed.Clone(), r.lost.Clone()
}

// limitSubmitted keeps Submitted from lying in the future, since another machine's clock may
// be ahead. If that clock gives Placed too, its offset cancels out and Submitted stays.
func (r *report) limitSubmitted(now moment) {
	if r.Placed == timeline.None {
		r.Submitted = min(r.Submitted, now)
	}
}

// isZero reports whether r has 0 of every resource.
func isZero(r *instrument.Resources) bool {
	return r.MilliCPU|r.Memory|r.Disk == 0 && (len(r.Custom) == 0 || new(ledger.Amounts).Is(r))
}
