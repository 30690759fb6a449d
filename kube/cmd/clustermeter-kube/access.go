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

// mayLeaveOut reports whether objects that the user may not list can be skipped with a note. An export of the
// whole cluster must fail instead: those who read its metrics do not see the note.
func (c *cluster) mayLeaveOut() bool { return !c.watching() || c.namespace != "" }

// readable adds the sources to c.sources if the user may list all of them. If one is forbidden and that is
// tolerated, it logs leftOut as the consequence and returns false without an error.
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

// choosePods reads the pods of all namespaces if permitted, since pods that are not counted still use their
// nodes.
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
	if c.pods.namespace != "" { // what other namespaces use of the nodes would look free
		return nil
	}
	c.nodes, err = c.ifReadable(ctx, c.mayLeaveOut(), "the pools are left out", c.newSource(coreKind("nodes", trim.Node), scope{}))
	return err
}

func (c *cluster) chooseQuotas(ctx context.Context) (err error) {
	if c.queueLabel != "" || c.selector != nil { // a namespace's quota applies only if the queue is the whole namespace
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

// chooseKueue reads Kueue even if it is not exported, since only a pod's workload shows that Kueue preempted the pod.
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
		c.run.Note("Kueue is installed, and what waits in it is not exported; add -kueue for that")
	}
	return c.chooseKueueSources(ctx, version)
}

func (c *cluster) chooseKueueSources(ctx context.Context, version string) error {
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
	if c.cohorts, err = c.ifReadable(ctx, true, "the cohorts' parents and their own quotas are left out", c.newSource(apiKind[api.Cohort](version, nil), scope{})); err != nil {
		return err
	}
	c.flavors, err = c.ifReadable(ctx, true, "quotas are not compared with their nodes", c.newSource(apiKind[api.Flavor](version, nil), scope{}))
	return err
}

// ifReadable is readable for one source. It returns s, or nil if s cannot be listed.
func (c *cluster) ifReadable(ctx context.Context, tolerated bool, leftOut string, s *source) (*source, error) {
	if ok, err := c.readable(ctx, tolerated, leftOut, s); !ok {
		return nil, err
	}
	return s, nil
}

// versionOf returns the version in which to read a kind, or "", and all served versions of its group. It uses
// discovery, which is open to every user: a forbidden list would not show whether the group exists.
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

// versionWith returns the first version of a group that serves a kind, or "". A kind that is newer than its
// group may be in only some of the served versions.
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

// discover reads the discovery document of a group or a version. It leaves into unchanged if the document is
// missing or forbidden.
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
