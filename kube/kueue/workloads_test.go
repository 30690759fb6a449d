package kueue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube/kueue"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	inUse = "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a100, 4 more needed"
	never = "insufficient quota for nvidia.com/gpu in flavor t4, previously considered podsets requests (0) + current podset request (8) > maximum capacity (4)"
)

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
			"run.resource.consumed state=pending": 8 * 260, "run.resource.consumed state=succeeded": 8 * 50, "account.resource.consumed pool=a100": 8 * 310,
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
		"OwnerNotFound": "state=deleted", "FailedToStart": "state=failed reason=failed_to_start",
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

func TestAWorkloadThatEndsWhileItWaitsHasConsumedNothing(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").refuse(inUse)
		r.withFlavors().see(w)
		r.see(w.after(60).finish("OwnerNotFound"))
		r.WantAll(figures{"job.ended state=deleted": 1, "job.requeues": 0, "resource.pending": 0, "resource.consumed": 0, "run.resource.consumed": 0})
	})
}

func TestWaitingReasons(t *testing.T) {
	const first = "couldn't assign flavors to pod set main: "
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
		inUse + ". Pending the migration of 1 workload(s)":                                   "preempting",
		"Workload no longer on hold; waiting for quota reservation":                          "unspecified",
		"something new": "other",
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				r.withQueues().see(newWorkload("b").refuse(inUse))
				r.workloads.Remove(newWorkload("b").object())
				r.see(newWorkload("a").refuse(message))
				r.WantAll(figures{"job.waiting": 1, "job.waiting reason=" + want: 1})
			})
		})
	}
}

func TestWaitingReasonsThatOnlyTheConditionsReasonNames(t *testing.T) {
	const bypassed = "Bypassed scheduling evaluation because an equivalent workload recently failed"
	for _, c := range [][3]string{
		{"WaitingForQuota", bypassed, "quota_in_use"},
		{"WaitingForQuota", "", "quota_in_use"},
		{"ExceedsMaxQuota", bypassed, "exceeds_quota"},
		{"NoMatchingFlavor", bypassed, "flavor_mismatch"},
		{"TopologyPlacementFailed", bypassed, "topology"},
		{"WaitingForPreemptedWorkloads", "new words", "preempting"},
		{"WaitingForPodsReady", "new words", "pods_not_ready"},
		{"AdmissionGated", "new words", "gated"},
		{"PendingEvaluation", "Workload is pending evaluation in the scheduling queue", "unspecified"},
		{"PendingEvaluation", "The workload has failed admission checks", "admission_check"},
		{"Deactivated", "The workload is deactivated", "unspecified"},
		{"Misconfigured", "LocalQueue main doesn't exist", "unspecified"},
		{"Misconfigured", "workload namespace doesn't match ClusterQueue selector", "namespace_mismatch"},
		{"Misconfigured", "invalid namespace selector: no such operator", "namespace_mismatch"},
		{"Misconfigured", "KueueDRAIntegration feature does not support use of resource claims", "invalid_request"},
		{"Inadmissible", "DynamicResourceAllocation feature does not support use of resource claims", "invalid_request"},
		{"Inadmissible", "Workload uses DRA resources but the KueueDRAIntegration feature gate is not enabled", "invalid_request"},
		{"Inadmissible", `spec.podSets[0].template.spec.resourceClaims[0].resourceClaimTemplateName: Not found: "gpus"`, "invalid_request"},
	} {
		t.Run(c[0], func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				r.see(newWorkload("a").set("QuotaReserved", "False", c[0], c[1]))
				r.withQueues().WantAll(figures{"job.waiting": 1, "job.waiting reason=" + c[2]: 1})
			})
		})
	}
}

func TestAClaimThatIsRefusedAfterAnEvictionIsNoBackoff(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit().evict("Preempted").release("True")
		r.withQueues().see(w.set("QuotaReserved", "False", "Inadmissible", "no such template").set("Requeued", "False", "Inadmissible", ""))
		r.WantAll(figures{"job.waiting reason=invalid_request": 1})
	})
}

