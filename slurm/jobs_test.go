package slurm_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
)

const gpuSeconds, runSeconds = "resource.consumed resource=gpu", "run.resource.consumed resource=gpu"

var seven = job{ID: "7", State: "PENDING", Submit: 1, Eligible: 3, Nodes: "a1"}

// again is the job after a requeue at a second.
func again(j job, at int64) job {
	j.State, j.Submit, j.Eligible, j.Start, j.End, j.Reason = "PENDING", at, at+20, 0, 0, "BeginTime"
	j.Restarts++
	return j
}

// A stage is what Slurm shows of a job at the time of a poll.
type stage struct {
	at     int64
	listed job
	ended  []job
}

// seeInEveryWay polls a cluster that has a job for each subset of the stages. A job
// changes only in the stages of its subset, as if the other polls had been missed. check gets the query for the queue of each job.
func seeInEveryWay(s *site, stages []stage, check func(e testutil.Export, queue string)) (jobs int) {
	as := func(j job, seen int) job {
		j.ID, j.Partition = fmt.Sprint(seen+1), fmt.Sprint("q", seen)
		return j
	}
	jobs = 1 << len(stages)
	latest := make([]*stage, jobs)
	for i := range stages {
		var listed, ended []job
		for seen := range jobs {
			if seen&(1<<i) != 0 {
				latest[seen] = &stages[i]
			}
			if latest[seen] != nil {
				listed = append(listed, as(latest[seen].listed, seen))
				for _, run := range latest[seen].ended {
					ended = append(ended, as(run, seen))
				}
			}
		}
		s.Account(ended...)
		s.listAt(stages[i].at, listed...)
	}
	var ended []job
	for seen := range jobs {
		for _, run := range stages[len(stages)-1].ended {
			ended = append(ended, as(run, seen))
		}
	}
	s.Account(ended...)
	s.listAt(100)
	s.listAt(110)
	export := s.Collect()
	for seen := range jobs {
		check(export, fmt.Sprint(" queue=q", seen))
	}
	return jobs
}

func TestAJobCountsTheSameWhicheverPollsSeeIt(t *testing.T) {
	done := seven.Times("COMPLETED", 15, 25)
	stages := []stage{{10, seven.Times("PENDING", 500, 900), nil}, {20, seven.Times("RUNNING", 15, 900), nil}, {30, seven.Times("COMPLETING", 15, 25), nil}, {40, done, []job{done}}}
	onSite(t, func(s *site) {
		jobs := seeInEveryWay(s, stages, func(e testutil.Export, queue string) {
			e.WantUnder(prefix, figures{"job.active" + queue: 0, "job.ended" + queue: 1, runSeconds + " state=completed" + queue: 10, "job.requeued" + queue: 0})
		})
		n := float64(jobs)
		s.Collect().WantDurations(waits, jobs, 12*n)
		s.pollAt(400)
		s.pollAt(410)
		s.WantAll(figures{"job.ended": n, "account.resource.consumed user=alice project=cv priority=normal pool=a100": 10 * n, "cpu.consumed": 20 * n})
		testutil.WantEqual(t, len(s.Why().Find("1")), 0) // it has been forgotten
	})
}

func TestARequeueCountsTheSameWhicheverPollsSeeIt(t *testing.T) {
	for state, reason := range map[string]string{"PREEMPTED": "preempted", "NODE_FAIL": "node_fail", "REQUEUED": "requeued"} {
		first, second := []job{seven.Times(state, 5, 15)}, again(seven, 25) // the epilog took 10 s
		requeuing, done := seven.Times("COMPLETING", 20, 900), second.Times("COMPLETED", 47, 55)
		requeuing.Restarts = 1
		stages := []stage{{10, seven.Times("RUNNING", 5, 900), nil}, {20, requeuing, first}, {30, second, first}, {50, second.Times("RUNNING", 47, 900), first}, {60, done, []job{done, first[0]}}}
		onSite(t, func(s *site) {
			jobs := seeInEveryWay(s, stages, func(e testutil.Export, queue string) {
				e.WantUnder(prefix, figures{"job.ended" + queue: 1, "job.requeued" + queue: 1, "job.requeues reason=" + reason + queue: 1,
					runSeconds + " state=requeued" + queue: 10, runSeconds + " state=completed" + queue: 8})
			})
			s.Collect().WantDurations(waits, 2*jobs, float64((2+2)*jobs))
		})
	}
}

