package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/list"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A job is the ledger's entry for an id. One that is not live is only remembered:
// it has its timeline and its sums, and is in no queue.
type job struct {
	id       string
	timeline timeline.Timeline

	list.Links[job]    // in its queue, or among the departed
	queue              *queue
	resources, pending ledger.Amounts         // in the Inventory of its queue
	node               *node                  // nil without one
	reason             *core.Member[struct{}] // why it waits; nil if unspecified
	extras             *extras                // nil until it needs them

	position int32 // in its queue's byAge
	state    index
	observed bool // its ending is to be remembered until JobForgotten
}

// extras holds the fields of an entry that most hosts' jobs do without.
type extras struct {
	name, message                 string // cut, and not yet made valid UTF-8
	user, priority, project, pool string
	stall, holdReason             string

	requeued      moment // the latest requeue, if there is a requeueReason
	requeueReason string

	placements []placement
	sum        ledger.Amounts // of the placements
	parts      *parts         // nil until it has had one
	use        *jobUse        // nil unless it is measured

	stakes []stake // with accounts, the first is that of its owner

	run  ledger.Consumption // of the run, until the job last changed what it holds
	sums *hostSums          // nil until it has had one

	position     int32 // in its owner's byAge
	byPlacements bool  // it holds or asks for the placements, and not its resources
	hasSum       bool  // there has been a Job.Consumed
	unmetered    bool  // there had been one when it took what it holds
}

// A placement is a Placement in the terms of the job's queue.
type placement struct {
	node      *node // nil without one
	pool      string
	resources ledger.Amounts
}

func (e *job) live() bool { return e.timeline.Class().Live() }

// amount returns what the reports of e say that it holds, or asks for if it waits.
func (e *job) amount() *ledger.Amounts {
	if e.extras != nil && e.extras.byPlacements {
		return &e.extras.sum
	}
	return &e.resources
}

func (e *job) hasHostSum() bool { return e.extras != nil && e.extras.hasSum }

func (e *job) reasonName() string {
	if e.reason == nil {
		return ""
	}
	return e.reason.Value
}

func (s *state) extrasOf(e *job) *extras {
	if e.extras == nil {
		e.extras = s.spareExtras.Get()
	}
	return e.extras
}

// freeExtras takes the extras from an entry that is in no queue.
func (s *state) freeExtras(e *job) {
	x := e.extras
	if x == nil {
		return
	}
	x.run.Reset()
	if x.hasSum {
		x.sums.consumed.Reset()
		x.sums.lost.Reset()
	}
	*x = extras{placements: x.placements, parts: x.parts, stakes: x.stakes, run: x.run, sums: x.sums}
	s.spareExtras.Put(x)
	e.extras = nil
}
