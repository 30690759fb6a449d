package kueue

import (
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	inactive  = "inactive"
	backoff   = "backoff"
	pending   = "pending"
	reserved  = "reserved"
	admitted  = "admitted"
	evicting  = "evicting"
	succeeded = "succeeded"
	failed    = "failed"
	deleted   = "deleted"
)

var states = scheduler.States[string]{
	Held:     []string{inactive, backoff},
	Waiting:  []string{pending},
	Reserved: []string{reserved},
	Active:   []string{admitted},
	Ending:   []string{evicting},
	Terminal: []string{succeeded, failed, deleted},
}

// The types of a workload's conditions.
const (
	quotaReserved = "QuotaReserved"
	isAdmitted    = "Admitted"
	isEvicted     = "Evicted"
	isRequeued    = "Requeued"
	isFinished    = "Finished"
)

// readJob returns all of a job that the workload alone says.
func readJob(w *api.Workload, userLabel string) scheduler.Job[string] {
	job := scheduler.Job[string]{Queue: w.ClusterQueue, User: w.Namespace, Priority: w.Priority, Submitted: w.Created}
	job.State, job.Reason = stateOf(w)
	for _, label := range w.Labels {
		if label.Key == userLabel && label.Value != "" {
			job.User = label.Value
		}
	}
	if c := w.Condition(isAdmitted); c.True {
		job.Placed = c.Since
	}
	if c := w.Condition(isFinished); c.True {
		job.Ended = c.Since
	}
	if w.ClusterQueue != "" {
		job.Placements = placements(w.Amounts)
		return job
	}
	for _, a := range w.Amounts {
		amounts.AddNamed(&job.Resources, a.Resource, a.N)
	}
	return job
}

// placements returns one for each flavor, of amounts that are sorted by flavor.
func placements(held []api.Amount) (all []scheduler.Placement) {
	for i, a := range held {
		if i == 0 || a.Flavor != held[i-1].Flavor {
			all = append(all, scheduler.Placement{Pool: a.Flavor})
		}
		amounts.AddNamed(&all[len(all)-1].Resources, a.Resource, a.N)
	}
	return all
}

func stateOf(w *api.Workload) (state, reason string) {
	evicted := w.Condition(isEvicted).True
	switch {
	case w.Condition(isFinished).True:
		return ending(w.Condition(isFinished).Reason)
	case holdsQuota(w) && evicted:
		return evicting, ""
	case holdsQuota(w) && w.Condition(isAdmitted).True:
		return admitted, ""
	case holdsQuota(w):
		return reserved, "admission_check"
	case w.Inactive:
		return inactive, ""
	case evicted && (w.Delayed || w.Condition(isRequeued).False):
		return backoff, ""
	}
	return pending, waitingReason(w)
}

func holdsQuota(w *api.Workload) bool { return w.Condition(quotaReserved).True }

func isHeld(w *api.Workload) bool {
	state, _ := stateOf(w)
	return state == inactive || state == backoff
}

func ending(kueueReason string) (state, reason string) {
	switch kueueReason {
	case "Succeeded":
		return succeeded, ""
	case "Failed":
		return failed, ""
	case "WorkloadSliceReplaced": // its job goes on in a workload of another size
		return deleted, "replaced"
	case "OutOfSync":
		return failed, "out_of_sync"
	}
	return failed, "other"
}

// evictions holds the reasons of the condition Evicted.
var evictions = map[string]string{
	"Preempted": "preempted", "PodsReadyTimeout": "pods_ready_timeout", "AdmissionCheck": "admission_check",
	"ClusterQueueStopped": "cluster_queue_stopped", "LocalQueueStopped": "local_queue_stopped",
	"NodeFailures": "node_failures", "Deactivated": "deactivated", "EvictedOnManagerCluster": "evicted_on_manager_cluster",
}

// evictionReason says why a workload has lost its quota.
func evictionReason(w *api.Workload) string {
	c := w.Condition(isEvicted)
	kind, _, _ := strings.Cut(c.Reason, "DueTo")
	if reason, ok := evictions[kind]; ok && c.True {
		return reason
	}
	return "other"
}

// requeuedAt is when the workload last came back after an eviction, as far as it
// says, or zero. A second preemption leaves the time of the condition Requeued as it is.
func requeuedAt(w *api.Workload) (at time.Time) {
	if c := w.Condition(isRequeued); c.True {
		at = c.Since
	}
	if eviction, quota := w.Condition(isEvicted), w.Condition(quotaReserved); eviction.True && quota.False && !quota.Since.Before(eviction.Since) {
		at = later(at, quota.Since)
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
