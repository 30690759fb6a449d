package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// A Client reads one cluster from its ResourceManagers. Its errors name a server by
// its host and path alone, so that they hold no password.
type Client struct {
	client    rmclient.Client
	addresses []rmclient.Address

	mu            sync.Mutex // guards the fields below, and is held for a whole Read
	completeAt    time.Time  // by the server's clock, when the last complete Read began
	needsRequests bool       // only an application's requests say what it asks for
}

// A ClientOption configures a [Client].
type ClientOption func(*Client)

// WithClient sets the HTTP client, for TLS or Kerberos. The default is [http.DefaultClient].
func WithClient(client *http.Client) ClientOption {
	return func(c *Client) { c.client.HTTP = client }
}

// WithTimeout sets how long one request may take. The default is 10 seconds.
func WithTimeout(d time.Duration) ClientOption {
	return func(c *Client) { c.client.Timeout = d }
}

// WithUser sends user.name, for Hadoop's simple authentication.
func WithUser(name string) ClientOption {
	return func(c *Client) { c.client.User = name }
}

// NewClient takes the URL of any page of each of a cluster's ResourceManagers, as
// package router does. It sends no request.
func NewClient(addresses []string, options ...ClientOption) (*Client, error) {
	c := &Client{client: rmclient.Default()}
	for _, option := range options {
		option(c)
	}
	var err error
	c.addresses, err = rmclient.ParseAddresses(addresses)
	if len(addresses) == 0 {
		err = errors.New("there is no address")
	}
	if err := cmp.Or(err, c.client.Check()); err != nil {
		return nil, fmt.Errorf("yarn: %w", err)
	}
	return c, nil
}

// overlap is how far a Read goes back before the last one. An application shows as
// ended only once that is stored, a little after the time that it then has.
const overlap = 30 * time.Second

// Read asks the active ResourceManager for its queues, its nodes, its live applications
// and those that have ended since the last Read. Where a part fails, the error says
// so and the Reading has the rest. Give every Reading to the same [Recorder].
func (c *Client) Read(ctx context.Context) (Reading, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	server, err := c.findActive(ctx)
	if err != nil {
		return Reading{}, fmt.Errorf("yarn: %w", err)
	}
	began = cmp.Or(server.Date, began)

	var r Reading
	queuesErr, nodesErr := c.ask(ctx, server, &r, "scheduler", nil), c.ask(ctx, server, &r, "nodes", nil)
	liveErr := c.askForLive(ctx, server, &r)
	since := cmp.Or(c.completeAt, began).Add(-overlap)
	endedErr := c.ask(ctx, server, &r, "apps", url.Values{
		"states": {"FINISHED,FAILED,KILLED"}, "finishedTimeBegin": {strconv.FormatInt(since.UnixMilli(), 10)}, "deSelects": {"resourceRequests"},
	})
	r.complete = liveErr == nil && endedErr == nil
	if r.complete || c.completeAt.IsZero() {
		c.completeAt = began
	}
	if err := errors.Join(queuesErr, nodesErr, liveErr, endedErr); err != nil {
		return r, fmt.Errorf("yarn: %w", err)
	}
	return r, nil
}

var notActive = regexp.MustCompile(`haState"?\s*[:>]\s*"?(INITIALIZING|STANDBY|STOPPING)`)

// findActive fails for a server that is still recovering, which lists only some of its applications.
func (c *Client) findActive(ctx context.Context) (*rmclient.Server, error) {
	ctx, cancel := c.client.Limit(ctx)
	defer cancel()
	_, server, err := rmclient.Find(ctx, &c.client, c.addresses, rmclient.CheckMetrics)
	if err != nil {
		return nil, err
	}
	var state [][]byte
	_ = server.Ask(ctx, "info", nil, func(r io.Reader) error { // a gateway need not have this route
		body, err := io.ReadAll(io.LimitReader(r, 1<<20))
		state = notActive.FindSubmatch(body)
		return err
	})
	if state != nil {
		return nil, fmt.Errorf("the ResourceManager is %s, not ACTIVE", state[1])
	}
	return server, nil
}

// askForLive leaves out the resource requests, which are many, unless something is pending
// and nothing else says for whom. That is so with the Fair scheduler.
func (c *Client) askForLive(ctx context.Context, server *rmclient.Server, r *Reading) error {
	query := url.Values{"states": {"NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"}}
	asks := r.queues[root] != nil && r.queues[root].asks || r.queues == nil
	if asks && c.needsRequests {
		return c.ask(ctx, server, r, "apps", query)
	}
	query.Set("deSelects", "resourceRequests")
	if err := c.ask(ctx, server, r, "apps", query); err != nil || !asks || r.queues == nil || r.hasPartitions() {
		return err
	}
	c.needsRequests = true
	return c.askForLive(ctx, server, r)
}

func (r *Reading) hasPartitions() bool {
	for _, a := range r.applications {
		if a.Partitions != nil {
			return true
		}
	}
	return false
}

// ask adds the response of a route to r, unless it fails.
func (c *Client) ask(ctx context.Context, server *rmclient.Server, r *Reading, route string, query url.Values) error {
	ctx, cancel := c.client.Limit(ctx)
	defer cancel()
	var part Reading
	err := server.Ask(ctx, route, query, func(body io.Reader) error {
		if err := part.decode(body); err != nil {
			return err
		}
		if !map[string]bool{"scheduler": part.queues != nil, "nodes": part.nodes != nil, "apps": part.applications != nil}[route] {
			return errors.New("this is the response of another route")
		}
		return nil
	})
	if err == nil {
		r.add(&part)
	}
	return err
}
