package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestParentShowsItsSubtreeAndKeepsTotalsTrue(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		gpus := func(n int64) scheduler.Quota {
			return scheduler.Quota{Guaranteed: testutil.Custom("gpu", n), Limit: testutil.Custom("gpu", n)}
		}
		s.SetQueueQuota("ml", gpus(10))
		s.SetQueueParent("ml", "root")
		for child, n := range map[string]int64{"train": 6, "serve": 4} {
			s.SetQueueParent(child, "ml")
			s.SetQueueQuota(child, gpus(n))
			s.JobObserved(child, job{Queue: child, State: "running", Resources: testutil.Custom("gpu", n)})
		}
		s.JobObserved("own", job{Queue: "ml", Resources: testutil.Cores(1, 0)})
		r.WantAll(figures{
			"resource.guaranteed": 10, "resource.limit": 10, "resource.allocated": 10, "cpu.pending queue=ml": 1,
			"parent.resource.allocated queue=ml": 10, "parent.resource.limit queue=ml": 10, "parent.resource.guaranteed queue=ml": 10,
			"parent.resource.allocated queue=root": 10, "parent.cpu.pending queue=root": 1,
		})
		r.Collect().WantAbsent("cluster.scheduler.cpu.fair_share")

		s.SetQueueQuota("ml", scheduler.Quota{FairShare: testutil.Cores(3, 0)})
		s.QueueRemoved("train")
		r.WantAll(figures{"parent.cpu.fair_share queue=ml": 3, "cpu.fair_share": 0, "parent.resource.allocated queue=root": 4})
		s.SetQueueParent("serve", "")
		r.WantAll(figures{"cpu.fair_share queue=ml": 3, "parent.resource.allocated queue=root": 0})
		s.SetQueueQuota("root", scheduler.Quota{ZeroCPU: true})
		s.QueueRemoved("root")
		r.Collect().WantAbsent("cluster.scheduler.cpu.limit")
		r.Collect().WantAbsent("cluster.scheduler.parent.cpu.pending")
	})
}

func TestIdleQueuesEndAndMakeRoom(t *testing.T) {
	testutil.Errors(t)
	observing(t, func(r *testutil.Rig, s *set) {
		s.QueueAdded("added")
		s.SetQueueQuota("limited", scheduler.Quota{ZeroCPU: true})
		s.SetQueueParent("child", "parent")
		s.JobObserved("stays", job{Queue: "busy"})
		for i := range 500 {
			s.JobObserved(fmt.Sprint(i), job{Queue: fmt.Sprint(i), State: "done"})
		}
		time.Sleep(24 * time.Hour)
		s.JobObserved("j", job{Queue: "new"})
		s.JobForgotten("j", "done")
		r.WantAll(figures{"job.ended queue=new": 1})
		r.Collect().WantSeries("cluster.scheduler.job.oldest_wait", 6)

		s.SetQueueQuota("limited", scheduler.Quota{})
		time.Sleep(10*time.Minute - 1)
		testutil.WantEqual(t, s.Snapshot().Queues["new"].Closed, false)
		time.Sleep(time.Nanosecond)
		testutil.WantEqual(t, [2]bool{s.Snapshot().Queues["new"].Closed, s.Snapshot().Queues["limited"].Closed}, [2]bool{true, true})
		r.WantAll(figures{"job.ended queue=new": 1})
		time.Sleep(5 * time.Minute)
		r.Collect().WantAbsent("cluster.scheduler.job.ended queue=new")
	}, scheduler.WithIdleQueueExpiry(10*time.Minute))
}

func TestAQueueThatLosesItsFamilyIsIdle(t *testing.T) {
	for want, part := range map[[2]bool]func(*set){
		{true, true}:  func(s *set) { s.SetQueueParent("child", "") },
		{true, false}: func(s *set) { s.SetQueueParent("child", "another") },
		{false, true}: func(s *set) { s.QueueRemoved("parent"); s.QueueAdded("parent") },
	} {
		observing(t, func(_ *testutil.Rig, s *set) {
			s.SetQueueParent("child", "parent")
			part(s)
			time.Sleep(time.Minute)
			queues := s.Snapshot().Queues
			testutil.WantEqual(t, [2]bool{queues["parent"].Closed, queues["child"].Closed}, want)
		}, scheduler.WithIdleQueueExpiry(time.Minute))
	}
}

func TestAFormerParentGivesUpTheResourcesOfItsSubtree(t *testing.T) {
	testutil.Errors(t)
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, scheduler.States[string]{Waiting: []string{"queued"}}))
		s.QueueAdded("parent")
		observeKinds := func(from, to int) {
			kinds := instrument.Resources{Custom: map[string]int64{}}
			for i := from; i < to; i++ {
				kinds.Custom[fmt.Sprint("kind-", i)] = 1
			}
			s.JobObserved("j", job{Queue: "child", Resources: kinds})
			s.Snapshot()
		}
		s.SetQueueParent("child", "parent")
		observeKinds(0, 8)
		s.SetQueueParent("child", "")
		observeKinds(8, 23) // they fit only if the parent's eight have ended
		r.Want("cluster.instrumentation.folded", 0)
	}, instrument.WithSeriesLimit(20))
}
