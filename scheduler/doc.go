// Package scheduler gives a job scheduler metrics in its own states: what waits
// in each queue and why, for how long, what is free in each pool of nodes, and
// what each queue has used against its quota.
//
//	jobs, err := scheduler.New(reg, scheduler.States[State]{Waiting: waiting, Active: active, Terminal: terminal})
//	jobs.JobObserved("app-1", scheduler.Job[State]{Queue: "batch", State: Queued, Reason: "no_room", Resources: demand})
//	jobs.JobForgotten("app-1", Deleted)
//
// A host that sees states, as a reconciler or a poller does, calls
// [Scheduler.JobObserved] whenever it sees a job. A host that sees events can call
// [Scheduler.JobSubmitted] and [Scheduler.SetJobState] instead, or mix the two styles.
// A job may go from any state to any other.
//
// A job waits until it is placed. Its run then lasts until the job ends, or until it is
// requeued, which takes it back to a waiting or held state.
//
// Four features are optional: [WithAccounts] shows who holds what, [WithRunOutcomes] how
// much work was lost, [Job.Stall] which jobs make no progress, and [WithShape] how many
// more jobs would fit. [Scheduler.Jobs] and [Scheduler.Nodes] name the jobs and nodes
// behind the figures. [Scheduler.PlacementObserved] is for a job with many containers,
// and [Scheduler.JobMeasured] for how busy a job keeps its GPUs.
//
// A job is in one queue and counts there alone, so a sum over queues is a true
// total. Open one Scheduler for each partition, with [instrument.Registry.With].
//
// Package [instrument] defines the terms, and states what every set promises.
package scheduler
