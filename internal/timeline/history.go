package timeline

// This file decides what must not be counted again: what an earlier process has counted,
// because it lies before the opening of the set, and what this process counted before an
// id left and returned.

// Ended rebuilds the Timeline of an ended job from its [Timeline.EndedAt]. That moment is
// all that has to be remembered of such a job.
func Ended(at Moment) Timeline {
	t := New()
	t.stage, t.attemptEnded, t.holdChanged = ended, at, at
	return t
}

// EndedAt returns when a job of the class Terminal ended.
func (t *Timeline) EndedAt() Moment { return t.attemptEnded }

// Leave says that the job is no longer reported. The job stops consuming, and no ending is
// counted. If the job returns, Advance counts only what is new.
func (t *Timeline) Leave(now Moment) Step {
	step := emptyStep
	if t.Class().Live() {
		step = t.move(make([]Step, 0, 1), &Report{Class: Absent, Times: NoTimes()}, now)[0]
	}
	t.since = now
	return step
}

// LeftAt returns the time of the latest Leave. It is valid until the next Advance.
func (t *Timeline) LeftAt() Moment { return t.since }

// HasConsumed reports whether an earlier report has shown that the job held resources.
func (t *Timeline) HasConsumed() bool { return t.holdChanged != None || t.placed != None }

// BeginsInHistory reports whether r is the first report of a job that was placed before
// the opening. A silent report without a Placed is taken to be such a report.
func (t *Timeline) BeginsInHistory(r *Report) bool {
	return !t.Class().Live() && r.Placed < 0 && (r.Placed != None || r.Silent)
}

// beginReporting prepares t for a job that is new or returns. A job that had ended begins
// a new attempt.
func (t *Timeline) beginReporting() {
	if t.stage == ended {
		*t = Ended(t.attemptEnded)
		t.stage = absent
	}
	if t.runsOverUpTo == None && t.placed == None {
		t.waitSource = fromSubmitted
	}
}

// isOldPlacement reports whether the wait before the placement of r has been counted.
func (t *Timeline) isOldPlacement(r *Report) bool {
	sameRun := t.stage == interrupted && r.Placed <= max(t.holdChanged, t.placed)
	inHistory := t.BeginsInHistory(r) || t.stage == endingUnplaced && r.Placed < 0
	return sameRun || r.Placed != None && (r.Placed < t.attemptEnded || inHistory)
}

// isOldRequeue reports whether the requeue of r, and the run that it ended, have been
// counted.
func (t *Timeline) isOldRequeue(r *Report) bool {
	switch {
	case t.Class().Holds() || t.stage == interrupted:
		return false
	case r.requeueImplied:
		return r.placementCounted
	}
	return r.Requeued < max(t.attemptEnded, 0)
}

// IsOldEnding reports whether r is an ending that counts nothing. The job is not live, and
// either its ending has been counted, or r is silent and shows no run.
func (t *Timeline) IsOldEnding(r *Report) bool {
	if r.Class != Terminal || t.Class().Live() {
		return false
	}
	inHistory := r.Ended != None && r.Ended < 0
	showsNoRun := r.Placed == None || r.Ended == None
	return t.stage == ended || inHistory || r.Silent && showsNoRun && t.holdChanged == None
}

func (t *Timeline) recordOldEnding(r *Report, now Moment) {
	if t.stage != ended {
		t.setStage(ended, r, now)
	}
}

// repeatsEnding reports whether r has the ending of the previous attempt. In that case the
// reports that made the job live again were late reports of the previous attempt.
func (t *Timeline) repeatsEnding(r *Report) bool {
	return r.Class == Terminal && r.Ended != None && r.Ended <= t.attemptEnded
}
