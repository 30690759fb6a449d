//go:build linux

package slurm

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestTheStateEqualsSlurms(t *testing.T) {
	t.Parallel()
	c := startLab(t)
	c.admin("sacctmgr -i modify account ai set GrpTRES=gres/gpu=12", "sacctmgr -i modify user carol set GrpTRES=gres/gpu=1",
		"sacctmgr -i modify qos low set MaxTRESPerUser=gres/gpu=1", "sacctmgr -i modify user olga set AdminLevel=Operator")
	spread := c.run("alice", "sbatch", "--parsable", "-o", "/dev/null", "-J", "a|b\nJobState=PENDING", "-N2", "-w", "a1,h1", "--gres=gpu:2", "--wrap", forever)
	c.awaitState("RUNNING", spread, c.submit("bob", "-w a2 --gpus=1", forever))

	t.Run("reasons", func(t *testing.T) { wantReasons(c.in(t), spread) })
	t.Run("nodes", func(t *testing.T) { wantNodes(c.in(t)) })
	t.Run("blind", func(t *testing.T) { wantBlindnessSaid(c.in(t)) })
}

// in returns the cluster for a subtest.
func (c cluster) in(t *testing.T) *cluster {
	c.t = t
	return &c
}

func wantReasons(c *cluster, running string) {
	cases := []struct{ user, flags, slurms, answer string }{
		{"alice", "-N2 --gres=gpu:4", "AssocGrpGRES", `limit of its account(?s:.*)project ai holds 5 gpu, with a limit of 12(?s:.*)` + running + ` holds 4 gpu`},
		{"carol", "--gpus=2", "AssocGrpGRES", `can never start(?s:.*)user carol, project llm holds 0 gpu, with a limit of 1`},
		{"bob", "-q low --gpus=2", "QOSMaxGRESPerUser", `can never start(?s:.*)user bob, priority low holds 0 gpu, with a limit of 1`},
		{"bob", "-p short -t 60", "PartitionTimeLimit", `can never start`},
		{"bob", "--hold --array=0-2", "JobHeldUser", `_0 is not eligible .* its user holds it(?s:.*)_1 `},
		{"bob", "--dependency=afterok:" + running, "Dependency", `depends on another job`},
		{"bob", "--begin=now+1hour", "BeginTime", `begin time`},
		{"alice", "--gres=gpu:a100:4", "Resources", `too little is free(?s:.*)a2 has 3 gpu free`},
		{"bob", "--gres=gpu:a100:4", "Priority", `higher priority`},
	}
	ids := make([]string, len(cases))
	for i, one := range cases {
		ids[i] = c.submit(one.user, one.flags, forever)
		c.await("the reason "+one.slurms, func() bool { return c.field(ids[i], "Reason") == one.slurms })
		answer, _ := c.show("root", nil, "-why", ids[i])
		wantMatch(c.t, answer, one.answer, `Scheduler says +`+one.slurms)
	}
	queues := c.report("alice").Queues
	testutil.WantEqual(c.t, []string{queues[0].Name, queues[1].Name, queues[2].Name}, []string{"gpu", "short", "slices"})
	testutil.WantEqual(c.t, queues[0].Waiting, map[string]int64{"insufficient_resources": 1, "priority": 1, "account_limit": 2, "qos_limit": 1})
	testutil.WantEqual(c.t, []int64{queues[0].Jobs["held"], queues[0].Jobs["running"]}, []int64{5, 2})
	testutil.WantEqual(c.t, []float64{queues[0].Allocated["gpu"], queues[0].Pending["gpu"], queues[0].Limit["gpu"]}, []float64{5, 20, 12})

	filtered, _ := c.show("root", []string{"SQUEUE_USERS=carol", "SQUEUE_STATES=F", "SLURM_TIME_FORMAT=relative", "TZ=Asia/Tokyo"}, "-jobs")
	wantMatch(c.t, filtered, running+` +gpu +alice +running +gpu=4 +a1,h1`, `waits \d+[sm]`)
	c.admin("scancel " + strings.Join(ids, " "))
}

