package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/otlptranslator"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/service"
)

func tables() []testutil.Declared {
	reg := instrument.NewRegistry()
	testutil.Must(master.New(reg))
	testutil.Must(nodemanager.New(reg, "n"))
	testutil.Must(service.New(reg, "s"))
	testutil.Must(dispatcher.New(reg, "d"))
	testutil.Must(router.New(reg))
	testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: []string{"waiting"}}))
	all := testutil.Declarations(reg)
	return append(slices.Clone(all[1:]), all[0]) // the Registry's own last
}

var kinds = map[instrument.Kind]struct {
	name       string
	prometheus otlptranslator.MetricType
}{
	instrument.KindCounter:       {"counter", otlptranslator.MetricTypeMonotonicCounter},
	instrument.KindUpDownCounter: {"up-down counter", otlptranslator.MetricTypeNonMonotonicCounter},
	instrument.KindGauge:         {"gauge", otlptranslator.MetricTypeGauge},
	instrument.KindHistogram:     {"histogram", otlptranslator.MetricTypeHistogram},
}

// A row is a line of a table in docs/metrics.md.
type row struct{ name, prometheus, kind, unit, attributes, help string }

func rowsOf(table testutil.Declared) (all []row) {
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	for _, m := range table.Metrics {
		var attributes []string
		for _, a := range m.Attributes {
			text := "`" + a.Key + "`"
			if a.Bool {
				text += " (true, false)"
			} else if a.Values != nil {
				text += " (" + strings.Join(a.Values, ", ") + ")"
			}
			attributes = append(attributes, text)
		}
		help := m.Help
		if m.Kind == instrument.KindHistogram {
			help += fmt.Sprintf(" Buckets from %v s to %v s.", m.Buckets[0], m.Buckets[len(m.Buckets)-1])
		}
		name := testutil.Must(namer.Build(otlptranslator.Metric{Name: m.Name, Unit: m.Unit, Type: kinds[m.Kind].prometheus}))
		all = append(all, row{m.Name, name, kinds[m.Kind].name, m.Unit, strings.Join(attributes, "; "), help})
	}
	return all
}

// resources are the values of <r> in docs/metrics.md, with what each puts into a row.
var resources = []struct{ word, noun, bytes, attribute string }{
	{"cpu", "CPU cores", "", ""}, {"memory", "Memory", "_bytes", ""},
	{"disk", "Disk space", "_bytes", ""}, {"resource", "Custom resources", "", "; `resource`"},
}

// family returns one row that stands for the first four, if they differ only in their resource.
func family(rows []row) (_ row, ok bool) {
	if len(rows) < len(resources) {
		return row{}, false
	}
	pattern := strings.NewReplacer(".memory.", ".<r>.", "_memory_", "_<r>_", "_bytes", "[_bytes]").Replace
	memory := rows[1]
	f := row{pattern(memory.name), pattern(memory.prometheus), memory.kind, "", memory.attributes, strings.Replace(memory.help, "Memory", "Resources", 1)}
	var units []string
	for i, r := range resources {
		expand := strings.NewReplacer("<r>", r.word, "[_bytes]", r.bytes).Replace
		attributes := strings.TrimPrefix(f.attributes+r.attribute, "; ")
		if rows[i] != (row{expand(f.name), expand(f.prometheus), f.kind, rows[i].unit, attributes, strings.Replace(f.help, "Resources", r.noun, 1)}) {
			return row{}, false
		}
		units = append(units, rows[i].unit)
	}
	f.unit = strings.Join(slices.Compact(units), "`, `")
	return f, true
}

func TestMetricsPage(t *testing.T) {
	var page strings.Builder
	for _, table := range tables() {
		fmt.Fprintf(&page, "\n## %s\n\nScope `%s`.", table.Name, table.Scope)
		for _, key := range table.Identity {
			fmt.Fprintf(&page, " Every series also has the attribute `%s`.", key)
		}
		page.WriteString("\n\n| Name | Prometheus name | Kind | Unit | Attributes | Meaning |\n|---|---|---|---|---|---|\n")
		for rows := rowsOf(table); len(rows) > 0; {
			r, covered := rows[0], 1
			if f, ok := family(rows); ok {
				r, covered = f, len(resources)
			}
			fmt.Fprintf(&page, "| `%s` | `%s` | %s | `%s` | %s | %s |\n", r.name, r.prometheus, r.kind, r.unit, r.attributes, r.help)
			rows = rows[covered:]
		}
	}
	testutil.WantGenerated(t, "../../docs/metrics.md", page.String())
}

// declared returns a line for each metric, and one for each value of its closed
// attributes, so that a new value is an added line too.
func declared() (lines []string) {
	for _, table := range tables() {
		for _, m := range table.Metrics {
			keys := slices.Clone(table.Identity)
			var values []string
			for _, a := range m.Attributes {
				keys = append(keys, a.Key)
				for _, value := range a.Values {
					values = append(values, fmt.Sprintf("%s %s=%s", m.Name, a.Key, value))
				}
			}
			lines = append(append(lines, line(&m, keys)), values...)
		}
	}
	return lines
}

func line(m *instrument.Metric[struct{}], keys []string) string {
	kind := strings.ReplaceAll(kinds[m.Kind].name, " ", "-")
	return fmt.Sprintf("%s %s %s [%s]", m.Name, kind, m.Unit, strings.Join(slices.Sorted(slices.Values(keys)), " "))
}

// With -update this only appends, so that regenerating cannot approve a break.
func TestMetricListHolds(t *testing.T) {
	const path = "../../api/metrics.txt"
	list := testutil.ReadFile(t, path)
	now := declared()
	released := strings.Split(strings.TrimSpace(list), "\n")
	for _, line := range released {
		if !strings.HasPrefix(line, "#") && !slices.Contains(now, line) {
			t.Errorf("released, but now lost or changed: %s", line)
		}
	}
	added := slices.DeleteFunc(now, func(line string) bool { return slices.Contains(released, line) })
	if len(added) > 0 && !t.Failed() {
		testutil.WantFile(t, path, list+strings.Join(added, "\n")+"\n")
	}
}
