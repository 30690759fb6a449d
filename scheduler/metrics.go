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

var set = instrument.Set[reading]{
	Name: "scheduler", Scope: ScopeName,
	Metrics: slices.Concat(jobMetrics, queueMetrics, parentMetrics, accountJobMetrics, accountMetrics, poolMetrics),
}

var definition = core.Definition[reading, state]{
	Spec: core.Spec{Set: &set, DeclaredKeys: []string{"state", "shape"}},
	New:  newState, Settle: (*state).settle, Snapshot: (*state).read, Empty: (*state).empty,
	InTurns: func() core.Reader[reading, state] { return new(reader) },
}

type (
	metrics    = []instrument.Metric[reading]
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

// tallies calls a function for each tally of some kind in a reading.
type tallies = func(*reading, func(*tallyReading))

func queues(s *reading, yield func(*tallyReading)) {
	for i := range s.ByQueue {
		yield(&s.ByQueue[i].tallyReading)
	}
}

func parents(s *reading, yield func(*tallyReading)) {
	for name, p := range s.Parents {
		t := tallyReading{Queue: name, Quota: &quotaReading{Quota: p.Quota}}
		t.Sheet = ledger.SheetOf(&p.Pending, &p.Allocated)
		t.HasDisk = p.HasDisk
		yield(&t)
	}
}

var (
	owners        = subtallies(byOwner, func(*tallyReading) bool { return true })
	stalls        = subtallies(byStall, func(*tallyReading) bool { return true })
	accounts      = subtallies(byAccount, func(t *tallyReading) bool { return !t.QuotaOnly })
	accountQuotas = subtallies(byAccount, func(t *tallyReading) bool { return t.Quota != nil })
)

func subtallies(kind breakdownKind, keep func(*tallyReading) bool) tallies {
	return func(s *reading, yield func(*tallyReading)) {
		for t := range s.subtallies(kind) {
			if keep(t) {
				yield(t)
			}
		}
	}
}
