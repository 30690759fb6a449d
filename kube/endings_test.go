package kube_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestEndings(t *testing.T) {
	because := func(reason, message string) step {
		return func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, reason, message
		}
	}
	initKilled := func(pod *corev1.Pod) {
		exit(corev1.PodFailed, "OOMKilled")(pod)
		pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = pod.Status.ContainerStatuses, []corev1.ContainerStatus{{Name: "main"}}
	}
	spared := withCondition(corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionFalse})
	kueueStops := func(reason string) step {
		return withCondition(corev1.PodCondition{Type: "TerminationTarget", Status: corev1.ConditionTrue, Reason: reason})
	}
	succeed, fail := exit(corev1.PodSucceeded, "Completed"), exit(corev1.PodFailed, "Error")
	for name, c := range map[string]struct {
		state, reason string
		steps         []step
	}{
		"success":                       {"succeeded", "", []step{succeed}},
		"a phase and nothing else":      {"succeeded", "", []step{phase(corev1.PodSucceeded)}},
		"error":                         {"failed", "error", []step{fail}},
		"out of memory":                 {"failed", "oom_killed", []step{exit(corev1.PodFailed, "OOMKilled")}},
		"an init container's memory":    {"failed", "oom_killed", []step{initKilled}},
		"deadline":                      {"failed", "deadline_exceeded", []step{because("DeadlineExceeded", "")}},
		"admission":                     {"failed", "rejected", []step{because("OutOfcpu", "Pod was rejected: Node didn't have enough resource")}},
		"a reason of someone's own":     {"failed", "error", []step{because("Whatever-1234", "")}},
		"failed and cleaned up":         {"failed", "error", []step{fail, after(time.Second), terminate}},
		"preemption":                    {"preempted", "preemption_by_scheduler", []step{disrupt("PreemptionByScheduler"), terminate, fail}},
		"preemption, no last status":    {"preempted", "preemption_by_scheduler", []step{disrupt("PreemptionByScheduler"), terminate}},
		"preemption by the kubelet":     {"preempted", "termination_by_kubelet", []step{disrupt("TerminationByKubelet"), because("Preempting", "")}},
		"drain":                         {"evicted", "eviction_by_eviction_api", []step{disrupt("EvictionByEvictionAPI"), terminate, fail}},
		"taint":                         {"evicted", "deletion_by_taint_manager", []step{disrupt("DeletionByTaintManager"), terminate}},
		"device taint":                  {"evicted", "deletion_by_device_taint_manager", []step{disrupt("DeletionByDeviceTaintManager")}},
		"lost node":                     {"evicted", "deletion_by_pod_gc", []step{disrupt("DeletionByPodGC"), phase(corev1.PodFailed)}},
		"node pressure":                 {"evicted", "termination_by_kubelet", []step{disrupt("TerminationByKubelet"), because("Evicted", "")}},
		"storage limit":                 {"evicted", "termination_by_kubelet", []step{because("Evicted", "")}},
		"someone's own disruption":      {"evicted", "other", []step{disrupt("Whatever-1234"), terminate}},
		"clean exit on a drain":         {"evicted", "eviction_by_eviction_api", []step{disrupt("EvictionByEvictionAPI"), terminate, succeed}},
		"clean exit on preemption":      {"preempted", "preemption_by_scheduler", []step{disrupt("PreemptionByScheduler"), terminate, succeed}},
		"clean exit on a shutdown":      {"evicted", "termination_by_kubelet", []step{exit(corev1.PodRunning, "Completed"), after(time.Second), disrupt("TerminationByKubelet"), phase(corev1.PodSucceeded)}},
		"success before a drain":        {"succeeded", "", []step{exit(corev1.PodRunning, "Completed"), after(time.Second), disrupt("EvictionByEvictionAPI"), terminate, phase(corev1.PodSucceeded)}},
		"success and a forced deletion": {"succeeded", "", []step{exit(corev1.PodRunning, "Completed"), after(time.Second), terminate}},
		"failure before preemption":     {"failed", "error", []step{exit(corev1.PodRunning, "Error"), after(time.Second), disrupt("PreemptionByScheduler"), terminate}},
		"preemption by Kueue":           {"preempted", "preemption_by_kueue", []step{kueueStops("WorkloadEvictedDueToPreempted"), terminate, succeed}},
		"eviction by Kueue":             {"evicted", "eviction_by_kueue", []step{kueueStops("WorkloadEvictedDueToPodsReadyTimeout"), terminate, fail}},
		"deletion by Kueue":             {"deleted", "", []step{kueueStops("WorkloadDeleted"), terminate, fail}},
		"a disruption called off":       {"failed", "error", []step{disrupt("PreemptionByScheduler"), spared, fail}},
		"forced deletion":               {"deleted", "", nil},
		"killed by a deletion":          {"deleted", "", []step{terminate, after(30 * time.Second), fail}},
		"clean exit on deletion":        {"deleted", "", []step{terminate, succeed}},
	} {
		for _, seen := range []string{"each step", "only the deletion"} {
			t.Run(name+", "+seen, func(t *testing.T) {
				run(t, func(_ *testing.T, r *rig) {
					pod := newPod("a", "cpu=1", bind("n"), phase(corev1.PodRunning))
					r.pods.Set(pod)
					for _, s := range c.steps {
						s(pod)
						if seen == "each step" {
							r.pods.Set(pod)
						}
					}
					r.pods.Remove(pod)
					r.WantAll(figures{"job.ended": 1, "job.ended state=" + c.state: 1, "job.active": 0, "cpu.allocated": 0})
					if c.reason != "" {
						r.WantAll(figures{"job.terminations reason=" + c.reason: 1})
					}
				})
			})
		}
	}
}

