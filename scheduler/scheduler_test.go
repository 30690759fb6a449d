package scheduler_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

type (
	figures = map[string]float64
	job     = scheduler.Job[string]
	set     = scheduler.Scheduler[string]
)

const waits = "cluster.scheduler.job.wait.duration"

var states = scheduler.States[string]{Waiting: []string{"queued", "gated"}, Active: []string{"running"}, Terminal: []string{"done", "failed"}}

func run(t *testing.T, test func(*testutil.Rig, *set), options ...instrument.Option) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		test(r, testutil.Must(scheduler.New(r.Registry, states)))
	}, options...)
}

func TestJobLife(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		demand := testutil.Cores(2, 0)
		demand.Custom = map[string]int64{"gpu": 1}
		s.JobSubmitted("j", job{Resources: demand})
		r.WantAll(figures{"job.active queue= state=queued": 1, "cpu.pending queue=": 2})

		s.SetQueueQuota("a", scheduler.Quota{Guaranteed: testutil.Custom("fpga", 1)}) // so the queues number their resources differently
		s.SetJobQueue("j", "a")
		r.WantAll(figures{"job.active queue=": 0, "resource.pending queue=": 0, "resource.pending queue=a resource=gpu": 1, "job.ended queue=a": 0})
		s.SetJobState("j", "running")
		s.SetJobState("j", "running")
		r.WantAll(figures{"cpu.pending": 0, "cpu.allocated queue=a": 2, "resource.allocated": 1, "job.wait.duration queue=": 1})

		s.SetJobResources("j", testutil.Cores(3, 0))
		s.SetJobQueue("j", "b")
		r.WantAll(figures{"cpu.allocated queue=a": 0, "cpu.allocated queue=b": 3, "resource.allocated": 0})
		s.SetJobState("j", "gated")
		r.WantAll(figures{"cpu.allocated": 0, "cpu.pending queue=b": 3})

		s.SetJobState("j", "done")
		s.SetJobState("j", "failed") // after its ending
		r.WantAll(figures{"job.active": 0, "cpu.pending": 0, "job.ended queue=b state=done": 1, "job.ended": 1, "job.wait.duration": 1})
	})
}

func TestRepeatedRemovalLowersNothing(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("a", job{Queue: "q", State: "gated"})
		s.JobRemoved("a")
		r.WantIgnored("unknown_id", func() { s.JobRemoved("a") }, func() { s.JobRemoved("b") })
		r.WantAll(figures{"job.active state=gated": 0, "job.active state=queued": 0, "job.ended": 0})
	})
}

func TestStarvationShows(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("a", job{Queue: "q"})
		time.Sleep(100 * time.Second)
		s.JobSubmitted("b", job{Queue: "q"})
		time.Sleep(500 * time.Second)
		s.SetJobState("a", "gated")
		r.WantAll(figures{"job.oldest_wait": 600})
		r.Collect().WantAbsent(waits)

		s.SetJobState("a", "running")
		r.WantAll(figures{"job.oldest_wait": 500})
		r.Collect().WantDurations(waits, 1, 600)

		s.SetJobState("a", "queued") // preempted: a new wait
		s.SetJobQueue("b", "other")
		time.Sleep(10 * time.Second)
		r.WantAll(figures{"job.oldest_wait queue=q": 10, "job.oldest_wait queue=other": 510})
		s.SetJobState("a", "running")
		r.WantAll(figures{"job.oldest_wait queue=q": 0})
		r.Collect().WantDurations(waits, 2, 610)
	})
}

func TestRecoveryKeepsAgesAndCountsNothing(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
		jobs := map[string]job{
			"old":       {Queue: "old", Submitted: ago(time.Hour)},
			"younger":   {Queue: "old", Submitted: ago(time.Minute)},
			"skewed":    {Queue: "skewed", Submitted: ago(-time.Hour)},
			"timeless":  {Queue: "timeless"},
			"preempted": {Queue: "preempted", State: "running", Submitted: ago(time.Hour)},
			"history":   {Queue: "history", State: "done"},
		}
		s.JobSubmitted("missed its ending", job{Queue: "old", State: "queued", Submitted: ago(24 * time.Hour)})
		s.SyncJobs(maps.All(jobs))
		s.SetJobState("preempted", "queued")
		jobs["preempted"] = job{Queue: "preempted", State: "queued", Submitted: ago(time.Hour)}
		time.Sleep(5 * time.Second)
		s.SyncJobs(maps.All(jobs))
		s.JobRecovered("old", jobs["old"])
		r.WantAll(figures{
			"job.oldest_wait queue=old": 3605, "job.oldest_wait queue=skewed": 0, "job.oldest_wait queue=timeless": 5,
			"job.oldest_wait queue=preempted": 5, "job.active": 5, "job.ended": 0,
		})
		r.Collect().WantAbsent(waits)
		r.Collect().WantAbsent("cluster.scheduler.job.active queue=history")
	})
}

