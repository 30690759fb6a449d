package kube_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
)

type figures = map[string]float64

// A rig is a Watcher on fake informers.
type rig struct {
	*testutil.Rig
	*kube.Watcher
	pods, nodes, quotas *informertest.Informer
}

// run runs a test in a synctest bubble, and requires that nothing is ignored.
func run(t *testing.T, test func(*testing.T, *rig), options ...kube.Option) {
	t.Helper()
	testutil.Run(t, func(t *testing.T, base *testutil.Rig) {
		base.Prefix = "cluster.scheduler."
		r := &rig{Rig: base, pods: informertest.New(t), nodes: informertest.New(t), quotas: informertest.New(t)}
		r.Watcher = testutil.Must(kube.Watch(r.Registry, r.pods, r.nodes, append(options, kube.WithQuotas(r.quotas))...))
		defer r.Close()
		test(t, r)
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

// list parses pairs such as "cpu=2 memory=1Gi".
func list(pairs string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(pairs) {
		name, quantity, _ := strings.Cut(pair, "=")
		l[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return l
}

// stamp is the present as the API writes it.
func stamp() metav1.Time { return metav1.Now().Rfc3339Copy() }

func container(name, requests string) corev1.Container {
	return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: list(requests)}}
}

// A step is one thing that happens to a pod.
type step func(*corev1.Pod)

// newPod returns a pod in the namespace ml that is created now.
func newPod(name, requests string, steps ...step) *corev1.Pod {
	return apply(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, UID: types.UID("uid-" + name), CreationTimestamp: stamp()},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container("main", requests)}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}, steps...)
}

func apply(pod *corev1.Pod, steps ...step) *corev1.Pod {
	for _, s := range steps {
		s(pod)
	}
	return pod
}

func withCondition(c corev1.PodCondition) step {
	return func(pod *corev1.Pod) {
		c.LastTransitionTime = stamp()
		for i := range pod.Status.Conditions {
			if pod.Status.Conditions[i].Type == c.Type {
				pod.Status.Conditions[i] = c
				return
			}
		}
		pod.Status.Conditions = append(pod.Status.Conditions, c)
	}
}

func unscheduled(reason, message string) step {
	return withCondition(corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message})
}

func gate(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/admission"}}
	unscheduled(corev1.PodReasonSchedulingGated, "Scheduling is blocked due to non-empty scheduling gates")(pod)
}

func ungate(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil }

func bind(node string) step {
	return func(pod *corev1.Pod) {
		pod.Spec.NodeName = node
		withCondition(corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})(pod)
	}
}

func phase(p corev1.PodPhase) step { return func(pod *corev1.Pod) { pod.Status.Phase = p } }

// status replaces the statuses of the pod's containers.
func status(statuses ...corev1.ContainerStatus) step {
	return func(pod *corev1.Pod) { pod.Status.ContainerStatuses = statuses }
}

func begin(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodRunning
	status(corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp()}}})(pod)
}

// exit stops the container as the kubelet reports it.
func exit(p corev1.PodPhase, reason string) step {
	return func(pod *corev1.Pod) {
		pod.Status.Phase = p
		exited := &corev1.ContainerStateTerminated{Reason: reason, FinishedAt: stamp()}
		if reason != "Completed" {
			exited.ExitCode = 1
		}
		status(corev1.ContainerStatus{Name: "main", State: corev1.ContainerState{Terminated: exited}})(pod)
	}
}

func disrupt(reason string) step {
	return withCondition(corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason})
}

// terminate asks for a deletion with a grace period of 30 s.
func terminate(pod *corev1.Pod) {
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(stamp().Add(30*time.Second))), new(int64(30))
}

func label(key, value string) step {
	return func(pod *corev1.Pod) { pod.Labels = map[string]string{key: value} }
}

func after(d time.Duration) step { return func(*corev1.Pod) { time.Sleep(d) } }

// newNode returns a ready node whose label "pool" is the first letter of its name.
func newNode(name, allocatable string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": name[:1]}},
		Status: corev1.NodeStatus{
			Allocatable: list(allocatable),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}
