package instrument

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/core"
)

// Other is the attribute value "_OTHER". Values past the series limit are added
// up under it, in exports and in snapshots alike.
const Other = "_OTHER"

// A Registry collects the sets that are opened on it. It starts no goroutine in the
// background. Use one Registry for each MeterProvider: the sets of two Registries would write
// to the same series.
type Registry struct {
	link
	root  *root
	attrs []attribute.KeyValue
}

type link = core.Link

// An Option configures a [Registry]. An invalid value is reported when a set
// is opened.
type Option func(*config)

type config struct {
	Provider    metric.MeterProvider
	SeriesLimit int
	Retention   time.Duration

	hasLimit     bool
	keepCounters time.Duration
}

// WithMeterProvider sets the provider. The default is the global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(c *config) { c.Provider = provider }
}

// WithSeriesLimit sets how many series of one metric may have open-ended values, over all sets
// of the Registry. A value that makes several series, as a queue does with a series for each
// state, counts as that many. Values that have ended and linger may take as many series again,
// so keep the SDK's cardinality limit well above twice this limit.
//
// The default is 1,000, which suits the SDK's default limit. If the provider has a method
// CardinalityLimit() int, as the provider of package exporters does, the default is half of
// that limit, up to 10,000.
//
// Some series do not count against the limit, such as the reason "unspecified" of each queue.
// Without this option, they too are folded before a metric reaches the SDK's limit. With this
// option, they are not.
func WithSeriesLimit(n int) Option {
	return func(c *config) { c.SeriesLimit, c.hasLimit = n, true }
}

// WithRetention sets how long a closed set, or a principal, component, queue,
// pool or sub-cluster that has ended, is still exported. The default is 5
// minutes. It must be longer than the export interval, or the last counts are lost.
//
// Without this option, the counters of a scheduler's queues and accounts outlast
// the retention: they stay for a day, while there is room.
func WithRetention(d time.Duration) Option {
	return func(c *config) { c.Retention, c.keepCounters = d, d }
}

func (c *config) limits() (core.Limits, error) {
	cardinality := 2000 // the SDK's default
	if p, ok := c.Provider.(interface{ CardinalityLimit() int }); ok {
		cardinality = p.CardinalityLimit()
		if cardinality <= 0 {
			cardinality = math.MaxInt
		}
	}
	// A twentieth is left for the series of Other, which the limit does not count.
	l := core.Limits{Live: min(max(cardinality/2, 1), 10_000), Retention: c.Retention, KeepCounters: c.keepCounters}
	l.Total = min(2*l.Live, cardinality-cardinality/20)
	l.Ceiling = cardinality - 1 // the SDK keeps one series for its overflow
	if c.hasLimit {
		l.Live = min(c.SeriesLimit, math.MaxInt/4)
		l.Total, l.Ceiling = 2*l.Live, math.MaxInt
	}
	l.Room = min(l.Total, max(l.Live, l.Ceiling/2)) // so that kept names never make the ceiling fold a new series
	switch {
	case c.Provider == nil:
		return l, errors.New("the Registry's MeterProvider is nil")
	case l.Live < 1:
		return l, fmt.Errorf("the Registry's series limit is %d; it must be at least 1", l.Live)
	case l.Retention <= 0:
		return l, fmt.Errorf("the Registry's retention is %v; it must be longer than the export interval", l.Retention)
	}
	return l, nil
}

// NewRegistry returns a Registry with no sets.
func NewRegistry(options ...Option) *Registry {
	c := config{Provider: otel.GetMeterProvider(), Retention: 5 * time.Minute, keepCounters: 24 * time.Hour}
	for _, option := range options {
		option(&c)
	}
	limits, err := c.limits()
	r := &root{provider: c.Provider, core: &core.Registry{Limits: limits}, err: err, declaredBy: map[string]string{}}
	r.openSelf = sync.OnceValue(func() error { return openSelf(r) })
	return r.view(nil)
}

// With returns a view of r that adds attrs to every series of the sets opened
// through it, and shares all else with r.
//
// Opening a set fails if a key or value is empty, or if a key, as Prometheus
// spells it, is one of the set's own, is job, instance, le or quantile, or
// begins with "cluster." or "otel.".
func (r *Registry) With(attrs ...attribute.KeyValue) *Registry {
	if r == nil || r.root == nil {
		return r
	}
	return r.root.view(slices.Concat(r.attrs, attrs))
}

// Ignored returns the total of cluster.instrumentation.ignored, under any
// provider. A host's tests can require it to be 0.
func (r *Registry) Ignored() (n int64) {
	for _, k := range core.KindsOf(r) {
		for cause := range k.Ignored {
			n += k.Ignored[cause].Load()
		}
	}
	return n
}

// Unregister detaches the Registry and all its views from the provider. It is
// only needed when the provider outlives the Registry. What was counted since
// the last export is lost, so flush first. It waits for a running collection:
// do not hold a lock that one of the host's functions takes.
func (r *Registry) Unregister() error {
	if r == nil || r.root == nil {
		return nil
	}
	return r.root.unregister()
}
