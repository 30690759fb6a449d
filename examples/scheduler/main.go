// Command scheduler is a small batch scheduler for GPUs, with its instrumentation
// in metrics.go. It simulates a day, prints its metrics, or pushes OTLP if
// OTEL_EXPORTER_OTLP_ENDPOINT is set, and then what they say of the cluster. With -web
// it keeps running, and serves the page for the cluster; see page.go.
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
	address := flag.String("web", "", "keep running, and serve the page at this `address`, such as localhost:8080")
	flag.Parse()
	if err := run(*duration, *address); err != nil {
		log.Fatal(err)
	}
}

func run(duration time.Duration, address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if address != "" {
		return servePage(ctx, address, duration)
	}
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