func TestARequeueWaitsForItsCause(t *testing.T) {
	for _, c := range []struct {
		knownAt int64
		want    figures
	}{
		{40, figures{"job.requeues reason=preempted": 1, runSeconds: 10}},
		{100, figures{"job.requeues reason=unspecified": 1, runSeconds: 12}},
	} {
		onSite(t, func(s *site) {
			s.listAt(10, seven.Times("RUNNING", 5, 900))
			for second := int64(20); second <= 120; second += 20 {
				if second == c.knownAt {
					s.Account(seven.Times("PREEMPTED", 5, 15))
				}
				s.listAt(second, again(seven, 17))
			}
			s.WantAll(c.want)
			s.WantAll(figures{"job.requeued": 1, "job.active state=pending": 1, "job.ended": 0, "job.oldest_wait": 120 - 37})
		})
	}
}

func TestPreemptionByCancellingIsAnEnding(t *testing.T) {
	for _, isListed := range []bool{true, false} {
		onSite(t, func(s *site) {
			s.listAt(10, seven.Times("RUNNING", 5, 900))
			preempted := seven.Times("PREEMPTED", 5, 15)
			s.Account(preempted)
			s.listAt(20, map[bool][]job{true: {preempted}}[isListed]...)
			s.listAt(30)
			s.WantAll(figures{"job.ended state=preempted": 1, "job.requeued": 0, runSeconds + " state=preempted": 10})
		})
	}
}

func TestARunThatEndsAfterSqueueAnsweredWaitsForTheNextPoll(t *testing.T) {
	onSite(t, func(s *site) {
		s.Account(seven.Times("PREEMPTED", 10, 10))
		s.listAt(10)
		s.listAt(20, again(seven, 10))
		s.WantAll(figures{"job.ended": 0, "job.requeues reason=preempted": 1, "job.active state=requeued": 1})
	})
}

func TestAJobThatHasEndedCanBeRequeued(t *testing.T) {
	onSite(t, func(s *site) {
		failed := seven.Times("FAILED", 5, 8)
		s.Account(failed)
		s.listAt(10, failed)
		s.listAt(20, again(seven, 15))
		s.WantAll(figures{"job.active state=requeued": 1})
		s.listAt(50, again(seven, 15).Times("COMPLETED", 40, 45))
		s.WantAll(figures{"job.ended state=failed": 1, "job.ended state=completed": 1, "job.requeued": 0, gpuSeconds: 8})
	})
}

func TestAJobThatIsCancelledWhileItWaitsHasNoRun(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, seven)
		cancelled := seven.Times("CANCELLED", 15, 15)
		cancelled.Nodes = ""
		s.listAt(20, cancelled)
		s.WantAll(figures{"job.ended state=cancelled": 1, "cpu.consumed": 0})
		s.Collect().WantAbsent(waits)
	})
}

func TestSacctHasTheNodeThatFailed(t *testing.T) {
	onSite(t, func(s *site) {
		failed := seven.Times("NODE_FAIL", 5, 15)
		s.Account(failed)
		failed.Nodes = ""
		s.listAt(20, failed)
		s.WantAll(figures{runSeconds + " state=node_fail": 10})
	})
}

func TestAJobThatVanishesIsLostOnceSacctHasHadTime(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, seven.Times("RUNNING", 5, 900))
		s.listAt(20)
		s.WantAll(figures{"job.ended": 0})
		s.listAt(80)
		s.WantAll(figures{"job.ended state=lost": 1, runSeconds: 15})
		s.Account(seven.Times("COMPLETED", 5, 15))
		s.listAt(90)
		s.WantAll(figures{"job.ended": 1})
	})
}

