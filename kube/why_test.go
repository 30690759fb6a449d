package kube_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
)

func TestEachStateAndReasonHasItsSentence(t *testing.T) {
	testutil.WantSentences(t, new(kube.Watcher).Why(), []string{"states.go", "reasons.go", "stalls.go", "endings.go", "pods.go", "kueue.go"})
}
