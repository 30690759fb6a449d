package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
)

func TestEachStateAndReasonHasItsSentence(t *testing.T) {
	testutil.WantSentences(t, new(kube.Watcher).Why(), []string{"states.go", "reasons.go", "stalls.go", "endings.go", "pods.go", "kueue.go"})
}

func TestAPodThatTheFilterLeavesOutMatchesNoName(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for scheduler, want := range map[string]bool{"ours": true, "theirs": false} {
			_, ok := r.Match("ml/a", newPod("a", "cpu=1", label("scheduler", scheduler), bind("n"), exit(corev1.PodFailed, "Error")))
			testutil.WantEqual(t, ok, want)
		}
	}, kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Labels["scheduler"] == "ours" }))
}
