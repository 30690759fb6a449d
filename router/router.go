package router

import (
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/collect"
	"github.com/clustermeter/clustermeter/internal/metricset"
)

// A Router exports the latest reading of each sub-cluster.
type Router struct {
	handle metricset.Handle[Snapshot, state]
}

// An Option configures a [Router]. There are none yet.
type Option func(*config)

type config struct{}

// New opens the set on reg.
func New(reg *instrument.Registry, _ ...Option) (*Router, error) {
	r := &Router{}
	if err := r.handle.Open(&definition, reg, nil, nil); err != nil {
		return nil, err
	}
	return r, nil
}

// SubClusterRead records a reading, and opens its sub-cluster if need be. After
// one with an error, the sub-cluster is down and its levels are left out.
//
// Counters start at the server's running totals. When a restart lowers one of
// those, the counter holds and goes on from the new base.
func (r *Router) SubClusterRead(reading Reading) {
	s := r.lock()
	if s == nil {
		return
	}
	defer s.Unlock()
	sc := s.subClusters[reading.Name]
	if sc == nil {
		if !s.Check(reading.Name != "") {
			return
		}
		sc = &subCluster{member: s.members.Acquire(reading.Name)}
		s.subClusters[strings.Clone(reading.Name)] = sc
	}
	if sc.up = reading.Err == nil; sc.up {
		sc.update(&reading.Cluster)
	}
}

// SubClusterRemoved ends a sub-cluster, which lingers as a closed set does.
func (r *Router) SubClusterRemoved(name string) {
	if s := r.lock(); s != nil {
		defer s.Unlock()
		if s.subClusters[name] == nil {
			s.Ignore(collect.UnknownID)
		} else {
			s.remove(name)
		}
	}
}

// Snapshot returns the figures as they are now, under any provider.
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

// state holds the figures, under the Instance's lock.
type state struct {
	*collect.Instance
	subClusters map[string]*subCluster // the open ones
	members     *bound.Group[series]
}

func newState(in *collect.Instance) *state {
	resources := in.Budget("resource")
	return &state{Instance: in, subClusters: map[string]*subCluster{}, members: collect.Group(in, "subcluster", bound.Shape[series]{
		Series: len(nodeStates), Counts: appCounts,
		Init: func(s *series) {
			s.budget = resources.Share()
			s.names = bound.NewMap[string](s.budget, 1)
		},
		Free: func(s *series) { s.budget.Release() },
	})}
}

func (s *state) remove(name string) {
	sc := s.subClusters[name]
	if sc.member.Levels.ended = (Cluster{}); sc.up {
		sc.member.Levels.ended = zeroed(sc.cluster)
	}
	sc.member.Release()
	delete(s.subClusters, name)
}

func (s *state) empty() {
	for name := range s.subClusters {
		s.remove(name)
	}
}

// lock returns the state, locked, or nil if r is nil or closed.
func (r *Router) lock() *state {
	if r == nil {
		return nil
	}
	return r.handle.Lock()
}

// The counts of a sub-cluster.
const (
	submitted = iota
	succeeded
	failed
	killed
	appCounts
)

type subCluster struct {
	member  *bound.Member[series]
	up      bool
	readAt  time.Time // of the last good reading
	cluster Cluster   // that reading, with bounded names
	totals  [appCounts]Figure
}

// series says which series a sub-cluster has, or all the folded ones.
type series struct {
	budget  *bound.Budget // of names
	names   bound.Map[string]
	counted [appCounts]bool
	ended   Cluster // the levels that read 0 while it lingers
}

func (sc *subCluster) update(c *Cluster) {
	sc.readAt = time.Now()
	for i, total := range [appCounts]Figure{c.AppsSubmitted, c.AppsCompleted, c.AppsFailed, c.AppsKilled} {
		if !total.Known || total.Value < 0 {
			continue
		}
		count := &sc.member.Counts[i]
		if sc.totals[i].Known || sc.member.Name == bound.Other {
			*count = add(*count, max(0, total.Value-sc.totals[i].Value))
		} else {
			*count = max(*count, total.Value) // it may have been open before, and counted the same
		}
		sc.totals[i], sc.member.Levels.counted[i] = total, true
	}

	before := sc.cluster
	sc.cluster = *c
	sc.cluster.Missing, sc.cluster.Partial = nil, nil
	for i, r := range sc.cluster.resources() {
		r.Custom = before.resources()[i].Custom
		for name, a := range r.Custom {
			r.Custom[name] = Amount{Unit: a.Unit} // one that is no longer sent reads 0
		}
		for name, a := range c.resources()[i].Custom {
			sc.member.Levels.put(r, name, a)
		}
	}
}

func (s *series) put(r *Resources, resource string, a Amount) {
	if resource == "" {
		return
	}
	name, added := s.names.Get(resource)
	if added != "" {
		*name = added
	}
	if r.Custom == nil {
		r.Custom = map[string]Amount{}
	}
	r.Custom[*name] = Amount{add(r.Custom[*name].Value, a.Value), a.Unit}
}

func zeroed(c Cluster) Cluster {
	c = c.clone()
	for _, f := range c.fields() {
		f.figure.Value = 0
	}
	c.MemoryMB.UtilizedPercent, c.VCores.UtilizedPercent = Figure{}, Figure{}
	for _, r := range c.resources() {
		for name, a := range r.Custom {
			r.Custom[name] = Amount{Unit: a.Unit}
		}
	}
	return c
}
