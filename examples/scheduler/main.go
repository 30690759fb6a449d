// Command scheduler is a small batch scheduler for GPUs, with its instrumentation
// in metrics.go. It simulates a day, prints its metrics, or pushes OTLP if
// OTEL_EXPORTER_OTLP_ENDPOINT is set, and then what they say of the cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
)

func main() {
	duration := flag.Duration("duration", 24*time.Hour, "how much time to simulate")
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
	m, err := newMetrics(instrument.NewRegistry(instrument.WithMeterProvider(provider)))
	if err != nil {
		return err
	}
	answers := summary(m, simulate(ctx, m, duration))
	err = provider.Shutdown(ctx)
	fmt.Print("\n", answers)
	return err
}
