package exporters_test

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
)

// setEnv sets the variables, in which ~ stands for OTEL_EXPORTER_OTLP_, and
// $GRPC, $HTTP and $BARE for r's addresses. Unless they differ, r gets gRPC.
func setEnv(t *testing.T, r *otlptest.Receiver, variables string) {
	t.Helper()
	expand := strings.NewReplacer("~", "OTEL_EXPORTER_OTLP_", "$GRPC", r.GRPC, "$HTTP", r.HTTP, "$BARE", strings.TrimPrefix(r.GRPC, "http://"))
	testutil.ClearEnv(t, strings.Split(expand.Replace("~ENDPOINT=$GRPC "+variables), " ")...)
}

func TestHarmlessSettingsDoNotStopTheHost(t *testing.T) {
	resource.Default() // or the SDK's first provider reports a faulty resource twice

	for variables, warning := range map[string]string{
		"OTEL_METRIC_EXPORT_TIMEOUT=0":                                  "",
		"~TIMEOUT=0":                                                    "",
		"~HEADERS=a=b,,c=d,":                                            "",
		"~HEADERS=faulty ~METRICS_HEADERS=a=b":                          "",
		"~ENDPOINT=faulty ~METRICS_ENDPOINT=$GRPC":                      "",
		"~TIMEOUT=10s ~METRICS_TIMEOUT=10000":                           "",
		"~COMPRESSION=zstd ~METRICS_COMPRESSION=gzip":                   "",
		"~PROTOCOL=udp ~METRICS_PROTOCOL=GRPC":                          "",
		"~ENDPOINT=$BARE ~INSECURE=1 ~METRICS_INSECURE=true":            "",
		"OTEL_SDK_DISABLED=0":                                           `OTEL_SDK_DISABLED="0" is ignored; use true or false`,
		"OTEL_METRICS_EXPORTER=otlp,logging":                            `"logging" is ignored; use otlp, console`,
		"OTEL_METRICS_EXPORTER=zipkin":                                  `"zipkin" is ignored`,
		"OTEL_RESOURCE_ATTRIBUTES=zone=b,":                              "missing value",
		"OTEL_METRIC_EXPORT_INTERVAL=10s":                               `OTEL_METRIC_EXPORT_INTERVAL="10s" is ignored; use a whole number of milliseconds`,
		"OTEL_METRIC_EXPORT_TIMEOUT=-1":                                 "OTEL_METRIC_EXPORT_TIMEOUT",
		"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=0":                           "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE",
		"OTEL_METRICS_EXEMPLAR_FILTER=never":                            "OTEL_METRICS_EXEMPLAR_FILTER",
		"OTEL_CONFIG_FILE=otel.yaml":                                    "OTEL_CONFIG_FILE is ignored",
		"~TIMEOUT=10s":                                                  "OTEL_EXPORTER_OTLP_TIMEOUT",
		"~COMPRESSION=zstd":                                             "use gzip or none",
		"~INSECURE=1":                                                   "use true or false",
		"~PROTOCOL=\x1b[2J":                                             `OTEL_EXPORTER_OTLP_PROTOCOL="\x1b[2J" is ignored`,
		"~METRICS_TEMPORALITY_PREFERENCE=deltas":                        "use cumulative or delta",
		"~METRICS_DEFAULT_HISTOGRAM_AGGREGATION=exponential":            "use explicit_bucket_histogram",
		"~ENDPOINT=$HTTP ~PROTOCOL=http/json":                           "http/protobuf goes to the same endpoint",
		"~ENDPOINT=$HTTP ~PROTOCOL=http/protobuf ~METRICS_PROTOCOL=udp": "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL",
	} {
		t.Run(variables, func(t *testing.T) {
			r, warnings := otlptest.Start(t), testutil.Errors(t)
			setEnv(t, r, variables)
			testutil.WantEqual(t, exportOnce(t), "")
			r.Latest().Want("jobs", 3)
			if got := warnings(); len(got) != min(1, len(warning)) || !strings.Contains(strings.Join(got, ""), warning) {
				t.Errorf("the warnings are %q, want %q", got, warning)
			}
		})
	}
}

