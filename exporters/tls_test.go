package exporters_test

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestOnlyAClosedTLSConnectionPointsToTheClientCertificate(t *testing.T) {
	t.Run("HTTP/1", func(t *testing.T) { testTLSHint(t, false) })
	t.Run("HTTP/2", func(t *testing.T) { testTLSHint(t, true) })
}

func testTLSHint(t *testing.T, http2 bool) {
	for _, c := range []struct {
		name    string
		auth    tls.ClientAuthType
		handler http.HandlerFunc
		env     string
		want    string
		hint    bool
	}{
		{name: "certificate wanted", auth: tls.RequireAnyClientCert, handler: http.NotFound, want: "TLS handshake", hint: true},
		{name: "server not trusted", handler: http.NotFound, env: "OTEL_EXPORTER_OTLP_CERTIFICATE=", want: "unknown authority"},
		{name: "request refused", handler: http.NotFound, want: "404"},
		{name: "server frozen", env: "OTEL_EXPORTER_OTLP_TIMEOUT=200", want: "timeout|deadline", handler: func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // or HTTP/1 does not notice that the client left
			<-r.Context().Done()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(c.handler)
			server.EnableHTTP2, server.TLS = http2, &tls.Config{ClientAuth: c.auth}
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.StartTLS()
			defer server.Close()
			ca := filepath.Join(t.TempDir(), "ca.pem")
			testutil.WantEqual(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600), nil)
			testutil.ClearEnv(t, append([]string{
				endpoint + server.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_CERTIFICATE=" + ca,
			}, strings.Fields(c.env)...)...)

			err := start(t).Shutdown(t.Context())
			if err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) || strings.Contains(err.Error(), "CLIENT_CERTIFICATE") != c.hint {
				t.Errorf("got %v; want %q, with the hint: %v", err, c.want, c.hint)
			}
		})
	}
}
