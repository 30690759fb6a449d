package test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// A panel has pairs of legend and query. In a query, "{" gets the row's filters.
type panel struct {
	title, unit string
	queries     []string
}

func sum(by, metric string) []string {
	return []string{legend(by), fmt.Sprintf("sum by (%s) (cluster_%s{})", by, metric)}
}

func most(by, metric string) []string {
	return []string{legend(by), fmt.Sprintf("max by (%s) (cluster_%s{})", by, metric)}
}

func rate(by, metric string) []string {
	return []string{legend(by), fmt.Sprintf("sum by (%s) (rate(cluster_%s_total{}[$__rate_interval]))", by, metric)}
}

func p99(by, metric string) []string {
	return []string{legend(by), fmt.Sprintf("histogram_quantile(0.99, sum by (le, %s) (rate(cluster_%s_duration_seconds_bucket{}[$__rate_interval])))", by, metric)}
}

// allocated gives the share of CPU and of memory.
func allocated(by, set, selector string) (queries []string) {
	for _, r := range [][2]string{{"cpu", ""}, {"memory", "_bytes"}} {
		queries = append(queries, legend(by)+" "+r[0],
			fmt.Sprintf("sum by (%s) (cluster_%s_%s_allocated%s{%s}) / (sum by (%[1]s) (cluster_%[2]s_%[3]s_capacity%[4]s{%[5]s}) > 0)", by, set, r[0], r[1], selector))
	}
	return queries
}

func legend(by string) string { return "{{" + strings.ReplaceAll(by, ", ", "}} {{") + "}}" }

var rows = []struct {
	title, filter, metric string // the filter's values are those that the metric has
	panels                []panel
}{
	{"Master", "", "", []panel{
		{"Elected masters", "short", sum("job", "master_elected")},
		{"Agents, by whether they are active", "short", sum("active", "master_agent_registered")},
		{"Tasks", "short", sum("state", "master_task_active")},
		{"Task endings", "cps", rate("state, reason", "master_task_terminations")},
		{"Allocated", "percentunit", allocated("job", "master", `revocable="false"`)},
		{"Messages", "cps", rate("type", "master_messages")},
	}},
	{"Nodes", "node", "cluster_node_cpu_capacity", []panel{
		{"Containers", "short", sum("state", "node_container_active")},
		{"Container endings", "cps", rate("outcome", "node_container_ended")},
		{"Allocated", "percentunit", allocated("job", "node", "")},
		{"Custom resources available", "short", sum("resource", "node_resource_available")},
		{"Memory in use by containers", "bytes", sum("job", "node_container_memory_usage_bytes")},
		{"Launch time, p99", "s", p99("job", "node_container_launch")},
	}},
	{"Services", "managed_service", "cluster_service_container_desired", []panel{
		{"Desired containers", "short", sum("managed_service, component", "service_container_desired")},
		{"Containers", "short", sum("managed_service, component, state", "service_container_active")},
		{"Container endings", "cps", rate("outcome", "service_container_ended")},
	}},
	{"Dispatchers", "dispatcher", "cluster_dispatcher_handler_active", []panel{
		{"Events", "cps", rate("family, type", "dispatcher_events")},
		{"Handler time, p99", "s", p99("family, type", "dispatcher_event")},
		{"Oldest handler in flight", "s", most("dispatcher, family", "dispatcher_handler_oldest_age_seconds")},
		{"Queue length", "short", sum("dispatcher", "dispatcher_queue_length")},
		{"Time in the queue, p99", "s", p99("dispatcher", "dispatcher_queue_wait")},
		{"Dropped events", "cps", rate("reason", "dispatcher_events_dropped")},
	}},
	// max, so that two processes that poll one sub-cluster do not count it twice.
	{"Federation", "subcluster", "cluster_router_up", []panel{
		{"Sub-clusters up", "short", most("subcluster", "router_up")},
		{"Applications", "short", most("subcluster, state", "router_application_active")},
		{"Nodes", "short", most("subcluster, state", "router_node_known")},
		{"Allocated", "percentunit", allocated("subcluster", "router", "")},
		{"Memory in use, as measured", "percentunit", most("subcluster", "router_memory_measured_utilization_ratio")},
		{"Age of the last reading", "s", most("subcluster", "router_reading_age_seconds")},
	}},
	{"Scheduler", "queue", "cluster_scheduler_job_active", []panel{
		{"Jobs", "short", sum("state", "scheduler_job_active")},
		{"Oldest waiting job", "s", most("queue", "scheduler_job_oldest_wait_seconds")},
		{"CPU pending", "short", sum("queue", "scheduler_cpu_pending")},
		{"CPU allocated", "short", sum("queue", "scheduler_cpu_allocated")},
		{"Wait until placement in all queues, p99", "s", p99("job", "scheduler_job_wait")},
		{"Scheduling attempts, p99", "s", p99("result", "scheduler_attempt")},
	}},
	{"Instrumentation", "", "", []panel{
		{"Ignored calls", "cps", rate("set, cause", "instrumentation_ignored")},
	}},
}

