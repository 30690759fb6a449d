package sites

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// Why a node takes no pods.
const (
	Cordoned     = "cordoned"
	NotReady     = "not_ready"
	Pressure     = "pressure"
	draining     = "draining"
	controlPlane = "control_plane"
)

// closingTaints maps a taint's key, or the key's domain with its slash, to why the node takes no pods. A whole
// key takes precedence.
var closingTaints = map[string]string{
	"node.kubernetes.io/":          NotReady,
	corev1.TaintNodeUnschedulable:  Cordoned,
	corev1.TaintNodeDiskPressure:   Pressure,
	corev1.TaintNodeMemoryPressure: Pressure,
	corev1.TaintNodePIDPressure:    Pressure,

	"node-role.kubernetes.io/control-plane": controlPlane,
	"node-role.kubernetes.io/master":        controlPlane,

	"node.cloudprovider.kubernetes.io/":               NotReady,
	"node.cluster.x-k8s.io/uninitialized":             NotReady,
	"readiness.k8s.io/":                               NotReady,
	"startup-taint.cluster-autoscaler.kubernetes.io/": NotReady,
	"status-taint.cluster-autoscaler.kubernetes.io/":  NotReady,
	"ignore-taint.cluster-autoscaler.kubernetes.io/":  NotReady,
	"karpenter.sh/unregistered":                       NotReady,
	"karpenter.sh/rebooting":                          NotReady,

	"ToBeDeletedByClusterAutoscaler":              draining,
	"karpenter.sh/disrupted":                      draining,
	"karpenter.sh/disruption":                     draining,
	"aws-node-termination-handler/":               draining,
	"cloud.google.com/impending-node-termination": draining,
}

// UnschedulableReason returns why a taint closes its node to all pods: the node is out of order, is joining or
// leaving, or belongs to the control plane. It returns "" for a taint that only reserves the node for some
// pods.
func UnschedulableReason(t corev1.Taint) string {
	domain, _, _ := strings.Cut(t.Key, "/")
	switch {
	case !keepsOff(t):
		return ""
	case closingTaints[t.Key] != "":
		return closingTaints[t.Key]
	case strings.HasSuffix(t.Key, "not-ready"): // as Cilium, Istio, Gardener and CSI drivers name a start-up taint
		return NotReady
	}
	return closingTaints[domain+"/"]
}

func keepsOff(t corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoSchedule || t.Effect == corev1.TaintEffectNoExecute
}

// Tolerates reports whether a taint lets a pod with these tolerations onto its node.
func Tolerates(tolerations []corev1.Toleration, t corev1.Taint) bool {
	return !keepsOff(t) || schedulinghelper.TolerationsTolerateTaint(klog.Logger{}, tolerations, &t, true)
}

// An Obstacle is what keeps a pod off a node that its selectors match.
type Obstacle uint8

// The obstacles.
const (
	None Obstacle = iota
	Taint
	Cordon
)

// access is how a node's taints and cordon affect a pod.
type access struct {
	obstacle     Obstacle
	reserved     bool // the node is meant for other pods, so the obstacle is permanent
	controlPlane bool // implies reserved
}

func accessTo(node *corev1.Node, tolerations []corev1.Toleration) (a access) {
	for _, t := range node.Spec.Taints {
		if Tolerates(tolerations, t) {
			continue
		}
		a.obstacle = Taint
		a.controlPlane = a.controlPlane || UnschedulableReason(t) == controlPlane
		a.reserved = a.reserved || a.controlPlane || UnschedulableReason(t) == ""
	}
	if node.Spec.Unschedulable && !Tolerates(tolerations, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		a.obstacle = Cordon
	}
	return a
}
