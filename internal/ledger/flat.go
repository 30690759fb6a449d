package ledger

import "github.com/clustermeter/clustermeter/instrument"

// FlatResources holds what is pending, allocated and consumed under one [ResourceNames]. A
// snapshot fills in thousands of them under the set's lock, so they have slices where the
// public types have maps.
type FlatResources struct {
	CPU, Memory, Disk Figures // the levels of CPU are in millicores, and its consumption is in core-seconds
	Custom            []CustomFigures
	HasDisk           bool
}

// Figures holds the values of one resource.
type Figures struct {
	Pending, Allocated int64
	Consumed           float64
}

// CustomFigures holds the values of one custom resource.
type CustomFigures struct {
	Figures
	Name         string
	CountersOnly bool // the name is Other, and no resource has been folded for the retention

	WasMeasured bool // now or earlier, so Measured and Busy are exported
	Measured    int64
	Busy        float64
}

// ReadCounters gives a zero f the counters of x, and leaves its levels at 0. It appends
// f.Custom to store and returns the result, so that many FlatResources share one
// allocation.
func (x *ResourceNames) ReadCounters(f *FlatResources, store []CustomFigures) []CustomFigures {
	f.CPU.Consumed, f.Memory.Consumed, f.Disk.Consumed, f.HasDisk = x.milliCPU.seconds(perCore), x.memory.seconds(1), x.disk.seconds(1), x.HasDisk
	first := len(store)
	for name := range x.custom.All {
		name.Counts.position = len(store) - first
		store = append(store, CustomFigures{
			Figures: Figures{Consumed: name.Counts.seconds(1)}, Name: name.Value, CountersOnly: name.Folded() && x.custom.Retired(name), WasMeasured: name.Counts.wasMeasured,
		})
	}
	f.Custom = store[first:]
	return store
}

// ReadLevels adds two Totals of b to f, which must come from the latest ReadCounters of
// b's ResourceNames.
func (b *Inventory) ReadLevels(f *FlatResources, pending, allocated *Totals) {
	f.CPU.add(pending.milliCPU, allocated.milliCPU)
	f.Memory.add(pending.memory, allocated.memory)
	f.Disk.add(pending.disk, allocated.disk)
	for m := range b.custom.All {
		f.Custom[m.Name.Counts.position].add(pending.at(m.Slot), allocated.at(m.Slot))
	}
}

func (f *Figures) add(pending, allocated int128) {
	f.Pending, f.Allocated = Plus(f.Pending, pending.value()), Plus(f.Allocated, allocated.value())
}

func (t *Totals) at(slot int) int128 {
	if slot >= len(t.custom) {
		return int128{}
	}
	return t.custom[slot]
}

// Flatten converts two levels that list the same resources.
func Flatten(pending, allocated *instrument.Resources) FlatResources {
	f := FlatResources{
		CPU:    Figures{Pending: pending.MilliCPU, Allocated: allocated.MilliCPU},
		Memory: Figures{Pending: pending.Memory, Allocated: allocated.Memory},
		Disk:   Figures{Pending: pending.Disk, Allocated: allocated.Disk},
	}
	for name, n := range pending.Custom {
		f.Custom = append(f.Custom, CustomFigures{Name: name, Figures: Figures{Pending: n, Allocated: allocated.Custom[name]}})
	}
	return f
}

// Level sets r to the level of f that the function selects. It reuses the map of r.
func (f *FlatResources) Level(r *instrument.Resources, of func(Figures) int64) {
	r.MilliCPU, r.Memory, r.Disk = of(f.CPU), of(f.Memory), of(f.Disk)
	clear(r.Custom)
	for _, figures := range f.Custom {
		if !figures.CountersOnly {
			addCustom(r, figures.Name, of(figures.Figures))
		}
	}
}

// Consumed copies the counters of f. It reuses the map of the destination.
func (f *FlatResources) Consumed(to *Seconds) {
	to.CPU, to.Memory, to.Disk = f.CPU.Consumed, f.Memory.Consumed, f.Disk.Consumed
	clear(to.Custom)
	if to.Custom == nil && len(f.Custom) > 0 {
		to.Custom = make(map[string]float64, len(f.Custom))
	}
	for _, figures := range f.Custom {
		to.Custom[figures.Name] = figures.Consumed
	}
}
