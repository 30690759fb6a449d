package slurm

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// settingsEvery is how many calls of Read share one reading of the configuration and the limits.
	settingsEvery = 10

	// overlap is how late a row may reach sacct, once slurmdbd is up.
	overlap = 5 * time.Minute

	// maxWindow is how far back the first Read asks sacct, and a Read after an outage.
	maxWindow = time.Hour
)

// A Client runs the commands squeue, scontrol, sacct and sacctmgr from the PATH, one at a
// time. Their arguments hold no user's text, and they inherit only the variables that say
// how to reach the cluster, such as SLURM_CONF.
type Client struct {
	timeout time.Duration

	mu      sync.Mutex // guards the fields below, and is held for a whole Read
	reads   int
	config  *config   // nil if it has to be read again
	limits  *limits   // likewise
	from    time.Time // where sacct's next window begins
	upSince time.Time // since when sacct has answered each Read
}

// A ClientOption configures a [Client].
type ClientOption func(*Client)

// WithTimeout sets how long one Read, or one window of history, may take. The default is 30 seconds.
func WithTimeout(d time.Duration) ClientOption { return func(c *Client) { c.timeout = d } }

// NewClient returns a Client. It runs no command yet.
func NewClient(options ...ClientOption) *Client {
	c := &Client{timeout: 30 * time.Second, upSince: time.Now().Add(-overlap)}
	for _, option := range options {
		option(c)
	}
	return c
}

// A Reading is what could be read of a cluster at one time. The zero Reading has nothing.
type Reading struct {
	// Each of these is nil unless it was read.
	config  *config
	nodes   *inventory
	jobs    *listing // squeue's
	endings *listing // sacct's
	limits  *limits  // from this Read or an earlier one

	from     int64 // where sacct's window began
	listedAt int64 // just before squeue ran
}

// Parts says which of the parts "nodes", "jobs" and, where the cluster has a
// slurmdbd, "accounting" were read.
func (r Reading) Parts() map[string]bool {
	parts := map[string]bool{"nodes": r.nodes != nil, "jobs": r.jobs != nil}
	if r.config != nil && r.config.hasAccounting {
		parts["accounting"] = r.endings != nil && r.limits != nil
	}
	return parts
}

func (c *Client) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.timeout, timeoutError(c.timeout))
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("no complete answer within %v", time.Duration(e))
}

// Read asks slurmctld for its partitions, nodes and jobs, and slurmdbd for the runs that
// have lately ended. The first call, and then every tenth, also reads the configuration and the limits.
// It stops at the first command that fails, and returns what it has. Calls wait for each other.
//
// A command may print 2 million lines, 1 GiB in all and 1 MiB in a line.
func (c *Client) Read(ctx context.Context) (Reading, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()

	now := time.Now()
	c.from = laterOf(c.from, now.Add(-maxWindow))
	r := Reading{from: c.from.Unix(), config: c.config}
	if c.reads++; c.reads%settingsEvery == 1 {
		c.config, c.limits = nil, nil
	}
	err := c.read(ctx, &r)

	// After an outage slurmctld sends slurmdbd its backlog, so the window keeps its start for a while.
	if c.upSince = cmp.Or(c.upSince, now); r.endings == nil {
		c.upSince = time.Time{}
	} else if now.Sub(c.upSince) >= overlap {
		c.from = laterOf(c.from, now.Add(-overlap))
	}
	return r, err
}

// read asks slurmctld first, so that a slurmdbd that hangs leaves the jobs and nodes current.
func (c *Client) read(ctx context.Context, r *Reading) (err error) {
	if c.config == nil {
		if c.config, err = readConfig(ctx); err != nil {
			return err
		}
	}
	r.config = c.config
	if r.nodes, err = readInventory(ctx); err != nil {
		return err
	}
	r.listedAt = time.Now().Unix()
	if r.jobs, err = readJobs(ctx); err != nil || !r.config.hasAccounting {
		return err
	}
	if r.endings, err = readEndings(ctx, r.from, time.Now().Add(overlap).Unix()); err == nil && c.limits == nil {
		c.limits, err = readLimits(ctx, r.config)
	}
	if r.limits = c.limits; err != nil {
		return fmt.Errorf("slurmdbd could not be read: %w", err)
	}
	return nil
}

// ClusterName returns the cluster's ClusterName.
func (c *Client) ClusterName(ctx context.Context) (string, error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	config, err := readConfig(ctx)
	if err != nil {
		return "", err
	}
	return config.cluster, nil
}

func laterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
