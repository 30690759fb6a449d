package kueue

import (
	"iter"
	"reflect"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A branch is a cohort as the set has it. A cohort exists as soon as anything names it.
type branch struct {
	parent     string
	guaranteed instrument.Resources // to its whole subtree
}

// queueOfCohort returns the name of a cohort in the set, or "" for none.
func queueOfCohort(name string) string {
	if name == "" {
		return ""
	}
	return "cohort/" + name
}

func (c *cluster) cohortChanged(old, now *api.Cohort) {
	switch {
	case now == nil:
		delete(c.cohorts, old.Name)
	case reflect.DeepEqual(c.cohorts[now.Name], now):
		return
	default:
		c.cohorts[now.Name] = now
	}
	c.reportCohorts()
}

// reportCohorts works out the whole tree anew, which seldom changes.
func (c *cluster) reportCohorts() {
	before := c.tree
	c.tree = map[string]branch{}
	for name, cohort := range c.cohorts {
		c.guarantee(name, cohort.Quotas)
	}
	for _, queue := range c.clusterQueues {
		c.guarantee(queue.Cohort, queue.Quotas)
	}
	for name, b := range before { // first, so that the set never sees a cycle
		if now, stays := c.tree[name]; !stays {
			c.jobs.QueueRemoved(queueOfCohort(name))
		} else if now.parent != b.parent {
			c.jobs.SetQueueParent(queueOfCohort(name), "")
		}
	}
	for name, b := range c.tree {
		if old, known := before[name]; !known || !reflect.DeepEqual(old, b) {
			c.jobs.SetQueueQuota(queueOfCohort(name), scheduler.Quota{Guaranteed: b.guaranteed, Parent: true})
			c.jobs.SetQueueParent(queueOfCohort(name), queueOfCohort(b.parent))
		}
	}
}

// guarantee adds quotas to a cohort and to all above it.
func (c *cluster) guarantee(cohort string, quotas []api.Quota) {
	for cohort != "" {
		b := c.tree[cohort]
		b.parent = c.parentOf(cohort)
		amounts.Add(&b.guaranteed, nominal(quotas))
		c.tree[cohort] = b
		cohort = b.parent
	}
}

// parentOf returns no parent for a cohort in a cycle, in which Kueue admits nothing.
func (c *cluster) parentOf(cohort string) string {
	if c.cohorts[cohort] == nil {
		return ""
	}
	for ancestor := range c.namedAncestors(cohort) {
		if ancestor == cohort {
			return ""
		}
	}
	return c.cohorts[cohort].Parent
}

// namedAncestors yields the chain of parents, once round any cycle at least.
func (c *cluster) namedAncestors(cohort string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for range len(c.cohorts) {
			if c.cohorts[cohort] == nil || !yield(c.cohorts[cohort].Parent) {
				return
			}
			cohort = c.cohorts[cohort].Parent
		}
	}
}
