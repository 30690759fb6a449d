package scheduler

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// SetQueueParent makes child a queue under parent, and opens both if need be. An empty parent
// detaches the child. A call that would make a cycle is counted as ignored.
//
// A queue that has children exports its quota, and the use of its whole subtree, under
// cluster.scheduler.parent. The other metrics hold only the queue's own jobs, so that a sum
// over queues stays a true total.
func (sc *Scheduler[S]) SetQueueParent(child, parent string) {
	sc.do(func(s *state) {
		if !s.Check(child != "" && child != parent && !wouldBeCycle(s.queues[child], s.queues[parent])) {
			return
		}
		now := s.clock.now()
		q := s.openQueue(child, now)
		if parent == "" {
			s.setParent(q, nil, now)
			s.checkIdle(q, now)
		} else {
			s.setParent(q, s.openQueue(parent, now), now)
		}
	})
}

// A ParentSnapshot holds the values of a queue that has children, or whose quota
// says that it is a parent.
type ParentSnapshot struct {
	Pending, Allocated instrument.Resources // of its own jobs and of all below it
	Quota
	HasDisk bool // disk is exported, since it has been above 0
}

// tree holds a queue's links in the tree of queues.
type tree struct {
	parent   *queue
	children map[*queue]struct{}

	// The sums of a parent's subtree at the latest snapshot. They are stored in the queue's
	// Inventory, so that their resources get series under the queue.
	subtreePending, subtreeAllocated ledger.Amounts
}

// A subtree holds the sums of a queue and all below it, under real names.
type subtree struct{ pending, allocated instrument.Resources }

func (q *queue) isParent() bool { return len(q.children) > 0 || q.declaredParent }

// isAbove reports whether q is other or an ancestor of it. Either may be nil.
func isAbove(q, other *queue) bool {
	for other != nil && other != q {
		other = other.parent
	}
	return other != nil
}

// wouldBeCycle reports whether parent is below child. It walks up the tree only if
// child has children and is about to get another parent.
func wouldBeCycle(child, parent *queue) bool {
	return child != nil && len(child.children) > 0 && child.parent != parent && isAbove(child, parent)
}

func (s *state) setParent(q, parent *queue, now moment) {
	before := q.parent
	if parent == before {
		return
	}
	q.parent = parent
	s.quotaChanges++
	if parent != nil {
		if parent.children == nil {
			parent.children = map[*queue]struct{}{}
		}
		parent.children[q] = struct{}{}
	}
	if before != nil {
		delete(before.children, q)
		s.checkIdle(before, now)
	}
}

// leaveTree detaches q from its parent and its children. It does not call checkIdle for q.
func (s *state) leaveTree(q *queue, now moment) {
	for child := range q.children {
		child.parent = nil
		s.quotaChanges++
		s.checkIdle(child, now)
	}
	clear(q.children)
	s.setParent(q, nil, now)
}

// sumTree brings the sums of a whole tree up to date if q is its root. It runs only for a
// snapshot, so the depth of the tree adds nothing to the cost of recording a job.
func (q *queue) sumTree() {
	if !q.isParent() {
		q.clearSubtree()
	} else if q.parent == nil {
		q.sumSubtree(&subtree{})
	}
}

// sumSubtree sets the sums of q and of each parent below q, and adds the sums of q to its
// argument.
func (q *queue) sumSubtree(into *subtree) {
	if !q.isParent() {
		q.addOwnTo(into)
		return
	}
	var sums subtree
	q.addOwnTo(&sums)
	for child := range q.children {
		child.sumSubtree(&sums)
	}
	q.setSubtree(&sums)
	ledger.Add(&into.pending, &sums.pending)
	ledger.Add(&into.allocated, &sums.allocated)
}

func (q *queue) addOwnTo(sums *subtree) {
	q.inventory.AddRealTo(&sums.pending, &q.pending)
	q.inventory.AddRealTo(&sums.allocated, &q.allocated)
}

func (q *queue) setSubtree(sums *subtree) {
	storeIfChanged(&q.inventory, &q.subtreePending, &sums.pending)
	storeIfChanged(&q.inventory, &q.subtreeAllocated, &sums.allocated)
}

func (q *queue) clearSubtree() {
	q.inventory.Free(&q.subtreePending)
	q.inventory.Free(&q.subtreeAllocated)
}

func (q *queue) readParent() ParentSnapshot {
	return ParentSnapshot{
		Pending: q.inventory.ReadAmounts(&q.subtreePending), Allocated: q.inventory.ReadAmounts(&q.subtreeAllocated),
		Quota: q.readQuota(), HasDisk: q.inventory.ResourceNames().HasDisk,
	}
}
