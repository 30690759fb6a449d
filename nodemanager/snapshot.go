package nodemanager

import (
	"maps"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
)

// A Snapshot holds the values of a [Node] at one instant.
type Snapshot struct {
	Name string

	Guaranteed, Opportunistic ClassSnapshot
	Applications              int64

	Launched, RolledBack int64
	Recovered            int64 // containers that recovery added; not exported
	Ended                map[Outcome]int64

	// Available is Capacity less Allocated, and negative when overcommitted.
	Capacity, Allocated, Available instrument.Resources
	HasDisk                        bool // disk is exported, since it has been above 0

	Launches, Localizations, MonitorPasses instrument.Timing

	Usage       map[Measure]float64 // without those that have no reading
	Directories map[DirectoryType]Directories
	Cache       CacheSnapshot
}

// A ClassSnapshot holds the values of the guaranteed or of the opportunistic
// containers.
type ClassSnapshot struct {
	Containers map[State]int64
	Allocated  instrument.Resources
	Started    instrument.Resources // the part held by running and reinitializing containers
}

// A CacheSnapshot holds the values of the localization cache.
type CacheSnapshot struct {
	Hits, Misses                  Lookups
	PublicDeleted, PrivateDeleted int64 // bytes, over all clean-ups

	LastCleanup Cleanup
	HasCleanup  bool // there has been one
}

// Lookups counts the files that were asked of the cache, and their size.
type Lookups struct{ Files, Bytes int64 }

func (s *state) settle() { s.inventory.Unfold() }

func (s *state) snapshot() Snapshot {
	snapshot := Snapshot{
		Name:          s.name,
		Guaranteed:    s.readClass(&s.guaranteed),
		Opportunistic: s.readClass(&s.opportunistic),
		Applications:  int64(s.applications.Len()),

		Launched: s.launches, RolledBack: s.rollbacks, Recovered: s.entered - s.launches,
		Ended: enum.Counts(outcomeNames.All(), s.ended[:]),

		Capacity: s.inventory.ReadAmounts(&s.capacity), Allocated: s.inventory.Read(&s.allocated), HasDisk: s.inventory.ResourceNames().HasDisk,

		Launches:      s.timers[launch].Timing,
		Localizations: s.timers[localization].Timing,
		MonitorPasses: s.timers[monitorPass].Timing,

		Usage:       maps.Clone(s.usage),
		Directories: map[DirectoryType]Directories{},
		Cache:       s.cache,
	}
	snapshot.Available = less(snapshot.Capacity, snapshot.Allocated)
	for _, t := range directoryTypeNames.All() {
		snapshot.Directories[t] = s.directories[t]
	}
	return snapshot
}

func (s *state) readClass(c *class) ClassSnapshot {
	return ClassSnapshot{enum.Counts(stateNames.All(), c.containers[:]), s.inventory.Read(&c.allocated), s.inventory.Read(&c.started)}
}

// less returns a less b, which were read from one Inventory.
func less(a, b instrument.Resources) instrument.Resources {
	a = a.Clone()
	a.MilliCPU, a.Memory, a.Disk = a.MilliCPU-b.MilliCPU, a.Memory-b.Memory, a.Disk-b.Disk
	for name, n := range b.Custom {
		a.Custom[name] -= n
	}
	return a
}
