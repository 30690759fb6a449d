package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// queueCounts is what stays with the exported name of a queue: its counters, and
// the names that have series under it.
type queueCounts struct {
	counts
	endReasons     []*core.Names[int64] // by terminal state
	requeues       int64
	requeueReasons *core.Names[int64]
	waitReasons    *core.Names[struct{}]
	endedLimit     Quota // the limits that it had when it last ended, at 0
	hadJobs        bool  // without any, the queue "" only has quotas and is not exported

	sharesOnlyMemory bool // as in the latest quota; of folded queues, in any

	// A reader tells by these what it has to read again.
	changes   uint64 // rises whenever something under the name may change
	allChange uint64 // changes, when more than single subtallies last changed

	// These are nil until they are used.
	subnames [breakdownKinds]*core.Names[subcounts]
	runs     *runCounts
}

func (s *state) newCounts(owner *core.Owner, purpose string) counts {
	return counts{ended: make([]int64, len(s.names[s.terminal:])), resources: ledger.NewResourceNames(owner, s.Kind.Table("resource", purpose), 1)}
}

func (s *state) initQueueCounts(name *core.Name[queueCounts]) {
	reasons := func(purpose string) *core.Names[int64] {
		return core.NewNames(&name.Owner, s.Kind.Table("reason", purpose), core.NameSpec[int64]{Series: 1})
	}
	name.Counts = queueCounts{
		counts:         s.newCounts(&name.Owner, "queue"),
		requeueReasons: reasons("requeues"),
		waitReasons:    core.NewNames(&name.Owner, s.Kind.Table("reason", "waiting"), core.NameSpec[struct{}]{Series: 1, Keep: core.Forever}),
	}
	for range s.names[s.terminal:] {
		name.Counts.endReasons = append(name.Counts.endReasons, reasons("endings"))
	}
}

func (c *queueCounts) requeued(reason string) {
	c.requeues++
	countReason(c.requeueReasons, reason)
}

// terminated counts an ending. The state is counted from the first terminal one.
func (c *queueCounts) terminated(state index, reason string) {
	c.ended[state]++
	countReason(c.endReasons[state], reason)
}

func countReason(reasons *core.Names[int64], reason string) {
	if reason != "" {
		reasons.Label(reason).Counts++
	}
}

// readReasons returns counts by reason that sum to total.
func readReasons(reasons *core.Names[int64], total int64) map[string]int64 {
	counts := map[string]int64{enum.Unspecified: total}
	for reason := range reasons.All {
		counts[reason.Value] = reason.Counts
		counts[enum.Unspecified] -= reason.Counts
	}
	return counts
}
