package master

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Master records the events of one master process.
type Master struct {
	handle core.Handle[Snapshot, state]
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
		c.levels = levels
		if levels == nil {
			c.err = errors.New("WithLevels: the function is nil")
		}
	}
}

// WithQueueLength supplies the number of events of one type that wait for the
// master's loop. A type without a function reads 0.
func WithQueueLength(t EventType, length func() int) Option {
	return func(c *config) {
		c.queues[t] = length
		if length == nil || !eventTypeNames.Has(t) {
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
	if err := m.handle.Open(reg, &definition, "", c.start); err != nil {
		return nil, err
	}
	return m, nil
}

// SetElected says whether this process leads. One that does not forgets its
// agents, frameworks, offers, tasks, executors and operations, and ignores
// their events, so that a sum over all masters is right. It keeps its counters
// and still counts messages.
func (m *Master) SetElected(elected bool) {
	m.do(func(s *state) {
		if !elected {
			s.demote()
		}
		s.elected.Store(elected)
	})
}

// SetSubscribers sets the number of open subscriptions to the operators' event
// stream.
func (m *Master) SetSubscribers(n int) {
	m.do(func(s *state) {
		if s.Check(n >= 0) {
			s.subscribers = int64(n)
		}
	})
}

// Snapshot returns the current values. It works with any provider, or none.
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

// state is what the set has recorded. The Instance's lock guards all that is not atomic.
type state struct {
	*core.Instance
	elected atomic.Bool // changes under the lock
	started time.Time

	hostLevels  *core.Func[Levels]
	hostQueues  map[EventType]*core.Func[int64]
	subscribers int64

	inventory    ledger.Inventory
	levels       levels
	latestLevels *Levels // what hostLevels gave for the latest snapshot; nil if it failed
	hostPools    [2]held // the capacity and the allocation that it gave

	agents     *ledger.Ledger[Agent, agent]
	frameworks *ledger.Ledger[Framework, framework]
	tasks      *ledger.Ledger[Task, task]
	executors  *ledger.Ledger[Executor, held]
	operations *ledger.Ledger[Operation, Operation]
	offers     *ledger.Ledger[struct{}, struct{}]

	agentCounts     agentCounts
	principals      core.Members[principalCounts] // with a reference for each framework
	terminations    [taskStates][sources]reasonCounts
	operationsEnded [operationTypes][operationStates]int64
	messageCounts
}

func newState(in *core.Instance) *state {
	s := &state{
		Instance:   in,
		offers:     ledger.NewIDs(in),
		principals: core.Members[principalCounts]{Names: core.NewNames(&in.Owner, in.Kind.Table("principal", ""), core.NameSpec[principalCounts]{Series: 1})},
	}
	s.inventory.ExportAs(ledger.NewResourceNames(&in.Owner, in.Kind.Table("resource", ""), 2)) // revocable and not
	s.agents = ledger.New(in, s.agentRules())
	s.frameworks = ledger.New(in, s.frameworkRules())
	s.tasks = ledger.New(in, s.taskRules())
	s.executors = ledger.New(in, s.executorRules())
	s.operations = ledger.New(in, s.operationRules())
	reasons := in.Kind.Table("reason", "")
	for state := range s.terminations {
		for source := range sources {
			s.terminations[state][source].Names = core.NewNames(&in.Owner, reasons, core.NameSpec[atomic.Int64]{Series: 1})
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
	s.hostQueues = map[EventType]*core.Func[int64]{}
	for t, length := range c.queues {
		s.hostQueues[t] = core.NewLength(s.Instance, fmt.Sprintf("%s: length of the %v queue", s.Name(), t), length)
	}
	if c.levels != nil {
		s.hostLevels = core.NewFunc(s.Instance, s.Name()+": levels", func(ctx context.Context) (Levels, error) {
			if !s.elected.Load() {
				return Levels{}, nil
			}
			return checkLevels(c.levels(ctx))
		})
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
	s.free(&s.hostPools[0])
	s.free(&s.hostPools[1])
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

// do calls f under the set's lock, unless m is nil or closed.
func (m *Master) do(f func(*state)) {
	if m != nil {
		m.handle.Do(f)
	}
}

// leading is do for an event that only the leader records.
func (m *Master) leading(f func(*state)) {
	m.do(func(s *state) {
		if s.elected.Load() {
			f(s)
		}
	})
}
