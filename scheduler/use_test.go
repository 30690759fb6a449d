package scheduler_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

type use = scheduler.Use

func runMeasured(t *testing.T, test func(*testing.T, *testutil.Rig, *set), options ...scheduler.Option) {
	t.Helper()
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		test(t, r, testutil.Must(scheduler.New(r.Registry, states, append(options, scheduler.WithAccounts())...)))
	})
}

func holding(n int64) job { return job{Queue: "q", User: "u", State: "running", Resources: gpus(n)} }

// measureFor measures the job "a" each minute, at the start and at the end too.
func measureFor(s *set, minutes int, u use) {
	s.JobMeasured("a", "gpu", u)
	for range minutes {
		time.Sleep(time.Minute)
		s.JobMeasured("a", "gpu", u)
	}
}

func TestAMeasurementLastsFiveMinutes(t *testing.T) {
	runMeasured(t, func(t *testing.T, r *testutil.Rig, s *set) {
		s.JobObserved("a", holding(8))
		s.JobObserved("unmeasured", holding(2))
		r.Collect().WantAbsent("cluster.scheduler.resource.measured")

		s.JobMeasured("a", "gpu", use{Mean: 0.25, Peak: 1})
		time.Sleep(5*time.Minute - time.Second)
		s.JobObserved("a", holding(4))
		r.WantAll(figures{"resource.allocated": 6, "resource.measured queue=q": 4, "resource.busy": 1, "account.resource.measured user=u": 4, "account.resource.busy": 1})
		testutil.WantEqual(t, s.Snapshot().Queues["q"].Use["gpu"], scheduler.Measured{Allocated: 4, Busy: 1})
		testutil.WantEqual(t, s.Jobs(scheduler.Query{})[0].Use["gpu"], use{Mean: 0.25, Peak: 1})

		time.Sleep(time.Second)
		testutil.WantEqual(t, len(s.Jobs(scheduler.Query{})[0].Use), 0)
		r.WantAll(figures{"resource.measured": 0, "resource.busy": 0, "account.resource.measured": 0})
	})
}

func TestHoldersAreTheJobsThatCanBeMeasured(t *testing.T) {
	runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
		j := holding(8)
		j.Name, j.Node, j.Placed = "train", "n-1", time.Now().Add(-time.Hour)
		s.JobObserved("a", j)
		s.JobObserved("waits", job{State: "queued", Resources: gpus(1)})
		s.JobObserved("without", holding(0))
		for _, isMeasured := range []bool{false, true} {
			found := s.Holders("gpu")
			testutil.WantEqual(t, found[0].Since.Equal(j.Placed), true)
			testutil.WantEqual(t, found, []scheduler.Holder{{ID: "a", Name: "train", Since: found[0].Since, Held: 8, Nodes: []string{"n-1"}, IsMeasured: isMeasured}})
			s.JobMeasured("a", "gpu", use{})
		}
	})
}

func TestAMeasurementEndsWithItsRun(t *testing.T) {
	for name, end := range map[string]func(*set){
		"requeued": func(s *set) { s.SetJobState("a", "queued"); s.SetJobState("a", "running") },
		"requeued, unseen": func(s *set) {
			j := holding(1)
			j.Requeued, j.Placed = time.Now().Add(-time.Second), time.Now()
			s.JobObserved("a", j)
		},
		"removed":         func(s *set) { s.JobRemoved("a"); s.JobObserved("a", holding(1)) },
		"ended":           func(s *set) { s.SetJobState("a", "done"); s.JobSubmitted("a", holding(1)) },
		"without its GPU": func(s *set) { s.SetJobResources("a", oneCore) },
	} {
		t.Run(name, func(t *testing.T) {
			runMeasured(t, func(_ *testing.T, r *testutil.Rig, s *set) {
				s.JobObserved("a", holding(1))
				measureFor(s, 30, use{})
				r.WantAll(figures{"job.stalled reason=idle": 1, "resource.measured": 1})
				end(s)
				r.WantAll(figures{"job.stalled": 0, "resource.measured": 0, "job.active state=running": 1})
			})
		})
	}
}

