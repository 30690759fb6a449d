package kubernetes_test

import (
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shapes holds the commonest requests in Alibaba's GPU cluster trace of 2023.
var shapes = []string{
	"cpu=3152m memory=5600Mi nvidia.com/gpu=1", "cpu=11300m memory=48Gi nvidia.com/gpu=1", "cpu=11908m memory=46Gi nvidia.com/gpu=1",
	"cpu=11400m memory=47Gi nvidia.com/gpu=1", "cpu=8 memory=30517Mi nvidia.com/gpu=1", "cpu=12500m memory=56Gi", "cpu=32 memory=48Gi",
}

const gpuNode = "cpu=96 memory=384Gi nvidia.com/gpu=8"

func (s *scenario) arrive() {
	s.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "vm"}, Handler: "vm", Overhead: &nodev1.Overhead{PodFixed: list("cpu=250m memory=120Mi")}})
	extras := []change{
		func(*corev1.Pod) {},
		func(pod *corev1.Pod) { pod.Spec.RuntimeClassName = new("vm") },
		func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{container("fetch", "cpu=12 memory=1Gi")}
		},
		func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{container("proxy", "cpu=100m memory=64Mi"), container("fetch", "cpu=9")}
			pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		},
		func(pod *corev1.Pod) {
			pod.Spec.Resources = &corev1.ResourceRequirements{Requests: list("memory=60Gi")}
		},
	}
	var pods []client.Object
	for i := range 10 {
		pods = append(pods, newPod("gates", fmt.Sprint("pod-", i), shapes[0], withGate))
	}
	for i := range 270 {
		pods = append(pods, newPod([]string{"batch", "serving", "training"}[i%3], fmt.Sprint("pod-", i), shapes[i%len(shapes)], extras[i%len(extras)]))
	}
	for i := range 13 {
		pods = append(pods, newPod("large", fmt.Sprint("pod-", i), "cpu=88 memory=320Gi nvidia.com/gpu=8", inPool("a100")))
	}
	s.create(pods...)
	s.settle(figures{"scheduler.job.waiting reason=no_nodes": 283, "scheduler.job.active state=gated": 10})
	for _, pod := range s.pods("", "pending") {
		s.untried += pod.Status.Conditions[0].LastTransitionTime.Sub(pod.CreationTimestamp.Time).Seconds()
	}

	cordoned, lost := newNode("g2", 100, gpuNode), reserved(newNode("g2", 101, gpuNode))
	cordoned.Spec.Unschedulable, lost.Status.Conditions[0].Status = true, corev1.ConditionUnknown
	s.create(reserved(newNode("a100", 0, gpuNode)), reserved(newNode("a100", 1, gpuNode)), reserved(newNode("small", 0, "cpu=8 memory=32Gi")))
	for i := range 80 {
		s.create(newNode("g2", i, gpuNode))
	}
	s.create(cordoned, lost)
	s.await("", "starting", 272)
	s.hosts[0].want(s.t, figures{"scheduler.account.resource.pending": 88, "scheduler.account.resource.pending pool=a100": 88})
	s.settle(figures{"scheduler.job.waiting": 11, "scheduler.job.waiting queue=large reason=insufficient_resources": 11})
	s.run("", 272)
}

func (s *scenario) ungate() {
	for _, pod := range s.pods("gates", "gated")[:7] {
		s.update(pod, "", func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
		s.ungated[pod.UID] = time.Now()
	}
	s.run("gates", 7)

	oldest := time.Now()
	for _, pod := range s.pods("large", "pending") {
		if pod.CreationTimestamp.Time.Before(oldest) {
			oldest = pod.CreationTimestamp.Time
		}
	}
	for _, h := range s.hosts {
		eventually(s.t, func() error {
			if got, want := h.collect().Sum("cluster.scheduler.job.oldest_wait queue=large"), time.Since(oldest).Seconds(); math.Abs(got-want) > 1 {
				return fmt.Errorf("%s: the oldest wait is %v s, want %v s", h.name, got, want)
			}
			return nil
		})
	}
	s.settle(figures{"scheduler.job.oldest_wait queue=gates": 0})
}

func (s *scenario) preempt() {
	s.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 1000})
	for i := range 4 {
		s.create(newPod("spot", fmt.Sprint("pod-", i), "cpu=2", inPool("small")))
	}
	s.run("spot", 4)
	eventually(s.t, func() error { // the server learns of the class through a watch of its own
		return s.admin.Create(s.t.Context(), newPod("spot", "urgent", "cpu=4", inPool("small"), func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "urgent" }))
	})
	victims := s.await("spot", "terminating", 2)
	s.settle(figures{"scheduler.cpu.free pool=small": 0, "scheduler.job.waiting queue=spot reason=insufficient_resources": 1})
	for _, pod := range victims {
		s.update(pod, "status", fails)
		s.remove(pod)
		s.ended(pod, "preempted", "preemption_by_scheduler")
	}
	s.run("spot", 1)
}

