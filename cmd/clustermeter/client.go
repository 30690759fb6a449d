package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/clustermeter/clustermeter/router"
)

// client returns the HTTP client that the flags ask for.
func (f yarnFlags) client() (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if f.caFile != "" {
		pem, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, fmt.Errorf("-ca-file: %w", err)
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("-ca-file: %s has no certificate in PEM form; keytool -exportcert -rfc writes one from a truststore", f.caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if !f.kerberos && f.keytab == "" {
		return &http.Client{Transport: transport}, nil
	}
	negotiator, err := newNegotiator(transport, f.keytab, f.principal)
	if err != nil {
		return nil, fmt.Errorf("cannot use Kerberos: %w", err)
	}
	return &http.Client{Transport: negotiator}, nil
}

// explain rewords an error to follow the name of its sub-cluster, and names the flag that would help. It
// returns nil for nil.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if path, ok := strings.CutPrefix(text, name+"/"); ok { // the sub-cluster is named after its host, so do not repeat the host
		text = "/" + path
	}
	switch {
	case errors.Is(err, router.ErrKerberos):
		text += "; run kinit and add -kerberos, or add -keytab FILE"
	case errors.Is(err, router.ErrSameCluster):
		text += "; give an HA pair as one argument, URL1,URL2"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		text += "; give its authority's certificate with -ca-file"
	}
	return errors.New(text)
}
