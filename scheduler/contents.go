package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// The contents of an entry are all that a report says but its state and times.
// They change only while the job is in no level, and on no meter if it is resized.

// setContents gives e, which goes into a class, the contents of r.
func (s *state) setContents(e *job, r *report, to timeline.Class, now moment) {
	moves := r.has&hasQueue != 0 && r.queue != e.queue.name
	movesParts := e.hasParts() && (moves || s.changesOwner(e.extras, r) || e.extras.hasSum == e.extras.parts.metered)
	if movesParts {
		s.postParts(e, -1, now)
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
		if changed || len(e.extras.stakes) == 0 {
			s.setStakes(e)
		}
	}
	if movesParts {
		s.postParts(e, +1, now)
	}
}

// setAmounts reports whether it has changed anything.
func (s *state) setAmounts(e *job, r *report) bool {
	resized := r.setsResources() && hold(&e.queue.inventory, &e.resources, &r.resources)
	asksOther := r.has&hasDetails != 0 && (r.Asks || e.pending != ledger.Amounts{}) && hold(&e.queue.inventory, &e.pending, &r.pending)
	return resized || asksOther
}

// hold makes h a copy of r, and reports whether h has changed.
func hold(inventory *ledger.Inventory, h *ledger.Amounts, r *instrument.Resources) bool {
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

// losesPlace reports whether an event that takes e to a class takes it off its nodes.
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

// holdReason returns the reason of a held job, which no series has.
func (r *report) holdReason() string {
	if r.Class != timeline.Held {
		return ""
	}
	return r.reason
}

// setExtras reports whether it has changed anything that the job's stakes depend on.
func (s *state) setExtras(e *job, r *report, to timeline.Class) (changed bool) {
	x, stall := s.extrasOf(e), r.stall
	switch {
	case !to.Holds():
		stall = ""
	case r.Partial && r.state == e.state:
		stall = x.hostsStall()
	}
	changed = x.setStall(stall)

	switch {
	case !r.Partial:
		setText(&x.name, r.name, maxName)
		setText(&x.message, r.message, maxMessage)
		intern(&x.holdReason, r.holdReason())
	case r.state != e.state:
		x.message, x.holdReason = "", ""
	}

	if s.changesAccount(x, r) {
		intern(&x.user, r.user)
		intern(&x.priority, r.priority)
		intern(&x.project, r.project)
		intern(&x.pool, r.pool)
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

// intern sets a field to a copy of value, and reports whether the field has changed.
func intern(field *string, value string) bool {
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
	inventory.Replace(&x.sum, sum)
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

// setQueue moves e and its contents to q. Its stakes are to be set again.
func (s *state) setQueue(e *job, q *queue, now moment) {
	from, reason := e.queue, e.reasonName()
	if from != nil {
		s.dropStakes(e, len(e.stakes()))
		e.setReason("")
		for h := range e.amounts {
			from.inventory.Replace(h, q.inventory.Copy(h))
		}
		from.jobs.Remove(e)
		s.tidy(from, now)
	}
	e.queue = q
	q.jobs.PushBack(e)
	q.counts().hadJobs = true
	e.setReason(reason)
}

// clearContents takes e out of its queue, if it is in one, and frees what it holds.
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
		s.dropStakes(e, len(x.stakes))
		s.setPlacements(e, nil)
		x.stall, x.byPlacements = "", false
	}
	s.setNode(&e.node, "")
	e.setReason("")
	q.inventory.Free(&e.resources)
	q.inventory.Free(&e.pending)
	q.jobs.Remove(e)
	e.queue = nil
	s.tidy(q, now)
}

// amounts yields all that e holds in the Inventory of its queue.
func (e *job) amounts(yield func(*ledger.Amounts) bool) {
	if !yield(&e.resources) || !yield(&e.pending) || e.extras == nil || !yield(&e.extras.sum) {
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
	for p := e.extras.parts.all.First(); p != nil && yield(&p.resources); {
		p = p.Next()
	}
}
