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
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var dataSource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// processLabels are those that the dashboard adds over until the user says otherwise.
const processLabels = "instance, pod"

// exportInterval is the default time between two exports of a process.
const exportInterval = "1m"

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value}}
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

func (p panel) build(id uint32, filter string) cog.Builder[dashboard.Panel] {
	filters := `job=~"$job", instance=~"$instance"`
	if filter == "queue" && strings.Contains(p.query, "_bucket") {
		filters += `, queue=~"$queue|"` // a histogram may lack the label
	} else if filter != "" {
		filters += fmt.Sprintf(`, %s=~"$%[1]s"`, filter)
	}
	// The automatic legend shows the labels of Registry.With too, whatever they are.
	target := prometheus.NewDataqueryBuilder().RefId("A").Expr(filtered(p.query, filters)).LegendFormat("__auto")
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

// The file is made here; run with -update after a change.
func TestDashboardIsCurrent(t *testing.T) {
	board := dashboard.NewDashboardBuilder("clustermeter") //nolint:staticcheck // older Grafanas import only this schema
	board.Uid("clustermeter").Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("job", "cluster_instrumentation_ignored_total")).
		WithVariable(labelVariable("instance", `cluster_instrumentation_ignored_total{job=~"$job"}`))
	id := uint32(0)
	for _, row := range slices.Concat(schedulerRows, otherRows) {
		id++
		board.WithRow(dashboard.NewRowBuilder(row.title).Id(id))
		if row.values != "" {
			board.WithVariable(labelVariable(row.filter, filtered(row.values, `job=~"$job"`)))
		}
		for _, p := range row.panels {
			id++
			board.WithPanel(p.build(id, row.filter))
		}
	}
	board.WithVariable(dashboard.NewAdHocVariableBuilder("filters").Label("Other filters").Datasource(dataSource)).
		WithVariable(dashboard.NewTextBoxVariableBuilder("add_over").Label("Add up over").
			Description("Series that differ only in these labels are shown as one.").
			DefaultValue(dashboard.StringOrMap{String: new(processLabels)}).Current(option(processLabels, processLabels)))

	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	testutil.WantEqual(t, encoder.Encode(testutil.Must(board.Build())), nil)
	testutil.WantFile(t, peer.Monitoring("dashboard.json"), text.String())
}