func (s *scenario) compareWithScheduler() {
	var placed, seconds, binding float64
	s.want(func() figures {
		m := s.schedulerMetrics("/metrics")
		gated := sum(m, "scheduler_pending_pods", "queue", "gated")
		placed, seconds = sum(m, "scheduler_schedule_attempts_total", "result", "scheduled"), sum(m, "scheduler_pod_scheduling_sli_duration_seconds_sum")
		binding = sum(m, "scheduler_framework_extension_point_duration_seconds_sum", "extension_point", "Bind")
		return figures{
			"scheduler.job.active state=gated":    gated,
			"scheduler.job.active state=pending":  sum(m, "scheduler_pending_pods") - gated + 1, // one pod is for another scheduler
			"scheduler.job.ended state=preempted": sum(m, "scheduler_preemption_victims_sum"),
			"scheduler.job.wait.duration":         placed,
		}
	})
	// kube-scheduler counts from its first attempt, which is between a pod's creation and its first
	// condition, until the answer to its binding. On a quiet machine both are moments.
	for _, h := range s.hosts {
		got := waited(h.collect())
		s.t.Logf("  %s: %v waits of %.1f s, %.1f s of them before a condition; kube-scheduler has %.1f s", h.name, placed, got, s.untried, seconds)
		if seconds < got-s.untried-placed || seconds > got+binding+placed {
			s.t.Errorf("%s differs from kube-scheduler by over a second a pod", h.name)
		}
	}
}

// resize shrinks a pod on a full node. The scheduler gives its room to the next
// pod only when the kubelet has reported the new size.
func (s *scenario) resize() {
	pod := newPod("spot", "urgent", "")
	request := func(pairs string) change {
		return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = list(pairs) }
	}
	s.update(pod, "resize", request("cpu=1"))
	s.create(newPod("spot", "next", "cpu=2", inPool("small")))
	s.want(func() figures {
		return figures{"scheduler.cpu.allocated queue=spot": 8, "scheduler.job.waiting queue=spot reason=insufficient_resources": 1}
	})
	s.update(pod, "status", runs)
	s.run("spot", 1)
	s.settle(figures{"scheduler.cpu.allocated queue=spot": 7})
	s.update(pod, "resize", request("cpu=2"))
	s.settle(figures{"scheduler.cpu.allocated queue=spot": 8})
}

func (s *scenario) end() {
	reports := func(changes ...change) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { s.update(pod, "status", changes...) }
	}
	endings := []struct {
		state, reason string
		end           func(*corev1.Pod)
	}{
		{"succeeded", "", reports(succeeds)},
		{"failed", "error", reports(fails)},
		{"failed", "oom_killed", reports(exits(corev1.PodFailed, "OOMKilled"))},
		{"failed", "deadline_exceeded", reports(fails, because("DeadlineExceeded"))},
		{"evicted", "termination_by_kubelet", reports(fails, because("Evicted"))},
		{"evicted", "eviction_by_eviction_api", func(pod *corev1.Pod) {
			check(s.t, s.admin.SubResource("eviction").Create(s.t.Context(), pod, &policyv1.Eviction{}))
			reports(succeeds)(pod) // it exits with 0 on the signal
			s.remove(pod)
		}},
		{"deleted", "", func(pod *corev1.Pod) {
			check(s.t, s.admin.Delete(s.t.Context(), pod))
			reports(succeeds)(pod) // it exits with 0 on the signal
			s.remove(pod)
		}},
		{"deleted", "", s.remove},
	}
	for i, pod := range s.pods("batch", "running")[:80] {
		e := endings[i%len(endings)]
		e.end(pod)
		s.ended(pod, e.state, e.reason)
	}
	for _, pod := range []*corev1.Pod{s.pods("large", "pending")[0], s.pods("gates", "gated")[0]} {
		s.remove(pod)
		s.ended(pod, "deleted", "")
	}
	s.settle(nil)
	for _, pod := range s.pods("batch", "ended")[:20] { // the others stay, and come back with each resync
		s.remove(pod)
	}
}

