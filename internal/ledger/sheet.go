package ledger

import "github.com/clustermeter/clustermeter/instrument"

// A Sheet holds what is pending, allocated and consumed under one [ResourceNames]. It
// is filled in under a set's lock, thousands at a time, and so has no map.
type Sheet struct {
	CPU, Memory, Disk Line // CPU in thousandths of a core, but consumed in core-seconds
	Custom            []CustomLine
	HasDisk           bool
}

// A Line holds the figures of one resource.
type Line struct {
	Pending, Allocated int64
	Consumed           float64
}

// A CustomLine is the Line of a custom resource.
type CustomLine struct {
	Line
	Name         string
	CountersOnly bool // it is Other, and nothing was folded for the retention

	WasMeasured bool // at some time
	Measured    int64
	Busy        float64
}

// OpenSheet gives s the counters of x, and levels of 0. It appends the custom lines to
// lines, so that many Sheets share one allocation.
func (x *ResourceNames) OpenSheet(s *Sheet, lines []CustomLine) []CustomLine {
	s.CPU.Consumed, s.Memory.Consumed, s.Disk.Consumed, s.HasDisk = x.milliCPU.seconds(perCore), x.memory.seconds(1), x.disk.seconds(1), x.HasDisk
	first := len(lines)
	for name := range x.custom.All {
		name.Counts.line = len(lines) - first
		lines = append(lines, CustomLine{
			Line: Line{Consumed: name.Counts.seconds(1)}, Name: name.Value, CountersOnly: name.Folded() && x.custom.Retired(name), WasMeasured: name.Counts.wasMeasured,
		})
	}
	s.Custom = lines[first:]
	return lines
}

// AddToSheet adds two Totals of b to the Sheet that was last opened for its ResourceNames.
func (b *Inventory) AddToSheet(s *Sheet, pending, allocated *Totals) {
	s.CPU.add(pending.milliCPU, allocated.milliCPU)
	s.Memory.add(pending.memory, allocated.memory)
	s.Disk.add(pending.disk, allocated.disk)
	for m := range b.custom.All {
		s.Custom[m.Name.Counts.line].add(pending.at(m.Slot), allocated.at(m.Slot))
	}
}

func (l *Line) add(pending, allocated wide) {
	l.Pending, l.Allocated = plus(l.Pending, pending.value()), plus(l.Allocated, allocated.value())
}

func (t *Totals) at(slot int) wide {
	if slot >= len(t.custom) {
		return wide{}
	}
	return t.custom[slot]
}

// SheetOf returns a Sheet with two levels that list the same resources.
func SheetOf(pending, allocated *instrument.Resources) Sheet {
	s := Sheet{
		CPU:    Line{Pending: pending.MilliCPU, Allocated: allocated.MilliCPU},
		Memory: Line{Pending: pending.Memory, Allocated: allocated.Memory},
		Disk:   Line{Pending: pending.Disk, Allocated: allocated.Disk},
	}
	for name, n := range pending.Custom {
		s.Custom = append(s.Custom, CustomLine{Name: name, Line: Line{Pending: n, Allocated: allocated.Custom[name]}})
	}
	return s
}

// Level sets r to one of the levels of s. It reuses the map of r.
func (s *Sheet) Level(r *instrument.Resources, of func(Line) int64) {
	r.MilliCPU, r.Memory, r.Disk = of(s.CPU), of(s.Memory), of(s.Disk)
	clear(r.Custom)
	for _, l := range s.Custom {
		if !l.CountersOnly {
			addCustom(r, l.Name, of(l.Line))
		}
	}
}

// Consumed sets to the counters of s. It reuses the map of to.
func (s *Sheet) Consumed(to *Seconds) {
	to.CPU, to.Memory, to.Disk = s.CPU.Consumed, s.Memory.Consumed, s.Disk.Consumed
	clear(to.Custom)
	if to.Custom == nil && len(s.Custom) > 0 {
		to.Custom = make(map[string]float64, len(s.Custom))
	}
	for _, l := range s.Custom {
		to.Custom[l.Name] = l.Consumed
	}
}
