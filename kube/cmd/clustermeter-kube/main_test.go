package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// asCommand is the variable with which the tests' program is the command.
const asCommand = "RUN_AS_CLUSTERMETER_KUBE"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	klog.SetLogger(klog.Logger{})
	m.Run()
}

func runTo(ctx context.Context, stdout, stderr io.Writer, args []string) int {
	return run(ctx, command.Console{Name: name, Stdout: stdout, Stderr: stderr}, name, args)
}

func execute(ctx context.Context, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = runTo(ctx, &out, &errs, args)
	return status, out.String(), errs.String()
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), args...)
	if status != command.ExitOK || stderr != "" {
		t.Fatalf("status %d: %s", status, stderr)
	}
	return stdout
}

func wantFailure(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	got, stdout, stderr := execute(t.Context(), args...)
	if got != status || stdout != "" || !strings.Contains(stderr, message) || strings.Count(stderr, "\n") != 1 {
		t.Errorf("%q: got status %d, %q and %q; want %d and one line with %q", args, got, stdout, stderr, status, message)
	}
}

func smallCluster() objects {
	waiting := func(name string, minutes time.Duration, requests, message string) corev1.Pod {
		pod := newPod("ml", name, "", requests)
		pod.CreationTimestamp.Time = time.Now().Add(-minutes * time.Minute)
		pod.Labels = map[string]string{"team": "vision"}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: message}}
		return pod
	}
	const large, noRoom, gpuNode = "cpu=64 nvidia.com/gpu=8", "2 Insufficient nvidia.com/gpu.", "cpu=96 memory=384Gi nvidia.com/gpu=8"
	gated, done, cordoned := newPod("ml", "gated", "", large), newPod("ci", "done", "m", "cpu=1"), newNode("c", "a100", gpuNode)
	gated.Spec.SchedulingGates, done.Status.Phase, cordoned.Spec.Unschedulable = []corev1.PodSchedulingGate{{Name: "quota"}}, corev1.PodSucceeded, true
	stalled := newPod("ml", "train-3", "b", "cpu=48 memory=192Gi nvidia.com/gpu=6")
	stalled.Labels, stalled.Spec.PriorityClassName = map[string]string{"user": "u-17"}, "low"
	stalled.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
	reserved := newNode("a", "a100", gpuNode)
	reserved.Spec.Taints = []corev1.Taint{{Key: "nvidia.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}}
	return objects{
		pods: these(
			waiting("train-7", 25, large, noRoom), waiting("train-8", 20, large, noRoom), waiting("notebook", 12, "cpu=1", "3 node(s) didn't match Pod's node affinity/selector."), gated, done,
			newPod("ml", "d", "a", "cpu=40 memory=160Gi nvidia.com/gpu=5"), stalled,
			newPod("api", "a", "m", "cpu=2500m memory=1536Mi"),
		),
		nodes:  these(reserved, newNode("b", "a100", gpuNode), cordoned, newNode("m", "general", "cpu=16 memory=64Gi")),
		quotas: these(corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "api", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list("cpu=10")}}),
	}
}

const manual = "docs/kubernetes.md"

// only returns the tables that begin with these headings.
func only(tables string, headings ...string) string {
	var kept []string
	for table := range strings.SplitSeq(strings.TrimSuffix(tables, "\n"), "\n\n") {
		if slices.ContainsFunc(headings, func(h string) bool { return strings.HasPrefix(table, h) }) {
			kept = append(kept, table+"\n")
		}
	}
	return strings.Join(kept, "\n")
}

func TestTheTablesAreThoseOfTheManual(t *testing.T) {
	serve(t, smallCluster())
	tables := output(t)
	testutil.WantShown(t, manual, tables)
	if lines := strings.Split(tables, "\n"); len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 120 }) {
		t.Error("the tables do not fit a screen")
	}
	testutil.WantShown(t, manual, only(output(t, "-fit", "cpu=8,memory=64Gi,nvidia.com/gpu=1"), "SHAPE"))
	testutil.WantShown(t, manual, only(output(t, "-user-label", "user", "-n", "ml"), "USER"))
	testutil.WantEqual(t, strings.Fields(only(output(t, "-jobs", "-top", "1"), "POD"))[5:], []string{"ml/train-3", "ml", "running:", "image_pull", "nvidia.com/gpu=6", "b"})
}

// printed is what -json prints.
type printed struct {
	report.Report
	Kueue *report.Report
}

type quantities = report.Amounts

const cpu = "cpu"

