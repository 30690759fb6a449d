package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// hostSums holds the latest Job.Consumed and Job.Lost of a job.
type hostSums struct{ consumed, lost ledger.Consumption }

// A rise is what a host's sum has grown by, while its report is being posted.
type rise struct {
	ledger.Consumption
	counts bool // as consumed; otherwise it is a baseline
	ofRun  bool // it belongs to the job's run, which may have begun in history

	placedBefore moment // the job's latest placement, before the report
	beganAgain   bool   // the sum did, with a new placement

	expected, lost ledger.Consumption // what one call works with
}

// openHostSum prepares state.rise for r, before the timeline of e has seen r. It
// reports false for the sum of an ending that counts nothing.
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

// beginHostSum returns the step of a new placement, after which the sum is to be followed.
// Without such a step it follows the sum at once, and returns -1.
func (s *state) beginHostSum(e *job, r *report, steps []timeline.Step) int {
	for i, step := range slices.Backward(steps) {
		if step.To == timeline.Active && e.timeline.Placed() > s.rise.placedBefore {
			return i
		}
	}
	s.followHostSum(e, r)
	return -1
}

// followHostSumIntoRun is followHostSum for a job with a new placement, which is one of
// some steps. The sum may have begun again with it.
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
		s.bookRun(e, firstWaiting)
		x.sums.consumed.Reset()
		x.sums.lost.Reset()
	}
	s.followHostSum(e, r)
	if missedRequeue && !beganAgain && !expected.IsZero() { // the rest of the rise is of the run before
		x.run.TakeOut(expected)
		s.bookRun(e, firstWaiting)
		x.run.Add(expected)
	}
}

// followHostSum sets state.rise, adds that to the job's run, and books what was lost of it.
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
			s.book(e.queue, lost, r.lostIn)
		}
	}
}

// creditHostSum counts state.rise for e, once that has the contents of its report.
func (s *state) creditHostSum(e *job) {
	switch {
	case !s.rise.counts:
	case s.accounts:
		e.extras.ownAccount().meter.Credit(&s.rise.Consumption)
	default:
		e.queue.meter.Credit(&s.rise.Consumption)
	}
}

// endOf returns the time up to which r describes its job.
func endOf(r *report, now moment) moment {
	if r.Class == timeline.Terminal && r.Ended != timeline.None {
		return min(r.Ended, now)
	}
	return now
}
