package kube

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// message returns the text in which a scheduler, a controller or the kubelet says why a pod waits, makes no
// progress or was stopped. It is empty for a healthy pod.
func message(pod *corev1.Pod) string {
	if text := cmp.Or(stopMessage(pod), pod.Status.Message); text != "" {
		return text
	}
	if pod.Spec.NodeName == "" {
		return condition(pod, corev1.PodScheduled).Message
	}
	if s, _ := stalledContainer(pod); s != nil {
		return containerMessage(s)
	}
	for s := range containerStatuses(pod) {
		if exit := s.State.Terminated; exit != nil && exit.ExitCode != 0 || s.State.Waiting != nil {
			return containerMessage(s)
		}
	}
	for i, s := range pod.Status.ContainerStatuses {
		if s.State.Terminated != nil && !allHaveExited(pod) && !workExitedAt(pod).IsZero() {
			return containerMessage(&pod.Status.ContainerStatuses[i])
		}
	}
	return ""
}

// stopMessage returns "" for a pod that is not marked to be stopped.
func stopMessage(pod *corev1.Pod) string {
	for _, kind := range []corev1.PodConditionType{corev1.DisruptionTarget, "TerminationTarget"} { // Kueue sets TerminationTarget
		if c := condition(pod, kind); c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// containerMessage describes a container that waits or has exited. It leaves out the termination message,
// which the container writes itself and which may hold the end of its log.
func containerMessage(s *corev1.ContainerStatus) string {
	if w := s.State.Waiting; w != nil {
		return fmt.Sprintf("container %s: %s", s.Name, cmp.Or(w.Message, w.Reason))
	}
	return fmt.Sprintf("container %s: %s, exit code %d", s.Name, s.State.Terminated.Reason, s.State.Terminated.ExitCode)
}
