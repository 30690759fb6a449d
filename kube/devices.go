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

// devices holds what drivers publish and what claims take of it, and adds that to
// jobs and nodes. Each claim counts for one pod, or else only for its devices' nodes.
type devices struct {
	slices    *join.Table[*api.Slice]
	published *join.Table[*api.Device] // by the latest generation of each pool
	claims    *join.Table[*api.Claim]
	holders   map[string]string // the id of the pod that each claim counts for
	pods      *join.Table[*pod]
	rules     *join.Table[*api.TaintRule] // those that keep pods off
	classes   classes
	named     bool // the classes are listed; until then no device counts
}

func poolRef(pool string) join.Ref       { return join.Ref{Kind: "pool", Name: pool} }
func deviceRef(id api.DeviceID) join.Ref { return join.Ref{Kind: "device", Name: id.String()} }
func cardRef(card string) join.Ref       { return join.Ref{Kind: "card", Name: card} }
func claimRef(key string) join.Ref       { return join.Ref{Kind: "claim", Name: key} }

// anyPool is for a taint rule that names no driver or no pool.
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

// keyOf returns the key by which pods find a claim. One that backs extended
// resources goes by its pod, whose status names it only after the claim is allocated.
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
	for _, c := range pod.Status.ResourceClaimStatuses { // those made from templates
		add(c.ResourceClaimName)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(requests.Custom)), isExtended) {
		keys = append(keys, idOf(pod))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// republish brings the devices of a pool up to date, and returns the old and the new.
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

// selectedBy returns the devices whose figures a rule, which may be nil, bears on: all of
// each card that it taints.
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
	first    *api.Device // by name
	resource string
	tainted  bool
}

// cardOf takes a whole device.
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

// addToNode adds the devices of a node, and the use of those that count for no pod.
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

// isTakenWithoutHolder reports whether claims have some of a card, and no pod holds it
// under the card's name.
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

// holdsAs is false for a device that backs an extended resource of another name. The pod
// then goes on holding what it asked for, which is also what its quota counts.
func (d *devices) holdsAs(p *pod, claim *api.Claim, resource string) bool {
	return claim.ForPod == "" || d.classes.resolve(p.job.Resources).Custom[resource] > 0
}

// locate returns the resource that a claim's device is, or "" if it is not counted, and the
// node in whose capacity it is, or "".
func (d *devices) locate(held api.Held) (resource, node string) {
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

// besideDevices returns a pod's requests without those that the devices of a claim stand for.
func (d *devices) besideDevices(p *pod) instrument.Resources {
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
	job.Resources = d.besideDevices(p)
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
			default: // it is not in the node's capacity, so it takes none of that
				amounts.AddCustom(&elsewhere, resource, 1)
			}
		}
	}
	if elsewhere.Custom != nil {
		job.Placements = []scheduler.Placement{{Node: job.Node, Pool: job.Pool, Resources: job.Resources}, {Pool: job.Pool, Resources: elsewhere}}
	}
}
