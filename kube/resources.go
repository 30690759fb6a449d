package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// Resources converts a list of quantities. Ephemeral storage becomes the disk, and any resource other than
// CPU, memory and disk is a custom resource under its own name. Fractions are rounded up, as kube-scheduler
// does. An amount is capped at 2^53, which is 8 PiB.
func Resources(list corev1.ResourceList) instrument.Resources { return amounts.Of(list) }

// PodRequests returns what kube-scheduler counts for a pod: its containers, init containers, sidecars,
// overhead and pod-level requests. During a resize, the larger of the old and new requests counts. If the
// kubelet finds the resize infeasible, the old requests count.
func PodRequests(pod *corev1.Pod) instrument.Resources { return amounts.Of(amounts.PodRequests(pod)) }
