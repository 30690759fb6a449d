//go:build linux

package slurm

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

const (
	tracked = "AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:h100\n"
	forever = "sleep 3600"
	// A job with this script runs until it is requeued, and then for 2 seconds.
	untilRequeued = `if [ -n "$SLURM_RESTART_COUNT" ]; then sleep 2; else sleep 3600; fi`
)

var lab = site{
	accounting: true,
	nodes:      []node{{"a1", "gpu:a100:4"}, {"a2", "gpu:a100:4"}, {"h1", "gpu:h100:4"}, {"m1", "gpu:1g.10gb:7"}, {"c1", ""}},
	settings: tracked + `AccountingStorageEnforce=associations,limits,qos
PreemptType=preempt/qos
PreemptMode=REQUEUE
MinJobAge=10
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
SuspendTimeout=1
PartitionName=gpu Nodes=a1,a2,h1 Default=YES
PartitionName=short Nodes=a2,c1 MaxTime=10
PartitionName=slices Nodes=m1 Hidden=YES
`}

func startLab(t *testing.T) *cluster {
	c := start(t, lab)
	c.admin("sacctmgr -i add qos low PreemptMode=requeue", "sacctmgr -i add qos scavenger PreemptMode=cancel", "sacctmgr -i add qos high Preempt=low,scavenger",
		"sacctmgr -i add account ai QOS=normal,low,scavenger,high DefaultQOS=normal", "sacctmgr -i add account cv,llm parent=ai",
		"sacctmgr -i add user alice,olga account=cv", "sacctmgr -i add user bob,carol account=llm", "sacctmgr -i add user bob account=cv")
	c.await("slurmctld to know the users", func() bool {
		return c.command("bob", nil, "sbatch", "--test-only", "-A", "cv", "--wrap", "true").Run() == nil
	})
	return c
}

// A truth is what sacct has of the runs that began from some time on.
type truth struct{ seconds, lost, outcomes, endings, requeues, waits figures }

var gpusInTRES = regexp.MustCompile(`gres/gpu=(\d+)`)

// sacct returns every run. It asks by id, since by time sacct leaves out a job that was never eligible.
func (c *cluster) sacct() string {
	ids := "1"
	for id := 2; id < 50; id++ {
		ids += fmt.Sprint(",", id)
	}
	return c.run("root", "sacct", "-a", "-X", "-D", "-n", "-P", "-j", ids, "-o", "JobID,State,Account,User,Submit,Eligible,Start,End,AllocTRES,AllocCPUS,ElapsedRaw")
}

func (c *cluster) truth(since int64) truth {
	all := truth{figures{}, figures{}, figures{}, figures{}, figures{}, figures{}}
	var rows [][]string
	for line := range strings.SplitSeq(c.sacct(), "\n") {
		rows = append(rows, strings.Split(line, "|"))
	}
	for _, row := range rows {
		number := func(text string) float64 { n, _ := strconv.ParseFloat(text, 64); return n } // 0 for "None"
		submit, eligible, start, end := number(row[4]), number(row[5]), number(row[6]), number(row[7])
		state, owner := strings.ToLower(strings.Fields(row[1])[0]), row[2]+"/"+row[3]
		if submit < float64(since) {
			continue
		}
		isContinued := slices.ContainsFunc(rows, func(other []string) bool { return other[0] == row[0] && number(other[4]) > submit })
		isResized := slices.ContainsFunc(rows, func(other []string) bool { return other[0] == row[0] && other[1] == "RESIZING" && other[7] == row[4] })
		outcome := state
		switch {
		case state == "resizing":
			outcome = "cancelled" // as the test ends that job
		case isContinued:
			all.requeues[state]++
			outcome = "requeued"
		default:
			all.endings[state]++
		}
		if row[8] == "" { // it never ran
			continue
		}
		// ElapsedRaw leaves out a suspension, in which a job keeps its GPUs and not its CPUs.
		held := figures{"cpu": number(row[9]) * number(row[10])}
		if isResized { // sacct may date the row after a resize from the job's start
			start, held["cpu"] = submit, number(row[9])*(end-submit)
		} else {
			all.waits["count"], all.waits["sum"] = all.waits["count"]+1, all.waits["sum"]+start-eligible
		}
		if gpus := gpusInTRES.FindStringSubmatch(row[8]); gpus != nil {
			held["gpu"] = number(gpus[1]) * (end - start)
		}
		all.outcomes[outcome] += held["gpu"]
		for resource, seconds := range held {
			all.seconds[owner+"/"+resource] += seconds
			if state == "preempted" || state == "node_fail" || state == "requeued" {
				all.lost[owner+"/"+resource] += seconds
			}
		}
	}
	return truth{rounded(all.seconds), rounded(all.lost), rounded(all.outcomes), all.endings, all.requeues, all.waits}
}

