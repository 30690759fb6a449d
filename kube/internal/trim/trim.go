// Package trim copies only those fields of an object that package kube reads, for a cache
// that holds a whole cluster. The informers of that package's tests pass every object
// through here, so a test fails for a field that is read and not copied.
package trim

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/link"
)

// Pod trims a pod. It keeps the labels with the given keys, and the kinds and names of the owners.
func Pod(pod *corev1.Pod, labels ...string) *corev1.Pod {
	spec, status := &pod.Spec, &pod.Status
	// The resources in a container's status only repeat its requests, except during a resize.
	resizing := !maps.EqualFunc(amounts.PodRequests(pod), amounts.PodRequests(&corev1.Pod{Spec: *spec}), resource.Quantity.Equal)
	ofContainer := func(s *corev1.ContainerStatus) corev1.ContainerStatus { return containerStatus(s, resizing) }
	trimmed := &corev1.Pod{
		ObjectMeta: meta(&pod.ObjectMeta),
		Spec: corev1.PodSpec{
			NodeName: spec.NodeName, SchedulingGates: spec.SchedulingGates, PriorityClassName: spec.PriorityClassName, RestartPolicy: spec.RestartPolicy,
			InitContainers: each(spec.InitContainers, container), Containers: each(spec.Containers, container),
			Resources: requests(spec.Resources), Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, Reason: status.Reason, Message: status.Message, Conditions: each(status.Conditions, condition),
			InitContainerStatuses: each(status.InitContainerStatuses, ofContainer), ContainerStatuses: each(status.ContainerStatuses, ofContainer),
			Resources: requests(status.Resources), AllocatedResources: status.AllocatedResources, ResourceClaimStatuses: status.ResourceClaimStatuses,
		},
	}
	if spec.NodeName == "" {
		trimmed.Spec.NodeSelector, trimmed.Spec.Affinity, trimmed.Spec.Tolerations = spec.NodeSelector, spec.Affinity, spec.Tolerations
	}
	for _, key := range labels {
		if value, ok := pod.Labels[key]; ok {
			metav1.SetMetaDataLabel(&trimmed.ObjectMeta, key, value)
		}
	}
	trimmed.OwnerReferences = each(pod.OwnerReferences, func(o *metav1.OwnerReference) metav1.OwnerReference {
		return metav1.OwnerReference{Kind: o.Kind, Name: o.Name}
	})
	link.CopyMarks(trimmed, pod)
	return trimmed
}

// Node trims a node. It keeps all labels, since a pod may select by any label.
func Node(node *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{
		ObjectMeta: meta(&node.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
			Conditions: each(node.Status.Conditions, func(c *corev1.NodeCondition) corev1.NodeCondition {
				return corev1.NodeCondition{Type: c.Type, Status: c.Status}
			}),
		},
	}
	trimmed.Labels = node.Labels
	return trimmed
}

// Quota trims a quota to its spec.
func Quota(quota *corev1.ResourceQuota) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: meta(&quota.ObjectMeta), Spec: quota.Spec}
}

func meta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, DeletionGracePeriodSeconds: m.DeletionGracePeriodSeconds,
	}
}

func container(c *corev1.Container) corev1.Container {
	return corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy, Resources: *requests(&c.Resources)}
}

func requests(r *corev1.ResourceRequirements) *corev1.ResourceRequirements {
	if r == nil {
		return nil
	}
	return &corev1.ResourceRequirements{Requests: r.Requests, Claims: r.Claims}
}

func containerStatus(s *corev1.ContainerStatus, withResources bool) corev1.ContainerStatus {
	trimmed := corev1.ContainerStatus{
		Name: s.Name, RestartCount: s.RestartCount,
		State:                corev1.ContainerState{Waiting: s.State.Waiting, Running: s.State.Running, Terminated: exit(s.State.Terminated)},
		LastTerminationState: corev1.ContainerState{Terminated: exit(s.LastTerminationState.Terminated)},
	}
	if withResources {
		trimmed.Resources, trimmed.AllocatedResources = requests(s.Resources), s.AllocatedResources
	}
	return trimmed
}

func exit(e *corev1.ContainerStateTerminated) *corev1.ContainerStateTerminated {
	if e == nil {
		return nil
	}
	return &corev1.ContainerStateTerminated{Reason: e.Reason, ExitCode: e.ExitCode, StartedAt: e.StartedAt, FinishedAt: e.FinishedAt}
}

func condition(c *corev1.PodCondition) corev1.PodCondition {
	return corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime}
}

func each[T any](items []T, trim func(*T) T) []T {
	trimmed := make([]T, len(items))
	for i := range items {
		trimmed[i] = trim(&items[i])
	}
	return trimmed
}
