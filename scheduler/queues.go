package scheduler

import (
	"unique"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/list"
)

// QueueAdded opens a queue before its first job, so that its series start at 0
// and an alert sees the first ending. It stays open until it is removed.
func (sc *Scheduler[S]) QueueAdded(queue string) {
	sc.do(func(s *state) {
		if s.Check(queue != "") {
			s.openQueue(queue, s.clock.now()).added = true
		}
	})
}

// QueueRemoved forgets the quotas of a queue and its accounts, and takes out its remaining
// jobs as [Scheduler.JobRemoved] does. Its children are left without a parent. The queue
// lingers as a closed set does. A late event for a removed job is ignored, but a new or
// observed job reopens the queue. For a queue that is not open, the call does nothing.
func (sc *Scheduler[S]) QueueRemoved(queue string) {
	sc.do(func(s *state) {
		switch q, now := s.queues[queue], s.clock.now(); {
		case q == nil:
		case queue == "" && len(q.quotas) > 0: // keep the account quotas that apply to every queue
			s.removeJobs(q, now)
		default:
			s.removeQueue(q, now)
		}
	})
}

// A queue is the entry of an open queue, under its real name.
type queue struct {
	name     string
	exported *core.Name[queueCounts] // nil once it has ended
	added    bool                    // by QueueAdded

	tally
	jobs         list.List[job, *job]
	waiting      int64                  // the jobs that count by reason, even if they give no reason
	reasons      core.Members[struct{}] // with a reference for each job that gives the reason
	breakdowns   [breakdownKinds]breakdown
	quotas       map[pattern]int        // how many account quotas have each pattern
	bySubproject map[string][]*subtally // the account quotas that list a project among their Subprojects
	tree

	list.Links[queue]        // among the idle queues
	idleSince         moment // while the queue is idle
}

func (q *queue) counts() *queueCounts { return &q.exported.Counts }

// openQueue returns the queue of that name, which it opens if need be. The queue cannot expire
// until the next checkIdle.
func (s *state) openQueue(name string, now moment) *queue {
	if q := s.queues[name]; q != nil {
		s.cancelExpiry(q)
		return q
	}
	s.expireIdle(now)
	q := s.spareQueues.Get()
	if q.byState == nil {
		q.byState = make([]int64, s.terminal)
	}
	s.exportQueueAs(q, s.queueNames.Acquire(name))
	q.name = q.exported.Value
	if q.name != name {
		q.name = unique.Make(name).Value() // a copy that does not allocate for a recent name
	}
	s.overcounts.resume(meterOwner{queue: q.name}, &q.meter)
	s.queues[q.name] = q
	return q
}

func (s *state) exportQueueAs(q *queue, name *core.Name[queueCounts]) {
	q.exported = name
	name.Counts.noteFullChange()
	q.inventory.ExportAs(name.Counts.resources)
	q.reasons.Rename(name.Counts.waitReasons, nil)
	s.renameBreakdowns(q)
}

// isIdle reports whether nothing keeps q open.
func (q *queue) isIdle() bool {
	return q.jobs.First() == nil && !q.added && !q.hasQuota() && q.parent == nil && len(q.children) == 0 &&
		q.breakdowns[byAccount].members.Len() == 0
}

// checkIdle is called when q may have become idle, and schedules its expiry. A folded queue
// ends at once instead, so that names past the series limit cost no memory.
func (s *state) checkIdle(q *queue, now moment) {
	switch {
	case !q.isIdle():
	case q.exported.Folded():
		s.endQueue(q, now)
	case s.idleExpiry > 0:
		s.cancelExpiry(q)
		q.idleSince = now
		s.idle.PushBack(q)
	}
}

func (s *state) cancelExpiry(q *queue) {
	if s.idle.Has(q) {
		s.idle.Remove(q)
	}
}

// expireIdle ends the queues that have been idle for long enough.
func (s *state) expireIdle(now moment) {
	for q := s.idle.First(); q != nil && q.idleSince+s.idleExpiry <= now; q = s.idle.First() {
		s.endQueue(q, q.idleSince+s.idleExpiry)
	}
}

func (s *state) removeQueue(q *queue, now moment) {
	if q.isParent() {
		q.setQuota(&Quota{}) // a parent has no limit series that would have to linger
	}
	s.leaveTree(q, now)
	for account := range q.breakdowns[byAccount].all {
		s.dropAccountQuota(q, account)
	}
	s.removeJobs(q, now)
	if q.exported != nil { // a folded queue has ended with its last job
		s.endQueue(q, now)
	}
}

func (s *state) removeJobs(q *queue, now moment) {
	for q.jobs.First() != nil {
		s.depart(q.jobs.First(), now)
	}
}

// endQueue ends a queue that has no jobs, accounts, parent or children, as of a moment.
func (s *state) endQueue(q *queue, at moment) {
	s.cancelExpiry(q)
	q.flushMeters(at)
	s.overcounts.keep(meterOwner{queue: q.name}, &q.meter)
	if !q.exported.Folded() {
		q.counts().endedLimit = new(q.readLimit()).zeroed()
	}
	q.setQuota(&Quota{})
	q.clearSubtree()
	q.inventory.Reset()
	for kind := range q.breakdowns {
		q.breakdowns[kind].members.Names = nil
	}
	s.queueNames.ReleaseAt(q.exported, s.clock.systemTime(at))
	delete(s.queues, q.name)
	q.name, q.exported, q.added = "", nil, false
	s.spareQueues.Put(q)
}
