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

// This file handles changes of slices, claims and taint rules, and reports the pods and nodes that they
// affect.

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
			c.feeds.ReportOnce("nodeless "+device.Driver, fmt.Sprintf("some devices of %q are not tied to one node, so they are in no pool's capacity", device.Driver))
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

// assignClaim chooses the one pod that a claim counts for, since several pods may share it. For an allocated
// claim that is the pod that was placed first, and otherwise the oldest pending pod.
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

// canHold reports whether a claim may count for a pod. An unallocated claim that backs extended resources
// counts for no pod, since the pod's requests already show that demand.
func canHold(p *pod, claim *api.Claim) bool {
	if claim.Allocated {
		return p.job.Node != ""
	}
	return p.job.State == pending && claim.ForPod == ""
}

func comparePods(a, b *pod) int {
	return cmp.Or(a.job.Placed.Compare(b.job.Placed), a.job.Submitted.Compare(b.job.Submitted), strings.Compare(a.id, b.id))
}

// awaitsDevices reports whether a live pod may use devices that are not yet listed or named. Its first report
// must wait, since a run that began before the set was opened is booked with the resources of that report.
func (c *cluster) awaitsDevices(p *pod) bool {
	if len(p.claims) == 0 || slices.Contains(states.Terminal, p.job.State) {
		return false
	}
	unknown := func(key string) bool { return c.devices.claims.Get(key) == nil }
	return !c.devices.named || p.job.Node != "" && (!c.feeds.HasListed("slices") || slices.ContainsFunc(p.claims, unknown) && !c.feeds.HasListed("claims"))
}

// retryLater runs a handler after a short delay. An informer sends no event at the end of its listing, so
// callers poll.
func (c *cluster) retryLater(handle func()) {
	time.AfterFunc(100*time.Millisecond, func() { c.feeds.Do(handle) })
}

func (c *cluster) postpone(p *pod) {
	if len(c.postponed) == 0 {
		c.retryLater(c.reportPostponed)
	}
	c.postponed[p.id] = true
}

func (c *cluster) reportPostponed() {
	ids := slices.Collect(maps.Keys(c.postponed))
	clear(c.postponed)
	c.reportPods(ids)
}

func (c *cluster) awaitsListings() (awaits bool) {
	c.feeds.Do(func() { awaits = len(c.postponed) > 0 || !c.devices.named })
	return awaits
}

// reportNodesOf reports the nodes of the claims' devices. It skips nil claims.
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
