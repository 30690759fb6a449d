package kueue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
)

// An outlook is what the flavors and the nodes say about equal pending workloads.
type outlook struct {
	queue         *api.ClusterQueue // as it was then; may be nil
	flavorChanges int

	flavors   map[podSetResource]string // only where a single flavor is left
	questions []string                  // the ids under which the nodes were asked
	tooLarge  bool
}

type podSetResource struct{ podSet, resource string }

// outlookOf returns the outlook of a group, whose members have these pod sets.
func (b *backlog) outlookOf(g *group, sets []api.PodSet, queue *api.ClusterQueue) *outlook {
	if o := g.outlook; o != nil && o.queue == queue && o.flavorChanges == b.flavors.changes {
		return o
	}
	b.dropOutlook(g)
	o := &outlook{queue: queue, flavorChanges: b.flavors.changes, flavors: map[podSetResource]string{}}
	for _, set := range sets {
		spec := set.Shape.Spec()
		sole := b.soleFlavors(spec, queue)
		for resource, flavor := range sole {
			o.flavors[podSetResource{set.Name, resource}] = flavor
		}
		// An admission check may have nodes provisioned, or send the workload to another cluster.
		if set.Count == 0 || queue != nil && queue.Checked {
			continue
		}
		b.selectNodesOf(sole, spec)
		b.questions++
		id := fmt.Sprint(b.questions)
		o.questions, b.askers[id] = append(o.questions, id), g
		o.tooLarge = b.nodes.Ask(id, sites.NeedsOf(spec), amounts.Of(spec.Overhead)).TooLarge || o.tooLarge
	}
	g.outlook = o
	return o
}

func (b *backlog) dropOutlook(g *group) {
	if g.outlook == nil {
		return
	}
	for _, id := range g.outlook.questions {
		b.nodes.Forget(id)
		delete(b.askers, id)
	}
	g.outlook = nil
}

// setNode takes nil for a node that is gone.
func (b *backlog) setNode(name string, site *sites.Site) {
	for _, id := range b.nodes.Set(name, site) {
		if g := b.askers[id]; g != nil {
			b.dropOutlook(g)
			b.markStale(g)
		}
	}
}

// assign gives a flavor to the amounts that have none, where only one is left.
func (o *outlook) assign(sets []api.PodSet) (all []api.PodSet) {
	for _, set := range sets {
		set.Amounts = slices.Clone(set.Amounts)
		for i, a := range set.Amounts {
			set.Amounts[i].Flavor = cmp.Or(a.Flavor, o.flavors[podSetResource{set.Name, a.Resource}])
		}
		all = append(all, set)
	}
	return all
}

// soleFlavors returns the flavor of each resource of which a pod can get just one in a queue, which may be nil.
func (b *backlog) soleFlavors(pod *corev1.PodSpec, queue *api.ClusterQueue) map[string]string {
	if queue == nil {
		return nil
	}
	sole, choices := map[string]string{}, map[string]int{}
	for _, q := range queue.Quotas {
		if flavor := b.flavors.objects[q.Flavor]; flavor == nil || takes(flavor, pod) {
			sole[q.Resource] = q.Flavor
			choices[q.Resource]++
		}
	}
	maps.DeleteFunc(sole, func(resource, _ string) bool { return choices[resource] > 1 })
	return sole
}

// selectNodesOf adds to a pod's selector what Kueue will add at its admission.
func (b *backlog) selectNodesOf(flavors map[string]string, pod *corev1.PodSpec) {
	selector := map[string]string{}
	for resource := range pod.Overhead {
		if flavor := b.flavors.objects[flavors[string(resource)]]; flavor != nil {
			maps.Copy(selector, flavor.NodeLabels)
		}
	}
	maps.Copy(selector, pod.NodeSelector)
	pod.NodeSelector = selector
}

// takes follows Kueue, which holds a pod against a flavor's taints, and against
// its labels with only those selectors that are about one of these labels.
func takes(flavor *api.Flavor, pod *corev1.PodSpec) bool {
	tolerations := slices.Concat(pod.Tolerations, flavor.Tolerations)
	if slices.ContainsFunc(flavor.NodeTaints, func(t corev1.Taint) bool { return !sites.Tolerates(tolerations, t) }) {
		return false
	}
	for key, value := range flavor.NodeLabels {
		if selected, has := pod.NodeSelector[key]; has && selected != value {
			return false
		}
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	return slices.ContainsFunc(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		relevant := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(e corev1.NodeSelectorRequirement) bool {
			_, has := flavor.NodeLabels[e.Key]
			return !has
		})
		selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: relevant}}})
		matches, _ := selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: flavor.NodeLabels}}) // a faulty term matches no flavor
		return matches || len(relevant) == 0
	})
}
