package exporters

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/embedded"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// A Provider is a [metric.MeterProvider] with its exporters. A nil Provider,
// which [Start] returns with an error, is safe to use and exports nothing.
type Provider struct {
	embedded.MeterProvider

	sdk     *sdkmetric.MeterProvider
	outputs []output
	timeout time.Duration // the longest that Shutdown takes
	limit   int           // the most series that the SDK keeps of one metric
	ready   func() bool   // may be nil

	once sync.Once
	err  error // what the first Shutdown returned
}

// Start returns a Provider that exports as the options or the environment say.
// It does not wait for a collector, and does not set the global provider. Unless
// they are given, the resource attribute host.name is the machine's name and
// service.instance.id is random.
//
// A faulty variable is ignored, with a warning through otel.Handle. Start fails
// only for an invalid option, a Prometheus port that it cannot listen on, or an
// endpoint, header or certificate with which data would go to the wrong place or
// without the intended security.
func Start(ctx context.Context, options ...Option) (*Provider, error) {
	c := config{cardinalityLimit: 250_000, shutdownTimeout: 5 * time.Second, otlp: sync.OnceValue(readOTLPDefaults)}
	for _, option := range options {
		option(&c)
	}
	p := &Provider{timeout: c.shutdownTimeout, limit: c.cardinalityLimit, ready: c.ready}
	if err := p.start(ctx, &c); err != nil {
		for _, out := range p.outputs {
			out.discard()
		}
		return nil, fmt.Errorf("exporters: %w", err)
	}
	return p, nil
}

func (p *Provider) start(ctx context.Context, c *config) error {
	if c.err != nil {
		return c.err
	}
	if isTrue("OTEL_SDK_DISABLED") {
		for _, reader := range c.readers {
			output{reader: reader}.discard()
		}
		return nil
	}
	c.readEnv()
	for _, open := range c.outputs {
		out, err := open(ctx, c)
		if err != nil {
			return err
		}
		p.outputs = append(p.outputs, out)
	}
	for _, reader := range c.readers {
		p.outputs = append(p.outputs, output{name: fmt.Sprintf("%T", reader), reader: reader})
	}

	options := []sdkmetric.Option{
		sdkmetric.WithResource(newResource(ctx, c.attributes)),
		sdkmetric.WithView(c.views...), sdkmetric.WithCardinalityLimit(c.cardinalityLimit),
	}
	for _, out := range p.outputs {
		options = append(options, sdkmetric.WithReader(out.reader))
	}
	p.sdk = sdkmetric.NewMeterProvider(options...)
	return nil
}

// Meter implements [metric.MeterProvider].
func (p *Provider) Meter(name string, options ...metric.MeterOption) metric.Meter {
	if p == nil || p.sdk == nil {
		return noop.Meter{}
	}
	if p.ready != nil {
		return gatedMeter{p.sdk.Meter(name, options...), p.ready}
	}
	return p.sdk.Meter(name, options...)
}

// CardinalityLimit returns how many series the SDK keeps of one metric, as set
// by [WithCardinalityLimit], or 0 if there is no limit. instrument.NewRegistry
// chooses its default series limit by it.
func (p *Provider) CardinalityLimit() int {
	if p == nil {
		return 0
	}
	return p.limit
}

// ForceFlush exports now, to all destinations concurrently.
func (p *Provider) ForceFlush(ctx context.Context) error {
	if p == nil {
		return nil
	}
	return p.each(ctx, func(out output) error { return out.flush(ctx) })
}

// Shutdown makes a last export and stops. It does so even if ctx is already
// cancelled or past its deadline, as after a signal.
//
// It returns within the time set by [WithShutdownTimeout], or by the deadline of
// ctx if that is sooner and has not passed. The destinations are flushed
// concurrently, so one that is down does not delay the others. Later calls
// return the result of the first.
//
// A failure also goes to otel.Handle, like that of any other export, so that a
// deferred call does not hide it.
func (p *Provider) Shutdown(ctx context.Context) error {
	if p == nil {
		return nil
	}
	p.once.Do(func() {
		timeout := p.timeout
		if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil {
			timeout = min(timeout, time.Until(deadline))
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		p.err = p.each(ctx, func(out output) error { return out.shutdown(ctx, timeout) })
		if p.err != nil {
			otel.Handle(p.err)
		}
	})
	return p.err
}

// each calls do for all outputs concurrently. It stops waiting when ctx is
// done, since a reader whose callback or writer hangs ignores its context.
func (p *Provider) each(ctx context.Context, do func(output) error) error {
	results := make([]chan error, len(p.outputs))
	for i, out := range p.outputs {
		results[i] = make(chan error, 1)
		go func() { results[i] <- do(out) }()
	}
	var errs []error
	for i, result := range results {
		var err error
		select {
		case err = <-result:
		case <-ctx.Done():
			err = ctx.Err()
			if len(result) > 0 {
				err = <-result
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("exporters: %s: %w", p.outputs[i].name, err))
		}
	}
	return errors.Join(errs...)
}
