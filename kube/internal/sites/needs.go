package sites

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
)

// Needs is a shape without requests: a pod's node selector, required node affinity and tolerations.
type Needs = api.Shape

// NeedsOf returns the Needs of a pod or of a template.
func NeedsOf(spec *corev1.PodSpec) Needs {
	asked := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if required := requiredAffinity(spec); required != nil {
		asked.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	return api.ShapeOf(asked)
}

func requiredAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// A node is indexed under anyNode, under its name, and under each of its labels.
var anyNode = join.Ref{}

func labelRef(key, value string) join.Ref { return join.Ref{Kind: key, Name: value} }

// nameKey is the label key under which a node's name is indexed. No real label key has a space.
const nameKey = "node name"

func refsOfNode(node *corev1.Node) []join.Ref {
	refs := append(make([]join.Ref, 0, len(node.Labels)+2), anyNode, labelRef(nameKey, node.Name))
	for key, value := range node.Labels {
		refs = append(refs, labelRef(key, value))
	}
	return refs
}

// A term holds requirements that a node must all meet. A pod may use a node that meets
// one of its terms.
type term []corev1.NodeSelectorRequirement

func termsOf(spec *corev1.PodSpec) (terms []term) {
	var selector term
	for key, value := range spec.NodeSelector {
		selector = append(selector, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	required := requiredAffinity(spec)
	if required == nil {
		return []term{selector}
	}
	for _, t := range required.NodeSelectorTerms {
		all := slices.Concat(selector, t.MatchExpressions)
		for _, field := range t.MatchFields {
			if field.Key == metav1.ObjectNameField {
				all = append(all, corev1.NodeSelectorRequirement{Key: nameKey, Operator: field.Operator, Values: field.Values})
			}
		}
		terms = append(terms, all)
	}
	return terms
}

// narrowest returns the cheapest set of refs by which every node that meets the term can be found.
func (t term) narrowest(cost func(join.Ref) int) []join.Ref {
	best, least := []join.Ref{anyNode}, -1
	for _, r := range t {
		if r.Operator != corev1.NodeSelectorOpIn {
			continue
		}
		var refs []join.Ref
		sum := 0
		for _, value := range r.Values {
			refs = append(refs, labelRef(r.Key, value))
			sum += cost(labelRef(r.Key, value))
		}
		if least < 0 || sum < least {
			best, least = refs, sum
		}
	}
	return best
}

// choosesNodes is false if the term asks for no more than an operating system and an
// architecture, as many pods do that would run anywhere.
func (t term) choosesNodes() bool {
	return slices.ContainsFunc(t, func(r corev1.NodeSelectorRequirement) bool {
		return r.Key != corev1.LabelOSStable && r.Key != corev1.LabelArchStable
	})
}

// onlyValue returns the value of a label that every term requires, or "".
func onlyValue(terms []term, label string) (value string) {
	for _, t := range terms {
		i := slices.IndexFunc(t, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == label && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
		})
		if i < 0 || value != "" && t[i].Values[0] != value {
			return ""
		}
		value = t[i].Values[0]
	}
	return value
}
