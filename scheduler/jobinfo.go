package scheduler

import (
	"cmp"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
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
	Pool     string `json:"pool,omitempty"` // Job.Pool; its placements may be in other pools

	State   string `json:"state"` // as it is exported
	Class   Class  `json:"class"`
	Reason  string `json:"reason"` // why it waits or is held; empty where none was given
	Stall   string `json:"stall,omitempty"`
	Message string `json:"message"`

	// Since is when a running job was placed. For any other job, it is when the job began to
	// wait, to be held or to end.
	Since time.Time `json:"since"`

	// WaitingSince is when the job began to wait, to be placed or for more than it has. It is
	// zero for a job that does not count in the oldest wait.
	WaitingSince time.Time `json:"waiting_since,omitzero"`

	// Requeued and RequeueReason say when and why the job was last requeued. The set keeps
	// them only for a job with a name, a message or an account.
	Requeued      time.Time `json:"requeued,omitzero"`
	RequeueReason string    `json:"requeue_reason,omitempty"`

	Holds   instrument.Resources `json:"holds"`
	Pending instrument.Resources `json:"pending"`         // for a held job, what it will ask for
	Nodes   []string             `json:"nodes,omitempty"` // where it holds something; sorted

	Use map[string]Use `json:"use,omitempty"` // by resource, as far as that is measured
}

// readJob describes a live job. The caller sorts its Nodes and removes duplicates, outside the
// lock.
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
		j.Reason, j.Use = cmp.Or(j.Reason, x.holdReason), x.use.read(calendar)
		if x.requeueReason != "" {
			j.Requeued, j.RequeueReason = calendar.time(x.requeued), x.requeueReason
		}
	}
	for p := range e.ownPortions {
		p.addTo(&j.Holds, &j.Pending)
	}
	if e.hasParts() {
		e.extras.parts.sum.AddRealTo(&j.Holds)
	}
	j.Nodes = e.nodeNames()
	return j
}

// nodeNames returns the nodes on which e holds something. A node may come more than once.
func (e *job) nodeNames() (names []string) {
	for node := range e.places {
		if node != "" {
			names = append(names, node)
		}
	}
	return names
}

// noteRequeue keeps the time and the reason of the latest requeue. It allocates no extras for
// them, so a job without extras keeps neither.
func (e *job) noteRequeue(at moment, reason string) {
	if x := e.extras; x != nil && at != timeline.None && (x.requeueReason == "" || at > x.requeued) {
		x.requeued = at
		setInterned(&x.requeueReason, cmp.Or(reason, enum.Unspecified))
	}
}

// held returns how much e holds of a resource.
func (e *job) held(resource string) (n int64) {
	if e.timeline.Class().Holds() {
		n = e.amount().Of(resource)
	}
	if e.hasParts() {
		n = ledger.Plus(n, e.extras.parts.sum.Of(resource))
	}
	return n
}

// A portion is what a job holds or asks for in one place.
type portion struct {
	node, pool string // node is empty unless isHeld
	amounts    *ledger.Amounts
	isHeld     bool
}

func (p *portion) addTo(holds, pending *instrument.Resources) {
	if p.isHeld {
		p.amounts.AddRealTo(holds)
	} else {
		p.amounts.AddRealTo(pending)
	}
}

// portionAt returns a portion. What is held on a node is in the node's pool, unless the job
// names a pool.
func portionAt(n *node, pool string, amounts *ledger.Amounts, isHeld bool) portion {
	if n == nil || !isHeld {
		return portion{"", pool, amounts, isHeld}
	}
	if pool == "" && n.pool != nil {
		pool = n.pool.name
	}
	return portion{n.name, pool, amounts, isHeld}
}

// ownPortions yields what e holds or asks for, without its parts. A place may come more than
// once.
func (e *job) ownPortions(yield func(portion) bool) {
	class, x := e.timeline.Class(), cmp.Or(e.extras, &noExtras)
	isOnlyParts := e.hasParts() && e.node == nil && e.resources == ledger.Amounts{}
	if !x.byPlacements && !isOnlyParts && !yield(portionAt(e.node, x.pool, &e.resources, class.Holds())) {
		return
	}
	for i := 0; x.byPlacements && i < len(x.placements); i++ {
		if p := &x.placements[i]; !yield(portionAt(p.node, p.pool, &p.resources, class.Holds())) {
			return
		}
	}
	if class != timeline.Ending && e.pending != (ledger.Amounts{}) {
		yield(portion{pool: x.pool, amounts: &e.pending})
	}
}

// places yields the nodes and pools of e and its parts, some of them more than once.
func (e *job) places(yield func(node, pool string) bool) {
	for p := range e.ownPortions {
		if !yield(p.node, p.pool) {
			return
		}
	}
	if !e.hasParts() {
		return
	}
	for at := range e.extras.parts.places {
		if p := portionAt(at.node, at.pool, nil, true); !yield(p.node, p.pool) {
			return
		}
	}
}

// A Wait is a job that waits, to be placed or for more than it has.
type Wait struct {
	ID, Queue string
	Reason    string // "unspecified" where none was given
	Since     time.Time
	Pending   instrument.Resources // what it asks for and does not have
}

// Oldest returns up to n of the jobs that count in the oldest wait, the longest wait first. It
// looks at one queue, without the queues below it, or at all queues for "". It takes as long
// as [Scheduler.Jobs].
func (sc *Scheduler[S]) Oldest(queue string, n int) (waits []Wait) {
	if n <= 0 {
		return nil
	}
	for _, j := range sc.find(&jobSearch{Query: Query{Queue: queue, Waits: true, OrderBy: ByWait, Limit: n}, ownQueue: true}) {
		waits = append(waits, Wait{ID: j.ID, Queue: j.Queue, Reason: cmp.Or(j.Reason, enum.Unspecified), Since: j.WaitingSince, Pending: j.Pending})
	}
	return waits
}
