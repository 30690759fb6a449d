package timeline

// A Timeline is the class and the times of one job. Make one with [New].
type Timeline struct {
	since Moment // when its latest wait began; after Leave, the time of that
	asked Moment // since when an active job has asked for more, or None

	placed Moment // its latest placement, or None
	spent  Moment // the placement of its latest run that is over; a host may go on reporting that
	past   Moment // when the id's previous attempt ended, or None

	counted Moment // when it last began or ceased to consume, or None
	runFrom Moment // where the present part of its run begins; None outside a run

	stage         stage
	basis         basis
	started       bool // the start of its run has been reported
	asksForReason bool // asked is a PendingSince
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
	return Timeline{since: None, asked: None, placed: None, spent: None, past: None, counted: None, runFrom: None}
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

// InRun reports whether what the job consumes now belongs to a run.
func (t *Timeline) InRun() bool { return t.runFrom != None && t.Class().Live() }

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
	r.placementCounted = t.isOldPlacement(r)
	r.Silent = r.Silent || t.repeatsEnding(r)

	if t.missedRequeue(r) {
		requeued := Report{Class: Waiting, Times: NoTimes(), Silent: r.Silent}
		requeued.WaitingSince = r.WaitingSince
		steps = t.move(steps, &requeued, now)
	}
	switch {
	case !t.missedPlacement(r):
	case t.isOldRun(r):
		t.recordOldRun(r, now)
	default:
		placed := *r
		placed.Class, placed.Resized = Active, false
		if r.Class == Waiting || r.Class == Held {
			placed.WaitingSince = None // it dates the wait after this run
		}
		r.Resized = r.Resized && t.Class().Holds() // else the placement takes what r says
		steps = t.move(steps, &placed, now)
	}
	return t.move(steps, r, now)
}

// missedRequeue reports whether a running job has waited and was placed again
// since its last report.
func (t *Timeline) missedRequeue(r *Report) bool {
	datesAnAsk := r.Class == Active && r.Asks && r.PendingSince == None
	return t.stage.running() && r.Placed > max(t.placed, t.spent) && t.placed <= r.WaitingSince && r.WaitingSince <= r.Placed && !datesAnAsk
}

// missedPlacement reports whether a job that is not reported as active has been
// so since its last report.
func (t *Timeline) missedPlacement(r *Report) bool {
	if t.stage.running() || r.Placed <= t.spent {
		return false
	}
	if r.Class == Waiting || r.Class == Held {
		return r.WaitingSince == None || r.WaitingSince > r.Placed
	}
	return r.Class == Ending || r.Class == Terminal
}

// move takes the job straight to the class of r, and appends that step.
func (t *Timeline) move(steps []Step, r *Report, now Moment) []Step {
	from, next, rule := t.stage, t.stage.next(r.Class), rules[t.stage][r.Class]
	steps = append(steps, emptyStep)
	step := &steps[len(steps)-1]
	step.To = r.Class
	until, takenAt := t.heldUntil(r, now), now

	t.dateWait(r, rule, now)
	if rule.has(place) {
		takenAt = t.place(step, r, now)
	}
	if from.running() && (next.running() || next == ended) && r.Placed > t.spent {
		t.placed = r.Placed // the host knows better than the time of a call
	}
	if from.running() || next.running() {
		t.start(step, r)
	}
	if rule.has(finish) {
		step.Run = between(t.placed, until)
	}
	step.Requeued, step.Ended = rule.has(requeue), rule.has(end)

	held, holds := t.Class().Holds(), r.Class.Holds()
	if held && (!holds || r.Resized) {
		t.release(step, until, now)
	}
	if holds && (!held || r.Resized) {
		t.take(step, takenAt, now)
	}
	if t.runFrom != None && !holds && r.Class != Absent {
		step.RunOver, t.runFrom = true, None
	}

	t.dateAsk(r)
	t.arrive(next, r, now)
	if r.Silent {
		step.Wait, step.Start, step.Run, step.Requeued, step.Ended = None, None, None, false, false
	}
	return steps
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
		t.since = now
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
	t.placed, t.started = at, false
	if !r.placementCounted {
		step.Wait, t.past = between(t.since, at), None
	}
	if t.runFrom == None {
		t.runFrom = min(max(at, t.counted), now) // unlike consumption, a run may begin in history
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

// heldUntil returns when the job gave up or changed what it held, if r shows that it did.
func (t *Timeline) heldUntil(r *Report, now Moment) Moment {
	waitsAgain := r.WaitingSince > t.since && r.WaitingSince >= t.placed
	switch {
	case r.Class == Terminal:
		return known(r.Ended, now)
	case waitsAgain && !r.Class.Holds():
		return r.WaitingSince
	}
	return now
}

// count moves on the moment up to which consumption is settled, and returns it.
// That may lie in the past, but no second counts twice, and none of history.
func (t *Timeline) count(at, now Moment) Moment {
	t.counted = min(max(at, t.counted, 0), now)
	return t.counted
}

func (t *Timeline) release(step *Step, at, now Moment) {
	step.Released = t.count(at, now)
	if t.runFrom != None {
		step.RunPart = between(t.runFrom, step.Released)
	}
}

func (t *Timeline) take(step *Step, at, now Moment) {
	continues := t.runFrom != None && t.counted != None
	step.Taken = t.count(at, now)
	if continues {
		t.runFrom = step.Taken
	}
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
	t.stage, t.since = next, known(r.WaitingSince, t.since)
	if !next.running() && next != interrupted {
		t.spent = t.placed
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
	case r.Class != t.Class(), !r.Class.Live(), asked != t.asked, forReason != t.asksForReason:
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
