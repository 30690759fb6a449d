package ledger

// BusyTotals is a running sum, over some Amounts of one Inventory, of the custom resources
// whose use is measured and of how much of them is busy.
type BusyTotals struct {
	bySlot []struct{ measured, busy int128 }
}

// Busy amounts are kept in whole millionths, so that subtracting undoes adding exactly.
const busyScale = 1e6

// Add adds or subtracts what h has of one resource. mean is the busy share of that amount,
// from 0 to 1.
func (t *BusyTotals) Add(h *Amounts, resource string, mean float64, sign int64) {
	a := h.rest.find(resource)
	if a == nil {
		return
	}
	for a.custom.Slot >= len(t.bySlot) {
		t.bySlot = append(t.bySlot, struct{ measured, busy int128 }{})
	}
	sums := &t.bySlot[a.custom.Slot]
	sums.measured.add(sign * a.n)
	sums.busy.add128(toInt128(a.n).times(sign * int64(mean*busyScale+0.5)))
}

// ReadBusy is [Inventory.ReadLevels] for BusyTotals.
func (b *Inventory) ReadBusy(f *FlatResources, t *BusyTotals) {
	for slot, sums := range t.bySlot {
		if sums.measured.positive() {
			c := &b.custom.At(slot).Name.Counts
			figures := &f.Custom[c.position]
			figures.Measured, figures.Busy = Plus(figures.Measured, sums.measured.value()), figures.Busy+sums.busy.float()/busyScale
			c.wasMeasured, figures.WasMeasured = true, true
		}
	}
}
