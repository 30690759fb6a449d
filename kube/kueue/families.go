package kueue

import (
	"cmp"
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// Kueue may have several workloads for one job; see [api.Family]. This file makes sure that no resource counts
// twice.

func parentRef(key string) join.Ref      { return join.Ref{Kind: "parent", Name: key} }
func predecessorRef(key string) join.Ref { return join.Ref{Kind: "predecessor", Name: key} }

func relativeRefs(f api.Family) []join.Ref {
	switch {
	case f.Parent != "":
		return []join.Ref{parentRef(f.Parent)}
	case f.Replaces != "":
		return []join.Ref{predecessorRef(f.Replaces)}
	}
	return nil
}

// reportRelatives reports the workloads whose figures depend on w.
func (c *cluster) reportRelatives(w *workload) {
	if parent := c.workloads.Get(w.Family().Parent); parent != nil {
		c.report(parent)
	}
	c.reportReferring(predecessorRef(w.key))
}

// variantsOf returns the live variants of a workload, by name.
func (c *cluster) variantsOf(w *workload) (all []*api.Workload) {
	for _, variant := range c.workloads.Referring(parentRef(w.key)) {
		all = append(all, variant.Workload)
	}
	slices.SortFunc(all, func(a, b *api.Workload) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// variantReasons ranks the reasons of variants, from the closest to admission. One flavor is enough for the
// job, so its best variant decides.
var variantReasons = []string{preempting, quotaInUse, topology, "gated", "", exceedsQuota}

func variantRank(variant *api.Workload) int {
	if i := slices.Index(variantReasons, waitingReason(variant)); i >= 0 {
		return i
	}
	return len(variantReasons)
}

// followVariants amends the job of a workload by its variants, if it has any, and returns its
// pod sets. Kueue tries only the variants, and copies the first admission to their parent.
func (c *cluster) followVariants(w *workload, job *scheduler.Job[string]) []api.PodSet {
	if w.Inactive || w.Condition(isFinished).True {
		return w.PodSets
	}
	var held []api.PodSet
	var closest *api.Workload
	for _, variant := range c.variantsOf(w) {
		switch state, _ := stateOf(variant); {
		case state == reserved, state == admitted, state == evicting && holdsQuota(w.Workload):
			held = append(held, variant.PodSets...)
		case state == pending, state == evicting: // an evicting variant releases its quota just after its parent does
			if closest == nil || variantRank(variant) < variantRank(closest) {
				closest = variant
			}
		}
	}
	switch {
	case holdsQuota(w.Workload):
	case held != nil:
		job.State, job.Reason, job.Message = reserved, admissionCheck, ""
	case closest != nil && job.State != onHold:
		job.State, job.Reason, job.Message = pending, waitingReason(closest), messageOf(closest, pending)
	}
	if held == nil {
		return w.PodSets
	}
	return held
}

// evictionOf is like evictionReason, but looks at the variants of a parent, since a parent does not say why
// its variant was evicted. It ignores deactivated variants: Kueue deactivates the variants that lose to
// another.
func (c *cluster) evictionOf(w *workload) string {
	reason := evictionReason(w.Workload)
	if reason != "other" {
		return reason
	}
	var latest api.Condition
	for _, variant := range c.variantsOf(w) {
		if eviction := variant.Condition(isEvicted); eviction.True && evictionReason(variant) != deactivated && !eviction.Since.Before(latest.Since) {
			latest, reason = eviction, evictionReason(variant)
		}
	}
	return reason
}

// subtractPredecessor subtracts from the pod sets of an elastic job's slice what the previous slice still
// holds. It also takes over that slice's flavors, as Kueue will.
func (c *cluster) subtractPredecessor(w *workload, sets []api.PodSet) []api.PodSet {
	predecessor := c.workloads.Get(w.Family().Replaces)
	if predecessor == nil || predecessor == w || !holdsQuota(predecessor.Workload) {
		return sets
	}
	sets = slices.Clone(sets)
	for i := range sets {
		j := slices.IndexFunc(predecessor.PodSets, func(old api.PodSet) bool { return old.Name == sets[i].Name })
		if j >= 0 {
			sets[i].Amounts = subtract(sets[i].Amounts, predecessor.PodSets[j].Amounts)
		}
	}
	return sets
}

func subtract(all, held []api.Amount) (rest []api.Amount) {
	for _, a := range all {
		if i := slices.IndexFunc(held, func(h api.Amount) bool { return h.Resource == a.Resource }); i >= 0 {
			a.Flavor, a.N = held[i].Flavor, max(a.N-held[i].N, 0)
		}
		rest = append(rest, a)
	}
	return rest
}
