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

// A fit is what the flavors and the nodes imply for a group of identical pending workloads.
type fit struct {
	queue         *api.ClusterQueue // the version that the fit was computed from; may be nil
	flavorChanges int               // flavors.changes at that time

	flavors   map[podSetResource]string // only for the resources with a single possible flavor
	questions []string                  // the ids that were given to sites.Index.Ask
	tooLarge  bool
}

type podSetResource struct{ podSet, resource string }

// fitOf returns the fit of a group whose members have these pod sets. It is cached until the queue, a flavor
// or an answer about the nodes changes.
func (b *backlog) fitOf(g *group, sets []api.PodSet, queue *api.ClusterQueue) *fit {
	if f := g.fit; f != nil && f.queue == queue && f.flavorChanges == b.flavors.changes {
		return f
	}
	b.dropFit(g)
	f := &fit{queue: queue, flavorChanges: b.flavors.changes, flavors: map[podSetResource]string{}}
	for _, set := range sets {
		spec := set.Shape.Spec()
		sole := b.soleFlavors(spec, queue)
		for resource, flavor := range sole {
			f.flavors[podSetResource{set.Name, resource}] = flavor
		}
		// An admission check may have nodes provisioned, or send the workload to another cluster.
		if set.Count == 0 || queue != nil && queue.HasChecks {
			continue
		}
		b.selectNodesOf(sole, spec)
		b.questions++
		id := fmt.Sprint(b.questions)
		f.questions, b.askers[id] = append(f.questions, id), g
		f.tooLarge = b.nodes.Ask(id, sites.NeedsOf(spec), amounts.Of(spec.Overhead)).TooLarge || f.tooLarge
	}
	g.fit = f
	return f
}

func (b *backlog) dropFit(g *group) {
	if g.fit == nil {
		return
	}
	for _, id := range g.fit.questions {
		b.nodes.Forget(id)
		delete(b.askers, id)
	}
	g.fit = nil
}

// setNode stores a node, or removes it if site is nil.
func (b *backlog) setNode(name string, site *sites.Site) {
	for _, id := range b.nodes.Set(name, site) {
		if g := b.askers[id]; g != nil {
			b.dropFit(g)
			b.markStale(g)
		}
	}
}

// assign returns the pod sets with each missing flavor filled in, where only one flavor is possible.
func (f *fit) assign(sets []api.PodSet) (all []api.PodSet) {
	for _, set := range sets {
		set.Amounts = slices.Clone(set.Amounts)
		for i, a := range set.Amounts {
			set.Amounts[i].Flavor = cmp.Or(a.Flavor, f.flavors[podSetResource{set.Name, a.Resource}])
		}
		all = append(all, set)
	}
	return all
}

// soleFlavors returns, by resource, the only flavor that a pod can get in a queue. It leaves out the resources
// with several possible flavors. The queue may be nil.
func (b *backlog) soleFlavors(pod *corev1.PodSpec, queue *api.ClusterQueue) map[string]string {
	if queue == nil {
		return nil
	}
	sole, choices := map[string]string{}, map[string]int{}
	for _, q := range queue.Quotas {
		if flavor := b.flavors.objects[q.Flavor]; flavor == nil || accepts(flavor, pod) {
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

// accepts reports whether Kueue would let a pod use a flavor. The pod must tolerate the flavor's taints and
// match its node labels. As in Kueue, selectors on other labels are ignored.
func accepts(flavor *api.Flavor, pod *corev1.PodSpec) bool {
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
