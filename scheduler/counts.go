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
	endedLimit     Quota // a limit of 0 for each limit that the queue had when it last ended
	hadJobs        bool  // the queue "" is not exported while it has only had quotas

	sharesOnlyMemory bool // from the latest quota; for folded queues, true if any quota said so

	// A reader compares these counters to find what has changed since it read ahead.
	changes        uint64 // rises whenever something under the name may change
	lastFullChange uint64 // the value of changes at the latest noteFullChange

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

// terminated counts an ending. state is 0 for the first terminal state.
func (c *queueCounts) terminated(state index, reason string) {
	c.ended[state]++
	countReason(c.endReasons[state], reason)
}

func countReason(reasons *core.Names[int64], reason string) {
	if reason != "" {
		reasons.Label(reason).Counts++
	}
}

// readReasons returns the counts by reason. The rest of total is under "unspecified".
func readReasons(reasons *core.Names[int64], total int64) map[string]int64 {
	counts := map[string]int64{enum.Unspecified: total}
	for reason := range reasons.All {
		counts[reason.Value] = reason.Counts
		counts[enum.Unspecified] -= reason.Counts
	}
	return counts
}
