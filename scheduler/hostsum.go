package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A host sum is a Job.Consumed: the host's own total of what a job has consumed. Its rise
// between two reports is counted in place of the job's resources times the time.

// hostSums holds the latest Job.Consumed and Job.Lost of a job.
type hostSums struct{ consumed, lost ledger.Consumption }

// A rise is how much a host sum has grown with the report that is being applied.
type rise struct {
	ledger.Consumption
	counts bool // it counts as consumed; otherwise the sum is only a baseline for later rises
	ofRun  bool // it belongs to the job's run, which may have begun in history

	placedBefore moment // the job's latest placement, before the report
	beganAgain   bool   // the host restarted the sum at 0 with a new placement

	expected, lost ledger.Consumption // scratch space for one call
}

// openHostSum prepares state.rise for r, before the timeline of e sees r. It reports false if
// the sum is to be ignored, because it comes with an ending that counts nothing.
func (s *state) openHostSum(e *job, r *report) bool {
	if !e.hasHostSum() && e.timeline.IsOldEnding(&r.Report) {
		return false
	}
	x := s.extrasOf(e)
	if x.sums == nil {
		x.sums = new(hostSums)
	}
	s.rise.Reset()
	s.rise.ofRun = x.hasSum || !e.timeline.HasConsumed()
	s.rise.counts = x.hasSum || s.rise.ofRun && !e.timeline.BeginsInHistory(&r.Report)
	s.rise.placedBefore, s.rise.beganAgain = e.timeline.Placed(), false
	x.hasSum = true
	return true
}

// beginHostSum returns the position of the step with a new placement. The caller then calls
// followHostSumIntoRun at that step. Without such a step, beginHostSum calls followHostSum
// itself and returns -1.
func (s *state) beginHostSum(e *job, r *report, steps []timeline.Step) int {
	for i, step := range slices.Backward(steps) {
		if step.To == timeline.Active && e.timeline.Placed() > s.rise.placedBefore {
			return i
		}
	}
	s.followHostSum(e, r)
	return -1
}

// followHostSumIntoRun is followHostSum at steps[placement], which begins a new run. It
// decides whether the host has restarted the sum, and how much of the rise belongs to the
// previous run.
func (s *state) followHostSumIntoRun(e *job, r *report, steps []timeline.Step, placement int, now moment) {
	x, until := e.extras, endOf(r, now)
	if next := placement + 1; next < len(steps) && steps[next].Released != timeline.None {
		until = steps[next].Released
	}
	ran, expected := max(until-e.timeline.Placed(), 0), &s.rise.expected
	expected.Reset()
	expected.AddAmounts(e.amount(), ran)
	if e.hasParts() {
		expected.AddAmounts(&x.parts.sum, ran)
	}
	missedRequeue := placement > 0 && steps[placement-1].Released != timeline.None
	beganAgain := s.rise.placedBefore != timeline.None && x.sums.consumed.BeganAgain(r.consumed, expected, missedRequeue && ran > 0)
	if s.rise.beganAgain = beganAgain; beganAgain {
		s.countRun(e, firstWaiting)
		x.sums.consumed.Reset()
		x.sums.lost.Reset()
	}
	s.followHostSum(e, r)
	if missedRequeue && !beganAgain && !expected.IsZero() { // the rise beyond the estimate belongs to the previous run
		x.run.TakeOut(expected)
		s.countRun(e, firstWaiting)
		x.run.Add(expected)
	}
}

// followHostSum works out state.rise and adds it to the job's run. It moves the rise of
// Job.Lost from the run to the outcome that the host names.
func (s *state) followHostSum(e *job, r *report) {
	x := e.extras
	x.sums.consumed.Follow(r.consumed, &s.rise.Consumption)
	if !s.runOutcomes {
		return
	}
	if s.rise.ofRun {
		x.run.Add(&s.rise.Consumption)
	}
	if lost := &s.rise.lost; r.lost != nil {
		lost.Reset()
		x.sums.lost.Follow(r.lost, lost)
		x.run.TakeOut(lost)
		if s.rise.counts { // what was lost before a baseline would count again at each restart
			s.countOutcome(e.queue, lost, r.lostIn)
		}
	}
}

// countHostSum adds state.rise to the meter of the job's queue or account. e must already have
// the contents of the report.
func (s *state) countHostSum(e *job) {
	switch {
	case !s.rise.counts:
	case s.accounts:
		e.extras.ownAccount().meter.AddConsumed(&s.rise.Consumption)
	default:
		e.queue.meter.AddConsumed(&s.rise.Consumption)
	}
}

// endOf returns the time up to which r describes its job.
func endOf(r *report, now moment) moment {
	if r.Class == timeline.Terminal && r.Ended != timeline.None {
		return min(r.Ended, now)
	}
	return now
}
