package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var oneCore = testutil.Cores(1, 0)

func TestPlacementMeansNothingWithoutAnActiveState(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, scheduler.States[string]{Waiting: []string{"queued"}}))
		j := job{Submitted: time.Now(), Placed: after(time.Second), Resources: oneCore}
		s.JobObserved("j", j)
		s.JobRecovered("k", j)
		r.Want("cluster.scheduler.cpu.pending", 2)
		r.Collect().WantAbsent(waits)
	})
}

func TestAResizeTakesEffectAtItsOwnTime(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{State: "running", Resources: testutil.Cores(4, 0), Placed: time.Now()}
		s.JobObserved("j", j)
		j.Resources, j.Resized = oneCore, after(10*time.Second)
		for range 2 {
			time.Sleep(30 * time.Second)
			s.JobObserved("j", j)
		}
		j.State, j.Ended = "done", time.Now()
		s.JobObserved("j", j)
		r.WantAll(figures{"cpu.consumed": 4*10 + 60, "run.cpu.consumed": 4*10 + 60})
	}, scheduler.WithRunOutcomes())
}

func TestATimeBefore1971IsNone(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{State: "running", Resources: oneCore, Submitted: time.Unix(0, 0), Placed: time.Now()}
		s.JobObserved("j", j)
		time.Sleep(3 * time.Hour)
		r.WantAll(figures{"cpu.consumed": 10_800})
		j.State, j.Ended = "done", time.Date(1970, 12, 31, 0, 0, 0, 0, time.UTC)
		s.JobObserved("j", j)
		s.JobObserved("next", job{State: "running", Resources: oneCore})
		time.Sleep(10 * time.Second)
		r.WantAll(figures{"cpu.consumed": 10_810, "job.ended": 1})
		r.Collect().WantDurations(waits, 2, 0)
	})
}

func TestLateEndingsAreWorkedOffAfterTheQueueHasExpired(t *testing.T) {
	for _, options := range [][]scheduler.Option{nil, {scheduler.WithAccounts()}} {
		observing(t, func(r *testutil.Rig, s *set) {
			for i := range 10 {
				j := job{Queue: "q", User: "u", State: "running", Resources: oneCore, Placed: time.Now()}
				s.JobObserved(fmt.Sprint(i), j)
				j.State, j.Ended = "done", after(2*time.Minute)
				if i < 9 {
					time.Sleep(time.Minute)
				}
				r.Collect() // counts past the ending
				s.JobObserved(fmt.Sprint(i), j)
				time.Sleep(2 * time.Minute)
				testutil.WantEqual(t, s.Snapshot().Queues["q"].Closed, true)
			}
			r.WantAll(figures{"cpu.consumed": 1200})
		}, append(options, scheduler.WithIdleQueueExpiry(time.Minute))...)
	}
}

func TestAStepOfTheWallClockDisturbsNoJobOnOneSideOfIt(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		observing(t, func(r *testutil.Rig, s *set) {
			time.Sleep(3 * time.Hour)
			s.JobObserved("timeless", job{Queue: "timeless"})
			s.Snapshot()
			scheduler.StepWallClock(s, step)

			j := job{Queue: "after", Submitted: after(time.Minute).Round(0), Resources: oneCore}
			s.JobObserved("j", j)
			time.Sleep(10 * time.Second)
			r.WantAll(figures{"job.oldest_wait queue=after": 10, "job.oldest_wait queue=timeless": 70})
			testutil.WantEqual(t, s.Oldest("after", 1)[0].Since.Equal(j.Submitted), true)
			j.State, j.Placed = "running", time.Now().Round(0)
			s.JobObserved("j", j)
			time.Sleep(5 * time.Second)
			r.WantAll(figures{"cpu.consumed": 5})
			r.Collect().WantDurations(waits, 1, 10)

			before := time.Now().Round(0).Add(-step - 150*time.Minute) // as the clock read then
			s.JobObserved("before", job{Queue: "before", State: "done", Resources: oneCore, Placed: before, Ended: before.Add(time.Minute)})
			s.JobObserved("old", job{Queue: "old", Submitted: before})
			r.WantAll(figures{"cpu.consumed queue=before": 60, "job.oldest_wait queue=old": 9000})
		})
	}
}

func TestHostSetsTheTime(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		start := time.Date(2019, 5, 1, 0, 0, 0, 0, time.UTC)
		s.SetTime(start)
		s.JobObserved("history", job{State: "done", Resources: oneCore, Placed: start.Add(-time.Hour), Ended: start.Add(-time.Minute)})
		s.JobObserved("waits", job{Submitted: start.Add(-time.Hour)})
		s.JobSubmitted("runs", job{State: "running", Resources: oneCore})
		s.SetTime(start.Add(24 * time.Hour))
		time.Sleep(time.Hour) // of the system's clock
		r.WantAll(figures{"cpu.consumed": 86_400, "job.oldest_wait": 90_000, "job.ended": 0})
		testutil.WantEqual(t, s.Oldest("", 1)[0].Since.UTC(), start.Add(-time.Hour))
		r.WantIgnored("invalid_value", func() { s.SetTime(start) }, func() { s.SetTime(time.Time{}) })
	})
}

