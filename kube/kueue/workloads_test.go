package kueue_test

import (
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

const inUse = "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a100, 4 more needed"

func TestLifeOfAWorkload(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a")
		w.spec = "priorityClassRef: {name: low},"
		r.withQueues().see(w)
		r.WantAll(figures{"job.active scheduler=kueue queue=research state=pending": 1, "resource.pending resource=nvidia.com/gpu": 8, "cpu.pending": 2})
		r.see(w.after(5).refuse(inUse))
		r.WantAll(figures{"job.waiting reason=quota_in_use": 1, "job.oldest_wait": 5, "account.resource.pending user=ml priority=low": 8})

		r.see(w.after(5).reserve())
		r.WantAll(figures{"job.active state=reserved": 1, "job.waiting reason=admission_check": 1, "resource.pending": 0, "resource.allocated": 8})
		r.see(w.after(10).admit())
		r.WantAll(figures{"job.active state=admitted": 1, "job.waiting": 0, "account.resource.allocated pool=a100": 8, "account.cpu.allocated pool=general": 2})
		r.Collect().WantDurations(waits, 1, 20)

		for range 2 {
			r.see(w.after(100).evict("Preempted"))
			r.WantAll(figures{"job.active state=evicting": 1, "resource.allocated": 8})
			r.see(w.after(25).release("True"))
			r.WantAll(figures{"job.waiting": 1, "job.waiting reason=unspecified": 1, "resource.allocated": 0, "resource.pending": 8})
			r.see(w.after(7).admit())
		}
		r.Collect().WantDurations(waits, 3, 34)

		r.see(w.after(50).finish("Succeeded").after(9))
		r.workloads.Remove(w.object())
		r.WantAll(figures{
			"job.requeues": 2, "job.requeues reason=preempted": 2, "job.ended": 1, "job.ended state=succeeded": 1, "job.active": 0,
			"run.resource.consumed state=pending": 8 * 250, "run.resource.consumed state=succeeded": 8 * 50, "account.resource.consumed pool=a100": 8 * 310,
		})
	})
}

func TestEvictions(t *testing.T) {
	for reason, want := range map[string]string{
		"PodsReadyTimeout": "pods_ready_timeout", "AdmissionCheck": "admission_check", "NodeFailures": "node_failures",
		"ClusterQueueStopped": "cluster_queue_stopped", "LocalQueueStopped": "local_queue_stopped", "EvictedOnManagerCluster": "evicted_on_manager_cluster",
		"Deactivated": "deactivated", "DeactivatedDueToMaximumExecutionTimeExceeded": "deactivated", "Whatever-1234": "other",
	} {
		run(t, func(_ *testing.T, r *rig) {
			w := newWorkload("a").admit()
			r.withQueues().see(w)
			r.see(w.after(10).evict(reason).release("False").after(60))
			r.WantAll(figures{"job.active state=backoff": 1, "job.requeues reason=" + want: 1, "resource.pending": 0, "run.resource.consumed state=backoff": 80})
			r.see(w.set("Requeued", "True", "BackoffFinished", "").after(3))
			r.WantAll(figures{"job.active state=pending": 1, "job.oldest_wait": 3, "job.requeues": 1})
		})
	}
}

func TestAWorkloadDoesNotWaitWhileItIsHeld(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit()
		r.withQueues().see(w)
		r.see(w.after(10).evict("Preempted").release("True"))
		w.spec = "active: false,"
		r.see(w.after(10))
		r.WantAll(figures{"job.active state=inactive": 1, "job.oldest_wait": 0, "resource.pending": 0})
		w.spec, w.status = "active: true,", `requeueState: {requeueAt: "2030-01-01T00:00:00Z"},`
		r.see(w.after(3600))
		r.WantAll(figures{"job.active state=backoff": 1})
		w.status = ""
		r.see(w.after(60))
		r.see(w.after(4).admit())
		r.Collect().WantDurations(waits, 2, 4)
	})
}

func TestEndings(t *testing.T) {
	for reason, want := range map[string]string{
		"Succeeded": "state=succeeded", "Failed": "state=failed", "OutOfSync": "state=failed reason=out_of_sync",
		"WorkloadSliceReplaced": "state=deleted reason=replaced", "Whatever-1234": "state=failed reason=other", "": "state=deleted",
	} {
		run(t, func(_ *testing.T, r *rig) {
			w := newWorkload("a").refuse(inUse)
			r.withQueues().see(w)
			if reason != "" {
				w.admit().after(10).finish(reason)
			}
			r.workloads.Remove(w.object())
			r.WantAll(figures{"job.ended": 1, "job.terminations queue=research " + want: 1, "job.active": 0})
		})
	}
}

func TestWaitingReasons(t *testing.T) {
	const (
		first = "couldn't assign flavors to pod set main: "
		never = "insufficient quota for nvidia.com/gpu in flavor t4, previously considered podsets requests (0) + current podset request (8) > maximum capacity (4)"
	)
	for message, want := range map[string]string{
		inUse:                "quota_in_use",
		first + never:        "exceeds_quota",
		inUse + ", " + never: "quota_in_use",
		inUse + "; couldn't assign flavors to pod set second: " + never:                      "exceeds_quota",
		first + never + ", insufficient unused quota for cpu in flavor t4, 1 more needed":    "exceeds_quota",
		first + "resource nvidia.com/gpu unavailable in ClusterQueue":                        "exceeds_quota",
		first + "flavor a100 doesn't match node affinity, " + never:                          "exceeds_quota",
		inUse + ". Pending the preemption of 2 workload(s)":                                  "preempting",
		"Workload no longer fits after processing another workload":                          "quota_in_use",
		first + "flavor a100 doesn't match node affinity":                                    "flavor_mismatch",
		first + "untolerated taint {spot true NoSchedule <nil>} in flavor t4":                "flavor_mismatch",
		first + `topology "default" allows to fit only 1 out of 2 pod(s)`:                    "topology",
		"Workload namespace doesn't match ClusterQueue selector":                             "namespace_mismatch",
		"resources didn't satisfy LimitRange constraints: requests must not be above limits": "invalid_request",
		"The workload has failed admission checks":                                           "admission_check",
		"waiting for all admitted workloads to be in PodsReady condition":                    "pods_not_ready",
		"Admission is gated by: example.com/budget":                                          "gated",
		"LocalQueue main doesn't exist":                                                      "unspecified",
		"ClusterQueue research is inactive":                                                  "unspecified",
		"something new":                                                                      "other",
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				r.withQueues().see(newWorkload("a").refuse(message), newWorkload("b").refuse(inUse))
				r.workloads.Remove(newWorkload("b").object())
				r.WantAll(figures{"job.waiting": 1, "job.waiting reason=" + want: 1})
			})
		})
	}
}

