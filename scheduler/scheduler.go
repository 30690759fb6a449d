package scheduler

// To change this package, start with advance.go, which applies a report to a job, and with
// "Inside the scheduler" in docs/architecture.md.
//
// A job is "in the levels" while it is added to its tallies and nodes. To change a job, the
// code subtracts it, changes it and adds it again. A parameter named sign is +1 to add and
// -1 to subtract.

import (
	"errors"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/list"
	"github.com/clustermeter/clustermeter/internal/timeline"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// A Scheduler records the jobs, queues and nodes of one scheduler, or of one of
// its partitions. S is the type of the host's states.
type Scheduler[S comparable] struct {
	handle core.Handle[flatSnapshot, state]

	// These are constant, and let a report be prepared before the lock is taken.
	states    []S // by index
	hasActive bool
	clock     *clock
}

// An Option configures a [Scheduler].
type Option func(*config)

type config struct {
	waitByQueue       bool
	idleExpiry        time.Duration // 0 for never
	hasExplicitExpiry bool          // idleExpiry is from WithIdleQueueExpiry
	accounts          bool
	runOutcomes       bool
	idleAfter         time.Duration
	shapes            []shape
	journal           *journal.Journal // nil without WithUsage
	wasWatched        bool             // the journal has been told of the opening
	err               error
}

// unusedKeys returns the attribute keys of the options that were not given.
func (c *config) unusedKeys() (keys []string) {
	if !c.accounts {
		keys = append(keys, "user", "priority", "project")
	}
	if len(c.shapes) == 0 {
		keys = append(keys, "shape")
	}
	return keys
}

// WithWaitByQueue adds the attribute queue to the histograms of waits, starts and
// runs. The SDK never forgets a histogram's series, so every queue that ever had
// a sample counts against the series limit. Use it where queues are few and stay.
func WithWaitByQueue() Option {
	return func(c *config) { c.waitByQueue = true }
}

// WithTransientQueues is for queues that come and go unannounced, as users and namespaces do.
// It ends a queue once the queue has been empty for ten minutes, unless the queue was added
// with [Scheduler.QueueAdded] or has a quota, a parent or a child.
func WithTransientQueues() Option {
	return func(c *config) { c.idleExpiry, c.hasExplicitExpiry = 10*time.Minute, false }
}

// WithIdleQueueExpiry is [WithTransientQueues] for a host that wants the series of an idle
// queue to disappear. The queue ends once it has been empty for d. The counters of the queue
// and its accounts then stay for the retention, rather than for a day.
func WithIdleQueueExpiry(d time.Duration) Option {
	return func(c *config) {
		c.idleExpiry, c.hasExplicitExpiry = min(d, maxAge), true
		if d <= 0 {
			c.err = errors.Join(c.err, fmt.Errorf("WithIdleQueueExpiry: the duration is %v; it must be above 0", d))
		}
	}
}

// New opens the set on reg. To reopen a set that lingers, give the same states.
func New[S comparable](reg *instrument.Registry, states States[S], options ...Option) (*Scheduler[S], error) {
	c := config{idleAfter: defaultIdleAfter}
	for _, option := range options {
		option(&c)
	}
	declared, all, err := states.resolve()
	if err != nil {
		return nil, fmt.Errorf("scheduler: states: %w", err)
	}
	sc := &Scheduler[S]{states: all, hasActive: declared.has(timeline.Active), clock: newClock()}
	def := definition
	def.UnusedKeys = c.unusedKeys()
	err = sc.handle.Open(reg, &def, "", func(s *state) error {
		switch {
		case c.err != nil:
			return c.err
		case s.names == nil:
			s.declare(declared)
		case !declared.equal(&s.layout):
			return errors.New("a closed set with these attributes and other states is still exported; its counters cannot resume")
		}
		s.config, s.clock = c, sc.clock
		s.queueNames.SetKeep(s.Kind.KeepCounters())
		if c.hasExplicitExpiry {
			s.queueNames.SetKeep(0)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if c.journal != nil {
		if err := c.journal.Attach(journalSet{sc.do}); err != nil {
			sc.do(func(s *state) { s.journal = nil })
			sc.Close()
			return nil, fmt.Errorf("scheduler: %w", err)
		}
	}
	return sc, nil
}

// Snapshot returns the current values. It works with any provider, or none.
func (sc *Scheduler[S]) Snapshot() Snapshot {
	if sc == nil {
		return Snapshot{}
	}
	return new(sc.handle.Snapshot()).snapshot()
}

// Close ends the set, its queues and its pools. A scheduler closes the set when it loses its
// leadership. When it becomes the leader, it opens a set and observes or syncs its jobs.
func (sc *Scheduler[S]) Close() {
	if sc != nil {
		sc.handle.Close()
	}
}

// state is what the set has recorded. The Instance's lock guards it.
type state struct {
	*core.Instance
	config
	layout
	clock *clock // of the latest opening

	// The features that the host has used. Their metrics are exported from then on.
	observing, hasReasons, hasFairShare bool

	jobs        ledger.Index[job]
	ended       ledger.Index[moment] // the times of the observed endings that have no entry in jobs
	departed    list.List[job, *job] // in the order of their leaving
	spareExtras ledger.Spares[extras]
	parts       map[partKey]*part
	spareParts  ledger.Spares[part]
	measured    []*job // the jobs that have a jobUse
	stalled     []*job // the live jobs that have a stall
	spareUses   ledger.Spares[jobUse]

	// Scratch space for one call. Local variables would escape to the heap.
	unlisted job // the job of CountTerminal
	rise     rise

	validator ledger.Validator

	queues      map[string]*queue
	queueNames  *core.Names[queueCounts]
	idle        list.List[queue, *queue] // the queues that are to expire, the earliest first
	spareQueues ledger.Spares[queue]
	overcounts  overcounts

	accountQuotas map[*subtally]*queue
	quotaChanges  uint64 // rises with each change of accountQuotas or of the tree of queues

	nodes      map[string]*node
	spareNodes ledger.Spares[node]
	pools      map[string]*pool
	poolNames  *core.Names[*ledger.ResourceNames]

	waits, starts timing.Timer
	runs          []timing.Timer // by state
	attempts      [results]timing.Timer
}

func newState(in *core.Instance) *state {
	s := &state{
		Instance: in, jobs: ledger.NewIndex[job](), ended: ledger.NewIndex[moment](),
		parts: map[partKey]*part{}, accountQuotas: map[*subtally]*queue{},
		queues: map[string]*queue{}, overcounts: overcounts{}, nodes: map[string]*node{}, pools: map[string]*pool{},
		waits: timing.NewTimer(in, waitDuration, "", ""), starts: timing.NewTimer(in, startDuration, ""),
	}
	s.poolNames = core.NewNames(&in.Owner, in.Kind.Table("pool", ""), core.NameSpec[*ledger.ResourceNames]{
		Series: tenths, SharedTable: in.Kind.Table("resource", "pool"),
		Init: func(name *core.Name[*ledger.ResourceNames]) {
			name.Counts = ledger.NewResourceNames(&name.Owner, in.Kind.Table("resource", "pool"), tenths)
		},
	})
	for _, result := range resultNames.All() {
		s.attempts[result] = timing.NewTimer(in, attemptDuration, result.String())
	}
	return s
}

func (s *state) declare(l layout) {
	s.layout = l
	for _, name := range l.names {
		s.runs = append(s.runs, timing.NewTimer(s.Instance, runDuration, "", name))
	}
	s.queueNames = core.NewNames(&s.Owner, s.Kind.Table("queue", ""), core.NameSpec[queueCounts]{
		Series: l.seriesOfStates(), SharedTable: s.Kind.Table("resource", "queue"), Init: s.initQueueCounts,
	})
}

func (s *state) empty() {
	if s.journal != nil { // the jobs do not end: the record has them until they were last seen
		s.journalWatched()
		s.journal = nil
	}
	now := s.clock.now()
	for _, q := range s.queues {
		s.removeQueue(q, now)
	}
	for _, n := range s.nodes {
		s.forgetNode(n)
	}
	s.jobs, s.ended, s.departed = ledger.NewIndex[job](), ledger.NewIndex[moment](), list.List[job, *job]{}
	s.parts, s.measured, s.stalled = map[partKey]*part{}, nil, nil
	s.spareParts, s.spareUses, s.spareExtras, s.spareQueues, s.spareNodes = nil, nil, nil, nil, nil
}

// do calls f under the set's lock, unless sc is nil or closed.
func (sc *Scheduler[S]) do(f func(*state)) {
	if sc != nil {
		sc.handle.Do(f)
	}
}
