// Package feed passes the events of several informers to their handlers, one at a
// time and with the objects in the types that the handlers want.
package feed

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"k8s.io/client-go/tools/cache"
)

// An Informer is the same as kube.Informer, which this package cannot import.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	RemoveEventHandler(cache.ResourceEventHandlerRegistration) error
}

// Feeds holds the subscriptions of one watcher.
type Feeds struct {
	prefix string // of its errors
	closed atomic.Bool

	mu            sync.Mutex // guards subscriptions
	subscriptions []subscription

	handling sync.Mutex // held while a handler runs; guards the fields below
	reported map[string]bool
	faults   []error // passed to the error handler once the lock is released
}

type subscription struct {
	name         string
	informer     Informer
	registration cache.ResourceEventHandlerRegistration
}

// New returns Feeds whose errors begin with the name of a package.
func New(prefix string) *Feeds {
	return &Feeds{prefix: prefix, reported: map[string]bool{}}
}

// Subscribe calls changed for each event of an informer. It does nothing for a nil informer. old is nil for an
// added object, and now is nil for a deleted object. An object that replaces another of the same name comes as
// a deletion and an addition.
func Subscribe[T any](f *Feeds, name string, informer Informer, changed func(old, now *T)) error {
	if informer == nil {
		return nil
	}
	registration, err := informer.AddEventHandler(&handler[T]{f, changed})
	if err != nil {
		return fmt.Errorf("%s: the informer of %s: %w", f.prefix, name, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscriptions = append(f.subscriptions, subscription{name, informer, registration})
	return nil
}

// HasSynced reports whether the first listing of each informer has been recorded.
func (f *Feeds) HasSynced() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !slices.ContainsFunc(f.subscriptions, func(s subscription) bool { return !s.hasSynced() })
}

// HasListed is HasSynced for the named informer. It is true if there is no such informer.
func (f *Feeds) HasListed(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !slices.ContainsFunc(f.subscriptions, func(s subscription) bool { return s.name == name && !s.hasSynced() })
}

func (s subscription) hasSynced() bool { return s.registration == nil || s.registration.HasSynced() }

// Do runs handle under the handlers' lock. After Close it does nothing.
func (f *Feeds) Do(handle func()) {
	for _, err := range f.run(handle) {
		otel.Handle(err)
	}
}

func (f *Feeds) run(handle func()) (faults []error) {
	f.handling.Lock()
	defer f.handling.Unlock()
	if !f.closed.Load() {
		handle()
	}
	faults, f.faults = f.faults, nil
	return faults
}

// maxCauses bounds the memory and the noise of ReportOnce.
const maxCauses = 100

// ReportOnce passes a message to the error handler, once for each cause. Only a handler may call it.
func (f *Feeds) ReportOnce(cause, message string) {
	if !f.reported[cause] && len(f.reported) < maxCauses {
		f.reported[cause] = true
		f.faults = append(f.faults, fmt.Errorf("%s: %s", f.prefix, message))
	}
}

// Close removes the handlers. The informers go on running.
func (f *Feeds) Close() {
	if f.closed.Swap(true) {
		return
	}
	for _, s := range f.subscriptions { // Subscribe is no longer called, so no lock is needed
		if err := s.informer.RemoveEventHandler(s.registration); err != nil {
			go otel.Handle(fmt.Errorf("%s: removing a handler: %w", f.prefix, err)) // the caller may hold a lock that the error handler takes
		}
	}
}
