package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestClassesAndTaintRulesAreRead(t *testing.T) {
	const gpu = "example.com/gpu"
	o := objects{
		pods: these(newPod("ml", "a", "n", gpu+"=1")), nodes: these(newNode("n", "p", "")),
		quotas: these(corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list("requests." + gpu + "=1")}}),
		others: map[string]items[string]{
			"resource.k8s.io/v1/resourceslices": inJSON(`metadata: {name: s}, spec: {driver: d, nodeName: "n", devices: [{name: a}, {name: b}, {name: c}]}`),
			"resource.k8s.io/v1/resourceclaims": inJSON(`metadata: {namespace: ml, name: c, ownerReferences: [{kind: Pod, uid: mla}],
				annotations: {resource.kubernetes.io/extended-resource-claim: "true"}}, status: {allocation: {devices: {results: [{driver: d, device: a}]}}}`),
			"resource.k8s.io/v1/deviceclasses":    inJSON("metadata: {name: all}, spec: {extendedResourceName: " + gpu + "}"),
			"resource.k8s.io/v1/devicetaintrules": inJSON("metadata: {name: r}, spec: {deviceSelector: {device: b}, taint: {effect: NoExecute}}"),
		},
	}
	s := serve(t, o)
	r := readJSON(t, "-fit", gpu+"=1")
	testutil.WantEqual(t, []quantities{r.Queues[0].Allocated, r.Queues[0].Limit, r.Pools[0].UnschedulableCapacity}, []quantities{{gpu: 1}, {gpu: 1}, {gpu: 1}})
	testutil.WantEqual(t, r.Fits, []report.Fit{{Shape: gpu + "=1", Pool: "p", Jobs: 1, Taints: []string{}}})

	for _, resource := range []string{"deviceclasses", "devicetaintrules"} { // as with the ClusterRole of an earlier release
		o.forbidden = []string{resource}
		s.set(o)
		wantNote(t, "you may not list "+resource)
	}
}
