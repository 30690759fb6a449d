package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A quota is what is read from a ResourceQuota.
type quota struct {
	namespace string
	limits    corev1.ResourceList
}

func namespaceRef(name string) join.Ref { return join.Ref{Kind: "namespace", Name: name} }

func (q quota) refs() []join.Ref { return []join.Ref{namespaceRef(q.namespace)} }

// quotaChanged sets a namespace's limit to the lowest that its ResourceQuotas allow.
func (c *cluster) quotaChanged(old, now *corev1.ResourceQuota) {
	q := quota{cmp.Or(now, old).Namespace, requestLimits(now)}
	id := q.namespace + "/" + cmp.Or(now, old).Name
	before := c.quotas.Delete(id)
	if len(q.limits) > 0 {
		c.quotas.Put(id, q)
	} else if len(before.limits) == 0 {
		return // so that a quota of other things opens no queue
	}
	lowest := corev1.ResourceList{}
	for _, one := range c.quotas.Referring(namespaceRef(q.namespace)) {
		for name, hard := range one.limits {
			lower(lowest, name, hard)
		}
	}
	c.jobs.SetQueueQuota(q.namespace, limitOf(lowest))
}

// requestLimits returns how much a quota lets all pods of its namespace request,
// under the names that pods use.
func requestLimits(quota *corev1.ResourceQuota) corev1.ResourceList {
	if quota == nil || len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil && len(quota.Spec.ScopeSelector.MatchExpressions) > 0 {
		return nil
	}
	limits := corev1.ResourceList{}
	for key, hard := range quota.Spec.Hard {
		plain, prefixed := strings.CutPrefix(string(key), corev1.DefaultResourceRequestsPrefix)
		name := corev1.ResourceName(plain)
		standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
			strings.HasPrefix(plain, corev1.ResourceHugePagesPrefix)
		if extended := prefixed && isExtended(plain); standard || extended {
			lower(limits, name, hard)
		}
	}
	return limits
}

func limitOf(limits corev1.ResourceList) (q scheduler.Quota) {
	for name, hard := range limits {
		amounts.AddLimit(&q, name, amounts.Value(name, hard))
	}
	return q
}

func lower(limits corev1.ResourceList, name corev1.ResourceName, hard resource.Quantity) {
	if limit, ok := limits[name]; !ok || hard.Cmp(limit) < 0 {
		limits[name] = hard
	}
}
