package legacy_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/exporters/legacy"
	"github.com/clustermeter/clustermeter/internal/testutil"
	nm "github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/nodemanager/events"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/service"
)

// The events and the values here follow those of Hadoop's own tests.

// yarn returns a node, and a check of its bean against a row of values.
func yarn(t *testing.T) (*nm.Node, func(names string, values ...float64)) {
	t.Helper()
	n := testutil.Must(nm.New(testutil.NewRig(t).Registry, "n"))
	return n, func(names string, values ...float64) {
		t.Helper()
		want := figures{}
		for i, name := range strings.Fields(names) {
			want[name] = values[i]
		}
		wantValues(t, legacy.NodeManagerBeans(n.Snapshot())[0].Values, "", want)
	}
}

const allocation = "AllocatedContainers AllocatedGB AvailableGB AllocatedVCores AvailableVCores"

func TestNodeManagerLifeCycle(t *testing.T) {
	n, want := yarn(t)
	n.SetCapacity(testutil.Cores(16, 8192))
	want(allocation, 0, 0, 8, 0, 16)
	for i := range 10 {
		n.ContainerAccepted(fmt.Sprint(i), nm.Container{State: nm.StateQueued, Resources: testutil.Cores(2, 512)})
	}
	want(allocation, 10, 5, 3, 20, -4)
	n.SetContainerState("0", nm.StateInitializing)
	n.SetContainerState("0", nm.StateRunning)
	want(allocation, 10, 5, 3, 20, -4)
	n.ContainerEnded("0", nm.OutcomeSucceeded)
	want(allocation, 9, 5, 3, 18, -2)
	n.ContainerEnded("1", nm.OutcomeFailed)
	want(allocation, 8, 4, 4, 16, 0)
	n.ContainerEnded("2", nm.OutcomeKilled)
	n.SetContainerState("3", nm.StateInitializing)
	n.SetContainerState("4", nm.StateRunning)
	want(allocation, 7, 4, 4, 14, 2)
	n.ContainerUpdated("5", nm.Container{Resources: testutil.Cores(2, 1024)})
	want(allocation, 7, 4, 4, 14, 2)
	n.ContainerUpdated("6", nm.Container{Resources: testutil.Cores(1, 256)})
	n.RecordLaunch(t.Context(), time.Millisecond)
	n.SetUsage(nm.NodeGPU, 35.5)
	n.ApplicationStarted("a")
	n.ApplicationStarted("b")
	n.ApplicationEnded("a")
	want(allocation, 7, 4, 4, 13, 3)
	want("ContainersLaunched ContainersCompleted ContainersFailed ContainersKilled ContainersIniting ContainersRunning", 10, 1, 1, 1, 1, 1)
	want("NodeGpuUtilization ApplicationsRunning ContainerLaunchDurationNumOps ContainerLaunchDurationAvgTime", 35.5, 1, 1, 1)
	testutil.WantEqual(t, n.Snapshot().Available.Memory, 4352<<20)

	n.SetCapacity(testutil.Cores(32, 16384))
	n.RecordMonitorPass(t.Context(), 200*time.Millisecond)
	want(allocation+" ContainersMonitorCostTime", 7, 4, 12, 13, 19, 200)
	n.SetCapacity(testutil.Cores(0, 3839))
	want("AvailableGB", -1)
}

func TestNodeManagerRecovery(t *testing.T) {
	const names = "ContainersLaunched ContainersRunning " + allocation + " ContainersCompleted ContainersFailed ContainersKilled ContainersIniting"
	c := nm.Container{State: nm.StateRunning, Resources: testutil.Cores(1, 1024)}
	for _, restarted := range []bool{false, true} {
		n, want := yarn(t)
		n.SetCapacity(testutil.Cores(8, 10240))
		want(names, 0, 0, 0, 0, 10, 0, 8, 0, 0, 0, 0)
		if !restarted {
			n.ContainerAccepted("c", c)
		}
		n.ContainerRecovered("c", c)
		want(names, 1, 1, 1, 1, 9, 1, 7, 0, 0, 0, 0)
	}
}

