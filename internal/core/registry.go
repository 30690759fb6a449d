package core

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
)

const (
	handlerWait       = 50 * time.Millisecond // how long a report waits for the host's error handler
	maxPendingReports = 100                   // bounds the goroutines that a hanging error handler can block
)

// A Registry holds every kind of set that is exported through one provider.
type Registry struct {
	Limits Limits // constant

	kinds        atomic.Pointer[[]*Kind]
	first        atomic.Pointer[Kind] // the kind that the provider collects first
	foldReported atomic.Bool
	reporting    atomic.Int64
}

// Add makes k a part of each collection. Calls of Add must not overlap.
func (r *Registry) Add(k *Kind) { r.kinds.Store(new(append(r.Kinds(), k))) }

// Kinds returns the kinds in the order in which they were added.
func (r *Registry) Kinds() []*Kind { return *cmp.Or(r.kinds.Load(), new([]*Kind)) }

// Report passes errs to otel.Handle on another goroutine, and waits only briefly.
// The handler is the host's code: it may panic, take its locks or call a set.
func (r *Registry) Report(errs ...error) {
	if len(errs) == 0 || r.reporting.Load() >= maxPendingReports {
		return
	}
	r.reporting.Add(1)
	done := make(chan struct{})
	go func() {
		defer r.reporting.Add(-1)
		defer close(done)
		defer func() { _ = recover() }()
		for _, err := range errs {
			otel.Handle(err)
		}
	}()
	select {
	case <-done:
	case <-time.After(handlerWait):
	}
}

// Collect returns the open and lingering sets of k, ready to be read.
//
// The SDK runs the callback of each kind in turn, always in the same order. The first callback
// calls the host's functions of all kinds, so that those functions share one deadline.
func (r *Registry) Collect(ctx context.Context, k *Kind) []*Instance {
	r.first.CompareAndSwap(nil, k)
	if r.first.Load() == k {
		r.prepare(ctx)
	}
	return k.instances()
}

func (r *Registry) prepare(ctx context.Context) {
	var calls []*call
	for _, k := range r.Kinds() {
		for _, in := range k.instances() {
			calls = append(calls, in.takeCalls()...)
		}
	}
	errs, _ := runAll(ctx, calls)

	for _, k := range r.Kinds() {
		k.foldEarly()
		for t := range k.allTables {
			if t.refused.Load() && !r.foldReported.Swap(true) {
				errs = append(errs, fmt.Errorf("%s: the limit of %d series is reached, so further ones are added up under %s; raise instrument.WithSeriesLimit",
					k.Name, t.limits.Live, Other))
			}
		}
	}
	r.Report(errs...)
}
