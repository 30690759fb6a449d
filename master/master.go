package master

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/hostcall"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// A Master records the events of one master process.
type Master struct {
	handle metricset.Handle[Snapshot, state]
}

// An Option configures a [Master].
type Option func(*config)

type config struct {
	levels func(context.Context) (Levels, error)
	queues map[EventType]func() int
	err    error
}

// WithLevels exports what levels returns instead of the ledger's totals, for a
// host that keeps them already. It is called for each collection and snapshot
// while the master is elected.
//
// Counters work as without it. The host may leave tasks and operations
// unreported and count their endings with [Master.CountTerminal] and
// [Master.CountOperation].
func WithLevels(levels func(context.Context) (Levels, error)) Option {
	return func(c *config) {
		if c.levels = levels; levels == nil {
			c.err = errors.New("WithLevels: the function is nil")
		}
	}
}

// WithQueueLength supplies the number of events of one type that wait for the
// master's loop. A type without a function reads 0.
func WithQueueLength(t EventType, length func() int) Option {
	return func(c *config) {
		if c.queues[t] = length; length == nil || !eventTypeNames.Has(t) {
			c.err = fmt.Errorf("WithQueueLength: the event type is %v or the function is nil", t)
		}
	}
}

// New opens the set on reg. The master is elected until told otherwise.
func New(reg *instrument.Registry, options ...Option) (*Master, error) {
	c := config{queues: map[EventType]func() int{}}
	for _, option := range options {
		option(&c)
	}
	m := &Master{}
	if err := m.handle.Open(&definition, reg, nil, c.start); err != nil {
		return nil, err
	}
	return m, nil
}

// SetElected says whether this process leads. One that does not forgets its
// agents, frameworks, offers, tasks, executors and operations, and ignores
// their events, so that a sum over all masters is right. It keeps its counters
// and still counts messages.
func (m *Master) SetElected(elected bool) {
	if s := m.lock(); s != nil {
		defer s.Unlock()
		if !elected {
			s.demote()
		}
		s.elected.Store(elected)
	}
}

// SetSubscribers sets the number of open subscriptions to the operators' event
// stream.
func (m *Master) SetSubscribers(n int) {
	if s := m.lock(); s != nil {
		defer s.Unlock()
		if s.Check(n >= 0) {
			s.subscribers = int64(n)
		}
	}
}

// Snapshot returns the figures as they are now, under any provider.
func (m *Master) Snapshot() Snapshot {
	if m == nil {
		return Snapshot{}
	}
	return m.handle.Snapshot()
}

// Close ends the set.
func (m *Master) Close() {
	if m != nil {
		m.handle.Close()
	}
}

// state holds the figures. The Instance's lock guards all that is not atomic.
type state struct {
	*collect.Instance
	elected atomic.Bool // changes under the lock
	started time.Time

	hostLevels  *hostcall.Func[Levels]
	hostQueues  map[EventType]*hostcall.Func[int64]
	subscribers int64

	book   ledger.Book
	levels levels

	agents     *ledger.Ledger[Agent, agent]
	frameworks *ledger.Ledger[Framework, framework]
	tasks      *ledger.Ledger[Task, task]
	executors  *ledger.Ledger[Executor, held]
	operations *ledger.Ledger[Operation, Operation]
	offers     *ledger.Ledger[struct{}, struct{}]

	agentCounts     agentCounts
	principals      *bound.Group[int64] // with the number of frameworks
	terminations    [taskStates][sources]*bound.Counters
	operationsEnded [operationTypes][operationStates]int64
	messageCounts
}

func newState(in *collect.Instance) *state {
	s := &state{
		Instance:   in,
		book:       ledger.NewBook(in.Budget("resource"), 2), // revocable and not
		offers:     ledger.NewIDs(in),
		principals: collect.Group(in, "principal", bound.Shape[int64]{Series: 1, Counts: principalCounts}),
	}
	s.agents = ledger.New(in, s.agentRules())
	s.frameworks = ledger.New(in, s.frameworkRules())
	s.tasks = ledger.New(in, s.taskRules())
	s.executors = ledger.New(in, s.executorRules())
	s.operations = ledger.New(in, s.operationRules())
	reasons := in.Budget("reason")
	for state := range s.terminations {
		for source := range sources {
			s.terminations[state][source] = bound.NewCounters(reasons)
		}
	}
	return s
}

func (c *config) start(s *state) error {
	if c.err != nil {
		return c.err
	}
	s.elected.Store(true)
	s.started = time.Now()
	s.hostQueues = map[EventType]*hostcall.Func[int64]{}
	for t, length := range c.queues {
		s.hostQueues[t] = hostcall.Length(fmt.Sprintf("%s: length of the %v queue", s.Name(), t), length)
		s.Callers = append(s.Callers, s.hostQueues[t])
	}
	if c.levels != nil {
		s.hostLevels = hostcall.New(s.Name()+": levels", func(ctx context.Context) (Levels, error) {
			if !s.elected.Load() {
				return Levels{}, nil
			}
			return checkLevels(c.levels(ctx))
		})
		s.Callers = append(s.Callers, s.hostLevels)
	}
	return nil
}

func (s *state) demote() {
	s.elected.Store(false)
	s.agents.Clear()
	s.frameworks.Clear()
	s.tasks.Clear()
	s.executors.Clear()
	s.operations.Clear()
	s.offers.Clear()
}

func (s *state) empty() {
	s.demote()
	s.hostLevels, s.hostQueues, s.subscribers = nil, nil, 0
}

// live returns the state, unlocked, or nil if m is nil or closed.
func (m *Master) live() *state {
	if m == nil {
		return nil
	}
	return m.handle.State()
}

// lock returns the state, locked, or nil if m is nil or closed.
func (m *Master) lock() *state {
	if m == nil {
		return nil
	}
	return m.handle.Lock()
}

// leading is lock for an event that only the leader records.
func (m *Master) leading() *state {
	s := m.lock()
	if s != nil && !s.elected.Load() {
		s.Unlock()
		return nil
	}
	return s
}
