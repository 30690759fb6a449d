package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
)

// A Listener is a port that serves only the page.
type Listener struct {
	net.Listener
	configFile string
}

// ErrNotLoopback is the error of [Listen] for an address that others could reach, if no configuration file is given.
var ErrNotLoopback = errors.New("the page names users' jobs, and this address is not on loopback")

// Listen listens at an address such as "localhost:8080". An address without a host is on loopback.
//
// configFile is a web configuration file of Prometheus' exporter-toolkit, with TLS and passwords.
// Without the file the address must be on loopback, and only requests for a loopback host are answered,
// so that no other site can read the page through a browser. A file that sets nothing says that a
// proxy guards the page.
func Listen(address, configFile string) (*Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%.256q is not a host and a port, such as localhost:8080", address)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if configFile == "" && !isLoopback(host) {
		return nil, ErrNotLoopback
	}
	if err := toolkit.Validate(configFile); err != nil {
		return nil, fmt.Errorf("%s: %w", configFile, err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	return &Listener{listener, configFile}, nil
}

// URL returns the page's URL. With a configuration file it has no scheme, since the file may turn on TLS.
func (l *Listener) URL() string {
	if l.configFile != "" {
		return l.Addr().String()
	}
	return "http://" + l.Addr().String() + "/"
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// Serve serves a handler until ctx ends, with limits on the time of a request, and closes the Listener.
func (l *Listener) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: timeLimit + 10*time.Second, WriteTimeout: timeLimit + 10*time.Second, IdleTimeout: 2 * time.Minute,
	}
	if l.configFile == "" {
		server.Handler = onlyForLoopback(handler)
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports a fault of the listener
	defer l.Close()
	errorLog := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err := toolkit.Serve(l.Listener, server, &toolkit.FlagConfig{WebConfigFile: &l.configFile}, errorLog); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func onlyForLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this page answers only to localhost; behind a proxy it needs a web configuration file", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
