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
	Queue string // empty until the job has a queue; its series then lack the attribute

	// State may be left at its zero value, unless that value is a declared state. A known
	// job then keeps its state, and a new job gets the first waiting state.
	State S

	// Resources count as pending in a waiting state, as allocated in a reserved,
	// active or ending state, and not at all in a held state.
	Resources instrument.Resources

	// Submitted is where the wait starts, for a job that was never held or placed.
	Submitted time.Time

	// The three reasons become attribute values, so use a few fixed words, such as
	// "insufficient_quota", and never a message.
	Reason        string // why the job waits, is held, went back to waiting or ended
	RequeueReason string // why its last run ended in a requeue; takes precedence over Reason
	Stall         string // why a job that holds resources makes no progress

	// Name and Message are for people, who see them through [Scheduler.Jobs]. They are never
	// attributes. They are kept without a copy, and cut at 256 and 1,024 bytes.
	Name    string
	Message string // the scheduler's own words on why the job waits or was stopped

	// These times are for a host that sees its jobs late or misses states.
	WaitingSince time.Time // when the present wait began; if zero, Submitted or Requeued is used
	Placed       time.Time // when it last became active; a forecast for a waiting job is ignored
	Started      time.Time // when it began its work, after its latest placement
	Requeued     time.Time // when its last run ended in a requeue; if zero, WaitingSince is used
	Resized      time.Time // when it changed what it holds, in the report that first shows the change
	Ended        time.Time // when it reached its terminal state

	// With Queue, these fields are the job's [Account]. They are used only with [WithAccounts].
	User, Priority string
	Project        string // who pays: a team, a cost centre, a Slurm account
	Pool           string // the pool in which Resources and Pending count

	// Node is where the job uses its Resources while they are allocated.
	Node string

	// Placements are for a job that is in several places. While its resources are allocated,
	// the job holds the sum of its placements, and Resources and Node are not used. For a
	// waiting job without Resources, each placement is pending in its pool. For parts that
	// come and go one by one, see [Scheduler.PlacementObserved].
	Placements []Placement

	// Pending is what the job asks for beyond Resources, such as the other containers of an
	// application that has one of three.
	Pending instrument.Resources

	// PendingSince is when an active job began to ask for Pending. From then on the job counts
	// in the oldest wait, and among the waiting jobs under its Reason. If only WaitingSince is
	// given, the job counts in the oldest wait alone.
	PendingSince time.Time

	// Consumed is for a poller whose scheduler keeps its own sums. It is what the job has
	// consumed, in core-seconds, byte-seconds and seconds of each custom unit. Its rise since
	// the last report is counted, in Pool, in place of the job's resources times the time.
	//
	// The host may carry the sum on over the job's runs, or restart it with each new Placed.
	// At a new Placed, the set assumes a restart if the sum has fallen, or if the job's
	// resources times the time of the new run are nearer to the whole sum than to its rise.
	// For a job without resources, it also assumes a restart if the sum has risen and the job
	// was not reported between the two runs.
	//
	// Any other fall counts nothing. The first value also counts nothing if the job is first
	// seen with a placement from before [New], or has held resources without a sum.
	Consumed *ByResource[float64]

	// Lost is the share of Consumed that parts of the job used before they were stopped.
	Lost *Lost[S]
}

// A Placement is the part of a job that is on one node. Each placement counts as one job
// against the node's [Node.MaxJobs].
type Placement struct {
	Node      string // may be empty
	Pool      string // the pool of the account in which it counts
	Resources instrument.Resources
}

// Lost is a host's own sum of what some parts of a job have consumed, such as the containers
// that were preempted while their application went on. With [WithRunOutcomes], its rise is
// counted under State and not under the job's outcome. If the job's Consumed counts nothing,
// neither does the Lost of the same report.
type Lost[S comparable] struct {
	State    S // a waiting, held or terminal state
	Consumed ByResource[float64]
}
