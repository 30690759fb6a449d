package exporters_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
)

const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT="

// start starts a Provider on which the counter "jobs" is 3.
func start(t *testing.T, options ...exporters.Option) *exporters.Provider {
	t.Helper()
	p := testutil.Must(exporters.Start(t.Context(), options...))
	testutil.Must(p.Meter("test").Int64Counter("jobs")).Add(t.Context(), 3)
	return p
}

// exportOnce starts a Provider and shuts it down. It returns what went to stdout.
func exportOnce(t *testing.T, options ...exporters.Option) string {
	t.Helper()
	file, stdout := testutil.Must(os.Create(filepath.Join(t.TempDir(), "stdout"))), os.Stdout
	os.Stdout = file
	p := start(t, options...)
	os.Stdout = stdout
	testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	testutil.WantEqual(t, file.Close(), nil)
	return testutil.ReadFile(t, file.Name())
}

func TestEnvironmentDecides(t *testing.T) {
	for _, c := range []struct {
		env      string // with GRPC, HTTP and BARE for the receiver's addresses
		protocol string
		table    bool
	}{
		{"", "", true},
		{endpoint + "GRPC", "grpc", false},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=GRPC " + endpoint + "HTTP", "grpc", false},
		{endpoint + "HTTP OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "http/protobuf", false},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=HTTP/v1/metrics OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "http/protobuf", false},
		{endpoint + "BARE OTEL_EXPORTER_OTLP_INSECURE=True", "grpc", false},
		{endpoint + "GRPC OTEL_METRICS_EXPORTER=Console,OTLP,console", "grpc", true},
		{endpoint + "GRPC OTEL_METRICS_EXPORTER=console", "", true},
		{endpoint + "GRPC OTEL_METRICS_EXPORTER=none", "", false},
		{endpoint + "GRPC OTEL_SDK_DISABLED=TRUE", "", false},
	} {
		t.Run(c.env, func(t *testing.T) {
			r := otlptest.Start(t)
			addresses := strings.NewReplacer("GRPC", r.GRPC, "HTTP", r.HTTP, "BARE", strings.TrimPrefix(r.GRPC, "http://"))
			testutil.ClearEnv(t, strings.Fields(addresses.Replace(c.env))...)
			tables := strings.Count(exportOnce(t), "jobs")
			testutil.WantEqual(t, tables, map[bool]int{true: 1}[c.table])
			if c.protocol == "" {
				testutil.WantEqual(t, len(r.Requests()), 0)
				return
			}
			r.Latest().Want("jobs", 3)
			testutil.WantEqual(t, r.Requests()[0].Protocol, c.protocol)
			testutil.WantEqual(t, r.Latest().Points[0].Delta, false)
		})
	}
}

func TestStandardVariablesWork(t *testing.T) {
	r := otlptest.Start(t)
	for protocol, url := range map[string]string{"grpc": r.GRPC, "http/protobuf": r.HTTP} {
		testutil.ClearEnv(t, endpoint+url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
			"OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%20abc==, x-team=a", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
			"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=Delta", "OTEL_SERVICE_NAME=shop", "OTEL_RESOURCE_ATTRIBUTES=zone=b")
		before := len(r.Requests())
		exportOnce(t, exporters.WithResourceAttributes(attribute.String("service.name", "default"), attribute.String("rack", "7")))
		request := r.Requests()[before]
		p := request.Points[0]
		testutil.WantEqual(t, []string{request.Header.Get("Authorization"), p.Resource["service.name"], p.Resource["zone"], p.Resource["rack"]},
			[]string{"Bearer abc==", "shop", "b", "7"})
		testutil.WantEqual(t, p.Delta, true)
		testutil.WantEqual(t, request.Header.Get("Content-Encoding") == "gzip", protocol != "grpc") // gRPC hides it
	}
	r.Latest().WantSeries("jobs", 2) // each Provider has its own service.instance.id
}

func TestInvalidOptionsAreRefused(t *testing.T) {
	r := otlptest.Start(t)
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_INSECURE=true")
	for want, option := range map[string]exporters.Option{
		"OTLP.Endpoint": exporters.WithOTLP(exporters.OTLP{Endpoint: "127.0.0.1:1", Protocol: exporters.ProtocolHTTP}),
		"OTLP.Protocol": exporters.WithOTLP(exporters.OTLP{Endpoint: r.GRPC, Protocol: "udp"}),
		"WithStdout":    exporters.WithStdout(nil), "WithReader": exporters.WithReader(nil), "WithInterval": exporters.WithInterval(0),
	} {
		_, err := exporters.Start(t.Context(), exporters.WithStdout(io.Discard), option)
		testutil.WantError(t, err, want)
	}
}

func TestResourceNamesTheMachine(t *testing.T) {
	for setting, want := range map[string]string{"zone=b": testutil.Must(os.Hostname()), "host.name=node-7": "node-7"} {
		r := otlptest.Start(t)
		testutil.ClearEnv(t, endpoint+r.GRPC, "OTEL_RESOURCE_ATTRIBUTES="+setting)
		exportOnce(t)
		testutil.WantEqual(t, r.Latest().Points[0].Resource["host.name"], want)
	}
}

func TestOptionsChooseSeveralOutputs(t *testing.T) {
	grpc, web, unused := otlptest.Start(t), otlptest.Start(t), otlptest.Start(t)
	testutil.ClearEnv(t, endpoint+unused.GRPC)
	var json strings.Builder
	registry, global := prometheus.NewRegistry(), otel.GetMeterProvider()
	p := start(t,
		exporters.WithOTLP(exporters.OTLP{Endpoint: grpc.GRPC}),
		exporters.WithOTLP(exporters.OTLP{Endpoint: web.HTTP, Protocol: exporters.ProtocolHTTP, Headers: map[string]string{"X-Team": "a"}}),
		exporters.WithStdoutJSON(&json), exporters.WithPrometheus(registry),
		exporters.WithView(sdkmetric.NewView(sdkmetric.Instrument{Name: "jobs"}, sdkmetric.Stream{Name: "renamed"})))
	testutil.WantEqual(t, p.ForceFlush(t.Context()), nil)

	grpc.Latest().Want("renamed", 3)
	testutil.WantEqual(t, web.Requests()[0].Header.Get("X-Team"), "a")
	testutil.WantEqual(t, strings.Contains(json.String(), `"Name":"renamed"`), true)
	testutil.WantEqual(t, testutil.Must(registry.Gather())[0].GetName(), "renamed_total")
	testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	testutil.WantEqual(t, len(unused.Requests()), 0)
	testutil.WantEqual(t, otel.GetMeterProvider(), global)
}

func TestPrometheusListener(t *testing.T) {
	address := testutil.FreeAddress()
	host, port, _ := strings.Cut(address, ":")
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=prometheus", "OTEL_EXPORTER_PROMETHEUS_HOST="+host, "OTEL_EXPORTER_PROMETHEUS_PORT="+port)
	p := start(t)
	resp, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if body := string(testutil.Must(io.ReadAll(resp.Body))); !strings.Contains(body, "jobs_total{") {
		t.Errorf("the scrape lacks the counter:\n%s", body)
	}

	_, err = exporters.Start(t.Context())
	testutil.WantError(t, err, "OTEL_EXPORTER_PROMETHEUS_PORT")
	testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	testutil.WantEqual(t, start(t).Shutdown(t.Context()), nil) // the port is free again
}

func TestLargeExportArrivesWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("with -race on a busy machine, an export of this size can outlast its deadline")
	}
	testutil.ClearEnv(t)
	for limit, series := range map[int]int{-1: 5000, 100: 100} {
		r := otlptest.Start(t)
		options := []exporters.Option{exporters.WithOTLP(exporters.OTLP{Endpoint: r.GRPC})}
		if limit > 0 {
			options = append(options, exporters.WithCardinalityLimit(limit))
		}
		p := start(t, options...)
		waits, long := testutil.Must(p.Meter("test").Float64Histogram("waits")), strings.Repeat("x", 1000)
		for i := range 5000 { // over 5 MB, and over the SDK's limit
			waits.Record(context.Background(), 1, metric.WithAttributes(attribute.String("queue", fmt.Sprint(long, i))))
		}
		testutil.WantEqual(t, p.ForceFlush(t.Context()), nil)
		r.Latest().WantSeries("waits", series)
		r.Latest().Want("waits", 5000)
		testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	}
}

func TestCardinalityLimit(t *testing.T) {
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	testutil.WantEqual(t, start(t).CardinalityLimit(), 250_000)
	testutil.WantEqual(t, start(t, exporters.WithCardinalityLimit(100)).CardinalityLimit(), 100)
	testutil.WantEqual(t, start(t, exporters.WithCardinalityLimit(0)).CardinalityLimit(), 0)
	testutil.WantEqual(t, (*exporters.Provider)(nil).CardinalityLimit(), 0)
}
