package scheduler_test

import (
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	runs      = "cluster.scheduler.job.run.duration"
	retention = 5 * time.Minute // the default
)

var allStates = scheduler.States[string]{
	Held: []string{"suspended"}, Waiting: []string{"queued"}, Reserved: []string{"admitted"},
	Active: []string{"running"}, Ending: []string{"stopping"}, Terminal: []string{"done", "failed", "rejected"},
}

// observing is run for a set with every class of state.
func observing(t *testing.T, test func(*testutil.Rig, *set), options ...scheduler.Option) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		test(r, testutil.Must(scheduler.New(r.Registry, allStates, options...)))
	})
}

// after sleeps, and returns the time.
func after(d time.Duration) time.Time {
	time.Sleep(d)
	return time.Now()
}

func TestRepeatedObservationsCountOnce(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		for _, state := range []string{"queued", "running", "failed"} {
			for range 3 {
				s.JobObserved("j", job{Queue: "q", State: state, Resources: testutil.Cores(2, 0)})
				time.Sleep(time.Second)
			}
		}
		s.JobForgotten("j", "done")
		s.JobForgotten("j", "done")
		s.NodeForgotten("unknown")
		r.WantAll(figures{"job.ended state=failed": 1, "job.ended": 1, "job.active": 0, "cpu.consumed": 6})
		r.Collect().WantDurations(waits, 1, 3)
		r.Collect().WantDurations(runs+" state=failed", 1, 3)
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func TestJobFirstSeenEndedLeavesTheOthersAlone(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		for i := range 10_000 { // the ledger grows while it holds the ended one
			s.JobObserved(fmt.Sprint("ended", i), job{State: "done"})
			s.JobObserved(fmt.Sprint("live", i), job{State: "running"})
		}
		for i := range 10_000 {
			s.JobForgotten(fmt.Sprint("live", i), "failed")
		}
		r.WantAll(figures{"job.ended state=done": 10_000, "job.ended state=failed": 10_000, "job.active": 0})
	})
}

func TestLateObservationsUseTheHostsTimes(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", Resources: testutil.Cores(2, 0), Submitted: time.Now()}
		s.JobObserved("j", j)
		j.State, j.Placed = "running", after(5*time.Second)
		time.Sleep(25 * time.Second)
		s.JobObserved("j", j)
		r.Collect().WantDurations(waits, 1, 5)
		r.WantAll(figures{"cpu.consumed": 50})

		j.State, j.Ended = "done", after(10*time.Second)
		time.Sleep(20 * time.Second)
		r.WantAll(figures{"cpu.consumed": 110})
		s.JobObserved("j", j)
		r.Collect().WantDurations(runs, 1, 35)
		r.WantAll(figures{"cpu.consumed": 110}) // 70 in truth, but a counter does not fall

		s.JobObserved("next", job{Queue: "q", State: "running", Resources: testutil.Cores(1, 0)})
		time.Sleep(100 * time.Second)
		r.WantAll(figures{"cpu.consumed": 170})
	})
}

func TestTheTimeOfAnEarlierPlacementIsNotUsedAgain(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{State: "running", Resources: testutil.Cores(1, 0), Submitted: time.Now(), Placed: time.Now()}
		for _, state := range []string{"running", "queued", "running", "done"} {
			j.State = state
			s.JobObserved("j", j)
			time.Sleep(10 * time.Second)
		}
		e := r.Collect()
		e.WantDurations(waits, 2, 10)
		e.WantDurations(runs, 1, 10)
		e.WantUnder(r.Prefix, figures{"job.requeues": 1, "cpu.consumed": 20})
	})
}

func TestRestartCountsNothingTwice(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
		old := job{Queue: "q", State: "running", Resources: testutil.Cores(1, 0), Submitted: ago(time.Hour), Placed: ago(time.Minute)}
		over := job{Queue: "history", State: "done", Submitted: ago(time.Hour), Placed: ago(time.Minute), Ended: ago(time.Second)}
		requeued := job{Queue: "q", State: "queued", Submitted: ago(time.Hour), Placed: ago(time.Minute), WaitingSince: ago(time.Second)}
		time.Sleep(time.Second)
		for i := range 145 {
			s.JobObserved(fmt.Sprint("old", i), old)
			s.JobObserved(fmt.Sprint("over", i), over)
		}
		s.JobObserved("requeued", requeued)
		s.CountTerminal(over)
		for i := range 10 {
			s.JobObserved(fmt.Sprint("new", i), job{Queue: "q", State: "running", Submitted: ago(40 * time.Millisecond), Placed: time.Now()})
		}
		e := r.Collect()
		e.WantDurations(waits, 10, 0.4)
		e.WantUnder(r.Prefix, figures{"job.ended": 0, "job.requeues": 0, "cpu.consumed": 145, "job.oldest_wait": 2})
		e.WantAbsent("cluster.scheduler.job.ended queue=history")

		s.JobForgotten("old0", "failed")
		r.Collect().WantDurations(runs, 1, 61)
	})
}

