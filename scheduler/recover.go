package scheduler

import (
	"iter"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// JobRecovered adds or replaces a job, and counts no ending, requeue or wait. It does count
// what the job has consumed since [New], as far as the job's times show that. A job in a
// terminal state is not added, and is removed if it is known. A known job keeps its age if
// Submitted is zero or if the job has gone back to waiting.
func (sc *Scheduler[S]) JobRecovered(id string, j Job[S]) {
	var r report
	sc.report(&r, &j)
	sc.do(func(s *state) {
		if s.Check(id != "" && s.valid(&r)) {
			now := sc.now(&r, &j)
			e, key := s.jobs.Find(id)
			s.recover(s.entryFor(id, e, key, now), key, &r, now)
		}
	})
}

// SyncJobs replaces all jobs, each as [Scheduler.JobRecovered] does. A job that the sequence
// lacks is taken out as by [Scheduler.JobRemoved]. An ended job is remembered for as long as
// it is listed.
//
// Call it under the lock that orders the host's other calls, so that no call falls between
// reading the jobs and replacing them.
func (sc *Scheduler[S]) SyncJobs(jobs iter.Seq2[string, Job[S]]) {
	sc.do(func(s *state) { s.clock.calibrate() })
	batch := sc.gather(jobs)
	sc.do(func(s *state) {
		if !s.Check(batch != nil) {
			return
		}
		now := s.clock.now()
		s.jobs.BeginSync()
		s.ended.BeginSync()
		for id, r := range batch.All {
			s.syncJob(id, r, now)
		}
		for _, id := range append(s.jobs.Stale(), s.ended.Stale()...) {
			s.remove(id, now)
		}
	})
}

func (sc *Scheduler[S]) gather(jobs iter.Seq2[string, Job[S]]) *ledger.Batch[report] {
	if jobs == nil {
		return nil
	}
	return ledger.Gather(func(yield func(string, report) bool) {
		jobs(func(id string, j Job[S]) bool {
			var r report
			sc.report(&r, &j)
			r.detach()
			return yield(id, r)
		})
	}, nil)
}

// syncJob recovers a listed job. If the report is invalid, the job stays as it is.
func (s *state) syncJob(id string, r *report, now moment) {
	e, key := s.jobs.Find(id)
	s.jobs.Mark(key)
	if !s.Check(id != "" && s.valid(r)) {
		_, endedKey := s.ended.Find(id)
		s.ended.Mark(endedKey)
		return
	}
	e = s.entryFor(id, e, key, now)
	e.observed = e.observed || s.class(r.state) == timeline.Terminal
	s.recover(e, key, r, now)
}

func (s *state) recover(e *job, key ledger.Key, r *report, now moment) {
	r.Silent = true
	r.limitSubmitted(now)
	if s.class(r.state) == timeline.Terminal {
		r.reason = ""
	}
	var out samples // a silent report gives no samples
	s.apply(e, key, r, now, &out)
}
