package scheduler_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

type seconds = scheduler.ByResource[float64]

func gang() job {
	return job{Queue: "ml", User: "u", Priority: "high", State: "running", Placements: []scheduler.Placement{
		{Node: "n-1", Pool: "h100", Resources: gpus(8)}, {Node: "n-2", Pool: "a100", Resources: gpus(4)},
	}}
}

func TestAGangIsOneJobInSeveralPools(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("n-1", scheduler.Node{Pool: "h100", Capacity: gpus(8)})
		s.NodeObserved("n-2", scheduler.Node{Pool: "a100", Capacity: gpus(8)})
		j := gang()
		j.Resources, j.Node, j.Pending, j.Pool = gpus(100), "n-2", gpus(1), "t4"
		s.JobObserved("j", j)
		j.Placements[0].Resources.Custom["gpu"] = 1 // the library has its own copy
		time.Sleep(time.Minute)
		r.WantAll(figures{
			"resource.allocated": 12, "resource.free pool=h100": 0, "resource.free pool=a100": 4,
			"account.job.active queue=ml user=u priority=high pool= state=running": 1, "account.job.active": 1,
			"account.resource.allocated pool=h100": 8, "account.resource.consumed pool=a100": 240, "account.resource.pending pool=t4": 1,
			"job.wait.duration queue=ml priority=high": 1,
		})
		testutil.WantEqual(t, s.Snapshot().Accounts[scheduler.Account{Queue: "ml", User: "u", Priority: "high", Pool: "h100"}].Allocated, gpus(8))
	}, scheduler.WithAccounts(), scheduler.WithWaitByQueue())
}

func TestAnAccountEndsWithItsLastJobAndQuota(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		account := scheduler.Account{Queue: "ml", User: "u"}
		s.SetAccountQuota(account, scheduler.Quota{Guaranteed: gpus(2), Limit: gpus(4)})
		s.JobObserved("j", job{Queue: "ml", User: "u", Resources: gpus(1)})
		s.JobForgotten("j", "done")
		time.Sleep(time.Hour)
		r.WantAll(figures{"account.resource.limit queue=ml user=u priority= pool=": 4, "account.resource.guaranteed": 2})
		r.Collect().WantAbsent("cluster.scheduler.resource.limit")

		s.SetAccountQuota(account, scheduler.Quota{})
		testutil.WantEqual(t, s.Snapshot().Accounts[account].Closed, true)
		r.Collect().WantAbsent("cluster.scheduler.account.resource.limit")
		time.Sleep(24 * time.Hour)
		testutil.WantEqual(t, len(s.Snapshot().Accounts), 0)
	}, scheduler.WithAccounts())
}

func TestQueuesNeverGiveWayToAccounts(t *testing.T) {
	testutil.Errors(t)
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts()))
		for i := range 100 {
			s.JobObserved(fmt.Sprint(i), job{Queue: "crowded", User: fmt.Sprint(i)})
		}
		s.JobObserved("j", job{Queue: "late", User: "u"})
		r.WantAll(figures{"job.active queue=late": 1, "account.job.active queue=late user=_OTHER": 1, "account.job.active queue=crowded user=_OTHER": 90})
	}, instrument.WithSeriesLimit(30))
}

func TestTheKeysOfAnOptionClashOnlyWithThatOption(t *testing.T) {
	for key, option := range map[string]scheduler.Option{
		"user": scheduler.WithAccounts(), "priority": scheduler.WithAccounts(), "project": scheduler.WithAccounts(),
		"shape": scheduler.WithShape("s", oneCore),
	} {
		testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
			reg := r.Registry.With(attribute.String(key, "mine"))
			_, err := scheduler.New(reg, states, option)
			testutil.WantError(t, err, key)
			testutil.Must(scheduler.New(reg, states, scheduler.WithWaitByQueue())).JobObserved("j", gang())
			r.Want(waits+" "+key+"=mine", 1)
			r.Want("cluster.scheduler.job.active "+key+"=mine", 1)
		})
	}
}

func TestPreemptedWorkIsBookedUnderTheStateItWentBackTo(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "q", State: "running", Resources: gpus(2), Placed: time.Now().Add(-time.Hour)}
		s.JobObserved("j", j)
		r.WantAll(figures{"run.resource.consumed state=queued": 0, "run.resource.consumed state=done": 0})
		time.Sleep(time.Minute)
		s.SetJobResources("j", gpus(4))
		time.Sleep(time.Minute)
		s.SetJobState("j", "queued")
		s.SetJobState("j", "running")
		time.Sleep(time.Second)
		s.SetJobState("j", "done")
		r.WantAll(figures{"run.resource.consumed state=queued": 7200 + 120 + 240, "run.resource.consumed state=done": 4, "resource.consumed": 364})
		r.Collect().WantDurations(runs+" state=queued", 1, 3720)
	}, scheduler.WithRunOutcomes())
}

