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

// A Listener is Kueue's side. It never calls back, so its methods may run under the caller's lock.
type Listener interface {
	// NodeChanged takes nil for a node that is gone.
	NodeChanged(name string, site *sites.Site)

	// PodChanged takes the latest form of a live pod.
	PodChanged(id string, pod Pod)

	// PodEnded takes a pod's last form, or nil for one outside Kueue, and returns the reason for which Kueue
	// has evicted the pod's workload while the pod was live, or "".
	PodEnded(id string, member *Member) (eviction string)

	// WorkloadOf returns the id of a live pod's workload, or "".
	WorkloadOf(pod string) (id string)
}

// Preempted is the eviction that makes room for another workload.
const Preempted = "preempted"

// A Pod is what Kueue's figures need of a pod. Its Resources are constant.
type Pod struct {
	*Member // nil unless Kueue has admitted the pod

	Node      string
	Resources instrument.Resources // with its devices
}

// A Member is a pod as a part of its workload.
type Member struct {
	Workload string // its key, or else the UID of its job
	PodSet   string

	Created, Stopped time.Time // Stopped is zero until the pod is told to stop
	Unplaced         bool      // a scheduler has tried the pod, and found no node
}

// The marks that Kueue puts on a pod at its admission.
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

// CopyMarks gives a trimmed pod all that [Identify] reads of the whole pod.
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
