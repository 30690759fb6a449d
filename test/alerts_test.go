package test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

func TestEachAlertHasAFiringAndAQuietCase(t *testing.T) {
	files := testutil.Must(filepath.Glob(peer.Monitoring("*_test.yml")))
	peer.Run(t, "", nil, peer.Binary(t, "promtool"), "check", "config", "--lint-fatal", peer.Monitoring("prometheus.yml"))
	peer.Run(t, "", nil, peer.Binary(t, "promtool"), append([]string{"test", "rules"}, files...)...)

	var cases strings.Builder
	for _, file := range files {
		cases.WriteString(testutil.ReadFile(t, file))
	}
	distinct := func(pattern, text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(submatches(pattern, text))))
	}
	rules := testutil.ReadFile(t, peer.Monitoring("alerts.yml"))
	alerts := distinct(`alert: (\w+)`, rules)
	testutil.WantEqual(t, distinct(`alertname: (\w+)\n.*\n +exp_alerts:\n`, cases.String()), alerts)
	testutil.WantEqual(t, distinct(`alertname: (\w+)\n.*\n +exp_alerts: \[\]`, cases.String()), alerts)
	testutil.WantEqual(t, distinct("`(Cluster\\w+)`", testutil.ReadFile(t, filepath.Join(testutil.Root(), "docs", "monitoring.md"))), alerts)

	known := append(documentedNames(t), "cluster_kube_watch_up", "cluster_source_up") // of the commands
	for _, figure := range []string{"quota", "reserved", "usable", "unusable", "outside"} {
		known = append(known, "cluster_kueue_flavor_resource_"+figure) // of package kueue
	}
	for _, name := range distinct(`\b(cluster_\w+)`, cases.String()) {
		if !slices.Contains(known, name) {
			t.Errorf("a case has %s, which is no metric", name)
		}
	}
}

// The Prometheus Operator's labels must change no case's result, only the labels of its alerts.
func TestTheCasesHoldUnderThePrometheusOperator(t *testing.T) {
	const collector = `instance="10.0.0.1:8889",pod="otel-0",container="otel",endpoint="metrics"`
	hasSuchLabels := regexp.MustCompile(`\b(namespace|pod|exported_job)="`)
	for name, rewrites := range map[string][][2]string{
		"scraping each process": {
			{`instance="([^"]+)"`, `instance="$1",pod="$1",container="$1",endpoint="$1"`},
			{`\{job="`, `{namespace="ops",job="`},
			{`\{job: `, `{namespace: ops, job: `},
		},
		"scraping a Collector": {
			{`instance="`, `exported_instance="`},
			{`\{job="`, `{namespace="ops",job="otel",` + collector + `,exported_job="`},
			{`\{job: `, `{namespace: ops, job: otel, exported_job: `},
			{`, dispatcher: `, `, instance: "10.0.0.1:8889", pod: otel-0, container: otel, endpoint: metrics, dispatcher: `}, // these are about one process
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, args := t.TempDir(), []string{"test", "rules"}
			peer.WriteFile(t, dir, "alerts.yml", testutil.ReadFile(t, peer.Monitoring("alerts.yml")))
			for _, file := range testutil.Must(filepath.Glob(peer.Monitoring("*_test.yml"))) {
				cases := slices.DeleteFunc(strings.SplitAfter(testutil.ReadFile(t, file), "\n  - name: "), hasSuchLabels.MatchString)
				text := strings.TrimSuffix(strings.Join(cases, ""), "  - name: ")
				for _, r := range rewrites {
					text = regexp.MustCompile(r[0]).ReplaceAllString(text, r[1])
				}
				args = append(args, peer.WriteFile(t, dir, filepath.Base(file), text))
			}
			peer.Run(t, "", nil, peer.Binary(t, "promtool"), args...)
		})
	}
}

// onEveryRoute calls record with a Registry for each route. Only then does Prometheus get
// its first sample of them. They are collected again when flush is called.
func onEveryRoute(t *testing.T, record func(*instrument.Registry), options ...instrument.Option) (p *peer.Prometheus, flush func()) {
	t.Helper()
	c, gatherer := peer.NewCollector(t).Start(), prometheus.NewRegistry()
	var page atomic.Pointer[httptest.ResponseRecorder] // made beforehand, since a scrape has only 2 s on a busy machine
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		latest := page.Load()
		w.Header().Set("Content-Type", latest.Header().Get("Content-Type"))
		_, _ = w.Write(latest.Body.Bytes()) // Prometheus tries again
	}))
	t.Cleanup(server.Close)
	p = peer.StartPrometheus(t, c.Metrics, server.Listener.Addr().String())
	var providers []*exporters.Provider
	for route, output := range map[string]exporters.Option{
		throughCollector: overGRPC(c),
		direct:           exporters.WithOTLP(exporters.OTLP{Endpoint: p.OTLP() + "/v1/metrics", Protocol: exporters.ProtocolHTTP}),
		scraped:          exporters.WithPrometheus(gatherer),
	} {
		provider := testutil.Must(exporters.Start(t.Context(), output, exporters.WithShutdownTimeout(peer.Patience),
			exporters.WithResourceAttributes(attribute.String("service.name", route))))
		t.Cleanup(func() { testutil.WantEqual(t, provider.Shutdown(t.Context()), nil) })
		providers = append(providers, provider)
		record(instrument.NewRegistry(append(options, instrument.WithMeterProvider(provider))...))
	}
	flush = func() {
		next := httptest.NewRecorder()
		promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{}).ServeHTTP(next, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		page.Store(next)
		for _, provider := range providers {
			testutil.WantEqual(t, provider.ForceFlush(t.Context()), nil)
		}
	}
	flush()
	server.Start()
	return p, flush
}

