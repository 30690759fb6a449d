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

	// Nodes is nil if no node of the cluster has the resource: it may be one
	// that only Kueue knows, or the nodes may be in another cluster.
	Nodes *FlavorNodes
}

// FlavorNodes is what the nodes that have a flavor's labels have of one resource.
type FlavorNodes struct {
	Usable   int64 // what schedulable nodes let pods request
	Unusable int64 // what is on other nodes, or broken
	Outside  int64 // the part of Usable that pods outside Kueue have taken
}

// flavors keeps the running totals of each flavor.
type flavors struct {
	objects map[string]*api.Flavor
	changes int // of objects, so far

	// These are by flavor, which need not have an object.
	quota, reserved, unplaced map[string]tally
	supply                    map[string]*supply

	nodes    map[string]*node
	anywhere tally // what all nodes have
}

// A supply is the totals of one flavor's nodes.
type supply struct{ usable, unusable, outside tally }

// A node exists as soon as a pod outside Kueue names it.
type node struct {
	site    *sites.Site // may be nil
	outside tally
	flavors []string
}

func newFlavors() *flavors {
	return &flavors{
		objects: map[string]*api.Flavor{}, quota: map[string]tally{}, reserved: map[string]tally{}, unplaced: map[string]tally{},
		supply: map[string]*supply{}, nodes: map[string]*node{}, anywhere: tally{},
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

// A share is what one workload adds to the totals.
type share struct{ reserved, unplaced []api.PodSet }

// countShare does nothing for a nil share.
func (f *flavors) countShare(s *share, sign int64) {
	if s == nil {
		return
	}
	for _, set := range s.reserved {
		count(f.reserved, sign, set.Amounts...)
	}
	for _, set := range s.unplaced {
		count(f.unplaced, sign, set.Amounts...)
	}
}

// set takes the object of a flavor, or nil if that is gone.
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
		s.outside.add(resource, min(taken, capacity), sign) // a pod keeps a device that breaks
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

// setNode takes nil for a node that is gone.
func (f *flavors) setNode(name string, now *sites.Site) {
	f.changeNode(name, func(n *node) {
		f.countAnywhere(n.site, -1)
		f.countAnywhere(now, +1)
		n.site, n.flavors = now, nil
		for flavor, object := range f.objects {
			if n.isOf(object) {
				n.flavors = append(n.flavors, flavor)
			}
		}
	})
}

func (f *flavors) countAnywhere(site *sites.Site, sign int64) {
	if site != nil {
		f.anywhere.addResources(site.Capacity, sign)
		f.anywhere.addResources(site.Unavailable, sign)
	}
}

// countOutside counts what a pod outside Kueue takes of a node.
func (f *flavors) countOutside(name string, taken instrument.Resources, sign int64) {
	f.changeNode(name, func(n *node) { n.outside.addResources(taken, sign) })
}

// snapshot has each resource that a flavor with an object has a quota of, in order.
func (f *flavors) snapshot() (all []Flavor) {
	for _, name := range slices.Sorted(maps.Keys(f.objects)) {
		for _, resource := range slices.Sorted(maps.Keys(f.quota[name])) {
			of := func(t tally) int64 { return t[resource].n }
			flavor := Flavor{Name: name, Resource: resource, Quota: of(f.quota[name]), Reserved: of(f.reserved[name]), Unplaced: of(f.unplaced[name])}
			if s := f.supply[name]; of(f.anywhere) > 0 {
				flavor.Nodes = &FlavorNodes{of(s.usable), of(s.unusable), of(s.outside)}
			}
			all = append(all, flavor)
		}
	}
	return all
}
