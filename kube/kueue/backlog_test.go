package kueue_test

import (
	"fmt"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestWorkloadsThatKueueParksHaveTheReasonOfTheOneItTried(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		tried, larger, urgent := newWorkload("tried"), newWorkload("larger").withPodsOf(3, 4, ""), newWorkload("urgent")
		urgent.spec = "priority: 100,"
		r.withQueues().see(tried, larger, urgent)
		for i := range 99 {
			r.see(newWorkload(fmt.Sprint("parked-", i)))
		}
		r.see(tried.refuse(never))
		r.WantAll(figures{"job.waiting reason=exceeds_quota": 100, "job.waiting reason=unspecified": 2})
		r.see(tried.refuse(inUse), newWorkload("late"))
		r.WantAll(figures{"job.waiting reason=quota_in_use": 101, "job.waiting reason=unspecified": 2})
		r.see(tried.refuse(inUse + ". Pending the preemption of 1 workload(s)"))
		r.WantAll(figures{"job.waiting reason=quota_in_use": 100, "job.waiting reason=preempting": 1})
		r.see(tried.admit())
		r.WantAll(figures{"job.waiting reason=quota_in_use": 100, "job.waiting": 102})
	})
}

func TestWorkloadsBehindTheHeadOfAStrictQueue(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		head, small := newWorkload("head"), newWorkload("small").withPodsOf(1, 1, "")
		r.withQueues().clusterQueues.Set(object("ClusterQueue", "research", "spec: {queueingStrategy: StrictFIFO}"))
		r.see(head, small, newWorkload("equal"))
		testutil.WantEqual(t, r.Scheduler().Snapshot().Queues["research"].Waiting["behind_head"], 0)
		r.see(head.refuse(inUse))
		r.WantAll(figures{"job.waiting reason=quota_in_use": 1, "job.waiting reason=behind_head": 2})
		r.withQueues()
		r.WantAll(figures{"job.waiting reason=quota_in_use": 2, "job.waiting reason=unspecified": 1})
	})
}

// withFlavors gives the ClusterQueue 32 GPUs of a100 and 4 of t4, whose nodes have the label model.
func (r *rig) withFlavors() *rig {
	r.withQueues().clusterQueues.Set(withGPUs("ClusterQueue", "research", "", "32", "4"))
	r.flavors.Set(object("ResourceFlavor", "a100", "spec: {nodeLabels: {model: a100}}"), object("ResourceFlavor", "t4", "spec: {nodeLabels: {model: t4}}"))
	return r
}

func TestDemandCountsInTheOnlyFlavorThatIsLeft(t *testing.T) {
	affinity := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}},"
	}
	const notT4, inZone = "{key: model, operator: NotIn, values: [t4]}", "{key: zone, operator: In, values: [a]}"
	for spec, pool := range map[string]string{
		"": "", "nodeSelector: {model: t4},": "t4", "nodeSelector: {model: a100, zone: a},": "a100", "nodeSelector: {model: h100},": "", "nodeSelector: {zone: a},": "",
		affinity("{matchExpressions: [" + notT4 + ", " + inZone + "]}"):                       "a100",
		affinity("{matchExpressions: [" + notT4 + "]}, {matchExpressions: [" + inZone + "]}"): "",
	} {
		run(t, func(_ *testing.T, r *rig) {
			r.see(newWorkload("a").withPodsOf(2, 2, spec))
			r.withFlavors().WantAll(figures{"resource.pending": 4, "account.resource.pending pool=" + pool: 4})
		})
	}
	run(t, func(_ *testing.T, r *rig) {
		mixed := newWorkload("mixed").withPodsOf(1, 1, "nodeSelector: {model: t4}, tolerations: [{key: spot, operator: Exists}],")
		mixed.podSets += ", {name: workers, count: 3, template: {spec: {overhead: {nvidia.com/gpu: 2, cpu: 1}}}}"
		r.withFlavors().see(mixed)
		r.WantAll(figures{"account.resource.pending pool=t4": 1, "account.resource.pending pool=": 6})
		const spot = "spec: {nodeLabels: {model: t4}, nodeTaints: [{key: spot, value: x, effect: NoSchedule}]"
		r.flavors.Set(object("ResourceFlavor", "t4", spot+"}"))
		r.WantAll(figures{"account.resource.pending pool=t4": 1, "account.resource.pending pool=a100": 6, "account.cpu.pending pool=": 3})
		r.flavors.Set(object("ResourceFlavor", "t4", spot+", tolerations: [{key: spot, operator: Exists}]}"))
		r.WantAll(figures{"account.resource.pending pool=": 6})
		r.clusterQueues.Set(withGPUs("ClusterQueue", "research", "", "32"))
		r.WantAll(figures{"account.resource.pending pool=a100": 6, "account.resource.pending pool=": 1})
	})
}

func TestAWorkloadWhosePodFitsNoNodeIsTooLarge(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		want := func(tooLarge int64) {
			t.Helper()
			testutil.WantEqual(t, r.Scheduler().Snapshot().Queues["research"].Waiting["too_large"], tooLarge)
		}
		r.withFlavors().withPods().see(
			newWorkload("huge").withPodsOf(1, 16, "").refuse(inUse), newWorkload("many").withPodsOf(16, 8, "").refuse(inUse),
			newWorkload("t4").withPodsOf(1, 8, "nodeSelector: {model: t4},"),
		)
		r.nodes.Set(newNode("cpu-0", 0))
		want(0) // an autoscaler may add the first node with GPUs
		r.nodes.Set(newNode("a100-0", 8))
		want(1)
		r.nodes.Set(newNode("t4-0", 4))
		want(2)
		r.nodes.Set(newNode("a100-1", 16))
		want(1)
		r.nodes.Remove(newNode("a100-1", 16))
		want(2)

		// The nodes may be provisioned for it, or be in another cluster.
		r.clusterQueues.Set(withGPUs("ClusterQueue", "research", "admissionChecksStrategy: {admissionChecks: [{name: a}]},", "32", "4"))
		want(0)
		r.clusterQueues.Set(withGPUs("ClusterQueue", "research", "", "32"))
		r.flavors.Set(object("ResourceFlavor", "a100", "spec: {nodeLabels: {model: t4}}")) // the only flavor has only the small node
		want(3)
	})
}