func TestWithoutSlurmdbdSqueueAloneCounts(t *testing.T) {
	onNewSite(t, func(s *site) {
		s.configure("accounting_storage/slurmdbd", "(null)", ",gres/gpu,gres/gpu:a100,gres/gpu:h100", "")
		s.listAt(10, seven.Times("RUNNING", 5, 900))
		s.listAt(20, again(seven, 15))
		s.WantAll(figures{"job.requeues reason=unspecified": 1, "cpu.consumed": 20, "resource.free resource=gpu": 16})
		s.Collect().WantAbsent(prefix + "resource.limit") // nothing would seem to be held of it
		s.wantNotes("no slurmdbd", "AccountingStorageTRES")
		s.Calls()
		testutil.WantEqual(t, s.pollAt(30).Parts(), map[string]bool{"jobs": true, "nodes": true})
		testutil.WantEqual(t, len(s.Calls()), 3)
	})
}

func TestARestartCountsNothingAgain(t *testing.T) {
	onNewSite(t, func(s *site) {
		old := job{ID: "7", Submit: -90, Nodes: "a1"}
		ended := job{ID: "8", State: "FAILED", Submit: -90, Start: -80, End: -70, Nodes: "a1"}
		forgotten := ended
		forgotten.ID = "9"
		s.Account(old.Times("PREEMPTED", -80, -60), ended, forgotten)
		s.listAt(10, again(old, -60).Times("RUNNING", -30, 900), ended)
		s.WantAll(figures{"job.ended": 0, "job.requeued": 0, gpuSeconds: 10, "job.active state=running": 1})
		s.Collect().WantAbsent(waits)
	})
}

func TestTheFirstPollKnowsOfTheLastHoursRequeuesAndEndings(t *testing.T) {
	onNewSite(t, func(s *site) {
		old := job{ID: "7", Submit: -4000, Nodes: "a1"}
		s.Account(old.Times("PREEMPTED", -3900, -3000), job{ID: "8", State: "TIMEOUT", Submit: -4000, Start: -3900, End: -3000, Nodes: "a1"})
		s.listAt(0, again(old, -2990))
		testutil.WantEqual(t, s.Why().Find("8")[0].State, "timeout")
		s.pollAt(10)
		s.pollAt(20)
		got := s.job("7")
		testutil.WantEqual(t, fmt.Sprint(got.State, " ", got.RequeueReason, " ", got.Requeued.Unix()-s.Epoch), "pending preempted -3000")
		s.WantAll(figures{"job.ended": 0, "job.requeued": 0, gpuSeconds: 0, runSeconds: 0, "job.oldest_wait": 2970 + 20})
		testutil.WantEqual(t, strings.Count(strings.Join(s.Calls(), " "), fmt.Sprint("-S uts", s.Epoch-300)), 1)
	})
}

func TestTasksOfAnArrayAndPartsOfAHeterogeneousJob(t *testing.T) {
	onSite(t, func(s *site) {
		task := func(id string) job {
			return job{ID: id, State: "PENDING", Submit: 1, Eligible: slurmtest.Never, Reason: "JobArrayTaskLimit", Nodes: "a1"}
		}
		first := job{ID: "30_0", Number: "31", State: "RUNNING", Submit: 1, Start: 2, Nodes: "a1"}
		part := job{ID: "40+1", Number: "41", State: "RUNNING", Submit: 1, Start: 2, Nodes: "h1"}
		s.listAt(10, first, task("30_1"), task("30_2"), task("30_3"), part)
		s.WantAll(figures{"job.active state=running": 2, "job.active state=held": 3, "resource.pending": 0})
		testutil.WantEqual(t, []string{s.JobNumber("30_0"), s.JobNumber("40+1"), s.JobNumber("99")}, []string{"31", "41", ""})
		testutil.WantEqual(t, []int{len(s.Why().Find("30")), len(s.Why().Find("41")), len(s.Why().Find("3"))}, []int{4, 1, 0})

		// 30_1 ran between two polls, and the rest was cancelled, which leaves one row under the array's own id.
		rest := job{ID: "30", State: "CANCELLED", Submit: 1, Eligible: slurmtest.Never, End: 18}
		inSacct := rest
		inSacct.ID, inSacct.State = "30_[2-3]", "CANCELLED by 0"
		s.Account(task("30_1").Times("COMPLETED", 12, 14), inSacct)
		s.listAt(20, first, rest, part)
		s.listAt(100, first, part)
		s.WantAll(figures{"job.active": 2, "job.ended state=completed": 1, "job.ended state=cancelled": 1, "job.ended": 2})
		s.Collect().WantDurations(waits, 3, 1+1+0)
	})
}

