package scheduler

import (
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A reading is a [Snapshot] as it is taken under the lock: its tallies are in slices,
// since a map for each would hold recording up several times as long. The core copies
// only the fields that are exported.
type reading struct {
	Snapshot // without Queues and Accounts
	layout
	ByQueue    []queueReading
	Breakdowns []breakdownReading
}

// A tallyReading holds the values under one exported name.
type tallyReading struct {
	Queue  string
	values []string // of its attributes after queue; constant

	Closed       bool // it has ended
	CountersOnly bool // it ended longer ago than the retention
	QuotaOnly    bool // it has had no job

	Counts     []int64 // of live and ended jobs, by state; nil where jobs are not counted
	OldestWait time.Duration
	ledger.Sheet
	Quota *quotaReading // nil for an account without one
}

type quotaReading struct {
	Quota
	Used instrument.Resources // only of an account
}

type queueReading struct {
	tallyReading
	Under             string
	Waiting, Requeues map[string]int64
	Terminations      map[string]map[string]int64
	RunsConsumed      map[string]ByResource[float64]
}

// attributes returns the values of the attributes of t, from queue on.
func (t *tallyReading) attributes() (values [5]string) {
	values[0] = t.Queue
	copy(values[1:], t.values)
	return values
}

// read takes a snapshot of a state that has been settled, in one turn.
func (s *state) read() reading { return new(reader).Snapshot(s) }

// readAllButBreakdowns first works out the sums of subtrees.
func (s *state) readAllButBreakdowns(now moment) reading {
	for _, q := range s.queues {
		q.sumTree()
	}
	r := reading{layout: s.layout, Snapshot: Snapshot{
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

func (s *state) readQueues(r *reading, now moment) {
	size := s.queueNames.Len()
	r.ByQueue = make([]queueReading, 0, size)
	counts, lines, quotas := make([]int64, size*len(s.names)), make([]ledger.CustomLine, 0, size), make([]quotaReading, size)
	for name := range s.queueNames.All {
		c, row := &name.Counts, len(r.ByQueue)
		c.row, r.ByQueue = row, r.ByQueue[:row+1]
		to := &r.ByQueue[row]
		to.Queue, to.Quota = name.Value, &quotas[row]
		to.Closed, to.CountersOnly, to.QuotaOnly = name.Ended(), s.queueNames.Retired(name), name.Value == "" && !c.hadJobs
		counts, lines = s.openCounts(&to.tallyReading, &c.counts, counts), c.resources.OpenSheet(&to.Sheet, lines)
		s.readQueueCounts(to, c)
	}
	for _, q := range s.queues {
		s.addQueue(&r.ByQueue[q.counts().row], q, now)
		if q.isParent() && !q.exported.Folded() {
			r.Parents[q.exported.Value] = q.readParent()
		}
	}
	r.ByQueue = slices.DeleteFunc(r.ByQueue, func(q queueReading) bool { return q.QuotaOnly })
}

// openCounts gives a reading the endings under a name, and no live jobs. It takes
// their memory from store, and returns the rest.
func (s *state) openCounts(to *tallyReading, c *counts, store []int64) []int64 {
	to.Counts = store[:len(s.names)]
	copy(to.Counts[s.terminal:], c.ended)
	return store[len(s.names):]
}

// readQueueCounts reads what only a queue has, with its levels at 0.
func (s *state) readQueueCounts(to *queueReading, c *queueCounts) {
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

// addQueue adds q, which is one of several if it is folded, to a reading.
func (s *state) addQueue(to *queueReading, q *queue, now moment) {
	q.addJobs(&to.tallyReading, now)
	q.addResources(&to.tallyReading)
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
	if !q.exported.Folded() { // a sum of limits, some of them missing, is no limit
		limit := q.readLimit()
		quota.Limit, quota.ZeroCPU, quota.ZeroMemory, quota.ZeroDisk = limit.Limit, limit.ZeroCPU, limit.ZeroMemory, limit.ZeroDisk
		quota.GuaranteedUnknown = q.guaranteedUnknown
	}
	q.guaranteed.AddTo(&quota.Guaranteed)
	q.fairShare.AddTo(&quota.FairShare)
}