func TestTwoOutputsShareOneWarning(t *testing.T) {
	r, warnings := otlptest.Start(t), testutil.Errors(t)
	setEnv(t, r, "~COMPRESSION=zstd")
	exportOnce(t, exporters.WithOTLP(exporters.OTLP{}), exporters.WithOTLP(exporters.OTLP{}))
	testutil.WantEqual(t, len(warnings()), 1)
}

func TestSoundEntriesOfAFaultyResourceStay(t *testing.T) {
	testutil.Errors(t)
	r := otlptest.Start(t)
	setEnv(t, r, "OTEL_RESOURCE_ATTRIBUTES=rack,zone=b,")
	exportOnce(t)
	got := r.Latest().Points[0].Resource
	testutil.WantEqual(t, got["zone"], "b")
	testutil.WantEqual(t, got["service.instance.id"] != "", true)
}

func TestIntervalAndTimeoutFromTheVariables(t *testing.T) {
	// The carriage return is from a file that was saved on Windows.
	testutil.ClearEnv(t, "OTEL_METRIC_EXPORT_INTERVAL=5000\r", "OTEL_METRIC_EXPORT_TIMEOUT=0")
	synctest.Test(t, func(t *testing.T) {
		p, began := start(t, exporters.WithStdout(&strings.Builder{})), time.Now()
		deadlines := make(chan time.Time, 2)
		testutil.Must(p.Meter("test").Int64ObservableGauge("g", metric.WithInt64Callback(func(ctx context.Context, _ metric.Int64Observer) error {
			deadline, _ := ctx.Deadline()
			deadlines <- deadline
			return nil
		})))
		testutil.WantEqual(t, time.Until(<-deadlines) > 24*time.Hour, true)
		testutil.WantEqual(t, time.Since(began), 5*time.Second)
		testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	})
}

func TestSettingsThatMisdirectOrExposeDataAreRefused(t *testing.T) {
	r, notPEM := otlptest.Start(t), filepath.Join(t.TempDir(), "ca.txt")
	testutil.WantEqual(t, os.WriteFile(notPEM, []byte("hunter2"), 0o600), nil)
	ca, _ := startTLS(t, nil, tls.NoClientCert, false)
	const noTLS = "OTEL_EXPORTER_OTLP_CERTIFICATE is set, but the endpoint does not use TLS"
	for variables, want := range map[string]string{
		"~ENDPOINT=127.0.0.1:1 ~PROTOCOL=http/protobuf":              "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL",
		"~METRICS_ENDPOINT=user:hunter2@host:1":                      "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT must be a URL",
		"~ENDPOINT=grpc://host:1":                                    "http://host:port",
		"~ENDPOINT=http://":                                          "http://host:port",
		"~HEADERS=a=b,Authorization:hunter2==":                       "OTEL_EXPORTER_OTLP_HEADERS: entry 2",
		"~METRICS_HEADERS=key=hunter2%":                              "OTEL_EXPORTER_OTLP_METRICS_HEADERS: entry 1",
		"~CERTIFICATE=" + notPEM:                                     "OTEL_EXPORTER_OTLP_CERTIFICATE: the file holds no certificate",
		"~CERTIFICATE=" + notPEM + "x":                               "ca.txtx",
		"~CLIENT_KEY=" + notPEM:                                      "set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY",
		"~CLIENT_KEY=" + notPEM + " ~CLIENT_CERTIFICATE=" + ca:       "OTEL_EXPORTER_OTLP_CLIENT_KEY: tls",
		"~CERTIFICATE=" + ca:                                         noTLS,
		"~ENDPOINT=$HTTP ~PROTOCOL=http/protobuf ~CERTIFICATE=" + ca: noTLS,
		"~ENDPOINT=$BARE ~INSECURE=true ~CERTIFICATE=" + ca:          noTLS,
	} {
		setEnv(t, r, variables)
		p, err := exporters.Start(t.Context())
		testutil.WantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds a secret: %v", err)
		}
		testutil.CallAll(p)
	}
}
