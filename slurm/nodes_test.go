package slurm_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
	"github.com/clustermeter/clustermeter/scheduler"
)

func (s *site) node(name string) scheduler.NodeInfo {
	return s.Scheduler().Nodes(scheduler.NodeQuery{Search: name})[0]
}

func TestANodeInTwoPartitionsCountsOnce(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, job{ID: "1", State: "PENDING", Submit: 1, Partition: "short,gpu"})
		s.WantAll(figures{
			"resource.capacity": 16, "resource.capacity pool=a100": 8, "cpu.capacity pool=cpu": 16, "node.registered": 4,
			"resource.limit queue=gpu": 16, "resource.limit queue=short": 4, "job.active": 1, "job.active queue=short": 1,
		})
		s.Collect().WantAbsent(prefix + "cpu.guaranteed")
		testutil.WantEqual(t, []bool{s.MayUse("short", "a2"), s.MayUse("short", "a1"), s.MayUse("none", "a1")}, []bool{true, false, false})

		s.Print("scontrol-partition", slurmtest.Partition("gpu", "UP"))
		s.listAt(20)
		s.Collect().Want(prefix+"resource.limit", 16)
	})
}

func TestTheFormsOfANodesResources(t *testing.T) {
	for pairs, want := range map[string]string{
		"": "cpu 16000 64000 map[]",
		"CPUEfctv=14 CPUAlloc=4 MemSpecLimit=4000 AllocMem=1000":                                      "cpu 10000 59000 map[]",
		"Gres=gpu:4(S:0-1) GresUsed=gpu:(null):3(IDX:0,2-3)":                                          "gpu 16000 64000 map[gpu:1]",
		"Gres=gpu:Tesla_V100-SXM2-32GB:8(S:0,1) GresUsed=gpu:Tesla_V100-SXM2-32GB:2(IDX:0,3)":         "tesla_v100-sxm2-32gb 16000 64000 map[gpu:6]",
		"Gres=gpu:a100:3(S:0),gpu:1g.10gb:7(S:1) GresUsed=gpu:a100:0(IDX:N/A),gpu:1g.10gb:2(IDX:3,5)": "1g.10gb+a100 16000 64000 map[gpu:8]",
		"Gres=gpu:l4:1,shard:l4:8,scratch:2K,bw:no_consume:4G GresUsed=shard:l4:3(3/8),scratch:0":     "l4 16000 64000 map[gpu:1 gres/scratch:2048 gres/shard:5]",
		"Gres=gpu": "gpu 16000 64000 map[gpu:1]",
		"Reason=a note with CPUEfctv=1 and Gres=gpu:9\nover two lines": "cpu 16000 64000 map[]",
	} {
		onNewSite(t, func(s *site) {
			s.Print("scontrol-node", slurmtest.Node("n", pairs))
			s.pollAt(0)
			n := s.node("n")
			testutil.WantEqual(t, fmt.Sprint(n.Pool, " ", n.Free.MilliCPU, n.Free.Memory>>20, n.Free.Custom), want)
		})
	}
}

func TestWhichNodesTakeJobs(t *testing.T) {
	cases := [][2]string{
		{"State=MIXED+DYNAMIC_NORM", ""}, {"State=IDLE+PLANNED", ""}, {"State=IDLE+CLOUD+POWERED_DOWN", ""}, {"State=IDLE+POWERED_DOWN+NOT_RESPONDING", ""},
		{"State=FLOATING+NEW_FLAG", ""}, {"State=IDLE Partitions=off,gpu", ""},
		{"State=IDLE+DRAIN Reason=bad DIMM, State=IDLE [root@946680000] Comment=x", "drained: bad DIMM, State=IDLE"},
		{"State=MIXED+DRAIN", "draining"}, {"State=DOWN+NOT_RESPONDING", "down"}, {"State=DOWN+POWERED_DOWN", "down"}, {"State=IDLE+NOT_RESPONDING", "not_responding"},
		{"State=IDLE+RESERVED+PLANNED", "reserved"}, {"State=IDLE+MAINTENANCE+RESERVED", "maintenance"}, {"State=IDLE+POWERING_DOWN", "powering_down"},
		{"State=UNKNOWN", "state_unknown"}, {"Partitions=off", "partition_down"}, {"Partitions=", "no_partition"},
	}
	onNewSite(t, func(s *site) {
		lines := []string{slurmtest.Node("planned", "State=FUTURE")}
		for i, c := range cases {
			lines = append(lines, slurmtest.Node(fmt.Sprintf("n%02d", i), c[0]))
		}
		s.Print("scontrol-partition", slurmtest.Partition("gpu", "UP"), slurmtest.Partition("off", "DOWN"))
		s.Print("scontrol-node", lines...)
		s.pollAt(0)
		for i, c := range cases {
			if n := s.node(fmt.Sprintf("n%02d", i)); n.Reason != c[1] || n.Unschedulable != (c[1] != "") {
				t.Errorf("with %s the reason is %q, and should be %q", c[0], n.Reason, c[1])
			}
		}
		s.WantAll(figures{"node.registered": float64(len(cases))})
		testutil.WantEqual(t, s.Scheduler().Fits(testutil.Cores(16, 0)), map[string]int64{"cpu": 6})
		testutil.WantEqual(t, s.node("n02").Taints, []string{"powered_down"})
		testutil.WantEqual(t, s.MayUse("off", "n05"), false)
	})
}

