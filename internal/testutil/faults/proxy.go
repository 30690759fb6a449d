// Package faults has a proxy for an API server that goes wrong as real ones do.
package faults

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A Fault is a way for a Proxy to go wrong.
type Fault string

// The faults.
const (
	None            Fault = ""
	Cut             Fault = "cut"    // ends each watch at once, without an answer
	Stall           Fault = "stall"  // leaves connections open, and sends no byte
	Mute            Fault = "mute"   // begins each watch, and passes nothing on
	Forbid          Fault = "forbid" // answers 403
	ExpireLogin     Fault = "login"  // answers 401
	ExpireContinues Fault = "pages"  // answers 410 for any page of a list but the first
)

// A Proxy passes requests on until it is given a Fault.
type Proxy struct {
	Kubeconfig string // the path of a file that names the Proxy
	server     *httptest.Server

	mu      sync.Mutex // guards the fields below
	fault   Fault
	changed chan struct{}
	expired int
}

// Start starts a Proxy that speaks "HTTP/1.1" or "HTTP/2.0". The transport adds the credentials.
func Start(t testing.TB, upstream string, transport http.RoundTripper, protocol string) *Proxy {
	quiet := log.New(io.Discard, "", 0)
	forward := httputil.NewSingleHostReverseProxy(testutil.Must(url.Parse(upstream)))
	forward.Transport, forward.ErrorLog, forward.FlushInterval = transport, quiet, -1
	p := &Proxy{changed: make(chan struct{}), Kubeconfig: filepath.Join(t.TempDir(), "config")}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Proto != protocol {
			t.Errorf("a request came over %s", r.Proto)
		}
		p.serve(w, r, forward)
	}))
	p.server.Listener, p.server.EnableHTTP2, p.server.Config.ErrorLog = listener{p.server.Listener, p}, protocol == "HTTP/2.0", quiet
	p.server.StartTLS()
	t.Cleanup(func() {
		p.Set(None)
		p.server.CloseClientConnections()
		p.server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	testutil.WantEqual(t, os.WriteFile(p.Kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: test,
contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]}`,
		p.server.URL, base64.StdEncoding.EncodeToString(authority)), 0o600), nil)
	return p
}

// Set changes the Fault. One that is an answer also ends the open connections.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	close(p.changed)
	p.fault, p.changed = fault, make(chan struct{})
	p.mu.Unlock()
	if fault != None && fault != Stall {
		p.server.CloseClientConnections()
	}
}

// Expired returns how many pages it has refused.
func (p *Proxy) Expired() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.expired
}

func (p *Proxy) state() (Fault, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fault, p.changed
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	watching := r.FormValue("watch") == "true"
	switch fault, changed := p.state(); {
	case fault == Cut && watching:
		panic(http.ErrAbortHandler)
	case fault == Mute && watching:
		w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(w).Flush() // the client reports a failure
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	case fault == Forbid:
		refuse(w, http.StatusForbidden, "Forbidden")
	case fault == ExpireLogin:
		refuse(w, http.StatusUnauthorized, "Unauthorized")
	case fault == ExpireContinues && r.FormValue("continue") != "":
		p.mu.Lock()
		p.expired++
		p.mu.Unlock()
		refuse(w, http.StatusGone, "Expired")
	default:
		forward.ServeHTTP(w, r)
	}
}

func refuse(w http.ResponseWriter, code int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": "the proxy says no"}`, code, reason)
}

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return conn{c, l.proxy}, err
}

type conn struct {
	net.Conn
	proxy *Proxy
}

func (c conn) Write(data []byte) (int, error) {
	for fault, changed := c.proxy.state(); fault == Stall; fault, changed = c.proxy.state() {
		<-changed
	}
	return c.Conn.Write(data)
}
