package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Snapshot holds the values of a [Scheduler] at one instant. It marshals to JSON.
type Snapshot struct {
	Queues   map[string]QueueSnapshot // jobs without a queue are under ""
	Waits    instrument.Timing
	Attempts map[Result]instrument.Timing

	Runs    map[string]instrument.Timing // by the state that ended them, as it is exported
	Parents map[string]ParentSnapshot    // unless they are folded
	Pools   map[string]PoolSnapshot      // nodes without a pool are under ""

	HasFairShare bool // some queue has had a fair share, so fair shares are exported

	Accounts map[Account]AccountSnapshot // nil if there are no accounts
	Starts   instrument.Timing           // from a placement to the start of the work

	Classes map[string]Class // of each state that is not terminal, as it is exported
}

// A QueueSnapshot holds the values of one queue's own jobs.
type QueueSnapshot struct {
	Closed bool   // it has ended
	Under  string // the queue that is its parent, if any

	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration    // of the waiting jobs; 0 if no job waits

	Pending, Allocated instrument.Resources
	Quota                   // a parent's quota is in Snapshot.Parents instead
	HasDisk            bool // disk is exported, since it has been above 0

	Use map[string]Measured // by resource; nil until a job's use has been measured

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

	Stalled map[string]StallSnapshot // by Job.Stall; nil until the queue has had a stalled job
}

// Measured says how much of an allocated resource has a measurement, and how much of that
// amount is busy.
type Measured struct {
	Allocated int64
	Busy      float64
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

func (r *flatSnapshot) snapshot() Snapshot {
	snapshot := r.Snapshot
	snapshot.Queues, snapshot.Accounts = r.queues(), r.accounts()
	for state, name := range r.names[:r.terminal] {
		if snapshot.Classes == nil {
			snapshot.Classes = map[string]Class{}
		}
		snapshot.Classes[name] = classNames[r.classes[state]]
	}
	return snapshot
}

func (r *flatSnapshot) queues() map[string]QueueSnapshot {
	stalled := map[string]map[string]StallSnapshot{}
	for t := range r.subtallies(byStall) {
		if t.CountersOnly {
			continue
		}
		queue, reason := t.Queue, t.values[0]
		if stalled[queue] == nil {
			stalled[queue] = map[string]StallSnapshot{}
		}
		stalled[queue][reason] = StallSnapshot{r.liveJobs(t), t.level(allocatedOf)}
	}

	queues := make(map[string]QueueSnapshot, len(r.ByQueue))
	for i := range r.ByQueue {
		q := &r.ByQueue[i]
		jobs, ended := r.byState(&q.flatTally)
		queues[q.Queue] = QueueSnapshot{
			Closed: q.Closed, Under: q.Under, Jobs: jobs, Ended: ended, OldestWait: q.OldestWait,
			Pending: q.level(pendingOf), Allocated: q.level(allocatedOf), Quota: q.Quota.Quota, HasDisk: q.HasDisk,
			Waiting: q.Waiting, Requeues: q.Requeues, Terminations: q.Terminations,
			Consumed: q.consumed(), RunsConsumed: q.RunsConsumed, Stalled: stalled[q.Queue], Use: q.use(),
		}
	}
	return queues
}

func (r *flatSnapshot) accounts() map[Account]AccountSnapshot {
	accounts := map[Account]AccountSnapshot{}
	for t := range r.subtallies(byAccount) {
		a := AccountSnapshot{Closed: t.Closed, Pending: t.level(pendingOf), Allocated: t.level(allocatedOf), Consumed: t.consumed(), HasDisk: t.HasDisk, Use: t.use()}
		if t.Quota != nil {
			a.HasQuota, a.Quota, a.QuotaUsed = true, t.Quota.Quota, t.Quota.Used
		}
		accounts[t.account()] = a
	}
	for t := range r.subtallies(byOwner) {
		a, hasResources := accounts[t.account()]
		a.Closed = t.Closed && (a.Closed || !hasResources)
		a.Jobs, a.Ended = r.byState(t)
		a.OldestWait = t.OldestWait
		accounts[t.account()] = a
	}
	if len(accounts) == 0 {
		return nil
	}
	return accounts
}

func (t *flatTally) account() Account {
	values := t.attributes()
	return Account{Queue: values[0], User: values[1], Priority: values[2], Project: values[3], Pool: values[4]}
}

func pendingOf(l ledger.Figures) int64   { return l.Pending }
func allocatedOf(l ledger.Figures) int64 { return l.Allocated }

func (t *flatTally) level(of func(ledger.Figures) int64) (r instrument.Resources) {
	if !t.CountersOnly {
		t.Level(&r, of)
	}
	return r
}

func (t *flatTally) use() (all map[string]Measured) {
	for figures := range t.measuredFigures {
		if all == nil {
			all = map[string]Measured{}
		}
		all[figures.Name] = Measured{figures.Measured, figures.Busy}
	}
	return all
}

func (t *flatTally) measuredFigures(yield func(*ledger.CustomFigures) bool) {
	for i := range t.Custom {
		if figures := &t.Custom[i]; figures.WasMeasured && !figures.CountersOnly && !t.CountersOnly && !yield(figures) {
			return
		}
	}
}

func (t *flatTally) consumed() (seconds ByResource[float64]) {
	t.Consumed((*ledger.Seconds)(&seconds))
	return seconds
}

func (r *flatSnapshot) liveJobs(t *flatTally) (jobs int64) {
	for _, n := range t.Counts[:r.terminal] {
		jobs += n
	}
	return jobs
}

func (r *flatSnapshot) byState(t *flatTally) (live, ended map[string]int64) {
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
