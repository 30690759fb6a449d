package peer

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
)

// A Collector runs monitoring/collector.yaml on addresses of its own, and also
// writes what it receives to a file.
type Collector struct {
	*Process
	GRPC, HTTP, Metrics string // host:port

	t        testing.TB
	dir      string
	overlays []string
	file     string
	read     int64 // bytes of file
	points   []testutil.Point
}

const recording = `
exporters:
  file: {path: %q, format: proto, flush_interval: 50ms}
service:
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  pipelines: {metrics: {exporters: [prometheus, file]}}
`

// NewCollector returns one that is not yet started. Each overlay is YAML that is
// merged into its configuration.
func NewCollector(t testing.TB, overlays ...string) *Collector {
	Binary(t, "collector")
	return &Collector{GRPC: testutil.FreeAddress(), HTTP: testutil.FreeAddress(), Metrics: testutil.FreeAddress(), t: t, dir: t.TempDir(), overlays: overlays}
}

// Start starts or restarts the Collector, and returns it once it listens.
func (c *Collector) Start() *Collector {
	c.t.Helper()
	c.Points() // what the last run wrote
	c.file, c.read = filepath.Join(c.t.TempDir(), "received"), 0
	base := configuration(c.t, "collector.yaml", "localhost:4317", c.GRPC, "localhost:4318", c.HTTP, "localhost:8889", c.Metrics)
	var args []string
	for i, yaml := range append([]string{base, fmt.Sprintf(recording, c.file)}, c.overlays...) {
		args = append(args, "--config", WriteFile(c.t, c.dir, fmt.Sprint(i, ".yaml"), yaml))
	}
	c.Process = Start(c.t, "collector", nil, args...)
	AwaitListener(c.t, c.GRPC)
	AwaitListener(c.t, c.HTTP)
	return c
}

// Env returns the variables that make a process push to c over gRPC.
func (c *Collector) Env(more ...string) []string {
	return append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + c.GRPC}, more...)
}

// Points returns every point so far, over all runs, in the order of arrival.
func (c *Collector) Points() []testutil.Point {
	file, err := os.Open(c.file)
	if err != nil {
		return c.points
	}
	defer file.Close()
	// Each request follows its length, and the last may not be whole yet.
	data := testutil.Must(io.ReadAll(io.NewSectionReader(file, c.read, 1<<40)))
	for len(data) >= 4 && len(data)-4 >= int(binary.BigEndian.Uint32(data)) {
		end := 4 + int(binary.BigEndian.Uint32(data))
		var request service.ExportMetricsServiceRequest
		if err := proto.Unmarshal(data[4:end], &request); err != nil {
			c.t.Fatal(err)
		}
		c.points = append(c.points, otlptest.Points(&request)...)
		data, c.read = data[end:], c.read+int64(end)
	}
	return c.points
}

// Latest returns what a backend would make of the points so far.
func (c *Collector) Latest() testutil.Export { return testutil.Latest(c.t, c.Points()) }

// Await waits until the sum over each query is as wanted.
func (c *Collector) Await(want map[string]float64) testutil.Export {
	c.t.Helper()
	var export testutil.Export
	defer func() { export.WantAll(want) }() // names the figures that stayed wrong
	Eventually(c.t, Patience, "the figures at the Collector", func() bool {
		export = c.Latest()
		for query, value := range want {
			points, sum := export.Find(query), 0.0
			for _, p := range points {
				sum += p.Value
			}
			if len(points) == 0 || sum != value {
				return false
			}
		}
		return true
	})
	return export
}
