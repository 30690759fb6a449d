package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

func TestWatchExportsUntilItIsStopped(t *testing.T) {
	receiver := otlptest.Start(t)
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	testutil.Errors(t) // restores the handler that the command sets
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	server := yarntest.Serve(t, yarntest.InTurn(stop, yarntest.Active(100), yarntest.Answer(500, ""), yarntest.Answer(500, ""), yarntest.Active(3), yarntest.Active(5)))
	execute(ctx, yarntest.Body(1), "yarn", "-watch", "100ms", "east="+server, "-").
		want(t, command.ExitOK, `^$`, `^clustermeter: stdin is read only once.*\nclustermeter: east is down: .*HTTP 500.*\nclustermeter: east is up again\n$`)
	export := receiver.Latest()
	export.WantAll(map[string]float64{"cluster.router.application.submitted subcluster=east": 102, "cluster.router.up": 2})
	testutil.WantEqual(t, export.Points[0].Resource["service.name"], "clustermeter")
}

func TestNoNamedSubClusterIsFolded(t *testing.T) {
	if testing.Short() {
		t.Skip("with -race on a busy machine, an export of this size can outlast its deadline")
	}
	const subClusters = 1500 // with 7 series each, past the Registry's default limit
	receiver := otlptest.Start(t)
	testutil.ClearEnv(t, "OTEL_METRIC_EXPORT_INTERVAL=500", "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.HTTP)
	testutil.Errors(t)
	t.Chdir(t.TempDir())
	body := `{"appsSubmitted":1,"totalClusterResourcesAcrossPartition":{"resourceInformations":{"resourceInformation":[{"name":"gpu","value":2}]}}}`
	testutil.WantEqual(t, os.WriteFile("saved.json", []byte(body), 0o600), nil)
	args := []string{"yarn", "-watch", "1h"}
	for i := range subClusters {
		args = append(args, fmt.Sprintf("c%d=saved.json", i))
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		defer stop()
		for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil && len(receiver.Latest().Find("cluster.router.up")) < subClusters; {
			<-ticks
		}
	}()
	execute(ctx, "", args...).want(t, command.ExitOK, `^$`, `^$`)
	export := receiver.Latest()
	export.WantAll(map[string]float64{"cluster.router.up": subClusters, "cluster.router.resource.capacity resource=gpu": 2 * subClusters})
	export.WantAbsent("cluster.router.up subcluster=_OTHER")
}

// watchReadings runs -watch, with more arguments, until a server has given each
// of its answers. It returns what was exported.
func watchReadings(t *testing.T, env []string, answers []http.HandlerFunc, args ...string) (*otlptest.Receiver, result) {
	receiver := otlptest.Start(t)
	testutil.ClearEnv(t, append(env, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)...)
	testutil.Errors(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	server := yarntest.Serve(t, yarntest.InTurn(stop, answers...))
	return receiver, execute(ctx, yarntest.Body(1), append([]string{"yarn", "-watch", "100ms", "east=" + server}, args...)...)
}

func TestHistoryIsNotNewUnderDeltaTemporality(t *testing.T) {
	for preference, want := range map[string]float64{"delta": 2, "DELTA": 2, "lowmemory": 414, "cumulative": 414} {
		env := []string{"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=" + preference}
		receiver, r := watchReadings(t, env, []http.HandlerFunc{yarntest.Active(412), yarntest.Active(414)})
		r.want(t, command.ExitOK, `^$`, `^$`)
		receiver.Latest().Want("cluster.router.application.submitted", want)
	}
}

func TestReadingFromStdinGrowsOld(t *testing.T) {
	receiver, r := watchReadings(t, nil, slices.Repeat([]http.HandlerFunc{yarntest.Active(1)}, 10), "west=-")
	r.want(t, command.ExitOK, `^$`, `^clustermeter: stdin is read only once, so the figures of west will grow old.*\n$`)
	var age float64
	for _, request := range receiver.Requests() {
		for _, p := range testutil.Latest(t, request.Points).Find("cluster.router.reading.age subcluster=west") {
			if p.Value < age {
				t.Errorf("the age fell from %v to %v", age, p.Value)
			}
			age = p.Value
		}
	}
	if age == 0 {
		t.Error("no age was exported")
	}
}