func TestAJobIsIdleAfterHalfAnHourWithoutWork(t *testing.T) {
	runMeasured(t, func(t *testing.T, r *testutil.Rig, s *set) {
		stall := func() string { return s.Jobs(scheduler.Query{})[0].Stall }
		s.JobObserved("a", holding(8))
		measureFor(s, 29, use{})
		s.JobMeasured("a", "gpu", use{Peak: 0.01})
		began := time.Now()
		measureFor(s, 29, use{Peak: 0.009})
		testutil.WantEqual(t, stall(), "")
		time.Sleep(time.Minute)
		s.JobObserved("a", holding(8))
		r.WantAll(figures{"job.stalled reason=idle": 1, "resource.stalled reason=idle": 8})
		testutil.WantEqual(t, s.Jobs(scheduler.Query{Stalled: true})[0].Use["gpu"].IdleSince.Equal(began), true)

		crashing := holding(8)
		crashing.Stall = "crash_loop"
		s.JobObserved("a", crashing)
		s.JobMeasured("a", "gpu", use{})
		r.WantAll(figures{"job.stalled reason=idle": 0, "job.stalled reason=crash_loop": 1})
		s.JobObserved("a", holding(8))
		testutil.WantEqual(t, stall(), "idle")

		s.JobMeasured("a", "gpu", use{Mean: 0.1, Peak: 0.8})
		testutil.WantEqual(t, stall(), "")
	})
}

func TestWhatIsNotMeasuredIsNeverIdle(t *testing.T) {
	runMeasured(t, func(_ *testing.T, r *testutil.Rig, s *set) {
		s.JobObserved("a", holding(1))
		measureFor(s, 10, use{})
		r.WantAll(figures{"job.stalled": 1})
		time.Sleep(5 * time.Minute) // and nothing reads the set meanwhile
		measureFor(s, 9, use{})
		r.WantAll(figures{"job.stalled": 0})
		time.Sleep(5 * time.Minute)
		r.WantAll(figures{"job.stalled": 0})
	}, scheduler.WithIdleAfter(10*time.Minute))
}

func TestAJobWithOneBusyResourceIsNotIdle(t *testing.T) {
	runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
		j := holding(1)
		j.Resources.Custom["fpga"], j.Placed = 1, time.Now().Add(-time.Hour)
		s.JobObserved("a", j)
		s.JobMeasured("a", "fpga", use{Mean: 1, Peak: 1})
		s.JobMeasured("a", "gpu", use{IdleSince: j.Placed})
		testutil.WantEqual(t, s.Jobs(scheduler.Query{})[0].Stall, "")
	})
}

func TestAHostsHistoryDatesIdlenessWithinTheRun(t *testing.T) {
	runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
		for ran, want := range map[time.Duration]string{time.Hour: "idle", 29 * time.Minute: ""} {
			j, id := holding(1), ran.String()
			j.Placed = time.Now().Add(-ran)
			s.JobObserved(id, j)
			s.JobMeasured(id, "gpu", use{IdleSince: time.Now().Add(-2 * time.Hour)})
			got := s.Jobs(scheduler.Query{IDs: []string{id}})[0]
			testutil.WantEqual(t, got.Stall, want)
			testutil.WantEqual(t, time.Since(got.Use["gpu"].IdleSince), ran)
		}
	})
}

