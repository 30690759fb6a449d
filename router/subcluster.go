package router

import (
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
)

// A subCluster is one that is open, whether or not it has series of its own.
type subCluster struct {
	exported *core.Name[series]
	totals   *core.Name[totals]

	up        bool
	readAt    time.Time            // of the last good reading
	cluster   Cluster              // that reading
	named     Cluster              // the same with exported names, as of the latest snapshot
	resources []*core.Name[listed] // those names
}

// series is what is exported under the name of a sub-cluster, or under _OTHER.
type series struct {
	counts    [appCounts]Figure
	resources *core.Names[listed]
	ended     *Cluster // the levels that read 0 once it is removed; nil if it was down
}

// listed holds a custom resource at 0 for each of [Cluster.resources] that had it.
type listed [3]*Amount

func (sc *subCluster) update(reading *Reading, history bool) {
	sc.readAt = time.Now()
	for i, n := range sc.totals.Counts.advance(reading, history) {
		if count := &sc.exported.Counts.counts[i]; n.Known {
			*count = Figure{add(count.Value, n.Value), true}
		}
	}

	before := sc.cluster
	sc.cluster = reading.Cluster
	sc.cluster.Missing, sc.cluster.Partial = nil, nil
	for i, r := range sc.cluster.resources() {
		custom := before.resources()[i].Custom // reused, so that a reading does not allocate
		clear(custom)
		if custom == nil {
			custom = map[string]Amount{}
		}
		maps.Copy(custom, r.Custom)
		delete(custom, "")
		r.Custom = custom
	}
}

// nameResources gives the custom resources of the latest reading their exported
// names. A folded one that has a unit is left out, since units differ.
func (sc *subCluster) nameResources() {
	sc.releaseResources()
	sc.named = sc.cluster
	for i, r := range sc.named.resources() {
		byRealName := r.Custom
		r.Custom = nil
		for _, resource := range slices.Sorted(maps.Keys(byRealName)) {
			name, a := sc.exported.Counts.resources.Acquire(resource), byRealName[resource]
			sc.resources = append(sc.resources, name)
			if !name.Folded() || a.Unit == "" {
				name.Counts[i] = &Amount{Unit: a.Unit}
				r.addCustom(name.Value, a)
			}
		}
	}
}

func (sc *subCluster) releaseResources() {
	for _, name := range sc.resources {
		sc.exported.Counts.resources.Release(name)
	}
	sc.resources = nil
}

// listResources gives c a 0 for each custom resource that is no longer sent.
func (s *series) listResources(c *Cluster) {
	for name := range s.resources.All {
		for i, r := range c.resources() {
			if _, sent := r.Custom[name.Value]; !sent && name.Counts[i] != nil {
				r.addCustom(name.Value, *name.Counts[i])
			}
		}
	}
}

// zeroed returns c with each level at 0, and without its custom resources.
func zeroed(c Cluster) *Cluster {
	for _, f := range c.fields() {
		f.figure.Value = 0
	}
	for _, f := range c.percents() {
		*f.figure = Figure{}
	}
	for _, r := range c.resources() {
		r.Custom = nil
	}
	return &c
}
