package scheduler_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

func ids(jobs []scheduler.JobInfo) (all []string) {
	for _, j := range jobs {
		all = append(all, j.ID)
	}
	return all
}

func TestAQueryFindsTheFirstOfManyJobs(t *testing.T) {
	const jobs = 20_000 // enough to be read in turns
	observing(t, func(_ *testutil.Rig, s *set) {
		s.SetQueueParent("q1", "above")
		for i := range jobs {
			s.JobObserved(fmt.Sprint(i), job{Queue: fmt.Sprint("q", i%2), State: []string{"queued", "running"}[i/2%2], Resources: gpus(int64(i)), Submitted: after(time.Second)})
		}
		testutil.WantEqual(t, len(s.Jobs(scheduler.Query{})), jobs)
		testutil.WantEqual(t, ids(s.Jobs(scheduler.Query{Limit: 3})), []string{"0", "1", "10"})
		testutil.WantEqual(t, ids(s.Jobs(scheduler.Query{Queue: "above", OrderBy: scheduler.ByWait, Limit: 3})), []string{"1", "5", "9"})
		testutil.WantEqual(t, ids(s.Jobs(scheduler.Query{Queue: "q0", OrderBy: scheduler.ByHeld("gpu"), Limit: 2})), []string{"19998", "19994"})
		testutil.WantEqual(t, s.Oldest("q0", 2)[1].ID, "4")
		testutil.WantEqual(t, len(s.Oldest("above", 2)), 0)
		testutil.WantEqual(t, s.Snapshot().Queues["q1"].Under, "above")
		testutil.WantEqual(t, s.Now().Sub(s.Oldest("", 1)[0].Since), (jobs-1)*time.Second)
		testutil.WantEqual(t, len(s.Jobs(scheduler.Query{Queue: "unknown"})), 0)
	})
}

func TestAQueryHasEachJobThatStaysOnce(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, states))
	for i := range 5000 {
		s.JobObserved(fmt.Sprint("stays-", i), job{})
	}
	var recording sync.WaitGroup
	recording.Go(func() {
		for i := range 20_000 { // the ledger grows, splits and shrinks
			s.JobObserved(fmt.Sprint(i), job{})
			s.JobForgotten(fmt.Sprint(i-5000), "done")
		}
	})
	for range 5 {
		testutil.WantEqual(t, len(s.Jobs(scheduler.Query{Search: "STAYS"})), 5000)
	}
	recording.Wait()
}

func TestAQueryGoesByRealNames(t *testing.T) {
	testutil.Errors(t) // of folding
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithAccounts()))
		for i := range 10 {
			name := fmt.Sprint(i)
			s.JobObserved(name, job{Queue: name, User: name, Priority: name, Pool: name, State: "running", Resources: testutil.Custom(name, 1)})
		}
		s.PlacementObserved("0", "part", scheduler.Placement{Pool: "9"})
		found := s.Jobs(scheduler.Query{Queue: "9", User: "9", Priority: "9"})
		testutil.WantEqual(t, found[0].Holds, testutil.Custom("9", 1))
		testutil.WantEqual(t, ids(s.Jobs(scheduler.Query{Pool: "9"})), []string{"0", "9"})
	}, instrument.WithSeriesLimit(3))
}

func TestNamesAndMessagesAreBounded(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		s.JobObserved("j", job{Name: "\xff" + strings.Repeat("é", 1000), Message: strings.Repeat("€", 1000)})
		j := s.Jobs(scheduler.Query{})[0]
		testutil.WantEqual(t, [2]int{len(j.Name), len(j.Message)}, [2]int{255, 1023})
		testutil.WantEqual(t, utf8.ValidString(j.Name+j.Message), true)
	})
}

func TestAHeldJobSaysWhyAndSinceWhen(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobObserved("j", job{Resources: oneCore})
		held := after(time.Minute)
		for _, reason := range []string{"by_user", "dependency"} {
			s.JobObserved("j", job{State: "suspended", Reason: reason, Resources: oneCore})
			time.Sleep(time.Minute)
		}
		j := s.Jobs(scheduler.Query{Classes: []scheduler.Class{scheduler.ClassHeld}})[0]
		testutil.WantEqual(t, fmt.Sprint(j.Reason, j.Since.Unix(), j.Pending), fmt.Sprint("dependency", held.Unix(), oneCore))
		r.WantAll(figures{"job.waiting": 0, "cpu.pending": 0})
	})
}

