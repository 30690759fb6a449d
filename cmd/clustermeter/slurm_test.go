package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/gputest"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
)

func busySlurm(t *testing.T) *slurmtest.Cluster {
	c := slurmtest.New(t)
	c.Print("scontrol-node", slurmtest.Node("a1", "Gres=gpu:a100:4 GresUsed=gpu:a100:3 CPUAlloc=8"), slurmtest.Node("a2", "Gres=gpu:a100:4 GresUsed=gpu:a100:3 CPUAlloc=8 Partitions=gpu,short"),
		slurmtest.Node("h1", "Gres=gpu:h100:8 State=IDLE+DRAIN Reason=fan failed [root@946680000]"))
	c.Print("sacctmgr-assoc", "lab|ai|||root|gres/gpu=12", "lab|cv|||ai|", "lab|llm|||ai|")
	const hour = 3600
	jobs := []slurmtest.Job{
		{ID: "4700", State: "RUNNING", Submit: -9 * hour, Start: -8 * hour, Nodes: "a[1-2]", TRES: "cpu=16,node=2,gres/gpu=6"},
		{ID: "4711", State: "PENDING", Submit: -2 * hour, User: "bob", Account: "llm", TRES: "cpu=16,node=2,gres/gpu=8", Reason: "AssocGrpGRES"},
		{ID: "4690", State: "TIMEOUT", Submit: -9 * hour, Start: -8 * hour, End: -120, Nodes: "h1"},
	}
	for _, id := range []string{"4705_1", "4705_2", "4705_3"} {
		jobs = append(jobs, slurmtest.Job{ID: id, State: "PENDING", Submit: -3 * hour, TRES: "cpu=2,node=1,gres/gpu=2", PerNode: "gres/gpu:2", Reason: "Resources"})
	}
	c.Queue(jobs...)
	return c
}

func TestSlurmAsTheManualShowsIt(t *testing.T) {
	busySlurm(t)
	for _, args := range [][]string{{"slurm"}, {"slurm", "-why", "4711"}} {
		r := execute(t.Context(), "", args...)
		r.want(t, command.ExitOK, `4711`, `^$`)
		testutil.WantShown(t, "docs/slurm.md", r.stdout)
	}
	execute(t.Context(), "", "slurm", "-why", "4705").want(t, command.ExitOK, `^4705_1 .*too little is free(?s:.*)fragmented(?s:.*)4705_3`, `^$`)
	execute(t.Context(), "", "slurm", "-why", "4690").want(t, command.ExitOK, `^4690 reached its time limit 2m\w* ago`, `^$`)
	execute(t.Context(), "", "slurm", "-queue", "short", "-fit", "gpu=1").want(t, command.ExitOK, `gpu=1 +a100 +1\n`, `^$`)
}

func TestSlurmSaysWhatItCannotSee(t *testing.T) {
	c := busySlurm(t)
	c.Print("scontrol-config", "ClusterName = lab")
	execute(t.Context(), "", "slurm").want(t, command.ExitOK,
		`\nRead these tables with care: there is no slurmdbd; AccountingStorageTRES lacks gres/gpu\.\n$`, `no slurmdbd, so limits(?s:.*)add it in slurm.conf`)
	execute(t.Context(), "", "slurm", "-json").want(t, command.ExitOK, `"notes": \[\s+"there is no slurmdbd`, `slurmdbd`)

	c.Do("squeue", "sleep 600")
	execute(t.Context(), "", "slurm", "-timeout", "100ms").want(t, command.ExitFailed, ``, `^clustermeter: s\w+: no complete answer within 100ms\n$`)
	t.Setenv("PATH", t.TempDir())
	execute(t.Context(), "", "slurm").want(t, command.ExitFailed, `^$`, `^clustermeter: scontrol is not on the PATH`)
	execute(t.Context(), "", "slurm", "-usage", filepath.Join(c.Dir, "usage.db")).want(t, command.ExitFailed, `^$`, `not on the PATH.*give -cluster`)
}

