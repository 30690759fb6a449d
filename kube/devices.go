package kube

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// devices holds the devices that drivers publish and the claims on them, and adds both to jobs and nodes. A
// claim counts for one pod, its holder. A claim without a holder counts only as use of its devices' nodes.
type devices struct {
	slices    *join.Table[*api.Slice]
	published *join.Table[*api.Device] // the devices of each pool's latest generation
	claims    *join.Table[*api.Claim]
	holders   map[string]string // the id of the pod that each claim counts for
	pods      *join.Table[*pod]
	rules     *join.Table[*api.TaintRule] // only the rules that keep pods off devices
	classes   classes
	named     bool // the classes are listed; until then no device counts
}

func poolRef(pool string) join.Ref       { return join.Ref{Kind: "pool", Name: pool} }
func deviceRef(id api.DeviceID) join.Ref { return join.Ref{Kind: "device", Name: id.String()} }
func cardRef(card string) join.Ref       { return join.Ref{Kind: "card", Name: card} }
func claimRef(key string) join.Ref       { return join.Ref{Kind: "claim", Name: key} }

// anyPool is the ref of a taint rule that names no driver or no pool.
var anyPool = poolRef("")

func poolOf(id api.DeviceID) join.Ref {
	if id.Driver == "" || id.Pool == "" {
		return anyPool
	}
	return poolRef(id.Driver + "/" + id.Pool)
}

func newDevices(pods *join.Table[*pod]) *devices {
	return &devices{
		slices: join.NewTable(func(s *api.Slice) []join.Ref { return []join.Ref{poolRef(s.Pool)} }),
		published: join.NewTable(func(d *api.Device) []join.Ref {
			return []join.Ref{poolRef(d.Driver + "/" + d.Pool), nodeRef(d.Node), cardRef(d.Card)}
		}),
		claims: join.NewTable(func(c *api.Claim) (refs []join.Ref) {
			for _, held := range c.Devices {
				refs = append(refs, deviceRef(held.DeviceID))
			}
			return refs
		}),
		rules:   join.NewTable(func(r *api.TaintRule) []join.Ref { return []join.Ref{poolOf(r.Selects)} }),
		holders: map[string]string{}, pods: pods, classes: classes{byName: map[string]*api.Class{}},
	}
}

// keyOf returns the key by which pods find a claim. A claim that backs extended resources has its pod's id as
// the key, since the pod's status names the claim only after it is allocated.
func keyOf(c *api.Claim) string {
	if c.ForPod != "" {
		return c.ForPod
	}
	return c.Key()
}

