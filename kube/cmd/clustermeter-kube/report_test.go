package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func namesOf(jobs []report.Job) (names []string) {
	for _, j := range jobs {
		names = append(names, j.Name)
	}
	return names
}

func TestPodsThatAreLeftOutStillUseTheirNodes(t *testing.T) {
	daemon, labelled := newPod("ml", "daemon", "n", "cpu=1"), newPod("ml", "labelled", "n", "cpu=2")
	daemon.OwnerReferences, labelled.Labels = []metav1.OwnerReference{{Kind: "DaemonSet"}}, map[string]string{"team": "a", "tier": "b"}
	serve(t, objects{pods: these(daemon, labelled, newPod("web", "a", "n", "cpu=4")), nodes: these(newNode("n", "p", "cpu=8"))})
	for args, want := range map[string]float64{
		"-A": 7, "-n ml": 3, "--namespace=web": 4, "-l team=a,tier": 2, "--selector !team": 5, "-skip-daemonsets": 6, "-n absent": 0, "-queue web": 4,
	} {
		r, allocated := readJSON(t, strings.Fields(args)...), 0.0
		for _, q := range r.Queues {
			allocated += q.Allocated[cpu]
		}
		testutil.WantEqual(t, [2]float64{allocated, r.Pools[0].Free[cpu]}, [2]float64{want, 1})
	}
	for _, args := range []string{"-o json", "--output=json", "-ojson"} {
		testutil.WantEqual(t, output(t, strings.Fields(args)...), output(t, "-json"))
	}
}

func TestTheOldestAndTheLargestStalledAreNamed(t *testing.T) {
	serve(t, objects{pods: items[corev1.Pod]{20, func(i int) corev1.Pod {
		pod := newPod([]string{"even", "odd"}[i%2], fmt.Sprint(i), "", fmt.Sprintf("cpu=%d nvidia.com/gpu=%d", 20-i, i))
		pod.CreationTimestamp.Time = time.Now().Add(-time.Duration(i) * time.Hour)
		if i >= 10 {
			pod.Spec.NodeName = "n"
		}
		return pod
	}}})
	r := readJSON(t, "-top", "3")
	testutil.WantEqual(t, [][]string{namesOf(r.Oldest), namesOf(r.Stalled)}, [][]string{{"9", "8", "7"}, {"19", "18", "17"}})
	testutil.WantEqual(t, r.Stalled[0], report.Job{
		ID: r.Stalled[0].ID, Namespace: "odd", Name: "19", Queue: "odd", State: "starting", Reason: "slow_start", Resources: quantities{cpu: 1, "nvidia.com/gpu": 19}, Nodes: []string{"n"},
	})
	r = readJSON(t, "-top", "2", "-queue", "even")
	testutil.WantEqual(t, [][]string{namesOf(r.Oldest), namesOf(r.Stalled)}, [][]string{{"8", "6"}, {"18", "16"}})
}

// wantNote requires one line on stderr, and returns what was printed.
func wantNote(t *testing.T, note string, args ...string) string {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), args...)
	if status != command.ExitOK || !strings.Contains(stderr, note) || strings.Count(stderr, "\n") != 1 {
		t.Errorf("%q: got status %d and %q; want one line with %q", args, status, stderr, note)
	}
	return stdout
}

func TestWhatMatchesNothingIsPointedOut(t *testing.T) {
	serve(t, smallCluster())
	wantNote(t, "no pod has the label taem, so the queues are namespaces", "-queue-label", "taem")
	wantNote(t, "no pod has the label owner", "-user-label", "owner")
	wantNote(t, "no node has the label pool", "-pool-label", "pool")
	wantNote(t, "no node has any nvidia.com/gpus", "-fit", "nvidia.com/gpus=1")
	if text := wantNote(t, "no queue named vision", "-queue", "vision", "-json"); !strings.Contains(text, `"notes"`) {
		t.Errorf("the JSON lacks the note: %s", text)
	}
}

func TestWhatMayNotBeReadIsLeftOut(t *testing.T) {
	o := smallCluster()
	s := serve(t, o)
	forbid := func(paths ...string) {
		o.forbidden = paths
		s.set(o)
	}
	wantTables := func(tables, shown, leftOut string) {
		t.Helper()
		if !strings.Contains(tables, shown) || strings.Contains(tables, leftOut) {
			t.Errorf("want %q and not %q in:\n%s", shown, leftOut, tables)
		}
	}
	forbid("nodes")
	wantTables(wantNote(t, "you may not list nodes, so the pools are left out"), "ml/train-7", "POOL")
	forbid("resourcequotas")
	wantTables(wantNote(t, "the limits of queues are left out"), "POOL", "LIMIT")

	forbid("pods", "resourcequotas", "namespaces/default/pods")
	wantFailure(t, command.ExitFailed, "pods is forbidden")
	wantTables(wantNote(t, "so this is only the namespace ml", "-n", "ml"), "ml/train-7", "POOL")
	configure(t, strings.Replace(kubeconfig(s.URL), "context: {", "context: {namespace: api, ", 1))
	wantTables(wantNote(t, "so this is only the namespace api"), "2.5    10", "ml")
	status, _, stderr := execute(t.Context(), "-fit", "cpu=1")
	testutil.WantEqual(t, status == command.ExitFailed && strings.Contains(stderr, "-fit needs the nodes"), true)

	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	wantFailure(t, command.ExitFailed, "pods is forbidden", "-watch", "1s")
}

func TestDevicesAreReadWhereTheClusterHasThem(t *testing.T) {
	pod := newPod("ml", "a", "n", "")
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: new("c")}}
	o := objects{pods: these(pod), nodes: these(newNode("n", "p", "")), others: map[string]items[string]{
		"resource.k8s.io/v1/resourceslices": inJSON(`metadata: {name: s}, spec: {driver: gpu.example.com, nodeName: "n", devices: [{name: a}, {name: b}, {name: c}]}`),
		"resource.k8s.io/v1/resourceclaims": inJSON("metadata: {namespace: ml, name: c}, status: {allocation: {devices: {results: [{driver: gpu.example.com, device: a}]}}}"),
	}}
	s := serve(t, o)
	r := readJSON(t, "-fit", "gpu.example.com=2")
	testutil.WantEqual(t, []quantities{r.Queues[0].Allocated, r.Pools[0].Free}, []quantities{{"gpu.example.com": 1}, {"gpu.example.com": 2}})
	testutil.WantEqual(t, r.Fits, []report.Fit{{Shape: "gpu.example.com=2", Pool: "p", Jobs: 1, Taints: []string{}}})

	o.forbidden = []string{"resourceclaims"}
	s.set(o)
	wantNote(t, "you may not list resourceclaims")
	s.set(objects{others: map[string]items[string]{"resource.k8s.io/v1beta1/resourceslices": {}}})
	wantNote(t, "resource.k8s.io is served only as [v1beta1]")
}
