package scheduler

import (
	"cmp"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Class is what a state means; see [States].
type Class string

// The classes of a live job.
const (
	ClassWaiting  Class = "waiting"
	ClassHeld     Class = "held"
	ClassReserved Class = "reserved"
	ClassActive   Class = "active"
	ClassEnding   Class = "ending"
)

var classNames = [...]Class{
	timeline.Waiting: ClassWaiting, timeline.Held: ClassHeld, timeline.Reserved: ClassReserved, timeline.Active: ClassActive, timeline.Ending: ClassEnding,
}

// A JobInfo is what the set knows of one live job.
type JobInfo struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Queue string `json:"queue"`

	// These are empty without [WithAccounts].
	User     string `json:"user"`
	Priority string `json:"priority,omitempty"`
	Project  string `json:"project,omitempty"`
	Pool     string `json:"pool,omitempty"` // the Pool of its Job; its placements may have others

	State   string `json:"state"` // as it is exported
	Class   Class  `json:"class"`
	Reason  string `json:"reason"` // why it waits or is held; empty where none was given
	Stall   string `json:"stall,omitempty"`
	Message string `json:"message"`

	// Since is when a job that runs was placed, and else when it began to wait, to be held or to end.
	Since time.Time `json:"since"`

	// WaitingSince is since when it has counted in the oldest wait, to be placed or for
	// more than it has. It is zero for a job that does not count there.
	WaitingSince time.Time `json:"waiting_since,omitzero"`

	Holds   instrument.Resources `json:"holds"`
	Pending instrument.Resources `json:"pending"`         // for a held job, what it will ask for
	Nodes   []string             `json:"nodes,omitempty"` // where it holds something; sorted
}

// readJob returns a live job. Its Nodes are neither sorted nor distinct yet.
func (s *state) readJob(e *job) JobInfo {
	class, calendar := e.timeline.Class(), s.clock.calendar.Load()
	j := JobInfo{
		ID: e.id, Queue: e.queue.name, State: s.names[e.state], Class: classNames[class], Reason: e.reasonName(),
		Since: calendar.time(e.timeline.Since()),
	}
	if since := e.timeline.WaitingSince(); since != timeline.None {
		j.WaitingSince = calendar.time(since)
	}
	if x := e.extras; x != nil {
		j.Name, j.Message, j.Stall = readText(x.name), readText(x.message), x.stall
		j.User, j.Priority, j.Project, j.Pool = x.user, x.priority, x.project, x.pool
		j.Reason = cmp.Or(j.Reason, x.holdReason)
	}
	if class.Holds() {
		e.amount().AddRealTo(&j.Holds)
	} else {
		e.amount().AddRealTo(&j.Pending)
	}
	if class != timeline.Ending {
		e.pending.AddRealTo(&j.Pending)
	}
	if e.hasParts() {
		e.extras.parts.sum.AddRealTo(&j.Holds)
	}
	for n := range e.nodes {
		j.Nodes = append(j.Nodes, n.name)
	}
	return j
}

// held returns how much e holds of a resource.
func (e *job) held(resource string) (n int64) {
	if e.timeline.Class().Holds() {
		n = e.amount().Of(resource)
	}
	if e.hasParts() {
		n = plus(n, e.extras.parts.sum.Of(resource))
	}
	return n
}

// nodes yields the nodes on which e holds something, some of them more than once.
func (e *job) nodes(yield func(*node) bool) {
	switch x := e.extras; {
	case !e.timeline.Class().Holds():
	case x != nil && x.byPlacements:
		for i := range x.placements {
			if n := x.placements[i].node; n != nil && !yield(n) {
				return
			}
		}
	case e.node != nil && !yield(e.node):
		return
	}
	if !e.hasParts() {
		return
	}
	for at := range e.extras.parts.places {
		if at.node != nil && !yield(at.node) {
			return
		}
	}
}

// isInPool reports whether a job with an account holds or asks for something in a pool.
func (e *job) isInPool(pool string) bool {
	for _, k := range e.stakes() {
		if k.pool == pool {
			return true
		}
	}
	if e.hasParts() {
		for at := range e.extras.parts.places {
			if at.pool == pool {
				return true
			}
		}
	}
	return false
}

// A Wait is a job that waits, to be placed or for more than it has.
type Wait struct {
	ID, Queue string
	Reason    string // "unspecified" where none was given
	Since     time.Time
	Pending   instrument.Resources // what it asks for and does not have
}

// Oldest returns up to n of the jobs that count in the oldest wait, the longest wait first:
// those of one queue, without the queues below it, or of all for "". It costs what
// [Scheduler.Jobs] does.
func (sc *Scheduler[S]) Oldest(queue string, n int) (waits []Wait) {
	if n <= 0 {
		return nil
	}
	for _, j := range sc.find(&jobSearch{Query: Query{Queue: queue, Waits: true, OrderBy: ByWait, Limit: n}, ownQueue: true}) {
		waits = append(waits, Wait{ID: j.ID, Queue: j.Queue, Reason: cmp.Or(j.Reason, enum.Unspecified), Since: j.WaitingSince, Pending: j.Pending})
	}
	return waits
}
