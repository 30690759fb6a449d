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

// watchSet is the command's own metric set.
var watchSet = instrument.Set[[]*source]{
	Name: "kube", Scope: "github.com/clustermeter/clustermeter/kube/cmd/clustermeter-kube",
	Metrics: []instrument.Metric[[]*source]{{
		Name: "cluster.kube.watch.up", Kind: instrument.KindGauge, Unit: "{watch}",
		Help:       "1 while there is recent proof that the API server answers for these objects. At 0 the metrics that come from them are stale.",
		Attributes: []instrument.Attribute{{Key: "resource"}},
		Observe: func(all *[]*source, o *instrument.Observer) {
			for _, s := range *all {
				var n int64
				if _, up, _ := s.status(); up {
					n = 1
				}
				o.Int(n, s.kind.resource)
			}
		},
	}},
}

// The operations that can fail, as the start of an error's text.
var (
	errList  = errors.New("cannot list")
	errWatch = errors.New("cannot watch")
)

// The failures of a watch for which client-go gives no error.
var (
	errCut    = errors.New("the connection is lost as soon as the watch is asked for")
	errSilent = errors.New("the connection has gone silent")
)

// health tracks whether the server has recently answered for one resource.
type health struct {
	resource string
	client   *client
	maxAge   time.Duration // how long a success counts as recent

	mu          sync.Mutex // guards the fields below
	lastSuccess time.Time  // an error before the first success ends the command
	err         error      // the latest error since lastSuccess
	silenced    bool       // err is errSilent
	outage      *command.Outage
}

func (c *cluster) newHealth(resource, subject string, maxAge time.Duration) *health {
	return &health{resource: resource, client: c.client, maxAge: maxAge, outage: c.run.Outage(subject)}
}

// health returns the error of the first watch that is down, and when that watch was last up.
func (c *cluster) health() (readAt time.Time, err error) {
	for _, s := range c.sources {
		if lastSuccess, up, err := s.status(); !up {
			return lastSuccess, cmp.Or(err, s.describe(errWatch, errSilent))
		}
	}
	return time.Time{}, nil
}

func (h *health) status() (lastSuccess time.Time, up bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastSuccess, h.err == nil && time.Since(h.lastSuccess) < h.maxAge, h.err
}

// current returns the time of the last success, or zero if the watch is down.
func (h *health) current() time.Time {
	if lastSuccess, up, _ := h.status(); up {
		return lastSuccess
	}
	return time.Time{}
}

// answered records a success.
func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastSuccess, h.err, h.silenced = time.Now(), nil, false
	h.outage.Set(nil)
}

// connected records that a watch has stayed open. That counts as a success, unless the previous watch also
// stayed open and then went silent.
func (h *health) connected() {
	h.mu.Lock()
	silenced := h.silenced
	h.mu.Unlock()
	if !silenced {
		h.answered()
	}
}

func (h *health) failed(ctx context.Context, doing, err error) {
	// An expired resource version is no outage: the informer lists again.
	if ctx.Err() != nil || errors.Is(doing, errWatch) && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err, h.silenced = h.describe(doing, err), errors.Is(err, errSilent)
	if !h.lastSuccess.IsZero() {
		h.outage.Set(h.explain(err))
	}
}

func (h *health) describe(doing, err error) error {
	return fmt.Errorf("%w %s at %s: %w", doing, h.resource, h.client.server, h.explain(err))
}

// explain adds advice to an error of the server or the network.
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
