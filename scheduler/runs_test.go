package scheduler_test

import (
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

// withOutcomes is observing with run outcomes. at gives the time so many seconds after the opening.
func withOutcomes(t *testing.T, test func(r *testutil.Rig, s *set, at func(int) time.Time)) {
	t.Helper()
	observing(t, func(r *testutil.Rig, s *set) {
		opened := time.Now()
		test(r, s, func(second int) time.Time { return opened.Add(time.Duration(second) * time.Second) })
	}, scheduler.WithRunOutcomes(), scheduler.WithAccounts())
}

func sleepUntil(t time.Time) { time.Sleep(time.Until(t)) }

func TestARunThatAnEndingRevealsIsCounted(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
		s.JobObserved("j", job{Queue: "q", State: "queued", Resources: oneCore})
		sleepUntil(at(3600))
		s.JobObserved("j", job{Queue: "q", State: "stopping", Resources: oneCore})
		s.JobObserved("j", job{State: "done", Placed: at(10), Ended: at(3590)})
		r.WantAll(figures{"cpu.consumed": 3580, "account.cpu.consumed": 3580, "run.cpu.consumed state=done": 3580})
		r.Collect().WantDurations(runs, 1, 3580)
		r.Collect().WantDurations(waits, 1, 10)
	})
}

func TestAReservationIsBookedUnderItsOutcome(t *testing.T) {
	for _, outcome := range []string{"failed", "queued", "suspended"} {
		withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
			s.JobObserved("j", job{Queue: "q", State: "admitted", Resources: oneCore})
			sleepUntil(at(100))
			s.SetJobState("j", outcome)
			r.WantAll(figures{"cpu.consumed": 100, "run.cpu.consumed": 100, "run.cpu.consumed state=" + outcome: 100})
		})
	}
}

func TestAHostsSumMayBeginAgainOrGoOn(t *testing.T) {
	for name, c := range map[string]struct {
		resources  instrument.Resources
		ran        int
		sum        float64
		lost, done float64
	}{
		"it begins again":                    {oneCore, 100, 100, 90, 100},
		"it begins again, without resources": {instrument.Resources{}, 100, 100, 90, 100},
		"it begins again, and is lower":      {oneCore, 20, 20, 90, 20},
		"it begins again, and is the same":   {oneCore, 90, 90, 90, 90},
		"it goes on":                         {oneCore, 100, 190, 90, 100},
		"it goes on for a short run":         {oneCore, 10, 100, 90, 10},
	} {
		t.Run(name, func(t *testing.T) {
			withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
				j := job{Queue: "q", State: "running", Resources: c.resources, Placed: at(0), Consumed: &seconds{CPU: 90}}
				sleepUntil(at(90))
				s.JobObserved("j", j)
				sleepUntil(at(100 + c.ran))
				j.WaitingSince, j.Placed, j.Consumed = at(90), at(100), &seconds{CPU: c.sum}
				s.JobObserved("j", j)
				j.State = "done"
				s.JobObserved("j", j)
				r.WantAll(figures{"cpu.consumed": c.lost + c.done, "run.cpu.consumed state=queued": c.lost, "run.cpu.consumed state=done": c.done})
			})
		})
	}
}

func TestAHostsSumThatGoesOnCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		resources instrument.Resources
		then      func(at func(int) time.Time) job
	}{
		"its second run has ended too": {oneCore, func(at func(int) time.Time) job { return job{State: "queued", Placed: at(200), Requeued: at(210)} }},
		"it has no resources":          {instrument.Resources{}, func(at func(int) time.Time) job { return job{State: "running", Placed: at(290)} }},
	} {
		t.Run(name, func(t *testing.T) {
			withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
				report := func(j job, sum float64) {
					j.Queue, j.Resources, j.Consumed = "q", c.resources, &seconds{CPU: sum}
					s.JobObserved("j", j)
				}
				report(job{State: "running", Placed: at(0)}, 0)
				sleepUntil(at(90))
				report(job{State: "queued", Placed: at(0)}, 90)
				sleepUntil(at(300))
				report(c.then(at), 100)
				r.WantAll(figures{"cpu.consumed": 100})
			})
		})
	}
}

