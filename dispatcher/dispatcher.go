package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// A Dispatcher records one event loop and its queue.
type Dispatcher struct {
	handle   core.Handle[Snapshot, state]
	classify func(error) string
}

// An Option configures a [Dispatcher].
type Option func(*config)

type config struct {
	length   func() int
	classify func(error) string
	err      error
}

// WithQueueLength supplies the number of events that wait. Without it the
// length is left out.
func WithQueueLength(length func() int) Option {
	return func(c *config) {
		c.length = length
		if length == nil {
			c.err = errors.New("WithQueueLength: the function is nil")
		}
	}
}

// WithErrorClassifier supplies the error.type of a failed event. It should
// return one of a few words, never the message. Where it returns "" or panics,
// the default applies: "canceled", "deadline_exceeded" or "error". It runs in
// [Timer.End], outside every lock.
func WithErrorClassifier(classify func(error) string) Option {
	return func(c *config) {
		c.classify = classify
		if classify == nil {
			c.err = errors.New("WithErrorClassifier: the function is nil")
		}
	}
}

// New opens the set on reg, for the dispatcher of that name.
func New(reg *instrument.Registry, name string, options ...Option) (*Dispatcher, error) {
	var c config
	for _, option := range options {
		option(&c)
	}
	d := &Dispatcher{classify: c.classify}
	err := d.handle.Open(reg, &definition, name, func(s *state) error {
		if c.err != nil {
			return c.err
		}
		s.name, s.hasLength = core.Clean(name), c.length != nil
		if s.hasLength {
			s.length = core.NewLength(s.Instance, s.Name()+": queue length", c.length)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// RecordWait records how long an event was in the queue. The host keeps the
// time of enqueueing with the event. ctx supplies the exemplar's trace.
func (d *Dispatcher) RecordWait(ctx context.Context, wait time.Duration) {
	var sample timing.Sample
	d.do(func(s *state) { sample = s.waits.Add(wait) })
	sample.Record(ctx)
}

// EventsEnqueued counts n events that entered the queue. The series starts with
// the first call, which may be with 0.
func (d *Dispatcher) EventsEnqueued(n int) {
	d.do(func(s *state) {
		if s.Check(n >= 0) {
			s.enqueued, s.hasEnqueued = s.enqueued+int64(n), true
		}
	})
}

// EventsRetried counts n events that will be handled again, perhaps after a
// delay. The series starts with the first call, which may be with 0.
func (d *Dispatcher) EventsRetried(n int) {
	d.do(func(s *state) {
		if s.Check(n >= 0) {
			s.retried, s.hasRetried = s.retried+int64(n), true
		}
	})
}

// EventsDropped counts n events that no handler will see, for a reason such as
// "queue_full". A call with 0 starts the series, so that an alert sees the
// first drop.
func (d *Dispatcher) EventsDropped(reason string, n int) {
	d.do(func(s *state) {
		if s.Check(n >= 0) {
			s.dropped.Label(cmp.Or(reason, enum.Unspecified)).Counts += int64(n)
		}
	})
}

// Snapshot returns the current values. It works with any provider, or none.
func (d *Dispatcher) Snapshot() Snapshot {
	if d == nil {
		return Snapshot{}
	}
	return d.handle.Snapshot()
}

// Close ends the set and its families. Events in flight are not counted.
func (d *Dispatcher) Close() {
	if d != nil {
		d.handle.Close()
	}
}

// state is what the set has recorded. The Instance's lock guards all but the lanes.
type state struct {
	*core.Instance
	epoch     time.Time // constant; time.Since reads one clock where time.Now reads two
	durations *core.Histogram

	name      string
	length    *core.Func[int64]
	hasLength bool
	waits     timing.Timer
	dropped   *core.Names[int64]
	families  *core.Names[family]

	enqueued, retried       int64
	hasEnqueued, hasRetried bool
}

func newState(in *core.Instance) *state {
	return &state{
		Instance:  in,
		epoch:     time.Now(),
		durations: in.Histogram(eventDuration),
		waits:     timing.NewTimer(in, waitDuration),
		dropped:   core.NewNames(&in.Owner, in.Kind.Table("reason", ""), core.NameSpec[int64]{Series: 1}),
		families: core.NewNames(&in.Owner, in.Kind.Table("family", ""), core.NameSpec[family]{Series: 1, Init: func(n *core.Name[family]) {
			n.Counts.name = n.Value
			n.Counts.types = core.NewNames(&in.Owner, in.Kind.Table("type", ""), core.NameSpec[tallies]{Series: 1})
		}}),
	}
}

func (s *state) empty() {
	s.length = nil
	for f := range s.families.All {
		f.Counts.open, f.Counts.reported = false, InFlight{}
		f.Counts.lanes.dropFlights()
	}
}

// do calls f under the set's lock, unless d is nil or closed.
func (d *Dispatcher) do(f func(*state)) {
	if d != nil {
		d.handle.Do(f)
	}
}