func TestHeldJobDoesNotWait(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", State: "suspended", Resources: testutil.Cores(8, 0), Pending: testutil.Cores(1, 0), Submitted: time.Now()}
		s.JobObserved("j", j)
		time.Sleep(2 * time.Hour)
		r.WantAll(figures{"job.active state=suspended": 1, "job.oldest_wait": 0, "cpu.pending": 0, "cpu.allocated": 0})
		j.State = "queued"
		s.JobObserved("j", j)
		time.Sleep(3 * time.Second)
		r.WantAll(figures{"job.oldest_wait": 3, "cpu.pending": 9})
		j.State = "running"
		s.JobObserved("j", j)
		r.Collect().WantDurations(waits, 1, 3)
	})
}

func TestReservedJobHoldsAndWaits(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("j", job{Queue: "q", Resources: testutil.Cores(8, 0)})
		time.Sleep(10 * time.Second)
		s.SetJobState("j", "admitted")
		time.Sleep(1200 * time.Second)
		r.WantAll(figures{"cpu.allocated": 8, "cpu.pending": 0, "job.oldest_wait": 1210, "cpu.consumed": 9600})
		s.SetJobState("j", "running")
		r.Collect().WantDurations(waits, 1, 1210)
	})
}

func TestRequeuesAreCountedByQueueAndReason(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("calm", job{Queue: "calm", State: "running"})
		for range 7 {
			s.JobObserved("j", job{Queue: "harsh", State: "running"})
			s.JobObserved("j", job{Queue: "harsh", State: "queued", Reason: "preempted"})
		}
		r.WantAll(figures{"job.requeues queue=harsh reason=preempted": 7, "job.requeues queue=harsh": 7, "job.requeues queue=calm": 0})
	})
}

func TestPlacementLeftOverFromAnEarlierRunIsNoNewOne(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", Resources: testutil.Cores(1, 0), Submitted: time.Now(), Placed: after(time.Second)}
		for _, j.State = range []string{"running", "queued", "failed"} {
			s.JobObserved("j", j)
			time.Sleep(10 * time.Second)
		}
		r.Collect().WantDurations(waits, 1, 1)
		r.WantAll(figures{"job.requeues": 1, "job.ended": 1, "cpu.consumed": 10})
		r.Collect().WantAbsent(runs)
	})
}

func TestPartlyPlacedJob(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", Resources: instrument.Resources{Memory: 120}}
		s.JobObserved("app", j)
		j.State, j.Resources.Memory, j.Pending.Memory = "running", 40, 80
		s.JobObserved("app", j)
		time.Sleep(time.Minute)
		r.WantAll(figures{"memory.allocated": 40, "memory.pending": 80, "job.oldest_wait": 0})
		j.WaitingSince = time.Now().Add(-time.Minute)
		s.JobObserved("app", j)
		r.WantAll(figures{"job.oldest_wait": 60})
		j.Resources.Memory, j.Pending.Memory = 120, 0
		s.JobObserved("app", j)
		r.WantAll(figures{"memory.allocated": 120, "memory.pending": 0, "job.oldest_wait": 0, "job.wait.duration": 1, "job.requeues": 0})
	})
}

func TestClocksThatDifferGiveNoNegativeDuration(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		now := after(time.Hour)
		s.JobObserved("ahead", job{Queue: "q", Submitted: now.Add(time.Minute)})
		s.JobObserved("j", job{Queue: "q", State: "done", Resources: testutil.Cores(1, 0), Submitted: now, Placed: now.Add(-time.Second), Ended: now.Add(-time.Minute)})
		e := r.Collect()
		e.WantDurations(waits, 1, 0)
		e.WantDurations(runs, 1, 0)
		e.WantUnder(r.Prefix, figures{"job.oldest_wait": 0, "cpu.consumed": 0})
	})
}

