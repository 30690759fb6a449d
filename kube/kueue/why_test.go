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
