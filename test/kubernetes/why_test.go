package kubernetes_test

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// wantWhy waits until the answer about a name has lines that match these patterns, in their order.
func (s *kueueScenario) wantWhy(token, name string, lines ...string) {
	s.t.Helper()
	pattern, output := regexp.MustCompile(`(?m)^`+strings.Join(lines, `\n(.*\n)*? *`)+`$`), ""
	eventually(s.t, func() error {
		p := start(s.t, s.command, []string{"KUBECONFIG=" + s.kubeconfig(s.address, token)}, "-why", name)
		status := p.wait()
		if output = p.output(); status != 0 || !pattern.MatchString(output) {
			return fmt.Errorf("-why %s has the status %d, and does not match %s:\n%s", name, status, pattern, output)
		}
		return nil
	})
	s.t.Logf("-why %s printed:\n%s", name, output)
}

const (
	ofJob      = `ml/job-[-\w]+ `
	waitsInUse = ofJob + `has been waiting in \w+.*, because other workloads hold the quota that it needs\.`
)

func (s *kueueScenario) explainQuota() {
	s.wantWhy(s.meter, "ml/waits", waitsInUse, "Quota +research holds 12 nvidia.com/gpu in a100, with a guarantee of 8 and a limit of 12",
		"research holds 4 nvidia.com/gpu in t4, with a guarantee of 4 and a limit of 4", `Held by +ml/job-base-\w+ holds 8 nvidia.com/gpu in research.*`)
	s.wantWhy(s.meter, "huge", ofJob+"has been waiting in research.*, and can never start as things are, because it asks for more than its ClusterQueue can give.*")
}

// explainBorrowing has a queue that cannot take back what another has borrowed.
func (s *kueueScenario) explainBorrowing() {
	s.createQueue("lender", "cohortName: shared,", "t4=4")
	s.createQueue("borrower", "cohortName: shared,", "t4=2")
	s.create(gpuJob("greedy", "borrower", "low", 1, 5))
	s.expect(figures{"resource.allocated queue=borrower": 5})
	s.create(gpuJob("entitled", "lender", "low", 1, 4))
	s.wantWhy(s.meter, "entitled", waitsInUse, "Quota +lender holds 0 nvidia.com/gpu in t4, with a guarantee of 4",
		"Borrowed +borrower holds 3 nvidia.com/gpu in t4 beyond its guarantee of 2", `Held by +ml/job-greedy-\w+ holds 5 nvidia.com/gpu in borrower.*`)
}

func (s *kueueScenario) explainPlacement() {
	s.wantWhy(s.meter, "sft", ofJob+"was admitted to nlp.*, but not all of its pods have found a node.", "Needs +8 nvidia.com/gpu on one node in h100",
		`Closest +h100-\d has 6 nvidia.com/gpu free`, `In the way +serving/chat holds 2 nvidia.com/gpu on h100-\d, outside Kueue`, `Closed to it +h100-2 \(cordoned\)`, "Scheduler says +0/.*")
	s.wantWhy(s.meter, "wide", ofJob+".*can never start as things are, because one of its pods asks for more than any node.*", `Largest node +h100-\d has 8 nvidia.com/gpu in all`)
}

// explainFragmentation leaves 6 GPUs on each of two nodes, and has a pod of 8 admitted. A stalled pod holds the others.
func (s *kueueScenario) explainFragmentation() {
	s.create(reserved(newNode("l40", 0, gpu+"=8")), reserved(newNode("l40", 1, gpu+"=8")))
	for _, node := range []string{"l40-0", "l40-1"} {
		pod := newPod("ml", "on-"+node, gpu+"=2", inPool("l40"))
		pod.Spec.NodeName = node
		s.create(pod)
		s.update(pod, "status", cannotPull)
	}
	s.createQueue("scattered", "", "t4=8")
	s.create(gpuJob("whole", "scattered", "low", 1, 8, inPool("l40")))
	s.wantWhy(s.meter, "whole", ofJob+"was admitted to scattered.*", "Free +12 nvidia.com/gpu on the 2 nodes that it may use, but fragmented: at most 6 on one node",
		`In the way +ml/on-l40-0 holds 2 nvidia.com/gpu on l40-0 \(stalled: image pull\), outside Kueue`)
	s.wantWhy(s.meter, "on-l40-1", "ml/on-l40-1 got its node.* and is starting, but an image cannot be pulled.")
}

func (s *kueueScenario) explainPreemption() {
	s.wantWhy(s.meter, "sft", waitsInUse, "Last stopped +Its last run was stopped.*, because Kueue preempted it for another workload.", `ml/job-urgent-sft-\w+ in nlp preempted it.`)
}

func (s *kueueScenario) explainToUser(token string) {
	s.wantWhy(token, "ml/next", waitsInUse, "Scheduler says +couldn't assign flavors.*", "Not known .*")
	s.wantWhy(token, "ml/sft", ofJob+"was admitted to nlp.*, but not all of its pods have found a node.", "Scheduler says +0/.*")
}

func cannotPull(pod *corev1.Pod) {
	waiting := &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: corev1.ContainerState{Waiting: waiting}}}
}
