package kube

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A quota holds what the figures need of a ResourceQuota.
type quota struct {
	namespace string
	limits    corev1.ResourceList
}

func namespaceRef(name string) join.Ref { return join.Ref{Kind: "namespace", Name: name} }

func (q quota) refs() []join.Ref { return []join.Ref{namespaceRef(q.namespace)} }

func (c *cluster) quotaChanged(old, now *corev1.ResourceQuota) {
	q := quota{cmp.Or(now, old).Namespace, requestLimits(now)}
	id := q.namespace + "/" + cmp.Or(now, old).Name
	before := c.quotas.Delete(id)
	if len(q.limits) > 0 {
		c.quotas.Put(id, q)
	} else if len(before.limits) == 0 {
		return // a quota that limits no requests must not create a queue
	}
	c.reportQuota(q.namespace)
}

// reportQuota sets a namespace's limit to the lowest that its ResourceQuotas allow.
func (c *cluster) reportQuota(namespace string) {
	if !c.devices.named {
		return
	}
	lowest := corev1.ResourceList{}
	for _, q := range c.quotas.Referring(namespaceRef(namespace)) {
		for name, hard := range q.limits {
			if limited := c.limitedBy(string(name)); limited != "" {
				lowerLimit(lowest, corev1.ResourceName(limited), hard)
			}
		}
	}
	c.jobs.SetQueueQuota(namespace, limitOf(lowest))
}

// limitedBy returns the resource that a key of requestLimits limits. It returns "" for a device class that has
// only some of a resource's devices, since the use of that subset is not counted.
func (c *cluster) limitedBy(name string) string {
	class, ok := strings.CutSuffix(name, corev1.ResourceClaimsPerClass)
	if !ok {
		return c.devices.classes.ofExtended(name)
	}
	if limited, whole := c.devices.classes.ofClass(class); whole {
		return limited
	}
	if c.config.classes != nil {
		c.feeds.ReportOnce("quota "+class, fmt.Sprintf("quotas on the device class %q are left out, since it is not known to have all devices of one resource", class))
	}
	return ""
}

// requestLimits returns a quota's limits on the total requests of its namespace, under the resource names that
// pods use. A limit on a device class keeps its key.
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
		if extended := prefixed && isExtended(plain); standard || extended || strings.HasSuffix(plain, corev1.ResourceClaimsPerClass) {
			lowerLimit(limits, name, hard)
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

func lowerLimit(limits corev1.ResourceList, name corev1.ResourceName, hard resource.Quantity) {
	if limit, ok := limits[name]; !ok || hard.Cmp(limit) < 0 {
		limits[name] = hard
	}
}
