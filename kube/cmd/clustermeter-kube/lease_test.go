package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// withLease adds one Lease to a server. It takes every write, so replicas must start in turn.
func withLease(t *testing.T, s *server) {
	var mu sync.Mutex
	var lease []byte
	var contentType string
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/namespaces/default/leases") {
			s.ServeHTTP(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if r.Method != http.MethodGet {
			lease, contentType = testutil.Must(io.ReadAll(r.Body)), r.Header.Get("Content-Type")
		}
		w.Header().Set("Content-Type", contentType)
		if lease == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(lease) // the client reports a failure
	}))
	t.Cleanup(front.Close)
	configure(t, kubeconfig(front.URL))
}

func TestOnlyTheLeaderExportsTheCluster(t *testing.T) {
	const allocated = `cluster_scheduler_cpu_allocated\{.*queue="ml"\} 1`
	withLease(t, serve(t, objects{pods: these(newPod("ml", "a", "n", "cpu=1")), forbidden: []string{"namespaces/other/leases/a"}}))
	testutil.ClearEnv(t)
	first := startExport(t, "-leader-elect")
	first.await(allocated)
	second := startExport(t, "-leader-elect")
	second.await(`watch_up\{.*resource="leases"\} 1`)
	second.wantNone("cluster_scheduler")
	first.stop()
	second.await(allocated)

	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	wantFailure(t, command.ExitFailed, "grant get, create and update", "-watch", "1s", "-leader-elect", "-lease", "other/a")
}
