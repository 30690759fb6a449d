package scheduler

import (
	"cmp"
	"context"
	"time"

	"github.com/clustermeter/clustermeter/internal/timeline"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// advance asks the timeline of e what a valid r means, and posts that to the
// tallies and the nodes. Every report comes through here.
func (s *state) advance(e *job, r *report, now moment, out *samples) {
	if !s.complete(e, r) {
		return
	}
	s.post(e, -1)
	var in entering
	isJournaled := s.journal != nil && e != &s.unlisted
	if isJournaled {
		s.journalUse(e, now)
		in = s.journalPast(e, r, now)
	}
	hasSum := r.consumed != nil && s.openHostSum(e, r)
	requeued, requeueReason := r.Requeued, r.requeueReason // Advance uses r up
	var buf [timeline.MaxSteps]timeline.Step
	steps := e.timeline.Advance(buf[:0], &r.Report, now)
	if len(steps) == 0 && !hasSum {
		return
	}

	s.hasReasons = s.hasReasons || r.reason != "" || r.requeueReason != ""
	if e.queue == nil {
		s.setQueue(e, s.openQueue(r.queue, now), now)
	}
	sumAt := -1 // the step whose run the host's sum belongs to, if the job was not in that run before
	if hasSum {
		sumAt = s.beginHostSum(e, r, steps)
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
			s.journalStep(e, r, &in, step, state, i > sumAt, now)
		}
		s.giveUp(e, step, state)
		if step.Requeued {
			requeued, requeueReason = max(requeued, step.Released), cmp.Or(r.requeueReason, reason)
			s.countRequeue(e, step, state, requeueReason, out)
		}
		if isLast || step.Taken != timeline.None {
			s.setContents(e, r, step.To, now)
		}
		if step.Taken != timeline.None {
			s.take(e, step.Taken)
		}
		if i == sumAt {
			s.followHostSumIntoRun(e, r, steps, i, now)
		}
		if step.Ended {
			s.countEnding(e, state, reason)
		}
		s.measure(e, step, state, out)
	}
	if len(steps) == 0 { // the host's sum may have risen after the ending
		s.setContents(e, r, r.Class, now)
		s.bookRun(e, r.state)
	}
	if hasSum {
		s.creditHostSum(e)
	}

	e.noteRequeue(requeued, requeueReason)
	if isJournaled {
		s.journalPresent(e, r, &in, now)
	}

	e.state = r.state
	s.post(e, +1)
	s.limitMeters(e, now)
}

// complete fills in what r leaves to be worked out from e. It reports false if
// that leaves nothing to do.
func (s *state) complete(e *job, r *report) bool {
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
		r.keepWhatIsLeftOut(e)
	}
	r.Resized = r.Class.Holds() && e.timeline.Class().Holds() && !s.holdsTheSame(e, r)
	return true
}

// keepWhatIsLeftOut completes the report of an ending from the job's entry.
func (r *report) keepWhatIsLeftOut(e *job) {
	if r.queue == "" {
		r.has &^= hasQueue
	}
	if none(&r.resources) && len(r.resources.Custom) == 0 {
		r.has &^= hasResources
	}
	if x := e.extras; x != nil {
		r.user, r.priority = cmp.Or(r.user, x.user), cmp.Or(r.priority, x.priority)
		r.project, r.pool = cmp.Or(r.project, x.project), cmp.Or(r.pool, x.pool)
	}
}

// post adds a live job to the levels if sign is 1, and takes it out again if sign is -1.
func (s *state) post(e *job, sign int64) {
	if !e.live() {
		return
	}
	q, class := e.queue, e.timeline.Class()
	q.post(e.state, class, e.amount(), &e.pending, sign)
	q.byAge.post(e, sign)
	if e.timeline.HasReason() {
		q.waiting += sign
	}
	if class.Holds() {
		e.postToNodes(sign)
	}
	if e.extras == nil {
		return
	}
	for i := range e.extras.stakes {
		k := &e.extras.stakes[i]
		q.noteChange(k.subtally)
		k.post(e.state, class, &k.resources, &k.pending, sign)
	}
	if s.accounts {
		e.extras.owner().byAge.post(e, sign)
	}
	if e.extras.use != nil {
		e.postOwnUse(sign)
	}
}

// giveUp books what a step takes from e, to the queue that it has been in.
func (s *state) giveUp(e *job, step *timeline.Step, to index) {
	if step.Earlier > 0 {
		s.backdate(e, step.Earlier)
	}
	if step.Released != timeline.None {
		s.release(e, step)
	}
	if e.extras != nil && e.extras.use != nil {
		s.followUse(e, step)
	}
	if e.extras != nil && !step.To.Holds() {
		s.bookRun(e, to)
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
	all [5]timing.Sample // a run, with a wait and a start on either side of it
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

// measure adds the durations of a step into a state to the histograms.
func (s *state) measure(e *job, step *timeline.Step, state index, out *samples) {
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

// sample adds a duration of e. values are those of the histogram's attributes after queue.
func (s *state) sample(t *timing.Timer, d time.Duration, e *job, values ...string) timing.Sample {
	if !s.waitByQueue {
		return t.Add(d)
	}
	var buf [2]string
	return t.AddUnder(d, append(append(buf[:0], e.queue.exported.Value), values...)...)
}
