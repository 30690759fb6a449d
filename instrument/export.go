package instrument

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/version"
)

// A declaration is a *Set of any snapshot type.
type declaration interface {
	name() string
	declare(*root, core.Spec) (*kind, error)
}

func (s *Set[S]) name() string { return s.Name }

// declare checks the set and registers its instruments and its one callback.
func (s *Set[S]) declare(r *root, spec core.Spec) (_ *kind, err error) {
	if s.Name == "" || s.Scope == "" || len(s.Metrics) == 0 {
		return nil, errors.New("a set needs a name, a scope and at least one metric")
	}
	k := &kind{Kind: r.core.NewKind(s.Name, spec), keys: map[string]bool{label(spec.Identity): true}}
	declaredBy := maps.Clone(r.declaredBy)
	for _, m := range s.Metrics {
		if err := m.validate(); err != nil {
			return nil, fmt.Errorf("metric %q: %w", m.Name, err)
		} else if other := declaredBy[label(m.Name)]; other != "" {
			return nil, fmt.Errorf("metric %q is declared twice: it is already declared by the set %q", m.Name, other)
		}
		declaredBy[label(m.Name)] = s.Name
		for _, a := range m.Attributes {
			k.keys[label(a.Key)] = true
		}
	}
	k.registration, err = (&exporter[S]{set: s, registry: r.core, kind: k.Kind}).register(r.provider)
	if err == nil {
		r.declaredBy = declaredBy
	}
	return k, err
}

// An exporter feeds all sets of one kind to the OpenTelemetry API.
type exporter[S any] struct {
	set         *Set[S]
	registry    *core.Registry
	kind        *core.Kind
	observables []metric.Observable // by metric; nil for a histogram

	mu        sync.Mutex                     // serializes readers; taken before any lock of package core
	ceilings  []ceiling                      // by metric
	observers map[*core.Instance][]*Observer // by metric; nil for a histogram
}

func (e *exporter[S]) register(provider metric.MeterProvider) (metric.Registration, error) {
	meter := provider.Meter(e.set.Scope, metric.WithInstrumentationVersion(version.Of(e.set.Scope)))
	e.observables = make([]metric.Observable, len(e.set.Metrics))
	for i := range e.set.Metrics {
		m := &e.set.Metrics[i]
		unit, help := metric.WithUnit(m.Unit), metric.WithDescription(m.Help)
		e.ceilings = append(e.ceilings, newCeiling(m, e.kind.Spec.DeclaredKeys))
		var err error
		switch {
		case m.Kind == KindHistogram:
			var histogram metric.Float64Histogram
			histogram, err = meter.Float64Histogram(m.Name, unit, help, metric.WithExplicitBucketBoundaries(m.Buckets...))
			open, keys := m.openEnded()
			e.kind.AddHistogram(m.Name, histogram, open, keys, m.attributes)
		case m.Kind == KindGauge:
			e.observables[i], err = meter.Float64ObservableGauge(m.Name, unit, help)
		case m.Kind == KindCounter && m.Float:
			e.observables[i], err = meter.Float64ObservableCounter(m.Name, unit, help)
		case m.Kind == KindCounter:
			e.observables[i], err = meter.Int64ObservableCounter(m.Name, unit, help)
		case m.Float:
			e.observables[i], err = meter.Float64ObservableUpDownCounter(m.Name, unit, help)
		default:
			e.observables[i], err = meter.Int64ObservableUpDownCounter(m.Name, unit, help)
		}
		if err != nil {
			return nil, fmt.Errorf("metric %q: %w", m.Name, err)
		}
	}
	e.kind.DryRun = func(instances []*core.Instance) { e.gather(instances, func(*core.Instance, int, *point) {}) }
	return meter.RegisterCallback(e.collect, slices.DeleteFunc(slices.Clone(e.observables), func(o metric.Observable) bool { return o == nil })...)
}

// collect always returns nil: on an error the periodic reader would drop the
// whole export, the host's other metrics included.
func (e *exporter[S]) collect(ctx context.Context, sdk metric.Observer) error {
	e.gather(e.registry.Collect(ctx, e.kind), func(in *core.Instance, i int, p *point) {
		m := &e.set.Metrics[i]
		if p.option[0] == nil {
			p.option[0] = metric.WithAttributeSet(m.attributes(in, p.values))
		}
		if m.Float || m.Kind == KindGauge {
			sdk.ObserveFloat64(e.observables[i].(metric.Float64Observable), p.number.float(), p.option[:]...)
		} else {
			sdk.ObserveInt64(e.observables[i].(metric.Int64Observable), p.number.int(), p.option[:]...)
		}
	})
	return nil
}

// gather reads each set, and calls export for each series, with the index of its metric.
func (e *exporter[S]) gather(instances []*core.Instance, export func(*core.Instance, int, *point)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.observers
	e.observers = make(map[*core.Instance][]*Observer, len(instances))
	bySet := make([][]*Observer, len(instances))
	for n, in := range instances {
		bySet[n] = before[in]
		if bySet[n] == nil {
			bySet[n] = e.newObservers()
		}
		e.observers[in] = bySet[n]
		e.observe(in, bySet[n])
	}

	ofMetric := make([]*Observer, 0, len(instances))
	for i := range e.set.Metrics {
		ofMetric = ofMetric[:0]
		for _, observers := range bySet {
			if observers[i] != nil {
				ofMetric = append(ofMetric, observers[i])
			}
		}
		c := &e.ceilings[i]
		folded := c.fit(ofMetric, e.registry.Limits.Ceiling)
		if c.reached {
			e.kind.Table(c.keys, "ceiling of "+e.set.Metrics[i].Name).SetFolded(folded)
		}
		for n, observers := range bySet {
			if observers[i] != nil {
				observers[i].drain(func(p *point) { export(instances[n], i, p) })
			}
		}
	}
}

// observe reports one snapshot of a set to its observers.
func (e *exporter[S]) observe(in *core.Instance, observers []*Observer) {
	snapshot, closed := in.Read()
	for i, o := range observers {
		m := &e.set.Metrics[i]
		if o == nil || closed && m.Kind == KindGauge {
			continue
		}
		switch snapshot := snapshot.(type) {
		case *S:
			m.Observe(snapshot, o)
		case *ownSnapshot:
			snapshot.observe(i, o)
		}
		if closed && m.Kind == KindUpDownCounter {
			for _, p := range o.order {
				p.number = number{}
			}
		}
	}
}

func (e *exporter[S]) newObservers() []*Observer {
	observers := make([]*Observer, len(e.set.Metrics))
	for i, m := range e.set.Metrics {
		if m.Kind != KindHistogram {
			observers[i] = new(Observer)
		}
	}
	return observers
}
