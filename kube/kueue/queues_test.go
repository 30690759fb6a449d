package kueue_test

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// withGPUs takes for each flavor, from a100 on, its nominal quota and any further fields.
func withGPUs(kind, name, spec string, quotas ...string) *unstructured.Unstructured {
	var flavors string
	for i, quota := range quotas {
		flavors += fmt.Sprintf("{name: %s, resources: [{name: nvidia.com/gpu, nominalQuota: %s}]},", []string{"a100", "t4"}[i], quota)
	}
	return object(kind, name, "spec: {"+spec+" resourceGroups: [{flavors: ["+flavors+"]}]}")
}

func TestObjectsInAnyOrder(t *testing.T) {
	events := []func(*rig){
		func(r *rig) { r.see(newWorkload("a").refuse(inUse), newWorkload("b").admit()) },
		func(r *rig) { r.localQueues.Set(object("LocalQueue", "ml/main", "spec: {clusterQueue: research}")) },
		func(r *rig) { r.clusterQueues.Set(withGPUs("ClusterQueue", "research", "cohortName: labs,", "8")) },
		func(r *rig) { r.cohorts.Set(withGPUs("Cohort", "labs", "parentName: all,", "2")) },
	}
	for order := range 24 {
		run(t, func(_ *testing.T, r *rig) {
			for left, n := slices.Clone(events), order; len(left) > 0; {
				i := n % len(left)
				left[i](r)
				left, n = append(left[:i], left[i+1:]...), n/len(left)
			}
			r.WantAll(figures{
				"job.waiting": 1, "job.waiting queue=research reason=quota_in_use": 1, "resource.guaranteed": 8, "job.requeues": 0,
				"parent.resource.guaranteed queue=cohort/all": 10, "parent.resource.pending queue=cohort/all": 8, "parent.resource.allocated queue=cohort/labs": 8,
			})
		})
	}
}

func TestAWorkloadFollowsItsQueues(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		local := func(spec string) *unstructured.Unstructured {
			return object("LocalQueue", "ml/main", "spec: {"+spec+"}")
		}
		r.see(newWorkload("a").refuse(inUse).after(60), newWorkload("b").admit())
		r.WantAll(figures{"job.waiting queue= reason=queue_missing": 1})
		r.localQueues.Set(local("clusterQueue: other"))
		r.WantAll(figures{"job.waiting queue=other reason=queue_missing": 1, "job.oldest_wait queue=other": 60, "resource.allocated queue=research": 8})

		for text, want := range map[string]string{
			"spec: {stopPolicy: Hold}": "queue_stopped", "spec: {stopPolicy: None}": "quota_in_use",
			`status: {conditions: [{type: Active, status: "False"}]}`: "queue_inactive",
		} {
			r.clusterQueues.Set(object("ClusterQueue", "other", text))
			r.WantAll(figures{"job.waiting": 1, "job.waiting reason=" + want: 1})
		}
		r.withQueues().localQueues.Set(local("clusterQueue: research, stopPolicy: HoldAndDrain"))
		r.WantAll(figures{"job.waiting": 1, "job.waiting queue=research reason=queue_stopped": 1})
		r.localQueues.Remove(local(""))
		r.WantAll(figures{"job.waiting queue= reason=queue_missing": 1, "job.oldest_wait": 60})
	})
}

func TestQuotas(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.clusterQueues.Set(withGPUs("ClusterQueue", "q", "", "8", "0"))
		r.WantAll(figures{"resource.guaranteed": 8, "resource.limit": 8, "account.resource.limit pool=a100": 8, "account.resource.limit pool=t4": 0})
		r.clusterQueues.Set(withGPUs("ClusterQueue", "q", "cohortName: c,", "8, borrowingLimit: 2", "4, borrowingLimit: 1"))
		r.WantAll(figures{"resource.guaranteed": 12, "resource.limit": 15, "account.resource.guaranteed pool=t4": 4, "account.resource.limit pool=t4": 5})

		r.clusterQueues.Set(withGPUs("ClusterQueue", "q", "cohortName: c,", "8, borrowingLimit: 2", "4"))
		r.WantAll(figures{"account.resource.limit": 10})
		r.Collect().WantAbsent("cluster.scheduler.resource.limit")
		r.clusterQueues.Set(object("ClusterQueue", "q", "spec: {resourceGroups: [{flavors: [{name: a100, resources: [{name: cpu, nominalQuota: 0}]}]}]}"))
		r.WantAll(figures{"cpu.limit": 0, "account.cpu.limit pool=a100": 0})
		r.Collect().WantAbsent("cluster.scheduler.account.resource.guaranteed pool=t4")
		r.Collect().WantAbsent("cluster.scheduler.parent.cpu.guaranteed")

		r.clusterQueues.Remove(object("ClusterQueue", "q", ""))
		r.Collect().WantAbsent("cluster.scheduler.cpu.limit")
		r.Collect().WantAbsent("cluster.scheduler.account.cpu.limit")
	})
}

func TestCohortsChangePlaces(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		want := func(a, b float64) {
			t.Helper()
			r.WantAll(figures{"parent.resource.guaranteed queue=cohort/a": a, "parent.resource.guaranteed queue=cohort/b": b, "resource.guaranteed": 4})
		}
		r.clusterQueues.Set(withGPUs("ClusterQueue", "q", "cohortName: a,", "4"))
		r.cohorts.Set(withGPUs("Cohort", "a", "", "1"), withGPUs("Cohort", "b", "", "2"))
		want(5, 2)
		r.cohorts.Set(withGPUs("Cohort", "a", "parentName: b,", "1"))
		want(5, 7)
		r.cohorts.Set(withGPUs("Cohort", "b", "parentName: a,", "2")) // a cycle
		want(5, 2)
		r.cohorts.Remove(object("Cohort", "a", ""))
		want(6, 2)
		r.cohorts.Remove(object("Cohort", "b", ""))
		testutil.WantEqual(t, len(r.Scheduler().Snapshot().Parents), 1)
	})
}
