package kube

import (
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
}

func poolRef(pool string) join.Ref       { return join.Ref{Kind: "pool", Name: pool} }
func deviceRef(id api.DeviceID) join.Ref { return join.Ref{Kind: "device", Name: id.String()} }
func claimRef(key string) join.Ref       { return join.Ref{Kind: "claim", Name: key} }

func newDevices() *devices {
	return &devices{
		slices: join.NewTable(func(s *api.Slice) []join.Ref { return []join.Ref{poolRef(s.Pool)} }),
		published: join.NewTable(func(d *api.Device) []join.Ref {
			return []join.Ref{poolRef(d.Driver + "/" + d.Pool), nodeRef(d.Node)}
		}),
		claims: join.NewTable(func(c *api.Claim) (refs []join.Ref) {
			for _, id := range c.Devices {
				refs = append(refs, deviceRef(id))
			}
			return refs
		}),
		holders: map[string]string{},
	}
}

// keyOf returns the key by which pods find a claim. One that backs extended
// resources goes by its pod, whose status names it only in later releases of the API.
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

// addToNode adds the devices of a node, and the use of those that count for no pod.
func (d *devices) addToNode(n *scheduler.Node, name string) {
	n.Capacity, n.Unavailable = n.Capacity.Clone(), n.Unavailable.Clone()
	for _, device := range d.published.Referring(nodeRef(name)) {
		switch {
		case device.Divided:
		case device.Tainted:
			amounts.AddCustom(&n.Unavailable, device.Driver, 1)
		default:
			amounts.AddCustom(&n.Capacity, device.Driver, 1)
			if d.isTakenWithoutHolder(device) {
				amounts.AddCustom(&n.Allocated, device.Driver, 1)
			}
		}
	}
}

func (d *devices) isTakenWithoutHolder(device *api.Device) bool {
	taken := false
	for key := range d.claims.Referring(deviceRef(device.DeviceID)) {
		if d.holders[key] != "" {
			return false
		}
		taken = true
	}
	return taken
}

// addToJob adds the claims that count for a pod. n is its node, or nil.
func (d *devices) addToJob(job *scheduler.Job[string], p *pod, n *node) {
	var elsewhere instrument.Resources
	for _, key := range p.claims {
		claim := d.claims.Get(key)
		if claim == nil || d.holders[key] != p.id {
			continue
		}
		job.Resources = job.Resources.Clone()
		if claim.ForPod != "" {
			maps.DeleteFunc(job.Resources.Custom, func(name string, _ int64) bool { return isBackedByClaim(name, p, n) })
		}
		amounts.Add(&job.Resources, instrument.Resources{Custom: claim.Demand})
		for _, id := range claim.Devices {
			switch device := d.published.Get(id.String()); {
			case device != nil && device.Divided:
			case device != nil && !device.Tainted && device.Node == job.Node:
				amounts.AddCustom(&job.Resources, id.Driver, 1)
			default: // it is not in the node's capacity, so it takes none of that
				amounts.AddCustom(&elsewhere, id.Driver, 1)
			}
		}
	}
	if elsewhere.Custom != nil {
		job.Placements = []scheduler.Placement{{Node: job.Node, Pool: job.Pool, Resources: job.Resources}, {Pool: job.Pool, Resources: elsewhere}}
	}
}

// isBackedByClaim follows kube-scheduler, which turns to a claim for the extended
// resources that the node has none of.
func isBackedByClaim(resource string, p *pod, n *node) bool {
	return isExtended(resource) && p.job.Resources.Custom[resource] > 0 && (n == nil || n.Capacity.Custom[resource] == 0)
}
