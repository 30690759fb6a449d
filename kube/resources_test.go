package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
)

func TestResources(t *testing.T) {
	for pairs, want := range map[string]instrument.Resources{
		"": {},
		"cpu=1.5 memory=1G ephemeral-storage=2Ki": {MilliCPU: 1500, Memory: 1e9, Disk: 2048},
		"cpu=100u memory=1500m":                   {MilliCPU: 1, Memory: 2},
		"nvidia.com/gpu=2 hugepages-2Mi=0":        {Custom: map[string]int64{"nvidia.com/gpu": 2, "hugepages-2Mi": 0}},
		"cpu=1e17 memory=100E":                    {MilliCPU: 1 << 53, Memory: 1 << 53},
	} {
		testutil.WantEqual(t, kube.Resources(list(pairs)), want)
	}
}

func TestPodRequests(t *testing.T) {
	initContainer := func(requests string) step {
		return func(pod *corev1.Pod) {
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, container("init", requests))
		}
	}
	sidecar := func(pod *corev1.Pod) {
		c := container("proxy", "cpu=1")
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	statusOf := func(name, requests string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: name, AllocatedResources: list(requests), Resources: &corev1.ResourceRequirements{Requests: list(requests)}}}
	}
	runsWith := func(requests string) step {
		return func(pod *corev1.Pod) { pod.Status.ContainerStatuses = statusOf("main", requests) }
	}
	infeasible := withCondition(corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible})
	for name, c := range map[string]struct {
		cores int64
		steps []step
	}{
		"a smaller init container": {4, []step{initContainer("cpu=3")}},
		"a larger init container":  {6, []step{initContainer("cpu=6")}},
		"a sidecar":                {5, []step{sidecar}},
		"a sidecar before an init": {7, []step{sidecar, initContainer("cpu=6")}},
		"overhead":                 {6, []step{func(pod *corev1.Pod) { pod.Spec.Overhead = list("cpu=2") }}},
		"pod-level requests":       {9, []step{func(pod *corev1.Pod) { pod.Spec.Resources = &corev1.ResourceRequirements{Requests: list("cpu=9")} }}},
		"a pod that shrinks as a whole": {9, []step{func(pod *corev1.Pod) {
			pod.Spec.Resources, pod.Status.Resources = &corev1.ResourceRequirements{Requests: list("cpu=5")}, &corev1.ResourceRequirements{Requests: list("cpu=9")}
		}}},
		"growing":                          {4, []step{runsWith("cpu=2")}},
		"shrinking":                        {8, []step{runsWith("cpu=8")}},
		"a resize that the node can't fit": {2, []step{runsWith("cpu=2"), infeasible}},
		"a shrinking sidecar":              {7, []step{sidecar, func(pod *corev1.Pod) { pod.Status.InitContainerStatuses = statusOf("proxy", "cpu=3") }}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				pod := newPod("a", "cpu=4", bind("n"))
				r.pods.Set(pod)
				r.pods.Set(apply(pod, c.steps...))
				testutil.WantEqual(t, kube.PodRequests(pod).MilliCPU, c.cores*1000)
				r.WantAll(figures{"cpu.allocated": float64(c.cores), "job.wait.duration": 1})
			})
		})
	}
}
