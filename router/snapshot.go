package router

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
)

// A Snapshot holds the values of a [Router] at one instant.
type Snapshot struct {
	SubClusters map[string]SubClusterSnapshot
}

// A SubClusterSnapshot holds the values of one sub-cluster.
type SubClusterSnapshot struct {
	Closed bool  // it was removed and lingers
	Up     int64 // 1 or 0; under instrument.Other, how many are up

	Age     time.Duration // of the last good reading
	HasRead bool          // there has been one

	// Cluster is that reading. Its four running totals are the exported counters,
	// which never fall. While the sub-cluster is down, nothing else is known.
	// Under instrument.Other it is a sum, and Missing names those that are down.
	Cluster Cluster

	countersOnly bool // it is instrument.Other, and nothing was folded for the retention
}

func (s *state) settle() {
	s.names.Expire()
	s.totals.Expire()
	for _, name := range slices.Sorted(maps.Keys(s.subClusters)) {
		sc := s.subClusters[name]
		if sc.exported.Folded() {
			sc.releaseResources()
			sc.exported = s.names.Unfold(sc.exported, name)
		}
		if sc.up {
			sc.nameResources()
		}
	}
	for name := range s.names.All {
		name.Counts.resources.Expire()
	}
}

func (s *state) snapshot() Snapshot {
	open := map[*core.Name[series]][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.subClusters)) {
		exported := s.subClusters[name].exported
		open[exported] = append(open[exported], name)
	}

	subClusters := make(map[string]SubClusterSnapshot, s.names.Len())
	for name := range s.names.All {
		snapshot := s.combine(open[name])
		snapshot.Closed, snapshot.countersOnly = name.Ended(), s.names.Retired(name)
		c, hasLevels := &snapshot.Cluster, snapshot.Up > 0
		if snapshot.Closed && !snapshot.countersOnly && name.Counts.ended != nil {
			*c, hasLevels = *name.Counts.ended, true
		}
		if hasLevels {
			name.Counts.listResources(c)
		}
		if !name.Folded() {
			c.Missing = nil
		}
		for i, count := range c.appCounts() {
			*count = name.Counts.counts[i]
		}
		subClusters[name.Value] = snapshot
	}
	return Snapshot{subClusters}
}

// combine reads the sub-clusters behind one name: one, unless they are folded.
func (s *state) combine(names []string) (snapshot SubClusterSnapshot) {
	var readings []Reading
	for _, name := range names {
		sc := s.subClusters[name]
		if !sc.readAt.IsZero() {
			snapshot.Age, snapshot.HasRead = max(snapshot.Age, time.Since(sc.readAt)), true
		}
		if sc.up {
			snapshot.Up, readings = snapshot.Up+1, append(readings, Reading{Cluster: sc.named})
		} else {
			readings = append(readings, Reading{Name: name, Err: errors.New("down")})
		}
	}
	snapshot.Cluster = Merge(readings...)
	return snapshot
}

// down returns how many of the sub-clusters behind the name are down.
func (sc *SubClusterSnapshot) down() int64 {
	if sc.Up == 0 && !sc.Closed {
		return max(1, int64(len(sc.Cluster.Missing)))
	}
	return int64(len(sc.Cluster.Missing))
}
