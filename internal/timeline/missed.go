package timeline

import "time"

// This file works out what a job has done between two reports. Placed shows a run
// that began, and Requeued a run that ended.

// makeUp appends the steps that the times of r show before the step to its class. It
// leaves in r a Requeued only if that last step is the requeue.
func (t *Timeline) makeUp(steps []Step, r *Report, now Moment) []Step {
	t.dropForecast(r, now)
	r.placementCounted = t.isOldPlacement(r)

	given := r.Requeued
	if !t.isNewRequeue(r) {
		r.Requeued, r.requeueImplied = t.impliedRequeue(r, now), true
	}
	if r.Requeued != None {
		steps = t.makeUpRequeue(steps, r, now)
	}
	t.spent = max(t.spent, lastBefore(given))
	if r.Class > Active && t.missedPlacement(r) {
		steps = t.makeUpPlacement(steps, r, now)
	}
	return steps
}

// lapse is how long after its forecast a job must still be seen waiting, for that forecast
// not to be a placement that is reported late.
const lapse = 10 * time.Second

// dropForecast takes out of r a Placed that is only a forecast.
func (t *Timeline) dropForecast(r *Report, now Moment) {
	switch {
	case r.Class == Active || r.Placed <= t.spent || r.Placed == t.placed:
	case r.Placed > max(now, r.WaitingSince, r.Requeued, r.Ended), t.forecasts && r.Ended != None && r.Placed > r.Ended:
		r.Placed, t.forecasts = None, true
	case t.forecasts && r.Class.isBeforeRun() && max(r.WaitingSince, r.Requeued) < r.Placed && r.Placed < now-lapse:
		t.spent = r.Placed
	}
}

// isNewRequeue reports whether r has a Requeued that no earlier report has shown, by
// that time or by a change of class.
func (t *Timeline) isNewRequeue(r *Report) bool {
	switch {
	case t.knowsRequeue(r):
		return false
	case t.stage.running() || t.stage == interrupted:
		isSameRun := r.Placed == t.placed && r.Class >= Active
		return r.Requeued > t.placed || r.Requeued == t.placed && !isSameRun
	case t.Class().Holds():
		return r.Requeued > t.before
	}
	return r.Requeued > t.counted
}

// impliedRequeue stands in for a Requeued that r lacks: the start of a wait that follows
// the holding of resources. It returns None if r shows no such wait.
func (t *Timeline) impliedRequeue(r *Report, now Moment) Moment {
	hasRun := t.missedPlacement(r) && r.Requeued == None
	var waitedAgain bool
	switch {
	case t.stage.running() && r.Class >= Active:
		datesAnAsk := r.Class == Active && r.Asks && r.PendingSince == None
		waitedAgain = r.Placed > max(t.placed, t.spent) && t.placed <= r.WaitingSince && r.WaitingSince <= r.Placed && !datesAnAsk
	case !r.Class.isBeforeRun():
	case hasRun && r.WaitingSince == None && !t.forecasts:
		return now
	case hasRun && r.WaitingSince > r.Placed:
		waitedAgain = true
	case t.Class().Holds():
		waitedAgain = r.WaitingSince > t.since && r.WaitingSince >= t.placed
	}
	if waitedAgain {
		return r.WaitingSince
	}
	return None
}

// knowsRequeue reports whether r has no Requeued, or the one of an earlier report.
func (t *Timeline) knowsRequeue(r *Report) bool { return lastBefore(r.Requeued) <= t.spent }

// lastBefore returns the latest placement that a requeue can have ended. A job may be
// placed again at the very time of its requeue, since hosts round their times.
func lastBefore(requeued Moment) Moment { return max(requeued, None+1) - 1 }

// missedPlacement reports whether r has a placement that no earlier report has shown.
func (t *Timeline) missedPlacement(r *Report) bool { return !t.stage.running() && r.Placed > t.spent }

// makeUpPlacement appends the step of a placement that the job has already left behind.
func (t *Timeline) makeUpPlacement(steps []Step, r *Report, now Moment) []Step {
	placed := *r
	placed.Class, placed.Resized, placed.Requeued = Active, false, None
	if r.Requeued != None {
		placed.WaitingSince = None // it dates the wait after this run
	}
	r.Resized = r.Resized && t.Class().Holds() // else the placement takes what r says
	return t.move(steps, &placed, now)
}

// makeUpRequeue appends the steps up to the requeue of r. If r has the class that the
// job went back to, the last of them is left to r itself.
func (t *Timeline) makeUpRequeue(steps []Step, r *Report, now Moment) []Step {
	isOld := t.isOldRequeue(r)
	wasPlacedBefore := r.Placed < r.Requeued || r.Placed == r.Requeued && r.Class < Active
	switch {
	case !t.missedPlacement(r) || !wasPlacedBefore:
	case isOld:
		t.placed, t.spent, t.basis, t.since = r.Placed, r.Placed, byEntry, now
	default:
		steps = t.makeUpPlacement(steps, r, now)
	}
	if r.Class.isBeforeRun() {
		r.Silent = r.Silent || isOld
		return steps
	}
	requeued := Report{Class: Waiting, Times: NoTimes(), Silent: r.Silent || isOld}
	requeued.Requeued, r.Requeued, r.Resized = r.Requeued, None, false
	return t.move(steps, &requeued, now)
}

// backdate lets the job have held what it holds from a placement on, if that is
// earlier than was known.
func (t *Timeline) backdate(step *Step, placed Moment) {
	if from := max(placed, t.before); from < t.counted {
		step.Earlier, t.counted = between(max(from, 0), t.counted), from
	}
}
