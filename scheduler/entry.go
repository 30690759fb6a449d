package scheduler

import (
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A job is the ledger's entry for an id. One that is not live is only remembered:
// it has its timeline and its sums, and is in no queue.
type job struct {
	id       string
	timeline timeline.Timeline

	links[job]         // in its queue, or among the departed
	queue              *queue
	resources, pending ledger.Amounts         // in the Inventory of its queue
	node               *node                  // nil without one
	reason             *core.Member[struct{}] // why it waits; nil if unspecified
	extras             *extras                // nil until it needs them

	position int32 // in its queue's byAge
	state    index
	observed bool // its ending is to be remembered until JobForgotten
}

// extras is the part of an entry that most hosts' jobs do without.
type extras struct {
	user, priority, pool, stall string

	parts   []part
	sum     ledger.Amounts // of the parts
	inParts bool           // it holds the parts, and not its resources

	stakes   []stake // with accounts, the first is that of its owner
	position int32   // in its owner's byAge

	run       ledger.Consumption // of the run, until the job last changed what it holds
	hostSum   ledger.Consumption // the latest Job.Consumed
	hasSum    bool               // there has been one
	unmetered bool               // it had one when it took what it holds
}

// A part is a Placement in the terms of the job's queue.
type part struct {
	node      *node // nil without one
	pool      string
	resources ledger.Amounts
}

func (e *job) live() bool { return e.timeline.Class().Live() }

// amount returns what e holds, or asks for if it waits.
func (e *job) amount() *ledger.Amounts {
	if e.extras != nil && e.extras.inParts {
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
	x.hostSum.Reset()
	*x = extras{parts: x.parts, stakes: x.stakes, run: x.run, hostSum: x.hostSum}
	s.spareExtras.Put(x)
	e.extras = nil
}
