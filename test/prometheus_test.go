package test

import (
	"fmt"
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// documentedNames returns the names in docs/metrics.md as Prometheus stores them.
func documentedNames(t *testing.T) (names []string) {
	t.Helper()
	for _, entry := range submatches("\\| `(cluster_\\w+` \\| \\w+)", testutil.ReadFile(t, filepath.Join(testutil.Root(), "docs", "metrics.md"))) {
		if name, kind, _ := strings.Cut(entry, "` | "); kind == "histogram" {
			names = append(names, name+"_bucket", name+"_count", name+"_sum")
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestAlerts(t *testing.T) {
	peer.Run(t, "", nil, peer.Binary(t, "promtool"), "check", "config", "--lint-fatal", peer.Monitoring("prometheus.yml"))
	peer.Run(t, "", nil, peer.Binary(t, "promtool"), "test", "rules", peer.Monitoring("alerts_test.yml"))

	rules, cases := testutil.ReadFile(t, peer.Monitoring("alerts.yml")), testutil.ReadFile(t, peer.Monitoring("alerts_test.yml"))
	alerts := submatches(`alert: (\w+)`, rules)
	testutil.WantEqual(t, submatches(`alertname: (\w+)\n.*\n +exp_alerts:\n`, cases), alerts)
	testutil.WantEqual(t, submatches(`alertname: (\w+)\n.*\n +exp_alerts: \[\]`, cases), alerts)
	for _, name := range submatches(`(cluster_\w+)`, rules) {
		if !slices.Contains(documentedNames(t), name) {
			t.Errorf("an alert names %s, which is no metric", name)
		}
	}
}

func TestExampleReachesPrometheusByEveryRoute(t *testing.T) {
	c, scraped := peer.NewCollector(t).Start(), testutil.FreeAddress()
	p := peer.StartPrometheus(t, c.Metrics, scraped)
	routes := map[string][]string{ // by job
		"through-collector": c.Env(),
		"direct":            {"OTEL_EXPORTER_OTLP_ENDPOINT=" + p.URL + "/api/v1/otlp", "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"},
		"clustermeter":      scrapeAt(scraped),
	}
	for job, env := range routes {
		peer.Start(t, "cluster", append(env, "OTEL_SERVICE_NAME="+job, "OTEL_METRIC_EXPORT_INTERVAL=1000"), "-duration=10m")
	}
	for job := range routes {
		t.Run(job, func(t *testing.T) {
			// By then every metric has had two samples, which a rate needs.
			p.Await(figures{fmt.Sprintf(`count_over_time(cluster_master_uptime_seconds{job=%q}[1h]) > bool 5`, job): 1})
			names := map[string]bool{}
			for _, s := range p.Query(fmt.Sprintf(`{job=%q, __name__=~"cluster.*"}`, job)) {
				names[s.Labels["__name__"]] = true
			}
			testutil.WantEqual(t, slices.Sorted(maps.Keys(names)), documentedNames(t))

			for _, query := range dashboardQueries(t, job) {
				if !slices.ContainsFunc(p.Query(query), func(s peer.Sample) bool { return !math.IsNaN(s.Value) }) {
					t.Errorf("no data for %s", query)
				}
			}
		})
	}
	for _, address := range []string{c.Metrics, scraped} {
		_, page := peer.Get(t, "http://"+address+"/metrics")
		lint := exec.CommandContext(t.Context(), peer.Binary(t, "promtool"), "check", "metrics")
		lint.Stdin = strings.NewReader(page)
		if out, err := lint.CombinedOutput(); err != nil || len(out) > 0 || !strings.Contains(page, "cluster_master_elected") {
			t.Errorf("promtool check metrics: %v\n%s", err, out)
		}
	}
	_, rules := peer.Get(t, p.URL+"/api/v1/rules")
	testutil.WantEqual(t, strings.Count(rules, `"health":"ok"`), strings.Count(testutil.ReadFile(t, peer.Monitoring("alerts.yml")), "- alert:"))
}

func TestFleetSumsAreTrueAcrossALeaderChange(t *testing.T) {
	c := peer.NewCollector(t, `service: {pipelines: {metrics: {exporters: [prometheus]}}}`).Start()
	p := peer.StartPrometheus(t, c.Metrics, testutil.FreeAddress())
	var hosts []*peer.Process
	for range 50 {
		hosts = append(hosts, peer.Start(t, "host", c.Env("OTEL_SERVICE_NAME=fleet", "OTEL_METRIC_EXPORT_INTERVAL=2000")))
	}
	want := func(running, failed float64) {
		t.Helper()
		p.Await(figures{
			"count(cluster_master_elected)": 50, "sum(cluster_master_elected)": 1, "sum(cluster_master_task_active)": running,
			"sum(cluster_master_cpu_allocated)": running, "sum(cluster_master_task_ended_total)": failed,
		})
	}
	failed := 0
	for i, host := range hosts { // each leads for a while
		tell(t, host, "lead 10")
		tell(t, host, fmt.Sprint("fail ", i))
		if failed += i; i < len(hosts)-1 {
			tell(t, host, "follow")
		}
	}
	want(10, float64(failed))

	tell(t, hosts[49], "follow")
	tell(t, hosts[0], "lead 12")
	tell(t, hosts[0], "fail 5")
	want(12, float64(failed+5))

	testutil.WantEqual(t, hosts[0].Stop(syscall.SIGTERM), 0)
	tell(t, hosts[1], "lead 9")
	want(9, float64(failed+5))
}
