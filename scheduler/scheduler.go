package scheduler

import (
	"errors"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// A Scheduler records the jobs and queues of one scheduler, or of one of its
// partitions. S is the type of the host's states.
type Scheduler[S comparable] struct {
	handle  metricset.Handle[reading, state]
	indices map[S]index // constant
}

// An Option configures a [Scheduler].
type Option func(*config)

type config struct{ waitByQueue bool }

// WithWaitByQueue adds the attribute queue to the histogram of waits. The SDK
// never forgets a histogram's series, so every queue that ever had a wait counts
// against the series limit. Use it where queues are few and stay.
func WithWaitByQueue() Option {
	return func(c *config) { c.waitByQueue = true }
}

// New opens the set on reg. To reopen one that lingers, give the same states.
func New[S comparable](reg *instrument.Registry, states States[S], options ...Option) (*Scheduler[S], error) {
	var c config
	for _, option := range options {
		option(&c)
	}
	declared, indices, err := states.resolve()
	if err != nil {
		return nil, fmt.Errorf("scheduler: states: %w", err)
	}
	sc := &Scheduler[S]{indices: indices}
	err = sc.handle.Open(&definition, reg, nil, func(s *state) error {
		if s.members == nil {
			s.declare(declared)
		} else if !declared.equal(&s.layout) {
			return errors.New("a closed set with these attributes and other states is still exported; its counters cannot resume")
		}
		s.config = c
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sc, nil
}

// Snapshot returns the figures as they are now, under any provider.
func (sc *Scheduler[S]) Snapshot() Snapshot {
	if sc == nil {
		return Snapshot{}
	}
	return sc.handle.Snapshot().snapshot()
}

// Close ends the set and its queues. A scheduler that loses its leadership
// closes it; one that gains it opens it and syncs its jobs.
func (sc *Scheduler[S]) Close() {
	if sc != nil {
		sc.handle.Close()
	}
}

// state holds the figures, under the Instance's lock.
type state struct {
	*collect.Instance
	config
	layout
	epoch time.Time

	jobs       *ledger.Ledger[submission, job]
	queues     map[string]*queue
	spareQueue *queue
	members    *bound.Group[levels] // with a count for each terminal state

	waits    metricset.Timer
	attempts [results]metricset.Timer
}

func newState(in *collect.Instance) *state {
	s := &state{Instance: in, epoch: time.Now(), queues: map[string]*queue{}, waits: metricset.NewTimer(in, waitDuration)}
	s.jobs = ledger.New(in, s.jobRules())
	for result := range s.attempts {
		s.attempts[result] = metricset.NewTimer(in, attemptDuration)
	}
	return s
}

func (s *state) declare(l layout) {
	s.layout = l
	live, resources := int(l.terminal), s.Budget("resource")
	s.members = collect.Group(s.Instance, "queue", bound.Shape[levels]{
		Series: max(live, len(l.names)-live),
		Counts: len(l.names) - live,
		Init: func(q *levels) {
			q.budget, q.jobs = resources.Share(), make([]int64, live)
			q.book = ledger.NewBook(q.budget, 1)
		},
		Free: func(q *levels) { q.budget.Release() },
	})
}

func (s *state) empty() {
	s.jobs.Clear()
	for _, q := range s.queues {
		s.removeQueue(q)
	}
}

func (s *state) now() time.Duration { return time.Since(s.epoch) }

// lock returns the state, locked, or nil if sc is nil or closed.
func (sc *Scheduler[S]) lock() *state {
	if sc == nil {
		return nil
	}
	return sc.handle.Lock()
}
