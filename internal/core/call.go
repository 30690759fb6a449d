package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// timeout is how long the host's functions may take in one collection, together.
const timeout = time.Second

// A call runs a function of the host's on a goroutine of its own, so that it can
// neither crash nor stall its caller. At most one run is in flight, so a
// function that hangs costs one goroutine in all.
type call struct {
	name string
	fn   func(context.Context) error
	once bool // it ran when it was made, and is only waited for

	mu      sync.Mutex    // guards the fields below
	flight  chan struct{} // closed when the run in flight returns; nil without one
	err     error         // of the latest run
	failing bool          // the latest wait ended in an error
}

// A Func is a function of the host's, with its latest result.
type Func[T any] struct {
	call
	value T
}

// NewFunc has fn called before each snapshot of the set, until that is closed.
// Errors begin with name. The caller holds the Instance's lock.
func NewFunc[T any](in *Instance, name string, fn func(context.Context) (T, error)) *Func[T] {
	f := &Func[T]{call: call{name: name, err: errors.New("not called yet")}}
	f.fn = func(ctx context.Context) error {
		value, err := fn(ctx)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.value, f.err = value, err
		return err
	}
	in.calls = append(in.calls, &f.call)
	return f
}

// NewLength is NewFunc for a function that gives the length of a queue.
func NewLength(in *Instance, name string, fn func() int) *Func[int64] {
	return NewFunc(in, name, func(context.Context) (int64, error) {
		n := fn()
		if n < 0 {
			return 0, fmt.Errorf("negative length %d", n)
		}
		return int64(n), nil
	})
}

// Value returns the latest result, and whether there is a good one.
func (f *Func[T]) Value() (T, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.value, f.err == nil
}

// CallAgain starts one more run, apart from any in flight, and has the next
// collection wait for it. The caller holds the Instance's lock.
func (f *Func[T]) CallAgain(in *Instance) {
	last := &call{name: f.name, fn: f.fn}
	last.start()
	last.once, in.calls = true, append(in.calls, last)
}

// runAll runs the calls side by side, under one deadline. It returns their
// errors, and apart those of the calls that did not fail the time before.
func runAll(ctx context.Context, calls []*call) (all, fresh []error) {
	if len(calls) == 0 {
		return nil, nil
	}
	wait := timeout
	if deadline, ok := ctx.Deadline(); ok {
		// A reader collects and exports under the same deadline: leave it time.
		wait = min(wait, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()

	flights := make([]<-chan struct{}, len(calls))
	for i, c := range calls {
		flights[i] = c.start()
	}
	for i, c := range calls {
		if first, err := c.wait(ctx, flights[i]); err != nil {
			all = append(all, err)
			if first {
				fresh = append(fresh, err)
			}
		}
	}
	return all, fresh
}

// start returns the run to wait for, or nil if a call that runs once is done.
func (c *call) start() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flight == nil && !c.once {
		c.flight = make(chan struct{})
		go c.run()
	}
	return c.flight
}

func (c *call) run() {
	// Collections share the run, so it is bound to the context of none.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	err := errors.New("ended its goroutine")
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.flight)
		c.flight, c.err = nil, err
	}()
	err = c.fn(ctx)
}

func (c *call) wait(ctx context.Context, flight <-chan struct{}) (first bool, _ error) {
	if flight != nil {
		select {
		case <-flight:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if flight != nil && c.flight == flight {
		c.err = fmt.Errorf("no answer in time: %w", ctx.Err())
	}
	first, c.failing = !c.failing, c.err != nil
	if c.err != nil {
		return first, fmt.Errorf("%s: %w", c.name, c.err)
	}
	return false, nil
}

func (c *call) running() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.flight != nil
}
