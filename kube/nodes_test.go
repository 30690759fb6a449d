package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestNodes(t *testing.T) {
	const size = "cpu=8 nvidia.com/gpu=4 pods=110 hugepages-1Gi=0 attachable-volumes-aws-ebs=39"
	byName := func(node *corev1.Node) string { return node.Name[:1] }
	for _, option := range []kube.Option{kube.WithPoolLabel("pool"), kube.WithPoolFunc(byName)} {
		run(t, func(_ *testing.T, r *rig) {
			first, cordoned, lost, silent := newNode("a1", size), newNode("a3", size), newNode("a4", size), newNode("a5", size)
			cordoned.Spec.Unschedulable, lost.Status.Conditions[0].Status, silent.Status.Conditions = true, corev1.ConditionUnknown, nil
			r.pods.Set(newPod("early", "cpu=1 nvidia.com/gpu=3", bind("a1")))
			r.nodes.Set(first, newNode("a2", size), cordoned, lost, silent, newNode("b1", "cpu=2"))
			r.pods.Set(newPod("late", "cpu=2 nvidia.com/gpu=2", bind("a2")))
			r.WantAll(figures{
				"node.registered pool=a schedulable=true": 2, "node.registered pool=a schedulable=false": 3,
				"cpu.capacity pool=a schedulable=true": 16, "cpu.free pool=a": 13, "cpu.largest_free pool=a": 7, "cpu.free pool=b": 2,
				"resource.free pool=a": 3, "resource.largest_free pool=a": 2,
			})

			cordoned.Spec.Unschedulable = false
			r.nodes.Set(cordoned)
			r.nodes.Remove(first)
			r.WantAll(figures{"node.registered pool=a": 4, "cpu.free pool=a": 14, "resource.largest_free pool=a": 4, "cpu.allocated": 3})
		}, option)
	}
}

func TestBrokenNodesHaveNothingFree(t *testing.T) {
	const size = "cpu=8 pods=110"
	troubled := func(c corev1.NodeConditionType) *corev1.Node {
		node := newNode("n", size)
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: c, Status: corev1.ConditionTrue})
		return node
	}
	preferred := withTaint("node.kubernetes.io/disk-pressure", newNode("n", size))
	preferred.Spec.Taints[0].Effect = corev1.TaintEffectPreferNoSchedule
	free := map[*corev1.Node]float64{
		troubled(corev1.NodeDiskPressure): 0, newNode("n", "cpu=8 pods=0"): 0,
		troubled("KernelIsCurrent"): 8, preferred: 8, withTaint("nvidia.com/gpu", newNode("n", size)): 8,
	}
	for _, key := range []string{
		"node.kubernetes.io/disk-pressure", "node.cloudprovider.kubernetes.io/uninitialized", "node-role.kubernetes.io/control-plane",
		"node-role.kubernetes.io/master", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
		"node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "cni.istio.io/not-ready", "node.gardener.cloud/critical-components-not-ready",
		"startup-taint.cluster-autoscaler.kubernetes.io/driver", "node.cluster.x-k8s.io/uninitialized", "readiness.k8s.io/NetworkReady",
		"aws-node-termination-handler/spot-itn", "cloud.google.com/impending-node-termination",
	} {
		free[withTaint(key, newNode("n", size))] = 0
	}
	for node, want := range free {
		run(t, func(_ *testing.T, r *rig) {
			r.nodes.Set(node)
			r.WantAll(figures{"cpu.free": want, "cpu.capacity schedulable=false": 8 - want})
		})
	}
}

func TestANodeAtItsLimitOfPodsHasNothingFree(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		daemon := newPod("daemon", "", bind("n"))
		r.nodes.Set(newNode("n", "cpu=8 pods=2"))
		r.pods.Set(daemon, newPod("job", "cpu=1", bind("n")))
		r.WantAll(figures{"cpu.free": 0, "cpu.largest_free": 0, "cpu.capacity schedulable=true": 8})
		r.pods.Remove(daemon)
		r.WantAll(figures{"cpu.free": 7, "shape.fits": 1})
	}, kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Name != "daemon" }),
		kube.WithSchedulerOptions(scheduler.WithShape("core", kube.Resources(list("cpu=1")))))
}