func TestAnInvalidMeasurementChangesNothing(t *testing.T) {
	runMeasured(t, func(t *testing.T, r *testutil.Rig, s *set) {
		j := holding(1)
		j.Resources.MilliCPU = 1000
		s.JobObserved("a", j)
		s.JobObserved("waits", job{Queue: "q", Resources: gpus(1)})
		s.JobMeasured("a", "gpu", use{Mean: 0.5, Peak: 1})
		measure := func(id, resource string, u use) func() { return func() { s.JobMeasured(id, resource, u) } }
		r.WantIgnored("unknown_id", measure("b", "gpu", use{}))
		r.WantIgnored("invalid_value", measure("waits", "gpu", use{}), measure("a", "fpga", use{}), measure("a", "cpu", use{}),
			measure("a", "gpu", use{Mean: -1}), measure("a", "gpu", use{Peak: 100}), measure("a", "gpu", use{Mean: 1}), measure("a", "gpu", use{Peak: math.NaN()}))
		r.WantAll(figures{"resource.measured": 1, "resource.busy": 0.5})
		_, err := scheduler.New(r.Registry, states, scheduler.WithIdleAfter(0))
		testutil.WantEqual(t, err != nil, true)
	})
}

func TestMeasuringDoesNotAllocate(t *testing.T) {
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, states, scheduler.WithAccounts()))
	s.JobObserved("a", holding(1))
	testutil.WantNoAllocs(t, func() { s.JobMeasured("a", "gpu", use{Mean: 0.5, Peak: 1}) })
}

func TestTheMeasuredLevelsAreThoseOfTheJobs(t *testing.T) {
	for seed := range uint64(10) {
		runMeasured(t, func(t *testing.T, _ *testutil.Rig, s *set) {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 200 {
				changeAtRandom(s, random)
				var ofJobs, ofQueues, ofAccounts scheduler.Measured
				for _, j := range s.Jobs(scheduler.Query{}) {
					if u, ok := j.Use["gpu"]; ok {
						ofJobs = scheduler.Measured{Allocated: ofJobs.Allocated + j.Holds.Custom["gpu"], Busy: ofJobs.Busy + u.Mean*float64(j.Holds.Custom["gpu"])}
					}
				}
				snapshot := s.Snapshot()
				for _, q := range snapshot.Queues {
					ofQueues = scheduler.Measured{Allocated: ofQueues.Allocated + q.Use["gpu"].Allocated, Busy: ofQueues.Busy + q.Use["gpu"].Busy}
				}
				for _, a := range snapshot.Accounts {
					ofAccounts = scheduler.Measured{Allocated: ofAccounts.Allocated + a.Use["gpu"].Allocated, Busy: ofAccounts.Busy + a.Use["gpu"].Busy}
				}
				if ofQueues != ofJobs || ofAccounts != ofJobs {
					t.Fatalf("history %d: the jobs have %v, the queues %v and the accounts %v", seed, ofJobs, ofQueues, ofAccounts)
				}
			}
		}, scheduler.WithIdleAfter(time.Minute))
	}
}

func changeAtRandom(s *set, random *rand.Rand) {
	pick := func(n int) string { return fmt.Sprint(random.IntN(n)) }
	id, place := pick(3), scheduler.Placement{Pool: pick(2), Resources: gpus(random.Int64N(3))}
	switch random.IntN(10) {
	case 0, 1:
		j := job{Queue: pick(2), User: pick(2), State: "running", Resources: gpus(random.Int64N(3)), Stall: []string{"", "", "stuck"}[random.IntN(3)]}
		if random.IntN(3) == 0 {
			j.Placements = []scheduler.Placement{place, {Resources: gpus(1)}}
		}
		s.JobObserved(id, j)
	case 2:
		s.SetJobState(id, []string{"queued", "running", "running"}[random.IntN(3)])
	case 3:
		s.PlacementObserved(id, pick(2), place)
	case 4:
		s.PlacementEnded(id, pick(2), "done")
	case 5:
		time.Sleep(time.Duration(random.IntN(150)) * time.Second)
	case 6:
		[]func(string){s.JobRemoved, func(id string) { s.SetJobQueue(id, "other") }}[random.IntN(2)](id)
	default:
		mean := float64(random.IntN(3)) / 4
		s.JobMeasured(id, "gpu", use{Mean: mean, Peak: mean})
	}
}
