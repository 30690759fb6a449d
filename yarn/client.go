package yarn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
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
	window        window
	wantsHistory  bool // the applications that ended long ago are still to be read
	needsRequests bool // the scheduler shows demand only in the applications' resource requests
}

// A ClientOption configures a [Client].
type ClientOption func(*Client)

// WithClient sets the HTTP client, for TLS or Kerberos. The default is [http.DefaultClient].
func WithClient(client *http.Client) ClientOption {
	return func(c *Client) { c.client.HTTP = client }
}

// WithTimeout sets how long one request may take, with the decoding of its response. The default is 10 seconds.
func WithTimeout(d time.Duration) ClientOption {
	return func(c *Client) { c.client.Timeout = d }
}

// WithUser sends user.name, for Hadoop's simple authentication.
func WithUser(name string) ClientOption {
	return func(c *Client) { c.client.User = name }
}

// WithHistory makes the first Reading include every ended application that the server still lists, rather than
// the last hour's. It is for [scheduler.WithUsage].
func WithHistory() ClientOption {
	return func(c *Client) { c.wantsHistory = true }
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

// Read asks the active ResourceManager for its queues, its nodes, its live applications and the applications
// that have ended since the last Read. If a part fails, the error names it and the Reading has the other
// parts. Give every Reading to the same [Recorder].
func (c *Client) Read(ctx context.Context) (Reading, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	server, info, err := c.findActive(ctx)
	if err != nil {
		return Reading{}, fmt.Errorf("yarn: %w", err)
	}
	r := Reading{server: info}
	queuesErr, nodesErr := c.ask(ctx, server, &r, "scheduler", nil), c.ask(ctx, server, &r, "nodes", nil)
	began := time.Now()
	liveErr := c.askForLive(ctx, server, &r)
	endedErr := c.askForEnded(ctx, server, &r, c.window.open(&r, began))
	var historyErr error
	if c.wantsHistory && liveErr == nil && endedErr == nil {
		historyErr = c.askForEarlier(ctx, server, &r, time.Time{})
		c.wantsHistory = historyErr != nil
	}
	r.readAt, r.complete, r.lacksLive = time.Now(), liveErr == nil && endedErr == nil, liveErr != nil
	if r.complete {
		c.window.close(&r, began)
	}
	if err := errors.Join(queuesErr, nodesErr, liveErr, endedErr, historyErr); err != nil {
		return r, fmt.Errorf("yarn: %w", err)
	}
	return r, nil
}

// serverInfo is read from /info. It is zero if that route does not answer.
type serverInfo struct {
	startedOn   number // when the server became the active ResourceManager
	recoveryOff bool
}

// hasForgotten reports whether the server has restarted without recovery since it had the given start time.
func (s serverInfo) hasForgotten(startedOn number) bool {
	return s.recoveryOff && startedOn != 0 && s.startedOn != 0 && s.startedOn != startedOn
}

var (
	notActive = regexp.MustCompile(`haState"?\s*[:>]\s*"?(INITIALIZING|STANDBY|STOPPING)`)
	startTime = regexp.MustCompile(`startedOn"?\s*[:>]\s*"?(\d+)`)
)

// findActive fails for a server that is still recovering, which lists only some of its applications.
func (c *Client) findActive(ctx context.Context) (*rmclient.Server, serverInfo, error) {
	ctx, cancel := c.client.Limit(ctx)
	defer cancel()
	_, server, err := rmclient.Find(ctx, &c.client, c.addresses, rmclient.CheckMetrics)
	if err != nil {
		return nil, serverInfo{}, err
	}
	var body []byte
	_ = server.Ask(ctx, "info", nil, func(r io.Reader) (err error) { // a gateway need not have this route
		body, err = io.ReadAll(io.LimitReader(r, 1<<20))
		return err
	})
	if state := notActive.FindSubmatch(body); state != nil {
		return nil, serverInfo{}, fmt.Errorf("the ResourceManager is %s, not ACTIVE", state[1])
	}
	var startedOn decimal
	if match := startTime.FindSubmatch(body); match != nil {
		startedOn.parse(match[1])
	}
	return server, serverInfo{startedOn.whole(), bytes.Contains(body, []byte(".NullRMStateStore"))}, nil
}

func endedSince(since time.Time) url.Values {
	return url.Values{
		"states": {"FINISHED,FAILED,KILLED"}, "finishedTimeBegin": {strconv.FormatInt(max(since.UnixMilli(), 1), 10)}, "deSelects": {"resourceRequests"},
	}
}

// askForEnded adds the applications that ended after since. It looks further back if an application that was
// live is still missing.
func (c *Client) askForEnded(ctx context.Context, server *rmclient.Server, r *Reading, since time.Time) error {
	if err := c.ask(ctx, server, r, "apps", endedSince(since)); err != nil || !c.window.hasGap(r) {
		return err
	}
	return c.askForEarlier(ctx, server, r, since.Add(-lookBack))
}

// askForEarlier adds the applications that ended before the window. A hidden application has no end time to
// show that it was counted long ago, so it is added only if it was last seen live.
func (c *Client) askForEarlier(ctx context.Context, server *rmclient.Server, r *Reading, since time.Time) error {
	var earlier Reading
	err := c.ask(ctx, server, &earlier, "apps", endedSince(since))
	maps.DeleteFunc(earlier.applications, func(id string, a *application) bool { return a.isHidden() && !c.window.wasLive(id) })
	r.add(&earlier)
	return err
}

// askForLive adds the live applications. Their resource requests are large, so it asks for them only if
// containers may be pending and the scheduler has no other way to show whose, as with the Fair scheduler.
func (c *Client) askForLive(ctx context.Context, server *rmclient.Server, r *Reading) error {
	query := url.Values{"states": {"NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"}}
	mayBePending := r.queues == nil || r.queues[root].pendingContainers == nil || *r.queues[root].pendingContainers > 0
	if mayBePending && c.needsRequests {
		return c.ask(ctx, server, r, "apps", query)
	}
	query.Set("deSelects", "resourceRequests")
	if err := c.ask(ctx, server, r, "apps", query); err != nil || !mayBePending || r.queues == nil || !r.lacksPartitions() {
		return err
	}
	c.needsRequests = true
	return c.askForLive(ctx, server, r)
}

// lacksPartitions reports whether some application is ACCEPTED or RUNNING, and no application has Partitions.
func (r *Reading) lacksPartitions() (lacks bool) {
	for _, a := range r.applications {
		if a.hasPartitions() {
			return false
		}
		lacks = lacks || a.State == "ACCEPTED" || a.State == "RUNNING"
	}
	return lacks
}

// ask adds the response of a route to r. On an error r is unchanged.
func (c *Client) ask(ctx context.Context, server *rmclient.Server, r *Reading, route string, query url.Values) error {
	ctx, cancel := c.client.Limit(ctx)
	defer cancel()
	var part Reading
	err := server.Ask(ctx, route, query, func(body io.Reader) (err error) {
		if part, err = decode(body); err != nil {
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
