// Command cluster simulates a small cluster that uses every metric set. It
// prints a table, or pushes OTLP if OTEL_EXPORTER_OTLP_ENDPOINT is set.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
)

func main() {
	duration := flag.Duration("duration", 2*time.Second, "how long to run; Ctrl-C ends it sooner")
	flag.Parse()
	if err := run(*duration); err != nil {
		log.Fatal(err)
	}
}

func run(duration time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	provider, err := exporters.Start(ctx)
	if err != nil {
		return err
	}
	defer provider.Shutdown(ctx) //nolint:errcheck // it flushes, also after Ctrl-C, and logs a failure

	return simulate(ctx, instrument.NewRegistry(instrument.WithMeterProvider(provider)), duration)
}

func simulate(ctx context.Context, reg *instrument.Registry, duration time.Duration) error {
	c, err := newCluster(reg)
	if err != nil {
		return err
	}
	const tick = 10 * time.Millisecond
	ticks := time.Tick(tick)
	for range duration / tick {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if err := c.step(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
