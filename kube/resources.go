package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// Resources converts a list of quantities. Ephemeral storage is the disk, and
// whatever is not that, CPU or memory is a custom resource under its own name.
// Fractions are rounded up, as kube-scheduler does. An amount over 2^53, which
// is 8 PiB, counts as that much.
func Resources(list corev1.ResourceList) instrument.Resources { return amounts.Of(list) }

// PodRequests returns what kube-scheduler counts for a pod: its containers, init
// containers, sidecars, overhead and pod-level requests. During a resize, the
// larger of the old and new requests counts, or the old if the kubelet finds the
// new infeasible.
func PodRequests(pod *corev1.Pod) instrument.Resources { return amounts.Of(amounts.PodRequests(pod)) }
