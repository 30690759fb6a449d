package scheduler

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// JobSubmitted adds a job in a state that is not terminal, and opens its queue if need be. A
// job that is already active counts as placed. The job is a new attempt, whatever is
// remembered of its id.
//
// For an id that is live, the call is counted as ignored. To report a job repeatedly, use
// [Scheduler.JobObserved].
func (sc *Scheduler[S]) JobSubmitted(id string, j Job[S]) {
	var r report
	var out samples
	sc.report(&r, &j)
	sc.do(func(s *state) {
		if !s.Check(id != "" && s.valid(&r) && s.class(r.state) != timeline.Terminal) {
			return
		}
		e, key := s.jobs.Find(id)
		if e != nil && e.live() {
			s.Ignore(core.DuplicateID)
			return
		}
		now := sc.now(&r, &j)
		e = s.entryFor(id, e, key, now)
		s.resetEntry(e)
		r.limitSubmitted(now)
		s.apply(e, key, &r, now, &out)
	})
	out.record()
}

// SetJobState moves a job from any state to any state. A change of state clears the job's
// reason, stall and message. A job that gives up its resources leaves its nodes.
//
// Becoming active records the wait. Becoming waiting after being held or active starts a new
// wait. A terminal state counts the ending, and later events for the id are ignored.
func (sc *Scheduler[S]) SetJobState(id string, to S) {
	if sc != nil {
		r := event(sc.index(to))
		sc.change(id, &r)
	}
}

// SetJobResources replaces the Resources of a job.
func (sc *Scheduler[S]) SetJobResources(id string, resources instrument.Resources) {
	r := event(unspecified)
	r.has, r.resources = hasResources, resources
	sc.change(id, &r)
}

// SetJobQueue moves a job to a queue, which it opens if need be. A waiting job
// keeps its age.
func (sc *Scheduler[S]) SetJobQueue(id, queue string) {
	r := event(unspecified)
	r.has, r.queue = hasQueue, queue
	sc.change(id, &r)
}

// JobRemoved takes a job out and counts nothing. If the id is reported again within the
// retention, its wait and consumption so far are not counted again. To count an ending, use
// [Scheduler.JobForgotten].
func (sc *Scheduler[S]) JobRemoved(id string) {
	sc.do(func(s *state) {
		if !s.remove(id, s.clock.now()) {
			s.Ignore(core.UnknownID)
		}
	})
}

// change applies an event to a live job. For any other id, the event is counted as ignored.
func (sc *Scheduler[S]) change(id string, r *report) {
	var out samples
	sc.do(func(s *state) {
		if !s.Check(s.valid(r)) {
			return
		}
		e, key := s.jobs.Find(id)
		if e == nil || !e.live() {
			s.Ignore(core.UnknownID)
			return
		}
		s.apply(e, key, r, s.clock.now(), &out)
	})
	out.record()
}
