package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Snapshot holds the values of a [Scheduler] at one instant. It marshals to JSON.
type Snapshot struct {
	Queues   map[string]QueueSnapshot // jobs without a queue are under ""
	Waits    instrument.Timing
	Attempts map[Result]instrument.Timing

	Runs    map[string]instrument.Timing // by the state that ended them, as it is exported
	Parents map[string]ParentSnapshot    // unless they are folded
	Pools   map[string]PoolSnapshot      // nodes without a pool are under ""

	HasFairShare bool // some queue has had one, so it is exported

	Accounts map[Account]AccountSnapshot // nil without any
	Starts   instrument.Timing           // from a placement to the start of the work
}

// A QueueSnapshot holds the values of one queue's own jobs.
type QueueSnapshot struct {
	Closed bool // it has ended and lingers

	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration    // of the waiting jobs; 0 without one

	Pending, Allocated instrument.Resources
	Quota                   // a parent's is in Snapshot.Parents instead
	HasDisk            bool // disk is exported, since it has been above 0

	// These are by reason, which is "unspecified" where none was given. Each is nil
	// until its metric is exported.
	Waiting, Requeues map[string]int64
	Terminations      map[string]map[string]int64 // by terminal state first

	// Consumed is Allocated over time: core-seconds, byte-seconds, and seconds of
	// each custom resource's unit.
	Consumed ByResource[float64]

	// RunsConsumed is what the runs that are over have consumed, by the state that
	// ended them. It is nil without [WithRunOutcomes].
	RunsConsumed map[string]ByResource[float64]

	Stalled map[string]StallSnapshot // by Job.Stall; nil until the queue has had one
}

// A StallSnapshot holds the jobs of a queue that make no progress for one reason.
type StallSnapshot struct {
	Jobs      int64
	Allocated instrument.Resources
}

// ByResource holds a value for each resource.
type ByResource[T any] struct {
	CPU, Memory, Disk T
	Custom            map[string]T
}

func (r *reading) snapshot() Snapshot {
	snapshot := r.Snapshot
	snapshot.Queues, snapshot.Accounts = r.queues(), r.accounts()
	return snapshot
}

func (r *reading) queues() map[string]QueueSnapshot {
	stalled := map[string]map[string]StallSnapshot{}
	for i := range r.Subtallies[byStall] {
		t := &r.Subtallies[byStall][i]
		if t.CountersOnly {
			continue
		}
		queue, reason := t.Values[0], t.Values[1]
		if stalled[queue] == nil {
			stalled[queue] = map[string]StallSnapshot{}
		}
		stalled[queue][reason] = StallSnapshot{r.liveJobs(t), t.Allocated}
	}

	queues := make(map[string]QueueSnapshot, len(r.ByQueue))
	for i := range r.ByQueue {
		q := &r.ByQueue[i]
		jobs, ended := r.byState(&q.tallyReading)
		queues[q.Values[0]] = QueueSnapshot{
			Closed: q.Closed, Jobs: jobs, Ended: ended, OldestWait: q.OldestWait,
			Pending: q.Pending, Allocated: q.Allocated, Quota: q.Quota, HasDisk: q.HasDisk,
			Waiting: q.Waiting, Requeues: q.Requeues, Terminations: q.Terminations,
			Consumed: q.Consumed, RunsConsumed: q.RunsConsumed, Stalled: stalled[q.Values[0]],
		}
	}
	return queues
}

func (r *reading) accounts() map[Account]AccountSnapshot {
	if len(r.Subtallies[byAccount])+len(r.Subtallies[byOwner]) == 0 {
		return nil
	}
	accounts := make(map[Account]AccountSnapshot, len(r.Subtallies[byAccount]))
	for i := range r.Subtallies[byAccount] {
		t := &r.Subtallies[byAccount][i]
		accounts[t.account()] = AccountSnapshot{
			Closed: t.Closed, Pending: t.Pending, Allocated: t.Allocated, Consumed: t.Consumed, HasDisk: t.HasDisk,
			Quota: t.Quota, HasQuota: t.HasQuota, QuotaUsed: t.QuotaUsed,
		}
	}
	for i := range r.Subtallies[byOwner] {
		t := &r.Subtallies[byOwner][i]
		a, hasResources := accounts[t.account()]
		a.Closed = t.Closed && (a.Closed || !hasResources)
		a.Jobs, a.Ended = r.byState(t)
		a.OldestWait = t.OldestWait
		accounts[t.account()] = a
	}
	return accounts
}

func (t *tallyReading) account() Account {
	return Account{Queue: t.Values[0], User: t.Values[1], Priority: t.Values[2], Project: t.Values[3], Pool: t.Values[4]}
}

func (r *reading) liveJobs(t *tallyReading) (jobs int64) {
	for _, n := range t.Counts[:r.terminal] {
		jobs += n
	}
	return jobs
}

func (r *reading) byState(t *tallyReading) (live, ended map[string]int64) {
	ended = byName(r.names[r.terminal:], t.Counts[r.terminal:])
	if t.CountersOnly {
		return nil, ended
	}
	return byName(r.names, t.Counts[:r.terminal]), ended
}

func byName(names []string, counts []int64) map[string]int64 {
	m := make(map[string]int64, len(counts))
	for i, n := range counts {
		m[names[i]] = n
	}
	return m
}
