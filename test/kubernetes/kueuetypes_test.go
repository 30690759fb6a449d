package kubernetes_test

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	cachetest "k8s.io/client-go/tools/cache/testing"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

func informerOf(t *testing.T, objects ...runtime.Object) kube.Informer {
	source := cachetest.NewFakeControllerSource()
	t.Cleanup(source.Shutdown)
	for _, object := range objects {
		source.Add(object)
	}
	informer := cache.NewSharedIndexInformer(source, objects[0], 0, nil)
	go informer.RunWithContext(t.Context())
	return informer
}

func typedWorkload(name, queue string, change func(*kueueapi.Workload), conditions ...metav1.Condition) runtime.Object {
	w := &kueueapi.Workload{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, CreationTimestamp: metav1.Now(), Labels: map[string]string{"user": name}},
		Spec: kueueapi.WorkloadSpec{
			QueueName: kueueapi.LocalQueueName(queue), PriorityClassRef: &kueueapi.PriorityClassRef{Name: "low"},
			PodSets: []kueueapi.PodSet{{Name: "main", Count: 4, Template: corev1.PodTemplateSpec{Spec: newPod("", "", gpu+"=2").Spec}}},
		},
		Status: kueueapi.WorkloadStatus{Conditions: conditions, ReclaimablePods: []kueueapi.ReclaimablePod{{Name: "main", Count: 2}}},
	}
	if change != nil {
		change(w)
	}
	return w
}

// Each field that package kueue reads by its name in JSON has a part in a figure here.
func TestKueuesOwnTypesAreRead(t *testing.T) {
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		holds := func(kind, reason string) metav1.Condition {
			return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.Now()}
		}
		admit := func(w *kueueapi.Workload) {
			w.Status.Admission = &kueueapi.Admission{ClusterQueue: "research", PodSetAssignments: []kueueapi.PodSetAssignment{{
				Name: "main", Count: new(int32(3)), ResourceUsage: list(gpu + "=6"), Flavors: map[corev1.ResourceName]kueueapi.ResourceFlavorReference{gpu: "a100"},
			}}}
		}
		quotas := []kueueapi.ResourceGroup{{Flavors: []kueueapi.FlavorQuotas{{
			Name: "a100", Resources: []kueueapi.ResourceQuota{{Name: gpu, NominalQuota: list("n=8")["n"], BorrowingLimit: new(list("n=2")["n"])}},
		}}}}
		local := func(name string, spec kueueapi.LocalQueueSpec) runtime.Object {
			return &kueueapi.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name}, Spec: spec}
		}
		reserved := holds(kueueapi.WorkloadQuotaReserved, "")
		w := testutil.Must(kueue.Watch(r.Registry, kueue.Informers{
			Workloads: informerOf(t,
				typedWorkload("template", "stopped", nil),
				typedWorkload("reported", "broken", func(w *kueueapi.Workload) {
					w.Status.ResourceRequests = []kueueapi.PodSetRequest{{Name: "main", Resources: list(gpu + "=7")}}
				}),
				typedWorkload("inactive", "stopped", func(w *kueueapi.Workload) { w.Spec.Active = new(false) }),
				typedWorkload("backoff", "stopped", func(w *kueueapi.Workload) {
					w.Status.RequeueState = &kueueapi.RequeueState{RequeueAt: new(metav1.Now())}
				},
					holds(kueueapi.WorkloadEvicted, kueueapi.WorkloadEvictedByPodsReadyTimeout)),
				typedWorkload("admitted", "", admit, reserved, holds(kueueapi.WorkloadAdmitted, "")),
				typedWorkload("done", "", admit, reserved, holds(kueueapi.WorkloadFinished, kueueapi.WorkloadFinishedReasonSucceeded)),
			),
			LocalQueues: informerOf(t,
				local("stopped", kueueapi.LocalQueueSpec{ClusterQueue: "research", StopPolicy: new(kueueapi.Hold)}),
				local("broken", kueueapi.LocalQueueSpec{ClusterQueue: "research"}),
			),
			ClusterQueues: informerOf(t, &kueueapi.ClusterQueue{
				ObjectMeta: metav1.ObjectMeta{Name: "research"}, Spec: kueueapi.ClusterQueueSpec{CohortName: "labs", ResourceGroups: quotas},
				Status: kueueapi.ClusterQueueStatus{Conditions: []metav1.Condition{{Type: kueueapi.ClusterQueueActive, Status: metav1.ConditionFalse}}},
			}),
			Cohorts: informerOf(t, &kueueapi.Cohort{ObjectMeta: metav1.ObjectMeta{Name: "labs"}, Spec: kueueapi.CohortSpec{ParentName: "all", ResourceGroups: quotas}}),
		}, kueue.WithUserLabel("user")))
		defer w.Close()
		time.Sleep(time.Minute)
		synctest.Wait()
		r.Prefix = "cluster.scheduler."
		r.WantAll(map[string]float64{
			"account.resource.pending user=template priority=low": 4, "account.resource.pending user=reported": 7, "account.resource.allocated pool=a100": 4,
			"job.waiting reason=queue_stopped": 1, "job.waiting reason=queue_inactive": 1, "job.oldest_wait queue=research": 60,
			"job.active state=inactive": 1, "job.active state=backoff": 1, "job.active state=admitted": 1, "job.ended state=succeeded": 1,
			"account.resource.limit pool=a100": 10, "parent.resource.guaranteed queue=cohort/all": 16,
		})
	})
}
