package kube_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
)

const waits, runs = "cluster.scheduler.job.wait.duration", "cluster.scheduler.job.run.duration"

func TestLifeOfAPod(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		pod := newPod("a", "cpu=2 memory=1Gi nvidia.com/gpu=1", gate)
		r.pods.Set(pod)
		time.Sleep(2 * time.Hour)
		r.WantAll(figures{"job.active queue=ml state=gated": 1, "cpu.pending": 0, "job.oldest_wait": 0})

		r.pods.Set(apply(pod, ungate))
		r.pods.Set(apply(pod, after(3*time.Second), unscheduled("Unschedulable", "0/1 nodes are available: 1 Insufficient cpu.")))
		r.WantAll(figures{
			"job.active state=pending": 1, "job.waiting reason=insufficient_resources": 1, "job.oldest_wait": 3,
			"cpu.pending": 2, "resource.pending resource=nvidia.com/gpu": 1, "cpu.allocated": 0,
		})

		r.pods.Set(apply(pod, after(time.Second), bind("n"), after(25*time.Second))) // the informer is late
		r.WantAll(figures{"job.active state=starting": 1, "job.waiting": 0, "cpu.pending": 0, "cpu.allocated": 2, "memory.allocated": 1 << 30})
		r.pods.Set(apply(pod, phase(corev1.PodRunning)))
		r.WantAll(figures{"job.active state=running": 1})

		r.pods.Set(apply(pod, after(35*time.Second), exit(corev1.PodSucceeded, "Completed"), after(7*time.Second)))
		r.pods.Set(apply(pod, terminate))
		r.pods.Remove(pod)
		r.WantAll(figures{"job.active": 0, "cpu.allocated": 0, "job.ended state=succeeded": 1, "job.ended": 1})
		r.Collect().WantDurations(waits, 1, 4)
		r.Collect().WantDurations(runs, 1, 60)
	})
}

func TestPodsWithoutAUIDAreToldApartByName(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		fake := func(pod *corev1.Pod) { pod.UID = "" }
		a, b := newPod("a", "cpu=1", fake), newPod("b", "cpu=2", fake)
		r.pods.Set(a, b)
		r.WantAll(figures{"job.active state=pending": 2, "cpu.pending": 3})
		r.pods.Remove(a)
		r.WantAll(figures{"job.ended state=deleted": 1, "cpu.pending": 2})
	})
}

func TestAPreemptedPodHoldsItsRoomUntilItIsGone(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.pods.Set(newPod("a", "cpu=1", bind("n"), phase(corev1.PodRunning), disrupt("PreemptionByScheduler"), terminate))
		r.WantAll(figures{"job.active state=terminating": 1, "cpu.allocated": 1, "job.ended": 0})
	})
}

func TestAPendingPodThatAFinalizerKeepsDoesNotStarve(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		pod := newPod("a", "cpu=1")
		r.pods.Set(pod)
		r.pods.Set(apply(pod, terminate, after(time.Minute)))
		r.WantAll(figures{"job.oldest_wait": 0, "cpu.pending": 0, "job.ended state=deleted": 1})
		r.pods.Set(apply(pod, phase(corev1.PodFailed)))
		r.pods.Remove(pod)
		r.WantAll(figures{"job.ended": 1})
		r.Collect().WantAbsent(waits)
	})
}

