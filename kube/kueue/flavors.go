package kueue

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
)

// A Flavor is a ResourceFlavor's quota of one resource, beside what the flavor's
// nodes have. CPU is in millicores, and memory in bytes.
type Flavor struct {
	Name, Resource string

	Quota    int64 // the nominal quotas of all ClusterQueues and cohorts
	Reserved int64 // by workloads
	Unplaced int64 // the part of Reserved that is for pods that have found no node; 0 without [kube.WithKueue]

	// Nodes is nil if no node of the cluster has the resource. The resource may exist only in Kueue, or the nodes
	// may be in another cluster.
	Nodes *FlavorNodes
}

// FlavorNodes is the amount of one resource on the nodes with a flavor's labels.
type FlavorNodes struct {
	Usable   int64 // what schedulable nodes let pods request
	Unusable int64 // what is on unschedulable nodes, or broken
	Outside  int64 // the part of Usable that pods outside Kueue have taken
}

// flavors keeps the running totals of each flavor.
type flavors struct {
	objects map[string]*api.Flavor
	changes int // counts the changes of objects, to invalidate each fit

	// These totals are by flavor name. Only supply needs the flavor to have an object.
	quota, reserved, unplaced map[string]tally
	supply                    map[string]*supply

	nodes    map[string]*node
	allNodes tally // the resources of all nodes
}

// A supply is the totals of one flavor's nodes.
type supply struct{ usable, unusable, outside tally }

// A node holds what the flavors need of a node. It exists as soon as a pod outside Kueue names it.
type node struct {
	site    *sites.Site // nil until the node is seen
	outside tally       // what pods outside Kueue use
	flavors []string
}

func newFlavors() *flavors {
	return &flavors{
		objects: map[string]*api.Flavor{}, quota: map[string]tally{}, reserved: map[string]tally{}, unplaced: map[string]tally{},
		supply: map[string]*supply{}, nodes: map[string]*node{}, allNodes: tally{},
	}
}

func count(byFlavor map[string]tally, sign int64, all ...api.Amount) {
	for _, a := range all {
		if byFlavor[a.Flavor] == nil {
			byFlavor[a.Flavor] = tally{}
		}
		if byFlavor[a.Flavor].add(a.Resource, a.N, sign); len(byFlavor[a.Flavor]) == 0 {
			delete(byFlavor, a.Flavor)
		}
	}
}

func (f *flavors) countQuotas(quotas []api.Quota, sign int64) {
	for _, q := range quotas {
		count(f.quota, sign, q.Amount)
	}
}

// A reservation is what one workload adds to the flavors' totals.
type reservation struct{ reserved, unplaced []api.PodSet }

func (f *flavors) countReservation(r *reservation, sign int64) {
	if r == nil {
		return
	}
	for _, set := range r.reserved {
		count(f.reserved, sign, set.Amounts...)
	}
	for _, set := range r.unplaced {
		count(f.unplaced, sign, set.Amounts...)
	}
}

// set stores the object of a flavor, or removes it if now is nil.
func (f *flavors) set(name string, now *api.Flavor) {
	f.changes++
	delete(f.objects, name)
	delete(f.supply, name)
	if now != nil {
		f.objects[name], f.supply[name] = now, &supply{tally{}, tally{}, tally{}}
	}
	for _, n := range f.nodes {
		n.flavors = slices.DeleteFunc(n.flavors, func(flavor string) bool { return flavor == name })
		if now != nil && n.isOf(now) {
			n.flavors = append(n.flavors, name)
			f.supply[name].count(n, +1)
		}
	}
}

func (n *node) isOf(flavor *api.Flavor) bool {
	return n.site != nil && labels.ValidatedSetSelector(flavor.NodeLabels).Matches(labels.Set(n.site.Traits.Labels))
}

func (s *supply) count(n *node, sign int64) {
	s.unusable.addResources(n.site.Unavailable, sign)
	if n.site.Unschedulable {
		s.unusable.addResources(n.site.Capacity, sign)
		return
	}
	s.usable.addResources(n.site.Capacity, sign)
	for resource, capacity := range named(n.site.Capacity) {
		taken := n.outside[resource].n + n.site.Allocated.Custom[resource]
		s.outside.add(resource, min(taken, capacity), sign) // use can exceed capacity, since a pod keeps a device that breaks
	}
}

// changeNode takes a node out of its flavors' totals, changes it, and puts it back.
func (f *flavors) changeNode(name string, change func(*node)) {
	n := f.nodes[name]
	if n == nil {
		n = &node{outside: tally{}}
		f.nodes[name] = n
	}
	for _, flavor := range n.flavors {
		f.supply[flavor].count(n, -1)
	}
	change(n)
	for _, flavor := range n.flavors {
		f.supply[flavor].count(n, +1)
	}
	if n.site == nil && len(n.outside) == 0 {
		delete(f.nodes, name)
	}
}

// setNode stores a node, or removes it if now is nil.
func (f *flavors) setNode(name string, now *sites.Site) {
	f.changeNode(name, func(n *node) {
		f.countAllNodes(n.site, -1)
		f.countAllNodes(now, +1)
		n.site, n.flavors = now, nil
		for flavor, object := range f.objects {
			if n.isOf(object) {
				n.flavors = append(n.flavors, flavor)
			}
		}
	})
}

func (f *flavors) countAllNodes(site *sites.Site, sign int64) {
	if site != nil {
		f.allNodes.addResources(site.Capacity, sign)
		f.allNodes.addResources(site.Unavailable, sign)
	}
}

// countOutside counts what a pod outside Kueue takes of a node.
func (f *flavors) countOutside(name string, taken instrument.Resources, sign int64) {
	f.changeNode(name, func(n *node) { n.outside.addResources(taken, sign) })
}

// snapshot returns, in order, each resource with a quota in each flavor that has an object.
func (f *flavors) snapshot() (all []Flavor) {
	for _, name := range slices.Sorted(maps.Keys(f.objects)) {
		for _, resource := range slices.Sorted(maps.Keys(f.quota[name])) {
			of := func(t tally) int64 { return t[resource].n }
			flavor := Flavor{Name: name, Resource: resource, Quota: of(f.quota[name]), Reserved: of(f.reserved[name]), Unplaced: of(f.unplaced[name])}
			if s := f.supply[name]; of(f.allNodes) > 0 {
				flavor.Nodes = &FlavorNodes{of(s.usable), of(s.unusable), of(s.outside)}
			}
			all = append(all, flavor)
		}
	}
	return all
}
