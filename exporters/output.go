package exporters

import (
	"cmp"
	"context"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// An output is one destination.
type output struct {
	name   string
	reader sdkmetric.Reader
	prints bool   // a person would see a repeated export
	close  func() // optional; releases what the reader does not own
}

func (o output) flush(ctx context.Context) error {
	if pusher, ok := o.reader.(interface{ ForceFlush(context.Context) error }); ok {
		return pusher.ForceFlush(ctx)
	}
	return nil
}

// shutdown flushes first, because a reader's Shutdown cancels an export in
// flight, whose counts are gone under delta temporality. Shutdown then exports
// once more. It gets a share of the time too: a flush that times out only says
// so, while that export returns the cause.
func (o output) shutdown(ctx context.Context, timeout time.Duration) error {
	if o.close != nil {
		o.close()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout-timeout/20)
	defer cancel()
	var flushErr error
	if !o.prints {
		flushCtx, cancel := context.WithTimeout(ctx, timeout-timeout/5)
		defer cancel()
		flushErr = o.flush(flushCtx)
	}
	return cmp.Or(o.reader.Shutdown(ctx), flushErr)
}

// discard stops an output that no provider has been given.
func (o output) discard() {
	if o.close != nil {
		o.close()
	}
	_ = o.reader.Shutdown(context.Background()) // it has nothing to export
}
