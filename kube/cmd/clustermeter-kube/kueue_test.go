package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

const kueuePath = "kueue.x-k8s.io/v1beta2/"

func withKueue(moreWorkloads ...string) objects {
	workload := func(name string, minutes time.Duration, gpus int, status string) string {
		return fmt.Sprintf(`metadata: {namespace: ml, name: %s, creationTimestamp: %q, labels: {user: u-17}}, status: {%s},
			spec: {queueName: main, podSets: [{name: main, count: %d, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}}]}`,
			name, time.Now().Add(-minutes*time.Minute).Format(time.RFC3339), status, gpus)
	}
	refused := func(quota string) string {
		return `conditions: [{type: QuotaReserved, status: "False", message: "insufficient ` + quota + ` for nvidia.com/gpu in flavor a100, and so on"}]`
	}
	const admitted = `conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}],
		admission: {clusterQueue: research, podSetAssignments: [{name: main, flavors: {nvidia.com/gpu: a100}, resourceUsage: {nvidia.com/gpu: 12}}]}`
	quota := func(name, quota string) string {
		return "metadata: {name: " + name + "}, spec: {cohortName: labs, resourceGroups: [{flavors: [{name: a100, resources: [{name: nvidia.com/gpu, " + quota + "}]}]}]}"
	}
	unplaced := newPod("ml", "base-0", "", "nvidia.com/gpu=1")
	unplaced.CreationTimestamp.Time = time.Now().Add(-27 * time.Minute)
	unplaced.Labels, unplaced.Annotations = map[string]string{"kueue.x-k8s.io/podset": "main", "user": "u-17"}, map[string]string{"kueue.x-k8s.io/workload": "job-base"}
	unplaced.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable"}}
	pods := these(unplaced, newPod("serving", "chat", "a100-0", "nvidia.com/gpu=2"))
	nodes := these(newNode("a100-0", "a100", "nvidia.com/gpu=8"), newNode("a100-1", "a100", "nvidia.com/gpu=5"), newNode("t4-0", "t4", "nvidia.com/gpu=4"))
	return objects{pods: pods, nodes: nodes, others: map[string]items[string]{
		kueuePath + "resourceflavors": inJSON("metadata: {name: a100}, spec: {nodeLabels: {node.kubernetes.io/instance-type: a100}}"),
		kueuePath + "workloads": inJSON(append(moreWorkloads,
			workload("job-sweep", 95, 8, refused("unused quota")), workload("job-huge", 40, 44, refused("quota")), workload("job-base", 200, 12, admitted))...),
		kueuePath + "localqueues":   inJSON("metadata: {namespace: ml, name: main}, spec: {clusterQueue: research}"),
		kueuePath + "clusterqueues": inJSON(quota("research", "nominalQuota: 8, borrowingLimit: 4"), quota("product", "nominalQuota: 8")),
	}}
}

func TestKueueIsShownWhereItMayBeRead(t *testing.T) {
	o := withKueue()
	s := serve(t, o)
	tables := output(t)
	testutil.WantShown(t, manual, tables)
	k := readJSON(t, "-accounts").Kueue
	testutil.WantEqual(t, k.Queues[0].Pending, quantities{"nvidia.com/gpu": 52})
	testutil.WantEqual(t, k.Accounts[0], report.Account{Queue: "research", User: "ml", Pool: "a100", Allocated: gpus(12), Pending: gpus(52)})
	testutil.WantEqual(t, readJSON(t, "-user-label", "user").Kueue.Accounts[0].User, "u-17")
	testutil.WantEqual(t, readJSON(t, "-project-label", "user").Kueue.Accounts[0].Project, "u-17")
	testutil.WantEqual(t, k.Flavors, []report.Flavor{{Name: "a100", Resource: "nvidia.com/gpu", Quota: 16, Reserved: 12, Unplaced: 1, HasNodes: true, Usable: 13, Outside: 2}})
	own := readJSON(t, "-n", "ml").Kueue
	testutil.WantEqual(t, []int{len(own.Quotas), len(own.Flavors), len(own.Stalled)}, []int{0, 0, 1})

	for resource, leftOut := range map[string]string{"workloads": "what waits in Kueue is left out", "clusterqueues": "Kueue's quotas are left out"} {
		o.forbidden = []string{resource}
		s.set(o)
		wantNote(t, "you may not list "+resource+", so "+leftOut)
		wantFailure(t, command.ExitFailed, resource+" is forbidden", "-kueue")
	}
	o.forbidden = []string{"resourceflavors"}
	s.set(o)
	without := wantNote(t, "you may not list resourceflavors, so quotas are not compared", "-kueue")
	testutil.WantEqual(t, []bool{strings.Contains(without, "GUARANTEED"), strings.Contains(without, "TAKEN OUTSIDE")}, []bool{true, false})
	s.set(withKueue("metadata: {namespace: ml, name: spoiled}, spec: {podSets: 3}"))
	wantNote(t, `"ml/spoiled" among the workloads cannot be read`)
	s.set(objects{others: map[string]items[string]{"kueue.x-k8s.io/v1beta1/workloads": {}}})
	wantNote(t, "this Kueue serves only [v1beta1]")

	s.set(objects{})
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	wantFailure(t, command.ExitFailed, "Kueue is not installed", "-kueue", "-watch", "1s")
}

