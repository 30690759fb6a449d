package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// JobObserved takes the whole present state of a job, and works out what has changed. Call it
// whenever the host sees the job: repeating it changes nothing, and a state that was skipped
// still counts if the job's times show it.
//
// An ending counts once, and the id is remembered until [Scheduler.JobForgotten]. If the id is
// seen in a live state again, it is a new attempt. When an id is first seen, a placement or an
// ending from before [New] counts nothing, so a restart counts nothing twice.
func (sc *Scheduler[S]) JobObserved(id string, j Job[S]) {
	var r report
	var out samples
	hashed := ledger.KeyOf(id)
	sc.report(&r, &j)
	sc.do(func(s *state) {
		e, key := s.jobs.FindKey(hashed)
		r.sameResources = e != nil && e.live() && e.resources.Is(&r.resources)
		if e != nil && e.observed && s.repeats(e, &r) || !s.Check(id != "" && s.valid(&r)) {
			return
		}
		s.observing = true
		if e == nil && s.class(r.state) == timeline.Terminal && s.hasEnded(key) {
			return
		}
		now := sc.now(&r, &j)
		e = s.entryFor(id, e, key, now)
		e.observed = true
		s.apply(e, key, &r, now, &out)
	})
	out.record()
}

// JobForgotten says that the host's record of a job is gone. A job that had not
// ended counts as ending now, in the terminal state given. An unknown id is fine.
// To count no ending, use [Scheduler.JobRemoved].
func (sc *Scheduler[S]) JobForgotten(id string, ending S) {
	var out samples
	sc.do(func(s *state) {
		to := sc.index(ending)
		if !s.Check(s.class(to) == timeline.Terminal) {
			return
		}
		switch e, key := s.jobs.Find(id); {
		case e == nil:
			s.forgetEnded(key)
		case e.live():
			r := event(to)
			e.observed = false
			s.apply(e, key, &r, s.clock.now(), &out)
		default:
			s.forget(e, key)
		}
	})
	out.record()
}

// CountTerminal counts the ending of a job that is not in the ledger, such as a
// rejected submission. It opens no queue: if the job's queue is not open, the
// ending counts without the attribute. An ending from before [New] counts nothing.
//
// Unlike CountTerminal in package master, it also records the job's wait and run
// if its times show them.
func (sc *Scheduler[S]) CountTerminal(j Job[S]) {
	var r report
	var out samples
	sc.report(&r, &j)
	sc.do(func(s *state) {
		if !s.Check(s.valid(&r) && s.class(r.state) == timeline.Terminal) {
			return
		}
		now := sc.now(&r, &j)
		s.expireIdle(now)
		if s.queues[r.queue] == nil {
			r.queue = ""
		}
		e := &s.unlisted
		*e = job{state: absent, timeline: timeline.New()}
		s.advance(e, &r, now, &out)
		s.clearContents(e, now)
		s.freeExtras(e)
	})
	out.record()
}
