// Package scheduler gives a job scheduler metrics for its queues, in its own
// states: jobs, pending and allocated resources, quotas, waits, starvation and
// scheduling attempts.
//
//	jobs, err := scheduler.New(reg, scheduler.States[AppState]{Waiting: waiting, Active: active, Terminal: terminal})
//	jobs.JobSubmitted("app-1", scheduler.Job[AppState]{Queue: "root.batch", State: Accepted, Resources: demand})
//	jobs.SetJobState("app-1", Running)
//
// A job may go from any state to any other, so one hook on the host's state
// machine is enough. Its resources are pending while it waits and allocated
// while it is active. A terminal state counts the ending and forgets the id.
//
// A job is in one queue and counts there alone, so a sum over queues is a true
// total; a parent queue is a sum by prefix. Open one Scheduler for each
// partition, with [instrument.Registry.With].
//
// Package [instrument] states what every set promises.
package scheduler