func TestARunningTaskThatVanishesWaitsForItsEnding(t *testing.T) {
	onSite(t, func(s *site) {
		task := job{ID: "30_1", Submit: 1, Nodes: "a1"}
		s.listAt(10, task.Times("RUNNING", 5, 900))
		s.listAt(20)
		s.WantAll(figures{"job.active state=running": 1})
		s.listAt(80)
		s.WantAll(figures{"job.ended state=lost": 1})
	})
}

func TestAnArrayIsLedByTheTaskThatHasWaitedLongest(t *testing.T) {
	onSite(t, func(s *site) {
		waiting := func(id string, since int64) job { return job{ID: id, State: "PENDING", Submit: 1, Eligible: since} }
		s.listAt(10, waiting("30_1", 5), waiting("30_10", 2), waiting("30_9", 2), waiting("31", 7), waiting("32", slurmtest.Never))
		testutil.WantEqual(t, slices.Sorted(slices.Values(s.Leaders())), []string{"30_9", "31"})
	})
}

func TestASuspendedJobKeepsAllButItsCPUs(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, seven.Times("RUNNING", 5, 900))
		stopped := seven.Times("SUSPENDED", 5, 900)
		stopped.IsHeld = true // Slurm gives it the priority 0
		s.listAt(20, stopped)
		s.WantAll(figures{"job.stalled reason=suspended": 1, "resource.stalled resource=gpu": 1, "cpu.allocated": 0, "memory.allocated": 1 << 30})
		s.listAt(50, seven.Times("RUNNING", 5, 900))
		s.listAt(60, seven.Times("COMPLETED", 5, 55))
		s.WantAll(figures{gpuSeconds: 50, "cpu.consumed": 2 * 20, "job.requeued": 0})
	})
}

func TestAResizeIsOneRunAndCountsFromItsOwnTime(t *testing.T) {
	large := job{ID: "7", State: "RUNNING", Submit: 1, Start: 5, Nodes: "a[1-2]", TRES: "cpu=2,gres/gpu=8"}
	small := large
	small.Nodes, small.TRES = "a1", "cpu=1,gres/gpu=4"
	done := small.Times("COMPLETED", 5, 45)
	before, after := large.Times("RESIZING", 5, 14), done
	after.Submit, after.Eligible = 14, 14
	for _, isSeenSmall := range []bool{true, false} {
		onSite(t, func(s *site) {
			s.listAt(10, large)
			if s.Account(before); isSeenSmall {
				s.listAt(20, small)
				s.WantAll(figures{"resource.allocated": 4})
			}
			s.Account(before, after)
			s.listAt(50, done)
			s.listAt(60)
			s.WantAll(figures{"job.ended": 1, "job.requeued": 0, gpuSeconds: 8*9 + 4*31})
			s.Collect().WantDurations(waits, 1, 4)
		})
	}
}

func TestAJobOnNodesThatBootWaitsUntilSlurmDatesItsStart(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, seven.Times("CONFIGURING", 5, 900))
		s.WantAll(figures{"job.waiting reason=nodes_starting": 1})
		s.listAt(100, seven.Times("RUNNING", 93, 900))
		s.WantAll(figures{gpuSeconds: 7})
		s.Collect().WantDurations(waits, 1, 90)
	})
}

