package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

// mixed records a job on two nodes, a stalled job with parts, and three jobs that wait.
func mixed(s *set) {
	s.NodeObserved("n-1", scheduler.Node{Pool: "h100", Capacity: gpus(8)})
	s.NodeObserved("n-2", scheduler.Node{Pool: "l4", Capacity: gpus(8)})
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	s.JobObserved("wide", job{Name: "ml/wide", Queue: "a", State: "running", Submitted: ago(time.Hour), Placed: ago(50 * time.Minute),
		Placements: []scheduler.Placement{{Node: "n-1", Resources: gpus(4)}, {Node: "n-2", Resources: gpus(1)}, {Node: "n-1", Resources: gpus(1)}}})
	s.JobObserved("stuck", job{Queue: "b", State: "running", Stall: "image_pull", Submitted: ago(49 * time.Hour), Placed: ago(48 * time.Hour)})
	s.PlacementObserved("stuck", "1", scheduler.Placement{Node: "n-2", Resources: gpus(2)})
	s.JobObserved("new", job{Queue: "a", Reason: "quota", Resources: gpus(2), Submitted: ago(time.Minute)})
	s.JobObserved("old", job{Queue: "a", Reason: "quota", Resources: gpus(3), Submitted: ago(time.Hour)})
	s.JobObserved("untried", job{Queue: "b", Resources: testutil.Cores(1, 0)})
}

func TestEachFilterOfAQuery(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		mixed(s)
		for want, query := range map[string]scheduler.Query{
			"[new wide]":           {IDs: []string{"wide", "gone", "new", "wide"}},
			"[wide]":               {Name: "ml/wide"},
			"[]":                   {Name: "wide"},
			"[new old]":            {Reason: "quota"},
			"[new old untried]":    {NoPool: true},
			"[stuck]":              {Reason: "image_pull"},
			"[untried]":            {Reason: "unspecified", State: "queued"},
			"[stuck wide]":         {Pool: "l4"},
			"[new old stuck wide]": {Resource: "gpu"},
		} {
			testutil.WantEqual(t, fmt.Sprint(ids(s.Jobs(query))), want)
		}
	})
}

func TestPagesOfJobsJoinUp(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		for i := range 9000 {
			s.JobObserved(fmt.Sprint(i), job{State: "running", Resources: gpus(int64(i % 7))})
		}
		query := scheduler.Query{OrderBy: scheduler.ByHeld("gpu")}
		all := ids(s.Jobs(query))
		for _, offset := range []int{0, 1, 50, 4321, 8950, 8990, 9000, 9001} {
			query.Offset, query.Limit = offset, 50
			page, total := s.Page(query)
			testutil.WantEqual(t, fmt.Sprint(ids(page)), fmt.Sprint(all[min(offset, 9000):min(offset+50, 9000)]))
			testutil.WantEqual(t, []int64{int64(total.Jobs), total.Holds.Custom["gpu"]}, []int64{9000, 26995})
		}
		testutil.WantEqual(t, len(s.Jobs(scheduler.Query{IDs: all[:1000]})), 1000)
	})
}

func TestTotals(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		mixed(s)
		totals := func(query scheduler.Query, per scheduler.Grouping) (all []string) {
			for _, t := range s.Totals(query, per) {
				all = append(all, fmt.Sprintf("%s: %d hold %d ask %d, first %s", t.Queue+t.Reason+t.Stall+t.Pool+t.Node, t.Jobs, t.Holds.Custom["gpu"], t.Pending.Custom["gpu"], t.First))
			}
			return all
		}
		testutil.WantEqual(t, totals(scheduler.Query{}, 0), []string{": 5 hold 8 ask 5, first old"})
		testutil.WantEqual(t, totals(scheduler.Query{State: "running"}, scheduler.PerPool), []string{"h100: 1 hold 5 ask 0, first wide", "l4: 2 hold 3 ask 0, first stuck"})
		testutil.WantEqual(t, totals(scheduler.Query{Stalled: true}, scheduler.PerNode), []string{"n-2: 1 hold 2 ask 0, first stuck"})
		testutil.WantEqual(t, totals(scheduler.Query{Waits: true}, scheduler.PerQueue|scheduler.PerState), []string{"aquota: 2 hold 0 ask 5, first old", "bunspecified: 1 hold 0 ask 0, first untried"})
	})
}

