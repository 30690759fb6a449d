package test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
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

// Seconds of a simulated shift. The dashboard shows all of it after the first hour.
const (
	shiftShown, shiftEnd   = 3600, 7 * 3600
	firstScrape            = 1800 // Prometheus meets a process that has counted for a while
	outageStart, outageEnd = 4 * 3600, 4*3600 + 240
)

// A gpuRun is the time for which a user's job holds GPUs.
type gpuRun struct {
	user       string
	from, till int
	gpus       int64
}

// shiftRuns returns the runs of users whose name, up to "-", is their habit.
func shiftRuns() []gpuRun {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(low, high int) int { return low + random.IntN(high-low) }
	runs := []gpuRun{
		{"steady", 1, shiftEnd + 600, 8},
		{"once", 2*3600 + 10, 2*3600 + 13, 1}, // between two scrapes
		{"unseen", outageStart + 100, outageEnd + 60, 4},
	}
	for _, habit := range []struct {
		name        string
		length, gap [2]int
	}{
		{"long", [2]int{600, 3600}, [2]int{10, 3600}},
		{"brief", [2]int{5, 50}, [2]int{600, 3600}},  // each job has a new account
		{"busy", [2]int{5, 50}, [2]int{10, 280}},     // the account lingers from job to job
		{"unlucky", [2]int{5, 50}, [2]int{300, 600}}, // it returns just as its series ends
	} {
		for i := range 10 {
			for from := shiftShown + between(120, 1800); ; from += between(habit.gap[0], habit.gap[1]) {
				if habit.name == "brief" && from > outageStart-60 && from < outageEnd+60 {
					from = outageEnd + 120 // a return that nobody saw is unlucky too
				}
				till := from + between(habit.length[0], habit.length[1])
				if till > shiftEnd-180 {
					break
				}
				runs, from = append(runs, gpuRun{fmt.Sprint(habit.name, "-", i), from, till, 1 << random.IntN(4)}), till
			}
		}
	}
	return runs
}

// A history holds the samples of counters, by the name of their metric.
type history map[string][]metricdata.DataPoint[float64]

const accountCounter, processCounter = "cluster.scheduler.account.resource.consumed", "cluster.instrumentation.ignored"

func pointsOf(export *metricdata.ResourceMetrics, name string) (points []metricdata.DataPoint[float64]) {
	for _, scope := range export.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name != name {
				continue
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[float64]:
				points = append(points, data.DataPoints...)
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					points = append(points, metricdata.DataPoint[float64]{Attributes: p.Attributes, Value: float64(p.Value)})
				}
			}
		}
	}
	return points
}

// A cadence is how a route samples a process, in seconds, with the files and intervals as shipped.
type cadence struct {
	export, sample int
	expiry         int // how long the last value of a series is still sampled
}

var cadences = map[string]cadence{throughCollector: {60, 15, 150}, direct: {60, 60, 1}, scraped: {15, 15, 1}}

// simulate plays the runs on a fake clock, and returns what a route would store and when that ends.
func simulate(t *testing.T, runs []gpuRun, c cadence, options ...instrument.Option) (stored history, end time.Time) {
	t.Helper()
	stored = history{}
	synctest.Test(t, func(t *testing.T) {
		reader := sdkmetric.NewManualReader()
		reg := instrument.NewRegistry(append(options, instrument.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))...)
		jobs := testutil.Must(scheduler.New(reg, states, scheduler.WithAccounts()))
		latest := map[string]map[attribute.Distinct]metricdata.DataPoint[float64]{accountCounter: {}, processCounter: {}}
		for second := range shiftEnd {
			for i, r := range runs {
				switch second {
				case r.from:
					jobs.JobObserved(fmt.Sprint(i), job{Queue: "ml", User: r.user, State: "running", Resources: gpus(r.gpus)})
				case r.till:
					jobs.JobForgotten(fmt.Sprint(i), "done")
				}
			}
			const phase = 7
			if second%c.export == phase {
				var export metricdata.ResourceMetrics
				testutil.WantEqual(t, reader.Collect(t.Context(), &export), nil)
				for name, series := range latest {
					for _, p := range pointsOf(&export, name) {
						p.StartTime = time.Now()
						series[p.Attributes.Equivalent()] = p
					}
				}
			}
			if second%c.sample == phase && second >= firstScrape && (second < outageStart || second >= outageEnd) {
				for name, series := range latest {
					for _, p := range series {
						if time.Since(p.StartTime) < time.Duration(c.expiry)*time.Second {
							stored[name] = append(stored[name], metricdata.DataPoint[float64]{Attributes: p.Attributes, Time: time.Now(), Value: p.Value})
						}
					}
				}
			}
			time.Sleep(time.Second)
		}
		end = time.Now()
	})
	return stored, end
}

