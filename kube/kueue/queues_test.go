package kueue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube/kueue"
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

func TestWithoutClusterQueuesTheLocalQueueTellsOfThem(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Close()
		r.Watcher = testutil.Must(kueue.Watch(r.Registry, kueue.Informers{Workloads: r.workloads, LocalQueues: r.localQueues}))
		r.see(newWorkload("a").refuse(inUse))
		for condition, want := range map[string]string{
			`"True"`: "quota_in_use", `"False", reason: ClusterQueueDoesNotExist`: "queue_missing", `"False", reason: ClusterQueueIsInactive`: "queue_inactive",
		} {
			r.localQueues.Set(object("LocalQueue", "ml/main", "spec: {clusterQueue: research}, status: {conditions: [{type: Active, status: "+condition+"}]}"))
			r.WantAll(figures{"job.waiting": 1, "job.waiting queue=research reason=" + want: 1})
		}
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

// Cohorts and queues come, go and move at random. The tree must be the one that a fresh start finds.
func TestTheTreeDoesNotDependOnItsHistory(t *testing.T) {
	tree := func(r *rig) map[string]int64 {
		guaranteed := map[string]int64{}
		for name, p := range r.Scheduler().Snapshot().Parents {
			guaranteed[name] = p.Guaranteed.Custom["nvidia.com/gpu"]
		}
		return guaranteed
	}
	run(t, func(t *testing.T, r *rig) {
		random, present := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
		cohort := func() string { return fmt.Sprint("c", random.IntN(5)) }
		for range 100 {
			informer, o := r.cohorts, withGPUs("Cohort", cohort(), "parentName: "+cohort()+",", fmt.Sprint(1+random.IntN(9)))
			if random.IntN(3) == 0 {
				informer, o = r.clusterQueues, withGPUs("ClusterQueue", "q"+cohort(), "cohortName: "+cohort()+",", fmt.Sprint(1+random.IntN(9)))
			}
			if present[o.GetName()] = !present[o.GetName()] || random.IntN(2) == 0; present[o.GetName()] {
				informer.Set(o)
			} else {
				informer.Remove(o)
			}
			fresh, cohorts, queues := newRig(t, testutil.NewRig(t)), r.cohorts.Handler, r.clusterQueues.Handler
			fresh.cohorts, fresh.clusterQueues = r.cohorts, r.clusterQueues
			fresh.watch()
			testutil.WantEqual(t, tree(r), tree(fresh))
			fresh.Close()
			r.cohorts.Handler, r.clusterQueues.Handler = cohorts, queues
		}
	})
}

// BenchmarkStart lists ClusterQueues, each with a LocalQueue, a pending workload and a tenth of a cohort.
func BenchmarkStart(b *testing.B) {
	for _, n := range []int{400, 4000} {
		b.Run(fmt.Sprint("queues=", n), func(b *testing.B) {
			b.ReportAllocs()
			r := newRig(b, nil)
			for i := range n {
				queue, w := fmt.Sprint("q", i), newWorkload("a").refuse(inUse).object()
				w.SetNamespace(queue)
				w.SetUID(types.UID(queue))
				r.workloads.Set(w)
				r.localQueues.Set(object("LocalQueue", queue+"/main", "spec: {clusterQueue: "+queue+"}"))
				r.clusterQueues.Set(withGPUs("ClusterQueue", queue, fmt.Sprint("cohortName: c", i/10, ","), "8", "4"))
				r.cohorts.Set(withGPUs("Cohort", fmt.Sprint("c", i/10), "parentName: all,", "0"))
			}
			for b.Loop() {
				r.Rig = testutil.NewRig(b, instrument.WithSeriesLimit(1<<20))
				r.watch()
				testutil.WantEqual(b, r.Scheduler().Snapshot().Parents["cohort/all"].Guaranteed.Custom["nvidia.com/gpu"], int64(12*n))
				r.Close()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*n), "µs/queue")
		})
	}
}
