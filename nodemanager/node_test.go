package nodemanager_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	nm "github.com/clustermeter/clustermeter/nodemanager"
)

// YARN's own scenario tables run under YARN's names, in exporters/legacy.

type figures = map[string]float64

func run(t *testing.T, test func(*testutil.Rig, *nm.Node)) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.node."
		test(r, testutil.Must(nm.New(r.Registry, "n")))
	})
}

func TestCustomResourceFollowsAResize(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		const gpu = "yarn.io/gpu"
		want := func(allocated, available float64) {
			r.WantAll(figures{"resource.allocated node=n resource=" + gpu: allocated, "resource.available resource=" + gpu: available})
		}
		n.SetCapacity(testutil.Custom(gpu, 8))
		want(0, 8)
		n.ContainerAccepted("c", nm.Container{Resources: testutil.Custom(gpu, 2)})
		want(2, 6)
		n.ContainerUpdated("c", nm.Container{Resources: testutil.Custom(gpu, 3)})
		want(3, 5)
		n.ContainerEnded("c", nm.OutcomeSucceeded)
		want(0, 8)
	})
}

func TestSeveralCustomResources(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		each := testutil.Cores(4, 4096)
		each.Custom = map[string]int64{"one": 15360, "two": 20480}
		ids := []string{"a", "b", "c", "d", "e"}
		for _, id := range ids {
			n.ContainerAccepted(id, nm.Container{Resources: each})
		}
		r.WantAll(figures{
			"container.active": 5, "memory.allocated": 20480 << 20, "cpu.allocated": 20,
			"resource.allocated resource=one": 76800, "resource.allocated resource=two": 102400,
		})
		for _, id := range ids {
			n.ContainerEnded(id, nm.OutcomeSucceeded)
		}
		n.SetCapacity(instrument.Resources{MilliCPU: 4000, Memory: 1024 << 20, Custom: map[string]int64{"one": 5120, "two": 6144}})
		r.WantAll(figures{
			"resource.allocated": 0, "container.launched": 5, "container.ended": 5,
			"cpu.available": 4, "memory.available": 1024 << 20, "resource.available resource=one": 5120, "resource.available resource=two": 6144,
		})
	})
}

func TestCapacityIsAbsoluteAndAvailableMayBeNegative(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		n.SetCapacity(instrument.Resources{MilliCPU: 4000, Memory: 8 << 30, Disk: 10, Custom: map[string]int64{"gpu": 1}})
		n.ContainerAccepted("c", nm.Container{Resources: testutil.Cores(3, 512)})
		n.SetCapacity(testutil.Cores(2, 8192))
		n.SetCapacity(testutil.Cores(2, 8192))
		r.WantAll(figures{"cpu.capacity": 2, "cpu.available": -1, "memory.available": 7680 << 20, "disk.capacity": 0, "resource.capacity": 0})
	})
}

func TestEveryStateCanEndInEveryWay(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		for state := nm.StateInitializing; state <= nm.StateReinitializing; state++ {
			for outcome := nm.OutcomeSucceeded; outcome <= nm.OutcomeKilled; outcome++ {
				n.ContainerAccepted("c", nm.Container{Resources: testutil.Cores(1, 1)})
				n.SetContainerState("c", state)
				r.WantAll(figures{"container.active state=" + state.String(): 1, "container.active": 1, "cpu.allocated": 1})
				n.ContainerEnded("c", outcome)
				r.WantAll(figures{"container.active state=running": 0, "container.active": 0, "cpu.allocated": 0})
			}
		}
		r.WantAll(figures{"container.launched": 15, "container.ended": 15, "container.ended outcome=killed": 5})
	})
}

func TestPromotionMovesTheContainerAndKeepsItsState(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		n.ContainerAccepted("c", nm.Container{State: nm.StateRunning, Resources: testutil.Cores(1, 0), Opportunistic: true})
		r.WantAll(figures{"container.active opportunistic=true state=running": 1, "cpu.allocated opportunistic=true": 1})
		n.ContainerUpdated("c", nm.Container{Resources: testutil.Cores(2, 0)})
		r.WantAll(figures{
			"container.active opportunistic=false state=running": 1, "container.active opportunistic=true": 0,
			"cpu.allocated opportunistic=false": 2, "cpu.allocated opportunistic=true": 0,
		})
		n.ContainerRolledBack("c")
		r.WantAll(figures{"container.rollbacks": 1, "container.active state=reinitializing": 1, "container.launched": 1})
	})
}

func TestRecoveryAndSyncCountNothing(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		c := nm.Container{State: nm.StateRunning, Resources: testutil.Cores(1, 1024)}
		n.ContainerRecovered("a", c)
		n.ContainerRecovered("a", c)
		n.ApplicationRecovered("app")
		n.ApplicationStarted("other")
		r.WantAll(figures{"container.active": 1, "cpu.allocated": 1, "application.active": 2})
		n.SyncContainers(maps.All(map[string]nm.Container{"b": c, "c": c}))
		n.SyncApplications(slices.Values([]string{"app"}))
		n.ApplicationEnded("app")
		r.WantAll(figures{"container.active": 2, "cpu.allocated": 2, "application.active": 0, "container.launched": 0, "container.ended": 0})
	})
}