func TestNodeManagerOpportunisticAndCustom(t *testing.T) {
	n, want := yarn(t)
	const names = "RunningOpportunisticContainers AllocatedOpportunisticGB AllocatedOpportunisticVCores ContainersOpportunisticQueued ContainersRunning ContainersPaused"
	n.ContainerAccepted("c", nm.Container{State: nm.StateQueued, Resources: testutil.Cores(2, 100), Opportunistic: true})
	want(names, 0, 0, 0, 1, 0, 0)
	n.SetContainerState("c", nm.StateRunning)
	want(names, 1, 1, 2, 0, 1, 0)
	n.SetContainerState("c", nm.StatePaused)
	want(names, 0, 0, 0, 1, 1, 1)

	const gpus = "AllocatedResource.yarn.io/gpu AvailableResource.yarn.io/gpu"
	n.SetCapacity(testutil.Custom("yarn.io/gpu", 0))
	want(gpus, 0, 0)
	n.SetCapacity(testutil.Custom("yarn.io/gpu", 8))
	want(gpus, 0, 8)
	for _, size := range []int64{2, 3} {
		n.ContainerUpdated("c", nm.Container{Resources: testutil.Custom("yarn.io/gpu", size)})
		want(gpus, float64(size), float64(8-size))
	}
	n.ContainerEnded("c", nm.OutcomeKilled)
	want(gpus, 0, 8)
}

func TestNodeManagerStorage(t *testing.T) {
	n, want := yarn(t)
	const names = `LocalizedCacheHitBytes LocalizedCacheMissBytes LocalizedCacheHitBytesRatio
		LocalizedCacheHitFiles LocalizedCacheMissFiles LocalizedCacheHitFilesRatio`
	n.CacheMiss(0)
	want(names, 0, 0, 0, 0, 0, 0)
	n.CacheMiss(1000)
	want(names, 0, 1000, 0, 0, 1, 0)
	n.CacheHit(500)
	want(names, 500, 1000, 33, 1, 1, 50)
	n.CacheHit(500)
	n.CacheHit(0)
	want(names, 1000, 1000, 50, 2, 1, 66)
	n.CacheHit(1)
	want(names, 1001, 1000, 50, 3, 1, 75)

	n.CacheCleaned(nm.Cleanup{SizeBefore: 9, PublicDeleted: 5})
	n.CacheCleaned(nm.Cleanup{SizeBefore: 7, PublicDeleted: 1, PrivateDeleted: 2})
	n.SetDirectories(nm.DirectoryLocal, nm.Directories{Bad: 1, Total: 100, Usable: 71})
	n.SetUsage(nm.NodeMemory, 2<<30-1)
	want("CacheSizeBeforeClean TotalBytesDeleted PublicBytesDeleted BadLocalDirs GoodLocalDirsDiskUtilizationPerc GoodLogDirsDiskUtilizationPerc NodeUsedMemGB",
		7, 3, 1, 1, 29, 0, 1)
}

func TestEveryNodeManagerNameIsThere(t *testing.T) {
	want := strings.Fields(`ContainersLaunched ContainersCompleted ContainersFailed ContainersKilled ContainersRolledBackOnFailure
		ContainersIniting ContainersRunning ContainersReIniting ContainersPaused ContainersGuaranteedQueued ContainersOpportunisticQueued
		ApplicationsRunning ContainerLaunchDurationNumOps ContainerLaunchDurationAvgTime AllocatedContainers AllocatedGB AvailableGB
		AllocatedVCores AvailableVCores RunningOpportunisticContainers AllocatedOpportunisticGB AllocatedOpportunisticVCores
		ContainerUsedMemGB ContainerUsedVMemGB NodeUsedMemGB NodeUsedVMemGB ContainerCpuUtilization NodeCpuUtilization NodeGpuUtilization
		ContainersMonitorCostTime BadLocalDirs BadLogDirs GoodLocalDirsDiskUtilizationPerc GoodLogDirsDiskUtilizationPerc
		CacheSizeBeforeClean TotalBytesDeleted PublicBytesDeleted PrivateBytesDeleted LocalizedCacheMissBytes LocalizedCacheMissFiles
		LocalizedCacheHitBytes LocalizedCacheHitFiles LocalizedCacheHitBytesRatio LocalizedCacheHitFilesRatio
		LocalizationDurationMillisNumOps LocalizationDurationMillisAvgTime`)
	slices.Sort(want)
	testutil.WantEqual(t, slices.Sorted(maps.Keys(legacy.NodeManagerBeans(nm.Snapshot{})[0].Values)), want)
}

