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
	for name, f := range s.families.All() {
		family := FamilySnapshot{InFlight: f.flights.len, Types: make(map[string]TypeSnapshot, f.types.Len())}
		if oldest := f.flights.oldest; oldest != nil {
			family.OldestAge = time.Since(s.epoch) - oldest.started
		}
		for name, e := range f.types.All() {
			family.Types[name] = TypeSnapshot{e.timing, e.failed}
		}
		snapshot.Families[name] = family
	}
	return snapshot
}
