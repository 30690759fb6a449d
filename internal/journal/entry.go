// Package journal carries what jobs hold from a scheduler set to the usage record. The set
// adds entries under its own lock, and package usage takes them from another goroutine.
// All times are Unix milliseconds.
package journal

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// An Entry says what one job, or one part of a job, has held for some time. Applying an
// Entry twice is the same as applying it once.
type Entry struct {
	Job, Part, Name string
	Owner
	Holds []Hold

	From  int64 // since when it has held Holds
	Until int64 // until when; for a job that is Open, the time of the report

	// Joins is no later than From. A run that another process had open at or after
	// this time is the same run.
	Joins int64

	Ending
	Outcome
	Restated bool // the Entry repeats what the job holds, and reports no change
	Sum      *Sum // nil unless the host keeps a sum, which then counts in place of Holds

	Measured *Measured // nil unless the Entry says only how much of Holds was busy
}

// Measured is the use of one custom resource.
type Measured struct {
	Resource string
	Mean     float64 // from 0 to 1
}

// An Owner is a job's account, but for the pool.
type Owner struct{ Queue, Project, User, Priority string }

// A Hold is an amount of one resource in one pool: millicores, bytes or units.
type Hold struct {
	Pool, Resource string
	Amount         float64
}

// The names of the standard resources.
const (
	CPU    = "cpu"
	Memory = "memory"
	Disk   = "disk"
)

// Hold adds resources in a pool to Holds.
func (e *Entry) Hold(pool string, r *instrument.Resources) {
	add := func(resource string, n int64) {
		i := slices.IndexFunc(e.Holds, func(h Hold) bool { return h.Pool == pool && h.Resource == resource })
		if i >= 0 {
			e.Holds[i].Amount += float64(n)
		} else if n > 0 {
			e.Holds = append(e.Holds, Hold{pool, resource, float64(n)})
		}
	}
	add(CPU, r.MilliCPU)
	add(Memory, r.Memory)
	add(Disk, r.Disk)
	for resource, n := range r.Custom {
		add(resource, n)
	}
}

// An Outcome is the state that ended a run. It is zero if that is not known.
type Outcome struct {
	State string
	Lost  bool
}

// NewOutcome returns the Outcome of a state. requeued says that the state is not terminal.
func NewOutcome(state string, requeued bool) Outcome {
	return Outcome{state, requeued || state == "preempted" || state == "evicted"}
}

// An Ending says how much is known of the end of a run.
// The values are stored, and must not change.
type Ending uint8

// The Endings.
const (
	GoesOn   Ending = 0 // the run goes on after Until, with other resources or another owner
	Open     Ending = 1 // the job still holds its resources
	Left     Ending = 2 // the job is out of sight; its run lasted at least until Until
	Listed   Ending = 3 // the run was over when the job was first seen
	Noticed  Ending = 4 // Until is the time of the report
	Dated    Ending = 5 // Until is the job's own time
	Interim  Ending = 6 // imported, and the run goes on
	Imported Ending = 7 // from the scheduler's own accounting
)

// A Sum is a host's own sum of what a job has consumed, in seconds of each Hold's unit.
// It is zero for a run that has ended, if the report's sum is already that of a later run.
type Sum struct {
	Pool           string
	Consumed, Lost map[string]float64
	LostAs         Outcome
	Placed         bool // the Entry's From is the time of a placement
	BeganAgain     bool // the set has seen the sum begin again with this placement
}

// Seconds returns a host's sum as a [Sum] has it.
func Seconds(s *ledger.Seconds) map[string]float64 {
	all := map[string]float64{CPU: s.CPU * 1000, Memory: s.Memory, Disk: s.Disk}
	for resource, n := range s.Custom {
		all[resource] += n
	}
	return all
}
