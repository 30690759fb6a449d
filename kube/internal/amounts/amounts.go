// Package amounts converts and adds up Kubernetes' quantities.
package amounts

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// maxAmount caps each amount, so that an int64 can hold the sum of a thousand. The API server accepts absurdly
// large requests.
const maxAmount = 1 << 53

// Of converts a list of quantities.
func Of(list corev1.ResourceList) (r instrument.Resources) {
	for name, quantity := range list {
		AddNamed(&r, string(name), Value(name, quantity))
	}
	return r
}

// Value returns a quantity in whole units, which for CPU are millicores.
func Value(name corev1.ResourceName, q resource.Quantity) int64 {
	var scale resource.Scale
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	// Compare as floats, since ScaledValue overflows silently.
	if q.AsApproximateFloat64() >= maxAmount*math.Pow10(int(scale)) {
		return maxAmount
	}
	return q.ScaledValue(scale)
}

// Times multiplies the result of [Value] by a count that is not negative.
func Times(n, count int64) int64 {
	if count > 0 && n > maxAmount/count {
		return maxAmount
	}
	return n * count
}

// AddNamed adds n of the resource that has this name in Kubernetes.
func AddNamed(r *instrument.Resources, name string, n int64) {
	switch corev1.ResourceName(name) {
	case corev1.ResourceCPU:
		r.MilliCPU = plus(r.MilliCPU, n)
	case corev1.ResourceMemory:
		r.Memory = plus(r.Memory, n)
	case corev1.ResourceEphemeralStorage:
		r.Disk = plus(r.Disk, n)
	default:
		AddCustom(r, name, n)
	}
}

// AddCustom adds n of a custom resource.
func AddCustom(r *instrument.Resources, name string, n int64) {
	if r.Custom == nil {
		r.Custom = map[string]int64{}
	}
	r.Custom[name] = plus(r.Custom[name], n)
}

// AddLimit adds n to a quota's limit on a resource. A limit of 0 then means that none may be used.
func AddLimit(q *scheduler.Quota, name corev1.ResourceName, n int64) {
	AddNamed(&q.Limit, string(name), n)
	q.ZeroCPU = q.ZeroCPU || name == corev1.ResourceCPU
	q.ZeroMemory = q.ZeroMemory || name == corev1.ResourceMemory
	q.ZeroDisk = q.ZeroDisk || name == corev1.ResourceEphemeralStorage
}

// Add adds more to r.
func Add(r *instrument.Resources, more instrument.Resources) {
	r.MilliCPU, r.Memory, r.Disk = plus(r.MilliCPU, more.MilliCPU), plus(r.Memory, more.Memory), plus(r.Disk, more.Disk)
	for name, n := range more.Custom {
		AddCustom(r, name, n)
	}
}

func plus(a, b int64) int64 { return min(a+min(b, maxAmount), maxAmount) }

// Within reports whether r is at most limit in every resource.
func Within(r, limit instrument.Resources) bool {
	for name, n := range r.Custom {
		if n > limit.Custom[name] {
			return false
		}
	}
	return r.MilliCPU <= limit.MilliCPU && r.Memory <= limit.Memory && r.Disk <= limit.Disk
}