func TestEndingKeepsWhatItLeavesOut(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("j", job{Queue: "q", User: "u", Pool: "p", Resources: oneCore})
		s.JobObserved("j", job{State: "done", Placed: after(time.Second), Ended: after(time.Minute)})
		r.WantAll(figures{"job.ended queue=q": 1, "account.job.ended queue=q user=u": 1, "account.cpu.consumed queue=q user=u pool=p": 60})
		r.Collect().WantAbsent("cluster.scheduler.job.ended queue=")
	}, scheduler.WithAccounts())
}

func TestAVeryLongResourceNameIsNoChange(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{State: "running", Resources: testutil.Custom(string(slices.Repeat([]byte("x"), 300)), 1), Placed: time.Now()}
		s.JobObserved("j", j)
		j.Ended = after(time.Minute)
		time.Sleep(time.Hour)
		s.JobObserved("j", j) // a resize would settle its consumption up to here
		j.State = "done"
		s.JobObserved("j", j)
		r.WantAll(figures{"resource.consumed": 60})
	})
}

func TestAnAskForMoreIsNoWaitOfTheJobs(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Submitted: time.Now(), Resources: oneCore}
		s.JobObserved("j", j)
		j.Pending, j.PendingSince, j.Reason = testutil.Cores(2, 0), after(590*time.Second), "no_room"
		j.State, j.Placed = "running", after(10*time.Second)
		s.JobObserved("j", j)
		time.Sleep(5 * time.Second)
		r.WantAll(figures{"job.oldest_wait": 15, "job.waiting reason=no_room": 1, "cpu.pending": 2, "cpu.allocated": 1})
		r.Collect().WantDurations(waits, 1, 600)
	})
}

func TestEndingIsNoPlacementAndNoRequeue(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("unplaced", job{})
		s.JobObserved("ran", job{State: "running", Resources: oneCore})
		time.Sleep(time.Minute)
		s.JobObserved("unplaced", job{State: "stopping"})
		s.JobObserved("ran", job{State: "stopping", Resources: oneCore, Pending: oneCore})
		time.Sleep(time.Second)
		r.WantAll(figures{"job.active state=stopping": 2, "cpu.allocated": 1, "cpu.pending": 0, "job.oldest_wait": 0})
		s.SetJobState("unplaced", "failed")
		s.SetJobState("ran", "done")
		r.WantAll(figures{"job.requeues": 0, "cpu.consumed": 61})
		r.Collect().WantDurations(waits, 1, 0)
		r.Collect().WantDurations(runs, 1, 61)
	})
}

func TestBucketsTellWaitsAndRunsOfWeeksApart(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		const day = 24 * time.Hour
		now := after(200 * day)
		for _, d := range []time.Duration{36 * time.Hour, 5 * day, 29 * day} {
			s.CountTerminal(job{State: "done", Submitted: now.Add(-4 * d), Placed: now.Add(-3 * d), Ended: now})
		}
		for _, name := range []string{waits, runs} {
			if counts := r.Collect().Find(name)[0].Histogram.BucketCounts; slices.Max(counts) != 1 || counts[len(counts)-1] != 0 {
				t.Errorf("the buckets of %s hold %v, want three different finite ones", name, counts)
			}
		}
	})
}

func TestOldestNamesTheLongestWaits(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		start := time.Now()
		for i := range 100 {
			n := i * 37 % 100
			s.JobObserved(fmt.Sprint(n), job{Queue: fmt.Sprint("q", n%3), Submitted: start.Add(time.Duration(n-100) * time.Second), Resources: oneCore})
		}
		s.JobObserved("0", job{Queue: "q0", State: "suspended"})
		s.JobObserved("1", job{Queue: "q1", State: "admitted", Reason: "check", Resources: oneCore, Pending: testutil.Custom("gpu", 2)})
		ids := func(waits []scheduler.Wait) (all []string) {
			for _, w := range waits {
				all = append(all, w.ID)
			}
			return all
		}
		testutil.WantEqual(t, ids(s.Oldest("", 4)), []string{"1", "2", "3", "4"})
		testutil.WantEqual(t, ids(s.Oldest("q0", 3)), []string{"3", "6", "9"})
		testutil.WantEqual(t, [3]int{len(s.Oldest("", 1000)), len(s.Oldest("unknown", 1)), len(s.Oldest("", -1))}, [3]int{99, 0, 0})
		first := s.Oldest("q1", 1)[0]
		testutil.WantEqual(t, first.Since.Equal(start.Add(-99*time.Second)), true)
		first.Since = time.Time{}
		testutil.WantEqual(t, first, scheduler.Wait{ID: "1", Queue: "q1", Reason: "check", Pending: instrument.Resources{Custom: map[string]int64{"gpu": 2}}})
	})
}
