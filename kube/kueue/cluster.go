package kueue

import (
	"cmp"
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A cluster joins workloads with their queues, relatives and pods, and reports the result
// to the set. Its methods run as handlers of one Feeds, and so one at a time.
type cluster struct {
	config
	jobs               *scheduler.Scheduler[string]
	readsClusterQueues bool

	workloads     *join.Table[*workload] // the live ones, by key
	localQueues   *join.Table[*api.LocalQueue]
	clusterQueues *join.Table[*api.ClusterQueue]
	cohorts       *cohorts
	flavors       *flavors
	backlog       *backlog
	pods          *pods
}

func newCluster(config config, jobs *scheduler.Scheduler[string], readsClusterQueues bool) *cluster {
	flavors := newFlavors()
	return &cluster{
		config: config, jobs: jobs, readsClusterQueues: readsClusterQueues,
		workloads:     join.NewTable((*workload).refs),
		localQueues:   join.NewTable(func(q *api.LocalQueue) []join.Ref { return []join.Ref{clusterQueueRef(q.ClusterQueue)} }),
		clusterQueues: join.NewTable(flavorRefs),
		cohorts:       &cohorts{jobs, map[string]*api.Cohort{}, map[string]*branch{}},
		flavors:       flavors, backlog: newBacklog(flavors), pods: newPods(),
	}
}

// A workload is the latest version of a Workload object, with what is remembered from earlier versions.
type workload struct {
	*api.Workload
	key         string
	history     *history     // nil during its first wait and its first run
	place       place        // zero unless it is pending
	reservation *reservation // nil without quota
}

func (w *workload) localQueueKey() string { return w.Namespace + "/" + w.LocalQueue }

// refs returns what a workload's figures depend on.
func (w *workload) refs() []join.Ref {
	refs := append(relativeRefs(w.Family()), localQueueRef(w.localQueueKey()))
	if holdsQuota(w.Workload) || w.Condition(isEvicted).True {
		refs = append(refs, podRefs(w.Workload)...)
	}
	return refs
}

func (c *cluster) workloadChanged(old, now *api.Workload) {
	if now != nil {
		c.setWorkload(now)
		return
	}
	if old.Condition(isFinished).True {
		c.setWorkload(old)
	}
	if w := c.workloads.Delete(old.Key()); w != nil {
		c.backlog.leave(w)
		c.setReservation(w, nil)
		c.reportRelatives(w)
	}
	if old.Family().Parent == "" {
		c.jobs.JobForgotten(old.ID(), deleted)
	}
}

func (c *cluster) setWorkload(now *api.Workload) {
	w := c.workloads.Delete(now.Key())
	if w == nil {
		w = &workload{key: now.Key()}
	}
	c.advance(w, now)
	if !now.Condition(isFinished).True {
		c.workloads.Put(w.key, w)
	}
	c.markEvicted(w)
	c.report(w)
	c.reportRelatives(w)
}

func (c *cluster) reportReferring(ref join.Ref) {
	for _, w := range c.workloads.Referring(ref) {
		c.report(w)
	}
}

// report updates all figures of a workload. It skips a variant, which counts through its parent.
func (c *cluster) report(w *workload) {
	if w.Family().Parent != "" {
		return
	}
	job, local := c.readJob(w), c.localQueues.Get(w.localQueueKey())
	if local != nil {
		job.Queue = cmp.Or(job.Queue, local.ClusterQueue)
	}
	sets := c.subtractPredecessor(w, c.followVariants(w, &job))
	if job.State == pending {
		sets = c.backlog.wait(w, c.clusterQueues.Get(job.Queue), sets, &job)
		job.Reason = cmp.Or(c.queueReason(local), job.Reason)
	} else {
		c.backlog.leave(w)
	}
	job.Placements = placements(sets)
	// A single placement becomes plain Resources, which take less memory. The set also reads a held job's demand
	// only from Resources.
	if len(job.Placements) == 1 && (job.State == pending || slices.Contains(states.Held, job.State)) {
		job.Pool, job.Resources, job.Placements = job.Placements[0].Pool, job.Placements[0].Resources, nil
	}

	var held *reservation
	if job.State == reserved || job.State == admitted || job.State == evicting {
		held = &reservation{reserved: sets}
	}
	if job.State == admitted {
		if held.unplaced = c.pods.unplacedOf(w.Workload); held.unplaced != nil {
			job.Stall = "unplaced"
		}
	}
	c.setReservation(w, held)
	c.jobs.JobObserved(w.ID(), job)
	c.reportStale()
}

// reportStale reports the pending workloads whose reason has changed because of another workload or a node.
func (c *cluster) reportStale() {
	for _, w := range c.backlog.takeStale() {
		c.report(w)
	}
}

func (c *cluster) setReservation(w *workload, now *reservation) {
	c.flavors.countReservation(w.reservation, -1)
	c.flavors.countReservation(now, +1)
	w.reservation = now
}