func TestTheOrderThatTheWatchSawWinsOverClocks(t *testing.T) {
	skew := func(by time.Duration) step {
		return func(pod *corev1.Pod) {
			finished := &pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt
			finished.Time = finished.Add(by)
		}
	}
	run(t, func(_ *testing.T, r *rig) {
		behind, ahead := newPod("behind", "", bind("n"), begin), newPod("ahead", "", bind("n"), begin)
		r.pods.Set(behind, ahead)
		time.Sleep(time.Minute)
		r.pods.Set(apply(behind, terminate))
		r.pods.Set(apply(behind, exit(corev1.PodFailed, "Error"), skew(-2*time.Second)))
		r.WantAll(figures{"job.ended": 1, "job.ended state=deleted": 1})
		r.Collect().WantDurations(runs, 1, 60)

		r.pods.Set(apply(ahead, exit(corev1.PodRunning, "Completed"), skew(2*time.Second)))
		r.pods.Set(apply(ahead, terminate))
		r.pods.Set(apply(ahead, phase(corev1.PodSucceeded)))
		r.WantAll(figures{"job.ended": 2, "job.ended state=succeeded": 1})
	})
}

func TestAPodInACrashLoopRunsUntilItIsDeleted(t *testing.T) {
	for _, policy := range []corev1.RestartPolicy{corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure} {
		for _, seen := range []string{"the crash", "only the deletion"} {
			run(t, func(_ *testing.T, r *rig) {
				pod := newPod("a", "nvidia.com/gpu=8", bind("n"), begin)
				pod.Spec.RestartPolicy = policy
				r.pods.Set(pod)
				apply(pod, after(10*time.Second), exit(corev1.PodRunning, "Error"))
				if seen == "the crash" {
					r.pods.Set(pod)
				}
				r.pods.Remove(apply(pod, after(201*time.Second), terminate, phase(corev1.PodFailed), after(time.Minute)))
				r.WantAll(figures{"job.ended state=deleted": 1, "run.resource.consumed state=deleted": 8 * 211})
				r.Collect().WantDurations(runs, 1, 211)
			})
		}
	}
}

func TestAnEndingWithoutATimeIsNowIfTheWatchSawIt(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		pod := newPod("a", "cpu=1", bind("n"), begin)
		r.pods.Set(pod)
		r.pods.Set(apply(pod, after(time.Hour), phase(corev1.PodFailed)))
		r.Collect().WantDurations(runs, 1, 3600)
	})
}

func TestADeletedPodIsForgotten(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		for range 2 { // the pods of client-go's fakes have the same id each time
			pod := newPod("a", "", after(time.Minute), bind("n"), exit(corev1.PodSucceeded, "Completed"))
			r.pods.Set(pod)
			r.pods.Remove(pod)
		}
		r.WantAll(figures{"job.ended state=succeeded": 2})
	})
}
