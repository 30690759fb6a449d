package ledger

// A Use is a running sum of the measured part of some Amounts of one Inventory, and of
// how much of that part is busy. Only custom resources are measured.
type Use struct {
	bySlot []struct{ measured, busy wide }
}

const busyParts = 1e6 // of a unit; whole numbers, so that what is taken out is exactly what was added

// Add adds what h has of a resource if sign is 1, and takes it out again if sign is -1.
// mean is the share of it that is busy.
func (u *Use) Add(h *Amounts, resource string, mean float64, sign int64) {
	a := h.rest.find(resource)
	if a == nil {
		return
	}
	for a.custom.Slot >= len(u.bySlot) {
		u.bySlot = append(u.bySlot, struct{ measured, busy wide }{})
	}
	sums := &u.bySlot[a.custom.Slot]
	sums.measured.add(sign * a.n)
	sums.busy.addWide(widen(a.n).times(sign * int64(mean*busyParts+0.5)))
}

// AddUseToSheet is [Inventory.AddToSheet] for a Use.
func (b *Inventory) AddUseToSheet(s *Sheet, u *Use) {
	for slot, sums := range u.bySlot {
		if sums.measured.positive() {
			c := &b.custom.At(slot).Name.Counts
			line := &s.Custom[c.line]
			line.Measured, line.Busy = plus(line.Measured, sums.measured.value()), line.Busy+sums.busy.float()/busyParts
			c.wasMeasured, line.WasMeasured = true, true
		}
	}
}
