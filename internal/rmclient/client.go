// Package rmclient asks YARN's ResourceManagers: it finds the active one from the
// address of any page, and words what goes wrong without giving away a password.
package rmclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// A Client holds the settings for any ResourceManager.
type Client struct {
	HTTP    *http.Client
	Timeout time.Duration
	User    string // for Hadoop's simple authentication
}

// Default returns the settings that options start from.
func Default() Client { return Client{HTTP: http.DefaultClient, Timeout: 10 * time.Second} }

// Check returns an error if a setting cannot work.
func (c *Client) Check() error {
	switch {
	case c.HTTP == nil:
		return errors.New("WithClient: the client is nil")
	case c.Timeout <= 0:
		return fmt.Errorf("the timeout is %v; it must be positive", c.Timeout)
	}
	return nil
}

// Limit returns a context that ends after the timeout, with a cause that says so.
func (c *Client) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.Timeout, timeoutError(c.Timeout))
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(e)) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// Find reads /cluster/metrics from the active one of some servers, and returns that for
// further requests. It asks all at once, so that one that hangs does not use up the
// time of the other.
func Find[T any](ctx context.Context, c *Client, addresses []Address, decode func(io.Reader) (T, error)) (metrics T, _ *Server, _ error) {
	type answer struct {
		server  *Server
		metrics T
	}
	good := make(chan answer, len(addresses))
	failed := make(chan struct{}, len(addresses))
	errs := make([]error, len(addresses))
	for i, address := range addresses {
		go func() {
			a := answer{server: &Server{client: c, named: addresses}}
			errs[i] = a.server.ask(ctx, address, func(body io.Reader) (err error) {
				a.metrics, err = decode(body)
				return err
			})
			if errs[i] == nil {
				good <- a
			} else {
				failed <- struct{}{}
			}
		}()
	}
	for range addresses {
		select {
		case a := <-good:
			return a.metrics, a.server, nil
		case <-failed:
		}
	}
	err := errs[0]
	for _, next := range errs[1:] {
		err = fmt.Errorf("%w; %w", err, next)
	}
	return metrics, nil, err
}
