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

// A call runs a host's function on a goroutine of its own, so that the function can neither
// crash nor stall its caller. At most one run is under way, so a function that hangs costs
// only one goroutine.
type call struct {
	name string
	fn   func(context.Context) error
	once bool // it was started when it was made, and is never started again

	mu      sync.Mutex    // guards the fields below
	done    chan struct{} // closed when the present run returns; nil between runs
	err     error         // of the latest run
	failing bool          // the latest wait ended in an error
}

// A Func is a host's function, with its latest result.
type Func[T any] struct {
	call
	value T
}

// NewFunc arranges for fn to be called before each snapshot, until the set is closed. Errors
// begin with name. The caller holds the Instance's lock.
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

// Value returns the latest result, and whether the latest run succeeded.
func (f *Func[T]) Value() (T, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.value, f.err == nil
}

// CallAgain starts one more run, even if a run is under way, and makes the next collection
// wait for it. The caller holds the Instance's lock.
func (f *Func[T]) CallAgain(in *Instance) {
	last := &call{name: f.name, fn: f.fn}
	last.start()
	last.once, in.calls = true, append(in.calls, last)
}

// runAll runs the calls concurrently, under one deadline. It returns all their errors, and
// separately the errors of the calls that did not fail the previous time.
func runAll(ctx context.Context, calls []*call) (all, newErrs []error) {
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

	runs := make([]<-chan struct{}, len(calls))
	for i, c := range calls {
		runs[i] = c.start()
	}
	for i, c := range calls {
		if first, err := c.wait(ctx, runs[i]); err != nil {
			all = append(all, err)
			if first {
				newErrs = append(newErrs, err)
			}
		}
	}
	return all, newErrs
}

// start starts a run unless one is under way, and returns the channel to wait on. It returns
// nil for a finished call that runs only once.
func (c *call) start() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done == nil && !c.once {
		c.done = make(chan struct{})
		go c.run()
	}
	return c.done
}

func (c *call) run() {
	// Several collections may wait for this run, so it does not use the context of any of
	// them.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	err := errors.New("ended its goroutine")
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.done)
		c.done, c.err = nil, err
	}()
	err = c.fn(ctx)
}

func (c *call) wait(ctx context.Context, done <-chan struct{}) (first bool, _ error) {
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if done != nil && c.done == done {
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
	return c.done != nil
}
