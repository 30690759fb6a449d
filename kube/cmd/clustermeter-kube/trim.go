package main

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/link"
)

// The functions here copy only the fields that the figures need.

func podKind(labels ...string) kind {
	return coreKind("pods", func(pod *corev1.Pod) *corev1.Pod {
		spec, status := &pod.Spec, &pod.Status
		trimmed := &corev1.Pod{
			ObjectMeta: trimMeta(&pod.ObjectMeta, labels...),
			Spec: corev1.PodSpec{
				NodeName: spec.NodeName, SchedulingGates: spec.SchedulingGates, PriorityClassName: spec.PriorityClassName,
				RestartPolicy: spec.RestartPolicy, ResourceClaims: spec.ResourceClaims,
			},
			Status: corev1.PodStatus{
				Phase: status.Phase, Reason: status.Reason, Message: status.Message, Conditions: each(status.Conditions, trimCondition),
				InitContainerStatuses: each(status.InitContainerStatuses, trimStatus), ContainerStatuses: each(status.ContainerStatuses, trimStatus),
				ResourceClaimStatuses: status.ResourceClaimStatuses,
			},
		}
		trimRequests(trimmed, pod)
		if isDaemonSets(pod) {
			trimmed.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet"}}
		}
		link.CopyMarks(trimmed, pod)
		if spec.NodeName == "" {
			trimmed.Spec.NodeSelector, trimmed.Spec.Affinity, trimmed.Spec.Tolerations = spec.NodeSelector, spec.Affinity, spec.Tolerations
		}
		return trimmed
	})
}

// trimRequests puts a pod's requests into Overhead, which PodRequests adds unchanged. Its
// containers are kept only once one has exited, to tell whether that did the pod's work.
func trimRequests(trimmed, pod *corev1.Pod) {
	hasExited := func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil }
	if pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(pod.Status.ContainerStatuses, hasExited) {
		trimmed.Spec.Containers = each(pod.Spec.Containers, func(c *corev1.Container) corev1.Container {
			return corev1.Container{Name: c.Name, Resources: c.Resources}
		})
	}
	rest := amounts.PodRequests(pod)
	for name, kept := range amounts.PodRequests(trimmed) {
		quantity := rest[name].DeepCopy()
		quantity.Sub(kept)
		rest[name] = quantity
	}
	trimmed.Spec.Overhead = rest
}

func nodeKind() kind {
	return coreKind("nodes", func(node *corev1.Node) *corev1.Node {
		trimmed := &corev1.Node{
			ObjectMeta: trimMeta(&node.ObjectMeta),
			Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
			Status: corev1.NodeStatus{
				Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
				Conditions: each(node.Status.Conditions, func(c *corev1.NodeCondition) corev1.NodeCondition {
					return corev1.NodeCondition{Type: c.Type, Status: c.Status}
				}),
			},
		}
		trimmed.Labels = node.Labels // a pod may select by any
		return trimmed
	})
}

func quotaKind() kind {
	return coreKind("resourcequotas", func(quota *corev1.ResourceQuota) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{ObjectMeta: trimMeta(&quota.ObjectMeta), Spec: quota.Spec}
	})
}

func workloadKind(version string, labels ...string) kind {
	return apiKind(version, func(w *api.Workload) {
		var kept []api.Label
		for _, key := range labels {
			if value := w.Label(key); value != "" {
				kept = append(kept, api.Label{Key: key, Value: value})
			}
		}
		w.Labels = kept
	})
}

func trimMeta(m *metav1.ObjectMeta, labels ...string) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, DeletionGracePeriodSeconds: m.DeletionGracePeriodSeconds,
	}
	trimmed.Labels = map[string]string{}
	for _, label := range labels {
		if value, ok := m.Labels[label]; ok {
			trimmed.Labels[label] = value
		}
	}
	return trimmed
}

func trimStatus(s *corev1.ContainerStatus) corev1.ContainerStatus {
	trimmed := corev1.ContainerStatus{RestartCount: s.RestartCount, State: corev1.ContainerState{Running: s.State.Running}}
	if s.State.Running == nil {
		trimmed.Name, trimmed.State.Waiting = s.Name, s.State.Waiting
	}
	trimmed.State.Terminated, trimmed.LastTerminationState.Terminated = trimExit(s.State.Terminated), trimExit(s.LastTerminationState.Terminated)
	return trimmed
}

func trimExit(e *corev1.ContainerStateTerminated) *corev1.ContainerStateTerminated {
	if e == nil {
		return nil
	}
	return &corev1.ContainerStateTerminated{Reason: e.Reason, ExitCode: e.ExitCode, StartedAt: e.StartedAt, FinishedAt: e.FinishedAt}
}

func trimCondition(c *corev1.PodCondition) corev1.PodCondition {
	trimmed := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
	if c.Type == corev1.PodScheduled || c.Type == corev1.DisruptionTarget || c.Type == "TerminationTarget" {
		trimmed.Message = c.Message
	}
	return trimmed
}

func each[T any](items []T, trim func(*T) T) []T {
	trimmed := make([]T, len(items))
	for i := range items {
		trimmed[i] = trim(&items[i])
	}
	return trimmed
}