func TestRejectionsEndNoLiveJobAndOpenNoQueue(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("app", job{Queue: "prod", State: "running"})
		s.CountTerminal(job{Queue: "prod", State: "rejected", Reason: "duplicate"})
		for i := range 200 {
			s.CountTerminal(job{Queue: fmt.Sprint("typo", i), State: "rejected", Reason: "unknown_queue"})
		}
		r.WantAll(figures{
			"job.active queue=prod state=running": 1, "job.terminations queue=prod state=rejected reason=duplicate": 1,
			"job.ended queue= state=rejected": 200, "job.terminations": 201,
		})
		testutil.WantEqual(t, len(s.Snapshot().Queues), 2)
	})
}

func TestReasonsAreExportedFromTheFirst(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("early", job{Queue: "q", State: "failed"})
		s.JobObserved("quiet", job{Queue: "q"})
		r.Collect().WantAbsent("cluster.scheduler.job.waiting")
		r.Collect().WantAbsent("cluster.scheduler.job.terminations")
		for i := range 18 {
			s.JobObserved(fmt.Sprint(i), job{Queue: "q", Reason: map[bool]string{true: "insufficient_resources", false: "node_affinity"}[i < 11]})
		}
		r.WantAll(figures{
			"job.waiting reason=insufficient_resources": 11, "job.waiting reason=node_affinity": 7, "job.waiting reason=unspecified": 1,
			"job.terminations state=failed reason=unspecified": 1,
		})
		s.SetJobQueue("0", "other")
		s.SetJobState("17", "admitted")
		r.WantAll(figures{"job.waiting queue=other reason=insufficient_resources": 1, "job.waiting reason=unspecified": 2, "job.waiting": 19})
	})
}

func TestEndedJobIsRememberedUntilItIsForgotten(t *testing.T) {
	ended := job{Queue: "q", State: "done"}
	for name, forget := range map[string]func(*set){
		"JobForgotten": func(s *set) { s.JobForgotten("j", "failed") },
		"JobRemoved":   func(s *set) { s.JobRemoved("j"); time.Sleep(retention) },
		"SyncJobs":     func(s *set) { s.SyncJobs(maps.All(map[string]job{})); time.Sleep(retention) },
		"new attempt":  func(s *set) { s.JobObserved("j", job{Queue: "q", State: "queued"}) },
		"JobSubmitted": func(s *set) { s.JobSubmitted("j", job{Queue: "q"}) },
	} {
		t.Run(name, func(t *testing.T) {
			observing(t, func(r *testutil.Rig, s *set) {
				s.JobObserved("j", job{Queue: "q"})
				s.SetJobState("j", "done")
				s.JobObserved("j", ended)
				s.SyncJobs(maps.All(map[string]job{"j": ended, "listed": ended}))
				s.JobObserved("j", ended)
				s.JobObserved("listed", ended)
				time.Sleep(2 * retention)
				s.JobObserved("j", ended)
				r.WantAll(figures{"job.ended": 1})
				forget(s)
				s.JobObserved("j", ended)
				r.WantAll(figures{"job.ended state=done": 2, "job.ended": 2})
				testutil.WantEqual(t, r.Registry.Ignored(), 0)
			})
		})
	}
}

func TestConsumptionIsExactAndDoesNotOverflow(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("short", job{Queue: "a", State: "running", Resources: instrument.Resources{Disk: 4, Custom: map[string]int64{"gpu": 8}}})
		time.Sleep(250 * time.Millisecond)
		s.SetJobResources("short", testutil.Custom("gpu", 4))
		time.Sleep(250 * time.Millisecond)
		s.SetJobQueue("short", "b")
		time.Sleep(250 * time.Millisecond)
		s.JobRemoved("short")
		for i := range 4 {
			s.JobSubmitted(fmt.Sprint(i), job{Queue: "huge", State: "running", Resources: instrument.Resources{Memory: math.MaxInt64}})
		}
		time.Sleep(1 << 28 * time.Second)
		r.WantAll(figures{"resource.consumed queue=a resource=gpu": 3, "disk.consumed": 1, "resource.consumed queue=b": 1, "memory.consumed queue=huge": 1 << 93})
	})
}

