package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/cache"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

func typicalPod(t testing.TB) *corev1.Pod {
	var pod corev1.Pod
	testutil.WantEqual(t, yaml.UnmarshalStrict([]byte(testutil.ReadFile(t, "testdata/pod.yaml")), &pod), nil)
	return &pod
}

// A feed is an informer whose handler the test calls.
type feed struct{ cache.ResourceEventHandler }

func (f *feed) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	f.ResourceEventHandler = h
	return nil, nil
}

func (*feed) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error { return nil }

// Each change uses fields that package kube reads.
func TestTrimmingChangesNoFigure(t *testing.T) {
	now := func(seconds time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(seconds * time.Second)) }
	stopped := func(reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: 1, StartedAt: now(-9), FinishedAt: now(-2)}}}}
	}
	sidecar := corev1.Container{Name: "log", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Requests: list("cpu=3")}}
	waitsBesideATaint := func(p *corev1.Pod) *corev1.PodSpec {
		p.Spec.NodeName, p.Spec.NodeSelector, p.Spec.Affinity = "", nil, nil
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Too many pods, untolerated taint"}}
		return &p.Spec
	}
	node := newNode("tainted", "a", "cpu=64 memory=1Ti ephemeral-storage=1Ti")
	node.Labels["zone"], node.Spec.Taints = "a", []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	node.Status.Capacity = list("nvidia.com/gpu=8")
	changes := []func(*corev1.Pod){
		func(p *corev1.Pod) {
			p.Spec.Overhead, p.Spec.InitContainers = list("cpu=1"), []corev1.Container{sidecar}
		},
		func(p *corev1.Pod) { p.Spec.Resources = &corev1.ResourceRequirements{Requests: list("cpu=9")} },
		func(p *corev1.Pod) { p.Status.ContainerStatuses[0].Resources.Requests = list("cpu=7") },
		func(p *corev1.Pod) { p.Status.ContainerStatuses[0].AllocatedResources = list("cpu=7") },
		func(p *corev1.Pod) {
			p.Spec.NodeName, p.Spec.SchedulingGates = "", []corev1.PodSchedulingGate{{Name: "a"}}
		},
		func(p *corev1.Pod) {
			p.Spec.NodeName, p.Status.Conditions = "", []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Too many pods"}}
		},
		func(p *corev1.Pod) {
			p.Status.Phase, p.Status.InitContainerStatuses = corev1.PodFailed, stopped("OOMKilled")
		},
		func(p *corev1.Pod) { p.Status.Phase, p.Status.Reason = corev1.PodFailed, "Evicted" },
		func(p *corev1.Pod) { p.Status.Phase, p.Status.Message = corev1.PodFailed, "Pod was rejected" },
		func(p *corev1.Pod) {
			p.Status.Phase, p.Status.Conditions[0] = corev1.PodFailed, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "DeletionByPodGC"}
		},
		func(p *corev1.Pod) {
			p.Status.Phase, p.Status.ContainerStatuses = corev1.PodFailed, stopped("Error")
			p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(now(25)), new(int64(30))
		},
		func(p *corev1.Pod) {
			p.Status.Phase, p.Status.ContainerStatuses, p.Spec.RestartPolicy = corev1.PodFailed, stopped("Error"), corev1.RestartPolicyOnFailure
			p.DeletionTimestamp = new(now(0))
		},
		func(p *corev1.Pod) { p.Status.ContainerStatuses = stopped("Error") },
		func(p *corev1.Pod) {
			p.Status.ContainerStatuses = stopped("Error")
			p.Status.ContainerStatuses[0].RestartCount = 1
		},
		func(p *corev1.Pod) {
			p.Spec.PriorityClassName = "high"
			p.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}}
		},
		func(p *corev1.Pod) {
			p.Spec.InitContainers, p.Spec.Containers[0].Resources.Requests["nvidia.com/gpu"] = []corev1.Container{sidecar}, list("n=8")["n"]
			p.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now(-600)}}
		},
		func(p *corev1.Pod) {
			p.Status.Conditions[0] = corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Message: "the node is drained"}
		},
		func(p *corev1.Pod) { waitsBesideATaint(p) },
		func(p *corev1.Pod) { waitsBesideATaint(p).NodeSelector = map[string]string{"zone": "a"} },
		func(p *corev1.Pod) { waitsBesideATaint(p).NodeSelector = map[string]string{"zone": "b"} },
		func(p *corev1.Pod) {
			waitsBesideATaint(p).Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		},
	}
	testutil.Run(t, func(t *testing.T, _ *testutil.Rig) {
		var whole, trimmed feed
		watch := func(pods *feed, node any) *scheduler.Scheduler[string] {
			var nodes feed
			w := testutil.Must(kube.Watch(testutil.NewRig(t).Registry, pods, &nodes, kube.WithQueueLabel("team"), kube.WithAccounts()))
			nodes.OnAdd(node, false)
			return w.Scheduler()
		}
		k := podKind("team")
		want, got := watch(&whole, &node), watch(&trimmed, nodeKind().unpack(testutil.Must(nodeKind().pack(&node))))
		time.Sleep(time.Hour)
		for i, change := range changes {
			pod := typicalPod(t)
			pod.UID, pod.Labels["team"], pod.Spec.NodeName = types.UID(fmt.Sprint(i)), fmt.Sprint("team-", i), "n"
			pod.CreationTimestamp, pod.Status.Conditions[4].LastTransitionTime = now(-60), now(-50)
			change(pod)
			whole.OnAdd(pod, false)
			trimmed.OnAdd(k.unpack(testutil.Must(k.pack(pod))), false)
		}
		testutil.WantEqual(t, len(want.Snapshot().Queues), len(changes))
		testutil.WantEqual(t, got.Snapshot(), want.Snapshot())
		testutil.WantEqual(t, got.Jobs(scheduler.Query{}), want.Jobs(scheduler.Query{}))
		testutil.WantEqual(t, slices.ContainsFunc(got.Jobs(scheduler.Query{}), func(j scheduler.JobInfo) bool { return j.Stall == "container_exited" }), true)
	})
}

func TestTrimmingKeepsAFractionOfAPod(t *testing.T) {
	pod := typicalPod(t)
	if size := len(testutil.Must(podKind("").pack(pod)).value.([]byte)); size > pod.Size()/4 {
		t.Errorf("a pod of %d bytes is cached as %d", pod.Size(), size)
	}
}
