package timeline

import "time"

// A Timeline holds the class and the times of one job. Use [New] to make a Timeline.
type Timeline struct {
	since       Moment // when the job last began to wait or to be held; after Leave, when it left
	askingSince Moment // since when an active job has asked for more, or None

	placed       Moment // the latest placement, or None
	runsOverUpTo Moment // a Placed up to this moment belongs to a finished run, which a host may keep reporting
	attemptEnded Moment // when the id's previous attempt ended, or None

	holdChanged       Moment // when the job last took or released resources, or None; may be in history
	holdChangedBefore Moment // the value of holdChanged before the job took its present resources

	stage           stage
	waitSource      waitSource
	started         bool // the Started of the present run has been reported
	askingHasReason bool // askingSince is a PendingSince, so the job counts as waiting for a reason
	hadForecast     bool // during this wait, a report had a Placed in the future
}

// A waitSource says where the start of a job's wait comes from when a report has no
// WaitingSince.
type waitSource uint8

const (
	fromSubmitted    waitSource = iota // the first wait, which starts at Submitted
	fromWaitingSince                   // the first wait, for which an earlier report gave a WaitingSince
	fromClassChange                    // a later wait: the job has been held, placed or ending since its submission
)

// New returns the Timeline of a job that nothing is known of.
func New() Timeline {
	return Timeline{since: None, askingSince: None, placed: None, runsOverUpTo: None, attemptEnded: None, holdChanged: None, holdChangedBefore: None}
}

// Class returns the class of the job.
func (t *Timeline) Class() Class { return classOf[t.stage] }

// WaitingSince returns since when the job has waited, to be placed or for more
// than it has. It returns None if it does not wait.
func (t *Timeline) WaitingSince() Moment {
	if t.stage == waiting || t.stage == reserved {
		return t.since
	}
	return t.askingSince
}

// HasReason reports whether the job counts in the metric of waiting jobs by reason.
func (t *Timeline) HasReason() bool {
	return t.stage == waiting || t.stage == reserved || t.askingHasReason
}

// Since returns when a running job was placed. For any other job it returns when the job
// began to wait, to be held or to end.
func (t *Timeline) Since() Moment {
	switch {
	case t.stage.running():
		return t.placed
	case t.Class() == Ending:
		return t.holdChanged
	}
	return t.since
}

// HoldsSince returns when a job that holds resources took its present amounts.
func (t *Timeline) HoldsSince() Moment { return t.holdChanged }

// Placed returns the latest placement, or None.
func (t *Timeline) Placed() Moment { return t.placed }

// Waited returns how long a running job had waited for its placement. It returns None for
// any other job, and if the host has since reported the start of a later wait.
func (t *Timeline) Waited() time.Duration {
	if !t.stage.running() || t.since == None || t.since > t.placed {
		return None
	}
	return t.placed - t.since
}

// Advance takes the job to the class of r, through the classes that the times of r show it
// must have been in, and appends a step for each change. It appends no step for an ending
// that has been counted.
//
// Advance overwrites fields of r. For a job that is no longer reported, use Leave.
func (t *Timeline) Advance(steps []Step, r *Report, now Moment) []Step {
	if t.IsOldEnding(r) {
		t.recordOldEnding(r, now)
		return steps
	}
	if !t.Class().Live() {
		t.beginReporting()
	}
	r.Silent = r.Silent || t.repeatsEnding(r)
	if max(r.WaitingSince, r.Placed, r.Requeued) == None {
		r.placementCounted = t.stage == interrupted
	} else {
		steps = t.addMissedSteps(steps, r, now)
	}
	return t.move(steps, r, now)
}

// move takes the job straight to the class of r, and appends that step. The Requeued
// of r is None unless this step is a requeue.
func (t *Timeline) move(steps []Step, r *Report, now Moment) []Step {
	from, next, rule := t.stage, t.stage.next(r.Class), t.rule(r)
	steps = append(steps, emptyStep)
	step := &steps[len(steps)-1]
	step.To = r.Class
	held, holds := t.Class().Holds(), r.Class.Holds()
	until, takenAt := orElse(r.Requeued, now), now
	if r.Class == Terminal {
		until = orElse(r.Ended, now)
	} else if held && holds && r.ResizedAt != None && !rule.has(place) {
		until, takenAt = r.ResizedAt, r.ResizedAt
	}

	t.setWaitStart(r, rule, now)
	if rule.has(place) {
		takenAt = t.place(step, r, now)
	}
	if (from.running() || next.running()) && r.Class >= Active && r.Placed > t.runsOverUpTo {
		t.placed = r.Placed // the host's own time replaces the time of an earlier call
		if held {
			t.backdate(step, r.Placed)
		}
	}
	if from.running() || next.running() {
		t.start(step, r)
	}
	if rule.has(finish) {
		step.Run = between(t.placed, until)
	}
	step.Requeued, step.Ended = rule.has(requeue), rule.has(end)

	if held && (!holds || r.Resized) {
		t.release(step, until, now)
	}
	if holds && (!held || r.Resized) {
		t.take(step, takenAt, now)
	}

	t.setAsking(r)
	t.setStage(next, r, now)
	if r.Silent {
		step.Wait, step.Start, step.Run, step.Requeued, step.Ended = None, None, None, false, false
	}
	return steps
}

