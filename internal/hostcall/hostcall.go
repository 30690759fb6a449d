// Package hostcall runs a function of the host's so that it can neither crash
// nor stall its caller.
package hostcall

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
)

// timeout is how long the functions of one collection may take together.
const timeout = time.Second

// A Caller is a [Func] of any result type.
type Caller interface {
	start() <-chan struct{}
	wait(ctx context.Context, done <-chan struct{}) error
}

// A Func holds a function of the host's and its latest result. At most one
// call is in flight, so one that hangs costs one goroutine in all.
type Func[T any] struct {
	name string
	fn   func(context.Context) (T, error)

	mu     sync.Mutex    // guards the fields below
	flight chan struct{} // closed when the call in flight returns; nil without one
	value  T
	err    error
}

// New returns a Func for fn. Errors begin with name.
func New[T any](name string, fn func(context.Context) (T, error)) *Func[T] {
	return &Func[T]{name: name, fn: fn, err: errors.New("not called yet")}
}

// Length returns a Func for a function that gives the length of a queue.
func Length(name string, fn func() int) *Func[int64] {
	return New(name, func(context.Context) (int64, error) {
		n := fn()
		if n < 0 {
			return 0, fmt.Errorf("negative length %d", n)
		}
		return int64(n), nil
	})
}

// Once starts a call of f and returns a Caller that only waits for that call.
func (f *Func[T]) Once() Caller { return once[T]{f, f.start()} }

type once[T any] struct {
	*Func[T]
	done <-chan struct{}
}

func (o once[T]) start() <-chan struct{} { return o.done }

// Value returns the result of the latest [Refresh], and whether there was one.
func (f *Func[T]) Value() (T, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.value, f.err == nil
}

// Refresh calls the functions side by side, waits for them under one deadline,
// and passes each failure to [otel.Handle]. The caller must hold no lock.
func Refresh(ctx context.Context, callers []Caller) {
	if len(callers) == 0 {
		return
	}
	wait := timeout
	if deadline, ok := ctx.Deadline(); ok {
		// A reader collects and exports under the same deadline: leave it time.
		wait = min(wait, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()

	done := make([]<-chan struct{}, len(callers))
	for i, c := range callers {
		done[i] = c.start()
	}
	for i, c := range callers {
		if err := c.wait(ctx, done[i]); err != nil {
			otel.Handle(err)
		}
	}
}

func (f *Func[T]) start() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.flight == nil {
		f.flight = make(chan struct{})
		go f.call()
	}
	return f.flight
}

func (f *Func[T]) call() {
	// Collections share the call, so it is bound to the context of none.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	var value T
	err := errors.New("ended its goroutine")
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.value, f.err = value, err
		close(f.flight)
		f.flight = nil
	}()
	value, err = f.fn(ctx)
}

func (f *Func[T]) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.flight == done {
		f.err = fmt.Errorf("no answer in time: %w", ctx.Err())
	}
	if f.err != nil {
		return fmt.Errorf("%s: %w", f.name, f.err)
	}
	return nil
}
