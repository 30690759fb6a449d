package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/text"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var dataSource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// processLabels are those that the dashboard adds over until the user says otherwise.
const processLabels = "instance, exported_instance, pod, container, endpoint"

// exportInterval is the default time between two exports of a process.
const exportInterval = "1m"

func option(name, value string) dashboard.VariableOption {
	return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &name}, Value: dashboard.StringOrArrayOfString{String: &value}}
}

func labelVariable(label, selector string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(label).Datasource(dataSource).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", selector, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").Current(option("All", "$__all"))
}

// filtered adds filters to each selector of a query.
func filtered(query, filters string) string {
	return strings.NewReplacer("{}", "{"+filters+"}", "{", "{"+filters+", ").Replace(query)
}

// ofProcess narrows a selector to the chosen processes.
const ofProcess = `job=~"$job", instance=~"$instance"`

// filtersOf returns the filters given, and the choice of a scheduler if the query reads one.
func filtersOf(query, filters string) string {
	if strings.Contains(query, "cluster_scheduler_") {
		return filters + chosen()
	}
	return filters
}

// narrowed returns the panel with the filters of dashboard.json, and one for a label if that is given.
func (p panel) narrowed(label string) panel {
	filters := filtersOf(p.query, ofProcess)
	if label == "queue" && strings.Contains(p.query, "_bucket") {
		filters += `, queue=~"$queue|"` // a histogram may lack the label
	} else if label != "" {
		filters += fmt.Sprintf(`, %s=~"$%[1]s"`, label)
	}
	p.query = filtered(p.query, filters)
	return p
}

func (p panel) build(id uint32) cog.Builder[dashboard.Panel] {
	if p.query == "" {
		return text.NewPanelBuilder().Id(id).Title(p.title).Span(8).Height(8).Mode(text.TextModeMarkdown).Content(p.help)
	}
	// The automatic legend shows the labels of Registry.With too, whatever they are.
	target := prometheus.NewDataqueryBuilder().RefId("A").Expr(p.query).LegendFormat("__auto")
	if strings.Contains(p.query, "$__range") {
		return bargauge.NewPanelBuilder().Id(id).Title(p.title).Description(p.help).Unit(p.unit).Datasource(dataSource).Span(8).Height(8).
			Min(0).Orientation(common.VizOrientationHorizontal).NamePlacement(common.BarGaugeNamePlacementTop).
			ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).WithTarget(target.Instant())
	}
	return timeseries.NewPanelBuilder().Id(id).Title(p.title).Description(p.help).Unit(p.unit).Datasource(dataSource).Span(8).Height(8).
		Interval(exportInterval).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		WithTarget(target.Interval(exportInterval)) // $__rate_interval follows this one, not the panel's
}

//nolint:staticcheck // older Grafanas import only this schema
func newBoard(uid, title string) *dashboard.DashboardBuilder {
	return dashboard.NewDashboardBuilder(title).Uid(uid).Time("now-6h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("job", "cluster_instrumentation_ignored_total")).
		WithVariable(labelVariable("instance", `cluster_instrumentation_ignored_total{job=~"$job"}`)).
		// No query could offer the pods, which lack the label.
		WithVariable(choiceVariable("scheduler", option("Pods or your own", "()"), option("Kueue", "kueue"), option("YARN", "yarn"), option("Slurm", "slurm")).
			Description("One at a time, since a job that Kueue has admitted is among the pods too."))
}

// choiceVariable takes one of the options, and the first by default.
func choiceVariable(name string, options ...dashboard.VariableOption) *dashboard.CustomVariableBuilder {
	var pairs []string
	for _, o := range options {
		pairs = append(pairs, *o.Text.String+" : "+*o.Value.String)
	}
	return dashboard.NewCustomVariableBuilder(name).Values(dashboard.StringOrMap{String: new(strings.Join(pairs, ", "))}).Options(options).Current(options[0])
}

// withoutModifier changes no query. It stands for an empty value, which Grafana's list of options cannot hold.
const withoutModifier = "@ end()"

func prometheusVariable() *dashboard.CustomVariableBuilder {
	return choiceVariable("prometheus", option("3.16 or later", "anchored"), option("Older", withoutModifier)).Label("Prometheus").
		Description("The server's version. An older one estimates the hours at each end of a series.")
}

func addOverVariable() *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder("add_over").Label("Add up over").
		Description("Series that differ only in these labels are shown as one.").
		DefaultValue(dashboard.StringOrMap{String: new(processLabels)}).Current(option(processLabels, processLabels))
}

func wantDashboard(t *testing.T, file string, board any) {
	t.Helper()
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	testutil.WantEqual(t, encoder.Encode(board), nil)
	testutil.WantFile(t, peer.Monitoring(file), content.String())
}

// The file is made here; run with -update after a change.
func TestDashboardIsCurrent(t *testing.T) {
	board := newBoard("clustermeter", "clustermeter")
	id := uint32(0)
	for _, row := range slices.Concat(schedulerRows, otherRows) {
		id++
		board.WithRow(dashboard.NewRowBuilder(row.title).Id(id))
		if row.values != "" {
			board.WithVariable(labelVariable(row.filter, filtered(row.values, filtersOf(row.values, `job=~"$job"`))))
		}
		for _, p := range row.panels {
			id++
			board.WithPanel(p.narrowed(row.filter).build(id))
		}
	}
	board.WithVariable(dashboard.NewAdHocVariableBuilder("filters").Label("Other filters").Datasource(dataSource)).
		WithVariable(addOverVariable()).WithVariable(prometheusVariable())
	wantDashboard(t, "dashboard.json", testutil.Must(board.Build()))
}

const schedulerFile = "scheduler-dashboard.json"

func TestSchedulerDashboardIsCurrent(t *testing.T) {
	board := newBoard("clustermeter-scheduler", "clustermeter: schedulers")
	for _, v := range [][2]string{
		{"queue", `{__name__=~"cluster_scheduler_(parent_)?cpu_allocated"}`},
		{"project", "cluster_scheduler_account_job_ended_total{}"},
		{"user", "cluster_scheduler_account_job_ended_total{}"},
		{"pool", `{__name__=~"cluster_scheduler_(node_registered|account_cpu_allocated)"}`},
		{"resource", `{__name__=~"cluster_scheduler_resource_(allocated|capacity)"}`},
	} {
		board.WithVariable(labelVariable(v[0], filtered(v[1], `job=~"$job", scheduler=~"$scheduler"`)))
	}
	id := uint32(0)
	for _, row := range questionRows {
		id++
		board.WithRow(dashboard.NewRowBuilder(row.title).Id(id))
		for _, p := range row.panels {
			id++
			board.WithPanel(p.build(id))
		}
	}
	wantDashboard(t, schedulerFile, testutil.Must(board.WithVariable(addOverVariable()).WithVariable(prometheusVariable()).Build()))
}
