package scheduler

import (
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Quota is what a queue is promised and allowed.
type Quota struct {
	Guaranteed instrument.Resources

	// Limit is exported only for the resources that have one. A custom resource
	// has one if it is in the map, even at 0. CPU, memory and disk have one if
	// they are not 0, or if the flag below says that 0 is meant.
	Limit                         instrument.Resources
	ZeroCPU, ZeroMemory, ZeroDisk bool
}

// QueueAdded opens a queue before its first job, so that its series start at 0
// and an alert sees the first ending. If the queue is open, it does nothing.
func (sc *Scheduler[S]) QueueAdded(queue string) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		if s.Check(queue != "") {
			s.tidy(s.openQueue(queue))
		}
	}
}

// SetQueueQuota replaces the quota of a queue, which it opens if need be.
func (sc *Scheduler[S]) SetQueueQuota(queue string, quota Quota) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		if s.Check(queue != "" && ledger.Valid(&quota.Guaranteed) && ledger.Valid(&quota.Limit)) {
			q := s.openQueue(queue)
			q.guarantee(quota.Guaranteed)
			if !q.folded() { // a sum of limits, some of them missing, is no limit
				q.member.Levels.setLimit(&quota)
			}
			s.tidy(q)
		}
	}
}

// QueueRemoved forgets a queue's quota, and its remaining jobs without an
// outcome. The queue lingers as a closed set does. A late event for one of those
// jobs is ignored; a new submission reopens the queue. If the queue is not open,
// it does nothing. It costs time for the queue's own jobs only.
func (sc *Scheduler[S]) QueueRemoved(queue string) {
	if s := sc.lock(); s != nil {
		defer s.Unlock()
		for q := s.queues[queue]; q != nil; q = s.queues[queue] {
			if q.first == nil {
				s.removeQueue(q)
			} else {
				s.jobs.End(q.first.id)
			}
		}
	}
}

// A queue is one that is open under the host's name for it.
type queue struct {
	name       string
	member     *bound.Member[levels]
	first      *job
	guaranteed ledger.Held
}

// levels is the running totals of a queue, or of all the folded ones.
type levels struct {
	budget *bound.Budget // of book
	book   ledger.Book

	jobs                           []int64 // by index
	pending, allocated, guaranteed ledger.Totals
	waiting                        waiting
	limit                          Quota // without Guaranteed
}

func (s *state) openQueue(name string) *queue {
	q := s.queues[name]
	if q != nil {
		return q
	}
	if q, s.spareQueue = s.spareQueue, nil; q == nil {
		q = new(queue)
	}
	*q = queue{name: name, member: s.members.Acquire(name)}
	if q.member.Name == name {
		q.name = q.member.Name
	} else if !q.folded() {
		q.name = strings.Clone(name) // it may outlive the buffer that name is part of
	}
	q.member.Levels.limit = Quota{}
	s.queues[q.name] = q
	return q
}

func (q *queue) folded() bool { return q.member.Name == bound.Other }

// tidy forgets a folded queue that holds nothing, so that names past the series
// limit cost no memory.
func (s *state) tidy(q *queue) {
	if q.first == nil && q.folded() && q.guaranteed == (ledger.Held{}) {
		s.removeQueue(q)
	}
}

// removeQueue removes a queue that has no jobs.
func (s *state) removeQueue(q *queue) {
	q.guarantee(instrument.Resources{})
	q.member.Release()
	delete(s.queues, q.name)
	*q, s.spareQueue = queue{}, q
}

func (q *queue) guarantee(r instrument.Resources) {
	l := &q.member.Levels
	l.guaranteed.Add(&q.guaranteed, -1)
	q.guaranteed.Free()
	q.guaranteed = l.book.Hold(&r)
	l.guaranteed.Add(&q.guaranteed, +1)
}

func (l *levels) setLimit(quota *Quota) {
	custom := l.limit.Limit.Custom
	clear(custom)
	for resource, n := range quota.Limit.Custom {
		if name := l.book.Name(resource); name != bound.Other {
			if custom == nil {
				custom = map[string]int64{}
			}
			custom[name] = n
		}
	}
	r := instrument.Resources{MilliCPU: quota.Limit.MilliCPU, Memory: quota.Limit.Memory, Disk: quota.Limit.Disk, Custom: custom}
	l.limit = Quota{
		Limit:   r,
		ZeroCPU: quota.ZeroCPU && r.MilliCPU == 0, ZeroMemory: quota.ZeroMemory && r.Memory == 0, ZeroDisk: quota.ZeroDisk && r.Disk == 0,
	}
}

// attach puts e, whose resources are in the terms of q's Book, into q.
func (s *state) attach(e *job, q *queue) {
	e.queue, e.prev, e.next = q, nil, q.first
	if q.first = e; e.next != nil {
		e.next.prev = e
	}
	s.count(e, +1)
	if s.waiting(e.state) {
		e.levels().waiting.add(e)
	}
}

func (s *state) detach(e *job) {
	if e.prev == nil {
		e.queue.first = e.next
	} else {
		e.prev.next = e.next
	}
	if e.next != nil {
		e.next.prev = e.prev
	}
	s.count(e, -1)
	if s.waiting(e.state) {
		e.levels().waiting.remove(e)
	}
}
