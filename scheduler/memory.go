package scheduler

import (
	"math"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// An id that is no longer live is remembered, so that nothing of it counts twice:
//
//   - An observed ending, until JobForgotten. There can be very many of those, so
//     state.ended has only the time of each. One with a host's sum keeps its entry.
//   - Any other, for the retention. Its entry is in state.departed.

// recall returns the entry for a report, given what state.jobs has for the id. That
// is a new entry unless the id is live or remembered.
func (s *state) recall(id string, e *job, key ledger.Key, now moment) *job {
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
			s.renew(e)
		}
	}
	return e
}

// renew makes an entry that is not live that of a job that nothing is known of.
func (s *state) renew(e *job) {
	e.timeline, e.observed = timeline.New(), false
	s.freeExtras(e)
}

// apply takes an entry to what a valid r says, and remembers it if that is no live state.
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

// depart takes a job out without an ending, and remembers it for the retention.
func (s *state) depart(e *job, now moment) {
	s.journalUse(e, now)
	s.post(e, -1)
	if step := e.timeline.Leave(now); step.Released != timeline.None {
		s.release(e, &step)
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

const everyOne = math.MaxInt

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

// remove lets a job depart, or an observed ending, and reports whether there was one.
func (s *state) remove(id string, now moment) bool {
	e, key := s.jobs.Find(id)
	if e == nil && !s.hasEnded(key) || e != nil && s.hasDeparted(e) {
		return false
	}
	s.depart(s.recall(id, e, key, now), now)
	return true
}