func TestStatesAndReasons(t *testing.T) {
	const never, later = slurmtest.Never, 900
	cases := []struct {
		job
		want string
	}{
		{job{Reason: "None"}, "pending/"},
		{job{Reason: "Priority"}, "pending/priority"},
		{job{Reason: "Resources"}, "pending/insufficient_resources"},
		{job{Reason: "AssocGrpGRES"}, "pending/account_limit"},
		{job{Reason: "QOSMaxGRESPerUser"}, "pending/qos_limit"},
		{job{Reason: "MaxGRESRunMinsPerUser"}, "pending/qos_limit"},
		{job{Reason: "QOSNotAllowed"}, "pending/not_allowed"},
		{job{Reason: "MaxPoweredUpNodes"}, "pending/nodes_unavailable"},
		{job{Reason: "PartitionTimeLimit"}, "pending/partition_limit"},
		{job{Reason: "PartitionDown"}, "pending/partition_down"},
		{job{Reason: "ReqNodeNotAvail, UnavailableNodes:a[1-2]"}, "pending/nodes_unavailable"},
		{job{Reason: "a plugin's | own words"}, "pending/other"},
		{job{Reason: "BeginTime"}, "pending/"},
		{job{Reason: "BeginTime", Eligible: later}, "held/begin_time"},
		{job{Reason: "BeginTime", Eligible: later, Restarts: 1}, "requeued/"},
		{job{Reason: "Dependency", Eligible: never}, "held/dependency"},
		{job{Reason: "DependencyNeverSatisfied", Eligible: never}, "held/dependency_failed"},
		{job{Reason: "JobHeldUser", Eligible: never, IsHeld: true}, "held/held_by_user"},
		{job{Reason: "job requeued in held state", IsHeld: true, Restarts: 1}, "held/held"},
		{job{State: "SPECIAL_EXIT"}, "held/held"},
		{job{State: "REQUEUE_HOLD", IsHeld: true}, "held/held"},
		{job{State: "EXPEDITING", Reason: "Priority", Start: later}, "pending/priority"},
		{job{State: "SIGNALING", Start: 2, Nodes: "a1"}, "running/"},
		{job{State: "STOPPED", Start: 2, Nodes: "a1"}, "suspended/"},
		{job{State: "STAGE_OUT", Start: 2, End: 3, Nodes: "a1"}, "completing/"},
		{job{State: "HOVERING", Start: 2, Nodes: "a1"}, "running/"},
		{job{State: "HOVERING", Reason: "Clouds"}, "pending/other"},
	}
	onNewSite(t, func(s *site) {
		jobs := []job{{ID: "1", State: "REVOKED", Submit: 1}}
		for i, c := range cases {
			c.ID, c.Submit, c.State = fmt.Sprint(100+i), 1, cmp.Or(c.State, "PENDING")
			jobs = append(jobs, c.job)
		}
		s.listAt(10, jobs...)
		for i, c := range cases {
			if got := s.job(fmt.Sprint(100 + i)); got.State+"/"+got.Reason != c.want {
				t.Errorf("%+v is %s/%s, and should be %s", c.job, got.State, got.Reason, c.want)
			}
		}
		s.WantAll(figures{"job.active": float64(len(cases))})
		testutil.WantEqual(t, s.job("111").Message, "a plugin's | own words")
		testutil.WantSentences(t, s.Why(), []string{"states.go"})
	})
}

func TestFreeTextNeitherHidesNorAddsAJob(t *testing.T) {
	onSite(t, func(s *site) {
		const likeARow = "2|RUNNING|1|1|1|1|cpu=9|a1|2|0|1|N/A|gpu|bob|normal|cv"
		odd := job{ID: "1", State: "PENDING", Submit: 1, Account: "a|b\n" + likeARow, Reason: "Priority"}
		s.listAt(10, odd, seven)
		s.WantAll(figures{"job.active": 2})
		testutil.WantEqual(t, s.job("1").Project, "a|b")
		s.wantNotes("not jobs")
	})
}
