package exporters_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestTable(t *testing.T) {
	testutil.ClearEnv(t, "OTEL_SERVICE_NAME=shop")
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p, ctx := start(t, exporters.WithStdout(&out)), t.Context()
		meter := p.Meter("other")
		with := func(value string) metric.MeasurementOption {
			return metric.WithAttributes(attribute.String("k", value))
		}

		memory := testutil.Must(meter.Int64UpDownCounter("memory", metric.WithUnit("By")))
		for value, n := range map[string]int64{"a": 3 << 29, "b": -512, "zero": 0, "\x1b[2J\t": 1, "two words": 1 << 40} {
			memory.Add(ctx, n, with(value))
		}
		idle := testutil.Must(meter.Int64Counter("idle", metric.WithUnit("{task}")))
		idle.Add(ctx, 0, with("a"))
		idle.Add(ctx, 0, with("b"))
		testutil.Must(meter.Int64Counter("large")).Add(ctx, 1<<53+1)
		testutil.Must(meter.Float64Gauge("share", metric.WithUnit("1"))).Record(ctx, 0.425)
		testutil.Must(meter.Float64Gauge("tiny", metric.WithUnit("W"))).Record(ctx, 0.00001)
		testutil.Must(meter.Float64Gauge("age", metric.WithUnit("s"))).Record(ctx, 5400)
		for name, c := range map[string]struct {
			unit    string
			seconds float64
		}{"use.a": {"{cpu}.s", 5400}, "use.b": {"{unit}.s", 12.5}, "use.c": {"By.s{memory}", 7200 << 30}, "use.d": {"By.s", 20 << 30}} {
			testutil.Must(meter.Float64Counter(name, metric.WithUnit(c.unit))).Add(ctx, c.seconds)
		}
		for _, resource := range []string{"nvidia.com/gpu", "license"} {
			testutil.Must(meter.Float64Counter("use.b", metric.WithUnit("{unit}.s"))).Add(ctx, 7200, metric.WithAttributes(attribute.String("resource", resource)))
		}
		waits := testutil.Must(meter.Float64Histogram("wait", metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(0.01, 0.05)))
		for ms := range 100 {
			waits.Record(ctx, float64(ms+1)/1000)
		}
		waits.Record(ctx, 1, with("slow"))
		waits.Record(ctx, 5, with("slow"))
		testutil.WantEqual(t, p.Shutdown(ctx), nil)

		testutil.WantEqual(t, out.String(), "Metrics of shop at "+time.Now().Format(time.DateTime)+`. Most series at 0 are left out.

age                              1.5 h
idle    (all 2 series)           0
large                            9007199254740993
memory  k="two words"            1 TiB
memory  k=\x1b[2J\t              1 B
memory  k=a                      1.5 GiB
memory  k=b                      -512 B
share                            42.5%
tiny                             1e-05 W
use.a                            1.5 cpu-hours
use.b                            12.5 unit-seconds
use.b   resource=license         2 license-hours
use.b   resource=nvidia.com/gpu  2 GPU-hours
use.c                            2 GiB-hours
use.d                            20 GiB-seconds
wait                             count 100, mean 50.5 ms, p50 ~50 ms, p99 ~99 ms
wait    k=slow                   count 2, mean 3 s, max 5 s

jobs    3

`)
	})
}

func TestTableKeepsOnlyTheZerosThatMatter(t *testing.T) {
	testutil.ClearEnv(t)
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := testutil.Must(exporters.Start(t.Context(), exporters.WithStdout(&out)))
		m := testutil.Must(master.New(instrument.NewRegistry(instrument.WithMeterProvider(p))))
		m.SetElected(false)
		m.MessageDropped()
		testutil.WantEqual(t, p.Shutdown(t.Context()), nil)

		_, rows, _ := strings.Cut(out.String(), "\n\n")
		testutil.WantEqual(t, rows, `cluster.master.elected             0
cluster.master.messages.dropped    1

`)
	})
}

func TestTableShowsAFullResourceAndNoneThatIsUnused(t *testing.T) {
	testutil.ClearEnv(t)
	var out strings.Builder
	p := testutil.Must(exporters.Start(t.Context(), exporters.WithStdout(&out)))
	jobs := testutil.Must(scheduler.New(instrument.NewRegistry(instrument.WithMeterProvider(p)),
		scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}))
	jobs.NodeObserved("n", scheduler.Node{Capacity: testutil.Custom("gpu", 8), Allocated: testutil.Custom("gpu", 8)})
	testutil.WantEqual(t, p.Shutdown(t.Context()), nil)

	_, rows, _ := strings.Cut(out.String(), "\n\n")
	testutil.WantEqual(t, rows, `cluster.scheduler.node.registered        schedulable=true               1
cluster.scheduler.resource.capacity      resource=gpu schedulable=true  8
cluster.scheduler.resource.free          resource=gpu                   0
cluster.scheduler.resource.largest_free  resource=gpu                   0
cluster.scheduler.resource.nodes         resource=gpu used=90_100       1

`)
}