func TestHistograms(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *set) {
		s := testutil.Must(scheduler.New(r.Registry.With(attribute.String("partition", "gpu")), states, scheduler.WithWaitByQueue()))
		for _, wait := range []time.Duration{2 * time.Second, 10 * time.Minute, 6 * time.Hour} {
			s.JobSubmitted(wait.String(), job{Queue: "q", State: "running", Submitted: time.Now().Add(-wait)})
		}
		s.RecordAttempt(t.Context(), time.Millisecond, scheduler.ResultIdle)
		s.RecordAttempt(t.Context(), time.Second, scheduler.ResultUnschedulable)
		e := r.Collect()
		e.WantDurations(waits+" queue=q partition=gpu", 3, 22202)
		if counts := e.Find(waits)[0].Histogram.BucketCounts; slices.Max(counts) != 1 || counts[len(counts)-1] != 0 {
			t.Errorf("the buckets hold %v, want three different finite ones", counts)
		}
		e.WantDurations("cluster.scheduler.attempt.duration result=unschedulable", 1, 1)
		testutil.WantEqual(t, s.Snapshot().Attempts[scheduler.ResultIdle], instrument.Timing{Count: 1, Total: time.Millisecond, Last: time.Millisecond})
	})
}

func TestNoLimitIsNotALimitOfZero(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		limit := instrument.Resources{MilliCPU: 8000, Custom: map[string]int64{"gpu": 0}}
		s.SetQueueQuota("q", scheduler.Quota{Guaranteed: testutil.Cores(2, 0), Limit: limit, ZeroDisk: true})
		limit.Custom["gpu"] = 9
		r.WantAll(figures{"cpu.guaranteed": 2, "memory.guaranteed": 0, "cpu.limit": 8, "disk.limit": 0, "resource.limit resource=gpu": 0})
		r.Collect().WantAbsent("cluster.scheduler.memory.limit")

		s.SetQueueQuota("q", scheduler.Quota{Limit: testutil.Cores(0, 1)})
		r.WantAll(figures{"cpu.guaranteed": 0, "memory.limit": 1 << 20})
		for _, name := range []string{"cpu", "disk", "resource"} {
			r.Collect().WantAbsent("cluster.scheduler." + name + ".limit")
		}
		s.QueueRemoved("q")
		r.WantAll(figures{"memory.limit": 0})
		s.QueueAdded("q")
		r.Collect().WantAbsent("cluster.scheduler.memory.limit")
	})
}

func TestRemovedQueue(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		for _, id := range []string{"ends", "a", "b"} {
			s.JobSubmitted(id, job{Queue: "q", Resources: testutil.Cores(1, 0)})
		}
		s.JobSubmitted("elsewhere", job{Queue: "other"})
		s.SetJobState("ends", "failed")
		s.QueueRemoved("q")
		r.WantAll(figures{"job.ended queue=q": 1, "job.active queue=q": 0, "cpu.pending": 0, "job.active": 1})
		r.Collect().WantAbsent("cluster.scheduler.job.oldest_wait queue=q")

		time.Sleep(4 * time.Minute)
		r.WantIgnored("unknown_id", func() { s.SetJobState("a", "done") }, func() { s.SetJobQueue("b", "q") })
		time.Sleep(time.Minute)
		r.Collect().WantAbsent("cluster.scheduler.job.active queue=q")
		time.Sleep(24 * time.Hour)
		r.Collect().WantAbsent("cluster.scheduler.job.ended queue=q")

		s.JobSubmitted("a", job{Queue: "q"})
		r.WantAll(figures{"job.active queue=q": 1, "job.ended queue=q": 0})
	})
}

