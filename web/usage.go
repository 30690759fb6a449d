package web

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/usage"
)

const usageRowsPerPage = 100

type usageReport struct {
	*view
	HasRecord         bool
	Months, Groups    []option
	Kept              []filter // the parameters that the form has no field for
	Prices, PriceHint string
	Headline, Use     string
	Warnings          []string
	Graph             *graph
	Columns           []string
	Unit              string
	Rows              []usageRow
	Total             usageRow
	Pager             pager
	CSV               string

	HasCost, HasMeasured bool

	recorded map[string]bool // the clusters with hours in the period
}

type usageRow struct {
	Group                             []link
	Bar                               bar
	Hours, Lost, Measured, Busy, Cost string
}

// usageQuery reads the parameters of a report.
func (v *view) usageQuery() (usage.Query, error) {
	query, err := usage.ParseQuery(v.params, v.Now())
	if err != nil {
		return query, refuse(http.StatusBadRequest, "%v", err)
	}
	return query, nil
}

func (v *view) readUsage(query usage.Query) (*usage.Report, error) {
	r, err := v.site.config.Usage.Report(v.ctx, query)
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "the usage record cannot be read: %v", err)
	}
	return r, nil
}

func usageAPI(v *view) (response, error) {
	format, formatErr := v.oneOf("format", "json", "csv", "table")
	query, err := v.usageQuery()
	if err = cmp.Or(formatErr, err); err != nil {
		return response{}, err
	}
	if v.site.config.Usage == nil {
		return response{}, refuse(http.StatusNotFound, "no usage record is kept")
	}
	r, err := v.readUsage(query)
	if err != nil {
		return response{}, err
	}
	var body bytes.Buffer
	format = cmp.Or(format, "json")
	err = r.Write(&body, format)
	answer := response{contentType: map[string]string{"json": "application/json", "csv": "text/csv; charset=utf-8", "table": "text/plain; charset=utf-8"}[format], body: body.Bytes()}
	if format == "csv" {
		answer.fileName = "usage-" + r.From.Format(time.DateOnly) + ".csv"
	}
	return answer, err
}

func usagePage(v *view) (response, error) {
	v.Title = "Usage"
	page := &usageReport{view: v, HasRecord: v.site.config.Usage != nil, Prices: strings.Join(v.params["price"], " "), recorded: map[string]bool{}}
	if !page.HasRecord {
		return v.render("usage", page)
	}
	if !v.params.Has("by") {
		v.params.Set("by", "queue")
	}
	v.params["price"] = strings.Fields(page.Prices) // the form has one field for all
	query, err := v.usageQuery()
	if err != nil {
		return response{}, err
	}
	query.Cluster = "" // all clusters, since the page's cluster may have another name in the record
	r, err := v.readUsage(query)
	if err != nil {
		return response{}, err
	}
	byDay := query
	byDay.By, byDay.Prices = []string{"day", "cluster"}, nil
	days := new(usage.Report)
	if query.To.Sub(query.From) <= 370*24*time.Hour {
		if days, err = v.readUsage(byDay); err != nil {
			return response{}, err
		}
	}
	page.addForm(&query)
	page.chooseResource(r)
	page.addGraph(days)
	if err := page.addTable(r); err != nil {
		return response{}, err
	}
	page.Warnings, page.CSV = pick.First(r.Warnings(), 5), "api/v1/"+v.with("format", "csv", "resource", "", "cluster", "")
	return v.render("usage", page)
}

func (u *usageReport) addForm(query *usage.Query) {
	now := u.Now().In(query.Zone)
	for back := range time.Month(24) {
		month := time.Date(now.Year(), now.Month()-back, 1, 0, 0, 0, 0, query.Zone)
		u.Months = append(u.Months, option{month.Format("2006-01"), month.Format("January 2006"), month.Equal(query.From)})
	}
	if !slices.ContainsFunc(u.Months, func(o option) bool { return o.IsChosen }) {
		u.Months = append(u.Months, option{query.From.Format("2006-01"), query.From.Format("January 2006"), true})
	}
	if u.params.Has("from") {
		u.Months = nil
	}
	for _, column := range []string{"queue", "project", "user", "priority", "pool", "outcome", "job", "day", "cluster"} {
		u.Groups = append(u.Groups, option{column, title(column), slices.Contains(query.By, column)})
	}
	for _, key := range []string{"from", "to", "zone"} {
		if u.params.Has(key) {
			u.Kept = append(u.Kept, filter{key, u.params.Get(key), u.with(key, "", map[string]string{"from": "to"}[key], "")})
		}
	}
}

// chooseResource shows one resource of the report, since hours of different resources do not add up.
func (u *usageReport) chooseResource(r *usage.Report) {
	sizes := report.Amounts{}
	for _, row := range r.Rows {
		sizes[row.Resource] += row.Hours
	}
	u.units = unitsFor(sizes)
	u.shown = []string{cmp.Or(u.params.Get("resource"), u.shown[0])}
	u.Unit, u.PriceHint = u.hoursUnit(u.shown[0]), u.shown[0]+"=2.50"
}