// claimsOf returns the keys of the claims that a pod has, or may get.
func claimsOf(pod *corev1.Pod, requests instrument.Resources) (keys []string) {
	add := func(name *string) {
		if name != nil {
			keys = append(keys, pod.Namespace+"/"+*name)
		}
	}
	for _, c := range pod.Spec.ResourceClaims {
		add(c.ResourceClaimName)
	}
	for _, c := range pod.Status.ResourceClaimStatuses { // claims made from templates
		add(c.ResourceClaimName)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(requests.Custom)), isExtended) {
		keys = append(keys, idOf(pod))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// republish updates the devices of a pool from its slices, and returns both the old and the new devices.
func (d *devices) republish(pool string) (changed []*api.Device) {
	for id, device := range d.published.Referring(poolRef(pool)) {
		changed = append(changed, device)
		d.published.Delete(id)
	}
	var latest int64
	for _, s := range d.slices.Referring(poolRef(pool)) {
		latest = max(latest, s.Generation)
	}
	for _, s := range d.slices.Referring(poolRef(pool)) {
		for i := 0; s.Generation == latest && i < len(s.Devices); i++ {
			changed = append(changed, &s.Devices[i])
			d.published.Put(s.Devices[i].String(), &s.Devices[i])
		}
	}
	return changed
}

// selectedBy returns all devices of each card that a rule taints. The rule may be nil.
func (d *devices) selectedBy(rule *api.TaintRule) (selected []*api.Device) {
	if rule == nil {
		return nil
	}
	candidates := d.published.All()
	if pool := poolOf(rule.Selects); pool != anyPool {
		candidates = d.published.Referring(pool)
	}
	for _, device := range candidates {
		if rule.Matches(device.DeviceID) && device.Form == api.Whole {
			for _, other := range d.published.Referring(cardRef(device.Card)) {
				selected = append(selected, other)
			}
		}
	}
	return selected
}

func (d *devices) isTainted(device *api.Device) bool {
	for _, ref := range []join.Ref{poolOf(device.DeviceID), anyPool} {
		for _, rule := range d.rules.Referring(ref) {
			if rule.Matches(device.DeviceID) {
				return true
			}
		}
	}
	return device.Tainted
}

// A card is one unit of capacity, which a driver may publish as several whole devices.
type card struct {
	first    *api.Device // the whole device whose name sorts first
	resource string
	tainted  bool
}

// cardOf returns the card of a device, whose Form must be Whole.
func (d *devices) cardOf(device *api.Device) card {
	c := card{first: device}
	for _, other := range d.published.Referring(cardRef(device.Card)) {
		if other.Form == api.Whole {
			c.tainted = c.tainted || d.isTainted(other)
			if other.Name < c.first.Name {
				c.first = other
			}
		}
	}
	c.resource = d.classes.ofDevice(c.first)
	return c
}

// addToNode adds a node's devices to its capacity. It adds to Allocated the devices that are claimed but count
// for no pod.
func (d *devices) addToNode(n *scheduler.Node, name string) {
	n.Capacity, n.Unavailable = n.Capacity.Clone(), n.Unavailable.Clone()
	for _, device := range d.published.Referring(nodeRef(name)) {
		if device.Form != api.Whole || !d.named {
			continue
		}
		switch c := d.cardOf(device); {
		case c.first != device:
		case c.tainted:
			amounts.AddCustom(&n.Unavailable, c.resource, 1)
		default:
			amounts.AddCustom(&n.Capacity, c.resource, 1)
			if d.isTakenWithoutHolder(c) {
				amounts.AddCustom(&n.Allocated, c.resource, 1)
			}
		}
	}
}

// isTakenWithoutHolder reports whether any device of a card is claimed, while no pod holds the card under its
// resource name.
func (d *devices) isTakenWithoutHolder(c card) (taken bool) {
	for _, device := range d.published.Referring(cardRef(c.first.Card)) {
		for key, claim := range d.claims.Referring(deviceRef(device.DeviceID)) {
			if p := d.pods.Get(d.holders[key]); p != nil && device.Form == api.Whole && d.holdsAs(p, claim, c.resource) {
				return false
			}
			taken = true
		}
	}
	return taken
}

// holdsAs reports whether a claim's device counts for a pod under the given resource name. It does not if the
// claim backs an extended resource of another name: the pod then holds what it requested, as its quota also
// counts it.
func (d *devices) holdsAs(p *pod, claim *api.Claim, resource string) bool {
	return claim.ForPod == "" || d.classes.resolve(p.job.Resources).Custom[resource] > 0
}

// locate returns the resource name of a claim's device, and the node whose capacity includes the device.
// resource is "" if the device is not counted, and node is "" if it is in no node's capacity.
func (d *devices) locate(held api.ClaimedDevice) (resource, node string) {
	device := d.published.Get(held.String())
	switch {
	case device == nil:
		resource, _ = d.classes.ofClass(held.Class)
		return cmp.Or(resource, held.Driver), ""
	case device.Form == api.Divided:
		return "", ""
	case device.Form == api.Partition:
		return d.classes.ofDevice(device), ""
	}
	c := d.cardOf(device)
	if c.tainted {
		return c.resource, ""
	}
	return c.resource, device.Node
}

// requestsWithoutDevices returns a pod's requests, less the extended resources that a claim's devices provide.
func (d *devices) requestsWithoutDevices(p *pod) instrument.Resources {
	requests := d.classes.resolve(p.job.Resources)
	if claim := d.claims.Get(p.id); claim != nil && p.job.Node != "" {
		for _, held := range claim.Devices {
			resource, _ := d.locate(held)
			delete(requests.Custom, resource)
		}
	}
	return requests
}

// addToJob adds the claims that count for a pod.
func (d *devices) addToJob(job *scheduler.Job[string], p *pod) {
	if len(p.claims) == 0 {
		return
	}
	job.Resources = d.requestsWithoutDevices(p)
	var elsewhere instrument.Resources
	for _, key := range p.claims {
		claim := d.claims.Get(key)
		if claim == nil || d.holders[key] != p.id {
			continue
		}
		for class, n := range claim.Demand {
			resource, _ := d.classes.ofClass(class)
			amounts.AddCustom(&job.Resources, cmp.Or(resource, class), n)
		}
		for _, held := range claim.Devices {
			switch resource, node := d.locate(held); {
			case resource == "" || !d.holdsAs(p, claim, resource):
			case node == job.Node:
				amounts.AddCustom(&job.Resources, resource, 1)
			default: // the device is not in the node's capacity, so it must not use up any
				amounts.AddCustom(&elsewhere, resource, 1)
			}
		}
	}
	if elsewhere.Custom != nil {
		job.Placements = []scheduler.Placement{{Node: job.Node, Pool: job.Pool, Resources: job.Resources}, {Pool: job.Pool, Resources: elsewhere}}
	}
}
