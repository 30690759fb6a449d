package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Snapshot is the figures of a [Scheduler] at one instant.
type Snapshot struct {
	Queues   map[string]QueueSnapshot // jobs without a queue are under ""
	Waits    instrument.Timing
	Attempts map[Result]instrument.Timing
}

// A QueueSnapshot is the figures of one queue.
type QueueSnapshot struct {
	Closed bool // it was removed and lingers

	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration    // of the waiting jobs; 0 without one

	Pending, Allocated instrument.Resources
	Quota
	HasDisk bool // disk has been other than 0, so it is exported
}

func (s *state) snapshot() Snapshot {
	snapshot := Snapshot{
		Queues: make(map[string]QueueSnapshot, s.members.Len()),
		Waits:  s.waits.Timing, Attempts: map[Result]instrument.Timing{},
	}
	now := s.now()
	for m, live := range s.members.All(s.Collecting()) {
		l := &m.Levels
		q := QueueSnapshot{
			Closed: !live, Jobs: byName(s.names, l.jobs), Ended: byName(s.names[s.terminal:], m.Counts),
			Pending: l.book.Read(&l.pending), Allocated: l.book.Read(&l.allocated), Quota: l.limit, HasDisk: l.book.HasDisk(),
		}
		q.Guaranteed, q.Limit = l.book.Read(&l.guaranteed), q.Limit.Clone()
		if !live {
			q.zeroLimit()
		}
		if len(l.waiting) > 0 {
			q.OldestWait = now - l.waiting[0].since
		}
		snapshot.Queues[m.Name] = q
	}
	for _, result := range resultNames.All() {
		snapshot.Attempts[result] = s.attempts[result].Timing
	}
	return snapshot
}

// unlimited reports which of the standard resources have no limit.
func (q *Quota) unlimited() (cpu, memory, disk bool) {
	return q.Limit.MilliCPU == 0 && !q.ZeroCPU, q.Limit.Memory == 0 && !q.ZeroMemory, q.Limit.Disk == 0 && !q.ZeroDisk
}

// zeroLimit makes each limit read 0, so that none stays downstream.
func (q *Quota) zeroLimit() {
	cpu, memory, disk := q.unlimited()
	q.ZeroCPU, q.ZeroMemory, q.ZeroDisk = !cpu, !memory, !disk
	q.Limit = instrument.Resources{Custom: q.Limit.Custom}
	for name := range q.Limit.Custom {
		q.Limit.Custom[name] = 0
	}
}

func byName(names []string, counts []int64) map[string]int64 {
	m := make(map[string]int64, len(counts))
	for i, n := range counts {
		m[names[i]] = n
	}
	return m
}
