package kueue

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// A tally is a running sum of each resource, from which terms can be removed again. It keeps a resource while
// any term names it, even if the sum is 0.
type tally map[string]sum

type sum struct{ n, terms int64 }

// add adds a term if sign is 1, and removes it if sign is -1.
func (t tally) add(resource string, n, sign int64) { t.addSum(resource, sum{n, 1}, sign) }

func (t tally) addSum(resource string, more sum, sign int64) {
	s := t[resource]
	if s.terms += sign * more.terms; s.terms == 0 {
		delete(t, resource)
		return
	}
	t[resource] = sum{s.n + sign*more.n, s.terms}
}

func (t tally) merge(other tally, sign int64) {
	for resource, more := range other {
		t.addSum(resource, more, sign)
	}
}

func (t tally) addResources(r instrument.Resources, sign int64) {
	for resource, n := range named(r) {
		t.add(resource, n, sign)
	}
}

func (t tally) resources() (r instrument.Resources) {
	for resource, s := range t {
		amounts.AddNamed(&r, resource, s.n)
	}
	return r
}

func nominal(quotas []api.Quota) tally {
	t := tally{}
	for _, q := range quotas {
		t.add(q.Resource, q.N, +1)
	}
	return t
}

// named yields the amounts other than 0, under their names in Kubernetes.
func named(r instrument.Resources) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		next := func(resource corev1.ResourceName, n int64) bool { return n == 0 || yield(string(resource), n) }
		if !next(corev1.ResourceCPU, r.MilliCPU) || !next(corev1.ResourceMemory, r.Memory) || !next(corev1.ResourceEphemeralStorage, r.Disk) {
			return
		}
		for resource, n := range r.Custom {
			if !next(corev1.ResourceName(resource), n) {
				return
			}
		}
	}
}
