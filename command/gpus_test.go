package command_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/gputest"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// A lab is a source whose jobs the exporters know by their ids. All its GPUs are held, and a job waits.
type lab struct{ farm }

func (*lab) ExporterSetting() string { return "the exporter needs a prolog" }

func (*lab) Open(_ context.Context, r *command.Run) ([]*command.Cluster, error) {
	states := scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}}
	set, err := scheduler.New(r.Registry, states, append(r.SchedulerOptions(command.Words{}), scheduler.WithAccounts())...)
	gpus := func(n int64) instrument.Resources { return testutil.Custom("gpu", n) }
	for i, j := range []scheduler.Job[string]{
		{Name: "train", User: "u-1", Resources: gpus(4), Node: "n-1"}, {Name: "notebook", User: "u-2", Resources: gpus(2), Node: "n-2"},
		{Name: "tune", User: "u-1", Resources: gpus(2), Node: "n-2"},
	} {
		j.Queue, j.State, j.Placed = "ml", "running", time.Now().Add(-72*time.Hour)
		set.NodeObserved(j.Node, scheduler.Node{Pool: "h100", Capacity: gpus(4)})
		set.JobObserved(fmt.Sprint(i+1), j)
	}
	set.JobObserved("4", scheduler.Job[string]{Name: "eval", Queue: "ml", User: "u-3", Reason: "no_room", Resources: gpus(2), Submitted: time.Now().Add(-2 * time.Hour)})
	only := command.Set{Scheduler: set, Why: why.Source{OneNode: true}, ExporterID: func(id string) string { return id }}
	return []*command.Cluster{{Source: "lab", Sets: []command.Set{only}}}, err
}

func labsPrometheus(t *testing.T) *gputest.Prometheus {
	devices := []gputest.Device{{Name: "a", Job: "2", IdleFor: 26 * time.Hour}, {Name: "b", Job: "2", IdleFor: 30 * time.Hour}}
	for i := range 4 {
		devices = append(devices, gputest.Device{Name: fmt.Sprint(i), Job: "1", Mean: 0.8, Peak: 1})
	}
	return gputest.Serve(t, devices...)
}

func inLab(t *testing.T, wantStatus int, args string) (stdout, stderr string) {
	t.Helper()
	testutil.Errors(t) // restores the handler that the command sets
	var out, errs strings.Builder
	if status := (command.Console{Name: "lab", Stdout: &out, Stderr: &errs}).Run(t.Context(), "lab", "", new(lab), strings.Fields(args)); status != wantStatus {
		t.Errorf("%s: status %d: %s", args, status, &errs)
	}
	return out.String(), errs.String()
}

func TestBusyGPUsAndIdleJobsAreShown(t *testing.T) {
	flag := "-prometheus " + labsPrometheus(t).URL
	tables, _ := inLab(t, command.ExitOK, flag+" -jobs")
	testutil.WantShown(t, "docs/gpus.md", tables)

	var r command.Report
	text, _ := inLab(t, command.ExitOK, flag+" -json")
	testutil.WantEqual(t, json.Unmarshal([]byte(text), &r), nil)
	testutil.WantEqual(t, []float64{r.Queues[0].Measured["gpu"], r.Queues[0].Busy["gpu"], float64(r.Idle[0].IdleSeconds / 60)}, []float64{6, 3.2, 26 * 60})

	text, _ = inLab(t, command.ExitOK, flag+" -why notebook")
	wantMatch(t, text, `^notebook has been running in ml for 3d, but its GPUs do no work\.(?s:.*)No work for at least 1d2h, which is 52\.0 GPU-hours`)
	text, _ = inLab(t, command.ExitOK, flag+" -why eval")
	wantMatch(t, text, `notebook holds 2 gpu in ml \(idle for 1d2h\)`)
	text, _ = inLab(t, command.ExitOK, flag+" -idle-after 27h")
	testutil.WantEqual(t, strings.Contains(text, "IDLE"), false)
}

func TestAPrometheusThatDoesNotHelpChangesNothingElse(t *testing.T) {
	without, _ := inLab(t, command.ExitOK, "")
	tables, log := inLab(t, command.ExitFailed, "-prometheus "+gputest.Serve(t).URL)
	testutil.WantEqual(t, tables, without)
	wantMatch(t, log, `^lab: asking Prometheus how busy the GPUs are: it has no recent sample`)

	tables, log = inLab(t, command.ExitOK, "-prometheus "+gputest.Serve(t, gputest.Device{Name: "a"}).URL)
	testutil.WantEqual(t, tables, without)
	wantMatch(t, log, `^lab: no series in Prometheus matches a job .*; the exporter needs a prolog\n$`)
}

func TestPrometheusIsASourceOfItsOwn(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	prometheus, address, exited := labsPrometheus(t), testutil.FreeAddress(), make(chan int)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		console := command.Console{Name: "lab", Stdout: io.Discard, Stderr: io.Discard}
		exited <- console.Run(ctx, "lab", "", new(lab), []string{"-watch", "100ms", "-listen", address, "-prometheus", prometheus.URL})
	}()
	const measured = `(?s)cluster_scheduler_resource_measured\{[^\n]*\} 6.*cluster_source_up\{[^\n]*part="measurements",source="prometheus"\} `
	awaitMetrics(ctx, t, address, measured+"1")
	prometheus.Close()
	awaitMetrics(ctx, t, address, measured+"0")
	stop()
	testutil.WantEqual(t, <-exited, command.ExitOK)
}

func TestWrongUsageOfPrometheus(t *testing.T) {
	for args, want := range map[string]string{
		"-idle-after 1h": "need -prometheus", "-prometheus=": "takes a URL", "-prometheus http://prometheus.invalid -idle-after 0": "between 1s and 168h",
	} {
		_, log := inLab(t, command.ExitUsage, args)
		wantMatch(t, log, want)
	}
	_, _, log := execute(t.Context(), new(farm), false, "-prometheus http://prometheus.invalid")
	wantMatch(t, log, "not defined: -prometheus")
}
