package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

func gpus(n int64) instrument.Resources { return testutil.Custom("gpu", n) }

func explain(name string, set report.Set) *report.Explanation {
	set.Why.OneNode = true
	return testutil.Must(report.Explain(name, nil, report.Cluster{Sets: []report.Set{set}}))
}

func TestAQuotaIsBlamedOnlyIfTheJobWouldExceedIt(t *testing.T) {
	s, set := newSet()
	s.SetQueueQuota("ml", scheduler.Quota{Limit: gpus(8)})
	s.JobObserved("holder", job{Queue: "ml", State: "running", Resources: gpus(6)})
	for asks, want := range map[int64][2]bool{2: {false, false}, 3: {true, false}, 8: {true, false}, 9: {true, true}} {
		s.JobObserved("job", job{Queue: "ml", Resources: gpus(asks)})
		e := explain("job", set)
		if got := [2]bool{strings.Contains(e.Text(), "ml holds 6 gpu, with a limit of 8"), e.Never}; got != want {
			t.Errorf("for %d GPUs the answer is: %s", asks, e.Text())
		}
	}
}

func TestABrokenGPUDoesNotMakeAJobTooLargeForEver(t *testing.T) {
	s, set := newSet()
	s.NodeObserved("n-1", scheduler.Node{Capacity: gpus(7), Unavailable: gpus(1)})
	for asks, never := range map[int64]bool{8: false, 9: true} {
		s.JobObserved("job", job{Resources: gpus(asks)})
		testutil.WantEqual(t, explain("job", set).Never, never)
	}
}

func TestAnAnswerNamesTheClosestNodeAndTheIdleJobs(t *testing.T) {
	s, set := newSet()
	for _, j := range []job{{Name: "train", Node: "n-1", Resources: gpus(2)}, {Name: "notebook", Node: "n-2", Resources: gpus(4)}} {
		j.State, j.Placed = "running", start.Add(-2*time.Hour)
		s.NodeObserved(j.Node, scheduler.Node{Capacity: gpus(8)})
		s.JobObserved(j.Name, j)
	}
	s.JobMeasured("notebook", "gpu", scheduler.Use{IdleSince: start.Add(-time.Hour)})
	s.JobObserved("wide", job{Reason: "no_room", Resources: gpus(8), Submitted: start.Add(-time.Minute)})
	testutil.WantEqual(t, explain("wide", set).Text(), `wide has been waiting for 1m, because the scheduler reports "no room".
  Needs       8 gpu on one node
  Free        10 gpu on the 2 nodes that it may use, but fragmented: at most 6 on one node
  Closest     n-1 has 6 gpu free
              n-2 has 4 gpu free
  In the way  train holds 2 gpu on n-1
  Idle        notebook holds 4 gpu (idle for 1h)
`)
}

func TestAnAnswerBlamesNoJobOnANodeThatTakesNoJobs(t *testing.T) {
	s, set := newSet()
	for _, name := range []string{"open", "cordoned"} {
		s.NodeObserved(name, scheduler.Node{Capacity: gpus(8), Unschedulable: name == "cordoned"})
		s.JobObserved("on-"+name, job{State: "running", Node: name, Resources: gpus(8), Placed: start.Add(-2 * time.Hour)})
		s.JobMeasured("on-"+name, "gpu", scheduler.Use{IdleSince: start.Add(-time.Hour)})
	}
	s.JobObserved("wide", job{Reason: "no_room", Resources: gpus(8)})
	for _, set.Why.OneNode = range []bool{false, true} {
		text := testutil.Must(report.Explain("wide", nil, report.Cluster{Sets: []report.Set{set}})).Text()
		if !strings.Contains(text, "on-open holds 8 gpu") || strings.Contains(text, "on-cordoned") {
			t.Errorf("the answer is: %s", text)
		}
	}
}