func TestUnavailableReadingIsNoDataPoint(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		r.Collect().WantAbsent("cluster.node.cpu.usage")
		n.SetUsage(nm.ContainerMemory, 3<<30)
		for _, bad := range []float64{-1, math.NaN(), math.Inf(1), math.Inf(-1)} {
			n.SetUsage(nm.NodeCPU, 2.5)
			r.WantAll(figures{"cpu.usage": 2.5, "container.memory.usage": 3 << 30})
			n.SetUsage(nm.NodeCPU, bad)
			r.Collect().WantAbsent("cluster.node.cpu.usage")
		}
		n.Close()
		r.WantAll(figures{"container.memory.usage": 0})
		testutil.Must(nm.New(r.Registry, "n"))
		r.Collect().WantAbsent("cluster.node.container.memory.usage")
	})
}

func TestStorageAndDurations(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		r.Collect().WantAbsent("cluster.node.cache.size_before_cleanup")
		n.SetDirectories(nm.DirectoryLocal, nm.Directories{Bad: 1, Total: 400, Usable: 100})
		n.SetDirectories(nm.DirectoryLog, nm.Directories{Bad: 2})
		n.CacheMiss(1000)
		n.CacheHit(500)
		n.CacheHit(1)
		n.CacheCleaned(nm.Cleanup{SizeBefore: 900, PublicDeleted: 10, PrivateDeleted: 20})
		n.CacheCleaned(nm.Cleanup{SizeBefore: 800, PublicDeleted: 1})
		n.RecordLaunch(t.Context(), 10*time.Millisecond)
		n.RecordLaunch(t.Context(), 30*time.Millisecond)
		n.RecordLocalization(t.Context(), time.Minute)
		n.RecordMonitorPass(t.Context(), 200*time.Millisecond)
		r.WantAll(figures{
			"directory.bad": 3, "directory.utilization": 0.75, "cache.lookups result=hit": 2, "cache.localized result=hit": 501,
			"cache.localized result=miss": 1000, "cache.deleted visibility=public": 11, "cache.deleted": 31, "cache.size_before_cleanup": 800,
		})
		e := r.Collect()
		e.WantAbsent("cluster.node.directory.utilization type=log")
		e.WantDurations("cluster.node.container.launch.duration node=n", 2, 0.04)
		e.WantDurations("cluster.node.container.localization.duration", 1, 60)
		e.WantDurations("cluster.node.monitor.duration", 1, 0.2)
	})
}

func TestCallsThatMakeNoSense(t *testing.T) {
	run(t, func(r *testutil.Rig, n *nm.Node) {
		accept := func() { n.ContainerAccepted("c", nm.Container{Resources: testutil.Cores(1, 1), Opportunistic: true}) }
		accept()
		n.CacheHit(1)
		r.WantIgnored("duplicate_id", accept)
		r.WantIgnored("unknown_id",
			func() { n.ContainerEnded("from before a restart", nm.OutcomeSucceeded) },
			func() { n.SetContainerState("x", nm.StateRunning) },
			func() { n.ContainerRolledBack("x") },
			func() { n.ApplicationEnded("x") })
		r.WantIgnored("invalid_value",
			func() { n.ContainerEnded("c", 0) },
			func() { n.SetContainerState("c", 6) },
			func() { n.ContainerUpdated("c", nm.Container{Resources: testutil.Cores(0, -1)}) },
			func() { n.SetCapacity(testutil.Cores(-1, 0)) },
			func() { n.SetUsage(0, 1) },
			func() { n.SetDirectories(nm.DirectoryLog, nm.Directories{Total: 1, Usable: 2}) },
			func() { n.CacheHit(-1) },
			func() { n.CacheHit(math.MaxInt64) },
			func() { n.CacheCleaned(nm.Cleanup{PublicDeleted: -1}) },
			func() { n.RecordLaunch(t.Context(), -1) })
		for _, set := range []*nm.Node{nil, {}, n} {
			testutil.CallAll(set)
		}
	})
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	n := testutil.Must(nm.New(testutil.NewRig(t).Registry, "n"))
	gpu := testutil.Custom("gpu", 1)
	testutil.WantNoAllocs(t, func() {
		n.SetCapacity(gpu)
		n.ContainerAccepted("c", nm.Container{Resources: gpu, Opportunistic: true})
		n.SetContainerState("c", nm.StateRunning)
		n.ContainerUpdated("c", nm.Container{Resources: testutil.Cores(1, 1)})
		n.ContainerEnded("c", nm.OutcomeSucceeded)
		n.RecordLaunch(context.Background(), time.Second)
		n.SetUsage(nm.NodeCPU, 1)
		n.CacheHit(1)
	})
}