func readJSON(t *testing.T, args ...string) (r printed) {
	t.Helper()
	testutil.WantEqual(t, json.Unmarshal([]byte(output(t, append(args, "-json")...)), &r), nil)
	return r
}

func TestJSON(t *testing.T) {
	serve(t, objects{})
	testutil.WantEqual(t, output(t, "-json"), "{\n  \"queues\": [],\n  \"pools\": []\n}\n")

	serve(t, objects{
		pods:   these(newPod("ml", "a", "n", "cpu=500m memory=1Ki")),
		nodes:  these(newNode("n", "p", "cpu=2")),
		quotas: these(corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list("cpu=0")}}),
	})
	testutil.WantEqual(t, strings.Join(strings.Fields(output(t, "-json")), ""), `{"queues":[{"name":"ml",`+
		`"jobs":{"gated":0,"pending":0,"running":1,"starting":0,"terminating":0},"waiting":{},"oldestWaitSeconds":0,`+
		`"pending":{},"allocated":{"cpu":0.5,"memory":1024},"guaranteed":{},"limit":{"cpu":0}}],"pools":[{"name":"p","nodes":1,`+
		`"capacity":{"cpu":2},"free":{"cpu":1.5},"largestFree":{"cpu":1.5},"unschedulableNodes":0,"unschedulableCapacity":{}}]}`)
}

func TestLabels(t *testing.T) {
	serve(t, smallCluster())
	r := readJSON(t, "-queue-label", "team", "-pool-label", "")
	testutil.WantEqual(t, []string{r.Queues[0].Name, r.Queues[1].Name, r.Queues[2].Name}, []string{"api", "ml", "vision"})
	testutil.WantEqual(t, r.Queues[2].Waiting, map[string]int64{"insufficient_resources": 2, "node_affinity": 1})
	testutil.WantEqual(t, []int64{int64(len(r.Pools)), r.Pools[0].Nodes}, []int64{1, 3})
}

func TestProjectLabel(t *testing.T) {
	pod := newPod("ml", "a", "n", "cpu=1")
	pod.Labels = map[string]string{"team": "vision"}
	serve(t, objects{pods: these(pod), others: map[string]items[string]{
		kueuePath + "workloads": inJSON(`metadata: {namespace: ml, name: w, labels: {team: speech}},
			spec: {queueName: main, podSets: [{name: main, count: 1, template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]}`),
	}})
	r := readJSON(t, "-project-label", "team")
	testutil.WantEqual(t, []string{r.Accounts[0].Project, r.Kueue.Accounts[0].Project}, []string{"vision", "speech"})
	testutil.WantEqual(t, strings.Contains(output(t, "-project-label", "team"), "PROJECT"), true)
}

func TestNodeSelector(t *testing.T) {
	serve(t, objects{nodes: these(newNode("a", "real", "cpu=8"), newNode("b", "virtual", "cpu=10000"))})
	pools := readJSON(t, "-node-selector", corev1.LabelInstanceTypeStable+"!=virtual").Pools
	testutil.WantEqual(t, []float64{float64(len(pools)), pools[0].Capacity[cpu]}, []float64{1, 8})
}

func TestVirtualNodesAreLeftOutUnlessSelected(t *testing.T) {
	virtual := newNode("b", "p", "cpu=10000")
	virtual.Labels["type"] = "virtual-kubelet"
	serve(t, objects{nodes: these(newNode("a", "p", "cpu=8"), virtual)})
	testutil.WantEqual(t, readJSON(t).Pools[0].Capacity[cpu], 8)
	testutil.WantEqual(t, readJSON(t, "-node-selector=").Pools[0].Capacity[cpu], 10008)
}

func TestAPodLevelResizeCountsTheLargerSize(t *testing.T) {
	pod := newPod("ml", "a", "n", "")
	pod.Spec.Resources, pod.Status.Resources = &corev1.ResourceRequirements{Requests: list("cpu=2")}, &corev1.ResourceRequirements{Requests: list("cpu=8")}
	serve(t, objects{pods: these(pod)})
	testutil.WantEqual(t, readJSON(t).Queues[0].Allocated[cpu], 8)
}

func TestEveryPageIsReadAndEveryQueueShown(t *testing.T) {
	const n = 10*pageSize + 1
	serve(t, objects{pods: items[corev1.Pod]{n, func(i int) corev1.Pod { return newPod(fmt.Sprint("ns-", i), "a", "", "cpu=1") }}})
	r := readJSON(t)
	testutil.WantEqual(t, len(r.Queues), n)
	testutil.WantEqual(t, r.Queues[n-1].Waiting, map[string]int64{"unspecified": 1})
}

