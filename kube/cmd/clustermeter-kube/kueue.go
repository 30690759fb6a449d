package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/kueue"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A kueueReport is one reading of Kueue.
type kueueReport struct {
	Queues   []clusterQueue `json:"queues"`
	Quotas   []flavorQuota  `json:"quotas,omitempty"`
	Flavors  []flavor       `json:"flavors,omitempty"`
	Oldest   []job          `json:"oldest,omitempty"`
	Stalled  []job          `json:"stalled,omitempty"`
	Accounts []account      `json:"accounts,omitempty"`
}

type clusterQueue struct {
	Name      string           `json:"name"`      // empty for the workloads whose LocalQueue is missing
	Workloads map[string]int64 `json:"workloads"` // by state
	backlog
	Allocated quantities `json:"allocated"`
}

// A flavorQuota is that of a ClusterQueue for one flavor, or that of a cohort for all.
type flavorQuota struct {
	Queue      string     `json:"queue"`
	Flavor     string     `json:"flavor"`
	Allocated  quantities `json:"allocated"`
	Guaranteed quantities `json:"guaranteed"`
	Limit      quantities `json:"limit"`
}

// A flavor is the quotas of all ClusterQueues and cohorts for one flavor, beside its nodes.
// The last three have only the resources that some node of the cluster has.
type flavor struct {
	Name     string     `json:"name"`
	Quota    quantities `json:"quota"`
	Reserved quantities `json:"reserved"`
	Unplaced quantities `json:"unplaced"`
	Usable   quantities `json:"usable"`
	Unusable quantities `json:"unusable"`
	Outside  quantities `json:"outside"`
}

func (c *cluster) watchKueue(reg *instrument.Registry) (*kueue.Watcher, error) {
	var options []kueue.Option
	if c.userLabel != "" {
		options = append(options, kueue.WithUserLabel(c.userLabel))
	}
	if c.projectLabel != "" {
		options = append(options, kueue.WithProjectLabel(c.projectLabel))
	}
	return kueue.Watch(reg, kueue.Informers{
		Workloads: c.workloads, LocalQueues: c.localQueues,
		ClusterQueues: informerOf(c.clusterQueues), Cohorts: informerOf(c.cohorts), ResourceFlavors: informerOf(c.flavors),
	}, options...)
}

// noteUncopiedLabel says so if there are workloads, and none has a label that a flag names.
func (c *cluster) noteUncopiedLabel(label, outcome string) {
	none := false
	for w := range cached[*api.Workload](c.workloads) {
		if label == "" || w.Label(label) != "" {
			return
		}
		none = true
	}
	if none {
		c.note("no workload or pod template has the label %s, so %s; add it to integrations.labelKeysToCopy in Kueue's configuration", label, outcome)
	}
}

// kueueReport returns nil for a nil Watcher.
func (c *cluster) kueueReport(w *kueue.Watcher) *kueueReport {
	if w == nil {
		return nil
	}
	s := w.Scheduler().Snapshot()
	r := &kueueReport{
		Queues: []clusterQueue{}, Oldest: c.oldest(w.Scheduler(), c.workloadNames), Stalled: c.stalled(w.Scheduler(), c.workloadNames), Accounts: c.accountsOf(s),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		if q := s.Queues[name]; c.shows(name) && sum(q.Jobs) > 0 {
			r.Queues = append(r.Queues, clusterQueue{name, q.Jobs, newBacklog(&q, q.Jobs["pending"]), newQuantities(q.Allocated)})
		}
	}
	if c.clusterQueues != nil && c.namespace == "" && c.selector == nil { // else the quota that others use would look free
		r.Quotas = slices.DeleteFunc(flavorQuotas(s), func(q flavorQuota) bool { return !c.shows(q.Queue) })
		r.Flavors = slices.DeleteFunc(flavorsOf(w.Flavors()), func(f flavor) bool {
			return c.queue != "" && !slices.ContainsFunc(r.Quotas, func(q flavorQuota) bool { return q.Flavor == f.Name })
		})
	}
	return r
}

func flavorsOf(resources []kueue.Flavor) (all []flavor) {
	for i, r := range resources {
		if i == 0 || r.Name != resources[i-1].Name {
			all = append(all, flavor{r.Name, quantities{}, quantities{}, quantities{}, quantities{}, quantities{}, quantities{}})
		}
		set := func(q quantities, n int64) {
			if q[r.Resource] = float64(n); r.Resource == cpu {
				q[cpu] /= 1000
			}
		}
		f := all[len(all)-1]
		set(f.Quota, r.Quota)
		set(f.Reserved, r.Reserved)
		set(f.Unplaced, r.Unplaced)
		if r.Nodes != nil {
			set(f.Usable, r.Nodes.Usable)
			set(f.Unusable, r.Nodes.Unusable)
			set(f.Outside, r.Nodes.Outside)
		}
	}
	return all
}

func flavorQuotas(s scheduler.Snapshot) (all []flavorQuota) {
	byFlavor := map[scheduler.Account]flavorQuota{}
	for key, a := range s.Accounts {
		flavor := scheduler.Account{Queue: key.Queue, Pool: key.Pool}
		q, seen := byFlavor[flavor]
		if !seen {
			quota := s.Accounts[flavor].Quota
			q = flavorQuota{key.Queue, key.Pool, quantities{}, newQuantities(quota.Guaranteed), limits(quota)}
			byFlavor[flavor] = q
		}
		for resource, n := range newQuantities(a.Allocated) {
			q.Allocated[resource] += n
		}
	}
	for _, q := range byFlavor {
		if len(q.Allocated)+len(q.Guaranteed)+len(q.Limit) > 0 {
			all = append(all, q)
		}
	}
	slices.SortFunc(all, func(a, b flavorQuota) int {
		return cmp.Or(strings.Compare(a.Queue, b.Queue), strings.Compare(a.Flavor, b.Flavor))
	})
	for _, name := range slices.Sorted(maps.Keys(s.Parents)) {
		p := s.Parents[name]
		all = append(all, flavorQuota{name, "", newQuantities(p.Allocated), newQuantities(p.Guaranteed), quantities{}})
	}
	return all
}