func TestConsumptionOfAFoldedQueueStaysUnderOther(t *testing.T) {
	testutil.Errors(t)
	run(t, func(r *testutil.Rig, s *set) {
		s.QueueAdded("first")
		s.JobObserved("j", job{Queue: "late", State: "running", Resources: testutil.Custom("gpu", 2)})
		time.Sleep(10 * time.Second)
		s.QueueRemoved("first")
		r.Collect()
		time.Sleep(5 * time.Second)
		r.WantAll(figures{"resource.consumed queue=_OTHER resource=gpu": 20, "resource.consumed queue=late": 10})
	}, instrument.WithSeriesLimit(3))
}

func TestBucketsTellShortWaitsAndLongAttemptsApart(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		for _, wait := range []time.Duration{5, 20, 80, 400, 900} {
			s.JobSubmitted(wait.String(), job{State: "running", Submitted: time.Now().Add(-wait * time.Millisecond)})
			s.RecordAttempt(t.Context(), wait*600*time.Millisecond, scheduler.ResultPlaced)
		}
		for _, name := range []string{waits, "cluster.scheduler.attempt.duration"} {
			counts := r.Collect().Find(name)[0].Histogram.BucketCounts
			for i, n := range counts {
				if n > 1 || n > 0 && i == len(counts)-1 {
					t.Errorf("%s has the buckets %v, want five different finite ones", name, counts)
				}
			}
		}
	})
}

func TestHostThatUsesNothingNewGetsOnlyConsumptionAndRunTime(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		s.SetQueueQuota("q", scheduler.Quota{Limit: testutil.Cores(1, 0)})
		s.JobSubmitted("j", job{Queue: "q"})
		for _, state := range []string{"running", "queued", "running", "done"} {
			s.SetJobState("j", state)
		}
		got, want := map[string]bool{}, map[string]bool{"cluster.instrumentation.ignored": true, "cluster.instrumentation.folded": true}
		for _, p := range r.Collect().Points {
			got[p.Name] = true
		}
		for _, name := range []string{
			"job.active", "job.ended", "job.oldest_wait", "job.wait.duration", "cpu.limit", "cpu.pending", "cpu.allocated", "cpu.guaranteed",
			"memory.pending", "memory.allocated", "memory.guaranteed", "cpu.consumed", "memory.consumed", "job.run.duration",
		} {
			want[r.Prefix+name] = true
		}
		testutil.WantEqual(t, got, want)
	})
}

func TestBadObservationsChangeNothing(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		bad := testutil.Custom("gpu", -1)
		s.JobObserved("j", job{Queue: "q"})
		s.NodeObserved("n", scheduler.Node{Capacity: testutil.Cores(1, 0)})
		s.SetQueueParent("q", "p")
		r.WantIgnored("invalid_value",
			func() { s.JobObserved("", job{Queue: "new"}) },
			func() { s.JobObserved("j", job{Queue: "new", State: "typo", Reason: "r"}) },
			func() { s.JobObserved("j", job{Queue: "q", State: "queued", Resources: bad}) },
			func() { s.JobObserved("j", job{Queue: "q", State: "done", Pending: bad}) },
			func() { s.JobForgotten("j", "running") },
			func() { s.CountTerminal(job{State: "queued"}) },
			func() { s.NodeObserved("", scheduler.Node{Pool: "new"}) },
			func() { s.NodeObserved("n", scheduler.Node{Pool: "new", Allocated: bad}) },
			func() { s.SyncNodes(nil) },
			func() { s.SetQueueQuota("q", scheduler.Quota{FairShare: bad}) },
			func() { s.SetQueueParent("p", "q") },
			func() { s.SetQueueParent("new", "new") },
			func() { s.SetQueueParent("", "p") })
		_, err := scheduler.New(instrument.NewRegistry(), allStates, scheduler.WithIdleQueueExpiry(0))
		testutil.WantError(t, err, "WithIdleQueueExpiry")
	})
}

func TestObservingDoesNotAllocate(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, allStates, scheduler.WithIdleQueueExpiry(time.Hour)))
	node := scheduler.Node{Pool: "a100", Capacity: testutil.Custom("gpu", 8)}
	j := job{Queue: "q", Resources: testutil.Custom("gpu", 1), Reason: "why", Submitted: time.Now()}
	testutil.WantNoAllocs(t, func() {
		s.NodeObserved("n", node)
		s.SetQueueParent("other", "root")
		for _, j.Node = range []string{"n", "unknown"} {
			for _, j.State = range []string{"suspended", "queued", "queued", "admitted", "running", "queued", "running", "failed", "failed"} {
				s.JobObserved("j", j)
			}
			s.JobForgotten("j", "done")
			s.CountTerminal(j)
		}
	})
}