// The file is made here; run with -update after a change.
func TestDashboardIsCurrent(t *testing.T) {
	source := common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
	board := dashboard.NewDashboardBuilder("clustermeter") //nolint:staticcheck // older Grafanas import only this schema
	board.Uid("clustermeter").Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"))
	variable := func(label, selector string) {
		board.WithVariable(dashboard.NewQueryVariableBuilder(label).Datasource(source).
			Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", selector, label))}).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
			Multi(true).IncludeAll(true).AllValue(".*").
			Current(dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")}}))
	}
	variable("job", "cluster_instrumentation_ignored_total")
	variable("instance", `cluster_instrumentation_ignored_total{job=~"$job"}`)
	id := uint32(0)
	for _, row := range rows {
		id++
		board.WithRow(dashboard.NewRowBuilder(row.title).Id(id))
		if row.filter != "" {
			variable(row.filter, row.metric+`{job=~"$job"}`)
		}
		for _, p := range row.panels {
			id++
			chart := timeseries.NewPanelBuilder().Id(id).Title(p.title).Unit(p.unit).Datasource(source).Span(8).Height(8).
				Interval("1m"). // the default time between exports, from which $__rate_interval follows
				Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
			for i := 0; i < len(p.queries); i += 2 {
				query, filters := p.queries[i+1], `{job=~"$job", instance=~"$instance", `
				lacksLabel := row.filter == "queue" && strings.Contains(query, "_bucket")
				if row.filter != "" && !lacksLabel {
					filters += fmt.Sprintf(`%s=~"$%[1]s", `, row.filter)
				}
				query = strings.ReplaceAll(strings.ReplaceAll(query, "{", filters), ", }", "}")
				chart.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i/2))).Expr(query).LegendFormat(p.queries[i]))
			}
			board.WithPanel(chart)
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	testutil.WantEqual(t, encoder.Encode(testutil.Must(board.Build())), nil)
	testutil.WantFile(t, peer.Monitoring("dashboard.json"), text.String())
}

// dashboardQueries returns the queries of the file's panels and variables, with
// each filter set to what the example exports.
func dashboardQueries(t *testing.T, job string) (queries []string) {
	t.Helper()
	var board struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	testutil.WantEqual(t, json.Unmarshal([]byte(testutil.ReadFile(t, peer.Monitoring("dashboard.json"))), &board), nil)
	values := strings.NewReplacer("$__rate_interval", "1m", "$job", job, "$instance", ".+",
		"$node", "node-1", "$managed_service", "shop", "$dispatcher", "main", "$subcluster", "east", "$queue", "root.batch")
	for _, p := range board.Panels {
		for _, target := range p.Targets {
			queries = append(queries, values.Replace(target.Expr))
		}
	}
	for _, v := range board.Templating.List {
		if v.Type == "query" {
			queries = append(queries, regexp.MustCompile(`label_values\((.*), (\w+)\)`).ReplaceAllString(values.Replace(v.Query), `label_replace($1, "has", "yes", "$2", ".+") and on (has) label_replace(vector(1), "has", "yes", "", "")`))
		}
	}
	if len(queries) < len(rows) {
		t.Fatalf("the dashboard has only %d queries", len(queries))
	}
	return queries
}
