package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// stalls maps the kubelet's reasons for a waiting container to stalls. It has only reasons that do not clear
// by themselves.
var stalls = map[string]string{
	"ImagePullBackOff": imagePull, "ErrImagePull": imagePull, "ErrImageNeverPull": imagePull, "InvalidImageName": imagePull,
	"ImageInspectError": imagePull, "RegistryUnavailable": imagePull, "SignatureValidationFailed": imagePull,
	"CrashLoopBackOff":           crashLoop,
	"CreateContainerConfigError": containerConfig, "CreateContainerError": containerConfig, "RunContainerError": containerConfig,
}

const imagePull, crashLoop, containerConfig = "image_pull", "crash_loop", "container_config"

// stalledContainer returns a container that makes no progress and its stall, or nil. It returns nil for a pod
// that is being deleted.
func stalledContainer(pod *corev1.Pod) (_ *corev1.ContainerStatus, stall string) {
	if pod.DeletionTimestamp != nil {
		return nil, ""
	}
	for s := range containerStatuses(pod) {
		if s.State.Waiting != nil && stalls[s.State.Waiting.Reason] != "" {
			return s, stalls[s.State.Waiting.Reason]
		}
		// The kubelet shows a container's latest crash for a while before it shows the back-off.
		if s.State.Terminated != nil && s.State.Terminated.ExitCode != 0 && s.RestartCount > 0 {
			return s, crashLoop
		}
	}
	return nil, ""
}

// A delayedStall is a stall that a pod gets at a given time, unless the pod changes first.
type delayedStall struct {
	stall string
	from  time.Time
}

const stallDelay = 5 * time.Minute

func delayedStallOf(pod *corev1.Pod) delayedStall {
	switch liveState(pod) {
	case starting:
		if placed := placedAt(pod); !placed.IsZero() {
			return delayedStall{"slow_start", placed.Add(stallDelay)}
		}
	case running:
		if exited := workExitedAt(pod); !exited.IsZero() {
			return delayedStall{"container_exited", exited.Add(stallDelay)}
		}
	case terminating:
		return delayedStall{"slow_stop", pod.DeletionTimestamp.Add(stallDelay)} // the timestamp is the end of the grace period
	}
	return delayedStall{}
}

// workExitedAt returns when a pod's main containers had all exited, or zero if they have not. Another
// container, such as an injected proxy, may then keep the pod and its resources. The main containers are those
// with devices or, in a pod without devices, those with most of its CPU.
func workExitedAt(pod *corev1.Pod) (last time.Time) {
	var exited, left struct{ devices, milliCPU int64 }
	for _, c := range pod.Spec.Containers {
		side := &left
		if exit := exitOf(pod, c.Name); exit != nil {
			side, last = &exited, later(last, exit.FinishedAt.Time)
		}
		side.devices += int64(len(c.Resources.Claims))
		side.milliCPU += amounts.Value(corev1.ResourceCPU, c.Resources.Requests[corev1.ResourceCPU])
		for name, quantity := range c.Resources.Requests {
			if isExtended(string(name)) && !quantity.IsZero() {
				side.devices++
			}
		}
	}
	if left.devices > 0 || exited.devices == 0 && exited.milliCPU <= left.milliCPU {
		return time.Time{}
	}
	return last
}

// exitOf returns nil for a container that has not exited, or has been run again.
func exitOf(pod *corev1.Pod, container string) *corev1.ContainerStateTerminated {
	statuses := pod.Status.ContainerStatuses
	if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
		return statuses[i].State.Terminated
	}
	return nil
}
