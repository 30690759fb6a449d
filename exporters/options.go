package exporters

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// An Option configures [Start].
type Option func(*config)

type config struct {
	outputs          []opener
	readers          []sdkmetric.Reader
	views            []sdkmetric.View
	attributes       []attribute.KeyValue
	periodic         []sdkmetric.PeriodicReaderOption
	cardinalityLimit int
	shutdownTimeout  time.Duration
	otlp             func() otlpDefaults // reads the variables once, however many outputs need them
	address          string              // to listen at; empty for what the variables say
	noDefault        bool                // nothing is printed for want of an output
	ready            func() bool         // may be nil
	err              error
}

// An opener makes an output once all options are known.
type opener func(context.Context, *config) (output, error)

func (c *config) require(ok bool, option, what string) {
	if !ok {
		c.err = errors.Join(c.err, fmt.Errorf("%s: %s", option, what))
	}
}

// WithOTLP pushes to a collector.
func WithOTLP(target OTLP) Option {
	return func(c *config) { c.outputs = append(c.outputs, target.open) }
}

// WithStdout writes a table that a person can read to w, such as os.Stdout.
// Its layout may change; a program should read [WithStdoutJSON].
func WithStdout(w io.Writer) Option {
	return func(c *config) {
		c.require(w != nil, "WithStdout", "the writer is nil")
		c.outputs = append(c.outputs, openTable(w))
	}
}

// WithStdoutJSON writes each export to w as a line of stdoutmetric's JSON.
func WithStdoutJSON(w io.Writer) Option {
	return func(c *config) {
		c.require(w != nil, "WithStdoutJSON", "the writer is nil")
		c.outputs = append(c.outputs, openJSON(w))
	}
}

// WithPrometheus adds the metrics to a registry that you serve.
func WithPrometheus(registerer prometheus.Registerer) Option {
	return func(c *config) {
		c.require(registerer != nil, "WithPrometheus", "the registerer is nil")
		c.outputs = append(c.outputs, openRegisterer(registerer))
	}
}

// WithListener serves /metrics, /healthz and /readyz at an address such as ":9464",
// which wins over OTEL_EXPORTER_PROMETHEUS_HOST and _PORT. Unlike the other outputs, it
// leaves those in force that the variables ask for.
func WithListener(address string) Option {
	return func(c *config) {
		c.require(address != "", "WithListener", "the address is empty")
		c.address = address
	}
}

// WithReader adds a reader of your own. The Provider shuts it down.
func WithReader(reader sdkmetric.Reader) Option {
	return func(c *config) {
		c.require(reader != nil, "WithReader", "the reader is nil")
		c.readers = append(c.readers, reader)
	}
}

// WithView passes views on to the SDK. Do not drop an attribute such as queue
// from a counter: the sum would fall whenever a queue expires.
func WithView(views ...sdkmetric.View) Option {
	return func(c *config) { c.views = append(c.views, views...) }
}

// WithResourceAttributes describes the process. An operator can override these
// with OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES.
func WithResourceAttributes(attrs ...attribute.KeyValue) Option {
	return func(c *config) { c.attributes = append(c.attributes, attrs...) }
}

// WithInterval sets the time between exports to OTLP and stdout. The default is
// OTEL_METRIC_EXPORT_INTERVAL, or a minute.
func WithInterval(d time.Duration) Option {
	return func(c *config) {
		c.require(d > 0, "WithInterval", "the interval must be positive")
		c.periodic = append(c.periodic, sdkmetric.WithInterval(d))
	}
}

// WithCardinalityLimit sets how many series the SDK keeps of one metric, your own
// metrics included. The default is 250,000; 0 is no limit.
func WithCardinalityLimit(n int) Option {
	return func(c *config) {
		c.require(n >= 0, "WithCardinalityLimit", "the limit must not be negative")
		c.cardinalityLimit = n
	}
}

// WithShutdownTimeout sets the longest that [Provider.Shutdown] takes. The
// default is 5 seconds.
func WithShutdownTimeout(d time.Duration) Option {
	return func(c *config) {
		c.require(d > 0, "WithShutdownTimeout", "the timeout must be positive")
		c.shutdownTimeout = d
	}
}

// WithoutDefaultOutput exports nowhere, rather than to stdout, unless an option or a variable
// names an output. It is for a program that has other uses for its sets.
func WithoutDefaultOutput() Option {
	return func(c *config) { c.noDefault = true }
}
