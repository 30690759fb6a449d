package exporters

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/metric"
)

// WithReadiness keeps a part of the figures from passing for the whole, as they would
// while a process reads its state. While ready is false, the metric sets export only their
// histograms, no callback of RegisterCallback runs, and the Provider's own
// listener answers /metrics and /readyz with 503.
func WithReadiness(ready func() bool) Option {
	return func(c *config) {
		c.require(ready != nil, "WithReadiness", "the function is nil")
		c.ready = ready
	}
}

// A gatedMeter runs its callbacks only while the process is ready.
type gatedMeter struct {
	metric.Meter
	ready func() bool
}

func (m gatedMeter) RegisterCallback(callback metric.Callback, instruments ...metric.Observable) (metric.Registration, error) {
	return m.Meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		if !m.ready() {
			return nil
		}
		return callback(ctx, o)
	}, instruments...)
}

// onceReady answers 503 while the process is not ready.
func (c *config) onceReady(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.ready != nil && !c.ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}
