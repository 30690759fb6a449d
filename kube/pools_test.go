package kube_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
)

func selects(key, value string) step {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{key: value} }
}

// requires gives the pod a node affinity with one term for each requirement.
func requires(requirements ...corev1.NodeSelectorRequirement) step {
	required := new(corev1.NodeSelector)
	for _, r := range requirements {
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r}}
		if r.Key == metav1.ObjectNameField {
			term = corev1.NodeSelectorTerm{MatchFields: term.MatchExpressions}
		}
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, term)
	}
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
}

func in(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func toleratesAll(pod *corev1.Pod) {
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func withLabel(key, value string, node *corev1.Node) *corev1.Node {
	node.Labels[key] = value
	return node
}

// inBothOrders runs a test with the pod seen before the nodes, and after them.
func inBothOrders(t *testing.T, name string, newPod func() *corev1.Pod, nodes []*corev1.Node, check func(*testing.T, *rig)) {
	t.Helper()
	for _, podFirst := range []bool{true, false} {
		t.Run(fmt.Sprint(name, ", the pod first: ", podFirst), func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				if podFirst {
					r.pods.Set(newPod())
				}
				for _, node := range nodes {
					r.nodes.Set(node)
				}
				if !podFirst {
					r.pods.Set(newPod())
				}
				check(t, r)
			}, kube.WithAccounts(), kube.WithPoolLabel("pool"))
		})
	}
}

func TestAPendingPodIsInTheOnlyPoolThatCouldRunIt(t *testing.T) {
	const gpus = "cpu=8 nvidia.com/gpu=8"
	nodes := []*corev1.Node{
		withLabel("model", "h100", newNode("h1", gpus)), withLabel("model", "h100", newNode("h2", gpus)), withLabel("model", "l4", newNode("l1", gpus)),
		withLabel(corev1.LabelOSStable, "linux", newNode("c1", "cpu=8")), newNode("f1", "cpu=8 example.com/fpga=1 example.com/nic=1"),
		withTaint("reserved", newNode("r1", "cpu=8 example.com/nic=1 example.com/tpu=1")),
	}
	notL4 := corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"l"}}
	for name, c := range map[string]struct {
		pool, requests string
		steps          []step
	}{
		"the pool's label":              {"h", "", []step{selects("pool", "h")}},
		"another label":                 {"h", "", []step{selects("model", "h100")}},
		"two nodes of a pool by name":   {"h", "", []step{requires(in("metadata.name", "h1"), in("metadata.name", "h2"))}},
		"a selector and an affinity":    {"l", "", []step{selects("model", "l4"), requires(in("pool", "h", "l"))}},
		"all GPU pools but one":         {"h", "nvidia.com/gpu=1", []step{requires(notL4)}},
		"a pool that has no node yet":   {"z", "nvidia.com/gpu=1", []step{requires(in("pool", "z"))}},
		"a resource that no node lists": {"h", "example.com/seat=1", []step{selects("model", "h100")}},
		"a resource of one pool":        {"f", "example.com/fpga=1", nil},
		"a resource of a reserved pool": {"r", "example.com/tpu=1", nil},
		"one pool is reserved":          {"f", "example.com/nic=1", nil},
		"it may use the reserved pool":  {"", "example.com/nic=1", []step{toleratesAll}},
		"two values":                    {"", "", []step{requires(in("model", "h100", "l4"))}},
		"two terms":                     {"", "", []step{requires(in("pool", "h"), in("pool", "l"))}},
		"two pools with GPUs":           {"", "nvidia.com/gpu=1", nil},
		"its nodes are yet to come":     {"", "amd.com/gpu=1", []step{selects(corev1.LabelOSStable, "linux")}},
	} {
		pod := func() *corev1.Pod { return newPod("a", "cpu=1 "+c.requests, c.steps...) }
		inBothOrders(t, name, pod, nodes, func(t *testing.T, r *rig) { testutil.WantEqual(t, r.poolsWithDemand(), []string{c.pool}) })
	}
}

func (r *rig) poolsWithDemand() (pools []string) {
	for _, p := range r.Collect().Find("cluster.scheduler.account.cpu.pending") {
		if p.Value > 0 {
			pools = append(pools, p.Attributes["pool"])
		}
	}
	slices.Sort(pools)
	return pools
}

func TestAPendingPodsPoolFollowsTheNodes(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		pod, second := newPod("a", "cpu=1", selects("zone", "x")), withLabel("zone", "x", newNode("b1", "cpu=8"))
		r.nodes.Set(withLabel("zone", "x", newNode("a1", "cpu=8")))
		r.pods.Set(pod)
		testutil.WantEqual(t, r.poolsWithDemand(), []string{"a"})
		r.nodes.Set(second)
		testutil.WantEqual(t, r.poolsWithDemand(), []string{""})
		r.nodes.Set(withLabel("zone", "y", newNode("a1", "cpu=8")))
		testutil.WantEqual(t, r.poolsWithDemand(), []string{"b"})

		// The selector is used again while many others come and go.
		r.pods.Remove(pod)
		for i := range 300 {
			other := newPod(fmt.Sprint(i), "", selects("zone", fmt.Sprint(i)))
			r.pods.Set(other)
			r.pods.Remove(other)
			if i == 50 {
				r.pods.Set(newPod("back", "cpu=1", selects("zone", "x")))
			}
		}
		r.nodes.Remove(second)
		r.nodes.Set(withLabel("zone", "x", newNode("c1", "cpu=8")))
		testutil.WantEqual(t, r.poolsWithDemand(), []string{"c"})
	}, kube.WithAccounts(), kube.WithPoolLabel("pool"))
}