func TestAHostsOwnSumReplacesTheIntegral(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		report := func(id string, placed time.Time, state string, sum float64) {
			s.JobObserved(id, job{Queue: id, Pool: "p", State: state, Resources: oneCore, Placed: placed, Consumed: &seconds{CPU: sum}})
			time.Sleep(time.Minute)
		}
		before, since := time.Now().Add(-time.Hour), after(time.Second)
		for _, sum := range []float64{100, 130, 20, 25} { // a baseline, a rise, a fall and a rise
			report("old", before, "running", sum)
		}
		report("new", since, "running", 7)
		report("new", since, "done", 9)
		report("new", since, "done", 9)
		report("unseen", since, "done", 3)
		r.WantAll(figures{
			"cpu.consumed queue=old": 35, "cpu.consumed queue=new": 9, "cpu.consumed queue=unseen": 3,
			"account.cpu.consumed pool=p": 47, "run.cpu.consumed state=done": 12,
		})
	}, scheduler.WithAccounts(), scheduler.WithRunOutcomes())
}

func TestStartsAndStalls(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("history", job{State: "running", Placed: time.Now().Add(-time.Hour), Started: time.Now().Add(-time.Minute)})
		j := job{Queue: "q", State: "running", Resources: gpus(8), Placed: time.Now()}
		s.JobObserved("j", j)
		r.Collect().WantAbsent("cluster.scheduler.job.stalled")
		j.Stall = "image_pull"
		s.JobObserved("j", j)
		r.WantAll(figures{"job.stalled queue=q reason=image_pull": 1, "resource.stalled reason=image_pull": 8, "resource.allocated": 8})

		j.Stall, j.Started = "", after(time.Minute)
		s.JobObserved("j", j)
		j.Started = after(time.Minute)
		s.JobObserved("j", j)
		r.WantAll(figures{"job.stalled": 0, "resource.stalled": 0})
		r.Collect().WantDurations("cluster.scheduler.job.start.duration", 1, 60)
	})
}

func TestBadAccountsAndPlacementsChangeNothing(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("j", gang())
		negative := gang()
		negative.Placements[1].Resources = gpus(-4)
		consuming := func(sum seconds) func() {
			return func() { s.JobObserved("j", job{State: "done", Consumed: &sum}) }
		}
		r.WantIgnored("invalid_value",
			func() { s.JobObserved("j", negative) },
			func() { s.JobSubmitted("new", negative) },
			consuming(seconds{CPU: -1}), consuming(seconds{Memory: math.Inf(1)}), consuming(seconds{Custom: map[string]float64{"gpu": math.NaN()}}),
			func() { s.JobObserved("j", job{Lost: &scheduler.Lost[string]{State: "failed"}}) }, // without Consumed
			func() { s.JobObserved("j", job{Consumed: &seconds{}, Lost: &scheduler.Lost[string]{State: "running"}}) },
			func() { s.SetAccountQuota(scheduler.Account{Queue: "new"}, scheduler.Quota{Limit: gpus(-1)}) })
	}, scheduler.WithAccounts())
	observing(t, func(r *testutil.Rig, s *set) {
		r.WantIgnored("invalid_value", func() { s.SetAccountQuota(scheduler.Account{Queue: "q"}, scheduler.Quota{Limit: gpus(1)}) })
	})
}

func TestAccountsAndPlacementsDoNotAllocate(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, allStates, scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithWaitByQueue()))
	j, sum := gang(), seconds{Custom: map[string]float64{"gpu": 1}}
	j.Resources, j.Reason = gpus(12), "why"
	testutil.WantNoAllocs(t, func() {
		for _, j.Consumed = range []*seconds{nil, &sum} {
			for _, j.State = range []string{"queued", "running", "running", "stopping", "queued", "running", "done"} {
				for _, j.Stall = range []string{"image_pull", ""} {
					j.Started = time.Now()
					s.JobObserved("j", j)
				}
			}
			s.JobForgotten("j", "done")
		}
	})
}