func TestARestartCountsNothingTwice(t *testing.T) {
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		pods := informertest.New(t)
		waiting, live := newPod("waiting", "cpu=1"), newPod("live", "cpu=2", after(5*time.Second), bind("n"), phase(corev1.PodRunning))
		done := newPod("done", "cpu=4", bind("n"), exit(corev1.PodFailed, "Error"))
		pods.Set(
			waiting, live, done,
			newPod("no times", "cpu=8", bind("n"), phase(corev1.PodFailed)),
			newPod("never bound", "cpu=16", terminate),
			newPod("static", "cpu=32", func(pod *corev1.Pod) { pod.Spec.NodeName = "n" }),
		)
		time.Sleep(500 * time.Millisecond) // the API's times are then in the second of the opening
		defer testutil.Must(kube.Watch(r.Registry, pods, nil)).Close()
		r.WantAll(figures{"job.ended": 0, "cpu.pending": 1, "cpu.allocated": 34, "job.oldest_wait": 5.5})
		r.Collect().WantAbsent(waits)

		pods.Set(apply(waiting, bind("n")), apply(live, exit(corev1.PodSucceeded, "Completed")))
		pods.Remove(done)
		r.WantAll(figures{"job.ended": 1})
		r.Collect().WantDurations(waits, 1, 5)
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func TestAPodWhoseWholeLifeWasMissedCounts(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.pods.Set(newPod("a", "cpu=1", after(2*time.Second), bind("n"), after(9*time.Second), exit(corev1.PodSucceeded, "Completed"), after(time.Minute)))
		r.WantAll(figures{"job.ended state=succeeded": 1})
		r.Collect().WantDurations(waits, 1, 2)
		r.Collect().WantDurations(runs, 1, 9)
	})
}

func TestQueues(t *testing.T) {
	byTeam := func(pod *corev1.Pod) string { return pod.Labels["team"] }
	for _, option := range []kube.Option{kube.WithQueueLabel("team"), kube.WithQueueFunc(byTeam)} {
		run(t, func(_ *testing.T, r *rig) {
			pod := newPod("a", "cpu=1", label("team", "vision"))
			r.pods.Set(pod, newPod("b", "cpu=2"))
			r.WantAll(figures{"cpu.pending queue=vision": 1, "cpu.pending queue=ml": 2})
			r.pods.Set(apply(pod, after(time.Minute), label("team", "speech")))
			r.WantAll(figures{"cpu.pending queue=vision": 0, "cpu.pending queue=speech": 1, "job.oldest_wait queue=speech": 60})
		}, option)
	}
}

func TestIdleNamespacesMakeRoom(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		var finished []*corev1.Pod
		for i := range 500 {
			pod := newPod("a", "cpu=1", bind("n"))
			pod.Namespace, pod.UID = fmt.Sprint("ci-", i), types.UID(fmt.Sprint(i))
			r.pods.Set(pod)
			r.pods.Set(apply(pod, exit(corev1.PodSucceeded, "Completed")))
			finished = append(finished, pod)
		}
		for range 6 { // the finished pods stay, and come back with each resync
			time.Sleep(5 * time.Minute)
			for _, pod := range finished {
				r.pods.Set(pod)
			}
			r.Collect()
		}
		for _, pod := range finished {
			r.pods.Remove(pod)
		}
		r.pods.Set(newPod("b", "cpu=3"))
		r.WantAll(figures{"cpu.pending queue=ml": 3})
		if _, ok := r.Scheduler().Snapshot().Queues["ci-0"]; ok {
			t.Error("an idle namespace is still a queue")
		}
	})
}

func TestAccounts(t *testing.T) {
	byLabel := func(pod *corev1.Pod) string { return pod.Labels["user"] }
	for _, option := range []kube.Option{kube.WithUserLabel("user"), kube.WithUserFunc(byLabel)} {
		run(t, func(_ *testing.T, r *rig) {
			high := func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "high" }
			early, node := newPod("early", "nvidia.com/gpu=2", label("user", "u-1"), high, bind("h1")), newNode("h1", "nvidia.com/gpu=8")
			r.pods.Set(early, newPod("waits", "nvidia.com/gpu=8", label("user", "u-2")))
			r.nodes.Set(node)
			r.pods.Set(newPod("late", "nvidia.com/gpu=1", bind("h1")))
			r.WantAll(figures{
				"account.resource.allocated pool=h": 3, "account.resource.allocated queue=ml user=u-1 priority=high pool=h": 2,
				"account.resource.pending user=u-2": 8, "account.job.active user=u-1 state=starting": 1,
			})

			r.nodes.Remove(node)
			r.pods.Set(apply(early, after(time.Minute), begin))
			r.pods.Remove(apply(early, after(time.Minute), disrupt("PreemptionByScheduler")))
			r.WantAll(figures{"account.resource.consumed user=u-1 pool=h": 240, "run.resource.consumed state=preempted": 240, "account.job.ended user=u-1": 1})
		}, option, kube.WithPoolLabel("pool"))
	}
}
