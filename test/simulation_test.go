package test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// Times in a simulation are seconds since it began.
const minute, hour, day = 60, 3600, 24 * 3600

// moment returns the time of a second on the clock of testing/synctest.
func moment(second int) time.Time { return time.Date(2000, 1, 1, 0, 0, second, 0, time.UTC) }

// A gpuRun is the time for which a user's job holds GPUs.
type gpuRun struct {
	user       string
	from, till int
	gpus       int64
}

// A simulation is the life of a scheduler with default settings, on a fake clock.
type simulation struct {
	runs       []gpuRun
	from, till int                            // when Prometheus stores it
	restart    int                            // when a new process takes over, if that is above 0
	lost       func(second, request int) bool // whether a request of an export fails; a scrape is one request
}

// A cadence is how a route samples a process, with the files and intervals as shipped.
type cadence struct {
	export, sample int
	expiry         int // how long the last value of a series is still sampled
	batch          int // points in a request; 0 without a limit
}

var cadences = map[string]cadence{throughCollector: {60, 15, 150, 1000}, direct: {60, 60, 1, 1000}, scraped: {15, 15, 1, 0}}

// phase is the second of each interval in which a process exports and is sampled.
const phase = 7

// storedCounters are the metrics of a simulation that reach Prometheus.
var storedCounters = []string{"cluster.scheduler.account.resource.consumed", "cluster.scheduler.resource.consumed", "cluster.instrumentation.ignored"}

type point = metricdata.DataPoint[float64]

type seriesID struct {
	name   string
	labels attribute.Distinct
}

// A receiver is the exporter of a simulated process. It stands for all that lies between the process and Prometheus.
type receiver struct {
	cadence
	lost     func(second, request int) bool
	instance int
	second   int
	requests int // of the present export
	failed   int // requests, in all
	latest   map[seriesID]point
	stored   map[string][]point
}

func (*receiver) ForceFlush(context.Context) error { return nil }

func (*receiver) Shutdown(context.Context) error { return nil }

func (*receiver) Temporality(kind sdkmetric.InstrumentKind) metricdata.Temporality {
	return sdkmetric.DefaultTemporalitySelector(kind)
}

func (*receiver) Aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	return sdkmetric.DefaultAggregationSelector(kind)
}

func (r *receiver) Export(_ context.Context, request *metricdata.ResourceMetrics) error {
	r.requests++
	if r.lost != nil && r.lost(r.second, r.requests-1) {
		r.failed++
		return errors.New("500 Internal Server Error")
	}
	for _, scope := range request.ScopeMetrics {
		for _, m := range scope.Metrics {
			if !slices.Contains(storedCounters, m.Name) {
				continue
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[float64]:
				receive(r, m.Name, data.DataPoints)
			case metricdata.Sum[int64]:
				receive(r, m.Name, data.DataPoints)
			}
		}
	}
	return nil
}

func receive[N int64 | float64](r *receiver, name string, points []metricdata.DataPoint[N]) {
	for _, p := range points {
		labels := attribute.NewSet(append(p.Attributes.ToSlice(), attribute.Int("instance", r.instance))...)
		r.latest[seriesID{name, labels.Equivalent()}] = point{Attributes: labels, Time: time.Now(), Value: float64(p.Value)}
	}
}

// store samples the series that have not expired.
func (r *receiver) store() {
	for id, p := range r.latest {
		if time.Since(p.Time) < time.Duration(r.expiry)*time.Second {
			p.Time = time.Now()
			r.stored[id.name] = append(r.stored[id.name], p)
		}
	}
}

// play returns what a route has received of the simulation.
func (s simulation) play(t *testing.T, route string) *receiver {
	t.Helper()
	r := &receiver{cadence: cadences[route], lost: s.lost, latest: map[seriesID]point{}, stored: map[string][]point{}}
	changes := map[int][]int{} // the runs that begin or end in each second
	for i, run := range s.runs {
		changes[run.from], changes[run.till] = append(changes[run.from], i), append(changes[run.till], i)
	}
	synctest.Test(t, func(t *testing.T) {
		var provider *sdkmetric.MeterProvider
		var jobs *scheduler.Scheduler[string]
		observe := func(i int) {
			if run := s.runs[i]; run.from <= r.second && r.second < run.till {
				jobs.JobObserved(fmt.Sprint(i), job{Queue: "ml", User: run.user, State: "running", Resources: gpus(run.gpus)})
			} else if r.second == run.till {
				jobs.JobForgotten(fmt.Sprint(i), "done")
			}
		}
		start := func() {
			options := []sdkmetric.PeriodicReaderOption{sdkmetric.WithInterval(365 * day * time.Second)} // the loop below exports
			if r.batch > 0 {
				options = append(options, sdkmetric.WithMaxExportBatchSize(r.batch))
			}
			provider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(r, options...)))
			jobs = testutil.Must(scheduler.New(instrument.NewRegistry(instrument.WithMeterProvider(provider)), states, scheduler.WithAccounts()))
			for i := range s.runs {
				observe(i)
			}
		}
		start()
		for ; r.second <= s.till; r.second++ {
			restarts, watched := r.second > 0 && r.second == s.restart, r.second >= s.from
			samples := watched && r.second%r.sample == phase
			if !restarts && !samples && changes[r.second] == nil {
				continue
			}
			time.Sleep(time.Until(moment(r.second)))
			for _, i := range changes[r.second] {
				observe(i)
			}
			if restarts { // the last export of a scraped process expires unseen, and its successor has its labels
				testutil.WantEqual(t, provider.Shutdown(t.Context()), nil)
				if route == direct {
					r.store()
				}
				if route != scraped {
					r.instance++
				}
				start()
			}
			if watched && r.second%r.export == phase {
				r.requests = 0
				_ = provider.ForceFlush(t.Context()) // the receiver counts the failures
			}
			if samples {
				r.store()
			}
		}
		testutil.WantEqual(t, provider.Shutdown(t.Context()), nil)
	})
	return r
}

// prometheus returns a real one that holds what was stored.
func (r *receiver) prometheus(t *testing.T) *peer.Prometheus {
	t.Helper()
	p := peer.StartArchive(t, t.TempDir())
	var scope metricdata.ScopeMetrics
	for name, points := range r.stored {
		data := metricdata.Sum[float64]{DataPoints: points, Temporality: metricdata.CumulativeTemporality, IsMonotonic: true}
		scope.Metrics = append(scope.Metrics, metricdata.Metrics{Name: name, Data: data})
	}
	exporter := testutil.Must(otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithEndpointURL(p.OTLP()+"/v1/metrics"), otlpmetrichttp.WithTimeout(peer.Patience)))
	process := resource.NewSchemaless(attribute.String("service.name", "batch"))
	testutil.WantEqual(t, exporter.Export(t.Context(), &metricdata.ResourceMetrics{Resource: process, ScopeMetrics: []metricdata.ScopeMetrics{scope}}), nil)
	testutil.WantEqual(t, exporter.Shutdown(t.Context()), nil)
	return p
}
