package test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
	for _, entry := range submatches("\\| `(cluster_[^`]+` \\| \\w+)", testutil.ReadFile(t, filepath.Join(testutil.Root(), "docs", "metrics.md"))) {
		if name, kind, _ := strings.Cut(entry, "` | "); kind == "histogram" {
			names = append(names, name+"_bucket", name+"_count", name+"_sum")
		} else if strings.Contains(name, "<r>") {
			for resource, suffix := range map[string]string{"cpu": "", "memory": "_bytes", "disk": "_bytes", "resource": ""} {
				names = append(names, strings.NewReplacer("<r>", resource, "[_bytes]", suffix).Replace(name))
			}
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// The label job of a process's series on each route. That of the last is in prometheus.yml.
const throughCollector, direct, scraped = "through-collector", "direct", "clustermeter"

var routes = []string{throughCollector, direct, scraped}

// routeEnv returns the variables of a process that takes a route. A scraped one listens on address.
func routeEnv(route string, c *peer.Collector, p *peer.Prometheus, address string) []string {
	return append(map[string][]string{
		throughCollector: c.Env(),
		direct:           {"OTEL_EXPORTER_OTLP_ENDPOINT=" + p.OTLP(), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"},
		scraped:          scrapeAt(address),
	}[route], "OTEL_SERVICE_NAME="+route, "OTEL_METRIC_EXPORT_INTERVAL=1000")
}

func TestExampleReachesPrometheusByEveryRoute(t *testing.T) {
	t.Parallel()
	c, address := peer.NewCollector(t).Start(), testutil.FreeAddress()
	p := peer.StartPrometheus(t, c.Metrics, address)
	for _, route := range routes {
		peer.Start(t, "cluster", routeEnv(route, c, p, address), "-duration=10m")
	}
	for _, route := range routes {
		t.Run(route, func(t *testing.T) {
			for _, file := range dashboardFiles() {
				panels, choices := queriesOf(t, file, "$job", route)
				awaitData(t, p, slices.Concat(panels, choices))
			}

			names := map[string]bool{}
			for _, s := range p.Query(fmt.Sprintf(`{job=%q, __name__=~"cluster_.*"}`, route)) {
				names[s.Labels["__name__"]] = true
			}
			testutil.WantEqual(t, slices.Sorted(maps.Keys(names)), documentedNames(t))
		})
	}
	for _, address := range []string{c.Metrics, address} {
		_, page := peer.Get(t, "http://"+address+"/metrics")
		lint := exec.CommandContext(t.Context(), peer.Binary(t, "promtool"), "check", "metrics")
		lint.Stdin = strings.NewReader(page)
		if out, err := lint.CombinedOutput(); err != nil || len(out) > 0 || !strings.Contains(page, "cluster_scheduler_job_active") {
			t.Errorf("promtool check metrics: %v\n%s", err, out)
		}
	}
	_, rules := peer.Get(t, p.URL+"/api/v1/rules")
	testutil.WantEqual(t, strings.Count(rules, `"health":"ok"`), strings.Count(testutil.ReadFile(t, peer.Monitoring("alerts.yml")), " expr:"))
}

func TestWhatTheManualSaysOfTheRoutes(t *testing.T) {
	t.Parallel()
	c, address := peer.NewCollector(t).Start(), testutil.FreeAddress()
	p := peer.StartPrometheus(t, c.Metrics, address)
	manual := testutil.ReadFile(t, filepath.Join(testutil.Root(), "docs", "monitoring.md"))
	machineOfLeader := submatches("(?s)```promql\n(.*?)```", manual)[0]
	for _, route := range routes {
		host := peer.Start(t, "host", append(routeEnv(route, c, p, address), "OTEL_RESOURCE_ATTRIBUTES=service.namespace=prod"))
		tell(t, host, "lead 1")
	}
	for _, job := range []string{"prod/" + throughCollector, "prod/" + direct, scraped} {
		query := strings.ReplaceAll(machineOfLeader, `"prod"`, strconv.Quote(job))
		p.Await(figures{query: 1})
		testutil.WantEqual(t, p.Query(query)[0].Labels["host_name"], testutil.Must(os.Hostname()))
	}

	delta := peer.Start(t, "host", append(routeEnv(direct, c, p, ""), "OTEL_SERVICE_NAME=delta", "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta"))
	peer.Eventually(t, peer.Patience, "Prometheus to refuse deltas", func() bool { return strings.Contains(delta.Output(), "temporality") })
	testutil.WantEqual(t, len(p.Query(`{job="delta"}`)), 0)

	wrongPort := peer.Start(t, "host", []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + c.HTTP, "OTEL_METRIC_EXPORT_INTERVAL=100", "OTEL_EXPORTER_OTLP_TIMEOUT=500"})
	peer.Eventually(t, peer.Patience, "an error that names the protocol's variable", func() bool {
		return strings.Contains(wrongPort.Output(), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
	})
}

func TestFleetSumsAreTrueAcrossALeaderChange(t *testing.T) {
	c := peer.NewCollector(t, `service: {pipelines: {metrics: {exporters: [prometheus]}}}`).Start()
	p := peer.StartPrometheus(t, c.Metrics)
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
		failed += i
		if i < len(hosts)-1 {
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
