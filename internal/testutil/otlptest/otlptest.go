// Package otlptest receives OTLP within the test's process.
package otlptest

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A Receiver listens on loopback, for gRPC and for HTTP. Like the Collector it
// refuses a gRPC message of over 4 MiB.
type Receiver struct {
	service.UnimplementedMetricsServiceServer
	GRPC, HTTP string // URLs

	t        testing.TB
	mu       sync.Mutex // guards the fields below
	requests []Request
	latest   testutil.Export // the last points of requests[:merged]
	merged   int
}

// A Request is one that a Receiver took.
type Request struct {
	Protocol string // "grpc" or "http/protobuf"
	Header   http.Header
	Points   []testutil.Point
}

// Start returns a Receiver that stops when the test ends.
func Start(t testing.TB) *Receiver {
	listener := testutil.Must(net.Listen("tcp", "127.0.0.1:0"))
	r := &Receiver{t: t, GRPC: "http://" + listener.Addr().String()}
	server := grpc.NewServer()
	service.RegisterMetricsServiceServer(server, r)
	go func() { _ = server.Serve(listener) }() // returns on Stop
	t.Cleanup(server.Stop)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/metrics", r.post)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	r.HTTP = web.URL
	return r
}

// Requests returns the requests so far.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Latest returns the last point received of each series.
func (r *Receiver) Latest() testutil.Export {
	r.mu.Lock()
	defer r.mu.Unlock()
	points := slices.Clone(r.latest.Points)
	for _, request := range r.requests[r.merged:] {
		points = append(points, request.Points...)
	}
	r.latest, r.merged = testutil.Latest(r.t, points), len(r.requests)
	return r.latest
}

// Export implements the gRPC service.
func (r *Receiver) Export(ctx context.Context, request *service.ExportMetricsServiceRequest) (*service.ExportMetricsServiceResponse, error) {
	header := http.Header{}
	md, _ := metadata.FromIncomingContext(ctx)
	for key, values := range md {
		header[http.CanonicalHeaderKey(key)] = values
	}
	r.add(Request{"grpc", header, Points(request)})
	return &service.ExportMetricsServiceResponse{}, nil
}

func (r *Receiver) post(w http.ResponseWriter, req *http.Request) {
	var body io.Reader = req.Body
	if req.Header.Get("Content-Encoding") == "gzip" {
		body = testutil.Must(gzip.NewReader(body))
	}
	var request service.ExportMetricsServiceRequest
	if err := proto.Unmarshal(testutil.Must(io.ReadAll(body)), &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.add(Request{"http/protobuf", req.Header, Points(&request)})
}

func (r *Receiver) add(request Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request)
}
