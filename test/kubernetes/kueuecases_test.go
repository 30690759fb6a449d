package kubernetes_test

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// In these steps Kueue's own counts differ from ours, by design. Each case has a ClusterQueue of
// its own, so that a step waits for several cases at once.

// createQueue takes the nominal quota of GPUs for each flavor, as "FLAVOR=N".
func (s *kueueScenario) createQueue(name, spec string, quotas ...string) {
	var flavors string
	for _, quota := range quotas {
		flavor, n, _ := strings.Cut(quota, "=")
		flavors += fmt.Sprintf("{name: %s, resources: [{name: %s, nominalQuota: %s}]},", flavor, gpu, n)
	}
	s.create(
		s.object("ClusterQueue", name, fmt.Sprintf("spec: {namespaceSelector: {}, %s resourceGroups: [{coveredResources: [%s], flavors: [%s]}]}", spec, gpu, flavors)),
		s.object("LocalQueue", name, "spec: {clusterQueue: "+name+"}"),
	)
}

func gpuJob(name, queue, priority string, pods, gpusEach int32, changes ...change) *batchv1.Job {
	job := newKueueJob(name, queue, priority, pods, newPod("", "", fmt.Sprint(gpu, "=", gpusEach), changes...))
	job.Spec.Completions = new(int32(100))
	return job
}

func (s *kueueScenario) createOddCases() {
	s.createQueue("equal", "", "t4=4")
	s.createQueue("strict", "queueingStrategy: StrictFIFO,", "t4=4")
	for _, queue := range []string{"elastic", "serving", "claims", "orphans"} {
		s.createQueue(queue, "", "t4=8")
	}
	elastic := gpuJob("elastic", "elastic", "low", 8, 1)
	elastic.Annotations = map[string]string{"kueue.x-k8s.io/elastic-job": "true"}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "chat"}}, Spec: newPod("", "", gpu+"=4").Spec}
	template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	serving := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "chat", Labels: map[string]string{queueLabel: "serving"}},
		Spec:       appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
	orphan := gpuJob("orphan", "orphans", "low", 1, 1)
	s.create(elastic, serving, orphan, gpuJob("first", "equal", "low", 1, 4), gpuJob("head", "strict", "high", 2, 4),
		gpuJob("claims", "claims", "low", 1, 1, func(pod *corev1.Pod) {
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("shared")}}
		}))
	s.expect(figures{
		"resource.allocated queue=elastic": 8, "resource.allocated queue=serving": 4, "resource.allocated queue=equal": 4, "resource.allocated queue=orphans": 1,
		"job.waiting queue=claims reason=invalid_request": 1, "job.waiting queue=strict reason=exceeds_quota": 1,
	})

	for i := range 5 {
		s.create(gpuJob(fmt.Sprint("equal-", i), "equal", "low", 1, 4))
	}
	s.create(gpuJob("small", "strict", "low", 1, 1))
	s.patch(elastic, "spec: {parallelism: 9}")
	s.patch(serving, "spec: {replicas: 0}")
	s.patch(s.workloadOf("orphan"), "metadata: {finalizers: [kueue.x-k8s.io/resource-in-use, example.com/keep]}")
	check(s.t, s.admin.Delete(s.t.Context(), orphan, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	s.expect(figures{
		"job.waiting queue=equal reason=quota_in_use": 5, "job.waiting queue=strict reason=behind_head": 1,
		"resource.allocated queue=elastic": 8, "resource.pending queue=elastic": 1,
		"job.active queue=serving state=on_hold": 1, "resource.pending queue=serving": 0, "resource.allocated queue=serving": 0,
		"job.ended queue=orphans state=deleted": 1,
	})
	s.wantWhy(s.meter, "small", ofJob+".*, because its queue admits strictly in order.*", `Behind +ml/job-head-\w+ .*can never start.*`)
	s.wantKueueToHaveWritten("Finished", "OwnerNotFound")
	s.wantKueueToHaveWritten("QuotaReserved", "")

	s.patch(serving, "spec: {replicas: 1}")
	s.patch(s.object("ClusterQueue", "elastic", ""), fmt.Sprintf("spec: {resourceGroups: [{coveredResources: [%[1]s], flavors: [{name: t4, resources: [{name: %[1]s, nominalQuota: 9}]}]}]}", gpu))
	s.expect(figures{
		"resource.allocated queue=serving": 4, "resource.allocated queue=elastic": 9, "job.active queue=elastic": 1, "job.terminations queue=elastic reason=replaced": 1,
	})
}

// placePods has a flavor whose nodes have 16 GPUs, of which 14 are left for a quota of 16.
func (s *kueueScenario) placePods() {
	const flavor = "kueue.flavor.resource."
	cordoned := reserved(newNode("h100", 2, gpu+"=8"))
	cordoned.Spec.Unschedulable = true
	s.create(reserved(newNode("h100", 0, gpu+"=8")), reserved(newNode("h100", 1, gpu+"=8")), cordoned, newPod("serving", "chat", gpu+"=2", inPool("h100")))
	for _, pool := range []string{"h100", "l4"} {
		s.create(s.object("ResourceFlavor", pool, fmt.Sprintf("spec: {nodeLabels: {%s: %s}}", poolLabel, pool)))
	}
	s.createQueue("nlp", "preemption: {withinClusterQueue: LowerPriority},", "h100=16", "l4=0")
	s.run("serving", 1)
	s.create(gpuJob("sft", "nlp", "low", 2, 8, inPool("h100")))
	s.expect(figures{"job.stalled queue=nlp reason=unplaced": 1, "resource.stalled queue=nlp": 16})
	running := s.run("ml", 1)[0]

	s.create(gpuJob("wide", "nlp", "low", 1, 16, inPool("h100")), gpuJob("next", "nlp", "low", 1, 4, inPool("h100")), gpuJob("any", "nlp", "low", 1, 1))
	s.expect(figures{
		flavor + "quota pool=h100": 16, flavor + "usable pool=h100": 16, flavor + "unusable pool=h100": 8,
		flavor + "outside pool=h100": 2, flavor + "reserved pool=h100": 16, flavor + "unplaced pool=h100": 8,
		"job.waiting queue=nlp reason=too_large": 1, "job.waiting queue=nlp reason=quota_in_use": 2,
		"account.resource.pending queue=nlp pool=h100": 20, "account.resource.pending queue=nlp pool=": 1,
	})
	s.wantLines(s.meter, nil, `h100 +nvidia.com/gpu +16 +16 +2 +16 +8 +8`, `workload ml/job-sft-\w+ +nlp +stalled +unplaced +nvidia.com/gpu=16`)
	s.explainPlacement()
	s.showWithLesserRoles()

	const preempted = "scheduler.job.terminations scheduler= state=preempted reason=preemption_by_kueue"
	before := s.hosts[0].collect().Sum("cluster." + preempted)
	s.create(gpuJob("urgent-sft", "nlp", "high", 1, 4, inPool("h100")))
	s.expect(figures{"job.requeues queue=nlp reason=preempted": 1, "resource.allocated queue=nlp": 9, preempted: before + 1})
	s.explainPreemption()
	s.remove(running)
	s.expect(figures{preempted: before + 2})
}

func (s *kueueScenario) showWithLesserRoles() {
	const stalled = `workload ml/job-sft-\w+ +nlp +stalled +unplaced .*`
	role := shippedRole(s.t)
	role.Name = "without-flavors"
	kueueRule := &role.Rules[len(role.Rules)-1]
	kueueRule.Resources = []string{"workloads", "localqueues", "clusterqueues", "cohorts"}
	s.wantLines(s.account(role), []string{"-kueue"}, `.*you may not list resourceflavors.*`, stalled, `nlp +nvidia.com/gpu +16 +16 +16 .*`)

	user := metav1.ObjectMeta{Namespace: "ml", Name: "user"}
	s.create(&corev1.ServiceAccount{ObjectMeta: user},
		&rbacv1.Role{ObjectMeta: user, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "kueue.x-k8s.io"}, Resources: []string{"pods", "workloads", "localqueues"}, Verbs: []string{"list", "watch"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "ml", Name: user.Name}},
		})
	token := s.tokenOf(user, "/api/v1/namespaces/ml/pods")
	s.explainToUser(token)
	s.wantLines(token, []string{"-kueue", "-n", "ml", "-queue", "nlp", "-user-label", "owner"},
		stalled, `workload ml/job-next-\w+ +nlp +waits \w+ +quota_in_use .*`, `.*labelKeysToCopy.*`)
}

