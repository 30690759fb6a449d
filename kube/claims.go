package kube

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// This file passes a change of a slice, a claim or a taint rule on to the pods and nodes that it bears on.

func (c *cluster) sliceChanged(old, now *api.Slice) {
	if before := c.devices.slices.Delete(cmp.Or(now, old).Name); before != nil && (now == nil || before.Pool != now.Pool) {
		c.poolChanged(before.Pool)
	}
	if now == nil {
		return
	}
	c.devices.slices.Put(now.Name, now)
	c.poolChanged(now.Pool)
	for _, device := range now.Devices {
		if device.Form == api.Divided {
			c.reportUncounted(device.Driver)
		} else if device.Node == "" {
			c.feeds.ReportOnce("nodeless "+device.Driver, fmt.Sprintf("some devices of %q belong to no one node, so they are in no pool's capacity", device.Driver))
		}
	}
}

func (c *cluster) ruleChanged(old, now *api.TaintRule) {
	name := cmp.Or(now, old).Name
	if now != nil && now.Opaque {
		c.feeds.ReportOnce("rule "+name, fmt.Sprintf("the device taint rule %q selects by class or by CEL, and is left out: its devices count as usable", name))
	}
	if now != nil && (now.Opaque || !now.KeepsOff) {
		now = nil
	}
	before := c.devices.rules.Delete(name)
	if now != nil {
		c.devices.rules.Put(name, now)
	}
	if !reflect.DeepEqual(before, now) {
		c.devicesChanged(append(c.devices.selectedBy(before), c.devices.selectedBy(now)...))
	}
}

func (c *cluster) poolChanged(pool string) { c.devicesChanged(c.devices.republish(pool)) }

func (c *cluster) devicesChanged(devices []*api.Device) {
	var holders []string
	nodes := map[string]bool{}
	for _, device := range devices {
		nodes[device.Node] = true
		for key := range c.devices.claims.Referring(deviceRef(device.DeviceID)) {
			holders = append(holders, c.devices.holders[key])
		}
	}
	c.reportPods(holders)
	c.reportNodes(nodes)
}

func (c *cluster) claimChanged(old, now *api.Claim) {
	key := keyOf(cmp.Or(now, old))
	before := c.devices.claims.Get(key)
	switch {
	case now != nil:
		c.devices.claims.Put(key, now)
		for _, name := range now.Uncounted {
			c.reportUncounted(name)
		}
	case before != nil && before.UID == old.UID:
		c.devices.claims.Delete(key)
	}
	c.assignClaim(key)
	c.reportPods([]string{c.devices.holders[key]})
	c.reportNodesOf(before, now)
}

// assignClaim lets a claim count for the first of the pods that have it: the first
// that was placed, or until it is allocated the first that waits.
func (c *cluster) assignClaim(key string) {
	claim := c.devices.claims.Get(key)
	var first *pod
	for _, p := range c.pods.Referring(claimRef(key)) {
		if claim != nil && canHold(p, claim) && (first == nil || comparePods(p, first) < 0) {
			first = p
		}
	}
	before := c.devices.holders[key]
	delete(c.devices.holders, key)
	if first != nil {
		c.devices.holders[key] = first.id
	}
	if now := c.devices.holders[key]; now != before {
		c.reportPods([]string{before, now})
		c.reportNodesOf(claim)
	}
}

// canHold is false for a claim behind extended resources until that is allocated,
// since the pod's own requests are its demand.
func canHold(p *pod, claim *api.Claim) bool {
	if claim.Allocated {
		return p.job.Node != ""
	}
	return p.job.State == pending && claim.ForPod == ""
}

func comparePods(a, b *pod) int {
	return cmp.Or(a.job.Placed.Compare(b.job.Placed), a.job.Submitted.Compare(b.job.Submitted), strings.Compare(a.id, b.id))
}

// isEarly reports whether a live pod may hold devices that are yet to be listed or named. A
// run from before the opening counts with what its pod is first reported to hold.
func (c *cluster) isEarly(p *pod) bool {
	if len(p.claims) == 0 || slices.Contains(states.Terminal, p.job.State) {
		return false
	}
	unknown := func(key string) bool { return c.devices.claims.Get(key) == nil }
	return !c.devices.named || p.job.Node != "" && (!c.feeds.HasListed("slices") || slices.ContainsFunc(p.claims, unknown) && !c.feeds.HasListed("claims"))
}

// soon runs a handler a little later. No event says that a listing is over.
func (c *cluster) soon(handle func()) {
	time.AfterFunc(100*time.Millisecond, func() { c.feeds.Do(handle) })
}

func (c *cluster) postpone(p *pod) {
	if len(c.early) == 0 {
		c.soon(c.reportEarlyPods)
	}
	c.early[p.id] = true
}

func (c *cluster) reportEarlyPods() {
	ids := slices.Collect(maps.Keys(c.early))
	clear(c.early)
	c.reportPods(ids)
}

func (c *cluster) awaitsListings() (awaits bool) {
	c.feeds.Do(func() { awaits = len(c.early) > 0 || !c.devices.named })
	return awaits
}

// reportNodesOf reports the nodes of the claims' devices. A claim may be nil.
func (c *cluster) reportNodesOf(claims ...*api.Claim) {
	nodes := map[string]bool{}
	for _, claim := range claims {
		for i := 0; claim != nil && i < len(claim.Devices); i++ {
			if device := c.devices.published.Get(claim.Devices[i].String()); device != nil {
				nodes[device.Node] = true
			}
		}
	}
	c.reportNodes(nodes)
}

func (c *cluster) reportNodes(names map[string]bool) {
	for name := range names {
		c.reportNode(name)
	}
}

func (c *cluster) reportUncounted(name string) {
	c.feeds.ReportOnce("uncounted "+name, fmt.Sprintf(
		"some devices of %q are shared, partitioned or asked for without a number; they cannot be counted in whole devices, and are left out", name))
}
