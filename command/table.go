package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/printable"
)

// A Table is text in columns, in which a server's text stays text.
type Table struct{ rows [][]string }

// NewTable returns a Table with these headings.
func NewTable(headings ...string) *Table { return &Table{[][]string{headings}} }

// Add adds one entry, with a cell for each column. A cell that is a []string takes a
// line for each element, and any other is printed as fmt.Sprint does. An empty one shows a dash.
func (t *Table) Add(cells ...any) {
	first := len(t.rows)
	for column, cell := range cells {
		lines, ok := cell.([]string)
		if !ok {
			lines = []string{fmt.Sprint(cell)}
		}
		if len(lines) == 0 || slices.Equal(lines, []string{""}) {
			lines = []string{"-"}
		}
		for i, line := range lines {
			if first+i == len(t.rows) {
				t.rows = append(t.rows, make([]string, len(cells)))
			}
			t.rows[first+i][column] = fit(line)
		}
	}
}

// fit cuts a cell, since every row is padded to the widest.
func fit(text string) string {
	const width = 320
	if cut := fmt.Sprintf("%.*s", width, text); cut != text {
		text = cut + "…"
	}
	return printable.Escape(text)
}

// String returns the lines of the Table, or none if it has no entry.
func (t *Table) String() string {
	if len(t.rows) == 1 {
		return ""
	}
	var tabbed, out strings.Builder
	for _, row := range t.rows {
		tabbed.WriteString(strings.Join(row, "\t") + "\n")
	}
	for line := range strings.Lines(printable.Align(tabbed.String())) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}
