package timeline

// This file says what has been counted before: by an earlier process, if it lies
// before the opening, or by this one, if the id has left and returns.

// Ended returns the Timeline of a job that ended at a moment from [Timeline.EndedAt].
// That moment is all that has to be remembered of such a job.
func Ended(at Moment) Timeline {
	t := New()
	t.stage, t.past, t.counted = ended, at, at
	return t
}

// EndedAt returns when a job of the class Terminal ended.
func (t *Timeline) EndedAt() Moment { return t.past }

// Leave says that the job is no longer reported. It stops consuming, and nothing
// else is counted. An Advance after that counts only what is new.
func (t *Timeline) Leave(now Moment) Step {
	step := emptyStep
	if t.Class().Live() {
		step = t.move(make([]Step, 0, 1), &Report{Class: Absent, Times: NoTimes()}, now)[0]
	}
	t.since = now
	return step
}

// LeftAt returns the time of a Leave that no Advance has followed.
func (t *Timeline) LeftAt() Moment { return t.since }

// HasConsumed reports whether an earlier report has shown that the job held resources.
func (t *Timeline) HasConsumed() bool { return t.counted != None || t.placed != None }

// BeginsInHistory reports whether r is the first report of a job that was placed
// before the opening. A job that is recovered without a time is taken to be one.
func (t *Timeline) BeginsInHistory(r *Report) bool {
	return !t.Class().Live() && r.Placed < 0 && (r.Placed != None || r.Silent)
}

// enter prepares for a job that is new or returns. One that had ended is a new attempt.
func (t *Timeline) enter() {
	if t.stage == ended {
		*t = Ended(t.past)
		t.stage = absent
	}
	if t.spent == None && t.placed == None {
		t.basis = bySubmission
	}
}

// isOldPlacement reports whether the wait before the placement of r has been counted.
func (t *Timeline) isOldPlacement(r *Report) bool {
	sameRun := t.stage == interrupted && r.Placed <= max(t.counted, t.placed)
	inHistory := t.BeginsInHistory(r) || t.stage == endingUnplaced && r.Placed < 0
	return sameRun || r.Placed != None && (r.Placed < t.past || inHistory)
}

// isOldRequeue reports whether the run that the requeue of r ends has been counted to
// its end.
func (t *Timeline) isOldRequeue(r *Report) bool {
	switch {
	case t.Class().Holds() || t.stage == interrupted:
		return false
	case r.requeueImplied:
		return r.placementCounted
	}
	return r.Requeued < max(t.past, 0)
}

// IsOldEnding reports whether r ends a job that is not live, with nothing to count.
func (t *Timeline) IsOldEnding(r *Report) bool {
	if r.Class != Terminal || t.Class().Live() {
		return false
	}
	inHistory := r.Ended != None && r.Ended < 0
	showsNoRun := r.Placed == None || r.Ended == None
	return t.stage == ended || inHistory || r.Silent && showsNoRun && t.counted == None
}

func (t *Timeline) recordOldEnding(r *Report, now Moment) {
	if t.stage != ended {
		t.arrive(ended, r, now)
	}
}

// repeatsEnding reports whether r has the ending of the previous attempt. The
// reports that made the job live again then were late ones of that attempt.
func (t *Timeline) repeatsEnding(r *Report) bool {
	return r.Class == Terminal && r.Ended != None && r.Ended <= t.past
}
