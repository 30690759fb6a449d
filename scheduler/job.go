package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Job is one unit of scheduling: an application, a workload or a pod.
//
// Its times are the host's own, and keep waits and run times right however late the job is
// reported. One that is zero, or before 1971, means "when the library learns of it".
//
// A report of an ending may leave out the job's queue, user, priority, pool and
// resources. They then stay as they were.
type Job[S comparable] struct {
	Queue string // empty until it has one; its series then lack the attribute

	// State may be left at its zero value, if that is not a declared state. It
	// then stays as it is, or is the first waiting state for a new job.
	State S

	// Resources count as pending in a waiting state, as allocated in a reserved,
	// active or ending one, and not at all in a held one.
	Resources instrument.Resources

	// Submitted is where the wait starts, for a job that was never held or placed.
	Submitted time.Time

	// Reason is why the job waits, went back to waiting or ended. Use one of a few
	// words, such as "insufficient_quota", and never a message.
	Reason string

	// Node is where the job uses its Resources while they are allocated.
	Node string

	// Pending is what the job asks for beyond Resources, as an application does
	// that has one of its three containers placed.
	Pending instrument.Resources

	// WaitingSince is where the present wait starts. It wins over Submitted. For an
	// active job with something Pending, it stands in for a missing PendingSince in
	// the oldest wait.
	WaitingSince time.Time

	Placed time.Time // when it last became active; zero until it first does
	Ended  time.Time // when it reached its terminal state

	// User, Priority and Pool say, with Queue, which account the job is in. They
	// are used only with [WithAccounts]. Pool is that of Resources and Pending.
	User, Priority, Pool string

	// Placements are the parts of a job that is in several places. While its
	// resources are allocated, it holds their sum, and Resources and Node are not used.
	Placements []Placement

	// PendingSince is since when an active job has asked for Pending. From then on
	// it counts in the oldest wait, and among the waiting jobs under its Reason.
	PendingSince time.Time

	Started time.Time // when it began its work, after its latest placement

	// Stall is why a job that holds resources makes no progress, or empty if it
	// does. Use one of a few words, such as "image_pull".
	Stall string

	// Consumed is the host's own sum of what the job has consumed, in core-seconds,
	// byte-seconds and seconds of each custom unit. What it has gained since the last
	// report is counted, in Pool, in place of the job's resources times the time.
	//
	// A fall counts nothing. Nor does the first value, if the job is first seen with a
	// placement from before [New], or has held resources without giving one.
	Consumed *ByResource[float64]
}

// A Placement is the part of a job that is on one node. Each takes one of that
// node's [Node.MaxJobs].
type Placement struct {
	Node      string // may be empty
	Pool      string // that of its account
	Resources instrument.Resources
}
