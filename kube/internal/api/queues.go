package api

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
)

// A LocalQueue is a LocalQueue of Kueue.
type LocalQueue struct {
	Meta
	ClusterQueue   string
	Stopped        bool
	InactiveReason string // the reason of the condition Active, if that is false
}

// A ClusterQueue is a ClusterQueue of Kueue.
type ClusterQueue struct {
	Meta
	Cohort    string
	Quotas    []Quota
	Stopped   bool
	Inactive  bool // the condition Active is false, as when a flavor is missing
	Strict    bool // StrictFIFO: only the head of the queue is tried
	HasChecks bool // it has admission checks
}

// A Cohort is a Cohort of Kueue.
type Cohort struct {
	Meta
	Parent string
	Quotas []Quota
}

// A Flavor is a ResourceFlavor of Kueue.
type Flavor struct {
	Meta
	FlavorSpec
}

// A FlavorSpec says which nodes a flavor stands for, and which pods it takes.
type FlavorSpec struct {
	NodeLabels  map[string]string
	NodeTaints  []corev1.Taint
	Tolerations []corev1.Toleration
}

// A Quota is the quota of one resource in one flavor.
type Quota struct {
	Amount                // the nominal quota
	BorrowingLimit *int64 // nil for none
}

// Kind implements [Object].
func (*LocalQueue) Kind() Kind { return kueueKind("LocalQueue", "localqueues") }

// Kind implements [Object].
func (*ClusterQueue) Kind() Kind { return kueueKind("ClusterQueue", "clusterqueues") }

// Kind implements [Object].
func (*Cohort) Kind() Kind { return kueueKind("Cohort", "cohorts") }

// Kind implements [Object].
func (*Flavor) Kind() Kind { return kueueKind("ResourceFlavor", "resourceflavors") }

// queueJSON has the fields of both kinds of queue, and of a cohort.
type queueJSON struct {
	Metadata metadata
	Spec     struct {
		ClusterQueue, CohortName, ParentName, StopPolicy, QueueingStrategy string
		AdmissionChecksStrategy                                            struct{ AdmissionChecks []struct{} }
		ResourceGroups                                                     []struct{ Flavors []flavorQuotas }
	}
	Status struct{ Conditions []metav1.Condition }
	quotas []Quota
}

type flavorQuotas struct {
	Name      string
	Resources []struct {
		Name           corev1.ResourceName
		NominalQuota   resource.Quantity
		BorrowingLimit *resource.Quantity
	}
}

func readQueue(data []byte) (o queueJSON, err error) {
	if err := json.Unmarshal(data, &o); err != nil {
		return o, err
	}
	for _, group := range o.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			o.quotas = append(o.quotas, flavor.quotas()...)
		}
	}
	if slices.ContainsFunc(o.quotas, func(q Quota) bool { return q.N < 0 || q.BorrowingLimit != nil && *q.BorrowingLimit < 0 }) {
		return o, errNegative
	}
	return o, nil
}

func (f *flavorQuotas) quotas() (all []Quota) {
	for _, r := range f.Resources {
		q := Quota{Amount: Amount{f.Name, string(r.Name), amounts.Value(r.Name, r.NominalQuota)}}
		if r.BorrowingLimit != nil {
			q.BorrowingLimit = new(amounts.Value(r.Name, *r.BorrowingLimit))
		}
		all = append(all, q)
	}
	return all
}

func (o *queueJSON) stopped() bool { return o.Spec.StopPolicy != "" && o.Spec.StopPolicy != "None" }

// UnmarshalJSON implements [Object].
func (q *LocalQueue) UnmarshalJSON(data []byte) error {
	o, err := readQueue(data)
	*q = LocalQueue{o.Metadata.meta(), o.Spec.ClusterQueue, o.stopped(), ""}
	if c := meta.FindStatusCondition(o.Status.Conditions, "Active"); c != nil && c.Status == metav1.ConditionFalse {
		q.InactiveReason = c.Reason
	}
	return err
}

// UnmarshalJSON implements [Object].
func (q *ClusterQueue) UnmarshalJSON(data []byte) error {
	o, err := readQueue(data)
	*q = ClusterQueue{
		Meta: o.Metadata.meta(), Cohort: o.Spec.CohortName, Quotas: o.quotas,
		Stopped: o.stopped(), Inactive: meta.IsStatusConditionFalse(o.Status.Conditions, "Active"),
		Strict: o.Spec.QueueingStrategy == "StrictFIFO", HasChecks: len(o.Spec.AdmissionChecksStrategy.AdmissionChecks) > 0,
	}
	return err
}

// UnmarshalJSON implements [Object].
func (c *Cohort) UnmarshalJSON(data []byte) error {
	o, err := readQueue(data)
	*c = Cohort{o.Metadata.meta(), o.Spec.ParentName, o.quotas}
	return err
}

// UnmarshalJSON implements [Object].
func (f *Flavor) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     FlavorSpec
	}
	err := json.Unmarshal(data, &o)
	*f = Flavor{o.Metadata.meta(), o.Spec}
	return err
}
