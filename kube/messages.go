package kube

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// message returns the words of a scheduler, a controller or the kubelet on why a pod
// waits, makes no progress or was stopped. It is empty for a pod that runs well.
func message(pod *corev1.Pod) string {
	if words := cmp.Or(wordsOnStop(pod), pod.Status.Message); words != "" {
		return words
	}
	if pod.Spec.NodeName == "" {
		return condition(pod, corev1.PodScheduled).Message
	}
	if s, _ := stalledContainer(pod); s != nil {
		return wordsOn(s)
	}
	for s := range containerStatuses(pod) {
		if exit := s.State.Terminated; exit != nil && exit.ExitCode != 0 || s.State.Waiting != nil {
			return wordsOn(s)
		}
	}
	for i, s := range pod.Status.ContainerStatuses {
		if s.State.Terminated != nil && !allHaveExited(pod) && !workExitedAt(pod).IsZero() {
			return wordsOn(&pod.Status.ContainerStatuses[i])
		}
	}
	return ""
}

// wordsOnStop is empty for a pod that nobody has marked to be stopped.
func wordsOnStop(pod *corev1.Pod) string {
	for _, kind := range []corev1.PodConditionType{corev1.DisruptionTarget, "TerminationTarget"} { // the second is Kueue's
		if c := condition(pod, kind); c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// wordsOn takes a container that waits or has exited. It leaves out the message of an
// exit, which the container itself has written and may be the end of its log.
func wordsOn(s *corev1.ContainerStatus) string {
	if w := s.State.Waiting; w != nil {
		return fmt.Sprintf("container %s: %s", s.Name, cmp.Or(w.Message, w.Reason))
	}
	return fmt.Sprintf("container %s: %s, exit code %d", s.Name, s.State.Terminated.Reason, s.State.Terminated.ExitCode)
}
