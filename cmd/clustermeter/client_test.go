package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	testutil.WantEqual(t, os.WriteFile(path, content, 0o600), nil)
	return path
}

// serveTLS returns the URL of a server, and the file of its self-signed certificate.
func serveTLS(t *testing.T, addresses ...net.IP) (url, caFile string) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "127.0.0.1"}, IPAddresses: addresses, NotAfter: time.Now().Add(time.Hour)}
	der := testutil.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	server := httptest.NewUnstartedServer(yarntest.Active(7))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestCertificates(t *testing.T) {
	url, caFile := serveTLS(t, net.IPv4(127, 0, 0, 1))
	execute(t.Context(), "", "yarn", "-ca-file", caFile, url).want(t, command.ExitOK, `Apps submitted +7\n`, `^$`)
	execute(t.Context(), "", "yarn", url).want(t, command.ExitFailed, `^$`, `unknown authority.*-ca-file\n$`)

	url, caFile = serveTLS(t)
	execute(t.Context(), "", "yarn", "-ca-file", caFile, url).
		want(t, command.ExitFailed, `^$`, `^clustermeter: 127.0.0.1:\d+: /ws/v1/cluster/metrics: the certificate has only a Common Name.*subjectAltName\n$`)
}
