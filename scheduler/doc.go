// A host that sees states, as a reconciler or a poller does, calls [Scheduler.JobObserved]
// whenever it sees a job. A host that sees events can call [Scheduler.JobSubmitted] and
// [Scheduler.SetJobState] instead, or mix the two styles. A job may go from any state to any
// other.
package scheduler
