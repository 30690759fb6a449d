package kueue

import (
	"cmp"
	"reflect"
	"time"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A cluster joins workloads with their queues, and reports the result to the set.
// Its methods run as handlers of one Feeds, and so one at a time.
type cluster struct {
	jobs      *scheduler.Scheduler[string]
	userLabel string

	workloads     *join.Table[workload] // the live ones
	localQueues   *join.Table[*api.LocalQueue]
	clusterQueues map[string]*api.ClusterQueue
	cohorts       map[string]*api.Cohort
	tree          map[string]branch
}

// A workload is the latest form of one, with what its earlier forms have shown.
type workload struct {
	*api.Workload
	requeuedAt time.Time // zero during its first wait
}

func localQueueRef(key string) join.Ref    { return join.Ref{Kind: "local queue", Name: key} }
func clusterQueueRef(name string) join.Ref { return join.Ref{Kind: "cluster queue", Name: name} }

func (w workload) localQueueKey() string { return w.Namespace + "/" + w.LocalQueue }

func newCluster(jobs *scheduler.Scheduler[string], userLabel string) *cluster {
	return &cluster{
		jobs: jobs, userLabel: userLabel,
		workloads:     join.NewTable(func(w workload) []join.Ref { return []join.Ref{localQueueRef(w.localQueueKey())} }),
		localQueues:   join.NewTable(func(q *api.LocalQueue) []join.Ref { return []join.Ref{clusterQueueRef(q.ClusterQueue)} }),
		clusterQueues: map[string]*api.ClusterQueue{}, cohorts: map[string]*api.Cohort{},
	}
}

func (c *cluster) workloadChanged(old, now *api.Workload) {
	if now == nil {
		if old.Condition(isFinished).True {
			c.workloadChanged(nil, old)
		}
		c.workloads.Delete(old.ID())
		c.jobs.JobForgotten(old.ID(), deleted)
		return
	}
	before := c.workloads.Delete(now.ID())
	w := before.followedBy(now)
	if !now.Condition(isFinished).True {
		c.workloads.Put(now.ID(), w)
	}
	if before.Workload != nil && holdsQuota(before.Workload) && !holdsQuota(now) && !now.Condition(isFinished).True {
		job := c.job(w)
		job.Reason = evictionReason(now) // for the requeue; why it waits comes next
		c.jobs.JobObserved(now.ID(), job)
	}
	c.jobs.JobObserved(now.ID(), c.job(w))
}

// followedBy keeps the start of a wait, which a workload may no longer show when it is admitted.
func (w workload) followedBy(next *api.Workload) workload {
	since := later(w.requeuedAt, requeuedAt(next))
	if w.Workload != nil && isHeld(w.Workload) && !isHeld(next) && !w.Condition(isRequeued).False {
		since = time.Now() // it was deactivated while it waited, and its return has no time
	}
	return workload{next, since}
}

// job gives a workload without quota the queue that its LocalQueue names.
func (c *cluster) job(w workload) scheduler.Job[string] {
	job := readJob(w.Workload, c.userLabel)
	job.WaitingSince = w.requeuedAt
	local := c.localQueues.Get(w.localQueueKey())
	if local != nil {
		job.Queue = cmp.Or(job.Queue, local.ClusterQueue)
	}
	if job.State == pending {
		job.Reason = cmp.Or(queueTrouble(local, c.clusterQueues[job.Queue]), job.Reason)
	}
	return job
}

// queueTrouble says why these queues admit nothing, if that is so. Either may be nil.
func queueTrouble(local *api.LocalQueue, queue *api.ClusterQueue) string {
	switch {
	case local == nil || queue == nil:
		return "queue_missing"
	case local.Stopped || queue.Stopped:
		return "queue_stopped"
	case queue.Inactive:
		return "queue_inactive"
	}
	return ""
}

func (c *cluster) localQueueChanged(old, now *api.LocalQueue) {
	key := cmp.Or(now, old).Key()
	switch {
	case now == nil:
		c.localQueues.Delete(key)
	case reflect.DeepEqual(c.localQueues.Get(key), now): // its status changes with every workload
		return
	default:
		c.localQueues.Put(key, now)
	}
	c.reportWorkloads(key)
}

func (c *cluster) reportWorkloads(localQueue string) {
	for id, w := range c.workloads.Referring(localQueueRef(localQueue)) {
		c.jobs.JobObserved(id, c.job(w))
	}
}

func (c *cluster) clusterQueueChanged(old, now *api.ClusterQueue) {
	name := cmp.Or(now, old).Name
	before := c.clusterQueues[name]
	switch {
	case reflect.DeepEqual(before, now):
		return
	case now == nil:
		delete(c.clusterQueues, name)
		c.jobs.SetQueueQuota(name, scheduler.Quota{})
		c.jobs.SetQueueParent(name, "")
	default:
		c.clusterQueues[name] = now
		c.jobs.SetQueueQuota(name, readQuota(now, now.Quotas))
		c.jobs.SetQueueParent(name, queueOfCohort(now.Cohort))
	}
	c.reportFlavors(name, readFlavorQuotas(before), readFlavorQuotas(now))
	c.reportCohorts()
	for key := range c.localQueues.Referring(clusterQueueRef(name)) {
		c.reportWorkloads(key)
	}
}

func (c *cluster) reportFlavors(queue string, before, now map[string]scheduler.Quota) {
	for _, quotas := range []map[string]scheduler.Quota{now, before} {
		for flavor := range quotas {
			c.jobs.SetAccountQuota(scheduler.Account{Queue: queue, Pool: flavor}, now[flavor])
		}
	}
}