func TestDemandAndUse(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a")
		w.podSets += ", {name: workers, count: 10, template: {spec: {overhead: {cpu: 1}, containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]}}}"
		w.status = "reclaimablePods: [{name: workers, count: 3}],"
		r.withQueues().see(w)
		r.WantAll(figures{"resource.pending": 8 + 7, "cpu.pending": 2 + 7})
		w.status += "resourceRequests: [{name: main, resources: {credits: 30}}, {name: workers, resources: {credits: 12}}],"
		r.see(w)
		r.WantAll(figures{"resource.pending": 42, "resource.pending resource=credits": 42, "cpu.pending": 0})

		w.admit().admission = `admission: {clusterQueue: research, podSetAssignments: [
			{name: main, flavors: {cpu: general, nvidia.com/gpu: a100}, resourceUsage: {cpu: 2, nvidia.com/gpu: 8}},
			{name: workers, count: 6, flavors: {cpu: general, nvidia.com/gpu: t4}, resourceUsage: {cpu: 6, nvidia.com/gpu: 6}}]},`
		r.see(w)
		r.WantAll(figures{"account.resource.allocated pool=a100": 8, "account.resource.allocated pool=t4": 6, "account.cpu.allocated pool=general": 8})
		w.status = "reclaimablePods: [{name: workers, count: 8}, {name: main, count: 1}],"
		r.see(w.after(10))
		r.WantAll(figures{"account.resource.allocated pool=a100": 4, "account.resource.allocated pool=t4": 2, "resource.consumed": 140, "job.active": 1})
	})
}

func TestUsers(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a")
		w.metadata += "labels: {user: u-1, team: x}"
		r.see(w, newWorkload("b"))
		r.WantAll(figures{"account.job.active user=u-1": 1, "account.job.active user=ml": 1})
	}, kueue.WithUserLabel("user"))
}

func TestARestartCountsNothingTwice(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		running, requeued, done := newWorkload("running").admit(), newWorkload("requeued").admit(), newWorkload("done").admit()
		r.withQueues().see(running, requeued, done)
		r.see(requeued.after(10).evict("Preempted").release("True"), done.finish("Succeeded"))
		r.Close()
		time.Sleep(time.Minute)
		r.watch()
		r.WantAll(figures{"job.ended": 1, "job.requeues": 1, "job.active": 2, "job.oldest_wait": 60})
		r.see(requeued.admit(), running.finish("Failed"))
		r.WantAll(figures{"run.resource.consumed state=failed": 8 * 70})
		r.Collect().WantDurations(waits, 4, 60)
	})
}

func TestWhatCannotBeReadIsReportedOnce(t *testing.T) {
	messages := testutil.Errors(t)
	run(t, func(_ *testing.T, r *rig) {
		spoiled := newWorkload("spoiled")
		r.withQueues().see(spoiled)
		spoiled.spec = "active: sometimes,"
		r.see(spoiled, newWorkload("good"))
		for _, name := range []string{"a", "b"} {
			old := newWorkload(name).object()
			old.SetAPIVersion("kueue.x-k8s.io/v1beta1")
			r.workloads.Set(old)
		}
		r.cohorts.Set(object("Cohort", "c", "spec: {resourceGroups: [{flavors: [{resources: [{name: cpu, nominalQuota: -1}]}]}]}"))
		r.WantAll(figures{"job.active": 2})
		r.workloads.Remove(spoiled.object())
		r.WantAll(figures{"job.active": 1, "job.ended state=deleted": 1})
	})
	const leftOut = " cannot be read, and is left out with any like it: "
	testutil.WantEqual(t, messages(), []string{
		`kueue: "ml/spoiled" among the workloads` + leftOut + "json: cannot unmarshal string into Go struct field .Spec.Active of type bool",
		`kueue: "ml/a" among the workloads` + leftOut + "it is a Workload of kueue.x-k8s.io/v1beta1, not a Workload of kueue.x-k8s.io/v1beta2",
		`kueue: "c" among the cohorts` + leftOut + "a quantity is negative",
	})
}

func TestWatchRefuses(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		all := kueue.Informers{Workloads: r.workloads, LocalQueues: r.localQueues, ClusterQueues: r.clusterQueues}
		w, err := kueue.Watch(r.Registry, kueue.Informers{Workloads: r.workloads})
		testutil.WantError(t, err, "only the informer of cohorts may be nil")
		testutil.CallAll(w)
		_, err = kueue.Watch(r.Registry, all, kueue.WithUserLabel("a b"))
		testutil.WantError(t, err, `WithUserLabel: "a b" is not a label's key`)
		_, err = kueue.Watch(r.Registry, all)
		testutil.WantError(t, err, "already open")
	})
}
