package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An order records which came first: a pod finished, or it was told to stop. The phase cannot tell, since the
// kubelet also gives a stopped pod a final phase, by its exit codes.
type order uint8

const (
	orderUnknown order = iota // no version of the pod has shown one event without the other
	finishedFirst
	stoppedFirst
)

// after returns the order updated with the pod's next version.
func (o order) after(pod *corev1.Pod) order {
	finished, stopped := hasFinalPhase(pod) || !finishedAt(pod).IsZero(), pod.DeletionTimestamp != nil || disruptionOf(pod).state != ""
	switch {
	case finished && stopped:
		return o
	case finished:
		return finishedFirst
	case stopped:
		return stoppedFirst
	}
	return orderUnknown
}

// wasStopped reports whether a pod was told to stop before it finished. If the order is unknown it compares
// times, which is a last resort: they come from the node's clock and the control plane's.
func wasStopped(pod *corev1.Pod, o order) bool {
	if disruptionOf(pod).reason == byKubelet { // the kubelet stops only running pods, and sets the condition afterwards
		return true
	}
	if o != orderUnknown {
		return o == stoppedFirst
	}
	finished := finishedAt(pod)
	return finished.IsZero() || !finished.Before(toldToStopAt(pod))
}

// ending is the outcome of a pod that has ended or is gone.
func ending(pod *corev1.Pod, o order) (state, reason string) {
	switch d := disruptionOf(pod); {
	case wasStopped(pod, o):
		return cmp.Or(d.state, deleted), d.reason
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase != corev1.PodFailed && !anyHasFailed(pod):
		return succeeded, ""
	}
	return failed, failureReason(pod)
}

// endedAt returns the end time of a pod that has ended or is gone. Zero means the present.
func endedAt(pod *corev1.Pod, o order) time.Time {
	if !wasStopped(pod, o) {
		return finishedAt(pod)
	}
	if !allHaveExited(pod) {
		return time.Time{}
	}
	return later(lastExitAt(pod), toldToStopAt(pod)) // a pod in a crash loop holds its resources after its last exit
}

// endedAtOrBefore is like endedAt, but never zero. It is for a pod that has already ended when it is first
// seen, whose ending would count again at each restart if it had no time.
func endedAtOrBefore(pod *corev1.Pod, o order) time.Time {
	if at := endedAt(pod, o); !at.IsZero() {
		return at
	}
	return lastChangedAt(pod)
}

// A disruption is a preemption or an eviction. The zero value means neither.
type disruption struct {
	state, reason string
	at            time.Time // may be zero
}

const byKubelet = "termination_by_kubelet"

// evictions maps the reasons of the condition DisruptionTarget, other than preemption, to exported reasons.
var evictions = map[string]string{
	corev1.PodReasonTerminationByKubelet: byKubelet,
	"EvictionByEvictionAPI":              "eviction_by_eviction_api",
	"DeletionByTaintManager":             "deletion_by_taint_manager",
	"DeletionByDeviceTaintManager":       "deletion_by_device_taint_manager",
	"DeletionByPodGC":                    "deletion_by_pod_gc",
}

func disruptionOf(pod *corev1.Pod) disruption {
	target, kueue := condition(pod, corev1.DisruptionTarget), condition(pod, "TerminationTarget")
	switch {
	case pod.Status.Reason == "Preempting": // the kubelet made room for a critical pod
		return disruption{state: preempted, reason: byKubelet}
	case target.Status == corev1.ConditionTrue && target.Reason == corev1.PodReasonPreemptionByScheduler:
		return disruption{preempted, "preemption_by_scheduler", target.LastTransitionTime.Time}
	case target.Status == corev1.ConditionTrue:
		return disruption{evicted, cmp.Or(evictions[target.Reason], "other"), target.LastTransitionTime.Time}
	case pod.Status.Reason == "Evicted": // a pod over its own storage limit gets no condition
		return disruption{state: evicted, reason: byKubelet}
	case kueue.Status == corev1.ConditionTrue && kueue.Reason == "WorkloadEvictedDueToPreempted":
		return disruption{preempted, preemptionByKueue, kueue.LastTransitionTime.Time}
	case kueue.Status == corev1.ConditionTrue && strings.HasPrefix(kueue.Reason, "WorkloadEvicted"):
		return disruption{evicted, evictionByKueue, kueue.LastTransitionTime.Time}
	}
	return disruption{}
}

func failureReason(pod *corev1.Pod) string {
	switch {
	case pod.Status.Reason == "DeadlineExceeded":
		return "deadline_exceeded"
	case strings.HasPrefix(pod.Status.Message, "Pod was rejected"): // by the kubelet, under any of many reasons
		return "rejected"
	}
	for s := range containerStatuses(pod) {
		if s.State.Terminated != nil && s.State.Terminated.Reason == "OOMKilled" {
			return "oom_killed"
		}
	}
	return "error"
}

// allHaveExited is false if a container never ran, or was lost with its node.
func allHaveExited(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated == nil || s.State.Terminated.FinishedAt.IsZero()
	})
}

func anyHasFailed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated != nil && s.State.Terminated.ExitCode != 0
	})
}
