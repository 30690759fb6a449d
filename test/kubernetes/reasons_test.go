package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// startExtender serves a scheduler extender, and returns the configuration for
// it. It fails for one pod, and turns the others down in words of its own.
func startExtender(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Pod       corev1.Pod
			NodeNames []string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.Pod.Namespace == "scheduler-error" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		failed := map[string]string{}
		for _, node := range request.NodeNames {
			failed[node] = "all seats are taken"
		}
		_ = json.NewEncoder(w).Encode(map[string]map[string]string{"FailedNodes": failed}) // the scheduler reports a failure
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, managedResources: [{name: example.com/seat, ignoredByScheduler: true}]}]`, server.URL)
}

// eachReason has the real scheduler refuse one pod for each reason, in a
// namespace of that name. The reason no_nodes comes before there are nodes.
func (s *scenario) eachReason() {
	absent := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "absent"}}
	port := func(pod *corev1.Pod) {
		onlyOn("g2-0")(pod)
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	s.create(
		newPod("host-port", "first", "", port),
		&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "fpga"}},
		&resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "resource-claim", Name: "fpga"},
			Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{
				Requests: []resourcev1.DeviceRequest{{Name: "one", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "fpga"}}},
			}},
		},
	)
	s.run("host-port", 1)

	requests := func(pairs string) change {
		return func(pod *corev1.Pod) { pod.Spec.Containers[0] = container("main", pairs) }
	}
	want := figures{}
	for reason, cause := range map[string]change{
		"insufficient_resources": func(pod *corev1.Pod) {
			requests(gpu + "=1")(pod)
			inPool("a100")(pod)
		},
		"too_large":     requests(gpu + "=9"),
		"node_affinity": inPool("misspelt"),
		"taint":         onlyOn("small-0"),
		"cordoned":      onlyOn("g2-100"),
		"host_port":     port,
		"pod_affinity": func(pod *corev1.Pod) {
			pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: absent, TopologyKey: corev1.LabelHostname}},
			}}
		},
		"topology_spread": func(pod *corev1.Pod) {
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: absent},
			}
		},
		"volume": func(pod *corev1.Pod) {
			pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "absent"},
			}}}
		},
		"resource_claim": func(pod *corev1.Pod) {
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "fpga", ResourceClaimName: new("fpga")}}
		},
		"scheduler_error": requests("example.com/seat=1"),
		"unschedulable":   requests("example.com/seat=1"), // beside the taints of the reserved nodes
		"unspecified":     func(pod *corev1.Pod) { pod.Spec.SchedulerName = "another" },
	} {
		namespace := strings.ReplaceAll(reason, "_", "-")
		s.create(newPod(namespace, "waits", "", cause))
		want["scheduler.job.waiting queue="+namespace+" reason="+reason] = 1
	}
	s.settle(want)

	// Only a reserved node would do for these pods, though their messages speak of room and of a selector.
	s.create(reserved(newNode("dense", 0, "cpu=1 "+gpu+"=16")))
	selects := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{poolLabel: "dense"} }
	s.create(newPod("no-toleration", "asks", gpu+"=10"), newPod("no-toleration", "selects", "", selects))
	s.settle(figures{"scheduler.job.waiting queue=no-toleration reason=taint": 2})
	for _, pod := range s.pods("no-toleration", "pending") {
		s.remove(pod)
		s.ended(pod, "deleted", "")
	}
	check(s.t, s.admin.Delete(s.t.Context(), newNode("dense", 0, "")))
}
