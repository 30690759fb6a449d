package scheduler

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// WithRunOutcomes counts what each run has consumed, once the run is over, under its outcome.
// The outcome is the state that ended the run: a terminal state, or the waiting or held state
// that the job went back to. A run here is all the time for which a job keeps its resources,
// in reserved and ending states too, so a job's outcomes add up to what it consumed. The
// histogram of run times then also has the runs that ended in a requeue.
//
// A job that is removed has no outcome. Its run is counted only if the job is reported again
// within the retention.
func WithRunOutcomes() Option {
	return func(c *config) { c.runOutcomes = true }
}

// runCounts holds the seconds that a queue's finished runs have consumed of each
// resource, by state.
type runCounts struct {
	cpu, memory, disk []float64
	custom            *core.Names[[]float64]
}

func (s *state) runCountsOf(queue *core.Name[queueCounts]) *runCounts {
	if queue.Counts.runs == nil {
		byState := func() []float64 { return make([]float64, len(s.names)) }
		queue.Counts.runs = &runCounts{byState(), byState(), byState(), core.NewNames(&queue.Owner, s.Kind.Table("resource", "runs"), core.NameSpec[[]float64]{
			Series: len(s.outcomes), Shared: true, Init: func(resource *core.Name[[]float64]) { resource.Counts = byState() },
		})}
	}
	return queue.Counts.runs
}

// countRun counts the run of e under its outcome. e must have extras.
func (s *state) countRun(e *job, outcome index) { s.countOutcome(e.queue, &e.extras.run, outcome) }

// countOutcome counts a consumption under an outcome in q, and resets the consumption.
func (s *state) countOutcome(q *queue, run *ledger.Consumption, outcome index) {
	if run.IsZero() {
		return
	}
	c := s.runCountsOf(q.exported)
	cpu, memory, disk := run.Standard()
	c.cpu[outcome] += cpu
	c.memory[outcome] += memory
	c.disk[outcome] += disk
	if disk > 0 { // the job may have held the disk in another queue
		q.counts().resources.HasDisk = true
	}
	for resource, seconds := range run.Custom {
		c.custom.Label(resource).Counts[outcome] += seconds
	}
	run.Reset()
}

// openRunCounts creates the series of every outcome at 0, for each queue and resource, so that
// an alert sees the first rise.
func (s *state) openRunCounts() {
	if !s.runOutcomes {
		return
	}
	for queue := range s.queueNames.All {
		c := s.runCountsOf(queue)
		for resource := range queue.Counts.resources.Zero().Custom {
			if resource != instrument.Other {
				c.custom.Label(resource)
			}
		}
	}
}

func (s *state) readRuns(c *runCounts) map[string]ByResource[float64] {
	byState := make(map[string]ByResource[float64], len(s.outcomes))
	for _, state := range s.outcomes {
		seconds := ByResource[float64]{CPU: c.cpu[state], Memory: c.memory[state], Disk: c.disk[state]}
		if c.custom.Len() > 0 {
			seconds.Custom = make(map[string]float64, c.custom.Len())
		}
		for resource := range c.custom.All {
			seconds.Custom[resource.Value] = resource.Counts[state]
		}
		byState[s.names[state]] = seconds
	}
	return byState
}
