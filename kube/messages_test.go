package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestAPodHasItsNameAndTheWordsOnItsState(t *testing.T) {
	const noRoom = "0/1 nodes are available: 1 Insufficient cpu. preemption: not eligible."
	waits := func(name, reason, message string) corev1.ContainerStatus {
		return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
	}
	writesItsLog := func(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].State.Terminated.Message = "password=secret" }
	keptByAProxy := func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: "proxy"})
	}
	stoppedBy := func(kind corev1.PodConditionType, reason, message string) step {
		return withCondition(corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: message})
	}
	for want, steps := range map[string][]step{
		"":     {unscheduled("Unschedulable", noRoom), bind("n"), begin},
		noRoom: {unscheduled("Unschedulable", noRoom)},
		"Scheduling is blocked due to non-empty scheduling gates": {gate},
		"container main: ContainerCreating":                       {bind("n"), status(waits("main", "ContainerCreating", ""))},
		`container log: Back-off pulling image "log"`:             {bind("n"), status(waits("main", "ContainerCreating", ""), waits("log", "ImagePullBackOff", `Back-off pulling image "log"`))},
		"container main: OOMKilled, exit code 1":                  {bind("n"), exit(corev1.PodRunning, "OOMKilled"), restarted, writesItsLog},
		"container main: Completed, exit code 0":                  {bind("n"), exit(corev1.PodRunning, "Completed"), keptByAProxy},
		"preempting to accommodate a higher priority pod":         {bind("n"), begin, stoppedBy(corev1.DisruptionTarget, "PreemptionByScheduler", "preempting to accommodate a higher priority pod"), terminate},
		"Preempted to accommodate a workload":                     {bind("n"), begin, stoppedBy("TerminationTarget", "WorkloadEvictedDueToPreempted", "Preempted to accommodate a workload"), terminate},
	} {
		run(t, func(t *testing.T, r *rig) {
			r.pods.Set(newPod("a", "cpu=1", steps...))
			r.pods.Handler.OnAdd(newPod("untrimmed", "cpu=1", steps...), false)
			jobs := r.Scheduler().Jobs(scheduler.Query{})
			testutil.WantEqual(t, []string{jobs[0].Name, jobs[0].Message, jobs[1].Message}, []string{"ml/a", want, want})
		})
	}
}

func TestANodeSaysWhyItIsNotSchedulable(t *testing.T) {
	cordoned, lost := newNode("n", ""), newNode("n", "")
	cordoned.Spec.Unschedulable, lost.Status.Conditions[0].Status = true, corev1.ConditionUnknown
	for want, node := range map[string]*corev1.Node{
		"": withTaint("reserved", newNode("n", "")), "cordoned": cordoned, "not_ready": lost, "no_pods": newNode("n", "pods=0"),
		"pressure": withTaint(corev1.TaintNodeDiskPressure, newNode("n", "")), "draining": withTaint("karpenter.sh/disrupted", newNode("n", "")),
		"control_plane": withTaint("node-role.kubernetes.io/control-plane", newNode("n", "")),
	} {
		run(t, func(t *testing.T, r *rig) {
			r.nodes.Set(node)
			testutil.WantEqual(t, r.Scheduler().Nodes(scheduler.NodeQuery{})[0].Reason, want)
		})
	}
}

func TestANodeHasTheTaintsThatKeepPodsOff(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		node := withTaint("a", withTaint("b", withTaint("c", newNode("n", ""))))
		node.Spec.Taints[1].Effect = corev1.TaintEffectPreferNoSchedule
		r.nodes.Set(node)
		testutil.WantEqual(t, r.Scheduler().Nodes(scheduler.NodeQuery{})[0].Taints, []string{"a=present:NoSchedule", "c=present:NoSchedule"})
	})
}

func TestAProjectFromALabel(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.pods.Set(newPod("a", "cpu=1", label("cost-centre", "42"), bind("n")), newPod("b", "cpu=2", bind("n")))
		r.WantAll(figures{"account.cpu.allocated": 3, "account.cpu.allocated project=42": 1})
	}, kube.WithProjectLabel("cost-centre"))
}