// rule returns the effects of going to the class of r.
func (t *Timeline) rule(r *Report) effect {
	rule := rules[t.stage][r.Class]
	switch {
	case r.Requeued != None && !r.requeueImplied && !rule.has(requeue): // the requeue ends a run that was never seen
		rule |= requeue | wait
		t.waitSource = fromClassChange
	case t.Class() == Ending && t.since != None && t.runsOverUpTo < r.Placed && r.Placed <= t.holdChanged:
		rule &^= wait // the job was placed before it began to end, so the placement ends its earlier wait
	}
	return rule
}

// setWaitStart sets when the job's present wait began, or the wait that this step ends. A
// WaitingSince after the placement is ignored: it says since when the job has asked for
// more.
func (t *Timeline) setWaitStart(r *Report, rule effect, now Moment) {
	isForMore := rule.has(place) && r.Asks && r.WaitingSince > t.placement(r, now)
	switch {
	case r.WaitingSince != None && !isForMore:
		t.since = r.WaitingSince
	case r.Submitted != None && t.waitSource == fromSubmitted:
		t.since = r.Submitted
	case rule.has(wait), rule.has(waitAgain) && t.waitSource == fromClassChange:
		t.since = orElse(r.Requeued, now)
	}
}

// placement returns the time at which a job that becomes active was placed.
func (t *Timeline) placement(r *Report, now Moment) Moment {
	if r.Placed > t.runsOverUpTo {
		return r.Placed
	}
	return now
}

// place ends the wait, starts a run, and returns the time of the placement.
func (t *Timeline) place(step *Step, r *Report, now Moment) Moment {
	at := t.placement(r, now)
	t.since = min(t.since, at)
	if t.stage == interrupted && r.placementCounted {
		return at // the run goes on
	}
	t.placed, t.started, t.hadForecast = at, false, false
	if !r.placementCounted {
		step.Wait, t.attemptEnded = between(t.since, at), None
	}
	return at
}

// start measures from the placement to the start of the work, once for each run.
func (t *Timeline) start(step *Step, r *Report) {
	if !t.isNewStart(r) {
		return
	}
	t.started = true
	if r.Started >= max(t.attemptEnded, 0) {
		step.Start = between(t.placed, r.Started)
	}
}

func (t *Timeline) isNewStart(r *Report) bool {
	ofAnEarlierRun := r.Started < t.placed && t.runsOverUpTo != None
	return r.Started != None && !t.started && !ofAnEarlierRun
}

// changeHold notes that the job took or released resources at a moment, and returns the
// moment to count consumption by. The moment is limited so that no second counts twice,
// and no second of history or of the future counts.
func (t *Timeline) changeHold(at, now Moment) Moment {
	t.holdChanged = min(max(at, t.holdChanged), now)
	return max(t.holdChanged, 0)
}

func (t *Timeline) release(step *Step, at, now Moment) {
	from := t.holdChanged
	step.Released = t.changeHold(max(at, 0), now)
	step.HeldFor = between(from, step.Released)
}

func (t *Timeline) take(step *Step, at, now Moment) {
	t.holdChangedBefore = t.holdChanged
	step.Taken = t.changeHold(at, now)
}

// setAsking sets since when the job has asked for more than it has.
func (t *Timeline) setAsking(r *Report) {
	if r.Partial && r.Class == t.Class() {
		return
	}
	t.askingSince, t.askingHasReason = asking(r)
}

func asking(r *Report) (since Moment, hasReason bool) {
	if r.Class != Active || !r.Asks {
		return None, false
	}
	return orElse(r.PendingSince, r.WaitingSince), r.PendingSince != None
}

// setStage ends a step. It sets the stage, and keeps the times of r that later reports
// need.
func (t *Timeline) setStage(next stage, r *Report, now Moment) {
	switch {
	case r.WaitingSince != None:
		t.since = r.WaitingSince
	case next == held && t.stage != held && (t.stage != absent || t.since == None):
		t.since = orElse(r.Requeued, now)
	case next == endingUnplaced && t.stage == held:
		t.since = None // no wait was going on
	}
	t.stage = next
	if !next.running() && next != interrupted {
		t.runsOverUpTo = max(t.runsOverUpTo, t.placed)
	}
	switch {
	case r.Class == Terminal:
		t.attemptEnded = max(t.attemptEnded, t.holdChanged, min(orElse(r.Ended, now), now))
	case r.Class == Held, r.Class == Active, r.Class == Ending:
		t.waitSource = fromClassChange
	case r.WaitingSince != None && t.waitSource == fromSubmitted:
		t.waitSource = fromWaitingSince
	}
}

// Repeats reports whether Advance would change nothing for r, which is neither Partial nor
// Resized. It needs no clock.
func (t *Timeline) Repeats(r *Report) bool {
	askingSince, hasReason := asking(r)
	switch {
	case r.Class != t.Class(), !r.Class.Live(), askingSince != t.askingSince, hasReason != t.askingHasReason, !t.knowsRequeue(r):
		return false
	case r.WaitingSince != None && (r.WaitingSince != t.since || t.waitSource == fromSubmitted):
		return false
	case r.Submitted != None && r.Submitted != t.since && t.waitSource == fromSubmitted:
		return false
	case t.stage.running():
		return (r.Placed == t.placed || r.Placed <= t.runsOverUpTo) && !t.isNewStart(r)
	}
	return !t.missedPlacement(r)
}
