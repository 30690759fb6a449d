package exporters

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// The SDK skips a faulty certificate or header, and would export without the
// security that the operator asked for. So here a fault is an error.

// tlsFromEnv returns the TLS configuration that the variables give, and the
// name of one of them. Without any it returns nil.
func tlsFromEnv() (config *tls.Config, variable string, err error) {
	caName, ca := otlpEnv("CERTIFICATE")
	certName, cert := otlpEnv("CLIENT_CERTIFICATE")
	keyName, key := otlpEnv("CLIENT_KEY")
	if cmp.Or(ca, cert, key) == "" {
		return nil, "", nil
	}
	config = &tls.Config{}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", caName, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, "", fmt.Errorf("%s: the file holds no certificate in PEM form", caName)
		}
	}
	if cert == "" && key == "" {
		return config, caName, nil
	}
	if cert == "" || key == "" {
		return nil, "", fmt.Errorf("set both %s and %s", certName, keyName)
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return nil, "", fmt.Errorf("%s and %s: %w", certName, keyName, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, certName, nil
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

// checkHeaders names a faulty entry by its place, since any part of it may be a secret.
func checkHeaders() error {
	variable, list := otlpEnv("HEADERS")
	for i, entry := range strings.Split(list, ",") {
		name, value, found := strings.Cut(strings.TrimSpace(entry), "=")
		if !found && name == "" {
			continue
		}
		if _, err := url.PathUnescape(value); err != nil || !found || !headerName.MatchString(strings.TrimSpace(name)) {
			return fmt.Errorf("%s: entry %d is not name=value; join entries with commas, and write %%2C for a comma and %%25 for %% in a value", variable, i+1)
		}
	}
	return nil
}
