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

// QueueRemoved forgets the quotas of a queue and its accounts, and takes out its
// remaining jobs as [Scheduler.JobRemoved] does. Its children are left without a
// parent. The queue lingers as a closed set does. A late event for one of those jobs
// is ignored; a new or observed job reopens the queue. If the queue is not open, it
// does nothing.
func (sc *Scheduler[S]) QueueRemoved(queue string) {
	sc.do(func(s *state) {
		switch q, now := s.queues[queue], s.clock.now(); {
		case q == nil:
		case queue == "" && len(q.quotas) > 0: // those are the quotas for any queue
			s.removeJobs(q, now)
		default:
			s.removeQueue(q, now)
		}
	})
}

// A queue is one that is open, under the host's name for it.
type queue struct {
	name     string
	exported *core.Name[queueCounts] // nil once it has ended
	added    bool                    // by QueueAdded

	tally
	jobs       list.List[job, *job]
	waiting    int64                  // jobs that have a reason, given or not
	reasons    core.Members[struct{}] // with a reference for each that gives one
	breakdowns [breakdownKinds]breakdown
	quotas     map[pattern]int        // how many of its accounts' quotas have each
	covering   map[string][]*subtally // those of the quotas that have a project among their Subprojects
	family

	list.Links[queue]        // among the idle queues
	idleSince         moment // while the queue is idle
}

func (q *queue) counts() *queueCounts { return &q.exported.Counts }

// openQueue returns a queue that stays open until it is given to tidy.
func (s *state) openQueue(name string, now moment) *queue {
	if q := s.queues[name]; q != nil {
		s.wake(q)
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
	s.debts.resume(debtor{queue: q.name}, &q.meter)
	s.queues[q.name] = q
	return q
}

func (s *state) exportQueueAs(q *queue, name *core.Name[queueCounts]) {
	q.exported = name
	name.Counts.changeAll()
	q.inventory.ExportAs(name.Counts.resources)
	q.reasons.Rename(name.Counts.waitReasons, nil)
	s.renameBreakdowns(q)
}

// isIdle reports whether nothing keeps q open.
func (q *queue) isIdle() bool {
	return q.jobs.First() == nil && !q.added && !q.hasQuota() && q.parent == nil && len(q.children) == 0 &&
		q.breakdowns[byAccount].members.Len() == 0
}

// tidy is called when q may have become idle. A folded queue then ends at once,
// so that names past the series limit cost no memory.
func (s *state) tidy(q *queue, now moment) {
	switch {
	case !q.isIdle():
	case q.exported.Folded():
		s.endQueue(q, now)
	case s.idleExpiry > 0:
		s.wake(q)
		q.idleSince = now
		s.idle.PushBack(q)
	}
}

func (s *state) wake(q *queue) {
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
	s.leaveFamily(q, now)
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
	s.wake(q)
	q.pay(at)
	s.debts.keep(debtor{queue: q.name}, &q.meter)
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