func wantNodes(c *cluster) {
	fits := func(args ...string) map[string]int64 {
		byPool := map[string]int64{}
		for _, f := range c.report("root", append(args, "-fit", "gpu=2,cpu=1")...).Fits {
			if f.Jobs > 0 {
				byPool[f.Pool] += f.Jobs
			}
		}
		return byPool
	}
	testutil.WantEqual(c.t, fits(), map[string]int64{"a100": 2, "h100": 1, "1g.10gb": 3})
	testutil.WantEqual(c.t, fits("-queue", "short"), map[string]int64{"a100": 1})
	c.admin("scontrol update partition=slices state=down", "scontrol update partition=short state=down")
	testutil.WantEqual(c.t, fits(), map[string]int64{"a100": 2, "h100": 1})
	testutil.WantEqual(c.t, fits("-queue", "short"), map[string]int64{})

	c.admin("scontrol update partition=slices state=up", "scontrol update partition=short state=up", "scontrol update node=m1 state=power_down",
		"scontrol update node=h1 state=drain reason=fan", "scontrol update node=c1 state=down reason=dead",
		"scontrol create reservation=class users=carol nodes=a2 starttime=now duration=60 flags=ignore_jobs")
	c.await("the nodes' states", func() bool {
		nodes := c.run("root", "scontrol", "-a", "-o", "show", "node")
		return strings.Contains(nodes, "+POWERED_DOWN") && strings.Contains(nodes, "+RESERVED")
	})
	reasons := map[string]string{}
	for _, n := range c.report("root", "-nodes").Nodes {
		reasons[n.Name] = fmt.Sprint(n.Reason, n.Taints, n.Free["gpu"])
	}
	testutil.WantEqual(c.t, reasons, map[string]string{"a1": "[] 2", "a2": "reserved[] 0", "h1": "draining: fan[] 0", "c1": "down: dead[] 0", "m1": "[powered_down] 7"})
}

func wantBlindnessSaid(c *cluster) {
	c.daemons["slurmctld"].stop(syscall.SIGTERM)
	c.daemons["slurmdbd"].stop(syscall.SIGTERM)
	c.write("slurmdbd.conf", testutil.ReadFile(c.t, c.dir+"/slurmdbd.conf")+"PrivateData=accounts,jobs,users\n")
	c.launch("slurmdbd")
	c.write("slurm.conf", strings.Replace(testutil.ReadFile(c.t, c.dir+"/slurm.conf"), tracked, "PrivateData=jobs\n", 1))
	c.launch("slurmctld")
	tables, notes := c.show("carol", nil)
	for _, text := range []string{tables, notes, get(c.watch("carol").page)} {
		wantMatch(c.t, text, `PrivateData hides other users`, `PrivateData in slurmdbd.conf hides`, `AccountingStorageTRES lacks gres/gpu`)
	}
	for _, user := range []string{"olga", "root"} {
		r := c.report(user)
		testutil.WantEqual(c.t, r.Queues[0].Jobs["running"], 2)
		testutil.WantEqual(c.t, strings.Contains(fmt.Sprint(r.Notes), "PrivateData"), false)
	}
}

var requestCounts = regexp.MustCompile(`(?m)^\s*REQUEST_(?:\w+_INFO|BUILD_INFO) .*count:(\d+)`)

// requests returns how often slurmctld has been asked for a listing, other than by sdiag itself.
func (c *cluster) requests() (total int) {
	for _, match := range requestCounts.FindAllStringSubmatch(c.run("root", "sdiag"), -1) {
		if !strings.Contains(match[0], "STATS") {
			total += testutil.Must(strconv.Atoi(match[1]))
		}
	}
	return total
}

func TestWithoutSlurmdbd(t *testing.T) {
	t.Parallel()
	c := start(t, site{nodes: []node{{"a1", "gpu:a100:4"}}, settings: "MaxArraySize=3000\nPartitionName=gpu Nodes=ALL Default=YES\n"})
	c.awaitState("RUNNING", c.submit("alice", "--gpus=3", forever))
	// Without a slurmdbd an account can be any text. This one must not pass for a second job.
	c.run("bob", "sbatch", "--hold", "-A", "a|b\n9|PENDING|1|1|1|1|cpu=1||9|0|1|N/A|gpu|bob|normal|cv", "-o", "/dev/null", "--wrap", "true")

	requestsOfAReading := func() int {
		before := c.requests()
		tables, _ := c.show("alice", nil, "-resource", "gpu,cpu")
		wantMatch(t, tables, `a100 +1 +gpu +4 +1 `, `gpu +cpu +1 +8 `, `there is no slurmdbd; AccountingStorageTRES lacks gres/gpu`)
		return c.requests() - before
	}
	few := requestsOfAReading()
	c.submit("bob", "--array=1-2000 --gpus=2", forever)
	testutil.WantEqual(t, []int{few, requestsOfAReading()}, []int{6, 6})
	r := c.report("root")
	testutil.WantEqual(t, r.Queues[0].Jobs["pending"]+r.Queues[0].Jobs["held"], 2001)
	wantMatch(t, get(c.watch("alice").page), `There is no slurmdbd`)
}
