package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// The contents of a job are all that a report says apart from state and times: its queue,
// resources, nodes, reason and so on. They change only while the job is out of the levels.
// Resources change only while the job is also off the meters.

// setContents gives e the contents of r. to is the class that e is entering.
func (s *state) setContents(e *job, r *report, to timeline.Class, now moment) {
	moves := r.has&hasQueue != 0 && r.queue != e.queue.name
	movesParts := e.hasParts() && (moves || s.changesOwner(e.extras, r) || e.extras.hasSum == e.extras.parts.metered)
	if movesParts {
		s.addPartsToLevels(e, -1, now)
	}
	if moves {
		s.setQueue(e, s.openQueue(r.queue, now), now)
	}
	changed := moves
	if to.Live() {
		changed = s.setAmounts(e, r) || changed
		s.setNodeAndReason(e, r, to)
	}
	if e.extras != nil || s.needsExtras(r) {
		changed = s.setExtras(e, r, to) || changed
		if changed || len(e.extras.contributions) == 0 {
			s.setContributions(e)
		}
	}
	if movesParts {
		s.addPartsToLevels(e, +1, now)
	}
}

// setAmounts sets the resources and the pending amounts of e, and reports whether either has
// changed.
func (s *state) setAmounts(e *job, r *report) bool {
	resized := r.setsResources() && storeIfChanged(&e.queue.inventory, &e.resources, &r.resources)
	pendingChanged := r.has&hasDetails != 0 && (r.Asks || e.pending != ledger.Amounts{}) && storeIfChanged(&e.queue.inventory, &e.pending, &r.pending)
	return resized || pendingChanged
}

// storeIfChanged makes h a copy of r, and reports whether h has changed.
func storeIfChanged(inventory *ledger.Inventory, h *ledger.Amounts, r *instrument.Resources) bool {
	if h.Is(r) {
		return false
	}
	inventory.Replace(h, inventory.Store(r))
	return true
}

func (s *state) setNodeAndReason(e *job, r *report, to timeline.Class) {
	node, reason := r.node, r.reason
	if r.Partial {
		node, reason = e.node.nameOrNone(), e.reasonName()
		if s.losesPlace(e, to) {
			node = ""
		}
		if r.state != e.state {
			reason = ""
		}
	}
	if !e.timeline.HasReason() {
		reason = ""
	}
	s.setNode(&e.node, node)
	e.setReason(reason)
}

// losesPlace reports whether e leaves its nodes by entering a class.
func (s *state) losesPlace(e *job, to timeline.Class) bool {
	return s.class(e.state).Holds() && !to.Holds()
}

func (e *job) setReason(reason string) {
	if core.Same(e.reasonName(), reason) {
		return
	}
	before := e.reason
	e.reason = nil
	if reason != "" {
		e.reason = e.queue.reasons.Acquire(reason)
	}
	if before != nil {
		e.queue.reasons.Release(before)
	}
}

func (s *state) needsExtras(r *report) bool {
	return s.accounts || r.stall != "" || r.name != "" || r.message != "" || len(r.placements) > 0 || r.holdReason() != ""
}

// holdReason returns the reason of a held job. That reason is for queries, and has no series.
func (r *report) holdReason() string {
	if r.Class != timeline.Held {
		return ""
	}
	return r.reason
}

// setExtras sets the extras of e from r, and reports whether the job's contributions have to
// be worked out again.
func (s *state) setExtras(e *job, r *report, to timeline.Class) (changed bool) {
	x, stall := s.extrasOf(e), r.stall
	switch {
	case !to.Holds():
		stall = ""
	case r.Partial && r.state == e.state:
		stall = x.reportedStall()
	}
	changed = x.setStall(stall)

	switch {
	case !r.Partial:
		setText(&x.name, r.name, maxName)
		setText(&x.message, r.message, maxMessage)
		setInterned(&x.holdReason, r.holdReason())
	case r.state != e.state:
		x.message, x.holdReason = "", ""
	}

	if s.changesAccount(x, r) {
		setInterned(&x.user, r.user)
		setInterned(&x.priority, r.priority)
		setInterned(&x.project, r.project)
		setInterned(&x.pool, r.pool)
		changed = true
	}
	switch {
	case r.Partial && s.losesPlace(e, to):
		s.setPlacements(e, nil)
	case !r.Partial && r.keepsPlacements(to):
	case !r.Partial && !s.hasPlacements(x, r.placements):
		s.setPlacements(e, r.placements)
		changed = true
	}

	byPlacements := len(x.placements) > 0 && (to.Holds() || to.Live() && e.resources == ledger.Amounts{})
	changed = changed || byPlacements != x.byPlacements || r.consumed != nil && byPlacements
	x.byPlacements = byPlacements
	return changed
}