func TestARestartOfSlurmctldClosesNoNode(t *testing.T) {
	onSite(t, func(s *site) {
		s.Print("scontrol-node", slurmtest.Node("a1", "State=UNKNOWN"))
		s.pollAt(10)
		s.WantAll(figures{"cpu.free": 16})
	})
}

func TestAJobIsDividedAmongItsPools(t *testing.T) {
	const untyped = "cpu=4,gres/gpu=6"
	for _, c := range []struct{ nodes, tres, want string }{
		{"a[1-2]", "cpu=3,mem=62.50G,gres/gpu=5,license/sim=2,billing=9,energy=7", "a100: 3 64000 map[gpu:5 license/sim:2]"},
		{"a1,h1", "cpu=4,mem=2000M,gres/gpu=4,gres/gpu:a100=3,gres/gpu:h100=1", "a100: 2 1000 map[gpu:3], h100: 2 1000 map[gpu:1]"},
		{"a1,h1", "cpu=3,gres/gpu=4,gres/gpu:h100=1", "a100: 1 0 map[gpu:3], h100: 2 0 map[gpu:1]"},
		{"a[1-2],c1,h1", untyped, "a100: 2 0 map[gpu:4], cpu: 1 0 map[], h100: 1 0 map[gpu:2]"},
		{"h1", "cpu=1,gres/gpu:h100=2,gres/gpumem=80G", "h100: 1 0 map[gpu:2]"},
		{"gone", "cpu=1,gres/gpu=2,gres/gpu:v100=2", "v100: 1 0 map[gpu:2]"},
	} {
		onSite(t, func(s *site) {
			s.listAt(10, job{ID: "1", State: "RUNNING", Submit: 1, Start: 2, Nodes: c.nodes, TRES: c.tres})
			var parts []string
			for _, pool := range []string{"a100", "cpu", "h100", "v100"} {
				if a, has := s.Scheduler().Snapshot().Accounts[scheduler.Account{Queue: "gpu", User: "alice", Priority: "normal", Project: "cv", Pool: pool}]; has && a.Allocated.MilliCPU > 0 {
					maps.DeleteFunc(a.Allocated.Custom, func(_ string, n int64) bool { return n == 0 })
					parts = append(parts, fmt.Sprint(pool, ": ", a.Allocated.MilliCPU/1000, a.Allocated.Memory>>20, a.Allocated.Custom))
				}
			}
			testutil.WantEqual(t, strings.Join(parts, ", "), c.want)
			s.WantAll(figures{"resource.free resource=gpu": 16}) // only the nodes say what is free
			testutil.WantEqual(t, strings.Contains(fmt.Sprint(s.Notes()), "by the number of nodes"), c.tres == untyped)
		})
	}
}

func TestAJobNamesItsNodes(t *testing.T) {
	onSite(t, func(s *site) {
		s.listAt(10, job{ID: "1", State: "RUNNING", Submit: 1, Start: 2, Nodes: "n[08-10,12],r[1-2]x[0-1]-ib,h1"},
			job{ID: "2", State: "RUNNING", Submit: 1, Start: 2, Nodes: "m[0-99999999999]"})
		testutil.WantEqual(t, strings.Join(s.job("1").Nodes, " "), "h1 n08 n09 n10 n12 r1x0-ib r1x1-ib r2x0-ib r2x1-ib")
		s.WantAll(figures{"resource.allocated": 2})
	})
}

func TestWhatAWaitingJobNeeds(t *testing.T) {
	for _, c := range []struct {
		partition, tres, perNode, pool string
		gpus                           int64
	}{
		{"gpu", "gres/gpu=16,node=2", "gres:gpu:8", "", 8},
		{"gpu", "gres/gpu=2,gres/gpu:h100=2", "gres/gpu:h100:2", "h100", 2},
		{"gpu", "gres/gpu=2", "gres/shard=1,gres/gpu:a100=2", "", 2},
		{"short", "gres/gpu=1", "gres:gpu", "a100", 1},
		{"short", "cpu=1", "N/A", "", 0},
		{"short,gpu", "gres/gpu=8", "gres:gpu:8", "", 0},
	} {
		onSite(t, func(s *site) {
			s.listAt(10, job{ID: "1", State: "PENDING", Submit: 1, Partition: c.partition, TRES: c.tres, PerNode: c.perNode})
			testutil.WantEqual(t, s.job("1").Pool, c.pool)
			testutil.WantEqual(t, s.Why().Details("1").PerNode.Custom["gpu"], c.gpus)
		})
	}
}
