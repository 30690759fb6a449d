// Package link lets the watcher of pods tell Kueue's watcher about pods and nodes,
// and learn from it which pods Kueue has evicted.
package link

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
)

// A Listener is implemented by Kueue's watcher. It never calls back, so its methods may run under the caller's
// lock.
type Listener interface {
	// NodeChanged records a node. site is nil if the node is gone.
	NodeChanged(name string, site *sites.Site)

	// PodChanged records the latest version of a live pod.
	PodChanged(id string, pod Pod)

	// PodEnded records the end of a pod. member is nil for a pod outside Kueue. It returns the reason for which
	// Kueue evicted the pod's workload while the pod was live, or "".
	PodEnded(id string, member *Member) (eviction string)

	// WorkloadOf returns the id of a live pod's workload, or "".
	WorkloadOf(pod string) (id string)
}

// Preempted is the reason of an eviction that makes room for another workload.
const Preempted = "preempted"

// A Pod is what Kueue's figures need of a pod. Its Resources must not be changed.
type Pod struct {
	*Member // nil unless Kueue has admitted the pod

	Node      string
	Resources instrument.Resources // with its devices
}

// A Member is a pod as a part of its workload.
type Member struct {
	Workload string // the workload's key or, if the pod does not name it, the UID of the job
	PodSet   string

	Created, Stopped time.Time // Stopped is zero until the pod is told to stop
	Unplaced         bool      // a scheduler has tried the pod, and found no node
}

// The labels and the annotation that Kueue puts on an admitted pod.
const (
	podSetLabel        = "kueue.x-k8s.io/podset"
	managedLabel       = "kueue.x-k8s.io/managed" // the pod is itself the job
	workloadAnnotation = "kueue.x-k8s.io/workload"
)

// Identify returns the Workload and PodSet of a [Member], which are empty for a pod outside Kueue.
func Identify(pod *corev1.Pod) (workload, podSet string) {
	podSet = pod.Labels[podSetLabel]
	if name := cmp.Or(pod.Annotations[api.SliceAnnotation], pod.Annotations[workloadAnnotation]); name != "" {
		return pod.Namespace + "/" + name, podSet
	}
	if podSet == "" {
		return "", ""
	}
	// Kueue names the workload only while its feature TopologyAwareScheduling is on.
	if job := metav1.GetControllerOfNoCopy(pod); job != nil && pod.Labels[managedLabel] == "" {
		return string(job.UID), podSet
	}
	return cmp.Or(string(pod.UID), pod.Namespace+"/"+pod.Name), podSet
}

// CopyMarks copies to a trimmed pod the labels, annotations and owner that [Identify] reads.
func CopyMarks(trimmed, whole *corev1.Pod) {
	if workload, _ := Identify(whole); workload == "" {
		return
	}
	for _, key := range []string{podSetLabel, managedLabel} {
		if value := whole.Labels[key]; value != "" {
			metav1.SetMetaDataLabel(&trimmed.ObjectMeta, key, value)
		}
	}
	for _, key := range []string{api.SliceAnnotation, workloadAnnotation} {
		if value := whole.Annotations[key]; value != "" {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
			return
		}
	}
	if job := metav1.GetControllerOfNoCopy(whole); job != nil {
		trimmed.OwnerReferences = append(trimmed.OwnerReferences, metav1.OwnerReference{UID: job.UID, Controller: job.Controller})
	}
}