func TestTotalsAndQueriesKnowWhatIsMeasured(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		mixed(s)
		s.JobObserved("idle", job{State: "running", Node: "n-1", Resources: gpus(1), Placed: time.Now().Add(-time.Hour)})
		s.JobObserved("unknown", job{State: "running", Node: "n-1", Resources: gpus(1)})
		s.JobMeasured("wide", "gpu", scheduler.Use{Mean: 0.5, Peak: 1})
		for _, id := range []string{"idle", "stuck"} {
			s.JobMeasured(id, "gpu", scheduler.Use{IdleSince: time.Now().Add(-time.Hour)})
		}
		byPool := map[string]scheduler.Measured{}
		for _, total := range s.Totals(scheduler.Query{}, scheduler.PerPool) {
			byPool[total.Pool] = total.Use["gpu"]
		}
		testutil.WantEqual(t, byPool, map[string]scheduler.Measured{"": {}, "h100": {Allocated: 6, Busy: 2.5}, "l4": {Allocated: 3, Busy: 0.5}})
		testutil.WantEqual(t, fmt.Sprint(ids(s.Jobs(scheduler.Query{Measured: true}))), "[idle stuck wide]")
		testutil.WantEqual(t, fmt.Sprint(ids(s.Jobs(scheduler.Query{NotMeasured: true, State: "running"}))), "[unknown]")
		testutil.WantEqual(t, fmt.Sprint(ids(s.Jobs(scheduler.Query{Stalled: true, NotIdle: true}))), "[stuck]")
	})
}

func TestAQueryFindsThousandsOfMeasuredJobs(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		for i := range 4500 {
			if s.JobObserved(fmt.Sprint(i), job{State: "running", Resources: gpus(1)}); i%9 > 0 {
				s.JobMeasured(fmt.Sprint(i), "gpu", scheduler.Use{Mean: 1, Peak: 1})
			}
		}
		s.JobObserved("4500", job{State: "running", Resources: gpus(1)})
		s.JobMeasured("4500", "gpu", scheduler.Use{})
		testutil.WantEqual(t, s.Totals(scheduler.Query{Measured: true}, 0)[0].Use["gpu"], scheduler.Measured{Allocated: 4001, Busy: 4000})
	})
}

func TestWaitsOfLiveJobs(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		mixed(s)
		testutil.WantEqual(t, s.Waits(scheduler.Query{}), scheduler.Waits{Ongoing: []time.Duration{0, time.Minute, time.Hour}, Over: []time.Duration{10 * time.Minute}})
	})
}

func TestAJobKnowsItsLastRequeue(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		last := func(id string) string {
			j := s.Jobs(scheduler.Query{IDs: []string{id}})[0]
			if j.Requeued.IsZero() {
				return "never"
			}
			return fmt.Sprint(j.RequeueReason, " ", time.Since(j.Requeued))
		}
		s.JobObserved("history", job{Name: "h", Requeued: time.Now().Add(-time.Hour), RequeueReason: "node_failure"})
		testutil.WantEqual(t, last("history"), "node_failure 1h0m0s")

		s.JobObserved("seen", job{Name: "s", State: "running"})
		testutil.WantEqual(t, last("seen"), "never")
		time.Sleep(time.Minute)
		s.JobObserved("seen", job{Name: "s", State: "queued", Reason: "preempted"})
		time.Sleep(time.Minute)
		s.JobObserved("seen", job{Name: "s", State: "queued", Reason: "quota"})
		s.JobObserved("seen", job{Name: "s", State: "running"})
		testutil.WantEqual(t, last("seen"), "preempted 1m0s")

		s.JobRemoved("seen")
		s.JobSubmitted("seen", job{Name: "s"})
		testutil.WantEqual(t, last("seen"), "never")
	})
}
