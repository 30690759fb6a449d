package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

const kueuePath = "kueue.x-k8s.io/v1beta2/"

func withKueue(moreWorkloads ...string) objects {
	workload := func(name string, minutes time.Duration, gpus int, status string) string {
		return fmt.Sprintf(`metadata: {namespace: ml, name: %s, creationTimestamp: %q, labels: {user: u-17}}, status: {%s},
			spec: {queueName: main, podSets: [{count: %d, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}}]}`,
			name, time.Now().Add(-minutes*time.Minute).Format(time.RFC3339), status, gpus)
	}
	refused := func(quota string) string {
		return `conditions: [{type: QuotaReserved, status: "False", message: "insufficient ` + quota + ` for nvidia.com/gpu in flavor a100, and so on"}]`
	}
	const admitted = `conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}],
		admission: {clusterQueue: research, podSetAssignments: [{flavors: {nvidia.com/gpu: a100}, resourceUsage: {nvidia.com/gpu: 12}}]}`
	quota := func(name, quota string) string {
		return "metadata: {name: " + name + "}, spec: {cohortName: labs, resourceGroups: [{flavors: [{name: a100, resources: [{name: nvidia.com/gpu, " + quota + "}]}]}]}"
	}
	return objects{others: map[string]items[string]{
		kueuePath + "workloads": inJSON(append(moreWorkloads,
			workload("job-sweep", 95, 8, refused("unused quota")), workload("job-huge", 40, 44, refused("quota")), workload("job-base", 200, 12, admitted))...),
		kueuePath + "localqueues":   inJSON("metadata: {namespace: ml, name: main}, spec: {clusterQueue: research}"),
		kueuePath + "clusterqueues": inJSON(quota("research", "nominalQuota: 8, borrowingLimit: 4"), quota("product", "nominalQuota: 8")),
	}}
}

func TestKueueIsShownWhereItMayBeRead(t *testing.T) {
	o := withKueue()
	s := serve(t, o)
	testutil.WantShown(t, manual, output(t))
	k := readJSON(t, "-accounts").Kueue
	testutil.WantEqual(t, k.Queues[0].Pending, quantities{"nvidia.com/gpu": 52})
	testutil.WantEqual(t, k.Accounts[0], account{"research", "ml", "", "a100", quantities{"nvidia.com/gpu": 12}, quantities{}})
	testutil.WantEqual(t, readJSON(t, "-user-label", "user").Kueue.Accounts[0].User, "u-17")
	testutil.WantEqual(t, len(readJSON(t, "-n", "ml").Kueue.Quotas), 0)

	o.forbidden = []string{"clusterqueues"}
	s.set(o)
	wantNote(t, "you may not list clusterqueues, so what waits in Kueue is left out")
	wantFailure(t, command.ExitFailed, "clusterqueues is forbidden", "-kueue")
	s.set(withKueue("metadata: {namespace: ml, name: spoiled}, spec: {podSets: 3}"))
	wantNote(t, `"ml/spoiled" among the workloads cannot be read`)
	s.set(objects{others: map[string]items[string]{"kueue.x-k8s.io/v1beta1/workloads": {}}})
	wantNote(t, "this Kueue serves only [v1beta1]")

	s.set(objects{})
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	wantFailure(t, command.ExitFailed, "Kueue is not installed", "-kueue", "-watch", "1s")
}

func TestKueueIsExportedOnlyOnRequest(t *testing.T) {
	serve(t, withKueue())
	testutil.ClearEnv(t)
	without, with := startExport(t), startExport(t, "-kueue")
	with.await(`cluster_scheduler_resource_pending\{.*queue="research",.*scheduler="kueue"\} 52`)
	without.await(`cluster_kube_watch_up\{.*resource="pods"\} 1`)
	without.wantNone(`scheduler="kueue"`)
	testutil.WantEqual(t, []int{without.stderr.count("add -kueue"), with.stderr.count("\n")}, []int{1, 0})
}

func TestAPendingWorkloadTakesLittleMemory(t *testing.T) {
	const few, many = 2000, 8000 // the difference leaves out the series, which are the same
	if each := (many*readBacklog(t, many) - few*readBacklog(t, few)) / (many - few); each > 2000 {
		t.Errorf("a workload takes %.0f bytes", each)
	}
}
