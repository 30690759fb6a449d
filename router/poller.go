package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// A SubCluster says where a [Poller] reads one cluster. It has either Addresses
// or Open.
type SubCluster struct {
	Name string

	// Addresses holds the URL of each of its ResourceManagers, such as
	// "http://rm1:8088". All are asked at once, and the first good answer counts.
	// The URL of any of a server's pages will do, also behind a gateway such as
	// Knox. A path that ends in /cluster/metrics is taken as it is. A password is
	// sent to these servers only, wherever a redirect leads.
	Addresses []string

	// Open opens a response from elsewhere, such as a file. It should heed ctx.
	// A panic, in it or in its reader, becomes the error of that reading.
	Open func(ctx context.Context) (io.ReadCloser, error)
}

// A Poller reads sub-clusters. It is safe for concurrent use. Its errors name a
// server by its host and path alone, so that they hold no password.
type Poller struct {
	pollerConfig
	sources []*source
	owners  owners
}

type pollerConfig struct{ client rmclient.Client }

type source struct {
	SubCluster
	addresses   []rmclient.Address
	activeSince atomic.Int64 // the last that was known, in milliseconds; else 0
}

// ErrKerberos is in the error of a reading whose server asks for Kerberos. A
// client that speaks SPNEGO, given to [WithClient], gets in.
var ErrKerberos = rmclient.ErrKerberos

// A PollerOption configures a [Poller].
type PollerOption func(*pollerConfig)

// WithClient sets the client, for TLS or Kerberos. The default is
// [http.DefaultClient].
func WithClient(client *http.Client) PollerOption {
	return func(c *pollerConfig) { c.client.HTTP = client }
}

// WithTimeout sets how long one reading of a sub-cluster may take. The default
// is 10 seconds.
func WithTimeout(d time.Duration) PollerOption {
	return func(c *pollerConfig) { c.client.Timeout = d }
}

// WithUser sends user.name, for Hadoop's simple authentication.
func WithUser(name string) PollerOption {
	return func(c *pollerConfig) { c.client.User = name }
}

// NewPoller checks the sub-clusters. It sends no request.
func NewPoller(subClusters []SubCluster, options ...PollerOption) (*Poller, error) {
	p := &Poller{
		pollerConfig: pollerConfig{rmclient.Default()},
		owners:       owners{byPlace: map[string]string{}, byStart: map[start]string{}, refused: map[string]error{}},
	}
	for _, option := range options {
		option(&p.pollerConfig)
	}
	if len(subClusters) == 0 {
		return nil, errors.New("router: there is no sub-cluster to read")
	}
	if err := p.client.Check(); err != nil {
		return nil, fmt.Errorf("router: %w", err)
	}
	names, namedBy := map[string]bool{}, map[string]string{}
	for i, sc := range subClusters {
		if sc.Name == "" {
			return nil, fmt.Errorf("router: sub-cluster %d has no name", i+1)
		}
		s, err := newSource(sc, namedBy)
		if names[sc.Name] {
			err = errors.New("the name is used twice")
		}
		if err != nil {
			return nil, fmt.Errorf("router: sub-cluster %q: %w", sc.Name, err)
		}
		names[sc.Name], p.sources = true, append(p.sources, s)
	}
	return p, nil
}

// newSource notes in namedBy which sub-cluster has each address.
func newSource(sc SubCluster, namedBy map[string]string) (*source, error) {
	s := &source{SubCluster: sc}
	if (len(sc.Addresses) == 0) == (sc.Open == nil) {
		return s, errors.New("it needs either addresses or an Open function")
	}
	addresses, err := rmclient.ParseAddresses(sc.Addresses)
	if err != nil {
		return s, err
	}
	for _, a := range addresses {
		u := a[0]
		key := u.Host + u.RequestURI()
		if owner, ok := namedBy[key]; ok && owner != sc.Name {
			return s, fmt.Errorf("%s is also an address of %q, and would count twice", u.Host, owner)
		}
		namedBy[key], s.addresses = sc.Name, append(s.addresses, a)
	}
	return s, nil
}

// Poll reads all sub-clusters side by side, and returns a Reading of each, in
// their order. Of two that lead to one ResourceManager, the second has [ErrSameCluster].
func (p *Poller) Poll(ctx context.Context) []Reading {
	readings := make([]Reading, len(p.sources))
	servers := make([]*rmclient.Server, len(p.sources))
	var wg sync.WaitGroup
	for i, s := range p.sources {
		wg.Go(func() { readings[i], servers[i] = p.read(ctx, s) })
	}
	wg.Wait()
	for i := range readings {
		readings[i] = p.owners.claim(readings[i], servers[i])
	}
	return readings
}

// Watch reads each sub-cluster now and at every interval, on a schedule of its
// own, so that a dead one delays no other. It passes each Reading to report, one
// call at a time, and returns nil once ctx is done.
func (p *Poller) Watch(ctx context.Context, interval time.Duration, report func(Reading)) error {
	if interval <= 0 || report == nil {
		return errors.New("router: Watch needs a positive interval and a function")
	}
	var reporting sync.Mutex
	var wg sync.WaitGroup
	for _, s := range p.sources {
		wg.Go(func() {
			ticks := time.Tick(interval)
			// A reading that ctx cut short says nothing of the sub-cluster.
			for reading := p.owners.claim(p.read(ctx, s)); ctx.Err() == nil; reading = p.owners.claim(p.read(ctx, s)) {
				reporting.Lock()
				report(reading)
				reporting.Unlock()
				select {
				case <-ticks:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	wg.Wait()
	return nil
}

// read also returns the server that answered, if one did.
func (p *Poller) read(ctx context.Context, s *source) (Reading, *rmclient.Server) {
	ctx, cancel := p.client.Limit(ctx)
	defer cancel()
	if s.Open != nil {
		cluster, err := s.open(ctx)
		return Reading{Name: s.Name, Cluster: cluster, Err: err}, nil
	}
	reading, server := p.ask(ctx, s)
	if since := reading.Server.ActiveSince; !since.IsZero() {
		if last := s.activeSince.Swap(since.UnixMilli()); last != 0 && last != since.UnixMilli() {
			return p.ask(ctx, s) // it has restarted, perhaps after it sent the metrics
		}
	}
	return reading, server
}

func (p *Poller) ask(ctx context.Context, s *source) (Reading, *rmclient.Server) {
	cluster, server, err := rmclient.Find(ctx, &p.client, s.addresses, decode)
	if err != nil {
		return Reading{Name: s.Name, Err: err}, nil
	}
	reading := Reading{Name: s.Name, Cluster: cluster, Server: identify(ctx, server)}
	if reading.Server.IsRouter {
		reading.Cluster.dropUnsummed()
	}
	return reading, server
}

// open reads what Open returns. Both are the host's code, and run on a goroutine
// of the Poller's, where the host could not recover from a panic.
func (s *source) open(ctx context.Context) (_ Cluster, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in Open or its reader: %v", p)
		}
	}()
	body, err := s.Open(ctx)
	if err != nil {
		return Cluster{}, err
	}
	if body != nil {
		defer func() { _ = body.Close() }() // it was only read
	}
	return decode(body)
}
