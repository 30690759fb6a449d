package exporters

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// tlsHint adds the likely cause to an HTTP exporter's error. Under TLS 1.3 a
// server judges the client's certificate after the client has finished its
// handshake, and net/http often drops the alert that gives the verdict.
type tlsHint struct{ sdkmetric.Exporter }

func (e tlsHint) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	var unanswered atomic.Bool
	err := e.Exporter.Export(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone:     func(_ tls.ConnectionState, err error) { unanswered.Store(err == nil) },
		GotFirstResponseByte: func() { unanswered.Store(false) },
	}), metrics)
	if unanswered.Load() && ctx.Err() == nil && isBroken(err) {
		return fmt.Errorf("%w (closed by the server after the TLS handshake, as when OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE is missing or refused)", err)
	}
	return err
}

// isBroken reports whether a request failed by other means than a timeout.
// Only its text marks the SDK's own timeout as one.
func isBroken(err error) bool {
	var failed *url.Error
	return errors.As(err, &failed) && !failed.Timeout() && !strings.Contains(failed.Err.Error(), "timeout")
}
