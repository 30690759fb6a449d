package kube_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
)

const starts = "cluster.scheduler.job.start.duration"

func waitingFor(reason string) step {
	return status(corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}})
}

func restarted(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].RestartCount = 3 }

func TestStalls(t *testing.T) {
	asInit := func(pod *corev1.Pod) {
		pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = pod.Status.ContainerStatuses, nil
	}
	for _, c := range []struct {
		want  string
		steps []step
	}{
		{"image_pull", []step{waitingFor("ImagePullBackOff")}},
		{"image_pull", []step{waitingFor("ErrImagePull"), asInit}},
		{"crash_loop", []step{waitingFor("CrashLoopBackOff")}},
		{"crash_loop", []step{exit(corev1.PodRunning, "Error"), restarted}},
		{"container_config", []step{waitingFor("CreateContainerConfigError")}},
	} {
		run(t, func(_ *testing.T, r *rig) {
			pod := apply(newPod("a", "nvidia.com/gpu=8", bind("n")), c.steps...)
			r.pods.Set(pod)
			time.Sleep(time.Hour)
			r.WantAll(figures{"job.stalled": 1, "resource.stalled reason=" + c.want: 8, "resource.allocated": 8})
			testutil.WantEqual(t, r.Stalled(), []kube.Stall{{ID: "uid-a", Queue: "ml", Reason: c.want, Allocated: testutil.Custom("nvidia.com/gpu", 8)}})
			r.pods.Set(apply(pod, terminate))
			r.WantAll(figures{"job.stalled": 0, "resource.stalled": 0})
		})
	}
}

func TestStallsThatComeWithTimeAlone(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		slow, quick := newPod("slow", "cpu=1", bind("n"), waitingFor("ContainerCreating")), newPod("quick", "cpu=2", bind("n"))
		r.pods.Set(slow, quick)
		r.pods.Set(apply(quick, after(299*time.Second), begin))
		r.Collect().WantAbsent("cluster.scheduler.job.stalled")
		time.Sleep(2 * time.Second)
		r.WantAll(figures{"job.stalled": 1, "cpu.stalled reason=slow_start": 1})
		r.pods.Set(apply(slow, waitingFor("PodInitializing")))
		r.WantAll(figures{"cpu.stalled reason=slow_start": 1})

		r.pods.Set(apply(slow, begin), apply(quick, terminate))
		r.Collect().WantDurations(starts, 2, 600)
		time.Sleep(329 * time.Second)
		r.WantAll(figures{"job.stalled": 0})
		time.Sleep(2 * time.Second)
		r.WantAll(figures{"job.stalled": 1, "cpu.stalled reason=slow_stop": 2})

		r.pods.Set(apply(slow, terminate))
		r.pods.Remove(slow)
		time.Sleep(time.Hour)
		r.WantAll(figures{"job.active": 1, "job.stalled": 1})
	})
}

func TestARestartCountsNoStartTwice(t *testing.T) {
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		pods := informertest.New(t)
		old, pulling := newPod("old", "", bind("n"), begin), newPod("pulling", "", bind("n"))
		crashed := newPod("crashed", "", bind("n"), begin)
		pods.Set(old, pulling)
		time.Sleep(time.Minute)
		defer testutil.Must(kube.Watch(r.Registry, pods, nil)).Close()
		time.Sleep(time.Second)
		pods.Set(apply(old, begin, restarted), apply(crashed, begin, restarted), apply(pulling, begin))
		pods.Set(apply(pulling, after(time.Minute), begin, restarted))
		r.Collect().WantDurations(starts, 1, 61)
	})
}

func TestAProxyThatOutlivesTheWorkIsAStall(t *testing.T) {
	const gpus = "cpu=1 nvidia.com/gpu=8"
	byClaim := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "gpus"}}
	}
	for name, c := range map[string]struct {
		exited, left string
		steps        []step
		stalls       bool
	}{
		"the GPUs' container":          {gpus, "cpu=2", nil, true},
		"a claim's container":          {"", "cpu=2", []step{byClaim}, true},
		"most of the CPU":              {"cpu=32", "cpu=100m", nil, true},
		"a helper of the GPUs":         {"cpu=32", gpus, nil, false},
		"one of two with GPUs":         {gpus, gpus, nil, false},
		"a small helper, without GPUs": {"cpu=100m", "cpu=32", nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				pod := apply(newPod("a", c.exited, bind("n"), after(time.Hour), exit(corev1.PodRunning, "Completed")), c.steps...)
				pod.Spec.Containers = append(pod.Spec.Containers, container("other", c.left))
				pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: "other", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
				r.pods.Set(pod)
				time.Sleep(4 * time.Minute)
				testutil.WantEqual(t, len(r.Stalled()), 0)
				time.Sleep(2 * time.Minute)
				testutil.WantEqual(t, len(r.Collect().Find("cluster.scheduler.job.stalled reason=container_exited")) == 1, c.stalls)
			})
		})
	}
}