func TestWrongUsageOfSlurm(t *testing.T) {
	c := slurmtest.New(t)
	for args, want := range map[string]string{
		"4711": "only flags", "-timeout 0s": "more than 0", "-fit mem=4": "memory and gpu", "-since 3d": "needs -usage",
		"-usage u.db -since yesterday": "90d, 12h", "-usage u.db -since -1h": "in the past", "-usage u.db -since 0026-01-01": "after 1990",
	} {
		execute(t.Context(), "", append([]string{"slurm"}, strings.Fields(args)...)...).want(t, command.ExitUsage, `^$`, want)
	}
	execute(t.Context(), "", "slurm", "-h").want(t, command.ExitOK, `-series-limit series\n.*\(default 50000\)`, `^$`)
	testutil.WantEqual(t, len(c.Calls()), 0)
}

func TestSlurmsHistoryReachesTheRecord(t *testing.T) {
	c := slurmtest.New(t)
	const hour = 3600
	c.Account(slurmtest.Job{ID: "1", State: "PREEMPTED", Submit: -20 * hour, Start: -19 * hour, End: -17 * hour, Nodes: "h1"},
		slurmtest.Job{ID: "2", State: "COMPLETED", Submit: -40 * hour, Start: -39 * hour, End: -30 * hour, Nodes: "h1"})
	store := filepath.Join(c.Dir, "usage.db")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	exited := make(chan result)
	go func() { exited <- execute(ctx, "", "slurm", "-usage", store, "-since", "1d") }()
	var r result
	for ticks, end := time.Tick(50*time.Millisecond), time.Now().Add(time.Minute); !strings.Contains(r.stdout, "gpu") && time.Now().Before(end); <-ticks {
		r = execute(t.Context(), "", "usage", "-from", "2000-01-01", "-to", "2100-01-01", "-by", "cluster,project,pool,outcome", "-o", "csv", store)
	}
	r.want(t, command.ExitOK, `\nlab,cv,h100,preempted,gpu,2(\.0+)?,2(\.0+)?,`, ``)
	testutil.WantEqual(t, strings.Contains(r.stdout, "completed"), false)
	stop()
	(<-exited).want(t, command.ExitOK, `^$`, `^$`)
}

func TestHistoryReachesBack31DaysOrIsDown(t *testing.T) {
	c := slurmtest.New(t)
	c.Do("sacct", fmt.Sprintf(`[ $from -gt %d ] || { echo purged >&2; exit 1; }`, c.Epoch-31*86400+2*3600))
	address := testutil.FreeAddress()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	exited := make(chan result)
	go func() {
		exited <- execute(ctx, "", "slurm", "-usage", filepath.Join(c.Dir, "usage.db"), "-listen", address, "-watch", "1s")
	}()
	isDown := func() bool {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return regexp.MustCompile(`part="history".*} 0\n`).Match(testutil.Must(io.ReadAll(response.Body)))
	}
	for ticks, end := time.Tick(100*time.Millisecond), time.Now().Add(time.Minute); !isDown(); <-ticks {
		if time.Now().After(end) {
			t.Error("cluster_source_up does not have the part history at 0")
			break
		}
	}
	stop()
	(<-exited).want(t, command.ExitOK, `^$`, `history is down: .*sacct: exit status 1: purged`)
}

func TestSlurmsJobsAreMeasuredByTheirNumbers(t *testing.T) {
	busySlurm(t)
	var devices []gputest.Device
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		devices = append(devices, gputest.Device{Name: name, Job: "4700", IdleFor: time.Hour})
	}
	execute(t.Context(), "", "slurm", "-prometheus", gputest.Serve(t, devices...).URL).want(t, command.ExitOK, `\nIDLE JOB .*\n4700 .* gpu=6 +1h +6\.0\n(?s:.*) 0\.0 of 6 `, `^$`)
	execute(t.Context(), "", "slurm", "-prometheus", gputest.Serve(t, gputest.Device{Name: "a"}).URL).want(t, command.ExitOK, ``, `--hpc-job-mapping-dir`)
}
