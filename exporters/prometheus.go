package exporters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
)

func openRegisterer(registerer prometheus.Registerer) opener {
	return func(context.Context, *config) (output, error) {
		exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registerer))
		if err != nil {
			return output{}, fmt.Errorf("prometheus: %w", err)
		}
		return output{name: "prometheus", reader: exporter}, nil
	}
}

// openListener serves /metrics from a registry of its own.
func openListener(ctx context.Context, c *config) (output, error) {
	registry := prometheus.NewRegistry()
	out, err := openRegisterer(registry)(ctx, c)
	if err != nil {
		return output{}, err
	}
	listener, err := listen(c.address)
	if err != nil {
		return output{}, fmt.Errorf("prometheus: %w", err)
	}
	mux, ok := http.NewServeMux(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	// One faulty series of the host's must not fail the whole scrape.
	mux.Handle("GET /metrics", c.onceReady(promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: errorLog{}})))
	mux.Handle("GET /readyz", c.onceReady(ok))
	mux.Handle("GET /healthz", ok)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			otel.Handle(fmt.Errorf("prometheus: %w", err))
		}
	}()
	out.close = func() {
		_ = server.Close() // Serve reports a fault of the listener
		<-served
	}
	return out, nil
}

// listen listens at an address, or without one where the variables say.
func listen(address string) (net.Listener, error) {
	if address != "" {
		return net.Listen("tcp", address)
	}
	const host, port = "OTEL_EXPORTER_PROMETHEUS_HOST", "OTEL_EXPORTER_PROMETHEUS_PORT"
	n, ok := number(port, "a port number under 65536", 0, math.MaxUint16)
	if !ok {
		n = 9464
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(getenv(host), "localhost"), strconv.Itoa(n)))
	if err != nil {
		return nil, fmt.Errorf("%w; set %s or %s", err, host, port)
	}
	return listener, nil
}

type errorLog struct{}

func (errorLog) Println(v ...any) { otel.Handle(fmt.Errorf("prometheus: %s", fmt.Sprint(v...))) }
