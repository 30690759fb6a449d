package exporters

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/stdout/stdoutmetric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/internal/printable"
)

func openTable(w io.Writer) opener { return openStdout(table{w}) }
func openJSON(w io.Writer) opener  { return openStdout(json.NewEncoder(w)) }

func openStdout(encoder stdoutmetric.Encoder) opener {
	return func(_ context.Context, c *config) (output, error) {
		exporter, err := stdoutmetric.New(stdoutmetric.WithEncoder(encoder))
		if err != nil {
			return output{}, fmt.Errorf("stdout: %w", err)
		}
		return output{name: "stdout", reader: sdkmetric.NewPeriodicReader(exporter, c.periodic...), prints: true}, nil
	}
}

// A table encodes an export for a person: a block of rows for each scope.
type table struct{ w io.Writer }

type row struct {
	attributes, value string
	zero              bool
}

func (t table) Encode(v any) error {
	rm, ok := v.(*metricdata.ResourceMetrics)
	if !ok {
		return fmt.Errorf("cannot print a %T", v)
	}
	if len(rm.ScopeMetrics) == 0 {
		return nil
	}
	var out bytes.Buffer
	service, _ := rm.Resource.Set().Value("service.name")
	fmt.Fprintf(&out, "Metrics of %s at %s. Most series at 0 are left out.\n\n",
		printable.Escape(service.AsString()), time.Now().Format(time.DateTime))

	scopes := slices.SortedFunc(slices.Values(rm.ScopeMetrics), func(a, b metricdata.ScopeMetrics) int {
		return cmp.Compare(a.Scope.Name, b.Scope.Name)
	})
	for _, scope := range scopes {
		metrics := map[string][]row{}
		for _, m := range scope.Metrics {
			metrics[m.Name] = append(metrics[m.Name], rows(m)...)
		}
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(metrics)) {
			for _, r := range shown(name, metrics) {
				fmt.Fprintf(&lines, "%s\t%s\t%s\n", printable.Escape(name), r.attributes, r.value)
			}
		}
		if lines.Len() > 0 {
			out.WriteString(printable.Align(lines.String()) + "\n")
		}
	}
	_, err := t.w.Write(out.Bytes()) // at once, so that the host's log lines do not cut into it
	return err
}

// zeroMatters reports whether a metric's 0 is what a reader looks for: it says
// that something is down, does not lead, may use nothing or is full.
func zeroMatters(name string, metrics map[string][]row) bool {
	switch ending := path.Ext(name); ending {
	case ".up", ".elected", ".limit", ".fits":
		return true
	case ".free", ".largest_free", ".available":
		return len(withoutZeros(metrics[strings.TrimSuffix(name, ending)+".capacity"])) > 0
	}
	return false
}

func withoutZeros(rows []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.zero })
}

// shown returns the rows of a metric that are worth reading, in order. The
// library exports zeros for features that a host may never use. A metric of the
// host's own always keeps a row, so that its author sees that it arrives.
func shown(name string, metrics map[string][]row) []row {
	rows := slices.SortedFunc(slices.Values(metrics[name]), func(a, b row) int { return cmp.Compare(a.attributes, b.attributes) })
	nonzero, ours := withoutZeros(rows), strings.HasPrefix(name, "cluster.")
	switch {
	case ours && zeroMatters(name, metrics):
		return rows
	case ours || len(nonzero) > 0:
		return nonzero
	case len(rows) > 1:
		return []row{{attributes: fmt.Sprintf("(all %d series)", len(rows)), value: rows[0].value}}
	}
	return rows
}

func rows(m metricdata.Metrics) []row {
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		return numberRows(data.DataPoints, m.Unit)
	case metricdata.Sum[float64]:
		return numberRows(data.DataPoints, m.Unit)
	case metricdata.Gauge[int64]:
		return numberRows(data.DataPoints, m.Unit)
	case metricdata.Gauge[float64]:
		return numberRows(data.DataPoints, m.Unit)
	case metricdata.Histogram[int64]:
		return histogramRows(data.DataPoints, m.Unit)
	case metricdata.Histogram[float64]:
		return histogramRows(data.DataPoints, m.Unit)
	case metricdata.ExponentialHistogram[int64]:
		return exponentialRows(data.DataPoints, m.Unit)
	case metricdata.ExponentialHistogram[float64]:
		return exponentialRows(data.DataPoints, m.Unit)
	}
	return nil
}

func numberRows[N int64 | float64](points []metricdata.DataPoint[N], unit string) (rows []row) {
	for _, p := range points {
		rows = append(rows, row{describe(p.Attributes), pointQuantity(&p, unit), p.Value == 0})
	}
	return rows
}

// pointQuantity writes the seconds of a custom resource by its name, as "2 GPU-hours".
func pointQuantity[N int64 | float64](p *metricdata.DataPoint[N], unit string) string {
	if resource, ok := p.Attributes.Value("resource"); ok && unit == "{unit}.s" {
		return amountOverTime(float64(p.Value), "{"+printable.Escape(path.Base(resource.AsString()))+"}")
	}
	return quantity(p.Value, unit)
}

func histogramRows[N int64 | float64](points []metricdata.HistogramDataPoint[N], unit string) (rows []row) {
	for _, p := range points {
		value := countAndMean(p.Count, p.Sum, unit)
		// One bucket that holds every sample says nothing of their quantiles.
		if !slices.Contains(p.BucketCounts, p.Count) && len(p.Bounds) > 0 {
			value += fmt.Sprintf(", p50 ~%s, p99 ~%s", quantity(quantile(&p, 0.5), unit), quantity(quantile(&p, 0.99), unit))
		} else if most, ok := p.Max.Value(); ok && p.Count > 1 {
			value += ", max " + quantity(most, unit)
		}
		rows = append(rows, row{describe(p.Attributes), value, p.Count == 0})
	}
	return rows
}

func exponentialRows[N int64 | float64](points []metricdata.ExponentialHistogramDataPoint[N], unit string) (rows []row) {
	for _, p := range points {
		rows = append(rows, row{describe(p.Attributes), countAndMean(p.Count, p.Sum, unit), p.Count == 0})
	}
	return rows
}

func describe(attrs attribute.Set) string {
	var pairs []string
	for _, kv := range attrs.ToSlice() {
		value := kv.Value.String()
		if value == "" || strings.ContainsAny(value, ` ="`) {
			value = strconv.Quote(value)
		}
		pairs = append(pairs, printable.Escape(string(kv.Key)+"="+value))
	}
	return strings.Join(pairs, " ")
}
