package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func typicalPod(t testing.TB) *corev1.Pod {
	var pod corev1.Pod
	testutil.WantEqual(t, yaml.UnmarshalStrict([]byte(testutil.ReadFile(t, "testdata/pod.yaml")), &pod), nil)
	return &pod
}

func TestTrimmingKeepsAFractionOfAPod(t *testing.T) {
	pod := typicalPod(t)
	if size := len(testutil.Must(podKind("").pack(pod)).value.([]byte)); size > pod.Size()/4 {
		t.Errorf("a pod of %d bytes is cached as %d", pod.Size(), size)
	}
}
