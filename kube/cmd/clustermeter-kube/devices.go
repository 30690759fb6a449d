package main

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
)

func (c *cluster) chooseDevices(ctx context.Context) error {
	k := new(api.Slice).Kind()
	version, served, err := c.versionOf(ctx, k)
	if version == "" {
		if len(served) > 0 {
			c.run.Note("%s is served only as %v, so devices from resource claims are left out", k.Group, served)
		}
		return err
	}
	slices, claims := c.newSource(apiKind[api.Slice](version, nil), scope{}), c.newSource(apiKind[api.Claim](version, nil), scope{namespace: c.pods.namespace})
	if ok, err := c.readable(ctx, true, "any devices from resource claims are left out", slices, claims); !ok {
		return err
	}
	c.slices, c.claims = slices, claims

	c.classes, err = c.ifReadable(ctx, true, "devices go by their drivers' names, and quotas on their classes are left out", apiKind[api.Class](version, nil))
	if err != nil {
		return err
	}
	version, err = c.versionWith(ctx, new(api.TaintRule).Kind(), served)
	if version != "" {
		c.taintRules, err = c.ifReadable(ctx, true, "devices that a rule drains look usable", apiKind[api.TaintRule](version, nil))
	}
	return err
}

// versionWith returns the version of a group that has a kind, or "". A kind that is
// newer than its group may be in only some of the versions that are served.
func (c *cluster) versionWith(ctx context.Context, k api.Kind, served []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	for _, version := range k.Versions {
		if !slices.Contains(served, version) {
			continue
		}
		var list metav1.APIResourceList
		data, err := c.client.Get().AbsPath("/apis", k.Group, version).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		if err != nil {
			return "", c.newHealth(k.Resource, "", 0).describe(errDiscover, err)
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == k.Resource }) {
			return version, nil
		}
	}
	return "", nil
}