func TestARepeatedRequeueKeepsItsReason(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		j := job{Name: "train", State: "running", Placed: time.Now()}
		s.JobObserved("j", j)
		j.State, j.Requeued, j.RequeueReason = "queued", after(time.Minute), "preempted"
		s.JobObserved("j", j)
		j.State, j.Placed, j.RequeueReason = "running", after(time.Minute), ""
		s.JobObserved("j", j)
		got := s.Jobs(scheduler.Query{})[0]
		testutil.WantEqual(t, fmt.Sprint(got.RequeueReason, got.Requeued.Unix()), fmt.Sprint("preempted", j.Requeued.Unix()))
	})
}

func TestNodesSayWhatIsFreeAndWhatIsWrong(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		for i := range 600 { // enough to be read in turns
			s.NodeObserved(fmt.Sprint("gpu-", i), scheduler.Node{Capacity: gpus(int64(i))})
		}
		s.NodeObserved("GPU-599", scheduler.Node{Capacity: gpus(1000), Unschedulable: true, Reason: "draining", Taints: []string{"spot"}})
		s.JobObserved("j", job{State: "running", Node: "gpu-599", Resources: gpus(500)})
		s.JobObserved("k", job{State: "running", Node: "never observed"})
		testutil.WantEqual(t, len(s.Nodes(scheduler.NodeQuery{})), 601)
		testutil.WantEqual(t, s.Nodes(scheduler.NodeQuery{MostFree: "gpu", Limit: 1})[0].Name, "gpu-598")
		found := s.Nodes(scheduler.NodeQuery{Search: "gpu-599", Shape: gpus(10)})
		testutil.WantEqual(t, fmt.Sprint(len(found), found[0].Reason, found[0].Free, found[1].Free), fmt.Sprint(2, "draining", gpus(0), gpus(99)))
		testutil.WantEqual(t, fmt.Sprint(found[0].Taints, found[0].Fits, found[1].Fits), "[spot] 0 9")
	})
}

func TestJobsNodesAndSnapshotsMarshalToJSON(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		j := gang()
		j.Name, j.User, j.Project, j.Message = "train", "a&b=c", "x", "fine"
		s.JobObserved("j", j)
		s.NodeObserved("n-1", scheduler.Node{Pool: "h100", Capacity: gpus(8)})
		s.SetAccountQuota(scheduler.Account{Project: "x"}, scheduler.Quota{Limit: gpus(16)})
		s.RecordAttempt(t.Context(), time.Second, scheduler.ResultPlaced)

		wantRoundTrip(t, s.Snapshot(), `"project=x":{`, `"placed":{`)
		wantRoundTrip(t, s.Nodes(scheduler.NodeQuery{}), `"name":"n-1","pool":"h100"`)
		wantRoundTrip(t, s.Jobs(scheduler.Query{}), `"id":"j","name":"train","queue":"ml"`, `"state":"running","class":"active","reason":"","message":"fine"`)
	}, scheduler.WithAccounts(), scheduler.WithRunOutcomes())
}

