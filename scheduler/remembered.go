package scheduler

import (
	"math"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// An id that is no longer live is remembered, so that nothing of it counts twice:
//
//   - A job whose ending was observed is remembered until JobForgotten. There can be very
//     many such jobs, so state.ended keeps only the time of the ending. A job with a host
//     sum keeps its whole entry instead.
//   - Any other job has departed. Its entry stays in state.departed for the retention.

// entryFor returns the entry to apply a report to. e and key are what state.jobs has for the
// id. The entry is blank unless the id is live or remembered.
func (s *state) entryFor(id string, e *job, key ledger.Key, now moment) *job {
	switch {
	case e == nil:
		e = s.jobs.Insert(key)
		e.id, e.state, e.timeline = id, absent, timeline.New()
		if at, ok := s.forgetEnded(key); ok {
			e.timeline, e.observed = timeline.Ended(at), true
		}
	case s.hasDeparted(e):
		s.departed.Remove(e)
		if s.isOverdue(e, now) {
			s.resetEntry(e)
		}
	}
	return e
}

// resetEntry forgets all that is remembered of a job that is not live.
func (s *state) resetEntry(e *job) {
	e.timeline, e.observed = timeline.New(), false
	s.freeExtras(e)
}

// apply is advance, followed by remembering the job if it is no longer live.
func (s *state) apply(e *job, key ledger.Key, r *report, now moment, out *samples) {
	s.advance(e, r, now, out)
	if e.live() {
		return
	}
	s.clearContents(e, now)
	e.state = absent
	if !e.hasHostSum() {
		s.freeExtras(e)
	}
	switch {
	case !e.observed:
		s.depart(e, now)
	case !e.hasHostSum():
		_, endedKey := s.ended.FindKey(key)
		*s.ended.Insert(endedKey) = e.timeline.EndedAt()
		s.jobs.Delete(key)
	}
}

// depart takes a job out without counting an ending, and remembers it for the retention.
func (s *state) depart(e *job, now moment) {
	s.journalUse(e, now)
	s.addToLevels(e, -1)
	if step := e.timeline.Leave(now); step.Released != timeline.None {
		s.stopConsuming(e, &step)
		s.journalLeft(e, &step)
	}
	s.clearContents(e, now)
	e.state, e.observed = absent, false
	s.departed.PushBack(e)
	s.forgetDeparted(now, 2) // more than one, so that a backlog shrinks
}

func (s *state) hasDeparted(e *job) bool { return !e.live() && s.departed.Has(e) }

func (s *state) isOverdue(e *job, now moment) bool {
	return now-e.timeline.LeftAt() >= s.Kind.Retention()
}

const noLimit = math.MaxInt

// forgetDeparted forgets up to limit ids whose retention is over.
func (s *state) forgetDeparted(now moment, limit int) {
	for ; limit > 0 && s.departed.First() != nil && s.isOverdue(s.departed.First(), now); limit-- {
		s.forget(s.jobs.Find(s.departed.First().id))
	}
}

// forget deletes an entry that is not live.
func (s *state) forget(e *job, key ledger.Key) {
	if s.hasDeparted(e) {
		s.departed.Remove(e)
	}
	s.freeExtras(e)
	s.jobs.Delete(key)
}

func (s *state) hasEnded(key ledger.Key) bool {
	at, _ := s.ended.FindKey(key)
	return at != nil
}

// forgetEnded takes an id out of state.ended, and reports whether it was there.
func (s *state) forgetEnded(key ledger.Key) (endedAt moment, ok bool) {
	at, key := s.ended.FindKey(key)
	if at == nil {
		return 0, false
	}
	endedAt = *at
	s.ended.Delete(key)
	return endedAt, true
}

// remove makes a live job or an observed ending depart. It reports false if the id is unknown
// or has already departed.
func (s *state) remove(id string, now moment) bool {
	e, key := s.jobs.Find(id)
	if e == nil && !s.hasEnded(key) || e != nil && s.hasDeparted(e) {
		return false
	}
	s.depart(s.entryFor(id, e, key, now), now)
	return true
}
