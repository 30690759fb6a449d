package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const kueueGroup = "kueue.x-k8s.io"

func kueueKind(name, resource string) Kind {
	return Kind{kueueGroup, name, resource, []string{"v1beta2"}}
}

// SliceAnnotation is on the workloads and the pods of an elastic job, and names its first workload.
const SliceAnnotation = kueueGroup + "/workload-slice-name"

// A Workload is a Workload of Kueue. A backlog can have very many, so it uses slices, which are smaller than
// maps.
type Workload struct {
	Meta
	Created       time.Time
	Labels        []Label // its own labels, then the labels of its pod templates
	LocalQueue    string
	ClusterQueue  string // empty without a reservation
	PriorityClass string
	Conditions    []Condition
	PodSets       []PodSet
	Owner         string // the UID of its job
	OwnerName     string
	family        *Family // nil unless it is a variant or a slice

	Priority int32
	Inactive bool
	Delayed  bool // a time is set for its requeue
	HasRun   bool // it has been admitted and evicted before
}

// A Family links the workloads that stand for one job. Each field is a workload's key, or empty.
type Family struct {
	Parent     string // set on a variant: under concurrent admission, Kueue tries each flavor in a workload of its own
	FirstSlice string // set on a slice: an elastic job gets a new workload whenever it grows
	Replaces   string // the previous slice
}

// A Label is a key with a value.
type Label struct{ Key, Value string }

// A Condition is an entry of a workload's status. A missing condition is neither True nor False.
type Condition struct {
	Type, Reason, Message string
	Since                 time.Time
	True, False           bool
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

// Family returns the workload's relatives.
func (w *Workload) Family() Family {
	if w.family == nil {
		return Family{}
	}
	return *w.family
}

// Label returns the first value that the workload or one of its pod templates has for a key.
func (w *Workload) Label(key string) string {
	if i := slices.IndexFunc(w.Labels, func(l Label) bool { return l.Key == key && l.Value != "" }); i >= 0 {
		return w.Labels[i].Value
	}
	return ""
}

type workloadJSON struct {
	Metadata metadata
	Spec     struct {
		QueueName        string
		Priority         int32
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
		RequeueState                        struct{ RequeueAt *metav1.Time }
		ReclaimablePods                     []podCount
		ResourceRequests                    []podSetRequest
		AccumulatedPastExecutionTimeSeconds *int32
	}
}

// UnmarshalJSON implements [Object].
func (w *Workload) UnmarshalJSON(data []byte) error {
	var o workloadJSON
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	spec, status := &o.Spec, &o.Status
	*w = Workload{
		Meta: o.Metadata.meta(), Created: o.Metadata.CreationTimestamp.Time, LocalQueue: intern(spec.QueueName), ClusterQueue: intern(status.Admission.ClusterQueue),
		PriorityClass: intern(spec.PriorityClassRef.Name), Priority: spec.Priority, Inactive: spec.Active != nil && !*spec.Active,
		Delayed: status.RequeueState.RequeueAt != nil, HasRun: status.AccumulatedPastExecutionTimeSeconds != nil,
	}
	w.readRelatives(&o.Metadata)
	w.addLabels(o.Metadata.Labels)
	for i := range spec.PodSets {
		w.addLabels(spec.PodSets[i].Template.Metadata.Labels)
	}
	for _, c := range status.Conditions {
		w.Conditions = append(w.Conditions, Condition{
			intern(c.Type), intern(c.Reason), intern(c.Message), c.LastTransitionTime.Time, c.Status == metav1.ConditionTrue, c.Status == metav1.ConditionFalse,
		})
	}
	if w.ClusterQueue != "" {
		w.PodSets = o.usage()
	} else {
		w.PodSets = o.demand()
	}
	for _, set := range w.PodSets {
		if slices.ContainsFunc(set.Amounts, func(a Amount) bool { return a.N < 0 }) {
			return errNegative
		}
	}
	return nil
}

var errNegative = errors.New("a quantity is negative")

func (w *Workload) addLabels(labels map[string]string) {
	for key, value := range labels {
		w.Labels = append(w.Labels, Label{intern(key), value})
	}
}

func (w *Workload) readRelatives(m *metadata) {
	f := Family{Replaces: m.Annotations[kueueGroup+"/workload-slice-replacement-for"]}
	if name := m.Annotations[SliceAnnotation]; name != "" {
		f.FirstSlice = w.Namespace + "/" + name
	}
	for _, owner := range m.OwnerReferences {
		if owner.Kind == w.Kind().Name && owner.APIVersion == kueueGroup+"/v1beta2" {
			f.Parent = w.Namespace + "/" + owner.Name
		}
		w.Owner, w.OwnerName = cmp.Or(w.Owner, owner.UID), cmp.Or(w.OwnerName, owner.Name)
	}
	if f != (Family{}) {
		w.family = &f
	}
}
