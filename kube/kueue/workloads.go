package kueue

import (
	"cmp"
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	inactive  = "inactive"
	onHold    = "on_hold"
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
	Held:     []string{inactive, onHold, backoff},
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

// readJob returns the fields of a job that follow from the workload alone, except for its resources.
func (c *config) readJob(w *workload) scheduler.Job[string] {
	job := scheduler.Job[string]{
		Name: w.key, Queue: w.ClusterQueue, Submitted: w.Created,
		User: cmp.Or(w.Label(c.userLabel), w.Namespace), Project: w.Label(c.projectLabel), Priority: w.PriorityClass,
	}
	job.State, job.Reason = stateOf(w.Workload)
	job.Message = messageOf(w.Workload, job.State)
	if h := w.history; h != nil {
		job.WaitingSince, job.Requeued, job.RequeueReason = h.waitingSince, h.requeued, h.requeueReason
	}
	if c := w.Condition(isAdmitted); c.True {
		job.Placed = c.Since
	}
	if c := w.Condition(isFinished); c.True {
		job.Ended = c.Since
	}
	return job
}

// placements adds up the pod sets into one placement for each flavor.
func placements(sets []api.PodSet) (byFlavor []scheduler.Placement) {
	for _, set := range sets {
		for _, a := range set.Amounts {
			i := slices.IndexFunc(byFlavor, func(p scheduler.Placement) bool { return p.Pool == a.Flavor })
			if i < 0 {
				i, byFlavor = len(byFlavor), append(byFlavor, scheduler.Placement{Pool: a.Flavor})
			}
			amounts.AddNamed(&byFlavor[i].Resources, a.Resource, a.N)
		}
	}
	return byFlavor
}

// messageOf returns Kueue's message on why a workload in this state waits or was stopped.
func messageOf(w *api.Workload, state string) string {
	switch state {
	case pending, onHold:
		return w.Condition(quotaReserved).Message
	case evicting, backoff, inactive:
		if eviction := w.Condition(isEvicted); eviction.True {
			return eviction.Message
		}
	}
	return ""
}

func stateOf(w *api.Workload) (state, reason string) {
	evicted, requeued := w.Condition(isEvicted).True, w.Condition(isRequeued)
	switch {
	case w.Condition(isFinished).True:
		return ending(w)
	case holdsQuota(w) && evicted:
		return evicting, ""
	case holdsQuota(w) && w.Condition(isAdmitted).True:
		return admitted, ""
	case holdsQuota(w):
		return reserved, admissionCheck
	case w.Inactive:
		return inactive, deactivated
	case isOnHold(w):
		return onHold, onHold
	case evicted && (w.Delayed || requeued.False && requeued.Reason != "Inadmissible"):
		return backoff, evictionReason(w)
	}
	return pending, waitingReason(w)
}

func holdsQuota(w *api.Workload) bool { return w.Condition(quotaReserved).True }

func isOnHold(w *api.Workload) bool { return w.Condition(quotaReserved).Reason == "OnHold" }

func isHeld(w *api.Workload) bool {
	state, _ := stateOf(w)
	return slices.Contains(states.Held, state)
}

func ending(w *api.Workload) (state, reason string) {
	switch kueueReason := w.Condition(isFinished).Reason; {
	case kueueReason == "Succeeded":
		return succeeded, ""
	case kueueReason == "Failed":
		return failed, ""
	case kueueReason == "OwnerNotFound":
		return deleted, ""
	case kueueReason == "WorkloadSliceReplaced", kueueReason == "OutOfSync" && w.Family().FirstSlice != "":
		return deleted, "replaced" // its job goes on in a workload of another size
	case kueueReason == "OutOfSync":
		return failed, "out_of_sync"
	case kueueReason == "FailedToStart":
		return failed, "failed_to_start"
	}
	return failed, "other"
}