func wantRoundTrip[T any](t *testing.T, value T, parts ...string) {
	t.Helper()
	text := testutil.Must(json.Marshal(value))
	var back T
	if err := json.Unmarshal(text, &back); err != nil {
		t.Error(err)
	}
	testutil.WantEqual(t, string(testutil.Must(json.Marshal(back))), string(text))
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

func TestASnapshotInTurnsIsCoherent(t *testing.T) {
	const jobs = 600
	for name, change := range map[string]func(s *scheduler.Scheduler[string], i, round int){
		"accounts begin and end": func(s *scheduler.Scheduler[string], i, round int) {
			id := fmt.Sprint(i)
			s.JobObserved(id, job{Queue: fmt.Sprint((i*7 + round) % 20), User: id, State: "running", Resources: oneCore})
			s.PlacementObserved(id, "part", scheduler.Placement{Pool: fmt.Sprint(round % 2), Resources: gpus(1)})
		},
		"accounts stay": func(s *scheduler.Scheduler[string], i, round int) {
			id, resources := fmt.Sprint(i), gpus(int64(1+round))
			resources.MilliCPU = 1000
			if s.JobObserved(id, job{Queue: fmt.Sprint(i % 20), User: id, State: "running", Resources: resources}); i%2 == 0 {
				s.PlacementObserved(id, "part", scheduler.Placement{Resources: gpus(int64(1 + round))})
			}
		},
	} {
		for _, limit := range []int{100_000, 3000} {
			t.Run(fmt.Sprint(name, ", in ", limit, " series"), func(t *testing.T) {
				s := testutil.Must(scheduler.New(testutil.NewRig(t, instrument.WithSeriesLimit(limit)).Registry, states, scheduler.WithAccounts()))
				s.SetAccountQuota(scheduler.Account{}, scheduler.Quota{Limit: oneCore})
				for i := range jobs {
					change(s, i, 0)
				}
				var reading sync.WaitGroup
				var isOver atomic.Bool
				reading.Go(func() {
					for i := 0; !isOver.Load() && i < 1_000_000; i++ {
						change(s, i%jobs, 1+i/jobs%2)
					}
				})
				reading.Go(func() { wantCoherent(t, s, jobs) })
				wantCoherent(t, s, jobs)
				wantCoherent(t, s, jobs) // mostly without the other reader
				isOver.Store(true)
				reading.Wait()
			})
		}
	}
}

func TestASnapshotHasWhatChangesBeforeItsLastTurn(t *testing.T) {
	part := scheduler.Placement{Pool: "p", Resources: gpus(2)}
	for name, change := range map[string]func(*set){
		"a job is resized":      func(s *set) { s.SetJobResources("a", gpus(3)) },
		"a job is measured":     func(s *set) { s.JobMeasured("a", "gpu", use{Mean: 0.5, Peak: 1}) },
		"a job is requeued":     func(s *set) { s.SetJobState("a", "queued") },
		"a part is added":       func(s *set) { s.PlacementObserved("a", "third", part) },
		"a part ends":           func(s *set) { s.PlacementEnded("a", "first", "done") },
		"a queue gets a parent": func(s *set) { s.SetQueueParent("q", "root") },
		"a quota is set":        func(s *set) { s.SetAccountQuota(scheduler.Account{User: "u"}, scheduler.Quota{Limit: gpus(9)}) },
	} {
		t.Run(name, func(t *testing.T) {
			runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
				j := holding(1)
				j.Stall = "stuck"
				s.JobObserved("a", j)
				s.PlacementObserved("a", "first", part)
				s.PlacementObserved("a", "second", part)
				s.SetAccountQuota(scheduler.Account{Queue: "root"}, scheduler.Quota{Limit: gpus(9)})
				got, want := scheduler.SnapshotAround(s, func() { change(s) })
				testutil.WantEqual(t, got.Accounts, want.Accounts)
				testutil.WantEqual(t, got.Queues, want.Queues)
			})
		})
	}
}

func TestASnapshotHasAnyChangesBeforeItsLastTurn(t *testing.T) {
	for seed := range uint64(10) {
		runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
			random := rand.New(rand.NewPCG(seed, 1))
			s.SetAccountQuota(scheduler.Account{User: "0"}, scheduler.Quota{Limit: gpus(9)})
			for i := 0; i < 200 && !t.Failed(); i++ {
				began := time.Now()
				got, want := scheduler.SnapshotAround(s, func() { changeAtRandom(s, random) })
				if time.Since(began) == 0 { // an account's oldest wait is as of the turn that read it
					testutil.WantEqual(t, got.Accounts, want.Accounts)
				}
				testutil.WantEqual(t, got.Queues, want.Queues)
			}
		}, scheduler.WithIdleAfter(time.Minute))
	}
}

// wantCoherent checks that the accounts of some snapshots add up to their queues and their quota.
func wantCoherent(t *testing.T, s *scheduler.Scheduler[string], cores int64) {
	for range testutil.Fewer(3) {
		snapshot, inAccounts, gpus := s.Snapshot(), map[string]int64{}, int64(0)
		for account, a := range snapshot.Accounts {
			inAccounts[account.Queue] += a.Allocated.MilliCPU + a.Allocated.Custom["gpu"]
		}
		for name, q := range snapshot.Queues {
			testutil.WantEqual(t, inAccounts[name], q.Allocated.MilliCPU+q.Allocated.Custom["gpu"])
			gpus += q.Allocated.Custom["gpu"]
		}
		used := snapshot.Accounts[scheduler.Account{}].QuotaUsed
		testutil.WantEqual(t, [2]int64{used.MilliCPU, used.Custom["gpu"]}, [2]int64{cores * 1000, gpus})
	}
}
