package collect

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Config holds what the options of a Registry set.
type Config struct {
	Provider    metric.MeterProvider
	SeriesLimit int
	Retention   time.Duration
}

func (c Config) validate() error {
	switch {
	case c.Provider == nil:
		return errors.New("the Registry's MeterProvider is nil")
	case c.SeriesLimit < 1:
		return fmt.Errorf("the Registry's series limit is %d; it must be at least 1", c.SeriesLimit)
	case c.Retention <= 0:
		return fmt.Errorf("the Registry's retention is %v; it must be longer than the export interval", c.Retention)
	}
	return nil
}

// A Registry is a view of a root that adds attributes to the sets opened
// through it.
type Registry struct {
	root  *root
	attrs []attribute.KeyValue
}

type root struct {
	Config
	unregistered atomic.Bool

	sdk           sync.Mutex // serializes calls that register with the SDK; guards the fields below
	registrations []metric.Registration
	declaredBy    map[string]string // the set behind each metric, by its Prometheus spelling

	mu    sync.Mutex // guards kinds
	kinds []*kind    // only appended to
}

var errUnregistered = errors.New("the Registry was unregistered")

// NewRegistry returns a Registry. A fault in c is an error of each Open.
func NewRegistry(c Config) *Registry {
	return &Registry{root: &root{Config: c, declaredBy: map[string]string{}}}
}

// With returns a view of r with more attributes.
func (r *Registry) With(attrs ...attribute.KeyValue) *Registry {
	if r == nil {
		return nil
	}
	return &Registry{root: r.root, attrs: slices.Concat(r.attrs, attrs)}
}

// Unregister removes every callback from the provider.
func (r *Registry) Unregister() error {
	if r == nil || r.root == nil {
		return nil
	}
	r.root.sdk.Lock()
	defer r.root.sdk.Unlock()
	r.root.unregistered.Store(true)
	var errs []error
	for _, registration := range r.root.registrations {
		errs = append(errs, registration.Unregister())
	}
	r.root.registrations = nil
	return errors.Join(errs...)
}

// Tables returns the table of each kind of set that was opened.
func (r *Registry) Tables() []*Table {
	var tables []*Table
	for _, k := range r.root.allKinds() {
		tables = append(tables, k.table)
	}
	return tables
}

// A Declaration gives the Table of a kind of set. Equal Declarations are the
// same kind.
type Declaration interface {
	Table() (*Table, error)
}

// Open opens the set that r's attributes and names identify, or reopens it if
// it lingers. It calls start under the Instance's lock; start sets the Source
// of a new Instance, and changes nothing if it fails.
func (r *Registry) Open(d Declaration, names []string, start func(*Instance) error) (*Instance, error) {
	if r == nil || r.root == nil {
		return nil, errors.New("the Registry is nil or not from instrument.NewRegistry")
	}
	if err := r.root.validate(); err != nil {
		return nil, err
	}
	k, err := r.root.kindOf(d)
	if err != nil {
		return nil, err
	}
	attrs, key, err := k.table.identify(r.attrs, names)
	if err != nil {
		return nil, err
	}
	return k.open(key, attrs, start)
}

func (r *root) allKinds() []*kind {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kinds
}

func (r *root) find(d Declaration) *kind {
	for _, k := range r.allKinds() {
		if k.declaration == d {
			return k
		}
	}
	return nil
}

// kindOf returns the kind for d. Only its first use calls the SDK.
func (r *root) kindOf(d Declaration) (*kind, error) {
	if k := r.find(d); k != nil && !r.unregistered.Load() {
		return k, nil
	}
	r.sdk.Lock()
	defer r.sdk.Unlock()
	if r.unregistered.Load() {
		return nil, errUnregistered
	}
	if k := r.find(d); k != nil {
		return k, nil
	}
	if len(r.allKinds()) == 0 {
		if err := r.openIgnored(); err != nil {
			return nil, err
		}
	}
	return r.addKind(d)
}

func (r *root) addKind(d Declaration) (*kind, error) {
	table, err := d.Table()
	if err != nil {
		return nil, err
	}
	if err := table.validate(); err != nil {
		return nil, err
	}
	labels := map[string]bool{}
	for _, m := range table.Metrics {
		label := Label(m.Name)
		if set, ok := r.declaredBy[label]; ok {
			return nil, fmt.Errorf("metric %q is already declared by the set %q", m.Name, set)
		}
		if labels[label] {
			return nil, fmt.Errorf("metric %q is declared twice", m.Name)
		}
		labels[label] = true
	}

	k := newKind(r, d, table)
	registration, err := k.register()
	if err != nil {
		return nil, err
	}
	r.registrations = append(r.registrations, registration)
	for label := range labels {
		r.declaredBy[label] = table.Name
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kinds = append(r.kinds, k)
	return k, nil
}
