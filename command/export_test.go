package command_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A studio is a source with many queues, each of which has a quota.
type studio struct {
	farm
	queues int
}

func (s *studio) Open(_ context.Context, r *command.Run) ([]*command.Cluster, error) {
	set, err := scheduler.New(r.Registry, scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"rendering"}})
	for i := range s.queues {
		set.SetQueueQuota(fmt.Sprint("show-", i), scheduler.Quota{Limit: instrument.Resources{MilliCPU: 1000}})
	}
	return []*command.Cluster{{Sets: []command.Set{{Scheduler: set}}}}, err
}

// exportFor runs a command on a fake clock, and returns each export that it wrote to stdout.
func exportFor(t *testing.T, d time.Duration, source command.Source, args string, env ...string) []string {
	t.Helper()
	testutil.ClearEnv(t, append(env, "OTEL_METRICS_EXPORTER=console")...)
	testutil.Errors(t)
	stdout, file := os.Stdout, testutil.Must(os.Create(filepath.Join(t.TempDir(), "stdout")))
	os.Stdout = file
	defer func() { os.Stdout, _ = stdout, file.Close() }()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), d)
		defer cancel()
		console := command.Console{Name: "farm", Stdout: t.Output(), Stderr: t.Output()}
		testutil.WantEqual(t, console.Run(ctx, "farm", "", source, strings.Fields(args)), command.ExitOK)
	})
	return strings.Split(testutil.ReadFile(t, file.Name()), "Metrics of ")[1:]
}

func TestTheTimeBetweenExports(t *testing.T) {
	const d, last = 5*time.Minute + time.Second, 1
	testutil.WantEqual(t, len(exportFor(t, d, new(farm), "-watch 30s")), 10+last)
	testutil.WantEqual(t, len(exportFor(t, d, new(farm), "-watch 1h")), 5+last) // or Prometheus would drop the series
	testutil.WantEqual(t, len(exportFor(t, d, new(farm), "-watch 30s", "OTEL_METRIC_EXPORT_INTERVAL=150000")), 2+last)
}

func TestOnlyTheSeriesLimitBoundsTheQueues(t *testing.T) {
	exported := func(queues int, args string) int {
		export := exportFor(t, time.Second, &studio{queues: queues}, args)[0]
		return len(regexp.MustCompile(`cpu\.limit .*show-`).FindAllString(export, -1))
	}
	testutil.WantEqual(t, exported(2100, "-watch 30s"), 2100) // the SDK's own default would cut at 2,000
	if n := exported(200, "-watch 30s -series-limit 100"); n == 0 || n > 100 {
		t.Errorf("%d queues are exported under -series-limit 100", n)
	}
}