func TestAServersTextStaysText(t *testing.T) {
	s := serve(t, objects{pods: these(newPod("a\x1b[2J\tb", "a", "", ""))})
	if tables := output(t); !strings.Contains(tables, `a\x1b[2J\tb `) {
		t.Errorf("the tables are %q", tables)
	}
	s.set(objects{refusal: apierrors.NewBadRequest("a\x1b[2J\nb")})
	wantFailure(t, command.ExitFailed, `a\x1b[2J\nb`)
}

func TestUsage(t *testing.T) {
	serve(t, objects{})
	for args, message := range map[string]string{
		"-verbose":                  "not defined: -verbose",
		"-skip-daemonset":           "not defined: -skip-daemonset",
		"pods":                      `"pods" is not a flag`,
		"-watch 30":                 "invalid value",
		"-watch 0":                  "at least 100ms",
		"-watch 1s -json":           "does not go with -watch",
		"-timeout 0":                "-timeout must be",
		"-watch 1h -retention 1m":   "-retention must be",
		"-series-limit 0":           "-series-limit must be",
		"-queue-label team=a":       "-queue-label takes a label's key",
		"-user-label a=b":           "-user-label takes a label's key",
		"-project-label a=b":        "-project-label takes a label's key",
		"-n a,b":                    "-namespace takes the name of one namespace",
		"-l a=(":                    "invalid value",
		"-o yaml":                   "the only format is json",
		"-top -1":                   "-top must not be negative",
		"-watch 1s -leader-elect":   "there is no -leader-elect; run one replica",
		"-watch 1s -lease=a":        "there is no -lease",
		"-watch 1s -retention 0":    "-retention must be",
		"--request-timeout soon":    "--request-timeout: ",
		"-node-selector a=(":        "invalid value",
		"-watch 1s -listen 9464":    "-listen takes a host and a port",
		"-watch 1s -queue a":        "do not go with -watch",
		"-watch 1s -fit cpu=1":      "needs a name",
		"-fit a:cpu=1 -fit a:cpu=2": `"a" is given twice`,
		"-fit cpu=8,cpu=1":          "cpu is given twice; write it as cpu=8,",
		"-fit gpu=4":                `"gpu" is not the name of a resource`,
		"-fit memory=64GB":          `"64GB" is not a quantity of memory`,
		"-fit cpu=-1":               "is not a quantity",
		"-fit cpu=0":                "it asks for nothing",
		"-fit cpu:8":                "is not a resource with its quantity",
		"-fit :cpu=8":               "there is no name before the colon",
		"-pool-label a/b/c":         "-pool-label takes a label's key",
	} {
		wantFailure(t, command.ExitUsage, message, strings.Fields(args)...)
	}
	for flag, want := range map[string]string{"-h": "-queue-label label", "--help": "kubectl clustermeter", "-version": "clustermeter-kube "} {
		if got := output(t, flag); !strings.Contains(got, want) {
			t.Errorf("%s printed %q", flag, got)
		}
	}
}

func TestKubeconfig(t *testing.T) {
	text := kubeconfig(serve(t, smallCluster()).URL)
	want := len(readJSON(t).Queues)
	saved := configure(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	testutil.WantEqual(t, len(readJSON(t).Queues), want)

	configure(t, strings.Replace(text, "current-context: test\n", "", 1))
	wantFailure(t, command.ExitUsage, "no cluster is configured in")
	testutil.WantEqual(t, len(readJSON(t, "-context", "test").Queues), want)
	wantFailure(t, command.ExitUsage, `context "other" does not exist`, "-context", "other")

	configure(t, "clusters: [")
	wantFailure(t, command.ExitUsage, "error loading config file")
	testutil.WantEqual(t, len(readJSON(t, "-kubeconfig", saved).Queues), want)
	wantFailure(t, command.ExitUsage, saved+".absent", "-kubeconfig", saved+".absent")
}

func TestAClusterThatCannotBeRead(t *testing.T) {
	s := serve(t, objects{refusal: apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("not for you"))})
	wantFailure(t, command.ExitFailed, "pods is forbidden: not for you; grant list and watch")
	s.set(objects{refusal: apierrors.NewUnauthorized("Unauthorized")})
	wantFailure(t, command.ExitFailed, "does not accept the kubeconfig's credentials")
	s.Close()
	wantFailure(t, command.ExitFailed, "at "+s.Listener.Addr().String()+": dial tcp")

	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	configure(t, kubeconfig(silent.URL))
	wantFailure(t, command.ExitFailed, "no answer within -timeout", "-timeout", "50ms")
}