// backfill returns a Prometheus that holds just the history. One that scrapes would refuse it as too old.
func backfill(t *testing.T, stored history) *peer.Prometheus {
	t.Helper()
	p := peer.StartPrometheus(t, "")
	var scope metricdata.ScopeMetrics
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		data := metricdata.Sum[float64]{DataPoints: stored[name], Temporality: metricdata.CumulativeTemporality, IsMonotonic: true}
		scope.Metrics = append(scope.Metrics, metricdata.Metrics{Name: name, Data: data})
	}
	exporter := testutil.Must(otlpmetrichttp.New(t.Context(), otlpmetrichttp.WithEndpointURL(p.OTLP()+"/v1/metrics"), otlpmetrichttp.WithTimeout(peer.Patience)))
	process := resource.NewSchemaless(attribute.String("service.name", "batch"), attribute.String("service.instance.id", "1"))
	testutil.WantEqual(t, exporter.Export(t.Context(), &metricdata.ResourceMetrics{Resource: process, ScopeMetrics: []metricdata.ScopeMetrics{scope}}), nil)
	testutil.WantEqual(t, exporter.Shutdown(t.Context()), nil)
	return p
}

// at makes a query give its result at a whole second.
func at(moment time.Time, query string) string {
	return fmt.Sprintf("last_over_time((%s)[1s:1s] @ %d)", query, moment.Unix())
}

func panelQuery(t *testing.T, title string, variables ...string) string {
	t.Helper()
	panels, _ := queriesOf(t, schedulerFile, variables...)
	return panels[slices.IndexFunc(panels, func(q query) bool { return q.title == title })].text
}

// worstErrors returns, for each habit, the relative error of its user that is furthest from the truth.
func worstErrors(runs []gpuRun, samples []peer.Sample) figures {
	truth, got, worst := figures{}, figures{}, figures{}
	for _, r := range runs {
		truth[r.user] += float64(r.gpus) * float64(min(r.till, shiftEnd)-max(r.from, shiftShown)) / 3600
	}
	for _, s := range samples {
		got[s.Labels["user"]] += s.Value
	}
	for user := range truth {
		habit, _, _ := strings.Cut(user, "-")
		if off := got[user]/truth[user] - 1; math.Abs(off) >= math.Abs(worst[habit]) {
			worst[habit] = off
		}
	}
	return worst
}

func TestHoursByUserAreTrueAsAccountsComeAndGo(t *testing.T) {
	runs := shiftRuns()
	for _, retention := range []time.Duration{5 * time.Minute, time.Hour + 10*time.Minute} {
		for _, route := range routes {
			t.Run(fmt.Sprint(route, "/", retention), func(t *testing.T) {
				stored, end := simulate(t, runs, cadences[route], instrument.WithRetention(retention))
				p := backfill(t, stored)
				worst := worstErrors(runs, p.Query(at(end, panelQuery(t, byUser, "$__range", "6h"))))
				ofIncrease := worstErrors(runs, p.Query(at(end, "increase(cluster_scheduler_account_resource_consumed_total[6h]) / 3600")))
				for _, habit := range slices.Sorted(maps.Keys(worst)) {
					off := worst[habit]
					t.Logf("%-8s %+7.2f%%, and with increase %+7.2f%%", habit, 100*off, 100*ofIncrease[habit])
					mayLose := habit == "unlucky" && retention == 5*time.Minute
					if off > 0.01 || off < -0.01 && !mayLose {
						t.Errorf("the hours of a user who is %s are off by %.2f%%", habit, 100*off)
					}
				}
			})
		}
	}
}

func TestHoursLeaveOutWhatWasCountedBeforePrometheusLooked(t *testing.T) {
	stored, end := simulate(t, shiftRuns()[:1], cadences[scraped])
	got := byLabels(backfill(t, stored).Query(at(end, panelQuery(t, byUser, "$__range", "1d"))), "user")["steady"]
	if want := 8.0 * (shiftEnd - firstScrape) / 3600; math.Abs(got/want-1) > 0.01 {
		t.Errorf("got %v hours, want %v", got, want)
	}
}

func TestARateIsDrawnFromAPushEachMinute(t *testing.T) {
	stored, end := simulate(t, nil, cadences[direct])
	p := backfill(t, stored)
	panels, _ := dashboardQueries(t)
	ignored := panels[slices.IndexFunc(panels, func(q query) bool { return q.title == "Ignored calls" })].text
	for back := time.Duration(0); back < time.Minute; back += 15 * time.Second {
		testutil.WantEqual(t, len(p.Query(at(end.Add(-back), ignored))) > 0, true)
	}
}
