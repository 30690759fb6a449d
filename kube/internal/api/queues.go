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

// A LocalQueue is one of Kueue's.
type LocalQueue struct {
	Meta
	ClusterQueue string
	Stopped      bool
}

// A ClusterQueue is one of Kueue's.
type ClusterQueue struct {
	Meta
	Cohort   string
	Quotas   []Quota
	Stopped  bool
	Inactive bool // by Kueue's own account, such as for want of a flavor
}

// A Cohort is one of Kueue's.
type Cohort struct {
	Meta
	Parent string
	Quotas []Quota
}

// A Quota is that for one resource of one flavor.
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

// queueJSON has the fields of all three kinds.
type queueJSON struct {
	Metadata metadata
	Spec     struct {
		ClusterQueue, CohortName, ParentName, StopPolicy string
		ResourceGroups                                   []struct{ Flavors []flavorQuotas }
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
	*q = LocalQueue{o.Metadata.meta(), o.Spec.ClusterQueue, o.stopped()}
	return err
}

// UnmarshalJSON implements [Object].
func (q *ClusterQueue) UnmarshalJSON(data []byte) error {
	o, err := readQueue(data)
	*q = ClusterQueue{o.Metadata.meta(), o.Spec.CohortName, o.quotas, o.stopped(), meta.IsStatusConditionFalse(o.Status.Conditions, "Active")}
	return err
}

// UnmarshalJSON implements [Object].
func (c *Cohort) UnmarshalJSON(data []byte) error {
	o, err := readQueue(data)
	*c = Cohort{o.Metadata.meta(), o.Spec.ParentName, o.quotas}
	return err
}
