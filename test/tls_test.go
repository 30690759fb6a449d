package test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// selfSigned writes a certificate for loopback and its key.
func selfSigned(t *testing.T, name string) (cert, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	testutil.WantEqual(t, err, nil)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = name
	write := func(kind string, der []byte) string {
		return peer.WriteFile(t, t.TempDir(), name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", testutil.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))),
		write("PRIVATE KEY", testutil.Must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestTLSAndAuthenticationFromTheStandardVariables(t *testing.T) {
	t.Parallel()
	serverCert, serverKey := selfSigned(t, "server")
	clientCert, clientKey := selfSigned(t, "client")
	collector := func(more string) *peer.Collector {
		protocol := fmt.Sprintf("{tls: {cert_file: %q, key_file: %q%s}, auth: {authenticator: bearertokenauth}}", serverCert, serverKey, more)
		return peer.NewCollector(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {grpc: %s, http: %[1]s}}}
extensions: {bearertokenauth: {token: hunter2}}
service: {extensions: [bearertokenauth]}`, protocol)).Start()
	}
	plain, mutual := collector(""), collector(fmt.Sprintf(", client_ca_file: %q", clientCert))

	const prefix = "OTEL_EXPORTER_OTLP_"
	good := []string{prefix + "CERTIFICATE=" + serverCert, prefix + "HEADERS=authorization=Bearer%20hunter2"}
	cases := []struct {
		name    string
		c       *peer.Collector
		env     []string
		refusal string
	}{
		{"wrong certificate", plain, []string{prefix + "CERTIFICATE=" + clientCert}, "certificate signed by unknown authority"},
		{"wrong token", plain, []string{prefix + "HEADERS=authorization=Bearer%20hunter22"}, "Unauthenticated|401"},
		// Under TLS 1.3 the client may find the connection closed before it reads why.
		{"no client certificate", mutual, nil, "certificate required|broken pipe|connection reset|closed"},
		{"TLS", plain, nil, ""},
		{"mutual TLS", mutual, []string{prefix + "CLIENT_CERTIFICATE=" + clientCert, prefix + "CLIENT_KEY=" + clientKey}, ""},
	}
	for _, c := range cases {
		var hosts []*peer.Process
		for protocol, address := range map[string]string{"grpc": c.c.GRPC, "http/protobuf": c.c.HTTP} {
			env := append([]string{prefix + "ENDPOINT=https://" + address, prefix + "PROTOCOL=" + protocol}, good...)
			host := peer.Start(t, "host", append(env, c.env...))
			tell(t, host, "lead 1")
			host.Signal(syscall.SIGTERM)
			hosts = append(hosts, host)
		}
		for _, host := range hosts {
			failed, out := host.Wait() != 0, host.Output()
			if failed != (c.refusal != "") || !regexp.MustCompile(c.refusal).MatchString(out) || strings.Contains(out, "hunter2") {
				t.Errorf("%s: the host failed: %v, and wrote:\n%s", c.name, failed, out)
			}
		}
	}
	// One process of each protocol at each; the refused ones came first, and would show.
	plain.Await(figures{"cluster.master.messages.dropped": 2})
	mutual.Await(figures{"cluster.master.messages.dropped": 2})
}
