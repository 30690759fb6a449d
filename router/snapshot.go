package router

import (
	"time"

	"github.com/clustermeter/clustermeter/internal/bound"
)

// A Snapshot is the figures of a [Router] at one instant.
type Snapshot struct {
	SubClusters map[string]SubClusterSnapshot
}

// A SubClusterSnapshot is the figures of one sub-cluster.
type SubClusterSnapshot struct {
	Closed bool  // it was removed and lingers
	Up     int64 // 1 or 0; under instrument.Other, how many are up

	Age     time.Duration // of the last good reading
	HasRead bool          // there has been one

	// Cluster is that reading. Its four running totals are the exported counters,
	// which never fall. While the sub-cluster is down, nothing else is known.
	Cluster Cluster
}

func (s *state) snapshot() Snapshot {
	open := map[*bound.Member[series]][]*subCluster{}
	for _, sc := range s.subClusters {
		open[sc.member] = append(open[sc.member], sc)
	}
	subClusters := map[string]SubClusterSnapshot{}
	for m, live := range s.members.All(s.Collecting()) {
		snapshot := combine(open[m])
		if !live {
			snapshot = SubClusterSnapshot{Closed: true, Cluster: m.Levels.ended.clone()}
		}
		c := &snapshot.Cluster
		for i, total := range [appCounts]*Figure{&c.AppsSubmitted, &c.AppsCompleted, &c.AppsFailed, &c.AppsKilled} {
			*total = Figure{m.Counts[i], m.Levels.counted[i] || m.Counts[i] > 0}
		}
		subClusters[m.Name] = snapshot
	}
	return Snapshot{subClusters}
}

// combine reads the sub-clusters behind one name: one, unless they are folded.
func combine(subClusters []*subCluster) SubClusterSnapshot {
	var snapshot SubClusterSnapshot
	var readings []Reading
	for _, sc := range subClusters {
		if !sc.readAt.IsZero() {
			snapshot.Age, snapshot.HasRead = max(snapshot.Age, time.Since(sc.readAt)), true
		}
		if sc.up {
			readings = append(readings, Reading{Cluster: sc.cluster})
		}
	}
	snapshot.Up, snapshot.Cluster = int64(len(readings)), Merge(readings...)
	return snapshot
}
