package yarn

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A history is what the readings so far have shown of an application. One reading is not enough: after a
// restart a ResourceManager reports too little, until the nodes have reported their containers.
type history struct {
	// By the local clock, and fixed when first seen. Zero means unknown.
	submitted, placedAt, endedAt time.Time

	placed, ended bool
	untimed       bool // the wait and the run time cannot be known
	runIsOver     bool // an untimed application no longer has to be reported as running; see Recorder.report
	pool          string
	sums          // the highest values reported

	askedAt         time.Time // since when the running application has waited for more containers; zero if it does not wait
	askedMB, heldMB int64

	finished  number    // by the server's clock
	startedOn number    // the start time of the server that last listed the application
	missedAt  time.Time // when a complete reading first lacked the application; zero while it is listed
	isLost    bool      // counted as lost, and not listed since
	whenLost  *sums     // the sums when it was last counted as lost; nil if it never was
}

type sums struct{ consumed, preempted seconds }

// update updates the history from the application's own fields.
func (h *history) update(m *member, reading *Reading) {
	at, placed := m.placement()
	h.untimed = m.isHidden() || h.untimed || m.isNew && placed && at == 0
	if m.isNew {
		h.pool = m.Label
	}
	if !h.placed { // a launch that is dated only later must not look like a second run
		h.placedAt = cmp.Or(h.placedAt, reading.local(at))
	}
	h.placed, h.ended = h.placed || placed, m.hasEnded()
	h.submitted = cmp.Or(h.submitted, reading.local(m.Submitted))
	h.endedAt = cmp.Or(h.endedAt, reading.local(m.Finished))
	h.finished, h.startedOn, h.missedAt = m.Finished, reading.server.startedOn, time.Time{}

	consumed := m.consumed()
	if m.isHidden() {
		m.recent = consumed.minus(h.consumed)
	}
	h.sums = sums{h.consumed.maxWith(consumed), h.preempted.maxWith(m.preempted())}
}

// updateUse updates the pool and the wait for more containers. Call it after the queue has apportioned its
// use. No server says when a running application made a request, so the wait starts at the first reading that
// shows the request, and restarts whenever the application holds more or asks for less.
func (h *history) updateUse(m *member, now time.Time) {
	size := func(p *partitionUse) int64 { return p.Used[memoryMB] + p.Pending[memoryMB] }
	if largest := slices.MaxFunc(m.use, func(p, q *partitionUse) int { return cmp.Compare(size(p), size(q)) }); size(largest) > 0 {
		h.pool = largest.Name
	}
	var held, asked int64
	for _, p := range m.use {
		held, asked = held+p.Used[memoryMB], asked+p.Pending[memoryMB]
	}
	switch {
	case !h.placed || asked == 0 || m.demandEstimated:
		h.askedAt = time.Time{}
	case h.askedAt.IsZero() || held > h.heldMB && !m.useEstimated || asked < h.askedMB:
		h.askedAt = now
	}
	h.heldMB, h.askedMB = held, asked
}

// markLost ends the application. If it is listed again, the rest counts as a separate, untimed run.
func (h *history) markLost(now time.Time) {
	h.ended, h.isLost, h.whenLost = true, true, &sums{maps.Clone(h.consumed), maps.Clone(h.preempted)}
	h.untimed, h.placedAt, h.runIsOver = true, now, false
}

func (m *member) job() scheduler.Job[string] {
	h, counted := m.history, cmp.Or(m.history.whenLost, &sums{})
	job := scheduler.Job[string]{
		Name: m.Name, Message: m.Diagnostics, Queue: m.path, User: m.User, Priority: m.Priority, Pool: h.pool,
		Submitted: h.submitted, Placed: h.placedAt, Consumed: new(h.consumed.minus(counted.consumed).byResource()),
	}
	if h.preempted != nil {
		job.Lost = &scheduler.Lost[string]{State: preempted, Consumed: h.preempted.minus(counted.preempted).byResource()}
	}
	switch {
	case h.ended:
		job.State, job.Ended = m.ending(), h.endedAt
	case h.placed:
		job.State, job.Placements, job.Pending = running, m.placements(), m.demand().resources()
		if !h.askedAt.IsZero() {
			job.Reason, job.PendingSince = m.reason, h.askedAt
		}
	default:
		job.State, job.Reason, job.Resources = pending, m.reason, m.demand().resources()
	}
	return job
}