// awaitAlerts waits until a job has just these alerts, each given as its name, its state and
// the values of its other labels. An alert is pending while its "for" runs.
func awaitAlerts(t *testing.T, p *peer.Prometheus, job string, want ...string) {
	t.Helper()
	var got []string
	defer func() { testutil.WantEqual(t, got, want) }() // names what stayed wrong
	peer.Eventually(t, peer.Patience, "the alerts of "+job, func() bool {
		got = nil
		for _, s := range p.Query(fmt.Sprintf("sum without (job, severity) (ALERTS{job=%q})", job)) {
			var words []string
			for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
				words = append(words, s.Labels[label])
			}
			got = append(got, strings.Join(words, " "))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

func TestTasksLostInAMastersFirstSecondRaiseTheAlert(t *testing.T) {
	t.Parallel()
	p, _ := onEveryRoute(t, func(reg *instrument.Registry) {
		m := testutil.Must(master.New(reg))
		for range 500 {
			m.CountTerminal(master.Status{State: master.TaskLost})
		}
	})
	for _, route := range routes {
		awaitAlerts(t, p, route, "ClusterTasksLost firing")
		p.Await(figures{fmt.Sprintf(`min_over_time(cluster_master_task_ended_total{job=%q, state="lost"}[1h])`, route): 500})
	}
}

var states = scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}

type job = scheduler.Job[string]

func gpus(n int64) instrument.Resources { return testutil.Custom("gpu", n) }

// fragment leaves 2 of 8 GPUs free on each of 5 nodes. They are held by two queues
// whose parent may have no more, and a job that needs 8 has waited for an hour.
func fragment(jobs *scheduler.Scheduler[string]) {
	jobs.SetQueueParent("ml.serve", "ml")
	jobs.SetQueueParent("ml.train", "ml")
	jobs.SetQueueQuota("ml", scheduler.Quota{Limit: gpus(30)})
	for i := range 5 {
		id := fmt.Sprint(i)
		jobs.NodeObserved(id, scheduler.Node{Pool: "a100", Capacity: gpus(8)})
		jobs.JobObserved(id, job{Queue: "ml.serve", State: "running", Node: id, Resources: gpus(6)})
	}
	jobs.JobObserved("large", job{Queue: "ml.train", State: "queued", Reason: "no_room", Resources: gpus(8), Submitted: time.Now().Add(-time.Hour)})
}

func TestSchedulersAlertsAndDashboardKeepPartitionsApart(t *testing.T) {
	t.Parallel()
	var calm []*scheduler.Scheduler[string]
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		blue, green := reg.With(attribute.String("partition", "blue")), reg.With(attribute.String("partition", "green"))
		testutil.Must(master.New(blue))
		testutil.Must(master.New(green))
		fragment(testutil.Must(scheduler.New(blue, states)))

		// With these nodes, the two partitions together would have room for the large job.
		jobs := testutil.Must(scheduler.New(green, states))
		jobs.NodeObserved("empty", scheduler.Node{Pool: "a100", Capacity: gpus(8)})
		jobs.JobObserved("small", job{Queue: "batch", State: "running"})
		calm = append(calm, jobs)
	})
	want := []string{
		"ClusterPoolFragmented pending blue a100 gpu", "ClusterQueueAtLimit pending blue ml gpu", "ClusterQueueStarving pending blue ml.train",
	}
	for _, route := range routes {
		awaitAlerts(t, p, route, want...)
	}
	for _, jobs := range calm {
		evict(jobs, 30)
	}
	flush()
	for _, route := range routes {
		awaitAlerts(t, p, route, append(want, "ClusterRequeueStorm firing green batch")...)
	}

	for _, addOver := range []string{processLabels, "partition", ""} {
		panels, _ := dashboardQueries(t, "$add_over", addOver)
		checked := 0
		for _, q := range panels {
			for _, s := range p.Query(q.text) {
				ofASet := !strings.Contains(q.text, "cluster_instrumentation")
				checked++
				if ofASet && (s.Labels["partition"] == "") != (addOver == "partition") {
					t.Errorf("adding over %q, the panel %q has the series %v", addOver, q.title, s.Labels)
				}
			}
		}
		testutil.WantEqual(t, checked > 0, true)
	}
}

