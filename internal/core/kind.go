package core

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// A Cause says why a recording call changed nothing.
type Cause int

// The causes.
const (
	DuplicateID Cause = iota
	UnknownID
	InvalidValue
)

// Causes holds the name of each Cause.
var Causes = [...]string{DuplicateID: "duplicate_id", UnknownID: "unknown_id", InvalidValue: "invalid_value"}

// A Kind holds all sets of one declaration in one Registry.
type Kind struct {
	Name    string
	Spec    Spec
	Ignored [len(Causes)]atomic.Int64

	// DryRun goes through a collection of the sets and exports nothing. It is constant once a
	// set is open.
	DryRun func([]*Instance)

	registry   *Registry
	histograms map[string]*Histogram // constant once a set is open
	tables     sync.Map              // of *Table, by attribute and purpose

	mu   sync.Mutex        // guards sets
	sets *Names[*Instance] // by Address.Key; a closed set lingers as any Name does
}

// NewKind returns a Kind with no sets. Pass it to [Registry.Add].
func (r *Registry) NewKind(name string, spec Spec) *Kind {
	k := &Kind{Name: name, Spec: spec, registry: r, histograms: map[string]*Histogram{}}
	k.sets = NewNames(new(Owner), k.Unlimited(), NameSpec[*Instance]{Keys: true, Drop: (*Instance).expire})
	return k
}

// Retention returns how long an ended set or name is still exported.
func (k *Kind) Retention() time.Duration { return k.registry.Limits.Retention }

// KeepCounters returns the [NameSpec.Keep] for names whose counters people add up over hours.
func (k *Kind) KeepCounters() time.Duration { return k.registry.Limits.KeepCounters }

// Unlimited returns a Table that has room for every name.
func (k *Kind) Unlimited() *Table {
	return &Table{limits: Limits{Live: math.MaxInt / 2, Total: math.MaxInt, Room: math.MaxInt, Retention: k.Retention()}}
}

// Table returns the Table that all sets of k share for an attribute. Metrics that have
// unrelated values of the same attribute give different purposes, and get different Tables.
func (k *Kind) Table(attribute, purpose string) *Table {
	return k.table(attribute, purpose, k.registry.Limits)
}

func (k *Kind) table(attribute, purpose string, limits Limits) *Table {
	t, _ := k.tables.LoadOrStore([2]string{attribute, purpose}, &Table{attribute: attribute, limits: limits})
	return t.(*Table)
}

func (k *Kind) allTables(yield func(*Table) bool) {
	k.tables.Range(func(_, t any) bool { return yield(t.(*Table)) })
}

// Folded returns, by attribute, how many values are folded into [Other].
func (k *Kind) Folded() map[string]int64 {
	byAttribute := map[string]int64{k.Spec.Identity: 0} // so that the metric always has a series
	for t := range k.allTables {
		byAttribute[t.attribute] += t.folded.Load()
	}
	return byAttribute
}

// foldEarly does the folding and unfolding that the collection of k is about to do.
// cluster.instrumentation.folded is collected first, and must agree with the other metrics.
func (k *Kind) foldEarly() {
	var series, folded int64
	for t := range k.allTables {
		series += int64(t.total())
		folded += t.folded.Load()
	}
	switch {
	case series > int64(k.registry.Limits.Ceiling/4): // a metric may reach its ceiling; none has 4 times the series that Tables count
		k.DryRun(k.instances())
	case folded > 0:
		for _, in := range k.instances() {
			in.Do(in.settle)
		}
	}
}

// instances returns the open and lingering sets.
func (k *Kind) instances() (all []*Instance) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sets.Expire()
	for n := range k.sets.All {
		all = append(all, n.Counts)
	}
	return all
}
