package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A node is what is read from a node.
type node struct {
	scheduler.Node              // without its devices and pods
	traits         *corev1.Node // only what selectors and tolerations are held against
	counted        bool         // it passes the filter; else it only gives its pods their pool
}

func (c *config) readNode(object *corev1.Node) *node {
	pods, closed := object.Status.Allocatable[corev1.ResourcePods], closure(object)
	return &node{
		Node: scheduler.Node{
			Pool: c.pool(object), Capacity: capacity(object), Unavailable: unavailable(object),
			MaxJobs: int(min(pods.Value(), 1<<30)), Unschedulable: closed != "", Reason: closed, Taints: taintsOf(object),
		},
		traits: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: object.Name, Labels: object.Labels},
			Spec:       corev1.NodeSpec{Unschedulable: object.Spec.Unschedulable, Taints: object.Spec.Taints},
		},
		counted: c.nodeFilter(object),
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

// taintsOf returns the taints that a pod must tolerate, sorted.
func taintsOf(node *corev1.Node) (taints []string) {
	for _, t := range node.Spec.Taints {
		if !sites.Tolerates(nil, t) {
			taints = append(taints, t.ToString())
		}
	}
	slices.Sort(taints)
	return taints
}

// closure returns why a node takes no pods, or "" if it does.
func closure(node *corev1.Node) string {
	if !slices.ContainsFunc(node.Status.Conditions, isReadiness) {
		return sites.NotReady
	}
	for _, c := range node.Status.Conditions {
		if c.Status == corev1.ConditionTrue && troubles[c.Type] != "" {
			return troubles[c.Type]
		}
	}
	if node.Spec.Unschedulable {
		return sites.Cordoned
	}
	for _, t := range node.Spec.Taints {
		if why := sites.Closure(t); why != "" {
			return why
		}
	}
	if pods, limited := node.Status.Allocatable[corev1.ResourcePods]; limited && pods.IsZero() {
		return "no_pods"
	}
	return ""
}

func isReadiness(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// troubles holds the conditions for which the control plane taints a node.
var troubles = map[corev1.NodeConditionType]string{
	corev1.NodeDiskPressure: sites.Pressure, corev1.NodeMemoryPressure: sites.Pressure, corev1.NodePIDPressure: sites.Pressure,
	corev1.NodeNetworkUnavailable: sites.NotReady,
}