func TestUnhealthyDevicesAreCapacityThatIsNotSchedulable(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		node := newNode("n", "cpu=7 nvidia.com/gpu=0")
		node.Status.Capacity = list("cpu=8 nvidia.com/gpu=16")
		r.nodes.Set(node)
		r.WantAll(figures{"resource.capacity schedulable=false": 16, "resource.capacity schedulable=true": 0, "cpu.capacity": 7})
	})
}

func TestAPodFitsOnlyWhereAllItsResourcesAre(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.nodes.Set(newNode("a", "cpu=1 nvidia.com/gpu=4"), newNode("b", "cpu=60"))
		r.WantAll(figures{"cpu.largest_free": 60, "resource.largest_free": 4})
		testutil.WantEqual(t, r.Scheduler().Fits(kube.Resources(list("cpu=8 nvidia.com/gpu=4"))), map[string]int64{"": 0})
	})
}

func TestFilteredPodsUseTheirNodes(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		ours, theirs := label("scheduler", "ours"), label("scheduler", "theirs")
		daemon, job := newPod("daemon", "cpu=1 nvidia.com/gpu=1", bind("n")), newPod("job", "cpu=2", ours, bind("n"))
		node := newNode("n", "cpu=16 nvidia.com/gpu=4")
		r.pods.Set(daemon, job, newPod("waiting", "cpu=8"))
		r.nodes.Set(node)
		r.WantAll(figures{"job.active": 1, "cpu.pending": 0, "cpu.allocated": 2, "cpu.free": 13, "resource.free": 3})

		r.nodes.Remove(node)
		r.nodes.Set(node)
		daemon.Spec.Containers[0] = container("main", "cpu=4")
		r.pods.Set(daemon, apply(job, theirs))
		r.WantAll(figures{"job.active": 0, "cpu.free": 10, "resource.free": 4})

		r.pods.Set(apply(daemon, ours))
		r.WantAll(figures{"cpu.allocated": 4, "cpu.free": 10})

		other := newPod("other", "cpu=3", bind("n"))
		r.pods.Set(other, apply(job, exit(corev1.PodSucceeded, "Completed")))
		r.WantAll(figures{"cpu.free": 9})
		r.pods.Remove(other)
		r.pods.Remove(job)
		r.WantAll(figures{"cpu.free": 12, "job.ended": 0})
	}, kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Labels["scheduler"] == "ours" }))
}

func TestQuotas(t *testing.T) {
	quota := func(name, hard string) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name}, Spec: corev1.ResourceQuotaSpec{Hard: list(hard)}}
	}
	run(t, func(_ *testing.T, r *rig) {
		scoped, selected := quota("scoped", "cpu=1"), quota("selected", "cpu=1")
		scoped.Spec.Scopes = []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeTerminating}
		selected.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{ScopeName: "PriorityClass"}}}
		r.quotas.Set(scoped, selected, quota("others", "pods=3 limits.cpu=2 requests.storage=1Ti count/jobs.batch=4 gold.storageclass.storage.k8s.io/requests.storage=1"))
		r.Collect().WantAbsent("cluster.scheduler.job.active")

		wide, narrow := quota("wide", "cpu=20 requests.cpu=16 requests.memory=1Gi requests.nvidia.com/gpu=0"), quota("narrow", "cpu=4 hugepages-2Mi=4Mi")
		r.quotas.Set(wide, narrow)
		r.WantAll(figures{"cpu.limit queue=ml": 4, "memory.limit": 1 << 30, "resource.limit resource=nvidia.com/gpu": 0, "resource.limit": 4 << 20})

		r.quotas.Remove(narrow)
		r.WantAll(figures{"cpu.limit": 16})
		r.quotas.Set(quota("wide", "requests.cpu=0"))
		r.WantAll(figures{"cpu.limit": 0})
		r.Collect().WantAbsent("cluster.scheduler.memory.limit")
		r.quotas.Remove(wide)
		r.Collect().WantAbsent("cluster.scheduler.cpu.limit")
	})
}
