package report_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

type job = scheduler.Job[string]

var start = time.Unix(1e9, 0)

func newSet() (*scheduler.Scheduler[string], report.Set) {
	states := scheduler.States[string]{Held: []string{"paused"}, Waiting: []string{"queued"}, Active: []string{"running"}}
	s := testutil.Must(scheduler.New(instrument.NewRegistry(), states, scheduler.WithAccounts()))
	s.SetTime(start)
	return s, report.Set{Scheduler: s}
}

func TestAClusterWithoutGPUsShowsEveryResource(t *testing.T) {
	s, set := newSet()
	s.SetQueueParent("a", "top")
	s.SetQueueParent("b", "top")
	s.QueueAdded("unused")
	s.JobObserved("1", job{Queue: "a", User: "u", Project: "x", State: "running", Resources: testutil.Cores(2, 1536)})
	s.JobObserved("2", job{Queue: "b", State: "paused"})
	s.JobObserved("3\x1b", job{Queue: "b", Submitted: start.Add(-50 * time.Hour), Resources: testutil.Cores(1, 0)})
	s.JobObserved("4", job{State: "running", Resources: testutil.Cores(1, 0)})
	s.SetAccountQuota(scheduler.Account{Project: "x"}, scheduler.Quota{Limit: testutil.Cores(8, 0)})
	testutil.WantEqual(t, report.Make(report.Options{Top: 5}, set).Tables(), `NEEDS ATTENTION  IN  WHAT        WHY          RESOURCES
job 3\x1b        b   waits 2d2h  unspecified  cpu=1

QUEUE   RESOURCE  HOLDS  ASKS FOR  RUNNING  HELD BACK  WAITING  OLDEST  WHY
(none)  cpu       1      0         1        -          0        -       -
top     cpu       2      1         1        1          1        2d2h    unspecified
        memory    1.5Gi  0
  a     cpu       2      0         1        -          0        -       -
        memory    1.5Gi  0
  b     cpu       0      1         0        1          1        2d2h    unspecified

QUOTA OF  PROJECT  RESOURCE  HOLDS  LIMIT
(any)     x        cpu       2      8
`)
	testutil.WantEqual(t, len(report.Make(report.Options{Queue: "top"}, set).Queues), 3)
	testutil.WantEqual(t, len(report.Make(report.Options{Queue: "b"}, set).Queues), 1)
}

func TestFitsAreByPoolAndTaints(t *testing.T) {
	s, set := newSet()
	for name, n := range map[string]scheduler.Node{
		"1": {Pool: "a", Capacity: testutil.Cores(4, 0)}, "2": {Pool: "a", Capacity: testutil.Cores(5, 0)},
		"3": {Pool: "a", Capacity: testutil.Cores(2, 0), Taints: []string{"spot"}}, "4": {Pool: "a", Taints: []string{"full"}},
		"5": {Pool: "b", Capacity: testutil.Cores(1, 0), Taints: []string{"spot"}},
	} {
		s.NodeObserved(name, n)
	}
	fits := report.Make(report.Options{Shapes: []report.Shape{testutil.Must(report.ParseShape("s:cpu=2"))}}, set).Fits
	testutil.WantEqual(t, fits, []report.Fit{{"s", "a", 4, []string{}}, {"s", "a", 1, []string{"spot"}}, {"s", "b", 0, []string{}}})
}

func TestAFurtherSetStandsUnderItsKey(t *testing.T) {
	_, first := newSet()
	_, second := newSet()
	second.Key = "more"
	testutil.WantEqual(t, string(testutil.Must(json.Marshal(report.Make(report.Options{}, first, second)))), `{"queues":[],"pools":[],"more":{"queues":[],"pools":[]}}`)
}

func TestQuantitiesAreThoseOfKubernetes(t *testing.T) {
	for text, want := range map[string]int64{
		"cpu=2": 2000, "cpu=500m": 500, "cpu = .1": 100, "cpu=1u": 1, "memory=64Gi": 64 << 30, "memory=1.5Ki": 1536, "memory=2G": 2e9,
		"memory=1e3": 1000, "memory=1E": 1e18, "memory=+5.": 5, "gpu=100m": 1, "memory=99Ei": math.MaxInt64,
	} {
		resource, _, _ := strings.Cut(text, "=")
		testutil.WantEqual(t, testutil.Must(report.ParseShape(text)).Requests[strings.TrimSpace(resource)], want)
	}
	for _, text := range []string{"cpu=", "cpu=-1", "memory=64GB", "cpu=1/2", "cpu=0x10", "cpu=1e999"} {
		_, err := report.ParseShape(text)
		testutil.WantError(t, err, "is not a quantity")
	}
}

func TestAParentSumsTheMeasurementsOfItsChildren(t *testing.T) {
	s, set := newSet()
	for queue, mean := range map[string]float64{"a": 0.25, "b": 0.5} {
		s.SetQueueParent(queue, "top")
		s.JobObserved(queue, job{Queue: queue, State: "running", Resources: gpus(4)})
		s.JobMeasured(queue, "gpu", scheduler.Use{Mean: mean, Peak: 1})
	}
	s.JobObserved("unknown", job{Queue: "a", State: "running", Resources: gpus(1)})
	top := report.Make(report.Options{}, set).Queues[0]
	testutil.WantEqual(t, []float64{top.Allocated["gpu"], top.Measured["gpu"], top.Busy["gpu"]}, []float64{9, 8, 3})
}
