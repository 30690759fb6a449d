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

// narrowed returns the panel with the filters of dashboard.json, and one for a label if that is given.
func (p panel) narrowed(label string) panel {
	filters := ofProcess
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
	return dashboard.NewDashboardBuilder(title).Uid(uid).Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("job", "cluster_instrumentation_ignored_total")).
		WithVariable(labelVariable("instance", `cluster_instrumentation_ignored_total{job=~"$job"}`))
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
			board.WithVariable(labelVariable(row.filter, filtered(row.values, `job=~"$job"`)))
		}
		for _, p := range row.panels {
			id++
			board.WithPanel(p.narrowed(row.filter).build(id))
		}
	}
	board.WithVariable(dashboard.NewAdHocVariableBuilder("filters").Label("Other filters").Datasource(dataSource)).WithVariable(addOverVariable())
	wantDashboard(t, "dashboard.json", testutil.Must(board.Build()))
}

const schedulerFile = "scheduler-dashboard.json"

// schedulerVariable is no query, since pods lack the label and so would not be offered.
func schedulerVariable() *dashboard.CustomVariableBuilder {
	var options []dashboard.VariableOption
	var pairs []string
	for _, o := range [][2]string{{"Each apart", ".*"}, {"Pods or your own", "()"}, {"Kueue", "kueue"}, {"YARN", "yarn"}} {
		options, pairs = append(options, option(o[0], o[1])), append(pairs, o[0]+" : "+o[1])
	}
	return dashboard.NewCustomVariableBuilder("scheduler").Description("A job that Kueue has admitted is among the pods too. Never add the two up.").
		Values(dashboard.StringOrMap{String: new(strings.Join(pairs, ", "))}).Options(options).Current(options[0])
}

// It has no ad hoc filters: Grafana would put them on the selector by which gained sees a process.
func TestSchedulerDashboardIsCurrent(t *testing.T) {
	board := newBoard("clustermeter-scheduler", "clustermeter: schedulers").WithVariable(schedulerVariable())
	for _, v := range [][2]string{
		{"queue", `{__name__=~"cluster_scheduler_(parent_)?cpu_allocated"}`},
		{"user", "cluster_scheduler_account_job_active{}"},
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
	wantDashboard(t, schedulerFile, testutil.Must(board.WithVariable(addOverVariable()).Build()))
}
