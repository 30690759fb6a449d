package kueue_test

import (
	"fmt"
	"testing"
)

// onFlavor lets a workload hold n GPUs of a flavor.
func (w *workload) onFlavor(flavor string, n int) *workload {
	w.admission = fmt.Sprintf("admission: {clusterQueue: research, podSetAssignments: [{name: main, flavors: {nvidia.com/gpu: %s}, resourceUsage: {nvidia.com/gpu: %d}}]},", flavor, n)
	return w
}

// withPodsOf lets a workload ask for pods of so many GPUs. spec has more fields of their template.
func (w *workload) withPodsOf(count, gpus int, spec string) *workload {
	w.podSets = fmt.Sprintf("{name: main, count: %d, template: {spec: {%s containers: [{resources: {limits: {nvidia.com/gpu: %d}}}]}}}", count, spec, gpus)
	return w
}

func newVariant(name string) *workload {
	w := newWorkload(name).withPodsOf(1, 4, "")
	w.metadata += "ownerReferences: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, name: parent, uid: uid-parent}],"
	return w
}

func TestAParentAndItsVariantsAreOneJob(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		parent, a100, t4 := newWorkload("parent").withPodsOf(1, 4, ""), newVariant("a100"), newVariant("t4")
		r.withQueues().see(a100, parent, t4)
		r.see(t4.refuse(never), a100.refuse(inUse))
		r.WantAll(figures{"job.active": 1, "job.waiting": 1, "job.waiting reason=quota_in_use": 1, "resource.pending": 4})

		r.see(t4.after(5).reserve().onFlavor("t4", 4))
		r.WantAll(figures{"job.active": 1, "job.active state=reserved": 1, "resource.pending": 0, "account.resource.allocated pool=t4": 4})
		r.see(t4.admit().onFlavor("t4", 4), parent.admit().onFlavor("t4", 4))
		r.WantAll(figures{"job.active": 1, "job.active state=admitted": 1, "job.waiting": 0, "resource.pending": 0, "resource.allocated": 4})
		r.see(a100.reserve().onFlavor("a100", 4)) // a second reservation is real
		r.WantAll(figures{"job.active": 1, "account.resource.allocated pool=t4": 4, "account.resource.allocated pool=a100": 4})
		a100.spec = "active: false,"
		r.see(a100.evict("Deactivated").release("False"))

		r.see(t4.after(10).evict("Preempted"), parent.evict("VariantEvicted"))
		r.WantAll(figures{"job.active state=evicting": 1, "resource.allocated": 4})
		r.see(parent.release("False"), t4.release("True"))
		r.see(t4.after(3).refuse(inUse))
		r.WantAll(figures{
			"job.active": 1, "job.waiting reason=quota_in_use": 1, "job.oldest_wait": 3, "resource.allocated": 0, "resource.pending": 4,
			"job.requeues": 1, "job.requeues reason=preempted": 1, "run.resource.consumed state=pending": 40,
		})

		r.see(t4.admit().onFlavor("t4", 4), parent.admit().onFlavor("t4", 4))
		r.see(parent.finish("Succeeded"), t4.finish("Succeeded"))
		for _, w := range []*workload{parent, a100, t4} {
			r.workloads.Remove(w.object())
		}
		r.WantAll(figures{"job.active": 0, "job.ended": 1, "job.ended state=succeeded": 1, "resource.allocated": 0})
		r.Collect().WantDurations(waits, 2, 8)
	})
}

func newSlice(name string, gpus int, replaces string) *workload {
	w := newWorkload(name).withPodsOf(gpus, 1, "")
	w.metadata += fmt.Sprintf("annotations: {kueue.x-k8s.io/workload-slice-name: first, kueue.x-k8s.io/workload-slice-replacement-for: %q},", replaces)
	return w
}

func TestAnElasticJobAsksOnlyForWhatItLacks(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		first, second := newSlice("first", 8, "").admit().onFlavor("a100", 8), newSlice("second", 9, "ml/first").refuse(inUse)
		r.withQueues().see(second, first)
		r.WantAll(figures{"resource.allocated": 8, "resource.pending": 1, "account.resource.pending pool=a100": 1})
		r.see(first.evict("Preempted"))
		r.see(first.finish("OutOfSync"))
		r.WantAll(figures{"resource.allocated": 0, "resource.pending": 9, "job.terminations state=deleted reason=replaced": 1})

		r.see(second.admit().onFlavor("a100", 9), newSlice("third", 12, "ml/second").admit().onFlavor("a100", 12))
		r.WantAll(figures{"resource.allocated": 12, "resource.pending": 0})
		r.see(second.finish("WorkloadSliceReplaced"))
		r.WantAll(figures{"resource.allocated": 12, "job.active": 1})
	})
}
