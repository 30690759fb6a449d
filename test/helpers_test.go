package test

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

type figures = map[string]float64

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	log.SetOutput(io.Discard) // for the exports that fail, and the limits that are reached, on purpose
	// Most tests wait for a server, so more of them run at once than there are cores. A test stays
	// apart from these if it keeps the cores busy, or needs the process to itself.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

func overGRPC(c *peer.Collector) exporters.Option {
	return exporters.WithOTLP(exporters.OTLP{Endpoint: "http://" + c.GRPC})
}

func overHTTP(c *peer.Collector) exporters.Option {
	return exporters.WithOTLP(exporters.OTLP{Endpoint: "http://" + c.HTTP, Protocol: exporters.ProtocolHTTP})
}

// connect returns a Registry that pushes to c over gRPC, and a function that flushes it.
// It exports only then, however long a busy machine takes for the test.
func connect(t *testing.T, c *peer.Collector, options ...instrument.Option) (*instrument.Registry, func()) {
	t.Helper()
	provider := testutil.Must(exporters.Start(t.Context(), overGRPC(c), exporters.WithInterval(time.Hour)))
	t.Cleanup(func() { testutil.WantEqual(t, provider.Shutdown(t.Context()), nil) })
	return instrument.NewRegistry(append(options, instrument.WithMeterProvider(provider))...), func() {
		t.Helper()
		testutil.WantEqual(t, provider.ForceFlush(t.Context()), nil)
	}
}

// tell gives a command to a process of internal/host, and waits until it is done.
func tell(t *testing.T, host *peer.Process, command string) {
	t.Helper()
	before := strings.Count(host.Output(), "done")
	testutil.Must(fmt.Fprintln(host.Stdin, command))
	peer.Eventually(t, peer.Patience, command, func() bool { return strings.Count(host.Output(), "done") > before })
}
