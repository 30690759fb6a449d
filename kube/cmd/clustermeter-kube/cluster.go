package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in kubectl
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
)

// A cluster is the sources of objects on one API server.
type cluster struct {
	pods, nodes *source
	sources     []*source // all of them
	options     []kube.Option
	watching    bool
	running     sync.WaitGroup
}

// findCluster reads the configuration. It sends no request.
func findCluster(f flags, log func(format string, args ...any)) (*cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil // a migration would write a file
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured in %s; name a file with -kubeconfig or KUBECONFIG, or a context with -context",
			strings.Join(rules.GetLoadingPrecedence(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	client, err := coreClient(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}

	c := &cluster{watching: f.watch > 0}
	add := func(k kind) *source {
		s := newSource(client, k, f.timeout, log)
		c.sources = append(c.sources, s)
		return s
	}
	c.pods, c.nodes = add(podKind(f.queueLabel)), add(nodeKind())
	if f.queueLabel != "" {
		c.options = append(c.options, kube.WithQueueLabel(f.queueLabel))
	} else { // a namespace's quota is only a queue's where the two are the same
		c.options = append(c.options, kube.WithQuotas(add(quotaKind())))
	}
	if f.poolLabel != "" {
		c.options = append(c.options, kube.WithPoolLabel(f.poolLabel))
	}
	return c, nil
}

// coreClient returns a client for the core group alone. client-go's typed one
// links every group, which the command would pay for in memory.
func coreClient(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent = "clustermeter-kube/" + version()
	config.QPS = -1 // each source waits for an answer before it asks again
	return rest.RESTClientFor(config)
}

// read runs the sources until ctx ends, and returns once a set on reg has all
// their objects. An error before then is final: it is most likely the setup's.
func (c *cluster) read(ctx context.Context, reg *instrument.Registry) (*kube.Watcher, error) {
	for _, s := range c.sources {
		c.running.Go(func() { s.informer.RunWithContext(ctx) })
	}
	// The set opens after the listing, so that no export shows a part of the cluster.
	for _, s := range c.sources {
		if err := until(ctx, func() (bool, error) { return s.started(c.watching) }); err != nil {
			return nil, err
		}
	}
	w, err := kube.Watch(reg, c.pods, c.nodes, c.options...)
	if err != nil {
		return nil, err
	}
	if err := until(ctx, func() (bool, error) { return w.HasSynced(), nil }); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

var errInterrupted = errors.New("interrupted before the cluster was read")

func until(ctx context.Context, done func() (bool, error)) error {
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// wait returns when the sources have stopped.
func (c *cluster) wait() { c.running.Wait() }