// keepsPlacements reports whether r is an ending that leaves the job's placements as they are.
func (r *report) keepsPlacements(to timeline.Class) bool {
	return to == timeline.Terminal || r.Class == timeline.Terminal && r.has&hasResources == 0 && len(r.placements) == 0
}

// setInterned sets a field to the interned value, and reports whether the field has changed.
func setInterned(field *string, value string) bool {
	if core.Same(*field, value) {
		return false
	}
	*field = core.Intern(value)
	return true
}

func (s *state) setPlacements(e *job, placements []Placement) {
	x, inventory := e.extras, &e.queue.inventory
	old, sum := len(x.placements), ledger.Amounts{}
	for i := range placements {
		p := s.newPlacement(e.queue, &placements[i])
		inventory.Add(&sum, &p.resources)
		x.placements = append(x.placements, p)
	}
	for i := range x.placements[:old] {
		s.freePlacement(e.queue, &x.placements[i])
	}
	x.placements = slices.Delete(x.placements, 0, old)
	inventory.Replace(&x.placementSum, sum)
}

func (s *state) newPlacement(q *queue, from *Placement) placement {
	p := placement{resources: q.inventory.Store(&from.Resources)}
	if s.accounts {
		p.pool = core.Intern(from.Pool)
	}
	s.setNode(&p.node, from.Node)
	return p
}

func (s *state) freePlacement(q *queue, p *placement) {
	s.setNode(&p.node, "")
	q.inventory.Free(&p.resources)
}

// setQueue moves e and its contents to q. It drops the job's contributions, which the caller
// sets again.
func (s *state) setQueue(e *job, q *queue, now moment) {
	from, reason := e.queue, e.reasonName()
	if from != nil {
		s.dropContributions(e, len(e.contributions()))
		e.setReason("")
		for h := range e.amounts {
			from.inventory.Replace(h, q.inventory.Copy(h))
		}
		from.jobs.Remove(e)
		s.checkIdle(from, now)
	}
	e.queue = q
	q.jobs.PushBack(e)
	q.counts().hadJobs = true
	e.setReason(reason)
}

// clearContents takes e out of its queue, if any, and frees its contents.
func (s *state) clearContents(e *job, now moment) {
	q := e.queue
	if q == nil {
		return
	}
	if x := e.extras; x != nil {
		s.endPartsAt(e, now, now, journal.Left, absent)
		if x.use != nil {
			s.dropUse(e)
		}
		s.dropContributions(e, len(x.contributions))
		s.setPlacements(e, nil)
		x.stall, x.byPlacements = "", false
	}
	s.setNode(&e.node, "")
	e.setReason("")
	q.inventory.Free(&e.resources)
	q.inventory.Free(&e.pending)
	q.jobs.Remove(e)
	e.queue = nil
	s.checkIdle(q, now)
}

// amounts yields all the Amounts of e that belong to the Inventory of its queue.
func (e *job) amounts(yield func(*ledger.Amounts) bool) {
	if !yield(&e.resources) || !yield(&e.pending) || e.extras == nil || !yield(&e.extras.placementSum) {
		return
	}
	for i := range e.extras.placements {
		if !yield(&e.extras.placements[i].resources) {
			return
		}
	}
	if !e.hasParts() || !yield(&e.extras.parts.sum) {
		return
	}
	e.allParts(func(p *part) bool { return yield(&p.resources) })
}
