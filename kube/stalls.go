package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// stalls holds the kubelet's reasons for a container to wait that do not pass by themselves.
var stalls = map[string]string{
	"ImagePullBackOff": imagePull, "ErrImagePull": imagePull, "ErrImageNeverPull": imagePull, "InvalidImageName": imagePull,
	"ImageInspectError": imagePull, "RegistryUnavailable": imagePull, "SignatureValidationFailed": imagePull,
	"CrashLoopBackOff":           crashLoop,
	"CreateContainerConfigError": containerConfig, "CreateContainerError": containerConfig, "RunContainerError": containerConfig,
}

const imagePull, crashLoop, containerConfig = "image_pull", "crash_loop", "container_config"

// stalledContainer returns a container that makes no progress and why, or nil. A pod that is
// being stopped needs no progress.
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

// A slowStall is one that a pod has from some time on, unless it changes.
type slowStall struct {
	stall string
	from  time.Time
}

const patience = 5 * time.Minute

func slowness(pod *corev1.Pod) slowStall {
	switch liveState(pod) {
	case starting:
		if placed := placedAt(pod); !placed.IsZero() {
			return slowStall{"slow_start", placed.Add(patience)}
		}
	case running:
		if exited := workExitedAt(pod); !exited.IsZero() {
			return slowStall{"container_exited", exited.Add(patience)}
		}
	case terminating:
		return slowStall{"slow_stop", pod.DeletionTimestamp.Add(patience)} // the timestamp is the end of the grace period
	}
	return slowStall{}
}

// workExitedAt is when the containers that do a pod's work had all exited, while another,
// such as an injected proxy, keeps the pod and its resources. It is zero until then. The work
// is in the containers with devices, or else in those with most of the pod's CPU.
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
