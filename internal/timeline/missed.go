package timeline

import "time"

// This file works out the steps that a job took between two reports. A new Placed shows
// that a run began, and a new Requeued shows that a run ended.

// addMissedSteps appends the steps that, by the times of r, came before the step to the
// class of r. Afterwards r has a Requeued only if that final step is itself the requeue.
func (t *Timeline) addMissedSteps(steps []Step, r *Report, now Moment) []Step {
	t.dropForecast(r, now)
	r.placementCounted = t.isOldPlacement(r)

	given := r.Requeued
	if !t.isNewRequeue(r) {
		r.Requeued, r.requeueImplied = t.impliedRequeue(r, now), true
	}
	if r.Requeued != None {
		steps = t.addMissedRequeue(steps, r, now)
	}
	t.runsOverUpTo = max(t.runsOverUpTo, lastPlacementEndedBy(given))
	if r.Class > Active && t.missedPlacement(r) {
		steps = t.addMissedPlacement(steps, r, now)
	}
	return steps
}

// A job that is still seen waiting just after its Placed may have been placed and reported
// late. After forecastGrace, the Placed is taken to be a forecast that did not come true.
const forecastGrace = 10 * time.Second

// dropForecast ignores a Placed that is only the scheduler's forecast. It clears a Placed
// in the future, and marks an overdue forecast as a run that needs no counting.
func (t *Timeline) dropForecast(r *Report, now Moment) {
	switch {
	case r.Class == Active || r.Placed <= t.runsOverUpTo || r.Placed == t.placed:
	case r.Placed > max(now, r.WaitingSince, r.Requeued, r.Ended), t.hadForecast && r.Ended != None && r.Placed > r.Ended:
		r.Placed, t.hadForecast = None, true
	case t.hadForecast && r.Class.isBeforeRun() && max(r.WaitingSince, r.Requeued) < r.Placed && r.Placed < now-forecastGrace:
		t.runsOverUpTo = r.Placed
	}
}

// isNewRequeue reports whether r has a requeue that no earlier report has shown, either by
// its Requeued or by a change of class.
func (t *Timeline) isNewRequeue(r *Report) bool {
	switch {
	case t.knowsRequeue(r):
		return false
	case t.stage.running() || t.stage == interrupted:
		isSameRun := r.Placed == t.placed && r.Class >= Active
		return r.Requeued > t.placed || r.Requeued == t.placed && !isSameRun
	case t.Class().Holds():
		return r.Requeued > t.holdChangedBefore
	}
	return r.Requeued > t.holdChanged
}

// impliedRequeue infers the time of a requeue for a report without a new Requeued. That
// time is the start of a wait that began after the job held resources. It returns None if
// r shows no such wait.
func (t *Timeline) impliedRequeue(r *Report, now Moment) Moment {
	hasRun := t.missedPlacement(r) && r.Requeued == None
	var waitedAgain bool
	switch {
	case t.stage.running() && r.Class >= Active:
		isForMore := r.Class == Active && r.Asks && r.PendingSince == None
		waitedAgain = r.Placed > max(t.placed, t.runsOverUpTo) && t.placed <= r.WaitingSince && r.WaitingSince <= r.Placed && !isForMore
	case !r.Class.isBeforeRun():
	case hasRun && r.WaitingSince == None && !t.hadForecast:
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

// knowsRequeue reports whether the Requeued of r is None or has been seen before.
func (t *Timeline) knowsRequeue(r *Report) bool {
	return lastPlacementEndedBy(r.Requeued) <= t.runsOverUpTo
}

// lastPlacementEndedBy returns the latest placement whose run a requeue can have ended.
// Hosts round their times, so a placement at the very time of the requeue begins the next
// run.
func lastPlacementEndedBy(requeued Moment) Moment { return max(requeued, None+1) - 1 }

// missedPlacement reports whether r has a placement that no earlier report has shown.
func (t *Timeline) missedPlacement(r *Report) bool {
	return !t.stage.running() && r.Placed > t.runsOverUpTo
}

// addMissedPlacement appends the step to Active for a job that r shows in another class.
func (t *Timeline) addMissedPlacement(steps []Step, r *Report, now Moment) []Step {
	placed := *r
	placed.Class, placed.Resized, placed.Requeued = Active, false, None
	if r.Requeued != None {
		placed.WaitingSince = None // it is the start of the wait after this run
	}
	r.Resized = r.Resized && t.Class().Holds() // a job that held nothing takes the resources of r at this placement
	return t.move(steps, &placed, now)
}

// addMissedRequeue appends the steps up to the requeue of r. If r is waiting or held, the
// requeue itself is left to the final step of Advance.
func (t *Timeline) addMissedRequeue(steps []Step, r *Report, now Moment) []Step {
	isOld := t.isOldRequeue(r)
	wasPlacedBefore := r.Placed < r.Requeued || r.Placed == r.Requeued && r.Class < Active
	switch {
	case !t.missedPlacement(r) || !wasPlacedBefore:
	case isOld:
		t.placed, t.runsOverUpTo, t.waitSource, t.since = r.Placed, r.Placed, fromClassChange, now
	default:
		steps = t.addMissedPlacement(steps, r, now)
	}
	if r.Class.isBeforeRun() {
		r.Silent = r.Silent || isOld
		return steps
	}
	requeued := Report{Class: Waiting, Times: NoTimes(), Silent: r.Silent || isOld}
	requeued.Requeued, r.Requeued, r.Resized = r.Requeued, None, false
	return t.move(steps, &requeued, now)
}

// backdate handles a placement that turns out to be earlier than was known: the job has
// held its resources for longer.
func (t *Timeline) backdate(step *Step, placed Moment) {
	if from := max(placed, t.holdChangedBefore); from < t.holdChanged {
		step.Earlier, t.holdChanged = between(max(from, 0), t.holdChanged), from
	}
}
