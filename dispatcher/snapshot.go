package dispatcher

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Snapshot is the figures of a [Dispatcher] at one instant.
type Snapshot struct {
	Name string

	QueueLength    int64
	HasQueueLength bool // the host's function gave it
	Waits          instrument.Timing
	Dropped        map[string]int64 // by reason

	Families map[string]FamilySnapshot
}

// A FamilySnapshot is the figures of one [Family].
type FamilySnapshot struct {
	InFlight  int64
	OldestAge time.Duration           // of the events in flight; 0 without one
	Types     map[string]TypeSnapshot // by name
}

// A TypeSnapshot is the events of one type that have ended.
type TypeSnapshot struct {
	instrument.Timing
	Failed int64 // a part of Count
}

func (s *state) snapshot() Snapshot {
	snapshot := Snapshot{
		Name: s.name, HasQueueLength: s.hasLength, Waits: s.waits.Timing,
		Dropped:  make(map[string]int64, s.dropped.Len()),
		Families: make(map[string]FamilySnapshot, s.families.Len()),
	}
	if s.length != nil {
		if n, ok := s.length.Value(); ok {
			snapshot.QueueLength = n
		} else {
			snapshot.HasQueueLength = false
		}
	}
	for reason, n := range s.dropped.All() {
		snapshot.Dropped[reason] = n.Load()
	}
	for _, f := range s.families.All() {
		for i := range f.lanes.all {
			f.lanes.all[i].Lock()
			defer f.lanes.all[i].Unlock()
		}
	}
	now := time.Since(s.epoch)
	for name, f := range s.families.All() {
		snapshot.Families[name] = f.snapshot(now)
	}
	return snapshot
}

// snapshot sums the lanes, whose locks the caller holds.
func (f *family) snapshot(now time.Duration) FamilySnapshot {
	snapshot := FamilySnapshot{Types: make(map[string]TypeSnapshot, f.types.Len())}
	for i := range f.lanes.all {
		if flights := &f.lanes.all[i].flights; flights.oldest != nil {
			snapshot.InFlight += flights.len
			snapshot.OldestAge = max(snapshot.OldestAge, now-flights.oldest.started)
		}
	}
	for name, e := range f.types.All() {
		var sum tally
		for _, t := range e.tallies {
			if t != nil {
				sum.merge(t)
			}
		}
		snapshot.Types[name] = sum.TypeSnapshot
	}
	return snapshot
}
