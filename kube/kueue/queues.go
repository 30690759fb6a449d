package kueue

import (
	"cmp"
	"reflect"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// This file handles changes of queues, cohorts and flavors, and reports the workloads that they affect. A
// queue's status changes with every workload, so updates that change no field of package api are skipped.

func localQueueRef(key string) join.Ref    { return join.Ref{Kind: "local queue", Name: key} }
func clusterQueueRef(name string) join.Ref { return join.Ref{Kind: "cluster queue", Name: name} }
func flavorRef(name string) join.Ref       { return join.Ref{Kind: "flavor", Name: name} }

func flavorRefs(queue *api.ClusterQueue) (refs []join.Ref) {
	for _, q := range queue.Quotas {
		refs = append(refs, flavorRef(q.Flavor))
	}
	return refs
}

// queueReason returns why a LocalQueue admits nothing, or "" if it is working. local may be nil.
func (c *cluster) queueReason(local *api.LocalQueue) string {
	if local == nil {
		return queueMissing
	}
	switch queue := c.clusterQueues.Get(local.ClusterQueue); {
	case queue == nil && c.readsClusterQueues:
		return queueMissing
	case local.Stopped, queue != nil && queue.Stopped:
		return "queue_stopped"
	case queue == nil:
		return inactiveReasons[local.InactiveReason]
	case queue.Inactive:
		return queueInactive
	}
	return ""
}

const queueMissing, queueInactive = "queue_missing", "queue_inactive"

// inactiveReasons maps the reasons of an inactive LocalQueue to exported reasons, for when ClusterQueues are
// not read.
var inactiveReasons = map[string]string{"ClusterQueueDoesNotExist": queueMissing, "ClusterQueueIsInactive": queueInactive}

func (c *cluster) localQueueChanged(old, now *api.LocalQueue) {
	key := cmp.Or(now, old).Key()
	switch {
	case now == nil:
		c.localQueues.Delete(key)
	case reflect.DeepEqual(c.localQueues.Get(key), now):
		return
	default:
		c.localQueues.Put(key, now)
	}
	c.reportReferring(localQueueRef(key))
}

func (c *cluster) clusterQueueChanged(old, now *api.ClusterQueue) {
	name := cmp.Or(now, old).Name
	before := c.clusterQueues.Get(name)
	switch {
	case reflect.DeepEqual(before, now):
		return
	case now == nil:
		c.clusterQueues.Delete(name)
		c.jobs.SetQueueQuota(name, scheduler.Quota{})
		c.jobs.SetQueueParent(name, "")
	default:
		c.clusterQueues.Put(name, now)
		c.jobs.SetQueueQuota(name, readQuota(now, now.Quotas))
		c.jobs.SetQueueParent(name, queueOfCohort(now.Cohort))
		c.cohorts.count(now.Cohort, nominal(now.Quotas), +1)
		c.flavors.countQuotas(now.Quotas, +1)
	}
	if before != nil {
		c.cohorts.count(before.Cohort, nominal(before.Quotas), -1)
		c.flavors.countQuotas(before.Quotas, -1)
	}
	c.reportAccountQuotas(name, readFlavorQuotas(before), readFlavorQuotas(now))
	c.reportWorkloadsOf(name)
}

func (c *cluster) reportAccountQuotas(queue string, before, now map[string]scheduler.Quota) {
	for _, quotas := range []map[string]scheduler.Quota{now, before} {
		for flavor := range quotas {
			c.jobs.SetAccountQuota(scheduler.Account{Queue: queue, Pool: flavor}, now[flavor])
		}
	}
}

func (c *cluster) reportWorkloadsOf(clusterQueue string) {
	for key := range c.localQueues.Referring(clusterQueueRef(clusterQueue)) {
		c.reportReferring(localQueueRef(key))
	}
}

func (c *cluster) cohortChanged(old, now *api.Cohort) {
	name := cmp.Or(now, old).Name
	before := c.cohorts.objects[name]
	if reflect.DeepEqual(before, now) {
		return
	}
	c.cohorts.set(name, now)
	if now != nil {
		c.flavors.countQuotas(now.Quotas, +1)
	}
	if before != nil {
		c.flavors.countQuotas(before.Quotas, -1)
	}
}

func (c *cluster) flavorChanged(old, now *api.Flavor) {
	name := cmp.Or(now, old).Name
	if reflect.DeepEqual(c.flavors.objects[name], now) {
		return
	}
	c.flavors.set(name, now)
	for queue := range c.clusterQueues.Referring(flavorRef(name)) {
		c.reportWorkloadsOf(queue)
	}
}
