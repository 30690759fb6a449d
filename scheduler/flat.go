package scheduler

import (
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A flatSnapshot is what is read under the lock. The metrics are observed from it, and the
// public [Snapshot] is built from it after the lock is released. It keeps its tallies in
// slices, because building a Snapshot's maps for each tally would hold the lock two to three
// times as long.
//
// The fields are exported so that package core copies them for each caller of a closed set's
// Snapshot.
type flatSnapshot struct {
	Snapshot // without Queues and Accounts
	layout
	ByQueue    []flatQueue
	Breakdowns []flatBreakdowns
}

// A flatTally holds the values under one exported name.
type flatTally struct {
	Queue  string
	values []string // of its attributes after queue; never changed

	Closed       bool // it has ended
	CountersOnly bool // it ended longer ago than the retention
	QuotaOnly    bool // it has had a quota, and never a job

	Counts     []int64 // of live and ended jobs, by state; nil where jobs are not counted
	OldestWait time.Duration
	ledger.FlatResources
	Quota *flatQuota // nil for a subtally without a quota
}

type flatQuota struct {
	Quota
	Used instrument.Resources // only for an account
}

type flatQueue struct {
	flatTally
	Under             string
	Waiting, Requeues map[string]int64
	Terminations      map[string]map[string]int64
	RunsConsumed      map[string]ByResource[float64]
}

// attributes returns the values of the attributes of t, from queue on.
func (t *flatTally) attributes() (values [5]string) {
	values[0] = t.Queue
	copy(values[1:], t.values)
	return values
}

// read takes a snapshot of a state that has been settled, in one turn.
func (s *state) read() flatSnapshot { return new(reader).Snapshot(s) }

// readWithoutBreakdowns reads everything but the subtallies.
func (s *state) readWithoutBreakdowns(now moment) flatSnapshot {
	for _, q := range s.queues {
		q.sumTree()
	}
	r := flatSnapshot{layout: s.layout, Snapshot: Snapshot{
		Waits: s.waits.Timing, Starts: s.starts.Timing, Attempts: map[Result]instrument.Timing{}, Runs: map[string]instrument.Timing{},
		Parents: map[string]ParentSnapshot{}, Pools: s.readPools(), HasFairShare: s.hasFairShare,
	}}
	for _, result := range resultNames.All() {
		r.Attempts[result] = s.attempts[result].Timing
	}
	for _, state := range s.outcomes {
		if s.runOutcomes || s.class(state) == timeline.Terminal {
			r.Runs[s.names[state]] = s.runs[state].Timing
		}
	}
	s.readQueues(&r, now)
	return r
}

func (s *state) readQueues(r *flatSnapshot, now moment) {
	size := s.queueNames.Len()
	r.ByQueue = make([]flatQueue, 0, size)
	counts, lines, quotas := make([]int64, size*len(s.names)), make([]ledger.CustomFigures, 0, size), make([]flatQuota, size)
	for name := range s.queueNames.All {
		c, row := &name.Counts, len(r.ByQueue)
		c.row, r.ByQueue = row, r.ByQueue[:row+1]
		to := &r.ByQueue[row]
		to.Queue, to.Quota = name.Value, &quotas[row]
		to.Closed, to.CountersOnly, to.QuotaOnly = name.Ended(), s.queueNames.Retired(name), name.Value == "" && !c.hadJobs
		counts, lines = s.readEndings(&to.flatTally, &c.counts, counts), c.resources.ReadCounters(&to.FlatResources, lines)
		s.readQueueCounts(to, c)
	}
	for _, q := range s.queues {
		s.addQueue(&r.ByQueue[q.counts().row], q, now)
		if q.isParent() && !q.exported.Folded() {
			r.Parents[q.exported.Value] = q.readParent()
		}
	}
	r.ByQueue = slices.DeleteFunc(r.ByQueue, func(q flatQueue) bool { return q.QuotaOnly })
}

// readEndings gives a flatTally its counts of endings, with 0 live jobs. It takes their memory
// from the front of store, and returns the rest of store.
func (s *state) readEndings(to *flatTally, c *counts, store []int64) []int64 {
	to.Counts = store[:len(s.names)]
	copy(to.Counts[s.terminal:], c.ended)
	return store[len(s.names):]
}

// readQueueCounts reads the counters that only a queue has, and starts its levels at 0.
func (s *state) readQueueCounts(to *flatQueue, c *queueCounts) {
	if s.hasReasons {
		to.Terminations = make(map[string]map[string]int64, len(c.ended))
		for i, state := range s.names[s.terminal:] {
			to.Terminations[state] = readReasons(c.endReasons[i], c.ended[i])
		}
	}
	if s.hasReasons || s.observing || s.has(timeline.Held) || s.has(timeline.Reserved) {
		to.Requeues = readReasons(c.requeueReasons, c.requeues)
	}
	if c.runs != nil {
		to.RunsConsumed = s.readRuns(c.runs)
	}
	if to.CountersOnly {
		return
	}

	if to.Closed {
		to.Quota.Quota = c.endedLimit.zeroed()
	}
	to.Quota.Guaranteed = c.resources.Zero()
	if s.hasFairShare {
		to.Quota.FairShare, to.Quota.SharesOnlyMemory = c.resources.Zero(), c.sharesOnlyMemory
	}
	if s.hasReasons {
		to.Waiting = map[string]int64{enum.Unspecified: 0}
		for reason := range c.waitReasons.All {
			to.Waiting[reason.Value] = 0
		}
	}
}

// addQueue adds the levels of q to the flatQueue of its exported name, which folded queues
// share.
func (s *state) addQueue(to *flatQueue, q *queue, now moment) {
	q.readJobs(&to.flatTally, now)
	q.readResources(&to.flatTally)
	if q.parent != nil && !q.exported.Folded() {
		to.Under = q.parent.exported.Value
	}
	if s.hasReasons {
		to.Waiting[enum.Unspecified] += q.waiting
	}
	for reason := range q.reasons.All {
		to.Waiting[reason.Name.Value] += reason.Refs
		to.Waiting[enum.Unspecified] -= reason.Refs
	}
	if !q.hasQuota() || q.isParent() {
		return
	}
	quota := to.Quota
	if !q.exported.Folded() { // some folded queues may be unlimited, so a sum would be no limit
		limit := q.readLimit()
		quota.Limit, quota.ZeroCPU, quota.ZeroMemory, quota.ZeroDisk = limit.Limit, limit.ZeroCPU, limit.ZeroMemory, limit.ZeroDisk
		quota.GuaranteedUnknown = q.guaranteedUnknown
	}
	q.guaranteed.AddTo(&quota.Guaranteed)
	q.fairShare.AddTo(&quota.FairShare)
}
