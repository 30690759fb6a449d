package timeline

// A Timeline is the class and the times of one job. Make one with [New].
type Timeline struct {
	since Moment // when its latest wait or hold began; after Leave, the time of that
	asked Moment // since when an active job has asked for more, or None

	placed Moment // its latest placement, or None
	spent  Moment // the runs that began up to then are over; a host may go on reporting those
	past   Moment // when the id's previous attempt ended, or None

	counted Moment // when it last began or ceased to consume, or None; may be in history
	before  Moment // counted, as it was before the job took what it holds

	stage         stage
	basis         basis
	started       bool // the start of its run has been reported
	asksForReason bool // asked is a PendingSince
	forecasts     bool // in this wait it has had a Placed in the future, which may have lapsed
}

// A basis says which of the host's times may still date a job's wait.
type basis uint8

const (
	bySubmission basis = iota // it is in its first wait, which Submitted dates
	byHost                    // it is in its first wait, which a WaitingSince has dated
	byEntry                   // it has been held, placed or ending since it was submitted
)

// New returns the Timeline of a job that nothing is known of.
func New() Timeline {
	return Timeline{since: None, asked: None, placed: None, spent: None, past: None, counted: None, before: None}
}

// Class returns the class of the job.
func (t *Timeline) Class() Class { return classOf[t.stage] }

// WaitingSince returns since when the job has waited, to be placed or for more
// than it has. It returns None if it does not wait.
func (t *Timeline) WaitingSince() Moment {
	if t.stage == waiting || t.stage == reserved {
		return t.since
	}
	return t.asked
}

// HasReason reports whether the job counts among those that wait for a reason.
func (t *Timeline) HasReason() bool {
	return t.stage == waiting || t.stage == reserved || t.asksForReason
}

// Since returns when the job was placed, or else began to wait, to be held or to end.
func (t *Timeline) Since() Moment {
	switch {
	case t.stage.running():
		return t.placed
	case t.Class() == Ending:
		return t.counted
	}
	return t.since
}

// HoldsSince returns since when a job with resources has held those that it holds now.
func (t *Timeline) HoldsSince() Moment { return t.counted }

// Placed returns the latest placement, or None.
func (t *Timeline) Placed() Moment { return t.placed }

