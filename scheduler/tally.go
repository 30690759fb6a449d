package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A tally adds up the jobs of a queue, an owner, an account or a stall. It does not know why
// they come or go. All its Amounts and Totals belong to its Inventory.
type tally struct {
	byState            []int64
	inventory          ledger.Inventory
	pending, allocated ledger.Totals
	use                ledger.BusyTotals
	meter              ledger.Meter
	byAge              byAge
	quota
}

// counts is what stays with the exported name of a tally: its counters, and the resources that
// have series under the name. Folded tallies share the counts of _OTHER.
type counts struct {
	ended     []int64 // by terminal state
	resources *ledger.ResourceNames
	row       int // its position in the latest flatSnapshot
}

// addJob adds or subtracts a job.
func (t *tally) addJob(state index, class timeline.Class, resources, pending *ledger.Amounts, sign int64) {
	t.byState[state] += sign
	switch {
	case class == timeline.Waiting:
		t.pending.Add(resources, sign)
	case class.Holds():
		t.allocated.Add(resources, sign)
	}
	if class != timeline.Held && class != timeline.Ending && *pending != (ledger.Amounts{}) {
		t.pending.Add(pending, sign)
	}
}

func (t *tally) liveJobs() (jobs int64) {
	for _, n := range t.byState {
		jobs += n
	}
	return jobs
}

// readJobs adds the jobs of t to the flatTally of its exported name, which folded tallies
// share.
func (t *tally) readJobs(to *flatTally, now moment) {
	for state, n := range t.byState {
		to.Counts[state] += n
	}
	if oldest := t.byAge.oldest(); oldest != nil {
		to.OldestWait = max(to.OldestWait, now-oldest.timeline.WaitingSince())
	}
}

// readResources is readJobs for what the jobs hold and ask for.
func (t *tally) readResources(to *flatTally) {
	t.inventory.ReadLevels(&to.FlatResources, &t.pending, &t.allocated)
	t.inventory.ReadBusy(&to.FlatResources, &t.use)
}
