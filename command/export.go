package command

import (
	"context"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
)

// Export starts exporting as the OTEL_ variables say, at an interval unless they give
// one. It calls run with a Registry that has the limits, makes a last export when
// that returns, and returns the exit status. OpenTelemetry's errors go to the log.
func (c Console) Export(ctx context.Context, interval time.Duration, limits []instrument.Option, run func(*instrument.Registry) error, options ...exporters.Option) int {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { c.Log("%v", err) }))
	options = append(options,
		exporters.WithResourceAttributes(attribute.String("service.name", c.Name)),
		exporters.WithCardinalityLimit(0), // the Registry's limit bounds all series
	)
	if os.Getenv("OTEL_METRIC_EXPORT_INTERVAL") == "" {
		// At most a minute, since Prometheus drops a series that is five minutes old.
		options = append(options, exporters.WithInterval(min(interval, time.Minute)))
	}
	provider, err := exporters.Start(ctx, options...)
	if err != nil {
		return c.Fail(ExitUsage, "%v", err)
	}
	status := ExitOK
	reg := instrument.NewRegistry(append(slices.Clone(limits), instrument.WithMeterProvider(provider))...)
	if err := run(reg); err != nil {
		status = c.Fail(ExitFailed, "%v", err)
	}
	if provider.Shutdown(ctx) != nil {
		return ExitFailed // the error handler has logged it
	}
	return status
}