// turnOnFeatures starts Kueue again, with the features that change what it writes and are off by default.
func (s *kueueScenario) turnOnFeatures() {
	s.kueue.restart("ConcurrentAdmission: true, UnadmittedWorkloadsObservability: true, UnadmittedWorkloadsExplicitStatus: true")
	s.createQueue("variants", "concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}, preemption: {withinClusterQueue: LowerPriority},", "a100=0", "t4=4")
	s.create(gpuJob("parent", "variants", "low", 1, 4), gpuJob("equal-5", "equal", "low", 1, 4))
	s.expect(figures{"job.active queue=variants": 1, "job.active queue=variants state=admitted": 1, "resource.allocated queue=variants": 4, "resource.pending queue=variants": 0})
	s.create(gpuJob("urgent-parent", "variants", "high", 1, 4), gpuJob("equal-6", "equal", "low", 1, 4))
	s.wantKueueToHaveWritten("QuotaReserved", "WaitingForQuota")
	s.expect(figures{
		"job.active queue=variants": 2, "account.resource.allocated queue=variants priority=high": 4, "resource.allocated queue=variants": 4,
		"job.waiting queue=variants reason=quota_in_use": 1, "resource.pending queue=variants": 4, "job.requeues queue=variants": 1, "job.requeues queue=variants reason=preempted": 1,
		"job.waiting queue=equal reason=quota_in_use": 7, "job.waiting queue=claims reason=invalid_request": 1, "job.waiting reason=other": 0,
	})
}
