// Package kueue exports what waits in Kueue and why, who holds its quota, and what
// was lost to preemption. A job waits there before it has any pod, so package kube
// alone does not see it.
//
//	w, err := kueue.Watch(reg, kueue.Informers{Workloads: a, LocalQueues: b, ClusterQueues: c, Cohorts: d})
//	defer w.Close()
//
// [Watch] feeds a [scheduler] set from the host's own informers. A Workload is a
// job, its ClusterQueue a queue, a cohort a parent queue and a flavor a pool. The
// states are:
//
//	inactive                    it is deactivated
//	on_hold                     its StatefulSet is scaled to zero
//	backoff                     it was evicted, and is not yet requeued
//	pending                     it has no quota
//	reserved                    it has quota, and waits for an admission check
//	admitted                    it may run
//	evicting                    it was evicted, and still holds its quota
//	succeeded, failed, deleted  it is over
//
// With [kube.WithKueue], workloads are joined to their pods and flavors to their nodes.
package kueue
