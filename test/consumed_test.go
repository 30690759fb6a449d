package test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/trace"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// wantIncrease waits until the increase of one series is as wanted.
func wantIncrease(t *testing.T, p *peer.Prometheus, series string, want float64) {
	t.Helper()
	peer.Eventually(t, peer.Patience, fmt.Sprint("the increase of ", series, " to be ", want), func() bool {
		got := p.Query("increase(" + series + "[1h] anchored)")
		return len(got) == 1 && math.Abs(got[0].Value/want-1) < 1e-9
	})
}

func TestIncreaseOfConsumedCountsJobsThatNoExportSaw(t *testing.T) {
	t.Parallel()
	each := instrument.Resources{MilliCPU: 1500, Memory: 4 << 30, Disk: 10 << 30, Custom: map[string]int64{"gpu": 2}}
	var sets []*scheduler.Scheduler[string]
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		jobs := testutil.Must(scheduler.New(reg, states))
		for i := range 100 {
			jobs.JobObserved(fmt.Sprint(i), job{Queue: "ml", State: "queued", Resources: each})
		}
		sets = append(sets, jobs)
	})
	placed := time.Now()
	p.Await(figures{"count(cluster_scheduler_resource_consumed_total == 0)": float64(len(routes))})

	const ran = 10 * time.Millisecond
	<-time.After(time.Until(placed.Add(ran)))
	for _, jobs := range sets {
		for i := range 100 {
			jobs.JobObserved(fmt.Sprint(i), job{Queue: "ml", State: "done", Resources: each, Placed: placed, Ended: placed.Add(ran)})
		}
	}
	flush()
	for _, route := range routes { // together they ran for one second
		for name, want := range (figures{"cpu": 1.5, "memory": 4 << 30, "disk": 10 << 30, "resource": 2}) {
			wantIncrease(t, p, fmt.Sprintf(`cluster_scheduler_%s_consumed_total{job=%q, queue="ml"}`, name, route), want)
		}
	}
}

// replay runs the trace's five months on a fake clock, and returns a collection from
// before its start, one from midway and one from its end.
func replay(t *testing.T, tr trace.Trace) (exports []*metricdata.ResourceMetrics) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		reader, start := sdkmetric.NewManualReader(), time.Now()
		jobs := testutil.Must(scheduler.New(instrument.NewRegistry(instrument.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))), states))
		for _, pod := range tr.Pods { // so that each series begins at 0
			jobs.JobObserved("first of "+pod.QoS, job{Queue: pod.QoS, State: "queued", Resources: testutil.Custom("gpu-milli", 1)})
		}
		first, second := tr.Halves()
		for _, events := range [][]trace.Event{nil, first, second} {
			for _, e := range events {
				time.Sleep(time.Until(start.Add(time.Duration(e.Second) * time.Second)))
				state := map[trace.Step]string{trace.Create: "queued", trace.Schedule: "running", trace.Delete: "done"}[e.Step]
				jobs.JobObserved(e.Name, job{Queue: e.QoS, State: state, Resources: e.Resources})
			}
			export := new(metricdata.ResourceMetrics)
			testutil.WantEqual(t, reader.Collect(t.Context(), export), nil)
			exports = append(exports, export)
		}
	})
	return exports
}

func TestIncreaseOfConsumedOverTheProductionTrace(t *testing.T) {
	t.Parallel()
	exports := replay(t, trace.Load(t))
	c := peer.NewCollector(t).Start()
	p := peer.StartPrometheus(t, c.Metrics)
	exporter := testutil.Must(otlpmetricgrpc.New(t.Context(), otlpmetricgrpc.WithEndpointURL("http://"+c.GRPC)))
	for i, export := range exports {
		testutil.WantEqual(t, exporter.Export(t.Context(), export), nil)
		p.Await(figures{`changes(cluster_scheduler_cpu_consumed_total{queue="LS"}[1h])`: float64(i)})
	}
	testutil.WantEqual(t, exporter.Shutdown(t.Context()), nil)

	for queue, want := range map[string]figures{ // worked out from the trace's rows
		"BE":         {"cpu": 57_463_321.354, "resource": 4_721_888_880, "memory": 211_539_474_427_936_768},
		"Burstable":  {"cpu": 285_014_724, "resource": 26_853_122_000, "memory": 1_116_302_658_068_545_536},
		"Guaranteed": {"cpu": 42_259_738, "resource": 4_631_320_000, "memory": 80_692_282_189_152_256},
		"LS":         {"cpu": 2_121_799_810.138, "resource": 149_088_096_090, "memory": 5_258_950_526_230_331_392},
	} {
		for name, seconds := range want {
			wantIncrease(t, p, fmt.Sprintf("cluster_scheduler_%s_consumed_total{queue=%q}", name, queue), seconds)
		}
	}
}
