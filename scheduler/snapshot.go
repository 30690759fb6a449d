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

// A reading is a [Snapshot] in slices, which are quicker than maps both to fill
// under the lock and to collect.
type reading struct {
	layout
	queues   []queueReading
	waits    instrument.Timing
	attempts [results]instrument.Timing
}

type queueReading struct {
	QueueSnapshot // without Jobs and Ended
	name          string
	counts        []int64 // of both, by index
}

func (s *state) read() reading {
	size, now := s.members.Len(), s.now()
	r := reading{layout: s.layout, queues: make([]queueReading, 0, size), waits: s.waits.Timing}
	counts := make([]int64, 0, size*len(s.names))
	for m, live := range s.members.All(s.Collecting()) {
		l := &m.Levels
		q := QueueSnapshot{
			Closed: !live, Quota: l.limit, HasDisk: l.book.HasDisk(),
			Pending: l.book.Read(&l.pending), Allocated: l.book.Read(&l.allocated),
		}
		q.Guaranteed, q.Limit = l.book.Read(&l.guaranteed), q.Limit.Clone()
		if !live {
			q.zeroLimit()
		}
		if len(l.waiting) > 0 {
			q.OldestWait = now - l.waiting[0].since
		}
		counts = append(append(counts, l.jobs...), m.Counts...)
		r.queues = append(r.queues, queueReading{q, m.Name, counts[len(counts)-len(s.names):]})
	}
	for result := range s.attempts {
		r.attempts[result] = s.attempts[result].Timing
	}
	return r
}

func (r reading) snapshot() Snapshot {
	snapshot := Snapshot{Queues: make(map[string]QueueSnapshot, len(r.queues)), Waits: r.waits, Attempts: map[Result]instrument.Timing{}}
	for _, q := range r.queues {
		q.Jobs, q.Ended = byName(r.names, q.counts[:r.terminal]), byName(r.names[r.terminal:], q.counts[r.terminal:])
		snapshot.Queues[q.name] = q.QueueSnapshot
	}
	for _, result := range resultNames.All() {
		snapshot.Attempts[result] = r.attempts[result]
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
