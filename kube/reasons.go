package kube

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/sites"
)

// The reasons that are also used outside the table of causes.
const (
	insufficientResources = "insufficient_resources"
	resourceClaim         = "resource_claim"
	nodeAffinity          = "node_affinity"
	tainted               = "taint"
	cordoned              = "cordoned"
	unschedulable         = "unschedulable"
	schedulerError        = "scheduler_error"
	tooLarge              = "too_large"
)

type cause struct {
	reason  string
	phrases []string
}

// causes holds the phrases by which schedulers name each cause. The first cause that a message names becomes
// the pod's reason. A message gives, for each node, the first filter that failed there. A quota comes first
// because it applies to all nodes, and lack of room second because it ends by itself. The rest are in the
// reverse order of kube-scheduler's filters, so that the nodes that came closest to fitting decide.
//
// Each phrase has a space or a capital, so that no object's name can match it.
var causes = []cause{
	{"quota", []string{
		"is over quota", "quota has reached the allowable limit", // KAI
		"Insufficient quotas", // Koordinator
		"ElasticQuota ",       // capacity scheduling
	}},
	{insufficientResources, []string{
		"Insufficient ", "Too many pods", // kube-scheduler
		"didn't have enough resources", "didn't have enough of mig profile", "available in a single node", "node-pool has ", // KAI
		"pod number exceeded", "resource fit failed", "once resource is released", // Volcano
		"waiting for cluster resources", // YuniKorn
		"resource gap",                  // coscheduling
	}},
	{"gang", []string{
		"minCount ", "pod group is unschedulable", // kube-scheduler
		"pod group is not ready", "minAvailable is satisfied", "for gang-scheduling", // Volcano
		"enough sibling pods", "gated pods in the same PodGroup", // coscheduling
	}},
	{"node_features", []string{"Pod's required features"}},
	{resourceClaim, []string{"cannot allocate all claims", "resourceclaim ", "resource claim", "ResourceClaim", "device class", "allocate devices"}},
	{"pod_affinity", []string{"pod affinity rules", "anti-affinity rules"}},
	{"topology_spread", []string{"topology spread constraints"}},
	{"volume", []string{
		"PersistentVolume", "persistentvolumeclaim ", "persistentvolume ", "persistent volumes", "pvc(s)",
		"volume node affinity", "volume zone", "volume count", "free storage", "available disk", "CSI driver is not installed",
	}},
	{"host_port", []string{"free ports"}},
	{unschedulable, nil}, // any unknown cause; it outranks the causes below, which rule out some nodes for most pods
	{nodeAffinity, []string{"node affinity", "affinity terms conflict", "requested node name"}},
	{tainted, []string{"untolerated taint", "had taint"}},
	{cordoned, []string{"were unschedulable"}},
	{nodeAffinity, []string{"NodeAffinity"}}, // nodes that were not tried, because the pod names another node
	{"no_nodes", []string{"no nodes available"}},
}

func (c cause) isIn(message string) bool {
	return slices.ContainsFunc(c.phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// waitingReason says why a pod has no node, by its scheduler's message. It is empty
// until a scheduler has tried.
func waitingReason(pod *corev1.Pod) string {
	c := condition(pod, corev1.PodScheduled)
	switch {
	case c.Status != corev1.ConditionFalse, c.Reason == corev1.PodReasonSchedulingGated: // this reason stays until the first attempt
		return ""
	case c.Reason == corev1.PodReasonSchedulerError:
		return schedulerError
	}
	message := schedulerMessage(pod)
	for _, cause := range causes {
		if cause.isIn(message) || cause.reason == unschedulable && hasUnknownCause(message) {
			return cause.reason
		}
	}
	return unschedulable
}

// schedulerMessage returns the scheduler's message without its second part, on why preemption would not help.
func schedulerMessage(pod *corev1.Pod) string {
	message, _, _ := strings.Cut(condition(pod, corev1.PodScheduled).Message, "preemption: ")
	return message
}

// correctedReason checks the reason from a pending pod's message against the nodes. The message names only one
// cause for each node. So it reads the same for a pod that waits for room while some nodes are tainted, a pod
// that lacks a toleration, and a pod that is too large.
func (p *pod) correctedReason(nodes sites.Answer) string {
	obstacle := sites.None
	switch reason := p.job.Reason; {
	case reason == "", reason == schedulerError:
	case nodes.TooLarge:
		return tooLarge
	case p.mentionsTaint && (reason == insufficientResources || reason == resourceClaim):
		obstacle = nodes.OfLargeEnough
	case p.mentionsTaint && reason == nodeAffinity: // if any node matches the selector, the selector is not the cause
		obstacle = nodes.OfMatching
	}
	return [...]string{sites.None: p.job.Reason, sites.Taint: tainted, sites.Cordon: cordoned}[obstacle]
}

func mentions(pod *corev1.Pod, reason string) bool {
	message := schedulerMessage(pod)
	return slices.ContainsFunc(causes, func(c cause) bool { return c.reason == reason && c.isIn(message) })
}

// nodeCount begins each item of a list such as "…: 2 Insufficient cpu, 1 Too many pods".
var nodeCount = regexp.MustCompile(`[:,.]\s+\d+ `)

func hasUnknownCause(message string) bool {
	return slices.ContainsFunc(nodeCount.Split(message, -1)[1:], func(item string) bool {
		return !slices.ContainsFunc(causes, func(c cause) bool { return c.isIn(item) })
	})
}
