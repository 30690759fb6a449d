package kubernetes_test

import (
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"
)

func (s *kueueScenario) object(kind, name, text string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	check(s.t, yaml.Unmarshal([]byte("{apiVersion: kueue.x-k8s.io/v1beta2, kind: "+kind+", "+text+"}"), &o.Object))
	o.SetName(name)
	if kind == "LocalQueue" || kind == "Workload" {
		o.SetNamespace("ml")
	}
	return o
}

func (s *kueueScenario) patch(object client.Object, text string) {
	check(s.t, s.admin.Patch(s.t.Context(), object, s.mergePatch(text)))
}

func (s *kueueScenario) mergePatch(text string) client.Patch {
	data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	check(s.t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// resourceGroups has CPU of one flavor, and GPUs of two with these quotas.
func resourceGroups(a100, t4 string) string {
	return fmt.Sprintf(`resourceGroups: [
		{coveredResources: [cpu], flavors: [{name: general, resources: [{name: cpu, nominalQuota: 100}]}]},
		{coveredResources: [%[1]s], flavors: [
			{name: a100, resources: [{name: %[1]s, nominalQuota: %[2]s}]}, {name: t4, resources: [{name: %[1]s, nominalQuota: %[3]s}]}]}]`, gpu, a100, t4)
}

func (s *kueueScenario) createQueues() {
	for _, flavor := range []string{"general", "a100", "t4"} {
		s.create(s.object("ResourceFlavor", flavor, ""))
	}
	budget := s.object("AdmissionCheck", "budget", "spec: {controllerName: example.com/budget}")
	s.create(
		budget, s.object("WorkloadPriorityClass", "low", "value: 1"), s.object("WorkloadPriorityClass", "high", "value: 100"),
		s.object("Cohort", "labs", "spec: {parentName: all}"),
	)
	check(s.t, s.admin.Status().Patch(s.t.Context(), budget, s.mergePatch(
		`status: {conditions: [{type: Active, status: "True", reason: Active, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)))
	for name, spec := range map[string]string{
		"research": "cohortName: labs, preemption: {withinClusterQueue: LowerPriority}, " + resourceGroups("8, borrowingLimit: 4", "4, borrowingLimit: 0"),
		"product":  "cohortName: all, preemption: {reclaimWithinCohort: Any}, " + resourceGroups("8", "0"),
		"checked":  "admissionChecksStrategy: {admissionChecks: [{name: budget}]}, " + resourceGroups("0", "8"),
		"stopped":  "stopPolicy: Hold, " + resourceGroups("0", "8"),
	} {
		s.create(s.object("ClusterQueue", name, "spec: {namespaceSelector: {}, "+spec+"}"), s.object("LocalQueue", name, "spec: {clusterQueue: "+name+"}"))
	}
	s.settle(figures{
		"parent.resource.guaranteed queue=cohort/labs": 12, "parent.resource.guaranteed queue=cohort/all": 20,
		"resource.limit queue=research": 16, "resource.limit queue=product": 0, "resource.limit queue=checked": 8,
	})
}

// submit creates a job whose pods have a core and two GPUs each.
func (s *kueueScenario) submit(name, queue, priority string, gpus int32) {
	s.create(newKueueJob(name, queue, priority, gpus/2, newPod("", "", "cpu=1 "+gpu+"=2")))
}

const queueLabel = "kueue.x-k8s.io/queue-name"

func newKueueJob(name, queue, priority string, pods int32, template *corev1.Pod) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, Labels: map[string]string{queueLabel: queue, "kueue.x-k8s.io/priority-class": priority}},
		Spec:       batchv1.JobSpec{Parallelism: &pods, Completions: &pods, Template: corev1.PodTemplateSpec{Spec: template.Spec}},
	}
}

func (s *kueueScenario) workloadOf(job string) *unstructured.Unstructured {
	var all kueueapi.WorkloadList
	check(s.t, s.admin.List(s.t.Context(), &all))
	for _, w := range all.Items {
		if len(w.OwnerReferences) > 0 && w.OwnerReferences[0].Name == job {
			return s.object("Workload", w.Name, "")
		}
	}
	s.t.Fatalf("the job %s has no workload", job)
	return nil
}

// wantKueueToHaveWritten waits until some workload has a condition with a reason, or lacks
// the condition if the reason is empty. So a case is known to be the one that it is meant to be.
func (s *kueueScenario) wantKueueToHaveWritten(kind, reason string) {
	s.t.Helper()
	eventually(s.t, func() error {
		var all kueueapi.WorkloadList
		check(s.t, s.admin.List(s.t.Context(), &all))
		for _, w := range all.Items {
			if c := meta.FindStatusCondition(w.Status.Conditions, kind); c == nil && reason == "" || c != nil && c.Reason == reason {
				return nil
			}
		}
		return fmt.Errorf("no workload has the condition %s with the reason %q", kind, reason)
	})
}

// linger makes a wait long enough to tell a right sum from a wrong one.
func (s *kueueScenario) linger(queue string) {
	eventually(s.t, func() error {
		if waited := s.hosts[0].jobs.Snapshot().Queues[queue].OldestWait; waited < 8*time.Second {
			return fmt.Errorf("the oldest wait in %s is %v", queue, waited)
		}
		return nil
	})
}

func (s *kueueScenario) borrow() {
	for i, job := range []struct {
		name string
		gpus int32
	}{{"base", 8}, {"borrows", 4}, {"spills", 4}} {
		s.submit(job.name, "research", "low", job.gpus)
		s.settle(figures{"job.active state=admitted": float64(i + 1)})
	}
	s.submit("huge", "research", "low", 64)
	s.submit("waits", "research", "low", 4)
	s.settle(figures{
		"account.resource.allocated user=ml priority=low pool=a100": 12, "account.resource.allocated pool=t4": 4, "account.cpu.allocated pool=general": 8,
		"job.waiting reason=quota_in_use": 1, "job.waiting reason=exceeds_quota": 1, "resource.pending": 68, "parent.resource.allocated queue=cohort/all": 16,
	})
}

func (s *kueueScenario) misplace() {
	s.submit("lost", "late", "low", 2)
	s.submit("held", "stopped", "low", 2)
	s.settle(figures{"job.waiting queue= reason=queue_missing": 1, "job.waiting queue=stopped reason=queue_stopped": 1})
	s.create(s.object("LocalQueue", "late", "spec: {clusterQueue: stopped}"))
	s.settle(figures{"job.waiting queue=stopped reason=queue_stopped": 2})
}

func (s *kueueScenario) awaitCheck() {
	s.submit("audited", "checked", "low", 8)
	s.settle(figures{"job.active state=reserved": 1, "job.waiting reason=admission_check": 1, "resource.allocated queue=checked": 8})
	s.linger("checked")
	check(s.t, s.admin.Status().Patch(s.t.Context(), s.workloadOf("audited"), s.mergePatch(
		`status: {admissionChecks: [{name: budget, state: Ready, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)))
	s.settle(figures{"job.active queue=checked state=admitted": 1})
}

func (s *kueueScenario) preemptWithin() {
	s.submit("urgent", "research", "high", 4)
	s.settle(figures{"account.resource.allocated priority=high": 4, "job.requeues reason=preempted": 1, "job.waiting queue=research reason=quota_in_use": 2})
	for _, h := range s.hosts {
		if lost := h.collect().Sum("cluster.scheduler.run.resource.consumed scheduler=kueue state=pending"); lost < 4*8 {
			s.t.Errorf("%s: %v GPU-seconds are lost, of a job that held 4 for over 8 s", h.name, lost)
		}
	}
}

func (s *kueueScenario) reclaim() {
	s.submit("owner", "product", "low", 8)
	s.settle(figures{"resource.allocated queue=product": 8, "account.resource.allocated queue=research pool=a100": 8, "job.requeues reason=preempted": 1})
}

// finishPods lets n more of a job's pods succeed.
func (s *kueueScenario) finishPods(job string, n int) {
	var pods []*corev1.Pod
	eventually(s.t, func() error {
		pods = nil
		for _, pod := range s.pods("ml", "pending") {
			if strings.HasPrefix(pod.Name, job+"-") {
				pods = append(pods, pod)
			}
		}
		if len(pods) < n {
			return fmt.Errorf("the job %s has %d pods", job, len(pods))
		}
		return nil
	})
	for _, pod := range pods[:n] {
		s.update(pod, "status", succeeds)
	}
}

func (s *kueueScenario) finishSome() {
	s.finishPods("audited", 3)
	s.settle(figures{"resource.allocated queue=checked": 2, "job.ended": 0})
	s.finishPods("audited", 1)
	s.settle(figures{"resource.allocated queue=checked": 0, "job.ended state=succeeded": 1})
}

func (s *kueueScenario) deactivate() {
	s.patch(s.object("ClusterQueue", "research", ""), "spec: {"+resourceGroups("8, borrowingLimit: 0", "4, borrowingLimit: 0")+"}")
	s.settle(figures{"resource.limit queue=research": 12})
	s.patch(s.workloadOf("owner"), "spec: {active: false}")
	s.settle(figures{"job.active state=inactive": 1, "job.requeues reason=deactivated": 1, "resource.allocated queue=product": 0})
	s.wantWhy(s.meter, "owner", ofJob+"is not eligible for admission to product, because it was deactivated.")
	s.patch(s.workloadOf("owner"), "spec: {active: true}")
	s.settle(figures{"resource.allocated queue=product": 8})
}

func (s *kueueScenario) raiseQuota() {
	s.patch(s.object("ClusterQueue", "research", ""), "spec: {"+resourceGroups("32, borrowingLimit: 0", "4, borrowingLimit: 0")+"}")
	s.settle(figures{"resource.guaranteed queue=research": 36, "parent.resource.guaranteed queue=cohort/all": 44, "resource.pending queue=research": 64})
}

func (s *kueueScenario) drain() {
	s.patch(s.object("ClusterQueue", "product", ""), "spec: {stopPolicy: HoldAndDrain}")
	s.settle(figures{"job.active queue=product state=backoff": 1, "job.requeues reason=cluster_queue_stopped": 1})
	for _, queue := range []string{"product", "stopped"} {
		s.patch(s.object("ClusterQueue", queue, ""), "spec: {stopPolicy: None}")
	}
	s.settle(figures{"resource.allocated queue=product": 8, "resource.allocated queue=stopped": 4})
}

func (s *kueueScenario) empty() {
	check(s.t, s.admin.DeleteAllOf(s.t.Context(), &batchv1.Job{}, client.InNamespace("ml"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	s.settle(figures{"job.active": 0, "resource.allocated": 0, "resource.pending": 0, "job.ended state=deleted": 9, "job.ended": 10})
}
