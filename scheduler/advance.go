package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/timeline"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// advance applies a valid report to a job. It takes the job out of the levels, asks the
// timeline which steps the job has taken, counts each step, and adds the job to the levels
// again. Every report comes through here.
func (s *state) advance(e *job, r *report, now moment, out *samples) {
	if !s.completeReport(e, r) {
		return
	}
	s.addToLevels(e, -1)
	var in entering
	isJournaled := s.journal != nil && e != &s.unlisted
	if isJournaled {
		s.journalUse(e, now)
		in = s.journalPast(e, r, now)
	}
	hasHostSum := r.consumed != nil && s.openHostSum(e, r)
	requeued, requeueReason := r.Requeued, r.requeueReason // Advance overwrites r
	var buf [timeline.MaxSteps]timeline.Step
	steps := e.timeline.Advance(buf[:0], &r.Report, now)
	if len(steps) == 0 && !hasHostSum {
		return
	}

	s.hasReasons = s.hasReasons || r.reason != "" || r.requeueReason != ""
	if e.queue == nil {
		s.setQueue(e, s.openQueue(r.queue, now), now)
	}
	sumStep := -1 // the step that begins the run of the host sum, if that run is new
	if hasHostSum {
		sumStep = s.beginHostSum(e, r, steps)
	}
	for i := range steps {
		step, state, reason := &steps[i], r.state, r.reason
		isLast := i == len(steps)-1
		if !isLast {
			state, reason = s.firstOf(step.To), ""
		}
		if e.hasParts() {
			s.endParts(e, r, step, state, isLast, now)
		}
		if isJournaled {
			s.journalStep(e, r, &in, step, state, i > sumStep, now)
		}
		s.releaseForStep(e, step, state)
		if step.Requeued {
			requeued, requeueReason = max(requeued, step.Released), cmp.Or(r.requeueReason, reason)
			s.countRequeue(e, step, state, requeueReason, out)
		}
		if isLast || step.Taken != timeline.None {
			s.setContents(e, r, step.To, now)
		}
		if step.Taken != timeline.None {
			s.startConsuming(e, step.Taken)
		}
		if i == sumStep {
			s.followHostSumIntoRun(e, r, steps, i, now)
		}
		if step.Ended {
			s.countEnding(e, state, reason)
		}
		s.addSamples(e, step, state, out)
	}
	if len(steps) == 0 { // the host sum may have risen after the ending
		s.setContents(e, r, r.Class, now)
		s.countRun(e, r.state)
	}
	if hasHostSum {
		s.countHostSum(e)
	}

	e.noteRequeue(requeued, requeueReason)
	if isJournaled {
		s.journalPresent(e, r, &in, now)
	}

	e.state = r.state
	s.addToLevels(e, +1)
	s.limitMeters(e, now)
}

// completeReport fills in the fields of r that depend on the job's entry. It reports false if
// r has no effect.
func (s *state) completeReport(e *job, r *report) bool {
	if r.state == unspecified {
		switch {
		case e.live():
			r.state = e.state
		case e.timeline.Class() == timeline.Terminal:
			return false
		default:
			r.state = firstWaiting
		}
	}
	r.Class = s.class(r.state)
	if r.Class == timeline.Terminal && e.live() {
		r.completeEnding(e)
	}
	r.Resized = r.Class.Holds() && e.timeline.Class().Holds() && !s.holdsTheSame(e, r)
	return true
}

// completeEnding keeps the job's queue, resources and account where the report of its ending
// leaves them out.
func (r *report) completeEnding(e *job) {
	if r.queue == "" {
		r.has &^= hasQueue
	}
	if isZero(&r.resources) && len(r.resources.Custom) == 0 {
		r.has &^= hasResources
	}
	if x := e.extras; x != nil {
		r.user, r.priority = cmp.Or(r.user, x.user), cmp.Or(r.priority, x.priority)
		r.project, r.pool = cmp.Or(r.project, x.project), cmp.Or(r.pool, x.pool)
	}
}

