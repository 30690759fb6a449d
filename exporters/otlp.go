package exporters

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
)

// OTLP says where [WithOTLP] pushes to. What is left unset comes from the
// OTEL_EXPORTER_OTLP_ variables.
type OTLP struct {
	// Endpoint is a URL, such as "http://collector:4317"; https turns TLS on.
	// Over HTTP, one without a path gets /v1/metrics.
	Endpoint string
	Protocol Protocol // if unset everywhere, gRPC
	Headers  map[string]string
}

// Protocol is how OTLP is carried.
type Protocol string

// The protocols, spelled as in OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	ProtocolGRPC Protocol = "grpc"
	ProtocolHTTP Protocol = "http/protobuf"
)

// maxBackoff bounds both the wait to reconnect, which gRPC lets grow to two
// minutes, and the wait to retry an export. After an outage they add up.
const maxBackoff = 2 * time.Second

var retry = otlpmetricgrpc.RetryConfig{
	Enabled: true, InitialInterval: maxBackoff / 4, MaxInterval: maxBackoff, MaxElapsedTime: time.Minute,
}

func (o OTLP) open(ctx context.Context, c *config) (output, error) {
	defaults := c.otlp()
	o.Protocol = cmp.Or(Protocol(strings.ToLower(string(o.Protocol))), defaults.protocol)
	if o.Protocol != ProtocolGRPC && o.Protocol != ProtocolHTTP {
		return output{}, fmt.Errorf("OTLP.Protocol: %q is not supported; use %s or %s", o.Protocol, ProtocolGRPC, ProtocolHTTP)
	}
	plaintext, err := o.resolveEndpoint(defaults.insecure)
	if err != nil {
		return output{}, err
	}
	secure, variable, err := tlsFromEnv()
	if err != nil {
		return output{}, err
	}
	if secure != nil && plaintext {
		return output{}, fmt.Errorf("%s is set, but the endpoint does not use TLS; begin the endpoint with https://, or unset the variable", variable)
	}
	if o.Headers == nil {
		if err := checkHeaders(); err != nil {
			return output{}, err
		}
	}
	newExporter := o.newGRPC
	if o.Protocol == ProtocolHTTP {
		newExporter = o.newHTTP
	}
	exporter, err := newExporter(ctx, secure)
	if err != nil {
		return output{}, fmt.Errorf("otlp: %w", err)
	}
	options := append(slices.Clone(c.periodic), sdkmetric.WithMaxExportBatchSize(defaults.batchSize))
	return output{name: "otlp", reader: sdkmetric.NewPeriodicReader(mismatchHint{exporter}, options...)}, nil
}

// resolveEndpoint checks the endpoint, since for a faulty one the exporter sends
// to localhost, and reports whether it is an http URL. It leaves Endpoint empty
// where the exporter reads the environment correctly itself.
func (o *OTLP) resolveEndpoint(insecure bool) (plaintext bool, err error) {
	source, endpoint := "OTLP.Endpoint", o.Endpoint
	if endpoint == "" {
		source, endpoint = otlpEnv("ENDPOINT")
	}
	u, err := url.Parse(endpoint)
	switch {
	case endpoint == "":
		return false, nil
	case err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "":
		if o.Endpoint != "" && o.Protocol == ProtocolHTTP && strings.Trim(u.Path, "/") == "" {
			o.Endpoint = u.JoinPath("v1/metrics").String()
		}
		return u.Scheme == "http", nil
	case o.Protocol == ProtocolGRPC && err == nil && slices.Contains([]string{"unix", "unix-abstract", "dns"}, u.Scheme):
		return false, nil
	case o.Protocol == ProtocolGRPC && isHostPort(endpoint):
		o.Endpoint = "https://" + endpoint
		if insecure {
			o.Endpoint = "http://" + endpoint
		}
		return insecure, nil
	}
	// Without the value, which may hold a password.
	return false, fmt.Errorf("%s must be a URL with a scheme: http://host:port, or https://host:port for TLS", source)
}

func isHostPort(s string) bool {
	u, err := url.Parse("//" + s)
	return err == nil && u.Host == s && u.Port() != ""
}

func (o OTLP) newGRPC(ctx context.Context, secure *tls.Config) (sdkmetric.Exporter, error) {
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = maxBackoff
	options := []otlpmetricgrpc.Option{
		otlpmetricgrpc.WithRetry(retry),
		// The timeout is gRPC's default, which ConnectParams would set to 0.
		otlpmetricgrpc.WithDialOption(grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second})),
	}
	if o.Endpoint != "" {
		options = append(options, otlpmetricgrpc.WithEndpointURL(o.Endpoint))
	}
	if o.Headers != nil {
		options = append(options, otlpmetricgrpc.WithHeaders(o.Headers))
	}
	if secure != nil {
		options = append(options, otlpmetricgrpc.WithTLSCredentials(credentials.NewTLS(secure)))
	}
	return otlpmetricgrpc.New(ctx, options...)
}

func (o OTLP) newHTTP(ctx context.Context, secure *tls.Config) (sdkmetric.Exporter, error) {
	options := []otlpmetrichttp.Option{otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig(retry))}
	if o.Endpoint != "" {
		options = append(options, otlpmetrichttp.WithEndpointURL(o.Endpoint))
	}
	if o.Headers != nil {
		options = append(options, otlpmetrichttp.WithHeaders(o.Headers))
	}
	if secure != nil {
		options = append(options, otlpmetrichttp.WithTLSClientConfig(secure))
	}
	exporter, err := otlpmetrichttp.New(ctx, options...)
	return tlsHint{exporter}, err
}
