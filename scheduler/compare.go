package scheduler

import "github.com/clustermeter/clustermeter/internal/core"

// repeats reports whether a report that is not Partial would change nothing in e. If so, the
// report is valid.
func (s *state) repeats(e *job, r *report) bool {
	if r.state != e.state || r.consumed != nil || r.lost != nil {
		return false
	}
	r.Class = s.class(r.state)
	if !e.timeline.Repeats(&r.Report) || !s.holdsTheSame(e, r) || r.node != e.node.nameOrNone() || !e.pending.Is(&r.pending) {
		return false
	}
	if !core.Same(e.reasonName(), r.reason) && (!s.hasReasons || e.timeline.HasReason()) {
		return false
	}
	x := e.extras
	if x == nil {
		return r.name == "" && r.message == "" && (r.stall == "" || !r.Class.Holds()) && r.holdReason() == ""
	}
	return x.name == cut(r.name, maxName) && x.message == cut(r.message, maxMessage) &&
		(core.Same(x.reportedStall(), r.stall) || !r.Class.Holds()) && core.Same(x.holdReason, r.holdReason())
}

// holdsTheSame reports whether r leaves a live job's resources, queue and accounts unchanged,
// and brings no first host sum.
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
	return !s.changesAccount(x, r) && s.hasPlacements(x, r.placements) && (r.consumed == nil || x.hasSum)
}

// changesAccount reports whether r puts its job into another account of its queue.
func (s *state) changesAccount(x *extras, r *report) bool {
	return s.changesOwner(x, r) || s.accounts && !r.Partial && !core.Same(x.pool, r.pool)
}

// changesOwner is changesAccount without the pool.
func (s *state) changesOwner(x *extras, r *report) bool {
	return s.accounts && !r.Partial && (!core.Same(x.user, r.user) || !core.Same(x.priority, r.priority) || !core.Same(x.project, r.project))
}

func (s *state) hasPlacements(x *extras, placements []Placement) bool {
	if len(x.placements) != len(placements) {
		return false
	}
	for i := range placements {
		if !s.isPlacement(&x.placements[i], &placements[i]) {
			return false
		}
	}
	return true
}

func (s *state) isPlacement(have *placement, want *Placement) bool {
	return have.node.nameOrNone() == want.Node && have.resources.Is(&want.Resources) && (!s.accounts || core.Same(have.pool, want.Pool))
}
