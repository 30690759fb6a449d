package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

func kueueKind(name, resource string) Kind {
	return Kind{"kueue.x-k8s.io", name, resource, []string{"v1beta2"}}
}

// A Workload is one of Kueue's. A backlog has very many, so it holds no map.
type Workload struct {
	Meta
	Created    time.Time
	Labels     []Label
	LocalQueue string
	Priority   string // the name of its class
	Conditions []Condition

	// With a reservation, ClusterQueue is where that is, and Amounts is what it holds.
	// Else Amounts is what it asks for. Neither has the pods that it has given back.
	ClusterQueue string
	Amounts      []Amount

	Inactive bool
	Delayed  bool // a time is set for its return to the queue
}

// A Label is one of an object's.
type Label struct{ Key, Value string }

// A Condition is one of an object's. The zero Condition is one that it lacks.
type Condition struct {
	Type, Reason, Message string
	Since                 time.Time
	True, False           bool
}

// An Amount is some of one resource. CPU is in millicores.
type Amount struct {
	Flavor, Resource string
	N                int64
}

// Kind implements [Object].
func (*Workload) Kind() Kind { return kueueKind("Workload", "workloads") }

// Condition returns the condition of a type.
func (w *Workload) Condition(kind string) Condition {
	if i := slices.IndexFunc(w.Conditions, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return w.Conditions[i]
	}
	return Condition{}
}

type workloadJSON struct {
	Metadata metadata
	Spec     struct {
		QueueName        string
		PriorityClassRef struct{ Name string }
		Active           *bool
		PodSets          []podSet
	}
	Status struct {
		Conditions []metav1.Condition
		Admission  struct {
			ClusterQueue      string
			PodSetAssignments []assignment
		}
		RequeueState     struct{ RequeueAt *metav1.Time }
		ReclaimablePods  []podCount
		ResourceRequests []podSetRequest
	}
}

type podCount struct {
	Name  string
	Count int64
}

type podSet struct {
	podCount
	Template struct {
		Spec struct {
			Containers, InitContainers []container
			Overhead                   corev1.ResourceList
			Resources                  *corev1.ResourceRequirements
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

// UnmarshalJSON implements [Object].
func (w *Workload) UnmarshalJSON(data []byte) error {
	var o workloadJSON
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	spec, status := &o.Spec, &o.Status
	*w = Workload{
		Meta: o.Metadata.meta(), Created: o.Metadata.CreationTimestamp.Time, LocalQueue: intern(spec.QueueName), Priority: intern(spec.PriorityClassRef.Name),
		ClusterQueue: intern(status.Admission.ClusterQueue), Inactive: spec.Active != nil && !*spec.Active, Delayed: status.RequeueState.RequeueAt != nil,
	}
	for key, value := range o.Metadata.Labels {
		w.Labels = append(w.Labels, Label{intern(key), value})
	}
	for _, c := range status.Conditions {
		w.Conditions = append(w.Conditions, Condition{
			intern(c.Type), intern(c.Reason), intern(c.Message), c.LastTransitionTime.Time, c.Status == metav1.ConditionTrue, c.Status == metav1.ConditionFalse,
		})
	}
	if w.ClusterQueue != "" {
		w.Amounts = o.usage().sorted()
	} else {
		w.Amounts = o.demand().sorted()
	}
	if slices.ContainsFunc(w.Amounts, func(a Amount) bool { return a.N < 0 }) {
		return errNegative
	}
	return nil
}

var errNegative = errors.New("a quantity is negative")

// sums adds up amounts. Its keys have no N.
type sums map[Amount]int64

func (s sums) add(flavor string, resource corev1.ResourceName, n int64) {
	s[Amount{Flavor: intern(flavor), Resource: intern(string(resource))}] += n
}

func (s sums) sorted() []Amount {
	all := make([]Amount, 0, len(s))
	for a, n := range s {
		all = append(all, Amount{a.Flavor, a.Resource, n})
	}
	slices.SortFunc(all, func(a, b Amount) int {
		return cmp.Or(cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Resource, b.Resource))
	})
	return all
}

// demand is what Kueue has reported at its last attempt, and until then the sum of the templates.
func (o *workloadJSON) demand() sums {
	s := sums{}
	for _, reported := range o.Status.ResourceRequests {
		for resource, quantity := range reported.Resources {
			s.add("", resource, amounts.Value(resource, quantity))
		}
	}
	if len(o.Status.ResourceRequests) > 0 {
		return s
	}
	for _, set := range o.Spec.PodSets {
		for resource, quantity := range set.requests() {
			s.add("", resource, amounts.Times(amounts.Value(resource, quantity), o.remaining(set.podCount)))
		}
	}
	return s
}

func (o *workloadJSON) usage() sums {
	s := sums{}
	for _, a := range o.Status.Admission.PodSetAssignments {
		asked := a.podCount
		if i := slices.IndexFunc(o.Spec.PodSets, func(set podSet) bool { return set.Name == a.Name }); i >= 0 {
			asked = o.Spec.PodSets[i].podCount
		}
		admitted, remaining := cmp.Or(a.Count, asked.Count), o.remaining(asked) // it may be admitted with fewer pods
		for resource, quantity := range a.ResourceUsage {
			n := amounts.Value(resource, quantity)
			if remaining < admitted {
				n = n / admitted * remaining
			}
			s.add(a.Flavors[resource], resource, n)
		}
	}
	return s
}

// remaining returns how many pods of a set have not been given back.
func (o *workloadJSON) remaining(set podCount) int64 {
	for _, reclaimable := range o.Status.ReclaimablePods {
		if reclaimable.Name == set.Name {
			set.Count -= reclaimable.Count
		}
	}
	return max(set.Count, 0)
}

// requests returns those of one pod.
func (set *podSet) requests() corev1.ResourceList {
	spec := &set.Template.Spec
	return amounts.PodRequests(&corev1.Pod{Spec: corev1.PodSpec{
		Containers: withDefaults(spec.Containers), InitContainers: withDefaults(spec.InitContainers), Overhead: spec.Overhead, Resources: spec.Resources,
	}})
}

// withDefaults lets a limit stand for a missing request, as it will once the pod is created.
func withDefaults(containers []container) (all []corev1.Container) {
	for _, c := range containers {
		requests := corev1.ResourceList{}
		maps.Copy(requests, c.Resources.Limits)
		maps.Copy(requests, c.Resources.Requests)
		all = append(all, corev1.Container{RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: requests}})
	}
	return all
}
