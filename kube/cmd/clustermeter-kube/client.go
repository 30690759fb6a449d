package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in kubectl
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// A client reaches one API server.
type client struct {
	*rest.RESTClient
	config    *rest.Config
	server    string // its host and port
	namespace string // the default namespace: of the kubeconfig's context, or of this pod
}

// newClient reads the kubeconfig, and sends no request. With -usage, -cluster also names the cluster in the
// record, so a name that the kubeconfig lacks is no error.
func newClient(f *flags, keepsUsage bool) (*client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil // a migration would write a file
	if keepsUsage {
		if file, err := rules.Load(); err == nil && file.Clusters[f.overrides.Context.Cluster] == nil {
			f.overrides.Context.Cluster = ""
		}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured in %s; name a file with -kubeconfig or KUBECONFIG, or a context with -context",
			strings.Join(rules.GetLoadingPrecedence(), ", "))
	}
	c := &client{config: config}
	if err == nil {
		c.namespace, _, err = loader.Namespace()
	}
	if err == nil {
		err = c.connect()
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

func (c *client) connect() error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	c.config.APIPath, c.config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.config.UserAgent = name + "/" + command.Version()
	c.config.QPS = -1 // no rate limit is needed, since each source sends one request at a time
	transport, err := rest.TransportFor(c.config)
	if err != nil {
		return err
	}
	c.RESTClient, err = rest.RESTClientForConfigAndClient(c.config, &http.Client{Transport: cancelable{transport}})
	if err != nil {
		return err
	}
	c.server = c.Get().URL().Host
	return nil
}

// newScheme returns a scheme that decodes the core group, and leaves the kinds of package api as raw JSON.
func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	for _, object := range []api.Object{
		new(api.Slice), new(api.Claim), new(api.Class), new(api.TaintRule),
		new(api.Workload), new(api.LocalQueue), new(api.ClusterQueue), new(api.Cohort), new(api.Flavor),
	} {
		k := object.Kind()
		for _, version := range k.Versions {
			group := schema.GroupVersion{Group: k.Group, Version: version}
			scheme.AddKnownTypeWithName(group.WithKind(k.Name), new(runtime.Unknown))
			scheme.AddKnownTypeWithName(group.WithKind(k.Name+"List"), new(metav1.List))
		}
	}
	return scheme, corev1.AddToScheme(scheme)
}

// cancelable returns from a request as soon as its context ends. client-go's transport does not while it waits
// for a credential plugin.
type cancelable struct{ next http.RoundTripper }

func (t cancelable) RoundTrip(req *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	done := make(chan result, 1)
	go func() {
		response, err := t.next.RoundTrip(req) //nolint:bodyclose // by the caller, or by the transport when the context ends
		done <- result{response, err}
	}()
	select {
	case r := <-done:
		return r.response, r.err
	case <-req.Context().Done():
		return nil, context.Cause(req.Context())
	}
}