func TestServiceBeans(t *testing.T) {
	s := testutil.Must(service.New(testutil.NewRig(t).Registry, "shop"))
	web, gone := s.Component("web"), s.Component("gone")
	web.SetDesired(3)
	s.Component("db").SetDesired(2)
	for outcome := service.OutcomeSucceeded; outcome <= service.OutcomeStopped; outcome++ {
		web.ContainerRequested("c")
		web.ContainerEnded("c", outcome)
	}
	web.SyncContainers(maps.All(map[string]service.Container{"a": {State: service.StateRequested}, "b": {}, "c": {State: service.StateReady}}))
	gone.CountSurplus()
	gone.Close()

	beans := legacy.ServiceBeans(s.Snapshot())
	testutil.WantEqual(t, beans[0].Values, figures{
		"ContainersDesired": 5, "ContainersRequested": 1, "ContainersRunning": 2, "ContainersReady": 1, "ContainersSucceeded": 1,
		"ContainersFailed": 3, "ContainersPreempted": 1, "ContainersDiskFailure": 1, "SurplusContainers": 1,
	})
	testutil.WantEqual(t, len(beans), 3)
	testutil.WantEqual(t, []string{beans[0].Tags["type"], beans[2].Tags["type"], beans[2].Name}, []string{"service", "component", "web"})
	wantValues(t, beans[2].Values, "", figures{"ContainersDesired": 3, "SurplusContainers": 0})
}

func TestDispatcherBeans(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		loops := testutil.Must(events.New(rig.Registry, "n"))
		for event, count := range map[events.ContainerManager]int{events.ContainerManagerFinishApps: 3, events.ContainerManagerSignalContainers: 2} {
			for range count {
				timer := loops.ContainerManager.Start(t.Context(), event)
				time.Sleep(1500 * time.Millisecond)
				timer.End(nil)
			}
		}
		beans := append(legacy.DispatcherBeans(loops.NodeDispatcher.Snapshot()), legacy.DispatcherBeans(loops.ContainerDispatcher.Snapshot())...)
		wantValues(t, beans[0].Values, "", figures{
			"FINISH_APPS_event_count": 3, "FINISH_APPS_processing_time": 4500, "SIGNAL_CONTAINERS_event_count": 2, "SIGNAL_CONTAINERS_processing_time": 3000,
		})
		attributes := 0
		for _, b := range beans {
			attributes += len(b.Values)
			if !strings.HasPrefix(b.Name, "GenericEventTypeMetrics for org.apache.hadoop.yarn.server.nodemanager.") {
				t.Errorf("a bean is named %s", b.Name)
			}
		}
		testutil.WantEqual(t, [2]int{len(beans), attributes}, [2]int{9, 126})
	})
}

func TestFederationOverview(t *testing.T) {
	r := testutil.Must(router.New(testutil.NewRig(t).Registry))
	for _, name := range []string{"a", "b", "down", "removed"} {
		r.SubClusterRead(router.Reading{Name: name, Cluster: testutil.Must(router.Decode(strings.NewReader(`{"appsSubmitted":3,"totalMB":576}`)))})
	}
	r.SubClusterRead(router.Reading{Name: "down", Err: io.EOF})
	r.SubClusterRemoved("removed")
	o := legacy.FederationOverview(r.Snapshot())
	testutil.WantEqual(t, append(o.Missing, o.AppsSubmitted, o.TotalMemory), []string{"down", "6", "1.13 GB"})
}
