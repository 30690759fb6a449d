package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// ScopeName is the instrumentation scope of the set's metrics.
const ScopeName = "github.com/clustermeter/clustermeter/scheduler"

const prefix = "cluster.scheduler"

var set = instrument.Set[flatSnapshot]{
	Name: "scheduler", Scope: ScopeName,
	Metrics: slices.Concat(jobMetrics, queueMetrics, parentMetrics, accountJobMetrics, accountMetrics, poolMetrics),
}

var definition = core.Definition[flatSnapshot, state]{
	Spec: core.Spec{Set: &set, DeclaredKeys: []string{"state", "shape"}},
	New:  newState, Settle: (*state).settle, Snapshot: (*state).read, Empty: (*state).empty,
	InTurns: func() core.Reader[flatSnapshot, state] { return new(reader) },
}

type (
	metrics    = []instrument.Metric[flatSnapshot]
	attributes = []instrument.Attribute
	observer   = instrument.Observer
)

// keys returns open-ended attributes.
func keys(all ...string) (open attributes) {
	for _, key := range all {
		open = append(open, instrument.Attribute{Key: key})
	}
	return open
}

// A tallies function yields the tallies of one kind in a snapshot.
type tallies = func(*flatSnapshot, func(*flatTally))

func queues(s *flatSnapshot, yield func(*flatTally)) {
	for i := range s.ByQueue {
		yield(&s.ByQueue[i].flatTally)
	}
}

func parents(s *flatSnapshot, yield func(*flatTally)) {
	for name, p := range s.Parents {
		t := flatTally{Queue: name, Quota: &flatQuota{Quota: p.Quota}}
		t.FlatResources = ledger.Flatten(&p.Pending, &p.Allocated)
		t.HasDisk = p.HasDisk
		yield(&t)
	}
}

var (
	owners        = subtallies(byOwner, func(*flatTally) bool { return true })
	stalls        = subtallies(byStall, func(*flatTally) bool { return true })
	accounts      = subtallies(byAccount, func(t *flatTally) bool { return !t.QuotaOnly })
	accountQuotas = subtallies(byAccount, func(t *flatTally) bool { return t.Quota != nil })
)

func subtallies(kind breakdownKind, keep func(*flatTally) bool) tallies {
	return func(s *flatSnapshot, yield func(*flatTally)) {
		for t := range s.subtallies(kind) {
			if keep(t) {
				yield(t)
			}
		}
	}
}
