package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/link"
)

// WithKueue joins the pods and nodes to the workloads of a Watcher of package kueue, which
// is opened first and serves no other call. Kueue's figures then show which workloads have
// pods without a node, and what the nodes of each flavor offer. Here, the pods of a job that
// Kueue suspends end as preempted or evicted rather than as deleted.
func WithKueue(watcher interface{ Link() link.Listener }) Option {
	return func(c *config) {
		if watcher != nil {
			c.kueue = watcher.Link()
		}
		c.require(c.kueue != nil, "WithKueue", "the watcher is nil")
	}
}

// memberOf returns a pod's place in its workload, or nil for a pod outside Kueue.
func memberOf(pod *corev1.Pod) *link.Member {
	workload, podSet := link.Identify(pod)
	if workload == "" {
		return nil
	}
	m := &link.Member{Workload: workload, PodSet: podSet, Created: pod.CreationTimestamp.Time, Unplaced: liveState(pod) == pending && waitingReason(pod) != ""}
	if pod.DeletionTimestamp != nil {
		m.Stopped = toldToStopAt(pod)
	}
	return m
}

// tellKueue passes a live pod, with what it uses of its node, to Kueue's watcher.
func (c *cluster) tellKueue(p *pod, resources instrument.Resources) {
	if c.config.kueue != nil && !slices.Contains(states.Terminal, p.job.State) {
		c.config.kueue.PodChanged(p.id, link.Pod{Member: p.member, Node: p.job.Node, Resources: resources})
	}
}

const preemptionByKueue, evictionByKueue = "preemption_by_kueue", "eviction_by_kueue"

// endInKueue tells Kueue's watcher that a pod has ended. If the pod was deleted because Kueue evicted its
// workload, it changes the outcome to preempted or evicted.
func (c *cluster) endInKueue(p *pod) {
	if c.config.kueue == nil {
		return
	}
	switch eviction := c.config.kueue.PodEnded(p.id, p.member); {
	case p.job.State != deleted || eviction == "":
	case eviction == link.Preempted:
		p.job.State, p.job.Reason = preempted, preemptionByKueue
	default:
		p.job.State, p.job.Reason = evicted, evictionByKueue
	}
}
