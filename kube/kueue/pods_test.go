package kueue_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

const gpu = "nvidia.com/gpu"

func withGPUCount(n int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), gpu: *resource.NewQuantity(n, resource.DecimalSI)}
}

// newNode returns a ready node, whose name begins with its model.
func newNode(name string, gpus int64) *corev1.Node {
	model, _, _ := strings.Cut(name, "-")
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"model": model}},
		Status: corev1.NodeStatus{
			Capacity: withGPUCount(gpus), Allocatable: withGPUCount(gpus), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

type pod struct{ *corev1.Pod }

func newPod(name string, gpus int64) pod {
	return pod{&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, UID: types.UID("uid-" + name), CreationTimestamp: metav1.Now()},
		Spec:       corev1.PodSpec{Overhead: withGPUCount(gpus)},
	}}
}

// of gives a pod the marks of Kueue's admission.
func (p pod) of(workload string) pod {
	p.Labels, p.Annotations = map[string]string{"kueue.x-k8s.io/podset": "main"}, map[string]string{"kueue.x-k8s.io/workload": workload}
	return p
}

func (p pod) refused() pod {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "0/1 nodes are available: 1 Insufficient " + gpu}}
	return p
}

func (p pod) on(node string) pod {
	p.Spec.NodeName, p.Status = node, corev1.PodStatus{Phase: corev1.PodRunning}
	return p
}

func (p pod) deleted() pod {
	p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(0))
	return p
}

func (r *rig) seePods(all ...pod) {
	for _, p := range all {
		r.pods.Set(p.Pod)
	}
}

// wantFlavor takes figures such as "resource.quota pool=a100".
func (r *rig) wantFlavor(t *testing.T, want figures) {
	t.Helper()
	export := r.Collect()
	for query, n := range want {
		export.Want("cluster.kueue.flavor."+query+" scheduler=kueue", n)
	}
}

func TestAnAdmittedWorkloadWhosePodFindsNoNodeIsStalled(t *testing.T) {
	for name, mark := range map[string]func(*workload, pod){
		"by name": func(*workload, pod) {},
		"by the first slice": func(w *workload, p pod) {
			w.metadata += "annotations: {kueue.x-k8s.io/workload-slice-name: first},"
			p.Annotations = map[string]string{"kueue.x-k8s.io/workload-slice-name": "first", "kueue.x-k8s.io/workload": "gone"}
		},
		"by its job": func(w *workload, p pod) {
			w.metadata += "ownerReferences: [{kind: Job, uid: uid-job}],"
			p.Annotations, p.OwnerReferences = nil, []metav1.OwnerReference{{UID: "uid-job", Controller: new(true)}}
		},
		"as a job itself": func(w *workload, p pod) {
			w.metadata += "ownerReferences: [{kind: Pod, uid: uid-second}],"
			p.Annotations, p.OwnerReferences = nil, []metav1.OwnerReference{{UID: "uid-replicas", Controller: new(true)}}
			p.Labels["kueue.x-k8s.io/managed"] = "true"
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				want := func(stalled, unplaced float64) {
					t.Helper()
					r.WantAll(figures{"job.stalled scheduler=kueue queue=research reason=unplaced": stalled, "resource.stalled scheduler=kueue": 8 * stalled})
					r.wantFlavor(t, figures{"resource.unplaced pool=a100": unplaced})
				}
				w, second := newWorkload("a").admit(), newPod("second", 4).of("a")
				mark(w, second)
				r.withFlavors().withPods().seePods(newPod("first", 4).of("a").on("a100-0"), second.refused(), newPod("other", 4).of("b").refused())
				r.see(w)
				want(1, 4)
				r.seePods(second.on("a100-0"), newPod("untried", 4).of("a"))
				want(0, 0)
				for i := range 3 {
					r.seePods(newPod(fmt.Sprint(i), 4).of("a").refused())
				}
				if name != "by the first slice" {
					want(1, 8) // no more than it holds
				}
				r.see(w.evict("PodsReadyTimeout"))
				want(0, 0)
			})
		})
	}
}

func TestThePodsOfASuspendedJobEndAsItsWorkloadWasEvicted(t *testing.T) {
	for eviction, want := range map[string]string{"Preempted": "state=preempted reason=preemption_by_kueue", "PodsReadyTimeout": "state=evicted reason=eviction_by_kueue"} {
		run(t, func(_ *testing.T, r *rig) {
			w := newWorkload("a").admit()
			slow, unplaced, done, before := newPod("slow", 4).of("a").on("n"), newPod("unplaced", 4).of("a"), newPod("done", 4).of("a").on("n"), newPod("before", 4).of("a").on("n")
			r.withQueues().withPods().see(w)
			r.seePods(slow, unplaced, done, before.deleted())
			r.see(w.after(10).evict(eviction))
			done.Status.Phase = corev1.PodSucceeded
			r.seePods(done)
			r.pods.Remove(unplaced.deleted().Pod)
			r.pods.Remove(before.Pod)

			// The workload is admitted again, and even deleted, before the last pod has stopped.
			r.see(w.release("True"))
			w.after(1)
			next := newPod("next", 4).of("a").on("n")
			r.seePods(next)
			r.see(w.admit())
			r.seePods(slow.deleted())
			r.workloads.Remove(w.after(30).object())
			r.pods.Remove(slow.Pod)
			r.pods.Remove(next.deleted().Pod)
			r.WantAll(figures{"job.terminations scheduler=pods " + want: 2, "job.ended scheduler=pods state=deleted": 2, "job.ended scheduler=pods state=succeeded": 1})
		})
	}
}

