package router

import (
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// A Router exports the latest reading of each sub-cluster.
type Router struct {
	handle core.Handle[Snapshot, state]
	config config
}

// An Option configures a [Router].
type Option func(*config)

type config struct{ withoutHistory bool }

// WithoutHistory starts the counters at 0, not at a server's running totals. Use
// it with delta temporality, under which each start of the process would report
// the server's whole history as new.
func WithoutHistory() Option {
	return func(c *config) { c.withoutHistory = true }
}

// New opens the set on reg.
func New(reg *instrument.Registry, options ...Option) (*Router, error) {
	r := &Router{}
	for _, option := range options {
		if option != nil {
			option(&r.config)
		}
	}
	if err := r.handle.Open(reg, &definition, "", nil); err != nil {
		return nil, err
	}
	return r, nil
}

// SubClusterRead records a reading, and opens its sub-cluster if need be. After
// one with an error, the sub-cluster is down and its levels are left out.
//
// Counters start at the server's running totals, and never fall. They go on
// through a restart or a failover without counting a recovered application again.
// That takes the reading's [Server]; without it a fall is taken for a restart,
// and what was submitted before the next reading is not counted. A negative
// amount is not exported.
func (r *Router) SubClusterRead(reading Reading) {
	r.do(func(s *state) {
		if !s.Check(reading.Name != "") {
			return
		}
		sc := s.subClusters[reading.Name]
		if sc == nil {
			sc = &subCluster{exported: s.names.Acquire(reading.Name), totals: s.totals.Acquire(reading.Name)}
			s.subClusters[strings.Clone(reading.Name)] = sc
		}
		sc.up = reading.Err == nil
		if sc.up {
			sc.update(&reading, !r.config.withoutHistory)
		}
	})
}

// SubClusterRemoved ends a sub-cluster, which lingers as a closed set does.
func (r *Router) SubClusterRemoved(name string) {
	r.do(func(s *state) {
		if s.subClusters[name] == nil {
			s.Ignore(core.UnknownID)
		} else {
			s.remove(name)
		}
	})
}

// Snapshot returns the current values. It works with any provider, or none.
func (r *Router) Snapshot() Snapshot {
	if r == nil {
		return Snapshot{}
	}
	return r.handle.Snapshot()
}

// Close ends the set and its sub-clusters.
func (r *Router) Close() {
	if r != nil {
		r.handle.Close()
	}
}

// state is what the set has recorded. The Instance's lock guards it.
type state struct {
	*core.Instance
	subClusters map[string]*subCluster // the open ones
	names       *core.Names[series]

	// totals follows each server's running totals, folded or not. They outlast
	// a removal, so that a sub-cluster that returns does not count its history again.
	totals *core.Names[totals]
}

func newState(in *core.Instance) *state {
	return &state{
		Instance: in, subClusters: map[string]*subCluster{},
		names: core.NewNames(&in.Owner, in.Kind.Table("subcluster", ""), core.NameSpec[series]{Series: len(nodeStates), SharedTable: in.Kind.Table("resource", ""), Init: func(n *core.Name[series]) {
			n.Counts.resources = core.NewNames(&n.Owner, in.Kind.Table("resource", ""), core.NameSpec[listed]{Series: 1, Keep: core.Forever, Shared: true})
		}}),
		totals: core.NewNames(&in.Owner, in.Kind.Unlimited(), core.NameSpec[totals]{}),
	}
}

func (s *state) remove(name string) {
	sc := s.subClusters[name]
	sc.exported.Counts.ended = nil
	if sc.up {
		sc.exported.Counts.ended = zeroed(sc.cluster)
	}
	sc.releaseResources()
	s.names.Release(sc.exported)
	s.totals.Release(sc.totals)
	delete(s.subClusters, name)
}

func (s *state) empty() {
	for name := range s.subClusters {
		s.remove(name)
	}
}

// do calls f under the set's lock, unless r is nil or closed.
func (r *Router) do(f func(*state)) {
	if r != nil {
		r.handle.Do(f)
	}
}
