package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/trim"
)

// This file finds out what the cluster has and what the user may read of it.

func (c *cluster) chooseSources(ctx context.Context) error {
	for _, choose := range []func(context.Context) error{c.choosePods, c.chooseNodes, c.chooseQuotas, c.chooseDevices, c.chooseKueue} {
		if err := choose(ctx); err != nil {
			return err
		}
	}
	return nil
}

// mayLeaveOut is false for an export of the whole cluster, where a line on stderr
// would not keep a part from passing for the whole.
func (c *cluster) mayLeaveOut() bool { return !c.watching() || c.namespace != "" }

// readable reports whether the user may list all of the sources. If they may not and
// that is tolerated, it notes what is left out.
func (c *cluster) readable(ctx context.Context, tolerated bool, leftOut string, sources ...*source) (bool, error) {
	for _, s := range sources {
		err := s.probe(ctx)
		if apierrors.IsForbidden(err) && tolerated {
			c.run.Note("you may not list %s, so %s", s.kind.resource, leftOut)
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	c.sources = append(c.sources, sources...)
	return true, nil
}

// choosePods reads all pods if it may, since those that do not count still use their nodes.
func (c *cluster) choosePods(ctx context.Context) error {
	pods := podKind(c.podLabels()...)
	c.pods = c.newSource(pods, scope{})
	_, err := c.readable(ctx, false, "", c.pods)
	if !apierrors.IsForbidden(err) || !c.mayLeaveOut() {
		return err
	}
	c.namespace = cmp.Or(c.namespace, c.client.namespace)
	c.pods = c.newSource(pods, scope{namespace: c.namespace})
	if _, err := c.readable(ctx, false, "", c.pods); err != nil {
		return err
	}
	c.run.Note("you may not list the pods of all namespaces, so this is only the namespace %s, and the pools are left out", c.namespace)
	return nil
}

func (c *cluster) chooseNodes(ctx context.Context) (err error) {
	if c.pods.namespace != "" { // what other pods use of them would look free
		return nil
	}
	c.nodes, err = c.ifReadable(ctx, c.mayLeaveOut(), "the pools are left out", c.newSource(coreKind("nodes", trim.Node), scope{}))
	return err
}

func (c *cluster) chooseQuotas(ctx context.Context) (err error) {
	if c.queueLabel != "" || c.selector != nil { // a namespace's quota is only a queue's where the two are the same
		return nil
	}
	c.quotas, err = c.ifReadable(ctx, c.mayLeaveOut(), "the limits of queues are left out", c.newSource(coreKind("resourcequotas", trim.Quota), scope{namespace: c.namespace}))
	return err
}

func (c *cluster) chooseDevices(ctx context.Context) error {
	k := new(api.Slice).Kind()
	version, served, err := c.versionOf(ctx, k)
	if version == "" {
		if len(served) > 0 {
			c.run.Note("%s is served only as %v, so devices from resource claims are left out", k.Group, served)
		}
		return err
	}
	devices, claims := c.newSource(apiKind[api.Slice](version, nil), scope{}), c.newSource(apiKind[api.Claim](version, nil), scope{namespace: c.pods.namespace})
	if ok, err := c.readable(ctx, true, "any devices from resource claims are left out", devices, claims); !ok {
		return err
	}
	c.slices, c.claims = devices, claims

	c.classes, err = c.ifReadable(ctx, true, "devices go by their drivers' names, and quotas on their classes are left out", c.newSource(apiKind[api.Class](version, nil), scope{}))
	if err != nil {
		return err
	}
	version, err = c.versionWith(ctx, new(api.TaintRule).Kind())
	if version != "" {
		c.taintRules, err = c.ifReadable(ctx, true, "devices that a rule drains look usable", c.newSource(apiKind[api.TaintRule](version, nil), scope{}))
	}
	return err
}

func (c *cluster) chooseKueue(ctx context.Context) error {
	k := new(api.Workload).Kind()
	version, served, err := c.versionOf(ctx, k)
	switch {
	case err != nil:
		return err
	case len(served) == 0 && c.kueue:
		return fmt.Errorf("-kueue: Kueue is not installed; %s does not serve %s", c.client.server, k.Group)
	case len(served) == 0:
		return nil
	case version == "" && c.kueue:
		return fmt.Errorf("-kueue: this Kueue serves only %v; it takes v1beta2, from Kueue v0.15 on", served)
	case version == "":
		c.run.Note("this Kueue serves only %v and not v1beta2, so what waits in it is left out", served)
		return nil
	case c.watching() && !c.kueue && !c.run.ServesPage():
		// It is read all the same: only a workload says that Kueue has preempted the pods of a Job.
		c.run.Note("Kueue is installed, and what waits in it is not exported; add -kueue for that")
	}
	return c.chooseKueuesSources(ctx, version)
}

func (c *cluster) chooseKueuesSources(ctx context.Context, version string) error {
	own := scope{namespace: c.namespace}
	if c.selector != nil {
		own.selector = c.selector.String()
	}
	workloads := c.newSource(workloadKind(version, c.userLabel, c.projectLabel), own)
	localQueues := c.newSource(apiKind[api.LocalQueue](version, nil), scope{namespace: c.namespace})
	if ok, err := c.readable(ctx, !c.kueue, "what waits in Kueue is left out", workloads, localQueues); !ok {
		return err
	}
	c.workloads, c.localQueues = workloads, localQueues

	var err error
	c.clusterQueues, err = c.ifReadable(ctx, !c.kueue || c.namespace != "", "Kueue's quotas are left out", c.newSource(apiKind[api.ClusterQueue](version, nil), scope{}))
	if c.clusterQueues == nil {
		return err
	}
	if c.cohorts, err = c.ifReadable(ctx, true, "their parents and their own quotas are left out", c.newSource(apiKind[api.Cohort](version, nil), scope{})); err != nil {
		return err
	}
	c.flavors, err = c.ifReadable(ctx, true, "quotas are not compared with their nodes", c.newSource(apiKind[api.Flavor](version, nil), scope{}))
	return err
}

// ifReadable returns the source, or nil. See readable.
func (c *cluster) ifReadable(ctx context.Context, tolerated bool, leftOut string, s *source) (*source, error) {
	if ok, err := c.readable(ctx, tolerated, leftOut, s); !ok {
		return nil, err
	}
	return s, nil
}

// versionOf returns the version in which to read a kind, or "", and all that the
// server has of its group. Anyone may ask that, while a refusal to list says nothing
// about whether there is anything to list.
func (c *cluster) versionOf(ctx context.Context, k api.Kind) (version string, served []string, err error) {
	var group metav1.APIGroup
	err = c.discover(ctx, &group, k.Group)
	for _, v := range group.Versions {
		served = append(served, v.Version)
	}
	if i := slices.IndexFunc(k.Versions, func(v string) bool { return slices.Contains(served, v) }); i >= 0 {
		version = k.Versions[i]
	}
	return version, served, err
}

// versionWith returns the version of a group that has a kind, or "". A kind that is
// newer than its group may be in only some of the versions that are served.
func (c *cluster) versionWith(ctx context.Context, k api.Kind) (string, error) {
	for _, version := range k.Versions {
		var list metav1.APIResourceList
		if err := c.discover(ctx, &list, k.Group+"/"+version); err != nil {
			return "", err
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == k.Resource }) {
			return version, nil
		}
	}
	return "", nil
}

// discover reads what the server says of a group or a version. It reads nothing if the server has none.
func (c *cluster) discover(ctx context.Context, into runtime.Object, path string) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	data, err := c.client.Get().AbsPath("/apis", path).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return c.newHealth(path, "", 0).describe(errDiscover, err)
	}
	return nil
}

var errDiscover = errors.New("cannot look up")