func TestAnAccountWorksOffALateEndingWhenItOpensAgain(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		j := job{Queue: "ml", User: "u", State: "running", Resources: gpus(1), Placed: time.Now()}
		s.JobObserved("late", j)
		j.State, j.Ended = "done", after(time.Minute)
		time.Sleep(time.Minute)
		r.WantAll(figures{"account.resource.consumed": 120})
		s.JobObserved("late", j)

		s.JobObserved("other", job{Queue: "ml", User: "v", State: "running", Resources: gpus(1)})
		s.JobObserved("next", job{Queue: "ml", User: "u", State: "running", Resources: gpus(1)})
		time.Sleep(3 * time.Minute)
		r.WantAll(figures{"account.resource.consumed user=u": 240, "account.resource.consumed user=v": 180})
	}, scheduler.WithAccounts())
}

func TestAnAccountHasDiskOnlyOfItsOwn(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("j", job{Queue: "ml", User: "u", Resources: instrument.Resources{Disk: 1}})
		s.JobForgotten("j", "done")
		s.JobObserved("k", job{Queue: "ml", User: "v"})
		r.Collect().WantAbsent("cluster.scheduler.account.disk.pending user=v")
	}, scheduler.WithAccounts())
}

func TestTheFirstSumOfARecoveredJobIsItsBaseline(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobRecovered("j", job{Queue: "ml", State: "running", Consumed: &seconds{CPU: 100}})
		s.JobObserved("j", job{Queue: "ml", State: "running", Consumed: &seconds{CPU: 130}})
		r.WantAll(figures{"cpu.consumed": 30})
	})
}

func TestAQuotaAcrossQueuesHasItsUseBesideIt(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		for _, queue := range []string{"a", "b", "outside"} {
			s.JobObserved(queue, job{Queue: queue, User: "u", Project: "x", Pool: queue, State: "running", Resources: oneCore})
			s.JobObserved("other "+queue, job{Queue: queue, User: "v", Project: "x", State: "running", Resources: oneCore})
		}
		s.SetQueueParent("a", "root")
		s.SetQueueParent("b", "root")
		s.SetAccountQuota(scheduler.Account{Queue: "root", User: "u"}, scheduler.Quota{Limit: testutil.Cores(2, 0)})
		s.SetAccountQuota(scheduler.Account{Project: "x"}, scheduler.Quota{Limit: testutil.Cores(9, 0)})
		s.SetAccountQuota(scheduler.Account{Queue: "root"}, scheduler.Quota{Limit: testutil.Cores(5, 0), NoPool: true})
		s.QueueRemoved("")
		r.WantAll(figures{
			"account.cpu.quota_used queue=root user=u pool= project=": 2, "account.cpu.limit queue=root user=u": 2,
			"account.cpu.quota_used queue= user= project=x": 6, "account.cpu.limit queue= project=x": 9, "account.cpu.allocated": 6,
			"account.cpu.quota_used queue=root user=": 2,
		})
		r.Collect().WantAbsent(r.Prefix + "job.active queue=")
		testutil.WantEqual(t, s.Snapshot().Accounts[scheduler.Account{Queue: "root"}].NoPool, true)
	}, scheduler.WithAccounts())
}

func TestAQuotaCoversItsSubprojects(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		for _, project := range []string{"ai", "cv", "llm", "other"} {
			s.JobObserved(project, job{Queue: "q", Project: project, Pool: project, State: "running", Resources: oneCore})
		}
		quota := scheduler.Quota{Limit: testutil.Cores(9, 0), Subprojects: []string{"llm", "cv", "ai", "cv"}}
		s.SetAccountQuota(scheduler.Account{Project: "ai"}, quota)
		s.SetAccountQuota(scheduler.Account{Project: "ai", Pool: "cv"}, quota)
		r.WantAll(figures{"account.cpu.quota_used project=ai pool=": 3, "account.cpu.quota_used project=ai pool=cv": 1})
		testutil.WantEqual(t, s.Snapshot().Accounts[scheduler.Account{Project: "ai"}].Subprojects, []string{"cv", "llm"})

		quota.Subprojects = []string{"llm"}
		s.SetAccountQuota(scheduler.Account{Project: "ai"}, quota)
		r.WantAll(figures{"account.cpu.quota_used project=ai pool=": 2, "account.cpu.quota_used project=ai pool=cv": 1})
	}, scheduler.WithAccounts())
}

func TestAnUnknownGuaranteeIsLeftOut(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.SetQueueParent("child", "parent")
		for _, queue := range []string{"child", "parent"} {
			s.SetQueueQuota(queue, scheduler.Quota{GuaranteedUnknown: true, Limit: oneCore})
		}
		r.WantAll(figures{"cpu.limit": 1, "parent.cpu.limit": 1})
		r.Collect().WantAbsent(r.Prefix + "cpu.guaranteed queue=child")
		r.Collect().WantAbsent(r.Prefix + "parent.cpu.guaranteed")
	})
}