// addToLevels adds a live job to its tallies and nodes, or subtracts it.
func (s *state) addToLevels(e *job, sign int64) {
	if !e.live() {
		return
	}
	q, class := e.queue, e.timeline.Class()
	q.addJob(e.state, class, e.amount(), &e.pending, sign)
	q.byAge.add(e, sign)
	if e.timeline.HasReason() {
		q.waiting += sign
	}
	if class.Holds() {
		e.addToNodes(sign)
	}
	if e.extras == nil {
		return
	}
	for i := range e.extras.contributions {
		c := &e.extras.contributions[i]
		q.noteChange(c.subtally)
		c.addJob(e.state, class, &c.resources, &c.pending, sign)
	}
	if s.accounts {
		e.extras.owner().byAge.add(e, sign)
	}
	if e.extras.use != nil {
		e.addOwnUse(sign)
	}
	if e.extras.stall != "" {
		s.listStalled(e, sign)
	}
}

// listStalled adds a job to state.stalled, or removes it.
func (s *state) listStalled(e *job, sign int64) {
	if sign > 0 {
		e.extras.stallPosition, s.stalled = int32(len(s.stalled)), append(s.stalled, e)
		return
	}
	last := len(s.stalled) - 1
	s.stalled[e.extras.stallPosition], s.stalled[last].extras.stallPosition = s.stalled[last], e.extras.stallPosition
	s.stalled = slices.Delete(s.stalled, last, last+1)
}

// releaseForStep stops the consumption that a step ends. It runs before the job gets its new
// contents, so that all is counted in the job's previous queue and accounts.
func (s *state) releaseForStep(e *job, step *timeline.Step, to index) {
	if step.Earlier > 0 {
		s.backdate(e, step.Earlier)
	}
	if step.Released != timeline.None {
		s.stopConsuming(e, step)
	}
	if e.extras != nil && e.extras.use != nil {
		s.updateUseForStep(e, step)
	}
	if e.extras != nil && !step.To.Holds() {
		s.countRun(e, to)
	}
}

func (s *state) countRequeue(e *job, step *timeline.Step, to index, reason string, out *samples) {
	e.queue.counts().requeued(reason)
	if step.Run != timeline.None && s.runOutcomes {
		out.add(s.sample(&s.runs[to], step.Run, e, s.names[to]))
	}
}

func (s *state) countEnding(e *job, state index, reason string) {
	e.queue.counts().terminated(state-s.terminal, reason)
	if s.accounts {
		e.extras.owner().counts().ended[state-s.terminal]++
	}
}

// samples holds the durations that one call has measured.
type samples struct {
	all [5]timing.Sample // at most a wait and a start, a run, and another wait and start
	n   int
}

func (out *samples) add(sample timing.Sample) {
	out.all[out.n] = sample
	out.n++
}

// record passes the samples to the SDK. The caller holds no lock.
func (out *samples) record() {
	for _, sample := range out.all[:out.n] {
		sample.Record(context.Background())
	}
}

// addSamples adds the durations of a step to the histograms. state is the state that the step
// leads to.
func (s *state) addSamples(e *job, step *timeline.Step, state index, out *samples) {
	if step.Wait != timeline.None {
		out.add(s.sample(&s.waits, step.Wait, e, s.priorityOfWait(e)))
	}
	if step.Start != timeline.None {
		out.add(s.sample(&s.starts, step.Start, e))
	}
	if step.Ended && step.Run != timeline.None {
		out.add(s.sample(&s.runs[state], step.Run, e, s.names[state]))
	}
}

// sample adds a duration of e to a Timer. values are for the histogram's attributes after
// queue.
func (s *state) sample(t *timing.Timer, d time.Duration, e *job, values ...string) timing.Sample {
	if !s.waitByQueue {
		return t.Add(d)
	}
	var buf [2]string
	return t.AddUnder(d, append(append(buf[:0], e.queue.exported.Value), values...)...)
}