func (u *usageReport) rowsOf(r *usage.Report) []usage.Row {
	return pick.Where(r.Rows, func(row usage.Row) bool { return row.Resource == u.shown[0] })
}

func (u *usageReport) addGraph(days *usage.Report) {
	byDay, top := map[string]usage.Row{}, 0.0
	for _, row := range u.rowsOf(days) {
		sum := byDay[row.Group["day"]]
		sum.Hours, sum.LostHours = sum.Hours+row.Hours, sum.LostHours+row.LostHours
		byDay[row.Group["day"]], top, u.recorded[row.Group["cluster"]] = sum, max(top, sum.Hours), true
	}
	if top == 0 {
		return
	}
	var dates []time.Time
	for at := days.From; at.Before(days.To); at = time.Date(at.Year(), at.Month(), at.Day()+1, 12, 0, 0, 0, at.Location()).Add(-11 * time.Hour) {
		dates = append(dates, at)
	}
	g := &graph{Name: title(u.Unit) + " by day", Summary: "At most " + hours(top) + " on one day."}
	top = axis(top, false)
	g.Y, g.Keys = []string{figure("", top), figure("", top/2), "0"}, []keyedFigure{{Class: "held", Link: plain("held")}, {Class: "lost", Link: plain("held, and lost to preemption or eviction")}}
	for i, date := range dates {
		if row, ok := byDay[date.Format(time.DateOnly)]; ok {
			tip, kept := date.Format("2 January: ")+hours(row.Hours)+" "+u.Unit+", "+hours(row.LostHours)+" lost", (row.Hours-row.LostHours)/top
			g.Paths = append(g.Paths, graphPath{"held", column(i, len(dates), 0, kept), tip}, graphPath{"lost", column(i, len(dates), kept, row.Hours/top), tip})
		}
	}
	for _, i := range slices.Compact([]int{0, len(dates) / 2, len(dates) - 1}) {
		g.X = append(g.X, dates[i].Format("2 Jan"))
	}
	u.Graph = g
}

func (u *usageReport) addTable(r *usage.Report) (err error) {
	rows, total := u.rowsOf(r), usage.Row{Cost: new(float64)}
	if len(r.By) > 0 && r.By[0] != "day" {
		slices.SortStableFunc(rows, func(a, b usage.Row) int { return cmp.Compare(b.Hours, a.Hours) })
	}
	var largest float64
	for _, row := range rows {
		total.Hours, total.LostHours, largest = total.Hours+row.Hours, total.LostHours+row.LostHours, max(largest, row.Hours)
		total.MeasuredHours, total.BusyHours = total.MeasuredHours+row.MeasuredHours, total.BusyHours+row.BusyHours
		*total.Cost += *cmp.Or(row.Cost, new(float64))
		u.HasCost = u.HasCost || row.Cost != nil
	}
	period := r.From.Format("from 2 January 2006, 15:04") + r.To.Format(" to 2 January 2006, 15:04 MST")
	if !u.params.Has("from") {
		period = r.From.Format("in January 2006")
	}
	if len(u.recorded) > 1 {
		period += ", in the record's " + count(len(u.recorded), "cluster")
	}
	u.Headline = hours(total.Hours) + " " + u.Unit + " were held " + period + "."
	if total.MeasuredHours > 0 {
		u.Use = fmt.Sprintf("Of the %s that were measured, %s were busy, which is %.0f%%.", hours(total.MeasuredHours), hours(total.BusyHours), 100*total.BusyHours/total.MeasuredHours)
	}
	if len(rows) == 0 {
		u.Headline = "Nothing is recorded " + period + "."
	}
	u.Columns, u.HasMeasured, u.Total = r.By, total.MeasuredHours > 0, u.row(&total, 0)
	u.Pager, err = u.paged(len(rows), usageRowsPerPage)
	for _, row := range onPage(rows, u.Pager) {
		u.Rows = append(u.Rows, u.row(&row, largest))
	}
	return err
}

func (u *usageReport) row(row *usage.Row, scale float64) usageRow {
	cells := usageRow{Hours: hours(row.Hours), Lost: hours(row.LostHours), Measured: hours(row.MeasuredHours), Busy: "unknown"}
	if row.MeasuredHours > 0 {
		cells.Busy = hours(row.BusyHours)
	}
	if row.Cost != nil {
		cells.Cost = grouped(strconv.FormatFloat(*row.Cost, 'f', 2, 64))
	}
	if row.Group == nil {
		return cells
	}
	cells.Bar = stacked([]share{{"held", row.Hours - row.LostHours}, {"lost", row.LostHours}, {"nothing", scale - row.Hours}})
	for _, column := range u.Columns {
		cell := link{Text: cmp.Or(row.Group[column], none)}
		if u.cluster != nil && row.Group[column] != "" && slices.Contains([]string{"queue", "project", "user", "priority", "pool"}, column) {
			cell.URL = u.setURL("jobs", &u.cluster.Sets[0], column, cell.Text)
		}
		cells.Group = append(cells.Group, cell)
	}
	return cells
}
