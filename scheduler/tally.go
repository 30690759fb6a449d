package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A tally adds up some jobs: those of a queue, of an account or of a stall. It does
// not know why they come or go. Its Inventory has the resources of all its other fields.
type tally struct {
	byState            []int64
	inventory          ledger.Inventory
	pending, allocated ledger.Totals
	use                ledger.Use
	meter              ledger.Meter
	byAge              byAge
	quota
}

// counts is what stays with the exported name of a tally, which for the folded
// ones is _OTHER: its counters, and the resources that have series under it.
type counts struct {
	ended     []int64 // by terminal state
	resources *ledger.ResourceNames
	row       int // of the latest reading
}

// post adds a job if sign is 1, and takes it out again if sign is -1.
func (t *tally) post(state index, class timeline.Class, resources, pending *ledger.Amounts, sign int64) {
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

// addJobs adds the jobs of t, which is one of several if it is folded, to a reading.
func (t *tally) addJobs(to *tallyReading, now moment) {
	for state, n := range t.byState {
		to.Counts[state] += n
	}
	if oldest := t.byAge.oldest(); oldest != nil {
		to.OldestWait = max(to.OldestWait, now-oldest.timeline.WaitingSince())
	}
}

// addResources is addJobs for what the jobs hold and ask for.
func (t *tally) addResources(to *tallyReading) {
	t.inventory.AddToSheet(&to.Sheet, &t.pending, &t.allocated)
	t.inventory.AddUseToSheet(&to.Sheet, &t.use)
}
