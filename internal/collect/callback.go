package collect

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/hostcall"
	"github.com/clustermeter/clustermeter/internal/version"
)

// An instrument has exactly one field set.
type instrument struct {
	ints      metric.Int64Observable
	floats    metric.Float64Observable
	histogram *histogram
}

// register creates the instruments of k and its one callback.
func (k *kind) register() (metric.Registration, error) {
	meter := k.root.Provider.Meter(k.table.Scope, metric.WithInstrumentationVersion(version.Of(k.table.Scope)))
	k.instruments = make([]instrument, len(k.table.Metrics))
	var observables []metric.Observable
	for i := range k.table.Metrics {
		d, inst := &k.table.Metrics[i], &k.instruments[i]
		unit, help := metric.WithUnit(d.Unit), metric.WithDescription(d.Help)
		var err error
		switch {
		case d.Kind == Histogram:
			inst.histogram = newHistogram(d, k.root.SeriesLimit)
			inst.histogram.sdk, err = meter.Float64Histogram(d.Name, unit, help, metric.WithExplicitBucketBoundaries(d.Buckets...))
		case d.Kind == Counter:
			inst.ints, err = meter.Int64ObservableCounter(d.Name, unit, help)
		case d.Kind == Gauge:
			inst.floats, err = meter.Float64ObservableGauge(d.Name, unit, help)
		case d.Float:
			inst.floats, err = meter.Float64ObservableUpDownCounter(d.Name, unit, help)
		default:
			inst.ints, err = meter.Int64ObservableUpDownCounter(d.Name, unit, help)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("metric %q: %w", d.Name, err)
		case inst.ints != nil:
			observables = append(observables, inst.ints)
		case inst.floats != nil:
			observables = append(observables, inst.floats)
		}
	}
	return meter.RegisterCallback(k.collect, observables...)
}

// collect always returns nil: on an error the periodic reader would drop the
// whole export, the host's other metrics included.
func (k *kind) collect(ctx context.Context, o metric.Observer) error {
	instances := k.toCollect()
	var callers []hostcall.Caller
	for _, in := range instances {
		callers = append(callers, in.callers()...)
	}
	hostcall.Refresh(ctx, callers)

	k.collecting.Lock()
	defer k.collecting.Unlock()
	for _, in := range instances {
		list, closed := in.read()
		for i := range k.table.Metrics {
			d := &k.table.Metrics[i]
			if d.Kind == Histogram || closed && d.Kind == Gauge {
				continue
			}
			k.points.Reset()
			list(i, &k.points)
			in.series[i].tally(d, in.attrs, &k.points)
			in.series[i].observe(o, k.instruments[i], closed && d.Kind == UpDownCounter)
		}
	}
	return nil
}
