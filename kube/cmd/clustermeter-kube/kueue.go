package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/kube/kueue"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A kueueReport is one reading of Kueue.
type kueueReport struct {
	Queues   []clusterQueue `json:"queues"`
	Quotas   []flavorQuota  `json:"quotas,omitempty"`
	Oldest   []job          `json:"oldest,omitempty"`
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

// kueueReport returns nil for a nil Watcher.
func (c *cluster) kueueReport(w *kueue.Watcher) *kueueReport {
	if w == nil {
		return nil
	}
	s := w.Scheduler().Snapshot()
	r := &kueueReport{Queues: []clusterQueue{}, Oldest: c.oldest(w.Scheduler(), c.workloadNames), Accounts: c.accountsOf(s)}
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		if q := s.Queues[name]; c.shows(name) && sum(q.Jobs) > 0 {
			r.Queues = append(r.Queues, clusterQueue{name, q.Jobs, newBacklog(&q, q.Jobs["pending"]), newQuantities(q.Allocated)})
		}
	}
	if c.namespace == "" && c.selector == nil { // else the quota that others use would look free
		r.Quotas = slices.DeleteFunc(flavorQuotas(s), func(q flavorQuota) bool { return !c.shows(q.Queue) })
	}
	return r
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
