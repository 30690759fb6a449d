package web_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/web"
)

func writeFile(t *testing.T, dir, name string, content []byte) string {
	path := filepath.Join(dir, name)
	testutil.WantEqual(t, os.WriteFile(path, content, 0o600), nil)
	return path
}

// serve returns the address at which a small cluster is served.
func serve(t *testing.T, configFile string) string {
	listener, done := testutil.Must(web.Listen(":0", configFile)), make(chan error)
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Fatalf("an address without a host is %v, and not on loopback; %v", listener.Addr(), listener.Close())
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() { done <- listener.Serve(ctx, web.Handler(small())) }()
	t.Cleanup(func() {
		stop()
		testutil.WantEqual(t, <-done, nil)
	})
	return listener.Addr().String()
}

func statusOf(t *testing.T, client *http.Client, address, host string) int {
	r := testutil.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	r.Host = host
	response, err := client.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestOnLoopbackOnlyALoopbackHostIsAnswered(t *testing.T) {
	address := "http://" + serve(t, "")
	for host, want := range map[string]int{
		"localhost:8080": 200, "LOCALHOST": 200, "127.0.0.1": 200, "[::1]:80": 200, "example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com:80": 403, "0.0.0.0": 403,
	} {
		if got := statusOf(t, http.DefaultClient, address, host); got != want {
			t.Errorf("%s has the status %d", host, got)
		}
	}
}

func TestAnotherAddressNeedsAFile(t *testing.T) {
	for _, address := range []string{"192.0.2.1:0", "[2001:db8::1]:0"} { // no machine has these
		_, err := web.Listen(address, "")
		testutil.WantEqual(t, errors.Is(err, web.ErrNotLoopback), true)
	}
	_, err := web.Listen("8080", "")
	testutil.WantError(t, err, `"8080" is not a host and a port`)
	_, err = web.Listen(":0", writeFile(t, t.TempDir(), "web.yml", []byte("basic_auth_user: {}")))
	testutil.WantError(t, err, "field basic_auth_user not found")
}

func TestAnEmptyFileSaysThatAProxyGuardsThePage(t *testing.T) {
	address := "http://" + serve(t, writeFile(t, t.TempDir(), "web.yml", nil))
	testutil.WantEqual(t, statusOf(t, http.DefaultClient, address, "cluster.example.com"), http.StatusOK)
}

func TestTLSAndPasswords(t *testing.T) {
	lender, dir := httptest.NewTLSServer(nil), t.TempDir() // of a certificate, and of a client that trusts it
	defer lender.Close()
	certificate := lender.TLS.Certificates[0]
	writeFile(t, dir, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	writeFile(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testutil.Must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))}))
	hash := testutil.Must(bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost))
	address := serve(t, writeFile(t, dir, "web.yml", []byte("tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users:\n  ops: "+string(hash))))
	for login, want := range map[string]int{"": 401, "ops:wrong@": 401, "ops:right@": 200} {
		testutil.WantEqual(t, statusOf(t, lender.Client(), "https://"+login+address+"/api/v1/jobs", ""), want)
	}
}