// awaitEqual waits until the command's figures equal Slurm's.
func (c *cluster) awaitEqual(read func() (got, want map[string]figures)) {
	c.t.Helper()
	got, want := read()
	for ticks, end := time.Tick(2*time.Second), time.Now().Add(maxWait); !maps.EqualFunc(got, want, maps.Equal) && time.Now().Before(end); <-ticks {
		got, want = read()
	}
	if !maps.EqualFunc(got, want, maps.Equal) {
		c.t.Fatalf("got\n%v\nwant\n%v\nfrom\n%s", got, want, c.sacct())
	}
	c.t.Log(want)
}

func (c *cluster) awaitNoJobs() {
	c.t.Helper()
	c.await("all jobs to end", func() bool { return c.run("root", "squeue", "-a", "-h") == "" })
}

func (c *cluster) awaitPart(w *watcher, part string, isUp bool) {
	c.t.Helper()
	c.await(fmt.Sprint("the part ", part, " to be up: ", isUp), func() bool {
		return sum(get(w.metrics), "cluster_source_up", "", "part")[part] == 1 == isUp
	})
}

// awaitShown waits until the command shows so many jobs in a state.
func (c *cluster) awaitShown(w *watcher, state string, jobs float64) {
	c.t.Helper()
	c.await(fmt.Sprint(jobs, " jobs to be shown as ", state), func() bool {
		return sum(get(w.metrics), "cluster_scheduler_job_active", "", "state")[state] == jobs
	})
}

// awaitRunning waits until the command and sacct both show so many running jobs. Slurm takes up to
// 5 seconds to account a start, and loses the start of a run that is requeued or resized before then.
func (c *cluster) awaitRunning(w *watcher, jobs int) {
	c.t.Helper()
	c.awaitShown(w, "running", float64(jobs))
	c.await("sacct to have the starts", func() bool {
		return strings.Count(c.run("root", "sacct", "-a", "-X", "-n", "-P", "-s", "R", "-o", "State,Partition"), "RUNNING|gpu") == jobs
	})
}

func TestTheFiguresEqualSaccts(t *testing.T) {
	t.Parallel()
	c := startLab(t)
	store := c.dir + "/usage.db"

	// Only the history has this job.
	before := c.submit("carol", "--gpus=3", "sleep 2")
	c.awaitForgotten(before)
	w := c.watch("root", "-usage", store, "-since", "1d")
	opened := time.Now().Unix() + 1
	c.await("the next second", func() bool { return time.Now().Unix() >= opened })

	runJobsOfEveryKind(c, w)
	stopJobsInEveryWay(c, w)
	restartTheDaemons(c, w)
	c.awaitNoJobs()
	c.awaitEqual(func() (got, want map[string]figures) {
		metrics, truth := get(w.metrics), c.truth(opened)
		const prefix = "cluster_scheduler_"
		return map[string]figures{
			"seconds":  sum(metrics, prefix+"run_resource_consumed_total", `resource="gpu"`, "state"),
			"endings":  sum(metrics, prefix+"job_ended_total", "", "state"),
			"requeues": sum(metrics, prefix+"job_requeues_total", "", "reason"),
			"waits":    {"count": sum(metrics, prefix+"job_wait_duration_seconds_count", "")[""], "sum": sum(metrics, prefix+"job_wait_duration_seconds_sum", "")[""]},
			"ignored":  sum(metrics, "cluster_instrumentation_ignored_total", ""),
		}, map[string]figures{"seconds": truth.outcomes, "endings": truth.endings, "requeues": truth.requeues, "waits": truth.waits, "ignored": {}}
	})
	testutil.WantEqual(t, c.truth(opened).requeues, figures{"preempted": 1, "node_fail": 1, "requeued": 1})

	// The command is killed while three jobs run. One ends, one is requeued, and one goes on.
	ending, requeued, lasting := c.submit("alice", "--gpus=1", forever), c.submit("bob", "--gpus=2", untilRequeued), c.submit("carol", "--gpus=3", forever)
	c.awaitRunning(w, 3)
	w.stop(syscall.SIGKILL)
	c.admin("scancel "+ending, "scontrol requeue "+requeued)
	c.awaitForgotten(ending)
	w = c.watch("root", "-usage", store, "-since", "1d")
	c.admin("scancel " + lasting)
	c.awaitNoJobs()
	c.awaitEqual(func() (got, want map[string]figures) {
		truth := c.truth(0)
		return map[string]figures{"seconds": c.recorded(store, "hours"), "lost": c.recorded(store, "lost_hours")}, map[string]figures{"seconds": truth.seconds, "lost": truth.lost}
	})
	c.awaitPart(w, "history", true)
	wantMatch(t, get(w.page+"/api/v1/usage?by=cluster,pool&format=csv"), `lab,a100,gpu,`, `lab,1g.10gb,gpu,`)
}

