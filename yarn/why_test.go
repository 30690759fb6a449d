package yarn_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/yarn"
)

func TestEachStateAndReasonHasItsSentence(t *testing.T) {
	testutil.WantSentences(t, new(yarn.Recorder).Why(), []string{"reasons.go", "applications.go", "history.go"})
}