func gpus(n float64) quantities { return quantities{"nvidia.com/gpu": n} }

func TestARoleForOneNamespaceShowsItsWorkloads(t *testing.T) {
	o := withKueue()
	o.forbidden = []string{"pods", "nodes", "resourcequotas", "workloads", "localqueues", "clusterqueues", "cohorts", "resourceflavors"}
	serve(t, o)
	for _, args := range [][]string{{"-json", "-n", "ml"}, {"-json", "-n", "ml", "-kueue"}} {
		status, stdout, stderr := execute(t.Context(), args...)
		var r printed
		if status != command.ExitOK || json.Unmarshal([]byte(stdout), &r) != nil || r.Kueue == nil {
			t.Fatalf("%q: status %d: %s%s", args, status, stderr, stdout)
		}
		testutil.WantEqual(t, r.Kueue.Queues[0].Waiting, map[string]int64{"exceeds_quota": 1, "quota_in_use": 1})
		testutil.WantEqual(t, r.Kueue.Stalled[0].Name, "job-base")
	}
}

func TestALabelThatKueueDoesNotCopy(t *testing.T) {
	o := withKueue()
	o.pods = items[corev1.Pod]{}
	s := serve(t, o)
	wantNote(t, "add it to integrations.labelKeysToCopy", "-user-label", "owner")

	o.others = withKueue("metadata: {namespace: ml, name: a}, spec: {podSets: [{count: 1, template: {metadata: {labels: {owner: u-3}}, spec: {overhead: {cpu: 1}}}}]}").others
	s.set(o)
	accounts := readJSON(t, "-user-label", "owner").Kueue.Accounts
	testutil.WantEqual(t, accounts[len(accounts)-1].User, "u-3")
}

func TestKueueIsExportedOnlyOnRequest(t *testing.T) {
	serve(t, withKueue())
	testutil.ClearEnv(t)
	without, with := startExport(t), startExport(t, "-kueue")
	with.await(`cluster_scheduler_resource_pending\{.*queue="research",.*scheduler="kueue"\} 52`)
	with.await(`cluster_kueue_flavor_resource_usable\{.*pool="a100",resource="nvidia.com/gpu",scheduler="kueue"\} 13`)
	without.await(`cluster_kube_watch_up\{.*resource="pods"\} 1`)
	without.wantNone(`scheduler="kueue"`)
	testutil.WantEqual(t, []int{without.stderr.count("add -kueue"), with.stderr.count("\n")}, []int{1, 0})
}

func TestKueuesPreemptionOfAJobCountsWithoutTheFlag(t *testing.T) {
	pod := newPod("ml", "low-0", "a100-0", "nvidia.com/gpu=1")
	pod.CreationTimestamp.Time = time.Now().Add(-time.Hour)
	pod.Labels, pod.Annotations = map[string]string{"kueue.x-k8s.io/podset": "main"}, map[string]string{"kueue.x-k8s.io/workload": "job-low"}
	o := withKueue(fmt.Sprintf(`metadata: {namespace: ml, name: job-low}, spec: {queueName: main},
		status: {conditions: [{type: Evicted, status: "True", reason: Preempted, lastTransitionTime: %q}]}`, time.Now().Format(time.RFC3339)))
	o.pods = these(pod)
	s := serve(t, o)
	testutil.ClearEnv(t)
	metrics := startExport(t)
	metrics.await(`cluster_scheduler_job_active\{.*queue="ml",state="running"\} 1`)

	o.pods = these[corev1.Pod]()
	s.set(o)
	metrics.await(`cluster_scheduler_job_ended_total\{.*queue="ml",state="preempted"\} 1`)
}

func TestAPendingWorkloadTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it measures memory, so -race adds only time")
	}
	const few, many = 2000, 8000                                                                   // the difference leaves out the series, which are the same
	if each := (many*readBacklog(t, many) - few*readBacklog(t, few)) / (many - few); each > 2300 { // with its name and message
		t.Errorf("a workload takes %.0f bytes", each)
	}
}
