//go:build linux

package slurm

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
)

const benchJobs = 100_000

// cpuSeconds returns the CPU time of a process itself, without the commands that it ran.
func (p *process) cpuSeconds() float64 {
	stat := strings.Fields(string(testutil.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid)))))
	return float64(testutil.Must(strconv.Atoi(stat[13]))+testutil.Must(strconv.Atoi(stat[14]))) / 100
}

func (p *process) peakMB() float64 {
	status := testutil.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))
	return testutil.Must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)) * 1024 / 1e6
}

// measurePolls lets the command poll, and reports its CPU time for a poll, and its peak memory
// before and after a scrape. polls counts the polls that have begun.
func measurePolls(b *testing.B, w *watcher, c *cluster, polls func() int) {
	awaitNext := func() {
		seen := polls()
		c.await("a poll", func() bool { return polls() > seen })
	}
	first := w.cpuSeconds()
	awaitNext()
	before, from := w.cpuSeconds(), polls()
	for b.Loop() {
		awaitNext()
	}
	b.ReportMetric(first, "first-cpu-s")
	b.ReportMetric((w.cpuSeconds()-before)/float64(polls()-from), "cpu-s/poll")
	b.ReportMetric(w.peakMB(), "peak-MB")
	testutil.WantEqual(b, sum(get(w.metrics), "cluster_scheduler_job_active", "")[""], benchJobs)
	b.ReportMetric(w.peakMB(), "scraped-peak-MB")
	b.ReportMetric(0, "ns/op")
}

// The jobs are tasks of arrays, which is the cheapest case for squeue.
func BenchmarkPollOfRealSlurm(b *testing.B) {
	c := start(b, site{nodes: []node{{"a1", "gpu:a100:4"}}, settings: "MaxArraySize=10000\nMaxJobCount=200000\nPartitionName=gpu Nodes=ALL Default=YES State=DOWN\n"})
	for range benchJobs / 1000 {
		c.submit("alice", "--array=1-1000 --gpus=2", forever)
	}
	calls := c.write("bin/calls", "")
	c.write("bin/squeue", "#!/bin/sh\necho \"$*\" >>"+calls+"\nexec /usr/bin/squeue \"$@\"\n")
	c.env = []string{"PATH=" + c.dir + "/bin:" + path}
	measurePolls(b, c.watch("root", "-watch", "3s"), c, func() int { return strings.Count(testutil.ReadFile(b, calls), "\n") })

	args, _, _ := strings.Cut(testutil.ReadFile(b, calls), "\n")
	squeue := c.command("root", []string{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"}, append([]string{"squeue"}, strings.Fields(args)...)...)
	testutil.WantEqual(b, squeue.Run(), nil)
	b.ReportMetric((squeue.ProcessState.UserTime() + squeue.ProcessState.SystemTime()).Seconds(), "squeue-cpu-s")
}

// standIn returns a cluster of stand-ins, with 2,000 nodes.
func standIn(b *testing.B) (*cluster, *slurmtest.Cluster) {
	needSlurm(b)
	standIns := slurmtest.New(b)
	var nodes []string
	for i := range 2000 {
		nodes = append(nodes, slurmtest.Node(fmt.Sprintf("n%04d", i), "Gres=gpu:h100:8"))
	}
	standIns.Print("scontrol-node", nodes...)
	return &cluster{t: b, dir: standIns.Dir, port: 20000 + int(lastPort.Add(100)), env: []string{"PATH=" + standIns.Dir}}, standIns
}

// The jobs are single ones of 1,000 users, and a fifth of them run.
func BenchmarkPollOfStandIns(b *testing.B) {
	c, standIns := standIn(b)
	jobs := make([]slurmtest.Job, benchJobs)
	for i := range jobs {
		jobs[i] = slurmtest.Job{ID: fmt.Sprint(1e7 + i), State: "PENDING", Submit: int64(-i - 9), Reason: "Priority",
			User: fmt.Sprint("u", i%1000), Account: fmt.Sprint("p", i%100), TRES: fmt.Sprintf("cpu=%d,mem=%dG,node=1,gres/gpu=1", 1+i%16, 1+i%61)}
		if i%5 == 0 {
			jobs[i] = jobs[i].Times("RUNNING", -5, 9000)
			jobs[i].Nodes = fmt.Sprintf("n%04d", i/5%2000)
		}
	}
	standIns.Queue(jobs...)
	polls := 0
	measurePolls(b, c.watch("root", "-watch", "3s"), c, func() int {
		polls += strings.Count(strings.Join(standIns.Calls(), " "), "squeue")
		return polls
	})
}

// A million runs of 1,000 users in 30 days go into a new SQLite file.
func BenchmarkHistory(b *testing.B) {
	const runs, month = 1_000_000, 30 * 86400
	for b.Loop() {
		c, standIns := standIn(b)
		// The history is read backwards, so a window before the first run means that all runs are written.
		standIns.Do("sacct", fmt.Sprintf(`first=%d; [ $to -ge $first ] || touch "$dir/done"
		exec awk -v from=$from -v to=$to -v first=$first -v runs=%d -v month=%d -v OFS="$separator" 'BEGIN {
			step = month / runs
			for (i = int((from - first) / step); i < runs && first + i * step <= to; i++) if (i >= 0) {
				end = first + int(i * step)
				print i + 1, "COMPLETED", end - 3700, end - 3700, end - 3600, end, "cpu=4,mem=8G,node=1,gres/gpu=1",
					sprintf("n%%04d", i %% 2000), "00:00:00", "gpu", "u" (i %% 1000), "normal", "p" (i %% 100)
			}
		}'`, standIns.Epoch-month-2*3600, runs, month))
		store := c.dir + "/usage.db"
		w := c.watch("root", "-usage", store, "-watch", "30s")
		for ticks, end := time.Tick(200*time.Millisecond), time.Now().Add(20*time.Minute); time.Now().Before(end); <-ticks {
			if _, err := os.Stat(c.dir + "/done"); err == nil {
				break
			}
		}
		b.StopTimer()
		b.ReportMetric(w.cpuSeconds(), "cpu-s")
		b.ReportMetric(w.peakMB(), "peak-MB")
		var hours float64
		for key, seconds := range c.recorded(store, "hours") {
			if strings.HasSuffix(key, "/gpu") {
				hours += seconds / 3600
			}
		}
		testutil.WantEqual(b, hours, runs)
		b.StartTimer()
	}
}
