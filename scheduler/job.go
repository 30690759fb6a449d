package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Job is one unit of scheduling: an application, a workload or a pod. Most hosts
// need only the first four fields.
//
// Its times are the host's own, and keep waits and run times right however late the job is
// reported. A time that is zero, or before 1971, means "when the library learns of it".
//
// A report of an ending may leave out the job's queue, account and resources. They
// then stay as they were.
type Job[S comparable] struct {
	Queue string // empty until it has one; its series then lack the attribute

	// State may be left at its zero value, if that is not a declared state. It
	// then stays as it is, or is the first waiting state for a new job.
	State S

	// Resources count as pending in a waiting state, as allocated in a reserved,
	// active or ending state, and not at all in a held state.
	Resources instrument.Resources

	// Submitted is where the wait starts, for a job that was never held or placed.
	Submitted time.Time

	// Why. Reason, RequeueReason and Stall become attributes, so use one of a few
	// words, such as "insufficient_quota", and never a message.

	Reason        string // why the job waits, is held, went back to waiting or ended
	RequeueReason string // why its last run ended without ending the job; wins over Reason
	Stall         string // why a job that holds resources makes no progress

	// For people, in [Scheduler.Jobs]. They are never attributes. They are kept without
	// a copy, and cut at 256 and 1,024 bytes.

	Name    string
	Message string // the scheduler's own words on why the job waits or was stopped

	// When. These serve a host that sees its jobs late, or misses states.

	WaitingSince time.Time // where the present wait starts; wins over Submitted and Requeued
	Placed       time.Time // when it last became active; a forecast for a waiting job is passed over
	Started      time.Time // when it began its work, after its latest placement
	Requeued     time.Time // when its last run ended without ending the job; wins over WaitingSince
	Resized      time.Time // when it changed what it holds, in the report that first shows the change
	Ended        time.Time // when it reached its terminal state

	// Whose. With Queue, these are the job's [Account]. They are used only with [WithAccounts].

	User, Priority string
	Project        string // who pays: a team, a cost centre, a Slurm account
	Pool           string // of Resources and Pending

	// Where. For parts that come and go one by one, see [Scheduler.PlacementObserved].

	// Node is where the job uses its Resources while they are allocated.
	Node string

	// Placements are the parts of a job that is in several places. While its resources
	// are allocated, it holds their sum, and Resources and Node are not used. For a
	// waiting job without Resources they are pending, each in its pool.
	Placements []Placement

	// More than it has, as an application asks for that has one of its three containers.

	Pending instrument.Resources // beyond Resources

	// PendingSince is since when an active job has asked for Pending. From then on it
	// counts in the oldest wait, and among the waiting jobs under its Reason. Without it,
	// WaitingSince stands in for the oldest wait alone.
	PendingSince time.Time

	// The host's own sums, for a poller whose scheduler keeps them.

	// Consumed is what the job has consumed, in core-seconds, byte-seconds and seconds of
	// each custom unit. Its rise since the last report is counted, in Pool, in place of
	// the job's resources times the time.
	//
	// The sum may go on over the job's runs, or begin again with a new Placed. It is taken
	// to have begun again if it has fallen, or if the whole sum is nearer than its rise to
	// the job's resources times the time of the new run. For a job without resources, it has
	// also begun again if it has risen and the job was not reported between the two runs.
	//
	// Any other fall counts nothing. Nor does the first value, if the job is first seen with
	// a placement from before [New], or has held resources without giving a sum.
	Consumed *ByResource[float64]

	// Lost is the share of Consumed that parts of the job used before they were stopped.
	Lost *Lost[S]
}

// A Placement is the part of a job that is on one node. Each takes one of that
// node's [Node.MaxJobs].
type Placement struct {
	Node      string // may be empty
	Pool      string // of its account
	Resources instrument.Resources
}

// Lost is a host's own sum of what some parts of a job have consumed, such as the
// containers that were preempted while their application went on. With
// [WithRunOutcomes], its rise is booked under State and not under the job's outcome.
// Nothing is booked for a value that comes with a Consumed that counts nothing.
type Lost[S comparable] struct {
	State    S // a waiting, held or terminal state
	Consumed ByResource[float64]
}
