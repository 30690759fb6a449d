package instrument

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/core"
)

// A root is what all views of a Registry share.
type root struct {
	provider metric.MeterProvider
	core     *core.Registry
	err      error        // a fault in the options
	openSelf func() error // opens the Registry's own set on the first call

	// sdk is held while calling the SDK, which may wait for a running collection. No
	// collection takes this lock, and neither does opening a set of a known kind.
	sdk          sync.Mutex
	kinds        sync.Map          // of *kind by declaration; written under sdk
	declaredBy   map[string]string // the name of the set that declares each metric, by label; guarded by sdk
	unregistered atomic.Bool
}

// A kind is a declaration that is registered with the SDK.
type kind struct {
	*core.Kind
	registration metric.Registration
	keys         map[string]bool // of its attributes, as Prometheus spells them
}

func (r *root) view(attrs []attribute.KeyValue) *Registry {
	open := func(spec core.Spec, name string, open func(core.Address) error) error {
		if err := r.open(spec, attrs, name, open); err != nil {
			return fmt.Errorf("%s: %w", spec.Set.(declaration).name(), err)
		}
		return nil
	}
	return &Registry{core.NewLink(r.core, open), r, attrs}
}

func (r *root) open(spec core.Spec, attrs []attribute.KeyValue, name string, open func(core.Address) error) error {
	if r.err != nil {
		return r.err
	}
	if spec.Set != &selfSet {
		if err := r.openSelf(); err != nil {
			return err
		}
	}
	k, err := r.kindOf(spec)
	if err != nil {
		return err
	}
	isOwn := func(label string) bool { return k.keys[label] && !slices.Contains(spec.UnusedKeys, label) }
	at, err := address(attrs, isOwn, attribute.String(spec.Identity, name))
	if err != nil {
		return err
	}
	at.Kind = k.Kind
	return open(at)
}

// kindOf returns the kind for spec. Only its first use calls the SDK.
func (r *root) kindOf(spec core.Spec) (*kind, error) {
	if k, ok := r.kinds.Load(spec.Set); ok && !r.unregistered.Load() {
		return k.(*kind), nil
	}
	r.sdk.Lock()
	defer r.sdk.Unlock()
	if r.unregistered.Load() {
		return nil, errors.New("the Registry was unregistered")
	}
	if k, ok := r.kinds.Load(spec.Set); ok {
		return k.(*kind), nil
	}
	k, err := spec.Set.(declaration).declare(r, spec)
	if err == nil {
		r.kinds.Store(spec.Set, k)
		r.core.Add(k.Kind)
	}
	return k, err
}

func (r *root) unregister() error {
	r.sdk.Lock()
	defer r.sdk.Unlock()
	if r.unregistered.Swap(true) {
		return nil
	}
	var errs []error
	for _, k := range r.kinds.Range {
		errs = append(errs, k.(*kind).registration.Unregister())
	}
	return errors.Join(errs...)
}
