// Package timeline holds the rules of time for one job: when it waits, when it runs, and
// from when to when it consumes what it holds.
//
// A [Timeline] takes a [Report] and returns [Step] values that say what happened. It knows
// no queue, resource, lock or clock. Read rules.go, then timeline.go, then missed.go and
// history.go.
//
// A wait ends when the job is placed. A run lasts from a placement until the job ends or
// is requeued, which takes it back to waiting or held. An attempt lasts from the first
// report of an id until its ending. History is the time before the set was opened.
package timeline

// A Class is what a host's state means.
type Class uint8

// The classes.
const (
	Absent   Class = iota // not among the host's jobs
	Waiting               // eligible, and not placed
	Held                  // not eligible
	Reserved              // holding its resources, and still waiting
	Active                // placed
	Ending                // on its way out, placed before or not
	Terminal              // ended
)

// Holds reports whether a job of the class has its resources, and consumes them.
func (c Class) Holds() bool { return c == Reserved || c == Active || c == Ending }

// isBeforeRun reports whether a job of the class has yet to get its resources.
func (c Class) isBeforeRun() bool { return c == Waiting || c == Held }

// Live reports whether a job of the class is there and has not ended.
func (c Class) Live() bool { return c != Absent && c != Terminal }

// A stage is a class, subdivided where the rules depend on the job's previous class.
type stage uint8

const (
	absent      stage = iota
	interrupted       // absent, and it was running when it left
	waiting
	held
	reserved
	active
	endingUnplaced // ending, and it held nothing before
	endingReserved // ending, after reserved
	endingActive   // ending, after active
	ended
)

var classOf = [...]Class{
	absent: Absent, interrupted: Absent, waiting: Waiting, held: Held, reserved: Reserved, active: Active,
	endingUnplaced: Ending, endingReserved: Ending, endingActive: Ending, ended: Terminal,
}

// running reports whether the job has been placed, and that run is not over.
func (s stage) running() bool { return s == active || s == endingActive }

// next returns the stage of a job that goes on to a class.
func (s stage) next(to Class) stage {
	switch {
	case to == Absent && s.running():
		return interrupted
	case to == Ending && (s.running() || s == interrupted):
		return endingActive
	case to == Ending && (s == reserved || s == endingReserved):
		return endingReserved
	}
	return [...]stage{Absent: absent, Waiting: waiting, Held: held, Reserved: reserved, Active: active, Ending: endingUnplaced, Terminal: ended}[to]
}

// An effect is a bit set of what a change of class brings about.
type effect uint8

const (
	wait      effect = 1 << iota // a wait starts
	waitAgain                    // a wait starts, unless the job is still in its first wait
	place                        // the wait ends with a sample, and a run starts
	finish                       // the run ends with a sample
	requeue                      // the job has lost its resources
	end                          // the job has ended
)

// rules gives the effects of going from a stage to a class. A change that is not listed
// has no effect. So a wait goes on from waiting to reserved, and stops without a sample
// when the job is held, is ending or ends. A run goes on while the job is ending.
var rules = [...][Terminal + 1]effect{
	absent:         {Waiting: wait, Reserved: wait, Active: wait | place, Terminal: end},
	interrupted:    {Waiting: wait, Reserved: wait, Active: wait | place, Terminal: end},
	held:           {Waiting: wait, Reserved: wait, Active: wait | place, Terminal: end},
	endingUnplaced: {Waiting: wait, Reserved: wait, Active: wait | place, Terminal: end},

	waiting: {Active: place, Terminal: end},

	reserved:       {Held: requeue, Waiting: requeue | waitAgain, Active: place, Terminal: end},
	endingReserved: {Held: requeue, Waiting: requeue | wait, Reserved: wait, Active: wait | place, Terminal: end},

	active:       {Held: finish | requeue, Waiting: finish | requeue | wait, Reserved: wait, Terminal: finish | end},
	endingActive: {Held: finish | requeue, Waiting: finish | requeue | wait, Reserved: wait, Terminal: finish | end},
}

func (e effect) has(one effect) bool { return e&one != 0 }
