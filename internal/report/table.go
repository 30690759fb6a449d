package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/printable"
)

// A table is text in columns, in which a server's text stays text.
type table struct{ rows [][]string }

func newTable(headings ...string) *table {
	t := new(table)
	t.add(headings...)
	for i, heading := range t.rows[0] {
		t.rows[0][i] = strings.ToUpper(heading)
	}
	return t
}

// same is a cell that says what the cell above it does, and is left blank.
const same = " "

// add adds a row, with a cell for each column. An empty cell shows a dash.
func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable.Cut(cmp.Or(cell, "-"), 320) // since every row is padded to the widest
	}
	t.rows = append(t.rows, cells)
}

// String returns the lines of the table, or none if it has no row. It leaves out a column of dashes.
func (t *table) String() string {
	if len(t.rows) == 1 {
		return ""
	}
	lines := make([]string, len(t.rows))
	for column := range t.rows[0] {
		if column == 0 || slices.ContainsFunc(t.rows[1:], func(row []string) bool { return row[column] != "-" && row[column] != same }) {
			for i, row := range t.rows {
				lines[i] += row[column] + "\t"
			}
		}
	}
	var out strings.Builder
	for line := range strings.Lines(printable.Align(strings.Join(lines, "\n") + "\n")) {
		fmt.Fprintln(&out, strings.TrimRight(line, " \n"))
	}
	return out.String()
}