// awaitForgotten waits until slurmctld no longer lists a job.
func (c *cluster) awaitForgotten(id string) {
	c.t.Helper()
	c.await("job "+id+" to be forgotten", func() bool {
		return !slices.Contains(strings.Fields(c.run("root", "squeue", "-a", "-h", "-t", "all", "-o", "%i")), id)
	})
}

// whileFrozen calls f while the command makes no poll.
func (c *cluster) whileFrozen(w *watcher, f func()) {
	testutil.WantEqual(c.t, w.cmd.Process.Signal(syscall.SIGSTOP), nil)
	f()
	testutil.WantEqual(c.t, w.cmd.Process.Signal(syscall.SIGCONT), nil)
}

func runJobsOfEveryKind(c *cluster, w *watcher) {
	resized := c.submit("alice", "-N2 -w a1,a2 --gres=gpu:2", forever)
	suspended := c.submit("bob", "-N2 -w a1,h1 -c2 --gres=gpu:1", forever)
	c.awaitRunning(w, 2)
	held, unwanted := c.submit("carol", "--hold --gpus=1", "sleep 1"), c.submit("carol", "--hold", "true")
	c.submit("bob", "-A cv --gpus=1 --dependency=afterok:"+held, "sleep 1; false")
	c.whileFrozen(w, func() { // a poll just before sacct has the resize would date it by its own time
		c.admin("scontrol update job " + resized + " NumNodes=1")
		c.await("sacct to have the resize", func() bool { return strings.Contains(c.run("root", "sacct", "-D", "-j", resized), "RESIZING") })
	})
	c.admin("scontrol suspend " + suspended)
	c.awaitShown(w, "suspended", 1)
	c.awaitShown(w, "held", 3)
	c.admin("scontrol release "+held, "scancel "+unwanted)
	c.submit("alice", "-p slices --array=0-3 --gpus=3", "sleep 3")
	c.submit("carol", "-p short,gpu -t 5", "sleep 1")
	c.run("bob", "sbatch", "-o", "/dev/null", "--gpus=h100:2", ":", "-p", "short", c.write("het.sh", "#!/bin/sh\nsleep 2\n"))
	c.awaitShown(w, "held", 0)
	c.admin("scontrol resume " + suspended)
	c.awaitShown(w, "suspended", 0)
	c.admin("scancel " + resized + " " + suspended)
	c.awaitNoJobs()
}

func stopJobsInEveryWay(c *cluster, w *watcher) {
	c.submit("bob", "-q low -w a1 --gpus=2", untilRequeued)
	c.submit("carol", "-q scavenger -w a1 --gpus=2", forever)
	c.submit("alice", "-w a2 --gpus=3", untilRequeued)
	byHand := c.submit("carol", "-w h1 --gpus=1", untilRequeued)
	c.awaitRunning(w, 4)
	urgent := c.submit("alice", "-q high -N1 -w a1 --gpus=4", "sleep 2")
	c.admin("scontrol update node=a2 state=down reason=test", "scontrol requeue "+byHand, "scontrol update node=a2 state=resume")

	// A job comes and goes between two polls.
	c.whileFrozen(w, func() { c.awaitForgotten(c.submit("bob", "-p slices --gpus=5", "sleep 1")) })
	c.awaitForgotten(urgent)
	c.awaitNoJobs()
}

func restartTheDaemons(c *cluster, w *watcher) {
	first, second := c.submit("alice", "--gpus=2", forever), c.submit("bob", "--gpus=4", forever)
	c.awaitShown(w, "running", 2)
	c.daemons["slurmdbd"].stop(syscall.SIGTERM)
	c.admin("scancel " + first)
	c.awaitPart(w, "accounting", false)
	c.awaitShown(w, "running", 1)
	c.launch("slurmdbd")
	c.awaitPart(w, "accounting", true)

	c.daemons["slurmctld"].stop(syscall.SIGTERM)
	c.awaitPart(w, "jobs", false)
	c.awaitShown(w, "running", 1)
	c.launch("slurmctld")
	c.awaitPart(w, "jobs", true)
	c.admin("scancel " + second)
}
