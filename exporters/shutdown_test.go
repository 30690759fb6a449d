package exporters_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/exporters/stdout/stdoutmetric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A slowExporter takes deltas, and adds up those that it had time to take.
type slowExporter struct {
	sdkmetric.Exporter
	delay time.Duration
	sum   atomic.Int64
}

func slow(delay time.Duration) (*slowExporter, exporters.Option) {
	e := &slowExporter{delay: delay, Exporter: testutil.Must(stdoutmetric.New(
		stdoutmetric.WithWriter(io.Discard), stdoutmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector)))}
	return e, exporters.WithReader(sdkmetric.NewPeriodicReader(e))
}

func (e *slowExporter) Export(ctx context.Context, rm *metricdata.ResourceMetrics) error {
	select {
	case <-ctx.Done():
		return errors.New("the collector is dead")
	case <-time.After(e.delay):
	}
	for _, scope := range rm.ScopeMetrics {
		e.sum.Add(scope.Metrics[0].Data.(metricdata.Sum[int64]).DataPoints[0].Value)
	}
	return nil
}

func TestShutdownFlushesWithADeadContext(t *testing.T) {
	testutil.ClearEnv(t)
	synctest.Test(t, func(t *testing.T) {
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		expired, cancel := context.WithTimeout(t.Context(), -time.Second)
		defer cancel()
		for _, ctx := range []context.Context{cancelled, expired} {
			e, option := slow(time.Second)
			p := start(t, option)
			testutil.WantEqual(t, p.Shutdown(ctx), nil)
			testutil.WantEqual(t, p.Shutdown(ctx), nil)
			testutil.WantEqual(t, e.sum.Load(), 3)
		}
	})
}

func TestShutdownLetsAnExportInFlightFinish(t *testing.T) {
	testutil.ClearEnv(t)
	synctest.Test(t, func(t *testing.T) {
		e, option := slow(time.Second)
		p := start(t, option)
		time.Sleep(time.Minute + time.Second/2)
		testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
		testutil.WantEqual(t, e.sum.Load(), 3)
	})
}

type stuckWriter chan struct{}

func (w stuckWriter) Write(p []byte) (int, error) {
	<-w
	return len(p), nil
}

func TestDeadOutputsNeitherHangNorStarveAHealthyOne(t *testing.T) {
	testutil.ClearEnv(t)
	for callers, want := range map[time.Duration]time.Duration{time.Hour: 5 * time.Second, 3 * time.Second: 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			_, dead := slow(time.Hour)
			e, healthy := slow(time.Second)
			pipe := make(stuckWriter)
			defer close(pipe)
			p, began := start(t, dead, exporters.WithStdout(pipe), healthy), time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), callers)
			defer cancel()

			reported := testutil.Errors(t)
			err := p.Shutdown(ctx)
			testutil.WantEqual(t, reported(), []string{err.Error()})
			testutil.WantError(t, err, "the collector is dead")
			testutil.WantError(t, err, "stdout: context deadline exceeded")
			testutil.WantEqual(t, time.Since(began), want)
			testutil.WantEqual(t, e.sum.Load(), 3)
		})
	}
}

func TestInterval(t *testing.T) {
	testutil.ClearEnv(t, "OTEL_METRIC_EXPORT_INTERVAL=2000")
	for tables, options := range map[int][]exporters.Option{6: nil, 3: {exporters.WithInterval(4 * time.Second)}} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := start(t, append(options, exporters.WithStdout(&out))...)
			time.Sleep(11 * time.Second)
			testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
			testutil.WantEqual(t, strings.Count(out.String(), "jobs"), tables)
		})
	}
}
