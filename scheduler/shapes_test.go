package scheduler_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

func coresAndGPUs(cores, n int64) instrument.Resources {
	r := gpus(n)
	r.MilliCPU = cores * 1000
	return r
}

func TestAShapeNeedsAllItsResourcesOnOneNode(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("no cores", scheduler.Node{Pool: "a", Capacity: coresAndGPUs(64, 4), Allocated: testutil.Cores(63, 0)})
		s.NodeObserved("no GPUs", scheduler.Node{Pool: "a", Capacity: coresAndGPUs(60, 0)})
		s.NodeObserved("free", scheduler.Node{Pool: "b", Capacity: coresAndGPUs(64, 9)})
		s.NodeObserved("cordoned", scheduler.Node{Pool: "b", Capacity: coresAndGPUs(64, 8), Unschedulable: true})
		r.WantAll(figures{"shape.fits pool=a shape=half": 0, "shape.fits pool=b shape=half": 2})
		testutil.WantEqual(t, s.Fits(testutil.Cores(8, 0)), map[string]int64{"a": 7, "b": 8})
		testutil.WantEqual(t, s.Fits(testutil.Custom("fpga", 1)), map[string]int64{"a": 0, "b": 0})
	}, scheduler.WithShape("half", coresAndGPUs(8, 4)))
}

func TestANodeAtItsLimitOfJobsHasNothingFree(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("n", scheduler.Node{Capacity: gpus(8), MaxJobs: 3, Jobs: 1})
		s.JobObserved("a", job{State: "running", Node: "n", Resources: gpus(1)})
		s.JobObserved("b", job{Node: "n"})
		testutil.WantEqual(t, s.Fits(gpus(1)), map[string]int64{"": 1})
		r.WantAll(figures{"resource.free": 7})
		s.SetJobState("b", "running")
		testutil.WantEqual(t, s.Fits(gpus(1)), map[string]int64{"": 0})
		r.WantAll(figures{"resource.free": 0, "resource.largest_free": 0, "resource.capacity": 8})
	})
}

func TestUnavailableResourcesAndACapacityOfZeroShow(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("none", scheduler.Node{Pool: "none", Capacity: gpus(0)})
		s.NodeObserved("broken", scheduler.Node{Pool: "broken", Capacity: gpus(1), Unavailable: gpus(15)})
		r.WantAll(figures{
			"resource.capacity pool=none resource=gpu": 0, "resource.free pool=broken": 1,
			"resource.capacity pool=broken schedulable=false": 15, "node.registered schedulable=false": 0,
		})
	})
}

func TestBadShapesAndNodesAreRefused(t *testing.T) {
	for cause, options := range map[string][]scheduler.Option{
		`WithShape("a"): it has no resources`:     {scheduler.WithShape("a", gpus(0))},
		`WithShape("a"): the name is given twice`: {scheduler.WithShape("a", gpus(1)), scheduler.WithShape("a", gpus(2))},
		`WithShape("a"): an amount is negative`:   {scheduler.WithShape("a", gpus(-1))},
		`WithShape(""): the name is empty`:        {scheduler.WithShape("", gpus(1))},
	} {
		_, err := scheduler.New(instrument.NewRegistry(), states, options...)
		testutil.WantError(t, err, cause)
	}
	observing(t, func(r *testutil.Rig, s *set) {
		s.NodeObserved("n", scheduler.Node{Capacity: gpus(8)})
		r.WantIgnored("invalid_value",
			func() { s.NodeObserved("n", scheduler.Node{MaxJobs: -1}) },
			func() { s.NodeObserved("n", scheduler.Node{Jobs: -1}) },
			func() { s.NodeObserved("n", scheduler.Node{Unavailable: gpus(-1)}) },
			func() { testutil.WantEqual(t, s.Fits(gpus(0)), nil) },
			func() { testutil.WantEqual(t, s.Fits(gpus(-1)), nil) })
	})
}
