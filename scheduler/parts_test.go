package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var coreOnNode = scheduler.Placement{Node: "n", Pool: "p", Resources: oneCore}

func TestAPartIsBookedUnderItsOwnOutcome(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("n", scheduler.Node{Capacity: testutil.Cores(4, 0)})
		s.JobObserved("app", job{Queue: "q", User: "u", State: "running"})
		for _, part := range []string{"a", "b", "b"} {
			s.PlacementObserved("app", part, coreOnNode)
		}
		r.WantAll(figures{"cpu.allocated": 2, "account.cpu.allocated user=u pool=p": 2, "cpu.free": 2})
		time.Sleep(100 * time.Second)
		s.PlacementEnded("app", "a", "failed")
		time.Sleep(100 * time.Second)
		s.SetJobState("app", "done")
		r.WantAll(figures{
			"run.cpu.consumed state=failed": 100, "run.cpu.consumed state=done": 200, "cpu.consumed": 300,
			"job.ended state=done": 1, "job.ended": 1, "job.requeued": 0, "cpu.allocated": 0, "cpu.free": 4,
		})
	}, scheduler.WithAccounts(), scheduler.WithRunOutcomes())
}

func TestPartsEndWhenTheirRunDid(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", State: "running", Placed: time.Now()}
		s.JobObserved("app", j)
		s.PlacementObserved("app", "first run", coreOnNode)
		j.Requeued, j.Placed = after(10*time.Second), time.Now()
		s.PlacementObserved("app", "second run", coreOnNode)
		s.JobObserved("app", j)
		j.State, j.Ended = "done", after(30*time.Second)
		time.Sleep(time.Minute)
		s.JobObserved("app", j)
		r.WantAll(figures{"run.cpu.consumed state=queued": 10, "run.cpu.consumed state=done": 30, "cpu.consumed": 40})
	}, scheduler.WithRunOutcomes())
}

func TestPartsLeaveWithTheirJob(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("app", job{Queue: "q", State: "running"})
		s.PlacementObserved("app", "a", coreOnNode)
		time.Sleep(time.Minute)
		s.JobRemoved("app")
		time.Sleep(time.Minute)
		r.WantAll(figures{"cpu.allocated": 0, "cpu.consumed": 60, "run.cpu.consumed": 0})
		s.JobObserved("app", job{Queue: "q", State: "done"})
		r.WantAll(figures{"run.cpu.consumed state=done": 60})
	}, scheduler.WithRunOutcomes())
}

func TestAStallFollowsThePartsOfItsJob(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("app", job{Queue: "q", State: "running", Stall: "stuck"})
		s.PlacementObserved("app", "a", coreOnNode)
		s.PlacementObserved("app", "b", coreOnNode)
		r.WantAll(figures{"cpu.stalled reason=stuck": 2})
		s.PlacementEnded("app", "a", "done")
		r.WantAll(figures{"cpu.stalled reason=stuck": 1})
	})
}

func TestAHostsSumTakesOverFromParts(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("app", job{Queue: "q", State: "running"})
		s.PlacementObserved("app", "a", coreOnNode)
		for _, sum := range []float64{1000, 1007} {
			time.Sleep(time.Minute)
			s.JobObserved("app", job{Queue: "q", State: "running", Consumed: &seconds{CPU: sum}})
		}
		r.WantAll(figures{"cpu.allocated": 1, "cpu.consumed": 67})
	})
}

func TestBadPartsChangeNothing(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("app", job{Queue: "q", State: "running"})
		s.PlacementObserved("app", "a", coreOnNode)
		s.JobObserved("ended", job{Queue: "q", State: "done"})
		r.WantIgnored("unknown_id",
			func() { s.PlacementObserved("unknown", "a", coreOnNode) },
			func() { s.PlacementObserved("ended", "a", coreOnNode) },
			func() { s.PlacementEnded("unknown", "a", "done") },
			func() { s.PlacementEnded("app", "unknown", "done") })
		r.WantIgnored("invalid_value",
			func() { s.PlacementObserved("app", "", coreOnNode) },
			func() { s.PlacementObserved("app", "a", scheduler.Placement{Resources: gpus(-1)}) },
			func() { s.PlacementEnded("app", "a", "running") },
			func() { s.PlacementEnded("app", "a", "undeclared") })
	})
}

func TestPartsAndNamesDoNotAllocate(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, allStates, scheduler.WithAccounts(), scheduler.WithRunOutcomes()))
	j, part := job{Queue: "q", User: "u", Project: "x", Name: "train", Stall: "stuck"}, scheduler.Placement{Node: "n", Pool: "p", Resources: gpus(1)}
	messages := []string{fmt.Sprint(1), fmt.Sprint(2)}
	testutil.WantNoAllocs(t, func() {
		for _, j.Message = range messages {
			j.State = "running"
			s.JobObserved("app", j)
		}
		s.PlacementObserved("app", "a", part)
		s.PlacementObserved("app", "b", part)
		s.PlacementEnded("app", "a", "failed")
		j.State, j.Reason, j.Requeued, j.RequeueReason = "suspended", "asked", time.Now(), "preempted"
		s.JobObserved("app", j)
		s.JobForgotten("app", "done")
	})
}
