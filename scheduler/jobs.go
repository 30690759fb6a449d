package scheduler

import (
	"context"
	"iter"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Job is one unit of scheduling: an application, a workload or a pod.
type Job[S comparable] struct {
	Queue string // empty until it has one; its series then lack the attribute

	// State may be left at its zero value, if that is not a declared state. It
	// then stays as it is, or is the first waiting state for a new job.
	State S

	Resources instrument.Resources
	Submitted time.Time // where its first wait starts; if zero, now
}

// JobSubmitted adds a job, in a state that is not terminal, and opens its queue
// if need be. One that is active already counts as placed now.
func (sc *Scheduler[S]) JobSubmitted(id string, j Job[S]) {
	s := sc.lock()
	if s == nil {
		return
	}
	if e := s.jobs.Start(id, sc.submission(id, j)); e != nil && !s.waiting(e.state) {
		s.placedAndUnlock(e)
	} else {
		s.Unlock()
	}
}

// SetJobState moves a job to a state, from any other or the same.
//
// From waiting to active, it records the wait. Back to waiting, a new wait
// starts. A terminal state counts the ending, records no wait and forgets the id.
func (sc *Scheduler[S]) SetJobState(id string, state S) {
	s := sc.lock()
	if s == nil {
		return
	}
	if to, ok := sc.indices[state]; s.Check(ok) {
		if e := s.jobs.Find(id); e != nil && s.move(e, to) {
			s.placedAndUnlock(e)
			return
		}
	}
	s.Unlock()
}

// SetJobResources resizes a job.
func (sc *Scheduler[S]) SetJobResources(id string, r instrument.Resources) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		if !s.Check(ledger.Valid(&r)) {
			return
		}
		if e := s.jobs.Find(id); e != nil {
			s.count(e, -1)
			e.held.Free()
			e.held = e.levels().book.Hold(&r)
			s.count(e, +1)
		}
	}
}

// SetJobQueue moves a job to a queue, which it opens if need be. A waiting job
// keeps its age.
func (sc *Scheduler[S]) SetJobQueue(id, queue string) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		if e := s.jobs.Find(id); e != nil && e.queue.name != queue {
			from, to := e.queue, s.openQueue(queue)
			s.detach(e)
			to.member.Levels.book.Adopt(&e.held, &from.member.Levels.book)
			s.attach(e, to)
			s.tidy(from)
		}
	}
}

// JobRemoved forgets a job that has not ended, without an outcome.
func (sc *Scheduler[S]) JobRemoved(id string) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		s.jobs.End(id)
	}
}

// JobRecovered adds or replaces a job, and counts no ending or wait. A job in a
// terminal state is history, and is left out or removed. A known job keeps its
// age if Submitted is zero or if it has gone back to waiting.
func (sc *Scheduler[S]) JobRecovered(id string, j Job[S]) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		s.jobs.Recover(id, sc.submission(id, j))
	}
}

// SyncJobs replaces all jobs, each as [Scheduler.JobRecovered] does.
func (sc *Scheduler[S]) SyncJobs(jobs iter.Seq2[string, Job[S]]) {
	var batch *ledger.Batch[submission]
	if sc != nil && jobs != nil {
		batch = ledger.Gather(func(yield func(string, submission) bool) {
			jobs(func(id string, j Job[S]) bool {
				j.Resources = j.Resources.Clone()
				return yield(id, sc.submission(id, j))
			})
		}, nil)
	}
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		s.jobs.Sync(batch)
	}
}

// A submission is a Job without the host's type.
type submission struct {
	id, queue string
	state     index
	resources instrument.Resources
	submitted time.Time
}

func (sc *Scheduler[S]) submission(id string, j Job[S]) submission {
	var zero S
	state, ok := sc.indices[j.State]
	if !ok {
		if state = undeclared; j.State == zero {
			state = unspecified
		}
	}
	return submission{id, j.Queue, state, j.Resources, j.Submitted}
}

type job struct {
	id         string
	held       ledger.Held
	queue      *queue
	prev, next *job          // in the queue
	since      time.Duration // when its wait began, from state.epoch
	state      index
	position   int32 // in levels.waiting, while it waits
	wasPlaced  bool
}

func (e *job) levels() *levels { return &e.queue.member.Levels }

func (s *state) jobRules() ledger.Rules[submission, job] {
	return ledger.Rules[submission, job]{
		Valid: func(j submission) bool { return j.state != undeclared && ledger.Valid(&j.resources) },
		Ended: func(j submission) bool { return s.ended(j.state) },
		Enter: func(e *job, j submission, prev *job) {
			if prev != nil && j.state == unspecified {
				j.state = prev.state
			}
			e.id, e.state, e.since = j.id, max(j.state, 0), s.waitStart(j.submitted, prev)
			e.wasPlaced = !s.waiting(e.state) || prev != nil && prev.wasPlaced
			q := s.openQueue(j.queue)
			e.held = q.member.Levels.book.Hold(&j.resources)
			s.attach(e, q)
		},
		Leave: func(e *job) {
			s.detach(e)
			e.held.Free()
			s.tidy(e.queue)
		},
	}
}

// maxAge keeps the difference of two times within a Duration.
const maxAge = 100 * 365 * 24 * time.Hour

func (s *state) waitStart(submitted time.Time, prev *job) time.Duration {
	switch {
	case prev != nil && s.waiting(prev.state) && (prev.wasPlaced || submitted.IsZero()):
		return prev.since
	case prev != nil && prev.wasPlaced, submitted.IsZero():
		return s.now()
	}
	return min(max(submitted.Sub(s.epoch), -maxAge), s.now()) // another machine's clock may be ahead
}

// move reports whether e is placed by the move.
func (s *state) move(e *job, to index) (placed bool) {
	if s.ended(to) {
		e.queue.member.Counts[to-s.terminal]++
		s.jobs.End(e.id)
		return false
	}
	waited := s.waiting(e.state)
	s.count(e, -1)
	e.state = to
	s.count(e, +1)
	switch {
	case waited && !s.waiting(to):
		e.levels().waiting.remove(e)
		e.wasPlaced = true
		return true
	case !waited && s.waiting(to):
		e.since = s.now()
		e.levels().waiting.add(e)
	}
	return false
}

func (s *state) count(e *job, sign int64) {
	l := e.levels()
	l.jobs[e.state] += sign
	if s.waiting(e.state) {
		l.pending.Add(&e.held, sign)
	} else {
		l.allocated.Add(&e.held, sign)
	}
}

func (s *state) placedAndUnlock(e *job) {
	var queue string
	if s.waitByQueue {
		queue = e.queue.member.Name
	}
	s.waits.RecordAndUnlock(context.Background(), s.now()-e.since, queue)
}
