package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// stalls holds the kubelet's reasons for a container to wait that do not pass by themselves.
var stalls = map[string]string{
	"ImagePullBackOff": imagePull, "ErrImagePull": imagePull, "ErrImageNeverPull": imagePull, "InvalidImageName": imagePull,
	"ImageInspectError": imagePull, "RegistryUnavailable": imagePull, "SignatureValidationFailed": imagePull,
	"CrashLoopBackOff":           crashLoop,
	"CreateContainerConfigError": containerConfig, "CreateContainerError": containerConfig, "RunContainerError": containerConfig,
}

const imagePull, crashLoop, containerConfig = "image_pull", "crash_loop", "container_config"

// stall says why a pod's containers make no progress. One that is being stopped needs none.
func stall(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return ""
	}
	for s := range containerStatuses(pod) {
		if s.State.Waiting != nil && stalls[s.State.Waiting.Reason] != "" {
			return stalls[s.State.Waiting.Reason]
		}
		// The kubelet shows a container's latest crash for a while before it shows the back-off.
		if s.State.Terminated != nil && s.State.Terminated.ExitCode != 0 && s.RestartCount > 0 {
			return crashLoop
		}
	}
	return ""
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
	case terminating:
		return slowStall{"slow_stop", pod.DeletionTimestamp.Add(patience)} // the timestamp is the end of the grace period
	}
	return slowStall{}
}
