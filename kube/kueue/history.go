package kueue

import (
	"cmp"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/link"
)

// A history holds the times that later versions of a workload may no longer show.
type history struct {
	waitingSince  time.Time
	requeued      time.Time // when it last released its quota
	requeueReason string
}

// advance stores a workload's next version, and updates its history.
func (c *cluster) advance(w *workload, next *api.Workload) {
	before, h := w.Workload, *cmp.Or(w.history, new(history))
	w.Workload = next
	quota, requeue := next.Condition(quotaReserved), next.Condition(isRequeued)
	held := before != nil && holdsQuota(before)
	switch {
	case held && !quota.True, showsRelease(next) && quota.Since.After(h.requeued):
		h.requeued, h.requeueReason = quota.Since, c.evictionOf(w)
	case held && next.Condition(isEvicted).False && quota.Since.After(before.Condition(quotaReserved).Since):
		// The workload lost its quota and regained it between two versions. A second preemption does not update the
		// time of the condition Requeued, so that time is used only if it is new.
		h.requeued, h.requeueReason = quota.Since, cmp.Or(evictions[requeue.Reason], "other")
		if requeue.Since.After(before.Condition(quotaReserved).Since) {
			h.requeued = requeue.Since
		}
	}
	h.waitingSince = later(h.waitingSince, h.requeued)
	if requeue.True {
		h.waitingSince = later(h.waitingSince, requeue.Since)
	}
	if before != nil && isHeld(before) && !isHeld(next) && !before.Condition(isRequeued).False {
		h.waitingSince = time.Now() // it was deactivated while pending, or on hold, and Kueue records no time for its return
	}
	if h != (history{}) {
		w.history = &h
	}
}

// showsRelease reports whether a workload had quota and has released it. An eviction alone does not show that:
// Kueue also evicts a workload that is deactivated while pending.
func showsRelease(w *api.Workload) bool {
	eviction, quota := w.Condition(isEvicted), w.Condition(quotaReserved)
	return quota.False && (w.HasRun || isOnHold(w) || eviction.True && evictionReason(w) != deactivated && !quota.Since.Before(eviction.Since))
}

const deactivated = "deactivated"

// evictions maps the reasons of the condition Evicted to exported reasons.
var evictions = map[string]string{
	"Preempted": link.Preempted, "FlavorMigration": "flavor_migration", "PodsReadyTimeout": "pods_ready_timeout", "AdmissionCheck": admissionCheck,
	"ClusterQueueStopped": "cluster_queue_stopped", "LocalQueueStopped": "local_queue_stopped",
	"NodeFailures": "node_failures", "Deactivated": deactivated, "EvictedOnManagerCluster": "evicted_on_manager_cluster",
}

// evictionReason says why a workload has lost its quota.
func evictionReason(w *api.Workload) string {
	c := w.Condition(isEvicted)
	kind, _, _ := strings.Cut(c.Reason, "DueTo")
	if reason, ok := evictions[kind]; ok && c.True {
		return reason
	}
	if isOnHold(w) {
		return onHold
	}
	return "other"
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
