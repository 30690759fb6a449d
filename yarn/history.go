package yarn

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A history is what the readings so far have shown of an application. A ResourceManager
// that has just restarted shows less, until the nodes have told it of their containers.
type history struct {
	// By the reader's clock, as they were first seen. Zero is unknown.
	submitted, placedAt, endedAt time.Time

	placed, ended bool
	untimed       bool // its wait and its run time cannot be known
	runIsOver     bool // the set needs no more reports of an untimed one as running
	pool          string
	sums          // the most of each

	askedAt         time.Time // since when it has asked for more, and gained nothing; else zero
	askedMB, heldMB int64

	finished  number    // by the server's clock
	startedOn number    // of the server that last listed it
	missedAt  time.Time // by the first complete reading that lacked it; else zero
	isLost    bool      // and it has not returned
	whenLost  *sums     // nil unless it was once counted as lost
}

type sums struct{ consumed, preempted seconds }

// add takes in what an application says of itself.
func (h *history) add(m *member, reading *Reading) {
	at, placed := m.placement()
	h.untimed = m.isHidden() || h.untimed || m.isNew && placed && at == 0
	if m.isNew {
		h.pool = m.Label
	}
	h.placed, h.ended = h.placed || placed, m.hasEnded()
	h.submitted = cmp.Or(h.submitted, reading.local(m.Submitted))
	h.placedAt = cmp.Or(h.placedAt, reading.local(at))
	h.endedAt = cmp.Or(h.endedAt, reading.local(m.Finished))
	h.finished, h.startedOn, h.missedAt = m.Finished, reading.server.startedOn, time.Time{}

	consumed := m.consumed()
	if m.isHidden() {
		m.gained = consumed.minus(h.consumed)
	}
	h.sums = sums{h.consumed.raised(consumed), h.preempted.raised(m.preempted())}
}

// follow takes in a member's use, once its queue has completed that. No server says when a
// running application made a request, so its wait starts with the first reading that shows
// it, and anew whenever the application holds more or asks for less.
func (h *history) follow(m *member, now time.Time) {
	size := func(p *partitionUse) int64 { return p.Used[memoryMB] + p.Pending[memoryMB] }
	if largest := slices.MaxFunc(m.use, func(p, q *partitionUse) int { return cmp.Compare(size(p), size(q)) }); size(largest) > 0 {
		h.pool = largest.Name
	}
	var held, asked int64
	for _, p := range m.use {
		held, asked = held+p.Used[memoryMB], asked+p.Pending[memoryMB]
	}
	switch {
	case !h.placed || asked == 0 || m.asksAGuess:
		h.askedAt = time.Time{}
	case h.askedAt.IsZero() || held > h.heldMB && !m.holdsAGuess || asked < h.askedMB:
		h.askedAt = now
	}
	h.heldMB, h.askedMB = held, asked
}

// lose ends the application. If it returns, that is an untimed run of its own.
func (h *history) lose(now time.Time) {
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
		job.State, job.Placements, job.Pending = running, m.placements(), m.asksFor().resources()
		if !h.askedAt.IsZero() {
			job.Reason, job.PendingSince = m.reason, h.askedAt
		}
	default:
		job.State, job.Reason, job.Resources = pending, m.reason, m.asksFor().resources()
	}
	return job
}