// Advance takes the job to the class of r, by way of those that r's times show it
// must have been in, and appends a step for each. It appends none for an ending
// that has been counted. It uses r up. For a job that is no longer reported, use Leave.
func (t *Timeline) Advance(steps []Step, r *Report, now Moment) []Step {
	if t.IsOldEnding(r) {
		t.recordOldEnding(r, now)
		return steps
	}
	if !t.Class().Live() {
		t.enter()
	}
	r.Silent = r.Silent || t.repeatsEnding(r)
	if max(r.WaitingSince, r.Placed, r.Requeued) == None {
		r.placementCounted = t.stage == interrupted
	} else {
		steps = t.makeUp(steps, r, now)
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
	until, takenAt := known(r.Requeued, now), now
	if r.Class == Terminal {
		until = known(r.Ended, now)
	} else if held && holds && r.ResizedAt != None && !rule.has(place) {
		until, takenAt = r.ResizedAt, r.ResizedAt
	}

	t.dateWait(r, rule, now)
	if rule.has(place) {
		takenAt = t.place(step, r, now)
	}
	if (from.running() || next.running()) && r.Class >= Active && r.Placed > t.spent {
		t.placed = r.Placed // the host knows better than the time of a call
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

	t.dateAsk(r)
	t.arrive(next, r, now)
	if r.Silent {
		step.Wait, step.Start, step.Run, step.Requeued, step.Ended = None, None, None, false, false
	}
	return steps
}

// rule returns the effects of going to the class of r.
func (t *Timeline) rule(r *Report) effect {
	rule := rules[t.stage][r.Class]
	switch {
	case r.Requeued != None && !r.requeueImplied && !rule.has(requeue): // of a run that was never seen
		rule |= requeue | wait
		t.basis = byEntry
	case t.Class() == Ending && t.since != None && t.spent < r.Placed && r.Placed <= t.counted:
		rule &^= wait // it was placed before it began to end, so its earlier wait is the one that ended
	}
	return rule
}

// dateWait sets where the job's wait starts, or started if it is now placed.
func (t *Timeline) dateWait(r *Report, rule effect, now Moment) {
	datesAnAsk := rule.has(place) && r.Asks && r.WaitingSince > t.placement(r, now)
	switch {
	case r.WaitingSince != None && !datesAnAsk:
		t.since = r.WaitingSince
	case r.Submitted != None && t.basis == bySubmission:
		t.since = r.Submitted
	case rule.has(wait), rule.has(rewait) && t.basis == byEntry:
		t.since = known(r.Requeued, now)
	}
}

// placement returns when a job that becomes active did so.
func (t *Timeline) placement(r *Report, now Moment) Moment {
	if r.Placed > t.spent {
		return r.Placed
	}
	return now
}

// place ends the wait and starts a run, and returns the time of that.
func (t *Timeline) place(step *Step, r *Report, now Moment) Moment {
	at := t.placement(r, now)
	t.since = min(t.since, at)
	if t.stage == interrupted && r.placementCounted {
		return at // the run goes on
	}
	t.placed, t.started, t.forecasts = at, false, false
	if !r.placementCounted {
		step.Wait, t.past = between(t.since, at), None
	}
	return at
}

// start measures from the placement to the start of the work, once for each run.
func (t *Timeline) start(step *Step, r *Report) {
	if !t.isNewStart(r) {
		return
	}
	t.started = true
	if r.Started >= max(t.past, 0) {
		step.Start = between(t.placed, r.Started)
	}
}

func (t *Timeline) isNewStart(r *Report) bool {
	ofAnEarlierRun := r.Started < t.placed && t.spent != None
	return r.Started != None && !t.started && !ofAnEarlierRun
}

// count moves on the moment up to which consumption is settled, and returns it.
// That may lie in the past, but no second counts twice, and none of history.
func (t *Timeline) count(at, now Moment) Moment {
	t.counted = min(max(at, t.counted), now)
	return max(t.counted, 0)
}

func (t *Timeline) release(step *Step, at, now Moment) {
	from := t.counted
	step.Released = t.count(max(at, 0), now)
	step.HeldFor = between(from, step.Released)
}

func (t *Timeline) take(step *Step, at, now Moment) {
	t.before = t.counted
	step.Taken = t.count(at, now)
}

// dateAsk sets since when the job has asked for more than it has.
func (t *Timeline) dateAsk(r *Report) {
	if r.Partial && r.Class == t.Class() {
		return
	}
	t.asked, t.asksForReason = ask(r)
}

func ask(r *Report) (since Moment, forReason bool) {
	if r.Class != Active || !r.Asks {
		return None, false
	}
	return known(r.PendingSince, r.WaitingSince), r.PendingSince != None
}

// arrive notes what later reports need to know of this one.
func (t *Timeline) arrive(next stage, r *Report, now Moment) {
	switch {
	case r.WaitingSince != None:
		t.since = r.WaitingSince
	case next == held && t.stage != held && (t.stage != absent || t.since == None):
		t.since = known(r.Requeued, now)
	case next == endingUnplaced && t.stage == held:
		t.since = None // no wait was going on
	}
	t.stage = next
	if !next.running() && next != interrupted {
		t.spent = max(t.spent, t.placed)
	}
	switch {
	case r.Class == Terminal:
		t.past = max(t.past, t.counted, min(known(r.Ended, now), now))
	case r.Class == Held, r.Class == Active, r.Class == Ending:
		t.basis = byEntry
	case r.WaitingSince != None && t.basis == bySubmission:
		t.basis = byHost
	}
}

// Repeats reports whether Advance would change nothing for a whole report of a
// job that is not resized. It needs no clock.
func (t *Timeline) Repeats(r *Report) bool {
	asked, forReason := ask(r)
	switch {
	case r.Class != t.Class(), !r.Class.Live(), asked != t.asked, forReason != t.asksForReason, !t.knowsRequeue(r):
		return false
	case r.WaitingSince != None && (r.WaitingSince != t.since || t.basis == bySubmission):
		return false
	case r.Submitted != None && r.Submitted != t.since && t.basis == bySubmission:
		return false
	case t.stage.running():
		return (r.Placed == t.placed || r.Placed <= t.spent) && !t.isNewStart(r)
	}
	return !t.missedPlacement(r)
}
