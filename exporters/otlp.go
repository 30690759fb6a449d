package exporters

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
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

const (
	// The SDK batches by points, not bytes. This many stay under the
	// Collector's 4 MiB at 4 KiB each, which a histogram with long attribute
	// values and an exemplar in every bucket approaches.
	batchSize         = 1000
	batchSizeVariable = "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE"

	// maxBackoff bounds both the wait to reconnect, which gRPC lets grow to two
	// minutes, and the wait to retry an export. After an outage they add up.
	maxBackoff = 2 * time.Second
)

var retry = otlpmetricgrpc.RetryConfig{
	Enabled: true, InitialInterval: maxBackoff / 4, MaxInterval: maxBackoff, MaxElapsedTime: time.Minute,
}

func (o OTLP) open(ctx context.Context, c *config) (output, error) {
	if err := checkEnv(otlpSettings()); err != nil {
		return output{}, err
	}
	if err := o.resolve(); err != nil {
		return output{}, err
	}
	newExporter := o.newGRPC
	if o.Protocol == ProtocolHTTP {
		newExporter = o.newHTTP
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return output{}, fmt.Errorf("otlp: %w", err)
	}
	options := slices.Clone(c.periodic)
	if getenv(batchSizeVariable) == "" {
		options = append(options, sdkmetric.WithMaxExportBatchSize(batchSize))
	}
	return output{name: "otlp", reader: sdkmetric.NewPeriodicReader(exporter, options...)}, nil
}

// resolve fills in the protocol and checks the endpoint. It leaves Endpoint
// empty where the exporter reads the environment correctly itself.
func (o *OTLP) resolve() error {
	source, protocol := "OTLP.Protocol", string(o.Protocol)
	if protocol == "" {
		source, protocol = otlpEnv("PROTOCOL")
	}
	o.Protocol = cmp.Or(Protocol(strings.ToLower(protocol)), ProtocolGRPC)
	if o.Protocol != ProtocolGRPC && o.Protocol != ProtocolHTTP {
		return fmt.Errorf("%s: %q is not supported; use %s or %s", source, protocol, ProtocolGRPC, ProtocolHTTP)
	}

	source, endpoint := "OTLP.Endpoint", o.Endpoint
	if endpoint == "" {
		source, endpoint = otlpEnv("ENDPOINT")
	}
	u, err := url.Parse(endpoint)
	_, insecure := otlpEnv("INSECURE")
	switch {
	case endpoint == "":
	case err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "":
		if o.Endpoint != "" && o.Protocol == ProtocolHTTP && strings.Trim(u.Path, "/") == "" {
			o.Endpoint = u.JoinPath("v1/metrics").String()
		}
	case o.Protocol == ProtocolGRPC && err == nil && slices.Contains([]string{"unix", "unix-abstract", "dns"}, u.Scheme):
	case o.Protocol == ProtocolGRPC && insecure != "" && isHostPort(endpoint):
		if o.Endpoint = "https://" + endpoint; strings.EqualFold(insecure, "true") {
			o.Endpoint = "http://" + endpoint
		}
	default:
		// Without the value, which may hold a password.
		return fmt.Errorf("%s must be a URL with a scheme: http://host:port, or https://host:port for TLS", source)
	}
	return nil
}

func isHostPort(s string) bool {
	_, _, err := net.SplitHostPort(s)
	u, urlErr := url.Parse("//" + s)
	return err == nil && urlErr == nil && u.Host == s
}

func (o OTLP) newGRPC(ctx context.Context) (sdkmetric.Exporter, error) {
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
	return otlpmetricgrpc.New(ctx, options...)
}

func (o OTLP) newHTTP(ctx context.Context) (sdkmetric.Exporter, error) {
	options := []otlpmetrichttp.Option{otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig(retry))}
	if o.Endpoint != "" {
		options = append(options, otlpmetrichttp.WithEndpointURL(o.Endpoint))
	}
	if o.Headers != nil {
		options = append(options, otlpmetrichttp.WithHeaders(o.Headers))
	}
	exporter, err := otlpmetrichttp.New(ctx, options...)
	return tlsHint{exporter}, err
}
