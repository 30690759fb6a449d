package scheduler

import (
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A reading is a [Snapshot] with its tallies in slices. Collecting from the maps
// instead takes a third longer. The core copies only the fields that are exported.
type reading struct {
	Snapshot // without Queues and Accounts
	layout
	ByQueue    []queueReading
	Subtallies [breakdownKinds][]tallyReading
}

// A tallyReading holds the values under one exported name.
type tallyReading struct {
	Values [5]string // of its attributes, from queue on

	Closed       bool // it has ended and lingers
	CountersOnly bool // it ended longer ago than the retention
	QuotaOnly    bool // it has had no job

	Counts             []int64 // of live and ended jobs, by state
	OldestWait         time.Duration
	Pending, Allocated instrument.Resources
	Consumed           ByResource[float64]
	HasDisk            bool
	Quota

	// Only an account has these.
	HasQuota  bool
	QuotaUsed instrument.Resources
}

type queueReading struct {
	tallyReading
	Waiting, Requeues map[string]int64
	Terminations      map[string]map[string]int64
	RunsConsumed      map[string]ByResource[float64]
}

// read takes a snapshot of a state that has just been settled. It changes nothing.
func (s *state) read() reading {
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
	s.readQueues(&r)
	for kind := range breakdownKinds {
		r.Subtallies[kind] = s.readSubtallies(kind)
	}
	return r
}

func (s *state) readQueues(r *reading) {
	r.ByQueue = make([]queueReading, s.queueNames.Len())
	byName := make(map[*core.Name[queueCounts]]*queueReading, len(r.ByQueue))
	counts := make([]int64, len(r.ByQueue)*len(s.names))
	for name := range s.queueNames.All {
		to := &r.ByQueue[len(byName)]
		byName[name] = to
		to.Values[0], to.Closed, to.CountersOnly = name.Value, name.Ended(), s.queueNames.Retired(name)
		to.Counts, counts = counts[:len(s.names)], counts[len(s.names):]
		s.readCounts(&to.tallyReading, &name.Counts.counts)
		s.readQueueCounts(to, &name.Counts)
		to.QuotaOnly = name.Value == "" && !name.Counts.hadJobs
	}
	for _, q := range s.queues {
		s.addQueue(byName[q.exported], q)
		if q.isParent() && !q.exported.Folded() {
			r.Parents[q.exported.Value] = q.readParent()
		}
	}
	r.ByQueue = slices.DeleteFunc(r.ByQueue, func(q queueReading) bool { return q.QuotaOnly })
}

// readCounts gives a reading the counters under a name, and its levels at 0.
func (s *state) readCounts(to *tallyReading, c *counts) {
	copy(to.Counts[s.terminal:], c.ended)
	to.Consumed, to.HasDisk = ByResource[float64](c.resources.Consumed()), c.resources.HasDisk
	if !to.CountersOnly {
		to.Pending, to.Allocated = c.resources.Zero(), c.resources.Zero()
	}
}

// readQueueCounts is readCounts for what only a queue has.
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
		to.Quota = c.endedLimit.zeroed()
	}
	to.Guaranteed = c.resources.Zero()
	if s.hasFairShare {
		to.FairShare = c.resources.Zero()
	}
	if s.hasReasons {
		to.Waiting = map[string]int64{enum.Unspecified: 0}
		for reason := range c.waitReasons.All {
			to.Waiting[reason.Value] = 0
		}
	}
}

// addQueue adds q, which is one of several if it is folded, to a reading.
func (s *state) addQueue(to *queueReading, q *queue) {
	q.addLevels(&to.tallyReading, s.settledAt)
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
	if !q.exported.Folded() { // a sum of limits, some of them missing, is no limit
		limit := q.readLimit()
		to.Limit, to.ZeroCPU, to.ZeroMemory, to.ZeroDisk = limit.Limit, limit.ZeroCPU, limit.ZeroMemory, limit.ZeroDisk
		to.GuaranteedUnknown = q.guaranteedUnknown
	}
	q.guaranteed.AddTo(&to.Guaranteed)
	q.fairShare.AddTo(&to.FairShare)
}

func (s *state) readSubtallies(kind breakdownKind) []tallyReading {
	size := 0
	for queue := range s.queueNames.All {
		if names := queue.Counts.subnames[kind]; names != nil {
			size += names.Len()
		}
	}
	if size == 0 {
		return nil
	}
	readings, counts := make([]tallyReading, size), make([]int64, size*len(s.names))
	byName := make(map[*core.Name[subcounts]]*tallyReading, size)
	for queue := range s.queueNames.All {
		names := queue.Counts.subnames[kind]
		if names == nil {
			continue
		}
		for name := range names.All {
			to := &readings[len(byName)]
			byName[name] = to
			to.Values[0] = queue.Value
			copy(to.Values[1:], name.Counts.values)
			to.Closed, to.QuotaOnly = name.Ended(), !name.Counts.hadJobs
			to.CountersOnly = (kind != byStall || name.Folded()) && names.Retired(name) || s.queueNames.Retired(queue)
			to.Counts, counts = counts[:len(s.names)], counts[len(s.names):]
			s.readCounts(to, &name.Counts.counts)
		}
	}
	for _, q := range s.queues {
		for t := range q.breakdowns[kind].all {
			to := byName[t.member.Name]
			t.addLevels(to, s.settledAt)
			if t.hasQuota() && !t.member.Name.Folded() && !q.exported.Folded() {
				to.Quota, to.HasQuota = t.readQuota(), true
				to.FairShare, to.QuotaUsed = instrument.Resources{}, t.inventory.ReadAmounts(&t.quotaUsed)
			}
		}
	}
	return readings
}
