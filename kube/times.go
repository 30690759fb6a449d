package kube

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// placedAt is when the pod got its node, or zero if it has none.
func placedAt(pod *corev1.Pod) time.Time {
	if pod.Spec.NodeName == "" {
		return time.Time{}
	}
	if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionTrue && !c.LastTransitionTime.IsZero() {
		return c.LastTransitionTime.Time
	}
	return pod.CreationTimestamp.Time // it was created with its node
}

// startedAt is when the last of the pod's containers began to run. It is zero until
// then, and after a restart, when the status no longer has that time.
func startedAt(pod *corev1.Pod) (last time.Time) {
	for i := range pod.Status.ContainerStatuses {
		s := &pod.Status.ContainerStatuses[i]
		if s.RestartCount > 0 || startOf(s).IsZero() {
			return time.Time{}
		}
		last = later(last, startOf(s))
	}
	return last
}

// startOf is when a container last began to run, or zero.
func startOf(s *corev1.ContainerStatus) time.Time {
	if s.State.Running != nil {
		return s.State.Running.StartedAt.Time
	}
	// A container that could not be run is said to have started in 1970.
	if exit := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated); exit != nil && exit.StartedAt.Unix() > 0 {
		return exit.StartedAt.Time
	}
	return time.Time{}
}

// finishedAt is when the pod's last container exited. It is zero if a container has not exited, or will be
// restarted.
func finishedAt(pod *corev1.Pod) time.Time {
	policy := pod.Spec.RestartPolicy
	if !allHaveExited(pod) || policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && anyHasFailed(pod) {
		return time.Time{}
	}
	return lastExitAt(pod)
}

func lastExitAt(pod *corev1.Pod) (last time.Time) {
	for s := range containerStatuses(pod) {
		if s.State.Terminated != nil {
			last = later(last, s.State.Terminated.FinishedAt.Time)
		}
	}
	return last
}

// toldToStopAt is when the pod was first disrupted or deleted, or zero.
func toldToStopAt(pod *corev1.Pod) time.Time {
	disrupted, deleted := disruptionOf(pod).at, deletedAt(pod)
	if disrupted.IsZero() || !deleted.IsZero() && deleted.Before(disrupted) {
		return deleted
	}
	return disrupted
}

// deletedAt is when the pod's deletion was requested, or zero. DeletionTimestamp itself is the end of the
// grace period.
func deletedAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		return pod.DeletionTimestamp.Add(-time.Duration(*grace) * time.Second)
	}
	return pod.DeletionTimestamp.Time
}

// lastChangedAt is the pod's latest timestamp of any event.
func lastChangedAt(pod *corev1.Pod) time.Time {
	last := later(pod.CreationTimestamp.Time, later(lastExitAt(pod), deletedAt(pod)))
	for _, c := range pod.Status.Conditions {
		last = later(last, c.LastTransitionTime.Time)
	}
	return last
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
