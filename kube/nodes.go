package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A node is what is read from a node.
type node struct {
	scheduler.Node              // without its devices and pods
	traits         *corev1.Node // only what selectors and tolerations are held against
}

func (c *config) readNode(object *corev1.Node) *node {
	pods, limited := object.Status.Allocatable[corev1.ResourcePods]
	return &node{
		Node: scheduler.Node{
			Pool: c.pool(object), Capacity: capacity(object), Unavailable: unavailable(object),
			MaxJobs: int(min(pods.Value(), 1<<30)), Unschedulable: !isSchedulable(object) || limited && pods.IsZero(),
		},
		traits: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: object.Name, Labels: object.Labels},
			Spec:       corev1.NodeSpec{Unschedulable: object.Spec.Unschedulable, Taints: object.Spec.Taints},
		},
	}
}

// capacity is what pods may request of a node. Its counts of pods and volumes
// are left out: no pod requests them, so they would always look free.
func capacity(node *corev1.Node) instrument.Resources {
	r := Resources(node.Status.Allocatable)
	maps.DeleteFunc(r.Custom, func(name string, n int64) bool {
		return n == 0 || name == string(corev1.ResourcePods) || strings.HasPrefix(name, corev1.ResourceAttachableVolumesPrefix)
	})
	return r
}

// unavailable is the devices that a node's plugins call unhealthy. Of its other
// resources, what is not allocatable is set aside for the system.
func unavailable(node *corev1.Node) (r instrument.Resources) {
	for name, quantity := range node.Status.Capacity {
		broken := amounts.Value(name, quantity) - amounts.Value(name, node.Status.Allocatable[name])
		if broken > 0 && isExtended(string(name)) {
			amounts.AddCustom(&r, string(name), broken)
		}
	}
	return r
}

func isExtended(resource string) bool { return strings.Contains(resource, "/") }

func isSchedulable(node *corev1.Node) bool {
	conditions := node.Status.Conditions
	return !node.Spec.Unschedulable && slices.ContainsFunc(conditions, isReadiness) && !slices.ContainsFunc(conditions, isTrouble) &&
		!slices.ContainsFunc(node.Spec.Taints, closesNode)
}

func isReadiness(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// troubles holds the conditions for which the control plane taints a node.
var troubles = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}

func isTrouble(c corev1.NodeCondition) bool {
	return c.Status == corev1.ConditionTrue && slices.Contains(troubles, c.Type)
}

// closesNode reports whether a taint says that a node is out of order, on its way in
// or out, or the control plane's. Any other only reserves the node for some pods.
func closesNode(t corev1.Taint) bool {
	domain, _, _ := strings.Cut(t.Key, "/")
	closing := domain == "node.kubernetes.io" || domain == "node.cloudprovider.kubernetes.io" || slices.Contains(autoscalerTaints, t.Key)
	return closing && keepsOff(t) || marksControlPlane(t)
}

var autoscalerTaints = []string{
	"ToBeDeletedByClusterAutoscaler",
	"karpenter.sh/disrupted", "karpenter.sh/disruption", "karpenter.sh/unregistered", "karpenter.sh/rebooting",
}

func marksControlPlane(t corev1.Taint) bool {
	return keepsOff(t) && (t.Key == "node-role.kubernetes.io/control-plane" || t.Key == "node-role.kubernetes.io/master")
}

func keepsOff(t corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoSchedule || t.Effect == corev1.TaintEffectNoExecute
}
