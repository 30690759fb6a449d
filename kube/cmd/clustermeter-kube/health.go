package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
)

// connections is the command's own metric set.
var connections = instrument.Set[[]*source]{
	Name: "kube", Scope: "github.com/clustermeter/clustermeter/kube/cmd/clustermeter-kube",
	Metrics: []instrument.Metric[[]*source]{{
		Name: "cluster.kube.watch.up", Kind: instrument.KindGauge, Unit: "{watch}",
		Help:       "1 while there is recent proof that the API server answers for these objects. At 0 the metrics that come from them are stale.",
		Attributes: []instrument.Attribute{{Key: "resource"}},
		Observe: func(all *[]*source, o *instrument.Observer) {
			for _, s := range *all {
				var n int64
				if s.isUp() {
					n = 1
				}
				o.Int(n, s.kind.resource)
			}
		},
	}},
}

// What was being done when it failed.
var (
	errList  = errors.New("cannot list")
	errWatch = errors.New("cannot watch")
)

// How a watch fails without an error.
var (
	errCut    = errors.New("the connection is lost as soon as the watch is asked for")
	errSilent = errors.New("the connection has gone silent")
)

// health says whether there is recent proof that the server answers for one resource.
type health struct {
	resource string
	client   *client
	maxAge   time.Duration // of the proof

	mu       sync.Mutex // guards the fields below
	provedAt time.Time  // the last success; an error before the first success ends the command
	err      error      // the latest since then
	silenced bool       // a connection has gone silent since then
	outage   *command.Outage
}

func (c *cluster) newHealth(resource, subject string, maxAge time.Duration) *health {
	return &health{resource: resource, client: c.client, maxAge: maxAge, outage: c.run.Outage(subject)}
}

// health returns the failure of a watch that is down, and when that was last up.
func (c *cluster) health() (readAt time.Time, err error) {
	for _, s := range c.sources {
		if !s.isUp() {
			return s.provenAt(), cmp.Or(s.failure(), s.describe(errWatch, errSilent))
		}
	}
	return time.Time{}, nil
}

func (h *health) provenAt() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.provedAt
}

func (h *health) isUp() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err == nil && time.Since(h.provedAt) < h.maxAge
}

// current returns the time of the last proof, or zero if that is not recent.
func (h *health) current() time.Time {
	if !h.isUp() {
		return time.Time{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.provedAt
}

func (h *health) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// answered notes proof.
func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.provedAt, h.err, h.silenced = time.Now(), nil, false
	h.outage.Set(nil)
}

// connected notes a watch that has begun. That is proof, unless the last one began
// too and then passed nothing on.
func (h *health) connected() {
	h.mu.Lock()
	silenced := h.silenced
	h.mu.Unlock()
	if !silenced {
		h.answered()
	}
}

func (h *health) failed(ctx context.Context, doing, err error) {
	// After an expired position the informer just lists again.
	if ctx.Err() != nil || errors.Is(doing, errWatch) && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err, h.silenced = h.describe(doing, err), errors.Is(err, errSilent)
	if !h.provedAt.IsZero() {
		h.outage.Set(h.explain(err))
	}
}

func (h *health) describe(doing, err error) error {
	return fmt.Errorf("%w %s at %s: %w", doing, h.resource, h.client.server, h.explain(err))
}

// explain adds to an error of the server or the network what to do about it.
func (h *health) explain(err error) error {
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; grant list and watch, as the ClusterRole clustermeter-kube does", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the server does not accept the kubeconfig's credentials: %w", err)
	case errors.Is(err, context.DeadlineExceeded) && h.client.config.ExecProvider != nil:
		return fmt.Errorf("no answer within -timeout, from the server or from the credential plugin %s", h.client.config.ExecProvider.Command)
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("no answer within -timeout")
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err // without the long URL
	}
	return err
}
