package otlptest

import (
	"strconv"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// Points returns the data points of a request.
func Points(request *service.ExportMetricsServiceRequest) []testutil.Point {
	var points []testutil.Point
	for _, rm := range request.ResourceMetrics {
		resource := attributes(rm.Resource.GetAttributes())
		for _, scope := range rm.ScopeMetrics {
			for _, m := range scope.Metrics {
				p := testutil.Point{Name: m.Name, Scope: scope.Scope.GetName(), Version: scope.Scope.GetVersion(), Resource: resource}
				points = appendMetric(points, p, m)
			}
		}
	}
	return points
}

func appendMetric(points []testutil.Point, p testutil.Point, m *metrics.Metric) []testutil.Point {
	const delta = metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA
	p.Monotonic = m.GetSum().GetIsMonotonic() || m.GetHistogram() != nil
	p.Delta = m.GetSum().GetAggregationTemporality() == delta || m.GetHistogram().GetAggregationTemporality() == delta
	for _, n := range append(m.GetSum().GetDataPoints(), m.GetGauge().GetDataPoints()...) {
		p.Attributes, p.Value = attributes(n.Attributes), n.GetAsDouble()+float64(n.GetAsInt())
		points = append(points, p)
	}
	for _, h := range m.GetHistogram().GetDataPoints() {
		p.Attributes, p.Value = attributes(h.Attributes), float64(h.Count)
		p.Histogram = metricdata.HistogramDataPoint[float64]{Count: h.Count, Sum: h.GetSum(), Bounds: h.ExplicitBounds, BucketCounts: h.BucketCounts}
		points = append(points, p)
	}
	return points
}

func attributes(list []*common.KeyValue) map[string]string {
	m := make(map[string]string, len(list))
	for _, kv := range list {
		switch v := kv.Value.GetValue().(type) {
		case *common.AnyValue_StringValue:
			m[kv.Key] = v.StringValue
		case *common.AnyValue_BoolValue:
			m[kv.Key] = strconv.FormatBool(v.BoolValue)
		default:
			m[kv.Key] = kv.Value.String()
		}
	}
	return m
}
