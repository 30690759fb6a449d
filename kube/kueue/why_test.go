package kueue_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

func TestEachStateAndReasonHasItsSentence(t *testing.T) {
	files := []string{"workloads.go", "reasons.go", "history.go", "backlog.go", "cluster.go", "queues.go", "families.go"}
	testutil.WantSentences(t, new(kueue.Watcher).Why(), files, "flavor", "parent", "predecessor")
}

func TestTheHeadOfAStrictQueueIsTheRefusedWorkloadWithTheHighestPriority(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.withQueues().clusterQueues.Set(object("ClusterQueue", "research", "spec: {queueingStrategy: StrictFIFO}"))
		oldest := newWorkload("oldest").refuse(inUse).after(10)
		urgent := newWorkload("urgent").refuse(inUse).after(10)
		later := newWorkload("later").refuse(inUse)
		urgent.spec, later.spec = "priority: 100,", "priority: 100,"
		r.see(oldest, urgent, later, newWorkload("untried"))
		testutil.WantEqual(t, r.Why().Details("uid-untried").Behind, "uid-urgent")
	})
}
