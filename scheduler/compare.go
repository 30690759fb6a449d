package scheduler

import "github.com/clustermeter/clustermeter/internal/core"

// repeats reports whether a whole report says just what e holds already. It is then valid.
func (s *state) repeats(e *job, r *report) bool {
	if r.state != e.state || r.consumed != nil {
		return false
	}
	r.Class = s.class(r.state)
	if !e.timeline.Repeats(&r.Report) || !s.holdsTheSame(e, r) || r.node != e.node.nameOrNone() || !e.pending.Is(&r.pending) {
		return false
	}
	stall := ""
	if e.extras != nil {
		stall = e.extras.stall
	}
	return (core.Same(e.reasonName(), r.reason) || s.hasReasons && !e.timeline.HasReason()) &&
		(core.Same(stall, r.stall) || !r.Class.Holds())
}

// holdsTheSame reports whether r leaves a live job's resources as they are, in the
// same queue and accounts, and measured in the same way.
func (s *state) holdsTheSame(e *job, r *report) bool {
	x := e.extras
	switch {
	case r.has&hasQueue != 0 && r.queue != e.queue.name:
		return false
	case r.setsResources() && !e.resources.Is(&r.resources):
		return false
	case r.Partial:
		return true
	case x == nil:
		return len(r.placements) == 0 && r.consumed == nil
	}
	return (!s.accounts || x.isInAccountOf(r)) && s.hasParts(x, r.placements) && (r.consumed == nil || x.hasSum)
}

func (x *extras) isInAccountOf(r *report) bool {
	return core.Same(x.user, r.user) && core.Same(x.priority, r.priority) && core.Same(x.pool, r.pool)
}

func (s *state) hasParts(x *extras, placements []Placement) bool {
	if len(x.parts) != len(placements) {
		return false
	}
	for i := range placements {
		have, want := &x.parts[i], &placements[i]
		if have.node.nameOrNone() != want.Node || !have.resources.Is(&want.Resources) || s.accounts && !core.Same(have.pool, want.Pool) {
			return false
		}
	}
	return true
}