func TestAPodThatNoNodeCouldHoldIsTooLarge(t *testing.T) {
	const noRoom, eight, sixteen = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu.", "cpu=64 nvidia.com/gpu=8", "cpu=64 nvidia.com/gpu=16"
	broken, cordoned := newNode("b1", eight), newNode("b1", sixteen)
	broken.Status.Capacity, cordoned.Spec.Unschedulable = list(sixteen), true
	for name, c := range map[string]struct {
		want  string
		nodes []*corev1.Node
		steps []step
	}{
		"no node has over 8":          {"too_large", []*corev1.Node{newNode("a1", eight), newNode("a2", eight)}, nil},
		"no node has both":            {"too_large", []*corev1.Node{newNode("a1", eight), newNode("b1", "cpu=2 nvidia.com/gpu=16")}, nil},
		"it selects the smaller":      {"too_large", []*corev1.Node{newNode("a1", eight), newNode("b1", sixteen)}, []step{selects("pool", "a")}},
		"only the control plane":      {"too_large", []*corev1.Node{newNode("a1", eight), withTaint("node-role.kubernetes.io/master", newNode("b1", sixteen))}, nil},
		"no node has GPUs":            {"insufficient_resources", []*corev1.Node{newNode("a1", "cpu=2")}, nil},
		"there is no node":            {"insufficient_resources", nil, nil},
		"a large node is full":        {"insufficient_resources", []*corev1.Node{newNode("a1", eight), newNode("b1", sixteen)}, nil},
		"a large node is half broken": {"insufficient_resources", []*corev1.Node{newNode("a1", eight), broken}, nil},
		"a large node is cordoned":    {"cordoned", []*corev1.Node{newNode("a1", eight), cordoned}, []step{unscheduled("Unschedulable", noRoom+" 1 node(s) were unschedulable.")}},
		"the scheduler has failed":    {"scheduler_error", []*corev1.Node{newNode("a1", eight)}, []step{unscheduled("SchedulerError", "")}},
	} {
		pod := func() *corev1.Pod {
			return apply(newPod("a", "cpu=4 nvidia.com/gpu=16", unscheduled("Unschedulable", noRoom)), c.steps...)
		}
		inBothOrders(t, name, pod, c.nodes, waitsFor(c.want))
	}
}

func waitsFor(reason string) func(*testing.T, *rig) {
	return func(_ *testing.T, r *rig) { r.WantAll(figures{"job.waiting": 1, "job.waiting reason=" + reason: 1}) }
}

func TestANodeThatIsLeftOut(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.nodes.Set(newNode("a1", "cpu=8"), newNode("v1", "cpu=10000"))
		r.pods.Set(newPod("a", "cpu=2", bind("v1")))
		r.WantAll(figures{"cpu.capacity": 10008})
		r.nodes.Set(withLabel("type", "virtual", newNode("v1", "cpu=10000")))
		r.WantAll(figures{"cpu.capacity": 8, "cpu.free": 8, "node.registered": 1, "account.cpu.allocated pool=v": 2})
	}, kube.WithNodeFilter(func(node *corev1.Node) bool { return node.Labels["type"] != "virtual" }), kube.WithAccounts(), kube.WithPoolLabel("pool"))
}

// BenchmarkPendingPods has as many nodes as pods, and times the first listing of both.
// The pods of a DaemonSet each have an affinity to their own node.
func BenchmarkPendingPods(b *testing.B) {
	const message = "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint(s)."
	for _, name := range []string{"own node", "own requests"} {
		for _, n := range []int{500, 5000} {
			var pods []*corev1.Pod
			var nodes []*corev1.Node
			for i := range n {
				nodes = append(nodes, withLabel(corev1.LabelOSStable, "linux", newNode(fmt.Sprint("n", i), "cpu=8")))
				pod := newPod(fmt.Sprint(i), fmt.Sprintf("cpu=%dm", i), unscheduled("Unschedulable", message), selects(corev1.LabelOSStable, "linux"))
				if name == "own node" {
					requires(in("metadata.name", nodes[i].Name))(pod)
				}
				pods = append(pods, pod)
			}
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					listHalvesInTurn(b, pods, nodes)
				}
			})
		}
	}
}

// listHalvesInTurn lets pods come both before and after their nodes.
func listHalvesInTurn(b *testing.B, pods []*corev1.Pod, nodes []*corev1.Node) {
	podInformer, nodeInformer := informertest.New(b), informertest.New(b)
	w := testutil.Must(kube.Watch(testutil.NewRig(b).Registry, podInformer, nodeInformer, kube.WithAccounts(), kube.WithPoolLabel("pool")))
	defer w.Close()
	for _, pod := range pods[:len(pods)/2] {
		podInformer.Handler.OnAdd(pod, true)
	}
	for _, node := range nodes {
		nodeInformer.Handler.OnAdd(node, true)
	}
	for _, pod := range pods[len(pods)/2:] {
		podInformer.Handler.OnAdd(pod, true)
	}
}
