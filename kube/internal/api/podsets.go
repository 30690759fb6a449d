package api

import (
	"cmp"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// A PodSet is a group of identical pods of a workload. It excludes the reclaimable pods, whose quota was
// released.
type PodSet struct {
	Name  string
	Count int64

	// Amounts is the total that the pods hold, if the workload has a reservation. Otherwise it is the total that
	// they request, and has no flavors.
	Amounts []Amount

	Shape Shape // zero if the workload has a reservation
}

// An Amount is a quantity of one resource. CPU is in millicores.
type Amount struct {
	Flavor, Resource string
	N                int64
}

// A Shape is what one pod asks of a node: its selector, node affinity and tolerations, and for a
// pod set also its total requests, as Overhead. It is kept as protobuf, which is small and
// comparable, and equal shapes share their memory. The zero Shape asks nothing.
type Shape struct{ spec unique.Handle[string] }

// ShapeOf encodes a spec that has only the fields of a Shape.
func ShapeOf(spec corev1.PodSpec) Shape {
	data, _ := spec.Marshal() // cannot fail
	return Shape{unique.Make(string(data))}
}

// String returns the encoding, for use in a key.
func (s Shape) String() string {
	if s == (Shape{}) {
		return ""
	}
	return s.spec.Value()
}

// Spec decodes the shape.
func (s Shape) Spec() *corev1.PodSpec {
	spec := new(corev1.PodSpec)
	_ = spec.Unmarshal([]byte(s.String())) // ShapeOf has encoded it
	return spec
}

type podCount struct {
	Name  string
	Count int64
}

type podSet struct {
	podCount
	Template struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct {
			Containers, InitContainers []container
			Overhead                   corev1.ResourceList
			Resources                  *corev1.ResourceRequirements
			NodeSelector               map[string]string
			Affinity                   struct{ NodeAffinity *corev1.NodeAffinity }
			Tolerations                []corev1.Toleration
		}
	}
}

type container struct {
	Resources     corev1.ResourceRequirements
	RestartPolicy *corev1.ContainerRestartPolicy
}

type podSetRequest struct {
	Name      string
	Resources corev1.ResourceList
}

type assignment struct {
	podCount
	Flavors       map[corev1.ResourceName]string
	ResourceUsage corev1.ResourceList
}

// amountsOf converts a list, sorted by resource. flavors may be nil.
func amountsOf(list corev1.ResourceList, flavors map[corev1.ResourceName]string) []Amount {
	all := make([]Amount, 0, len(list))
	for resource, quantity := range list {
		all = append(all, Amount{intern(flavors[resource]), intern(string(resource)), amounts.Value(resource, quantity)})
	}
	slices.SortFunc(all, func(a, b Amount) int { return cmp.Compare(a.Resource, b.Resource) })
	return all
}

// demand returns the pod sets of a workload without a reservation. Their amounts are those that Kueue reported
// at its last attempt or, before the first attempt, the totals of the templates.
func (o *workloadJSON) demand() []PodSet {
	sets := make([]PodSet, len(o.Spec.PodSets))
	for i := range sets {
		asked := &o.Spec.PodSets[i]
		requests := asked.requests()
		set := PodSet{Name: intern(asked.Name), Count: o.remaining(asked.podCount), Shape: asked.shape(requests)}
		if j := slices.IndexFunc(o.Status.ResourceRequests, func(r podSetRequest) bool { return r.Name == asked.Name }); j >= 0 {
			set.Amounts = amountsOf(o.Status.ResourceRequests[j].Resources, nil)
		} else {
			set.Amounts = amountsOf(requests, nil)
			for j, a := range set.Amounts {
				set.Amounts[j].N = amounts.Times(a.N, set.Count)
			}
		}
		sets[i] = set
	}
	return sets
}

func (o *workloadJSON) usage() (sets []PodSet) {
	for _, a := range o.Status.Admission.PodSetAssignments {
		asked := a.podCount
		if i := slices.IndexFunc(o.Spec.PodSets, func(set podSet) bool { return set.Name == a.Name }); i >= 0 {
			asked = o.Spec.PodSets[i].podCount
		}
		set := PodSet{Name: intern(a.Name), Count: cmp.Or(a.Count, asked.Count), Amounts: amountsOf(a.ResourceUsage, a.Flavors)} // partial admission may lower the count
		sets = append(sets, set.Part(o.remaining(asked)))
	}
	return sets
}

// Part returns the set with at most n of its pods.
func (s PodSet) Part(n int64) PodSet {
	if n >= s.Count {
		return s
	}
	part := PodSet{s.Name, n, slices.Clone(s.Amounts), s.Shape}
	for i, a := range part.Amounts {
		part.Amounts[i].N = a.N / s.Count * n
	}
	return part
}

// remaining returns how many pods of a set are not reclaimable.
func (o *workloadJSON) remaining(set podCount) int64 {
	for _, reclaimable := range o.Status.ReclaimablePods {
		if reclaimable.Name == set.Name {
			set.Count -= reclaimable.Count
		}
	}
	return max(set.Count, 0)
}

func (set *podSet) shape(requests corev1.ResourceList) Shape {
	spec := &set.Template.Spec
	asked := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Overhead: requests}
	if spec.Affinity.NodeAffinity != nil {
		asked.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	return ShapeOf(asked)
}

// requests returns what one pod of the set requests.
func (set *podSet) requests() corev1.ResourceList {
	spec := &set.Template.Spec
	return amounts.PodRequests(&corev1.Pod{Spec: corev1.PodSpec{
		Containers: withDefaults(spec.Containers), InitContainers: withDefaults(spec.InitContainers), Overhead: spec.Overhead, Resources: spec.Resources,
	}})
}

// withDefaults uses a container's limit where it has no request, as the API server will when it creates the
// pod.
func withDefaults(containers []container) (all []corev1.Container) {
	for _, c := range containers {
		requests := corev1.ResourceList{}
		maps.Copy(requests, c.Resources.Limits)
		maps.Copy(requests, c.Resources.Requests)
		all = append(all, corev1.Container{RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: requests}})
	}
	return all
}
