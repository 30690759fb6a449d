package kubernetes_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
)

// breakages holds ways for a node to go wrong, as the control plane marks them.
var breakages = []func(*corev1.Node){
	func(n *corev1.Node) { n.Spec.Unschedulable = true },
	func(n *corev1.Node) { n.Status.Allocatable[gpu] = list("n=0")["n"] },
	taint(corev1.TaintNodeDiskPressure), taint(corev1.TaintNodeNotReady), taint("ToBeDeletedByClusterAutoscaler"),
	taint("node-role.kubernetes.io/control-plane"), taint("node.cilium.io/agent-not-ready"),
}

func taint(key string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func randomRequests(random *rand.Rand) string {
	return fmt.Sprintf("cpu=%dm memory=%dGi %s=%d", 500+random.IntN(12_000), 1+random.IntN(48), gpu, random.IntN(3))
}

// randomPool creates nodes with pods on them. The pods named "daemon-…" are for a filter to leave out.
func (c *controlPlane) randomPool(pool string, random *rand.Rand) {
	for i := range 12 {
		node := newNode(pool, i, fmt.Sprintf("cpu=%d memory=%dGi %s=%d", 8<<random.IntN(4), 32<<random.IntN(4), gpu, 4*random.IntN(3)))
		node.Status.Allocatable[corev1.ResourcePods] = list(fmt.Sprint("n=", 2+random.IntN(10)))["n"]
		switch n := random.IntN(3 * len(breakages)); {
		case n < len(breakages):
			breakages[n](node)
		case n%2 == 0:
			reserved(node)
		}
		c.create(node)
		for j := range random.IntN(4) {
			name := fmt.Sprint([]string{"daemon", "job"}[random.IntN(2)], "-", i, "-", j)
			c.create(newPod(pool+"-before", name, randomRequests(random), func(pod *corev1.Pod) { pod.Spec.NodeName = node.Name }))
		}
	}
}

func TestTheSchedulerBindsAsManyPodsAsWouldFit(t *testing.T) {
	t.Parallel()
	const pools, surplus = 20, 3
	c := startControlPlane(t)
	shapes := map[string]string{}
	for i := range uint64(pools) {
		pool, random := fmt.Sprint("pool", i), rand.New(rand.NewPCG(i, 0))
		c.randomPool(pool, random)
		shapes[pool] = randomRequests(random)
	}
	h := startFactory(t, c.config(c.address, c.token), kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Name[0] != 'd' }))
	defer h.stop()
	fits, total := map[string]int{}, 0
	for pool, shape := range shapes {
		fits[pool] = int(h.jobs.Fits(kube.Resources(list(shape)))[pool])
		total += fits[pool]
		for i := range fits[pool] + surplus {
			c.create(newPod(pool, fmt.Sprint("pod-", i), shape, inPool(pool)))
		}
	}
	t.Logf("%d pods would fit: %v", total, fits)
	if total < 5*pools {
		t.Error("so few pods prove little")
	}

	c.startScheduler("")
	h.want(t, figures{"scheduler.job.waiting": pools * surplus, "scheduler.job.waiting reason=unspecified": 0})
	for pool, shape := range shapes {
		testutil.WantEqual(t, len(c.pods(pool, "starting")), fits[pool])
		testutil.WantEqual(t, h.jobs.Fits(kube.Resources(list(shape)))[pool], 0)
	}
}
