package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var threeDevices = instrument.Resources{MilliCPU: 1000, Custom: map[string]int64{"gpu": 1, "nic": 2, "fpga": 3}}

func TestEveryResourcesTotalStaysRightPastTheSeriesLimit(t *testing.T) {
	names := int64(testutil.Fewer(1500))
	var limit []instrument.Option // only the default limit also keeps each metric within the SDK's limit
	if testing.Short() {
		limit = append(limit, instrument.WithSeriesLimit(testutil.Fewer(1000)))
	}
	testutil.Errors(t) // of folding
	breakdowns := map[string]func(j *job, name string){
		"users":  func(j *job, name string) { j.User = name },
		"queues": func(j *job, name string) { j.Queue = name },
		"stalls": func(j *job, name string) { j.Stall = name },
	}
	arrivals := map[string][]instrument.Resources{
		"one device":                     {gpus(1)},
		"three devices":                  {threeDevices},
		"devices once the limit is full": {oneCore, threeDevices},
	}
	for breakdown, setName := range breakdowns {
		for arrival, sizes := range arrivals {
			t.Run(breakdown+"/"+arrival, func(t *testing.T) {
				testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
					r.Prefix = "cluster.scheduler."
					s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts(), scheduler.WithRunOutcomes()))
					each := func(state string, size instrument.Resources) {
						for i := range names {
							name := fmt.Sprint(i)
							j := job{Queue: "q", State: state, Resources: size, Stall: "stuck"}
							setName(&j, name)
							s.JobObserved(name, j)
							s.NodeObserved(name, scheduler.Node{Pool: name, Capacity: size})
						}
					}
					size := sizes[len(sizes)-1]
					wantTotals := func(factor float64, metrics ...string) {
						e := r.Collect()
						for _, metric := range metrics {
							for resource, n := range size.Custom {
								e.Want(r.Prefix+metric+" resource="+resource, factor*float64(names*n))
							}
						}
					}
					for _, size := range sizes {
						each("running", size)
						r.Collect()
					}
					time.Sleep(time.Hour)
					wantTotals(1, "resource.allocated", "account.resource.allocated", "resource.stalled", "resource.capacity")
					each("done", size)
					wantTotals(3600, "resource.consumed", "account.resource.consumed", "run.resource.consumed")
				}, limit...)
			})
		}
	}
}

func TestAccountsFoldWholeWhenTheirResourcesFillTheLimit(t *testing.T) {
	testutil.Errors(t)
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts()))
		for i := range 100 {
			s.JobObserved(fmt.Sprint(i), job{Queue: "q", User: fmt.Sprint(i), State: "running", Resources: threeDevices})
		}
		r.Collect().WantSeries(r.Prefix+"account.resource.allocated", 60+3)
		r.WantAll(figures{"account.resource.allocated user=_OTHER resource=nic": 160, "account.cpu.allocated user=_OTHER": 80})

		s.JobRemoved("0")
		s.JobRemoved("1") // the resources of _OTHER have taken the room of one account
		r.WantAll(figures{"account.resource.allocated user=_OTHER resource=nic": 158, "account.resource.allocated queue=q resource=nic": 196})
	}, instrument.WithSeriesLimit(60))
}

// runOnce gives a user a job of a minute, in a queue of that name.
func runOnce(s *set, queue, user string) {
	s.JobObserved(user, job{Queue: queue, User: user, State: "running", Resources: gpus(1)})
	time.Sleep(time.Minute)
	s.JobForgotten(user, "done")
}

func TestCountersStayForADayAndLevelsForTheRetention(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.QueueAdded("stays")
		runOnce(s, "stays", "u")
		runOnce(s, "ends", "v")
		time.Sleep(retention - time.Minute - 1)
		r.Collect().WantSeries(r.Prefix+"account.resource.allocated", 2)

		time.Sleep(23 * time.Hour)
		r.WantAll(figures{"account.resource.consumed": 120, "account.job.ended": 2, "resource.consumed queue=ends": 60, "job.ended queue=ends": 1})
		for _, level := range []string{"account.resource.allocated", "account.job.active", "account.job.oldest_wait", "cpu.allocated queue=ends", "job.active queue=ends"} {
			r.Collect().WantAbsent(r.Prefix + level)
		}

		runOnce(s, "ends", "v")
		r.WantAll(figures{"account.resource.consumed user=v": 120, "resource.consumed queue=ends": 120, "account.resource.allocated user=v": 0})
		time.Sleep(time.Hour)
		r.Collect().WantAbsent(r.Prefix + "account.resource.consumed user=u")
		time.Sleep(24 * time.Hour)
		testutil.WantEqual(t, len(s.Snapshot().Accounts), 0)
		testutil.WantEqual(t, len(s.Snapshot().Queues), 1)
	}, scheduler.WithAccounts(), scheduler.WithTransientQueues())
}

