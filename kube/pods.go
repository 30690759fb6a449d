package kube

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/link"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A pod holds what the figures need of one version of a Pod object.
type pod struct {
	id      string
	job     scheduler.Job[string] // without its devices
	counted bool                  // it passes the filter; any other pod only uses its node
	claims  []string              // the keys of its resource claims
	member  *link.Member          // nil unless Kueue is watched and has admitted the pod

	// Set while the pod is pending.
	needs         sites.Needs
	mentionsTaint bool // the scheduler's message names a taint or a cordon, perhaps among other causes

	order order
	timer *time.Timer // for a delayed stall
}

// readPod reads a pod in its live state, even if it has ended.
func (c *config) readPod(object *corev1.Pod) *pod {
	p := &pod{id: idOf(object), counted: c.filter(object), job: scheduler.Job[string]{Node: object.Spec.NodeName, Resources: PodRequests(object)}}
	if c.kueue != nil {
		p.member = memberOf(object)
	}
	if !p.counted {
		return p
	}
	job := &p.job
	job.Queue, job.User, job.Priority = cmp.Or(c.queue(object), object.Namespace), c.user(object), object.Spec.PriorityClassName
	job.Submitted, job.Placed, job.Started = object.CreationTimestamp.Time, placedAt(object), startedAt(object)
	job.Name, job.Message, job.Project = object.Namespace+"/"+object.Name, message(object), object.Labels[c.projectLabel]
	_, job.Stall = stalledContainer(object)
	switch job.State = liveState(object); job.State {
	case gated:
		job.Reason = "scheduling_gates"
	case pending:
		job.Reason = waitingReason(object)
		p.needs, p.mentionsTaint = sites.NeedsOf(&object.Spec), mentions(object, tainted) || mentions(object, cordoned)
	}
	if c.claims != nil {
		p.claims = claimsOf(object, job.Resources)
	}
	return p
}

// idOf returns the pod's UID. A pod from client-go's fake clientset has none.
func idOf(pod *corev1.Pod) string {
	if pod.UID == "" {
		return pod.Namespace + "/" + pod.Name
	}
	return string(pod.UID)
}

// usesNodeUncounted reports whether p is filtered out and has a node. p may be nil.
func (p *pod) usesNodeUncounted() bool { return p != nil && !p.counted && p.job.Node != "" }

func (p *pod) stopTimer() {
	if p != nil && p.timer != nil {
		p.timer.Stop()
	}
}
