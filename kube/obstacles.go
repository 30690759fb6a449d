package kube

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/join"
)

// A scheduler's message names one cause for each node, so a pod that lacks a
// toleration reads like one that waits for room beside some reserved nodes. The nodes
// tell the two apart: the first pod is kept off every node that would suit it.

// needs is what a pod asks of a node, apart from resources.
type needs struct {
	key         string // the same for pods that ask the same
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

// needsOf returns nil if the pod's message leaves no doubt.
func needsOf(pod *corev1.Pod, reason string) *needs {
	doubtful := reason == insufficientResources || reason == resourceClaim || reason == nodeAffinity
	if message := schedulerMessage(pod); !doubtful || !mentions(message, tainted) && !mentions(message, cordoned) {
		return nil
	}
	asked := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		asked.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	key, _ := asked.Marshal() // cannot fail
	return &needs{string(key), nodeaffinity.GetRequiredNodeAffinity(pod), pod.Spec.Tolerations}
}

// tolerates stands in for the function of component-helpers, whose signature differs
// among releases. A comparison of numbers is taken to hold.
func (n *needs) tolerates(taint corev1.Taint) bool {
	return !keepsOff(taint) || slices.ContainsFunc(n.tolerations, func(t corev1.Toleration) bool {
		comparesValues := t.Operator == "" || t.Operator == corev1.TolerationOpEqual
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) && (!comparesValues || t.Value == taint.Value)
	})
}

// A site is a node as a waiting pod sees it.
type site struct {
	node     *corev1.Node
	capacity instrument.Resources
}

// A question stands for all pods with the same needs, requests and reason. It
// counts the nodes that suit them by what keeps them off, which may be nothing.
type question struct {
	*needs
	requests   instrument.Resources
	reason     string // of the message
	byObstacle map[string]int
}

// count adds a site if sign is 1, and takes it out again if sign is -1. It may be nil.
func (q *question) count(s *site, sign int) {
	if s != nil && q.suits(s) {
		q.byObstacle[q.obstacle(s.node)] += sign
	}
}

func (q *question) suits(s *site) bool {
	if matches, _ := q.affinity.Match(s.node); !matches { // a faulty selector matches no node
		return false
	}
	// Any node that matches clears the selector of the blame.
	return q.reason == nodeAffinity || amounts.Within(q.requests, s.capacity) && !q.isKeptOffControlPlane(s.node)
}

func (q *question) isKeptOffControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return marksControlPlane(t) && !q.tolerates(t) })
}

func (q *question) obstacle(node *corev1.Node) string {
	switch {
	case node.Spec.Unschedulable && !q.tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}):
		return cordoned
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !q.tolerates(t) }):
		return tainted
	}
	return ""
}

func (q *question) answer() string {
	switch {
	case q.byObstacle[""] > 0:
	case q.byObstacle[tainted] > 0:
		return tainted
	case q.byObstacle[cordoned] > 0:
		return cordoned
	}
	return q.reason
}

// obstacles keeps the answers to the questions of waiting pods up to date.
type obstacles struct {
	sites     map[string]*site
	questions map[string]*question
	askers    *join.Table[string] // the key of each pod's question
}

func questionRef(key string) join.Ref { return join.Ref{Kind: "question", Name: key} }

func newObstacles() *obstacles {
	askers := join.NewTable(func(key string) []join.Ref { return []join.Ref{questionRef(key)} })
	return &obstacles{sites: map[string]*site{}, questions: map[string]*question{}, askers: askers}
}

// reason returns the reason of a pod with these requests, by what the nodes say.
func (o *obstacles) reason(p *pod, requests instrument.Resources) string {
	if p.needs == nil {
		o.forget(p.id)
		return p.job.Reason
	}
	key := fmt.Sprint(p.job.Reason, requests, p.needs.key)
	q := o.questions[key]
	if q == nil {
		q = &question{p.needs, requests, p.job.Reason, map[string]int{}}
		for _, s := range o.sites {
			q.count(s, +1)
		}
		o.questions[key] = q
	}
	p.needs = q.needs // equal, and kept once
	o.dropIfUnasked(o.askers.Put(p.id, key))
	return q.answer()
}

func (o *obstacles) forget(id string) { o.dropIfUnasked(o.askers.Delete(id)) }

func (o *obstacles) dropIfUnasked(key string) {
	if !o.askers.Refers(questionRef(key)) {
		delete(o.questions, key)
	}
}

// setSite takes a node, or nil if it is gone, and returns the pods whose reason changes.
func (o *obstacles) setSite(name string, now *site) (ids []string) {
	before := o.sites[name]
	if reflect.DeepEqual(before, now) {
		return nil
	}
	o.sites[name] = now
	if now == nil {
		delete(o.sites, name)
	}
	for key, q := range o.questions {
		answer := q.answer()
		q.count(before, -1)
		q.count(now, +1)
		if q.answer() == answer {
			continue
		}
		for id := range o.askers.Referring(questionRef(key)) {
			ids = append(ids, id)
		}
	}
	return ids
}
