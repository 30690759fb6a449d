package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// fragmented has the Job nlp/sft, which Kueue has admitted and whose pod finds no node.
func fragmented() objects {
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-d)) }
	owned := func(pod corev1.Pod, kind, owner string) corev1.Pod {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: owner}}
		return pod
	}
	sft := owned(newPod("nlp", "sft-x7k2p", "", "nvidia.com/gpu=8"), "Job", "sft")
	sft.CreationTimestamp, sft.Spec.NodeSelector = ago(27*time.Minute), map[string]string{corev1.LabelInstanceTypeStable: "h100"}
	sft.Labels, sft.Annotations = map[string]string{"kueue.x-k8s.io/podset": "main"}, map[string]string{"kueue.x-k8s.io/workload": "job-sft-4f2a1"}
	sft.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/4 nodes are available: 2 Insufficient nvidia.com/gpu, 1 node(s) were unschedulable.",
	}}
	failed := newPod("nlp", "eval", "h100-0", "nvidia.com/gpu=1")
	failed.Status.Phase = corev1.PodFailed
	failed.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: ago(3 * time.Hour)},
	}}}
	cordoned := newNode("h100-1", "h100", "nvidia.com/gpu=8")
	cordoned.Spec.Unschedulable = true
	admittedAt := ago(27 * time.Minute).Format(time.RFC3339)
	return objects{
		pods: these(sft, failed, newPod("vision", "eval", "l4-0", "cpu=1"),
			owned(newPod("serving", "chat-5d9c-a", "h100-2", "nvidia.com/gpu=2"), "ReplicaSet", "chat-5d9c"),
			owned(newPod("serving", "chat-5d9c-b", "h100-0", "nvidia.com/gpu=4"), "ReplicaSet", "chat-5d9c")),
		nodes: these(newNode("h100-0", "h100", "nvidia.com/gpu=8"), cordoned, newNode("h100-2", "h100", "nvidia.com/gpu=8"), newNode("l4-0", "l4", "cpu=8 nvidia.com/gpu=8")),
		others: map[string]items[string]{
			kueuePath + "localqueues": inJSON(), kueuePath + "clusterqueues": inJSON(), kueuePath + "resourceflavors": inJSON(),
			kueuePath + "workloads": inJSON(fmt.Sprintf(`metadata: {namespace: nlp, name: job-sft-4f2a1, uid: w-1, ownerReferences: [{kind: Job, name: sft}]},
				status: {conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True", lastTransitionTime: %q}],
				admission: {clusterQueue: cq-nlp, podSetAssignments: [{name: main, count: 1, flavors: {nvidia.com/gpu: h100}, resourceUsage: {nvidia.com/gpu: 8}}]}},
				spec: {podSets: [{name: main, count: 1}]}`, admittedAt)),
		},
	}
}

// wantWhy takes patterns for whole lines of the answer, in their order.
func wantWhy(t *testing.T, args string, lines ...string) {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), strings.Fields(args)...)
	if status != command.ExitOK || !regexp.MustCompile(`^`+strings.Join(lines, `\n(.*\n)*? *`)+`\n`).MatchString(stdout) {
		t.Errorf("%s: status %d: %s%s\nwant %q", args, status, stderr, stdout, lines)
	}
}

func TestWhyAWorkloadHasNoNode(t *testing.T) {
	serve(t, fragmented())
	answer := output(t, "-why", "nlp/sft")
	testutil.WantShown(t, "docs/why.md", answer)
	for _, args := range []string{"-why sft", "-why sft -n nlp", "-why job-sft-4f2a1", "-why nlp/job-sft-4f2a1", "-why w-1"} {
		testutil.WantEqual(t, output(t, strings.Fields(args)...), answer)
	}
	wantWhy(t, "-why nlp/sft-x7k2p", "nlp/sft-x7k2p has been waiting for a node for 27m, because no node that it may use has room for it.", "Part of +nlp/job-sft-4f2a1 was admitted .*")
}

func TestWhyByTheNameOfAnOwnerOrOfAPodThatHasEnded(t *testing.T) {
	serve(t, fragmented())
	wantWhy(t, "-why serving/chat", "serving/chat-5d9c-. has been running.*", "Related +serving/chat-5d9c-. has been running.*")
	wantWhy(t, "-why nlp/eval", "nlp/eval failed 3h ago, because a container ran out of memory.", "Scheduler says +container main: OOMKilled, exit code 137")
}

func TestWhyForANameOfNoJobOrOfSeveral(t *testing.T) {
	serve(t, fragmented())
	for name, want := range map[string]string{
		"eval":       `"eval" is the name of several jobs.*\n  vision/eval has been running.*\n  nlp/eval failed`,
		"vision/sft": `no pod or workload has the name or the id "vision/sft"; these are similar\n  nlp/sft-x7k2p has been waiting`,
		"nothing":    `no pod or workload has the name or the id "nothing"; it may have ended`,
	} {
		if status, stdout, stderr := execute(t.Context(), "-why", name); status != command.ExitFailed || stdout != "" || !regexp.MustCompile(want).MatchString(stderr) {
			t.Errorf("%s: status %d: %s%s", name, status, stdout, stderr)
		}
	}
}

func TestWhyWithRightsToOneNamespace(t *testing.T) {
	o := fragmented()
	o.forbidden = []string{"pods", "nodes", "resourcequotas", "workloads", "localqueues", "clusterqueues", "cohorts", "resourceflavors"}
	serve(t, o)
	wantWhy(t, "-why nlp/sft", "nlp/job-sft-4f2a1 was admitted to cq-nlp 27m ago, but not all of its pods have found a node.", "Scheduler says +0/4 nodes .*", "Not known .*")
}

func TestWhyAWorkloadHasNoQuota(t *testing.T) {
	serve(t, withKueue())
	wantWhy(t, "-why job-sweep", "ml/job-sweep has been waiting in research for 1h35m, because other workloads hold the quota that it needs.",
		"Quota +research holds 12 nvidia.com/gpu in a100, with a guarantee of 8 and a limit of 12", "Held by +ml/job-base holds 12 .*")
	wantWhy(t, "-why job-huge", "ml/job-huge has been waiting in research for 40m, and can never start as things are, because it asks for more than its ClusterQueue can give.*")
}

func TestWhyAPodIsGatedOrStalledOrMatchesNoNode(t *testing.T) {
	serve(t, smallCluster())
	wantWhy(t, "-why gated", "ml/gated is held back in ml, because it has a scheduling gate.*")
	wantWhy(t, "-why train-3", "ml/train-3 has been running.*, but an image cannot be pulled.", "Holds +6 nvidia.com/gpu, 48 cpu, 192Gi memory on b")
	wantWhy(t, "-why train-8", "ml/train-8 .*", `Closest +b has 2 nvidia.com/gpu free`, `In the way +ml/train-3 holds 6 nvidia.com/gpu on b \(stalled: image pull\)`,
		`Closed to it +c \(cordoned\)`, `a \(untolerated taint\)`, "In line +ml has 3 pods waiting, and 1 for longer than this one.")
}