func TestAHostsSumIsSplitAtAMissedRequeue(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
		s.JobObserved("j", job{Queue: "q", State: "running", Resources: oneCore, Placed: at(0), Consumed: &seconds{}})
		sleepUntil(at(300))
		s.JobObserved("j", job{State: "done", Requeued: at(110), Placed: at(250), Ended: at(300), Consumed: &seconds{CPU: 160}})
		r.WantAll(figures{"cpu.consumed": 160, "run.cpu.consumed state=queued": 110, "run.cpu.consumed state=done": 50})
	})
}

func TestWhatAHostHasLostOfItsSumIsBookedApart(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
		report := func(id, state string, placed int, sum, lost float64) {
			s.JobObserved(id, job{Queue: id, State: state, Placed: at(placed), Consumed: &seconds{Custom: map[string]float64{"gpu": sum}},
				Lost: &scheduler.Lost[string]{State: "failed", Consumed: seconds{Custom: map[string]float64{"gpu": lost}}}})
		}
		report("new", "running", 0, 100, 30)
		r.WantAll(figures{"run.resource.consumed state=failed": 30, "run.resource.consumed": 30})
		report("new", "done", 0, 150, 110) // lost now, and consumed before
		report("new", "done", 0, 150, 110)
		report("history", "running", -100, 100, 30)
		report("too much", "done", 0, 10, 50)
		r.WantAll(figures{
			"resource.consumed queue=new": 150, "run.resource.consumed queue=new state=failed": 110, "run.resource.consumed queue=new state=done": 40,
			"run.resource.consumed state=failed": 120, "run.resource.consumed": 160, "job.ended state=done": 2, "job.ended": 2,
		})
	})
}

func TestAForecastIsNoPlacement(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
		for _, second := range []int{0, 10, 6000} {
			sleepUntil(at(second))
			s.JobObserved("j", job{Queue: "q", State: "queued", Resources: oneCore, Placed: at(5000)})
		}
		r.WantAll(figures{"job.requeued": 0, "cpu.consumed": 0, "job.oldest_wait": 6000})
		r.Collect().WantAbsent(waits)
	})
}

func TestAWaitingJobsPlacementsArePending(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, _ func(int) time.Time) {
		s.NodeObserved("n-1", scheduler.Node{Capacity: gpus(8)})
		j := gang()
		j.State = "queued"
		s.JobObserved("j", j)
		r.WantAll(figures{"resource.pending": 12, "account.resource.pending pool=h100": 8, "resource.allocated": 0, "resource.free": 8})
		j.Resources = gpus(16)
		s.JobObserved("j", j)
		r.WantAll(figures{"resource.pending": 16})
	})
}

func TestOneLateReportOfARequeueIsEnough(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, at func(int) time.Time) {
		sleepUntil(at(20))
		s.JobObserved("j", job{Queue: "q", State: "running", Resources: oneCore, Placed: at(10)})
		sleepUntil(at(400))
		for range 2 {
			s.JobObserved("j", job{State: "done", Reason: "finished", Requeued: at(110), RequeueReason: "preempted", WaitingSince: at(230), Placed: at(250), Ended: at(300)})
		}
		r.WantAll(figures{
			"cpu.consumed": 150, "run.cpu.consumed state=queued": 100, "run.cpu.consumed state=done": 50,
			"job.requeues reason=preempted": 1, "job.requeued": 1, "job.terminations reason=finished": 1,
		})
		r.Collect().WantDurations(waits, 2, 20)
	})
}

func TestRequeueReasonLeavesReasonToTheWait(t *testing.T) {
	withOutcomes(t, func(r *testutil.Rig, s *set, _ func(int) time.Time) {
		s.JobObserved("j", job{Queue: "q", State: "running"})
		s.JobObserved("j", job{Queue: "q", State: "queued", Reason: "no_room", Requeued: after(time.Second), RequeueReason: "preempted"})
		r.WantAll(figures{"job.requeues reason=preempted": 1, "job.waiting reason=no_room": 1})
	})
}
