package kube

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	gated       = "gated"
	pending     = "pending"
	starting    = "starting"
	running     = "running"
	terminating = "terminating"
	succeeded   = "succeeded"
	failed      = "failed"
	preempted   = "preempted"
	evicted     = "evicted"
	deleted     = "deleted"
)

var states = scheduler.States[string]{
	Held:     []string{gated},
	Waiting:  []string{pending},
	Active:   []string{starting, running, terminating},
	Terminal: []string{succeeded, failed, preempted, evicted, deleted},
}

// hasEnded reports whether a pod that is still in the API has ended. That includes a deleted pod without a
// node: a finalizer may keep it, but no scheduler will place it.
func hasEnded(pod *corev1.Pod) bool {
	return hasFinalPhase(pod) || pod.DeletionTimestamp != nil && pod.Spec.NodeName == ""
}

func hasFinalPhase(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// liveState returns the state of a pod that has not ended. A pod that is being preempted or evicted is still
// live, since it holds its resources until it is gone.
func liveState(pod *corev1.Pod) string {
	switch {
	case pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) > 0:
		return gated
	case pod.Spec.NodeName == "":
		return pending
	case pod.DeletionTimestamp != nil:
		return terminating
	case pod.Status.Phase == corev1.PodPending || pod.Status.Phase == "":
		return starting
	}
	return running
}

// condition returns the pod's condition of a type, or the zero value.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// containerStatuses yields the statuses of all containers, including init containers and sidecars.
func containerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i]) {
					return
				}
			}
		}
	}
}
