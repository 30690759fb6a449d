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

// A node holds what the figures need of a Node object.
type node struct {
	scheduler.Node              // without its devices and pods
	traits         *corev1.Node // only the fields that selectors and tolerations are matched against
	counted        bool         // it passes the filter; any other node only gives its pods their pool
}

func (c *config) readNode(object *corev1.Node) *node {
	pods, reason := object.Status.Allocatable[corev1.ResourcePods], unschedulableReason(object)
	return &node{
		Node: scheduler.Node{
			Pool: c.pool(object), Capacity: capacity(object), Unavailable: unavailable(object),
			MaxJobs: int(min(pods.Value(), 1<<30)), Unschedulable: reason != "", Reason: reason, Taints: taintsOf(object),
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

// unavailable returns the devices that a node's plugins report as unhealthy. For other resources, the gap
// between capacity and allocatable is reserved for the system, and is left out.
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

// unschedulableReason returns why a node takes no pods, or "" if it takes pods.
func unschedulableReason(node *corev1.Node) string {
	if !slices.ContainsFunc(node.Status.Conditions, isReady) {
		return sites.NotReady
	}
	for _, c := range node.Status.Conditions {
		if c.Status == corev1.ConditionTrue && taintingConditions[c.Type] != "" {
			return taintingConditions[c.Type]
		}
	}
	if node.Spec.Unschedulable {
		return sites.Cordoned
	}
	for _, t := range node.Spec.Taints {
		if why := sites.UnschedulableReason(t); why != "" {
			return why
		}
	}
	if pods, limited := node.Status.Allocatable[corev1.ResourcePods]; limited && pods.IsZero() {
		return "no_pods"
	}
	return ""
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// taintingConditions holds the conditions for which the control plane taints a node.
var taintingConditions = map[corev1.NodeConditionType]string{
	corev1.NodeDiskPressure: sites.Pressure, corev1.NodeMemoryPressure: sites.Pressure, corev1.NodePIDPressure: sites.Pressure,
	corev1.NodeNetworkUnavailable: sites.NotReady,
}
