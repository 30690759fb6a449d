package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// tables writes the queues and the pools. Each takes as many lines as it has
// reasons or resources, so that none is wider than a terminal.
func (r report) tables() string {
	rows := [][]string{{"QUEUE", "WAITING", "WHY", "OLDEST WAIT", "GATED", "PLACED", "ALLOCATED"}}
	mostWaiting := func(a, b queue) int { return cmp.Compare(b.Pods["pending"], a.Pods["pending"]) }
	for _, q := range slices.SortedStableFunc(slices.Values(r.Queues), mostWaiting) {
		oldest := "-"
		if q.Pods["pending"] > 0 {
			oldest = duration.HumanDuration(time.Duration(q.OldestWaitSeconds) * time.Second)
		}
		rows = append(rows, lines(
			one(q.Name), one(q.Pods["pending"]), q.reasons(), one(oldest), one(q.Pods["gated"]), one(q.placed()), q.allocations(),
		)...)
	}
	rows = append(rows, nil, []string{"POOL", "NODES", "RESOURCE", "CAPACITY", "FREE", "LARGEST FREE"})
	for _, p := range r.Pools {
		nodes, names := one(p.Nodes), resourceNames(p.Capacity)
		if p.UnschedulableNodes > 0 {
			nodes = append(nodes, fmt.Sprintf("+%d unschedulable", p.UnschedulableNodes))
		}
		rows = append(rows, lines(
			one(cmp.Or(p.Name, "(none)")), nodes, names, p.Capacity.column(names), p.Free.column(names), p.LargestFree.column(names),
		)...)
	}
	return align(rows)
}

// reasons lists the most frequent first.
func (q *queue) reasons() (cells []string) {
	for _, reason := range slices.SortedFunc(maps.Keys(q.Waiting), func(a, b string) int {
		return cmp.Or(cmp.Compare(q.Waiting[b], q.Waiting[a]), cmp.Compare(a, b))
	}) {
		cells = append(cells, fmt.Sprint(q.Waiting[reason], " ", reason))
	}
	return cells
}

func (q *queue) allocations() (cells []string) {
	for _, name := range resourceNames(q.Allocated, q.Limit) {
		cell := name + " " + quantity(name, q.Allocated[name])
		if limit, ok := q.Limit[name]; ok {
			cell += " of " + quantity(name, limit)
		}
		cells = append(cells, cell)
	}
	return cells
}

// resourceNames returns the standard resources first.
func resourceNames(all ...quantities) []string {
	union := quantities{}
	for _, a := range all {
		maps.Copy(union, a)
	}
	rank := map[string]int{cpu: -3, memory: -2, disk: -1}
	return slices.SortedFunc(maps.Keys(union), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
}

func (a quantities) column(names []string) (cells []string) {
	for _, name := range names {
		cells = append(cells, quantity(name, a[name]))
	}
	return cells
}

// quantity writes bytes as Kubernetes does, to a tenth of the unit.
func quantity(name string, n float64) string {
	var suffix string
	if name == memory || name == disk || strings.HasPrefix(name, "hugepages-") {
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
			if n >= 1024 {
				n, suffix = n/1024, larger
			}
		}
		n = math.Round(n*10) / 10
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + suffix
}

func one[T string | int64](value T) []string { return []string{fmt.Sprint(value)} }

// lines turns columns of any lengths into rows. An empty column shows a dash.
func lines(columns ...[]string) (rows [][]string) {
	for i, column := range columns {
		if len(column) == 0 {
			column = one("-")
		}
		for j, cell := range column {
			if j == len(rows) {
				rows = append(rows, make([]string, len(columns)))
			}
			rows[j][i] = cell
		}
	}
	return rows
}

// align writes rows as columns. An empty row starts a new table.
func align(rows [][]string) string {
	var padded, out strings.Builder
	w := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // a Builder does not fail
	}
	_ = w.Flush()
	for line := range strings.Lines(padded.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

// printable returns s with Go's escapes for what would steer a terminal.
func printable(s string) string {
	quoted := strconv.QuoteToGraphic(s)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
