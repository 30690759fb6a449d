package amounts

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// PodRequests returns what kube-scheduler counts for a pod.
func PodRequests(pod *corev1.Pod) corev1.ResourceList {
	if resourcehelper.IsPodLevelRequestsSet(pod) {
		pod = withPodLevelResize(pod)
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
}

// withPodLevelResize returns the pod with the pod-level requests that count: the
// larger of the old and the new, or the old if the new are infeasible.
func withPodLevelResize(pod *corev1.Pod) *corev1.Pod {
	actual := statusField[*corev1.ResourceRequirements](pod, "Resources")
	if actual == nil {
		return pod
	}
	lists := []corev1.ResourceList{actual.Requests, statusField[corev1.ResourceList](pod, "AllocatedResources")}
	if !resourcehelper.IsPodResizeInfeasible(pod) {
		lists = append(lists, pod.Spec.Resources.Requests)
	}
	largest := corev1.ResourceList{}
	for _, list := range lists {
		for name, quantity := range list {
			if quantity.Cmp(largest[name]) > 0 {
				largest[name] = quantity
			}
		}
	}
	resized := *pod
	resized.Spec.Resources = &corev1.ResourceRequirements{Requests: largest}
	return &resized
}

// statusField reads a field that a pod's status has only from k8s.io/api v0.35 on.
func statusField[T any](pod *corev1.Pod, name string) (value T) {
	if field := reflect.ValueOf(&pod.Status).Elem().FieldByName(name); field.IsValid() {
		value, _ = reflect.TypeAssert[T](field)
	}
	return value
}