func (s *scenario) changeNodes() {
	node := func(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }
	patch := func(text string) client.Patch { return client.RawPatch("application/merge-patch+json", []byte(text)) }
	check(s.t, s.admin.Patch(s.t.Context(), node("g2-1"), patch(`{"spec": {"unschedulable": true}}`)))
	check(s.t, s.admin.Status().Patch(s.t.Context(), node("g2-2"), patch(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)))
	check(s.t, s.admin.Delete(s.t.Context(), node("g2-3")))
	s.settle(figures{"scheduler.node.registered pool=g2 schedulable=true": 77, "scheduler.node.registered pool=g2 schedulable=false": 4})
}

// breakWatch changes pods while the hosts are cut off, and makes them list again.
func (s *scenario) breakWatch() {
	rival := s.pods("insufficient-resources", "pending")[0] // it could take the node that finishLarge frees
	s.remove(rival)
	s.ended(rival, "deleted", "")
	s.settle(nil)

	command, pods := s.hosts[0], s.pods("serving", "running")
	s.network.cut()
	command.want(s.t, figures{"kube.watch.up": 0})

	s.remove(pods[0])
	s.ended(pods[0], "deleted", "")
	s.remove(pods[1])
	s.ended(pods[1], "deleted", "")
	s.update(pods[2], "status", exits(corev1.PodFailed, "OOMKilled"))
	s.ended(pods[2], "failed", "oom_killed")
	s.create(newPod("serving", pods[1].Name, shapes[1]), newPod("training", "short", shapes[0]))
	s.run("serving", 1)
	short := s.run("training", 1)[0]
	s.update(short, "status", succeeds)
	s.ended(short, "succeeded", "")
	s.finishLarge()
	unseen := newPod("unspecified", "unseen", "", func(pod *corev1.Pod) { pod.Spec.SchedulerName = "another" })
	s.create(unseen)
	s.remove(unseen) // a host would count it only if its watch resumed

	s.restartServer()
	for _, h := range s.hosts {
		if s.endings.compare(h.collect()) == nil {
			s.t.Errorf("%s was not cut off", h.name)
		}
	}
	s.network.mend()
	s.settle(nil)
	command.want(s.t, figures{"kube.watch.up": 6})
}

// finishLarge ends a large pod, so that one that waits takes its place.
func (s *scenario) finishLarge() {
	pod := s.pods("large", "running")[0]
	s.update(pod, "status", succeeds)
	s.ended(pod, "succeeded", "")
	s.run("large", 1)
}

// restart checks that new hosts count only what happens after their start.
func (s *scenario) restart() {
	for _, h := range s.hosts {
		h.stop()
	}
	s.finishLarge()
	s.startHosts()
	for i := range 10 {
		s.create(newPod("training", fmt.Sprint("later-", i), shapes[0]))
	}
	s.run("training", 10)
	s.finishLarge()
	s.settle(figures{"scheduler.job.wait.duration": 11, "scheduler.job.ended": 1})
}

func (s *scenario) empty() {
	for _, pod := range s.pods("", liveStates...) { // first those that wait, so that none is placed
		s.remove(pod)
		s.ended(pod, "deleted", "")
	}
	for _, pod := range s.pods("", "ended") {
		s.remove(pod)
	}
	s.settle(figures{"scheduler.job.waiting": 0, "scheduler.job.oldest_wait": 0, "scheduler.cpu.allocated": 0, "scheduler.cpu.pending": 0, "scheduler.resource.allocated": 0})
}

func (s *scenario) limit() {
	quota := func(name, hard string) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "spot", Name: name}, Spec: corev1.ResourceQuotaSpec{Hard: list(hard)}}
	}
	want := func(cores float64) {
		for _, h := range s.hosts[:2] { // the manager is not given quotas
			h.want(s.t, figures{"scheduler.cpu.limit queue=spot": cores, "scheduler.resource.limit queue=spot resource=" + gpu: 2})
		}
	}
	narrow := quota("narrow", "cpu=10")
	s.create(quota("wide", "requests.cpu=16 requests.nvidia.com/gpu=2 pods=50"), narrow)
	want(10)
	check(s.t, s.admin.Delete(s.t.Context(), narrow))
	want(16)
}
