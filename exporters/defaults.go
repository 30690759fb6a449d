package exporters

import (
	"context"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
)

const (
	milliseconds    = "a whole number of milliseconds"
	maxMilliseconds = min(math.MaxInt, math.MaxInt64/1_000_000) // that an int and a time.Duration hold
)

// readEnv completes the options with the variables that concern every output.
func (c *config) readEnv() {
	for _, name := range []string{"OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"} {
		if getenv(name) != "" {
			warn("%s is ignored; to use the file, build a provider with go.opentelemetry.io/contrib/otelconf in place of Start", name)
		}
	}
	enum("OTEL_METRICS_EXEMPLAR_FILTER", "trace_based", "always_on", "always_off") // for the warning: the SDK applies it

	var periodic []sdkmetric.PeriodicReaderOption
	if ms, ok := number("OTEL_METRIC_EXPORT_INTERVAL", milliseconds, 1, maxMilliseconds); ok {
		periodic = append(periodic, sdkmetric.WithInterval(time.Duration(ms)*time.Millisecond))
	}
	if ms, ok := number("OTEL_METRIC_EXPORT_TIMEOUT", milliseconds, 0, maxMilliseconds); ok {
		if ms == 0 { // no limit, which the SDK would take for an invalid value
			ms = math.MaxInt32
		}
		periodic = append(periodic, sdkmetric.WithTimeout(time.Duration(ms)*time.Millisecond))
	}
	c.periodic = append(periodic, c.periodic...)

	if len(c.outputs)+len(c.readers) == 0 {
		c.outputs = c.outputsFromEnv()
	}
	if c.address != "" {
		c.outputs = append(c.outputs, openListener)
	}
}

func (c *config) outputsFromEnv() (outputs []opener) {
	known := map[string]opener{"otlp": OTLP{}.open, "console": openTable(os.Stdout), "prometheus": openListener, "none": nil}
	if c.address != "" {
		known["prometheus"] = nil // it is there already
	}
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(getenv("OTEL_METRICS_EXPORTER")), ",", " "))
	slices.Sort(names)
	chosen := false
	for _, name := range slices.Compact(names) {
		open, ok := known[name]
		chosen = chosen || ok
		if !ok {
			warn("OTEL_METRICS_EXPORTER: %q is ignored; use otlp, console, prometheus or none", name)
		} else if open != nil {
			outputs = append(outputs, open)
		}
	}
	if chosen {
		return outputs
	}
	if _, endpoint := otlpEnv("ENDPOINT"); endpoint != "" {
		return []opener{known["otlp"]}
	}
	if c.address != "" || c.noDefault {
		return nil
	}
	return []opener{known["console"]}
}

// otlpDefaults holds the OTLP settings that Start applies in place of the SDK.
type otlpDefaults struct {
	protocol  Protocol
	insecure  bool
	batchSize int
}

func readOTLPDefaults() otlpDefaults {
	// The SDK batches by points, not bytes. This many stay under the
	// Collector's 4 MiB at 4 KiB each, which a histogram with long attribute
	// values and an exemplar in every bucket approaches.
	d := otlpDefaults{protocol: ProtocolGRPC, batchSize: 1000}
	if n, ok := number("OTEL_METRIC_EXPORT_MAX_BATCH_SIZE", "a count of data points", 1, math.MaxInt); ok {
		d.batchSize = n
	}
	switch otlpEnum("PROTOCOL", "grpc", "http/protobuf", "http/json") {
	case "http/json":
		warn("OTEL_EXPORTER_OTLP_PROTOCOL: the SDK lacks http/json, so http/protobuf goes to the same endpoint")
		fallthrough
	case "http/protobuf":
		d.protocol = ProtocolHTTP
	}
	insecure, _ := otlpEnv("INSECURE")
	d.insecure = isTrue(insecure)

	// These are read for the warning alone: the SDK applies them.
	otlpEnum("COMPRESSION", "gzip", "none")
	enum("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "cumulative", "delta", "lowmemory")
	enum("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION", "explicit_bucket_histogram", "base2_exponential_bucket_histogram")
	if _, ok := number("OTEL_EXPORTER_OTLP_METRICS_TIMEOUT", milliseconds, 0, maxMilliseconds); !ok {
		number("OTEL_EXPORTER_OTLP_TIMEOUT", milliseconds, 0, maxMilliseconds)
	}
	return d
}

// newResource describes the process with what can be found out. The SDK reads
// OTEL_RESOURCE_ATTRIBUTES again itself, and reports a faulty entry then.
func newResource(ctx context.Context, attributes []attribute.KeyValue) *resource.Resource {
	res, _ := resource.New(ctx, resource.WithService(), resource.WithHost(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attributes...), resource.WithFromEnv())
	return res
}