func TestAStatefulSetThatIsScaledToZero(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit()
		r.withQueues().see(w)
		w.admission, w.status = "", "accumulatedPastExecutionTimeSeconds: 10,"
		r.see(w.after(10).set("QuotaReserved", "False", "OnHold", "StatefulSet scaled to zero; workload on hold").set("Admitted", "False", "NoReservation", ""))
		w.after(3600)
		r.WantAll(figures{
			"job.active state=on_hold": 1, "job.waiting": 0, "job.oldest_wait": 0, "resource.pending": 0, "resource.allocated": 0,
			"job.requeues reason=on_hold": 1, "run.resource.consumed state=on_hold": 80,
		})
		r.see(w.refuse("Workload no longer on hold; waiting for quota reservation"))
		w.after(5)
		r.WantAll(figures{"job.active state=pending": 1, "job.oldest_wait": 5, "resource.pending": 8})
	})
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
		templated := newWorkload("c")
		templated.podSets = "{name: a, template: {}}, {name: b, template: {metadata: {labels: {user: u-2}}}}"
		w.podSets = templated.podSets
		r.see(w, newWorkload("b"), templated)
		r.WantAll(figures{"account.job.active user=u-1": 1, "account.job.active user=u-2": 1, "account.job.active user=ml": 1})
	}, kueue.WithUserLabel("user"))
}

func TestProjects(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit()
		w.metadata += "labels: {team: vision}"
		r.withQueues().see(w, newWorkload("b").admit())
		r.WantAll(figures{"account.resource.allocated project=vision user=ml": 8, "account.resource.allocated project=": 8})
	}, kueue.WithProjectLabel("team"))
}

func TestJobsHaveNamesAndKueuesWords(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.withQueues().see(
			newWorkload("a").refuse(inUse), newWorkload("b"), newWorkload("c").admit(), newWorkload("d").admit().evict("PodsReadyTimeout").release("False"),
		)
		var got []string
		for _, j := range r.Scheduler().Jobs(scheduler.Query{}) {
			got = append(got, fmt.Sprint(j.Name, "|", j.Reason, "|", j.Message, "|", j.Pending.Custom[gpu]))
		}
		testutil.WantEqual(t, got, []string{"ml/a|quota_in_use|" + inUse + "|8", "ml/b|quota_in_use|" + inUse + "|8", "ml/c|||0", "ml/d|pods_ready_timeout|evicted|8"})
	})
}

func TestARequeueCountsOnceHoweverLateItIsSeen(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit()
		r.withQueues().see(w)
		preempt := func() *workload {
			return w.after(10).evict("Preempted").release("True").set("Requeued", "True", "Preempted", "")
		}
		r.see(preempt().after(5).refuse(inUse).after(5))
		r.WantAll(figures{"job.requeues": 1, "job.requeues reason=preempted": 1, "job.waiting reason=quota_in_use": 1, "job.oldest_wait": 10, "run.resource.consumed state=pending": 80})
		r.see(w.admit())
		r.see(preempt().after(5).admit()) // the wait in between is never seen
		r.WantAll(figures{"job.requeues": 2, "job.requeues reason=preempted": 2, "job.active state=admitted": 1})

		once, never := newWorkload("once").admit(), newWorkload("never").refuse(inUse)
		r.see(once)
		never.spec = "active: false,"
		r.see(never.evict("Deactivated"))
		r.see(once.after(10).evict("Preempted").release("True").set("Requeued", "True", "Preempted", "").after(20).admit())
		r.WantAll(figures{"job.requeues": 3, "job.requeues reason=preempted": 3, "run.resource.consumed state=pending": 80 + 120 + 80})
	})
}

func TestAnEndedQueueKeepsItsHours(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		w := newWorkload("a").admit()
		r.see(w)
		r.workloads.Remove(w.after(10).object())
		for range 5 {
			w.after(3600)
			r.WantAll(figures{"resource.consumed queue=research": 80})
		}
	})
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
		testutil.WantError(t, err, "the informer of workloads or of local queues is nil")
		testutil.CallAll(w)
		_, err = kueue.Watch(r.Registry, all, kueue.WithUserLabel("a b"))
		testutil.WantError(t, err, `WithUserLabel: "a b" is not a label's key`)
		_, err = kueue.Watch(r.Registry, all)
		testutil.WantError(t, err, "already open")
	})
}
