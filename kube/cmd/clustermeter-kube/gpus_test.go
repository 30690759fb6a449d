package main

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/gputest"
)

// twoWorkloads has the workloads busy and idle, which have run for a day with two pods of one GPU each.
func twoWorkloads() objects {
	began := metav1.NewTime(time.Now().Add(-24 * time.Hour))
	var pods []corev1.Pod
	var workloads []string
	for _, name := range []string{"busy", "idle"} {
		for i := range 2 {
			pod := newPod("ml", fmt.Sprint(name, "-", i), "h100-0", "nvidia.com/gpu=1")
			pod.CreationTimestamp, pod.Status.StartTime = began, &began
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: began}}
			pod.Labels, pod.Annotations = map[string]string{"kueue.x-k8s.io/podset": "main"}, map[string]string{"kueue.x-k8s.io/workload": name}
			pods = append(pods, pod)
		}
		workloads = append(workloads, fmt.Sprintf(`metadata: {namespace: ml, name: %[1]s, uid: %[1]s},
			status: {conditions: [{type: QuotaReserved, status: "True", lastTransitionTime: %[2]q}, {type: Admitted, status: "True", lastTransitionTime: %[2]q}],
			admission: {clusterQueue: research, podSetAssignments: [{name: main, count: 2, flavors: {nvidia.com/gpu: h100}, resourceUsage: {nvidia.com/gpu: 2}}]}},
			spec: {podSets: [{name: main, count: 2}]}`, name, began.Format(time.RFC3339)))
	}
	return objects{
		pods: these(pods...), nodes: these(newNode("h100-0", "h100", "nvidia.com/gpu=8")),
		others: map[string]items[string]{
			kueuePath + "localqueues": inJSON(), kueuePath + "clusterqueues": inJSON(), kueuePath + "resourceflavors": inJSON(),
			kueuePath + "workloads": inJSON(workloads...),
		},
	}
}

func TestAWorkloadIsIdleOnlyIfAllItsPodsAre(t *testing.T) {
	serve(t, twoWorkloads())
	prometheus := gputest.Serve(t,
		gputest.Device{Name: "a", Pod: "busy-0", Mean: 0.5, Peak: 1}, gputest.Device{Name: "b", Pod: "busy-1", IdleFor: 5 * time.Hour},
		gputest.Device{Name: "c", Pod: "idle-0", IdleFor: 3 * time.Hour}, gputest.Device{Name: "d", Pod: "idle-1", IdleFor: 2 * time.Hour})
	r := readJSON(t, "-prometheus", prometheus.URL)

	research := r.Kueue.Queues[0]
	testutil.WantEqual(t, []quantities{research.Measured, research.Busy}, []quantities{gpus(4), gpus(0.5)})
	var idle []string
	for _, j := range r.Kueue.Idle {
		idle = append(idle, fmt.Sprintf("%s %.1f", j.Name, j.WastedHours))
	}
	testutil.WantEqual(t, idle, []string{"idle 4.0"})

	// The pod busy-1 does no work, but its workload does.
	idle = nil
	for _, j := range r.Idle {
		idle = append(idle, fmt.Sprintf("%s %.1f", j.Name, j.WastedHours))
	}
	testutil.WantEqual(t, idle, []string{"idle-0 2.0", "idle-1 2.0"})
}