func TestAHostGetsTheRetentionOrExpiryThatItAskedFor(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts(), scheduler.WithTransientQueues()))
		runOnce(s, "q", "u")
		time.Sleep(retention)
		testutil.WantEqual(t, len(s.Snapshot().Accounts), 0)
		time.Sleep(10 * time.Minute)
		testutil.WantEqual(t, len(s.Snapshot().Queues), 0)
	}, instrument.WithRetention(retention))

	observing(t, func(r *testutil.Rig, s *set) {
		s.QueueAdded("stays")
		runOnce(s, "stays", "u")
		runOnce(s, "ends", "v")
		time.Sleep(time.Minute + retention)
		r.Collect().WantAbsent(r.Prefix + "resource.consumed queue=ends")
		r.WantAll(figures{"account.resource.consumed": 60})
	}, scheduler.WithAccounts(), scheduler.WithTransientQueues(), scheduler.WithIdleQueueExpiry(time.Minute))
}

func TestKeptCountersGiveWayToNewNames(t *testing.T) {
	const limit = 30
	for name, queueOf := range map[string]func(user string) string{
		"in one queue":  func(string) string { return "q" },
		"a queue each":  func(user string) string { return user },
		"in few queues": func(user string) string { return user[len(user)-1:] },
	} {
		t.Run(name, func(t *testing.T) {
			testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
				r.Prefix = "cluster.scheduler."
				s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts(), scheduler.WithTransientQueues()))
				for i := range 100 {
					user := fmt.Sprint("u", i)
					runOnce(s, queueOf(user), user)
					time.Sleep(retention - 1)
					e := r.Collect()
					e.Want(r.Prefix+"account.resource.consumed user="+user, 60)
					e.Want(r.Prefix+"account.job.ended user="+user, 1)
					e.Want("cluster.instrumentation.folded", 0)
					if n := len(e.Find(r.Prefix + "account.resource.consumed")); n > 2*limit || n < min(i+1, 10) {
						t.Fatalf("%d users have left %d series", i+1, n)
					}
				}
			}, instrument.WithSeriesLimit(limit))
		})
	}
}

func TestTheOldestKeptAccountOfAllQueuesGivesWay(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts()))
		for i := range 200 {
			runOnce(s, "b", fmt.Sprint(i))
			if i%10 == 0 {
				runOnce(s, "a", "regular")
			}
			s.Snapshot()
		}
		r.Want("cluster.scheduler.account.resource.consumed user=regular", 20*60)
		r.Want("cluster.scheduler.account.job.ended user=regular", 20)
	}, instrument.WithSeriesLimit(30))
}

func TestTheCountersOfOtherStayWhenItsResourcesAreIdle(t *testing.T) {
	testutil.Errors(t)
	observing(t, func(r *testutil.Rig, s *set) {
		for i := range 1001 {
			s.JobObserved(fmt.Sprint(i), job{Queue: "q", User: fmt.Sprint(i), State: "running", Resources: gpus(1)})
		}
		time.Sleep(time.Hour)
		s.JobForgotten("1000", "done")
		time.Sleep(2 * retention)
		s.JobObserved("fpga", job{Queue: "q", User: "late", State: "running", Resources: testutil.Custom("fpga", 1)})
		testutil.WantEqual(t, s.Snapshot().Accounts[scheduler.Account{
			Queue: "q", User: instrument.Other, Priority: instrument.Other, Pool: instrument.Other, Project: instrument.Other,
		}].Consumed.Custom["gpu"], 3600)
		r.WantAll(figures{"account.resource.consumed resource=gpu": 1000*4200 + 3600})
	}, scheduler.WithAccounts())
}

func TestAKeptQueueGivesWayToTheReasonsOfALiveOne(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, states))
		for _, queue := range []string{"a", "b", "c"} {
			for i := range 20 {
				s.JobObserved(fmt.Sprint(queue, i), job{Queue: queue, State: "done", Reason: fmt.Sprint(i)})
			}
			r.Collect().WantAbsent("cluster.scheduler.job.terminations reason=_OTHER")
			s.QueueRemoved(queue)
			time.Sleep(retention)
			r.Collect()
		}
		r.Collect().WantAbsent("cluster.scheduler.job.ended queue=a")
		r.Want("cluster.scheduler.job.ended", 40)
	}, instrument.WithSeriesLimit(20))
}

func TestAQueuesFirstRequeueIsARise(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("j", job{Queue: "q", State: "running"})
		r.WantAll(figures{"job.requeued queue=q": 0})
		s.JobObserved("j", job{Queue: "q", State: "queued", Reason: "preempted"})
		r.WantAll(figures{"job.requeued queue=q": 1, "job.requeues reason=preempted": 1})
	})
}