func TestAPodThatIsFirstSeenWhileItStopsWasPreemptedToo(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		p, w := newPod("a", 4).of("a").on("n"), newWorkload("a").admit()
		r.withQueues().see(w.after(10).evict("Preempted").release("True"))
		r.withPods().seePods(p.deleted())
		r.pods.Remove(p.Pod)
		r.WantAll(figures{"job.ended scheduler=pods state=preempted": 1})
	})
}

func TestAFlavorsQuotaStandsBesideItsNodes(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.withFlavors().see(newWorkload("a").admit())
		r.wantFlavor(t, figures{"resource.quota pool=a100": 32, "resource.quota pool=t4": 4, "resource.reserved pool=a100 resource=" + gpu: 8})
		for _, unknown := range []string{"usable", "unusable", "outside", "unplaced"} {
			r.Collect().WantAbsent("cluster.kueue.flavor.resource." + unknown)
		}

		serving, cordoned, broken := newPod("serving", 2).on("a100-0"), newNode("a100-1", 8), newNode("a100-2", 8)
		cordoned.Spec.Unschedulable, broken.Status.Allocatable = true, withGPUCount(5)
		r.withPods().seePods(serving, newPod("stranded", 1).on("a100-1"), newPod("greedy", 6).on("a100-2"), newPod("waits", 1), newPod("own", 4).of("a").on("a100-0"))
		r.nodes.Set(newNode("a100-0", 8), cordoned, broken, newNode("h100-0", 8))
		r.cohorts.Set(withGPUs("Cohort", "labs", "", "2"))
		testutil.WantEqual(t, r.Flavors(), []kueue.Flavor{
			{Name: "a100", Resource: gpu, Quota: 34, Reserved: 8, Nodes: &kueue.FlavorNodes{Usable: 13, Unusable: 11, Outside: 7}},
			{Name: "t4", Resource: gpu, Quota: 4, Nodes: &kueue.FlavorNodes{}},
		})
		r.wantFlavor(t, figures{"resource.usable pool=a100": 13, "resource.unusable pool=a100": 11, "resource.outside pool=a100": 7})

		r.pods.Remove(serving.Pod)
		r.nodes.Set(newNode("a100-1", 8))
		r.nodes.Remove(broken)
		r.flavors.Set(object("ResourceFlavor", "t4", ""))
		r.workloads.Remove(newWorkload("a").object())
		r.cohorts.Remove(object("Cohort", "labs", ""))
		testutil.WantEqual(t, r.Flavors(), []kueue.Flavor{
			{Name: "a100", Resource: gpu, Quota: 32, Nodes: &kueue.FlavorNodes{Usable: 16, Outside: 1}},
			{Name: "t4", Resource: gpu, Quota: 4, Nodes: &kueue.FlavorNodes{Usable: 24, Outside: 1}},
		})

		r.clusterQueues.Set(object("ClusterQueue", "research", "spec: {resourceGroups: [{flavors: [{name: a100, resources: [{name: cpu, nominalQuota: 1500m}, {name: credits, nominalQuota: 9}]}]}]}"))
		r.wantFlavor(t, figures{"cpu.quota pool=a100": 1.5, "cpu.usable": 4, "cpu.outside": 2, "resource.quota": 9})
		r.Collect().WantAbsent("cluster.kueue.flavor.resource.usable") // no node has credits
	})
}

func TestAClaimedDeviceOutsideKueueCountsOnce(t *testing.T) {
	ofDevices := func(kind, key, text string) *unstructured.Unstructured {
		o := object(kind, key, text)
		o.SetAPIVersion("resource.k8s.io/v1")
		return o
	}
	for _, counted := range []bool{true, false} {
		run(t, func(t *testing.T, r *rig) {
			slices, claims, classes := informertest.New(t), informertest.New(t), informertest.New(t)
			classes.Set(ofDevices("DeviceClass", "gpus", `spec: {extendedResourceName: nvidia.com/gpu, selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}`))
			slices.Set(ofDevices("ResourceSlice", "s", "spec: {driver: gpu.example.com, nodeName: a100-0, pool: {name: p}, devices: [{name: a}, {name: b}, {name: c}]}"))
			claims.Set(ofDevices("ResourceClaim", "ml/c", `metadata: {annotations: {resource.kubernetes.io/extended-resource-claim: "true"}, ownerReferences: [{kind: Pod, uid: uid-chat}]},
				status: {allocation: {devices: {results: [{driver: gpu.example.com, pool: p, device: a}]}}}`))
			r.withFlavors().withPods(kube.WithDevices(slices, claims), kube.WithDeviceClasses(classes), kube.WithPodFilter(func(*corev1.Pod) bool { return counted }))
			r.nodes.Set(newNode("a100-0", 0))
			r.seePods(newPod("chat", 1).on("a100-0"))
			r.wantFlavor(t, figures{"resource.usable pool=a100": 3, "resource.outside pool=a100": 1})
		})
	}
}

func TestWithKueueRefusesANilWatcher(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for _, option := range []kube.Option{kube.WithKueue(nil), kube.WithKueue((*kueue.Watcher)(nil))} {
			_, err := kube.Watch(r.Registry, r.pods, nil, option)
			testutil.WantError(t, err, "WithKueue: the watcher is nil")
		}
	})
}
