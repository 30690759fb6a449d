package instrument

import (
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
)

// Other is the value under which open-ended values past the series limit are
// counted, in attributes and in snapshots alike.
const Other = bound.Other

// A Registry collects the sets that are opened on it. It starts no goroutine
// in the background. Use one for each MeterProvider: the sets of two would
// write to the same series.
type Registry collect.Registry

// An Option configures a [Registry]. An invalid value is reported when a set
// is opened.
type Option func(*config)

type config collect.Config

// WithMeterProvider sets the provider. The default is the global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(c *config) { c.Provider = provider }
}

// WithSeriesLimit sets how many series of one metric may have open-ended
// values, over all sets of the Registry. The default is 1,000. A value that
// makes several series, as a queue does with one for each state, counts as
// that many. Keep the SDK's cardinality limit well above this one.
func WithSeriesLimit(n int) Option {
	return func(c *config) { c.SeriesLimit = n }
}

// WithRetention sets how long a closed set, or a principal, component, queue
// or sub-cluster that has ended, is still exported. The default is 5 minutes.
// It must be longer than the export interval, or the last counts are lost.
func WithRetention(d time.Duration) Option {
	return func(c *config) { c.Retention = d }
}

// NewRegistry returns a Registry with no sets.
func NewRegistry(options ...Option) *Registry {
	c := config{Provider: otel.GetMeterProvider(), SeriesLimit: 1000, Retention: 5 * time.Minute}
	for _, option := range options {
		option(&c)
	}
	return (*Registry)(collect.NewRegistry(collect.Config(c)))
}

// With returns a view of r that adds attrs to every series of the sets opened
// through it, and shares all else with r.
//
// Opening a set fails if a key or value is empty, or if a key, as Prometheus
// spells it, is one of the set's own, is job, instance, le or quantile, or
// begins with "cluster." or "otel.".
func (r *Registry) With(attrs ...attribute.KeyValue) *Registry {
	return (*Registry)((*collect.Registry)(r).With(attrs...))
}

// Ignored returns the total of cluster.instrumentation.ignored, under any
// provider. A host's tests can require it to be 0.
func (r *Registry) Ignored() int64 {
	return (*collect.Registry)(r).Ignored()
}

// Unregister detaches the Registry and all its views from the provider. It is
// only needed when the provider outlives the Registry. What was counted since
// the last export is lost, so flush first. It waits for a running collection:
// do not hold a lock that one of the host's functions takes.
func (r *Registry) Unregister() error {
	return (*collect.Registry)(r).Unregister()
}
