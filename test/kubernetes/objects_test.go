package kubernetes_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const poolLabel, gpu = corev1.LabelInstanceTypeStable, "nvidia.com/gpu"

// list parses pairs such as "cpu=2 memory=1Gi".
func list(pairs string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(pairs) {
		name, quantity, _ := strings.Cut(pair, "=")
		l[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return l
}

// newNode returns a ready node, whose name is that of its pool and a number.
func newNode(pool string, i int, allocatable string) *corev1.Node {
	name := fmt.Sprint(pool, "-", i)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{poolLabel: pool, corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Capacity: list(allocatable + " pods=110"), Allocatable: list(allocatable + " pods=110"),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// reserved keeps a node for the pods that ask for its pool.
func reserved(node *corev1.Node) *corev1.Node {
	node.Spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
	return node
}

func container(name, requests string) corev1.Container {
	c := corev1.Container{Name: name, Image: "example.com/image", Resources: corev1.ResourceRequirements{Requests: list(requests), Limits: corev1.ResourceList{}}}
	for name, quantity := range c.Resources.Requests {
		if strings.Contains(string(name), "/") { // the API wants a limit for these
			c.Resources.Limits[name] = quantity
		}
	}
	return c
}

// A change is made to a pod.
type change func(*corev1.Pod)

func newPod(namespace, name, requests string, changes ...change) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container("main", requests)}, RestartPolicy: corev1.RestartPolicyNever},
	}
	for _, c := range changes {
		c(pod)
	}
	return pod
}

func inPool(pool string) change {
	return func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{poolLabel: pool}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	}
}

// onlyOn lets the scheduler try a single node, as the pod of a DaemonSet does.
func onlyOn(node string) change {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}}},
		}}}
	}
}

func withGate(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/admission"}}
}

// runs is the kubelet's report that the main container runs with its requests.
func runs(pod *corev1.Pod) {
	main := pod.Spec.Containers[0]
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: main.Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		Resources: &main.Resources, AllocatedResources: main.Resources.Requests,
	}}
}

// exits is the kubelet's report that the main container has stopped.
func exits(phase corev1.PodPhase, reason string) change {
	return func(pod *corev1.Pod) {
		pod.Status.Phase = phase
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, FinishedAt: metav1.Now()}},
		}}
	}
}

var succeeds, fails = exits(corev1.PodSucceeded, "Completed"), exits(corev1.PodFailed, "Error")

func because(reason string) change { return func(pod *corev1.Pod) { pod.Status.Reason = reason } }

// update changes the latest version of a pod, or of one of its subresources.
func (c *controlPlane) update(pod *corev1.Pod, subresource string, changes ...change) {
	c.t.Helper()
	check(c.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		check(c.t, c.admin.Get(c.t.Context(), client.ObjectKeyFromObject(pod), pod))
		for _, change := range changes {
			change(pod)
		}
		if subresource == "" {
			return c.admin.Update(c.t.Context(), pod)
		}
		return c.admin.SubResource(subresource).Update(c.t.Context(), pod)
	}))
}

// remove deletes a pod at once, as the kubelet does when its containers are gone.
func (c *controlPlane) remove(pod *corev1.Pod) {
	c.t.Helper()
	check(c.t, client.IgnoreNotFound(c.admin.Delete(c.t.Context(), pod, client.GracePeriodSeconds(0))))
}

// pods lists the pods of a namespace, or of all, that are in one of the states.
func (c *controlPlane) pods(namespace string, states ...string) (found []*corev1.Pod) {
	c.t.Helper()
	var all corev1.PodList
	check(c.t, c.admin.List(c.t.Context(), &all, client.InNamespace(namespace)))
	for _, state := range states {
		for i := range all.Items {
			if stateOf(&all.Items[i]) == state {
				found = append(found, &all.Items[i])
			}
		}
	}
	return found
}

// await returns the pods in a state, once there are n of them.
func (c *controlPlane) await(namespace, state string, n int) (pods []*corev1.Pod) {
	c.t.Helper()
	eventually(c.t, func() error {
		pods = c.pods(namespace, state)
		if len(pods) != n {
			return fmt.Errorf("%d pods in %q are %s, want %d", len(pods), namespace, state, n)
		}
		return nil
	})
	return pods
}

// run waits until the scheduler has placed n more pods, and starts them.
func (c *controlPlane) run(namespace string, n int) []*corev1.Pod {
	c.t.Helper()
	pods := c.await(namespace, "starting", n)
	for _, pod := range pods {
		c.update(pod, "status", runs)
	}
	return pods
}

var liveStates = []string{"gated", "pending", "starting", "running", "terminating"}

func stateOf(pod *corev1.Pod) string {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		return "ended"
	case pod.DeletionTimestamp != nil:
		return "terminating"
	case pod.Status.Phase == corev1.PodRunning:
		return "running"
	case pod.Spec.NodeName != "":
		return "starting"
	case len(pod.Spec.SchedulingGates) > 0:
		return "gated"
	}
	return "pending"
}
