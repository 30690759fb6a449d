package command_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func execute(ctx context.Context, f *farm, atTerminal bool, args string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	console := command.Console{Name: "farm", Stdout: &out, Stderr: &errs, AtTerminal: atTerminal}
	status = console.Run(ctx, "farm", "Usage: farm\n", f, strings.Fields(args))
	return status, out.String(), errs.String()
}

func output(t *testing.T, args string) (stdout string) {
	t.Helper()
	testutil.Errors(t) // restores the handler that the command sets
	synctest.Test(t, func(t *testing.T) {
		status, out, stderr := execute(t.Context(), new(farm), false, args)
		if stdout = out; status != command.ExitOK || stderr != "" {
			t.Errorf("%s: status %d: %s", args, status, stderr)
		}
	})
	return stdout
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %q in:\n%s", pattern, text)
	}
}

func TestASourceGetsTheTablesInItsOwnWords(t *testing.T) {
	testutil.WantShown(t, "docs/commands.md", output(t, "-shots 2 -jobs -nodes -fit gpu=1,memory=8Gi"))
	wantMatch(t, output(t, "-resource cpu -queue titles"), `(?s)^NEEDS[^\n]*\nnode m-2 .*\neast +1 of 2 +cpu +32 +22 .*\ntitles +cpu +2 .*\nu-2 +titles +cpu=2\n$`)
	wantMatch(t, output(t, "-top 1"), `(?s)^NEEDS[^\n]*\nshot flight-2 [^\n]*\nnode m-2 [^\n]*\n\n`)
	wantMatch(t, output(t, "-h"), `(?s)^Usage: farm\n.*-fit shape.*-shots shots.*-watch interval`)
}

func TestASourceGetsTheJSON(t *testing.T) {
	var r command.Report
	testutil.WantEqual(t, json.Unmarshal([]byte(output(t, "-o json -jobs -top 1 -resource gpu,memory")), &r), nil)
	testutil.WantEqual(t, r.Queues[0].Waiting, map[string]int64{"no_room": 3})
	testutil.WantEqual(t, map[string]float64(r.Pools[0].Free), map[string]float64{"gpu": 2, "memory": 22 << 30})
	testutil.WantEqual(t, []string{r.Oldest[0].Name, r.Jobs[0].Name, r.Unschedulable[0].Reason}, []string{"flight-2", "fire", "overheated"})
	testutil.WantEqual(t, []int64{*r.Oldest[0].WaitSeconds, int64(len(r.Jobs))}, []int64{7200, 1})
}

func TestWrongUsage(t *testing.T) {
	for args, message := range map[string]string{
		"x": "takes no arguments", "-frames 1": "not defined: -frames; see farm -h", "-resource a,,b": "a name is empty", "-o csv": "only format is json",
		"-listen :1 -json": "does not go with -watch", "-listen :1 -jobs": "do not go with -watch", "-listen 1": "a host and a port",
		"-watch 1s -fit gpu=1": "needs a name", "-watch 1ms": "at least 100ms", "-watch 1h -retention 1m": "-retention must be",
	} {
		status, stdout, stderr := execute(t.Context(), new(farm), false, args)
		if status != command.ExitUsage || stdout != "" || !strings.Contains(stderr, message) {
			t.Errorf("%s: status %d: %s%s", args, status, stdout, stderr)
		}
	}
}

func TestAFailedReadingPrintsNoFigures(t *testing.T) {
	testutil.Errors(t)
	f := new(farm)
	f.isDown.Store(true)
	status, stdout, stderr := execute(t.Context(), f, false, "")
	testutil.WantEqual(t, []string{stdout, stderr}, []string{"", "farm: the farm does not answer\n"})
	testutil.WantEqual(t, status, command.ExitFailed)
}

func TestANameThatMatchesNothingIsPointedOut(t *testing.T) {
	testutil.Errors(t)
	_, _, stderr := execute(t.Context(), new(farm), false, "-queue drakes -resource gpus -fit tpu=1")
	testutil.WantEqual(t, stderr, "farm: no queue named drakes has a job or a quota\nfarm: no queue or pool has any gpus\nfarm: no node has any tpu\n")
}

func TestALongReadingShowsItsProgressAtATerminal(t *testing.T) {
	const erase = "\r\x1b[K"
	testutil.Errors(t)
	synctest.Test(t, func(t *testing.T) {
		progress := func(delay time.Duration, atTerminal bool) string {
			_, _, stderr := execute(t.Context(), &farm{delay: delay}, atTerminal, "")
			return stderr
		}
		testutil.WantEqual(t, progress(time.Second, true)+progress(time.Minute, false), "")
		testutil.WantEqual(t, progress(1600*time.Millisecond, true), erase+"farm: reading the cluster, 1 s so far"+erase)
	})
}

// awaitMetrics returns /metrics once it matches a pattern.
func awaitMetrics(ctx context.Context, t *testing.T, address, pattern string) (page string) {
	t.Helper()
	for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil && !regexp.MustCompile(pattern).MatchString(page); <-ticks {
		if response, err := http.Get("http://" + address + "/metrics"); err == nil {
			page = string(testutil.Must(io.ReadAll(response.Body)))
			_ = response.Body.Close()
		}
	}
	wantMatch(t, page, pattern)
	return page
}

func TestASourceIsPolledAndServed(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	f, address, logged := new(farm), testutil.FreeAddress(), make(chan string)
	f.isDown.Store(true)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		_, _, stderr := execute(ctx, f, false, "-watch 100ms -wait-by-queue -fit small:gpu=1 -series-limit 100 -listen "+address)
		logged <- stderr
	}()
	await := func(pattern string) string { return awaitMetrics(ctx, t, address, pattern) }
	if page := await(`cluster_source_up\{.*part="shots",source="farm"\} 0`); strings.Contains(page, "cluster_scheduler_") {
		t.Errorf("what was never read has figures:\n%s", page)
	}
	f.isDown.Store(false)
	await(`(?s)cluster_scheduler_job_wait_duration_seconds_count\{[^\n]*queue="dragons"\} 1.*shape="small"\} 2.*cluster_source_up\{[^\n]*\} 1`)
	f.isDown.Store(true)
	await(`(?s)cluster_scheduler_resource_allocated\{[^\n]*queue="dragons",resource="gpu"\} 6.*cluster_source_up\{[^\n]*\} 0`)
	stop()
	const down = "farm: the reading of the queues is down: the farm does not answer\n"
	testutil.WantEqual(t, <-logged, down+"farm: the reading of the queues is up again\n"+down)
}