func TestDeadQueuesDoNotHideALiveOne(t *testing.T) {
	// 333 queues are as many as the limit has room for. 10,000 also use up the
	// allowance of the ended ones, which keep their series for the retention.
	for dead, pause := range map[int]time.Duration{333: 0, 10_000: time.Hour} {
		run(t, func(r *testutil.Rig, s *set) {
			for i := range dead {
				name := fmt.Sprint(i)
				s.JobSubmitted("j", job{Queue: name, Resources: testutil.Custom("gpu", 1)})
				s.SetJobState("j", "done")
				s.QueueRemoved(name)
			}
			r.WantAll(figures{"job.ended": float64(dead)})
			time.Sleep(pause)
			for i := range 7 {
				s.JobSubmitted(fmt.Sprint(i), job{Queue: "live", State: "running", Resources: testutil.Custom("gpu", 1)})
			}
			r.WantAll(figures{"job.active queue=live state=running": 7, "resource.allocated queue=live resource=gpu": 7})
			if pause > 0 {
				r.Collect().WantSeries("cluster.scheduler.job.active", 3)
			}
		})
	}
}

func TestFoldedQueuesKeepTheirOwnBooks(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		for _, name := range []string{"first", "a", "b"} {
			s.SetQueueQuota(name, scheduler.Quota{Guaranteed: testutil.Cores(1, 0), Limit: testutil.Cores(4, 0)})
			s.JobSubmitted(name, job{Queue: name, Resources: testutil.Cores(1, 0)})
			time.Sleep(time.Second)
		}
		r.WantAll(figures{"job.active queue=_OTHER": 2, "cpu.guaranteed queue=_OTHER": 2, "job.oldest_wait queue=_OTHER": 2, "cpu.limit": 4})
		s.QueueRemoved("a")
		r.WantAll(figures{"job.active queue=_OTHER": 1, "cpu.guaranteed queue=_OTHER": 1, "job.oldest_wait queue=_OTHER": 1})
	}, instrument.WithSeriesLimit(3))
}

func TestStates(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	refusal := func(waiting []string, terminal ...string) error {
		_, err := scheduler.New(reg, scheduler.States[string]{Waiting: waiting, Terminal: terminal})
		return err
	}
	testutil.WantError(t, refusal(nil, "done"), "at least one waiting")
	testutil.WantError(t, refusal([]string{"a"}, "a"), `"a" is declared twice`)
	testutil.WantError(t, refusal([]string{"OnHold", "on-hold"}), `the name "on_hold"`)
	testutil.WantError(t, refusal([]string{""}), "empty name")
	_, err := scheduler.New(reg, scheduler.States[int]{Waiting: []int{1}})
	testutil.WantError(t, err, "no String method")

	s := testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: []string{"New", "NEW_SAVING", "OOMKilled", "On hold"}}))
	s.JobSubmitted("j", job{State: "OOMKilled"})
	testutil.WantEqual(t, s.Snapshot().Queues[""].Jobs, map[string]int64{"new": 0, "new_saving": 0, "oom_killed": 1, "on_hold": 0})
	s.Close()
	testutil.WantError(t, refusal([]string{"other"}), "other states")
}

func TestCallsThatMakeNoSense(t *testing.T) {
	run(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("j", job{Queue: "q"})
		r.WantIgnored("duplicate_id", func() { s.JobSubmitted("j", job{Queue: "new"}) })
		r.WantIgnored("unknown_id", func() { s.SetJobQueue("x", "new") }, func() { s.SetJobResources("x", testutil.Cores(1, 1)) })
		r.WantIgnored("invalid_value",
			func() { s.JobSubmitted("x", job{Queue: "new", State: "done"}) },
			func() { s.JobSubmitted("x", job{Queue: "new", State: "typo"}) },
			func() { s.SetJobState("j", "typo") },
			func() { s.SetJobResources("j", testutil.Cores(-1, 0)) },
			func() { s.SetQueueQuota("q", scheduler.Quota{Limit: testutil.Cores(-1, 0)}) },
			func() { s.QueueAdded("") },
			func() { s.RecordAttempt(t.Context(), 1, 0) },
			func() { s.RecordAttempt(t.Context(), -1, scheduler.ResultPlaced) })
		for _, sc := range []*set{nil, {}, s} {
			testutil.CallAll(sc)
		}
	})
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t, instrument.WithSeriesLimit(3)).Registry, states, scheduler.WithWaitByQueue()))
	gpu := testutil.Custom("gpu", 1)
	testutil.WantNoAllocs(t, func() {
		s.SetQueueQuota("q", scheduler.Quota{Limit: gpu})
		s.JobSubmitted("j", job{Queue: "q", Resources: gpu})
		s.SetJobState("j", "running")
		s.SetJobQueue("j", "folded")
		s.SetJobResources("j", testutil.Cores(1, 1))
		s.SetJobState("j", "done")
		s.RecordAttempt(context.Background(), time.Millisecond, scheduler.ResultPlaced)
	})
}
