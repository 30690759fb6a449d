package kueue

import (
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

// cohorts keeps the set's tree of cohorts up to date. A change to a cohort updates only that cohort and its
// ancestors.
type cohorts struct {
	jobs     *scheduler.Scheduler[string]
	objects  map[string]*api.Cohort
	branches map[string]*branch
}

// A branch is a cohort as it was last reported to the set. A cohort exists as soon as anything names it, even
// without an object.
type branch struct {
	parent     string
	guaranteed tally // the nominal quotas of the whole subtree
	members    int64 // counts its own object, its ClusterQueues and its child cohorts
}

// queueOfCohort returns the queue name of a cohort in the set, or "" for no cohort.
func queueOfCohort(name string) string {
	if name == "" {
		return ""
	}
	return "cohort/" + name
}

// count adds a member and its quotas to a cohort if sign is 1, and removes them if sign is -1.
func (c *cohorts) count(cohort string, quotas tally, sign int64) {
	if cohort == "" {
		return
	}
	if c.branches[cohort] == nil {
		c.branches[cohort] = &branch{guaranteed: tally{}}
	}
	for name := cohort; name != ""; name = c.branches[name].parent {
		b := c.branches[name]
		b.guaranteed.merge(quotas, sign)
		c.jobs.SetQueueQuota(queueOfCohort(name), scheduler.Quota{Guaranteed: b.guaranteed.resources(), Parent: true})
	}
	b := c.branches[cohort]
	if b.members += sign; b.members == 0 {
		delete(c.branches, cohort)
		c.jobs.QueueRemoved(queueOfCohort(cohort))
	}
}

// set stores the object of a cohort, or removes it if now is nil.
func (c *cohorts) set(name string, now *api.Cohort) {
	before, affected := c.objects[name], c.chain(name)
	delete(c.objects, name)
	if now != nil {
		c.objects[name] = now
		c.count(name, nominal(now.Quotas), +1)
	}
	affected = append(affected, c.chain(name)...) // a cycle may have opened or closed

	for _, cohort := range affected { // detach first, so that the set never sees a cycle
		if b := c.branches[cohort]; b != nil && b.parent != c.parentOf(cohort) {
			c.move(cohort, "")
		}
	}
	for _, cohort := range affected {
		c.move(cohort, c.parentOf(cohort))
	}
	if before != nil {
		c.count(name, nominal(before.Quotas), -1)
	}
}

func (c *cohorts) move(cohort, parent string) {
	b := c.branches[cohort]
	if b == nil || b.parent == parent {
		return
	}
	c.jobs.SetQueueParent(queueOfCohort(cohort), queueOfCohort(parent))
	c.count(parent, b.guaranteed, +1)
	c.count(b.parent, b.guaranteed, -1)
	b.parent = parent
}

// parentOf returns a cohort's parent. It returns "" for a cohort in a cycle, where Kueue admits nothing.
func (c *cohorts) parentOf(cohort string) string {
	chain := c.chain(cohort)
	if len(chain) == 0 || c.objects[chain[len(chain)-1]].Parent == cohort {
		return ""
	}
	return c.objects[cohort].Parent
}

// chain returns a cohort and its ancestors, each once, as far as they have objects.
func (c *cohorts) chain(cohort string) (names []string) {
	for c.objects[cohort] != nil && !slices.Contains(names, cohort) {
		names = append(names, cohort)
		cohort = c.objects[cohort].Parent
	}
	return names
}
