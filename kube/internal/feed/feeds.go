// Package feed passes the events of several informers to their handlers, one at a
// time and with the objects in the types that the handlers want.
package feed

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// An Informer is the part of an informer that is needed.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	RemoveEventHandler(cache.ResourceEventHandlerRegistration) error
}

// Feeds holds the subscriptions of one watcher.
type Feeds struct {
	prefix string // of its errors
	open   context.Context
	close  context.CancelFunc

	mu            sync.Mutex // guards the fields below
	subscriptions []subscription
	postponed     bool

	handling sync.Mutex // is held by the handler that runs, and guards the fields below
	reported map[string]bool
	faults   []error // for the error handler, which must run under no lock
}

type subscription struct {
	informer     Informer
	registration cache.ResourceEventHandlerRegistration
}

// New returns Feeds whose errors begin with the name of a package.
func New(prefix string) *Feeds {
	open, stop := context.WithCancel(context.Background())
	return &Feeds{prefix: prefix, open: open, close: stop, reported: map[string]bool{}}
}

// Subscribe calls changed for each event of an informer, which may be nil. old is
// nil for an object that was added, and now for one that was deleted. An object that
// takes the name of another comes as a deletion and an addition.
func Subscribe[T any](f *Feeds, name string, informer Informer, changed func(old, now *T)) error {
	if informer == nil {
		return nil
	}
	registration, err := informer.AddEventHandler(&handler[T]{f, changed})
	if err != nil {
		return fmt.Errorf("%s: the informer of %s: %w", f.prefix, name, err)
	}
	f.mu.Lock()
	f.subscriptions = append(f.subscriptions, subscription{informer, registration})
	f.mu.Unlock()
	if f.open.Err() != nil {
		f.Close()
	}
	return nil
}

// Afterwards calls subscribe once the listings of the informers so far are recorded.
// If that is later, an error goes to the error handler. Call it at most once.
func (f *Feeds) Afterwards(subscribe func() error) error {
	if f.haveListed() {
		return subscribe()
	}
	f.setPostponed(true)
	go func() {
		listed := func(context.Context) (bool, error) { return f.haveListed(), nil }
		if wait.PollUntilContextCancel(f.open, 50*time.Millisecond, false, listed) != nil {
			return
		}
		if err := subscribe(); err != nil {
			otel.Handle(err)
			return
		}
		f.setPostponed(false)
	}()
	return nil
}

func (f *Feeds) setPostponed(postponed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.postponed = postponed
}

// HasSynced reports whether the first listing of each informer has been recorded.
func (f *Feeds) HasSynced() bool {
	f.mu.Lock()
	postponed := f.postponed
	f.mu.Unlock()
	return !postponed && f.haveListed()
}

func (f *Feeds) haveListed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !slices.ContainsFunc(f.subscriptions, func(s subscription) bool { return s.registration != nil && !s.registration.HasSynced() })
}

// Do runs handle as a handler is run: while no other is, and not after Close.
func (f *Feeds) Do(handle func()) {
	for _, err := range f.run(handle) {
		otel.Handle(err)
	}
}

func (f *Feeds) run(handle func()) (faults []error) {
	f.handling.Lock()
	defer f.handling.Unlock()
	if f.open.Err() == nil {
		handle()
	}
	faults, f.faults = f.faults, nil
	return faults
}

// maxCauses bounds the memory and the noise of ReportOnce.
const maxCauses = 100

// ReportOnce passes a message to the error handler, unless one with that cause has
// been passed. Only a handler may call it.
func (f *Feeds) ReportOnce(cause, message string) {
	if !f.reported[cause] && len(f.reported) < maxCauses {
		f.reported[cause] = true
		f.faults = append(f.faults, fmt.Errorf("%s: %s", f.prefix, message))
	}
}

// Close removes the handlers. The informers go on running.
func (f *Feeds) Close() {
	f.close()
	for _, s := range f.takeSubscriptions() {
		if err := s.informer.RemoveEventHandler(s.registration); err != nil {
			go otel.Handle(fmt.Errorf("%s: removing a handler: %w", f.prefix, err)) // the caller may hold a lock that the error handler takes
		}
	}
}

// takeSubscriptions returns each subscription once, and leaves it for HasSynced.
func (f *Feeds) takeSubscriptions() (taken []subscription) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.subscriptions {
		if s.informer != nil {
			taken = append(taken, s)
			f.subscriptions[i].informer = nil
		}
	}
	return taken
}
