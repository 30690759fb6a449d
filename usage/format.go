package usage

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/printable"
)

// Write writes r as a "table", as "csv" or as "json". The CSV has no place for [Report.Warnings].
// In each format, a name cannot steer a terminal or become a spreadsheet's formula.
func (r *Report) Write(w io.Writer, format string) error {
	switch format {
	case "table":
		_, err := io.WriteString(w, r.table())
		return err
	case "csv":
		return r.writeCSV(w)
	case "json":
		text, err := printable.JSON(r)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	return fmt.Errorf("the format %.64q is not one of table, csv and json", format)
}

// Warnings returns the 20 longest gaps and the notes, as sentences.
func (r *Report) Warnings() (all []string) {
	const most = 20
	longest := slices.SortedStableFunc(slices.Values(r.Gaps), func(a, b Gap) int { return cmp.Compare(b.To.Sub(b.From), a.To.Sub(a.From)) })
	for _, gap := range pick.First(longest, most) {
		all = append(all, fmt.Sprintf("%s was not watched from %s to %s (%v), so jobs that ran then may be missing or short",
			gap.Cluster, gap.From.Format(timeLayout), gap.To.Format(timeLayout), gap.To.Sub(gap.From).Round(time.Second)))
	}
	if len(longest) > most {
		all = append(all, fmt.Sprintf("there are %d shorter gaps, which the JSON names", len(longest)-most))
	}
	return append(all, r.Notes...)
}

const timeLayout = "2006-01-02 15:04:05 MST"

func (r *Report) header() []string {
	header := append(slices.Clone(r.By), "resource", "hours", "lost_hours", "measured_hours", "busy_hours")
	if r.hasPrices {
		header = append(header, "cost")
	}
	return header
}

// cells returns the cells of a row in the order of the header. name and figure format them.
func (r *Report) cells(row *Row, name func(string) string, figure func(float64) string) (cells []string) {
	for _, column := range r.By {
		cells = append(cells, name(row.Group[column]))
	}
	cells = append(cells, name(row.Resource), figure(row.Hours), figure(row.LostHours), figure(row.MeasuredHours), figure(row.BusyHours))
	if row.Cost != nil {
		return append(cells, figure(*row.Cost))
	} else if r.hasPrices {
		return append(cells, name(""))
	}
	return cells
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func (r *Report) writeCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(r.header()) // out.Error returns the error
	for i := range r.Rows {
		_ = out.Write(r.cells(&r.Rows[i], asText, decimal))
	}
	out.Flush()
	return out.Error()
}

// formula matches where a spreadsheet would see a formula begin: at the start of a cell, or
// after a semicolon, at which it splits cells in some locales.
var formula = regexp.MustCompile(`(^|;)([\s\p{Zs}"]*[-=+@＝＋－＠])`)

func asText(name string) string { return formula.ReplaceAllString(printable.Escape(name), "$1'$2") }

func (r *Report) table() string {
	text := fmt.Sprintf("From %s to %s, in core-hours, GiB-hours and hours of each other unit\n\n", r.From.Format(timeLayout), r.To.Format(timeLayout))
	if len(r.Rows) == 0 {
		text += "Nothing was held.\n"
	} else {
		text += r.columns()
	}
	var notes strings.Builder
	for _, warning := range r.Warnings() {
		notes.WriteString("Note: " + printable.Escape(warning) + ".\n")
	}
	if notes.Len() > 0 {
		text += "\n" + notes.String()
	}
	return text
}

// columns aligns the figures on the right, and leaves out the columns of measurements if nothing was measured.
func (r *Report) columns() string {
	lines := [][]string{strings.Fields(strings.ToUpper(strings.Join(r.header(), " ")))}
	for i := range r.Rows {
		lines = append(lines, r.cells(&r.Rows[i],
			func(name string) string { return printable.Escape(cmp.Or(name, "-")) },
			func(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }))
	}
	isMeasured := slices.ContainsFunc(r.Rows, func(row Row) bool { return row.MeasuredHours > 0 })
	firstFigure, widths := len(r.By)+1, make([]int, len(lines[0]))
	for i, line := range lines {
		if !isMeasured {
			lines[i] = slices.Delete(line, firstFigure+2, firstFigure+4)
		}
		for column := firstFigure; column < len(lines[i]); column++ {
			widths[column] = max(widths[column], len(line[column]))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		for column := firstFigure; column < len(line); column++ {
			line[column] = fmt.Sprintf("%*s", widths[column], line[column])
		}
		text.WriteString(strings.Join(line, "\t") + "\n")
	}
	return printable.Align(text.String())
}

// MarshalJSON returns an object with the columns of the CSV.
func (row Row) MarshalJSON() ([]byte, error) {
	number := func(x float64) json.Number { return json.Number(decimal(x)) }
	object := map[string]any{
		"resource": row.Resource, "hours": number(row.Hours), "lost_hours": number(row.LostHours),
		"measured_hours": number(row.MeasuredHours), "busy_hours": number(row.BusyHours),
	}
	if row.Cost != nil {
		object["cost"] = number(*row.Cost)
	}
	for column, value := range row.Group {
		object[column] = value
	}
	return json.Marshal(object)
}
