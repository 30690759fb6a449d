package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/list"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A job is the ledger's entry for an id, and is called e throughout the package. A job that is
// not live is in no queue, and keeps only its timeline and its sums of consumption.
type job struct {
	id       string
	timeline timeline.Timeline

	list.Links[job]    // in its queue's list, or in state.departed
	queue              *queue
	resources, pending ledger.Amounts         // in the Inventory of its queue
	node               *node                  // nil without a Job.Node
	reason             *core.Member[struct{}] // why it waits; nil if unspecified
	extras             *extras                // nil until the job needs them

	position int32 // in its queue's byAge
	state    index
	observed bool // it came by JobObserved or a sync, so its ending is remembered until JobForgotten
}

// extras holds the fields that most jobs do not need, so that those jobs take less memory.
type extras struct {
	name, message                 string // cut to length, and not yet made valid UTF-8
	user, priority, project, pool string
	stall, holdReason             string

	requeued      moment // the latest requeue, if there is a requeueReason
	requeueReason string

	placements   []placement
	placementSum ledger.Amounts // of the placements
	parts        *parts         // nil until the job has had a part
	use          *jobUse        // nil unless the job's use is measured

	contributions []contribution // with accounts, the first is to its owner; with a stall, the last is to the stall

	run  ledger.Consumption // what the present run had consumed when the job last changed what it holds
	sums *hostSums          // nil until the job has had a host sum

	position      int32 // in its owner's byAge
	stallPosition int32 // in state.stalled
	byPlacements  bool  // placementSum counts in place of job.resources
	hasSum        bool  // the job has had a Job.Consumed
	unmetered     bool  // what it holds is not on the meters, because it had a host sum when it took that
}

// A placement is a stored Placement. Its resources belong to the Inventory of the job's queue.
type placement struct {
	node      *node // nil without a Placement.Node
	pool      string
	resources ledger.Amounts
}

func (e *job) live() bool { return e.timeline.Class().Live() }

// amount returns what e holds, or asks for if it waits. It leaves out the job's parts.
func (e *job) amount() *ledger.Amounts {
	if e.extras != nil && e.extras.byPlacements {
		return &e.extras.placementSum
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

// freeExtras recycles the extras of a job that is in no queue.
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
	*x = extras{placements: x.placements, parts: x.parts, contributions: x.contributions, run: x.run, sums: x.sums}
	s.spareExtras.Put(x)
	e.extras = nil
}