func evict(jobs *scheduler.Scheduler[string], times int) {
	for range times {
		jobs.JobObserved("small", job{Queue: "batch", State: "running"})
		jobs.JobObserved("small", job{Queue: "batch", State: "queued", Reason: "preempted"})
	}
}

func TestTheFirstRequeueOrEndingForAReasonIsDrawn(t *testing.T) {
	t.Parallel()
	var events []func()
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		jobs, m := testutil.Must(scheduler.New(reg, states)), testutil.Must(master.New(reg))
		jobs.JobObserved("small", job{Queue: "batch", State: "running"})
		events = append(events, func() { evict(jobs, 1) }, func() { m.CountTerminal(master.Status{State: master.TaskFailed, Reason: "new"}) })
	})
	p.Await(figures{"count(cluster_scheduler_job_requeued_total == 0)": float64(len(routes))})
	for _, event := range events {
		event()
	}
	flush()
	for _, route := range routes {
		general, _ := dashboardQueries(t, "$job", route)
		for _, q := range []string{
			panelQuery(t, "Jobs put back to wait, by reason", "$job", route), titled(general, "Jobs put back to wait"), titled(general, "Task endings"),
		} {
			p.Await(figures{"(" + q + ") > 0": 1.0 / 240}) // one in 4 minutes
		}
	}
}

func TestLostWorkAndBrokenDevicesRaiseAlertsForTheRightPool(t *testing.T) {
	t.Parallel()
	var sets []*scheduler.Scheduler[string]
	large := job{Queue: "ml", State: "running", Resources: gpus(8), Placed: time.Now().Add(-time.Hour)}
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		jobs := testutil.Must(scheduler.New(reg, states, scheduler.WithAccounts(), scheduler.WithRunOutcomes()))
		for i := range 10 { // both pools are fragmented
			id, pool := fmt.Sprint(i), []string{"a100", "h100"}[i%2]
			jobs.NodeObserved(id, scheduler.Node{Pool: pool, Capacity: gpus(8)})
			jobs.JobObserved(id, job{Queue: "serve", State: "running", Node: id, Pool: pool, Resources: gpus(6)})
		}
		jobs.NodeObserved("broken", scheduler.Node{Pool: "a100", Capacity: gpus(2), Unavailable: gpus(6)})
		jobs.NodeObserved("cordoned", scheduler.Node{Pool: "h100", Capacity: gpus(16), Unschedulable: true})
		jobs.JobObserved("large", large)
		sets = append(sets, jobs)
	})
	for _, route := range routes {
		awaitAlerts(t, p, route, "ClusterDevicesUnavailable pending a100 gpu")
	}
	for _, jobs := range sets {
		jobs.JobObserved("large", job{Queue: "ml", State: "queued", Reason: "preempted", Pool: "h100", Resources: gpus(8)})
	}
	flush()
	for _, route := range routes {
		awaitAlerts(t, p, route,
			"ClusterDevicesUnavailable pending a100 gpu", "ClusterPoolFragmented pending h100 gpu", "ClusterWorkLostToPreemption pending ml gpu")
	}
}

func TestOnlyASubClusterThatIsDownRaisesTheAlert(t *testing.T) {
	t.Parallel()
	p, _ := onEveryRoute(t, func(reg *instrument.Registry) {
		r := testutil.Must(router.New(reg))
		r.SubClusterRead(router.Reading{Name: "healthy"})
		r.SubClusterRead(router.Reading{Name: "down", Err: errors.New("refused")})
		r.SubClusterRead(router.Reading{Name: "removed", Err: errors.New("refused")})
		r.SubClusterRemoved("removed")
	})
	for _, route := range routes {
		awaitAlerts(t, p, route, "ClusterSubClusterDown pending down")
	}
}

func TestAHistogramPastTheSeriesLimitRaisesTheAlert(t *testing.T) {
	t.Parallel()
	p, _ := onEveryRoute(t, func(reg *instrument.Registry) {
		d := testutil.Must(dispatcher.New(reg, "main", dispatcher.WithErrorClassifier(error.Error)))
		family := testutil.Must(dispatcher.NewFamily(d, "job", []string{"submit"}))
		for i := range 20 { // no other metric has the attribute error.type
			family.Start(t.Context(), "submit").End(fmt.Errorf("kind_%d", i))
		}
	}, instrument.WithSeriesLimit(10))
	for _, route := range routes {
		awaitAlerts(t, p, route, "ClusterSeriesLimitReached pending family,type,error.type dispatcher")
	}
}
