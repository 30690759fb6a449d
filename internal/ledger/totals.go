package ledger

import "github.com/clustermeter/clustermeter/instrument"

// Totals is a running sum of the Amounts of one Inventory.
type Totals struct {
	milliCPU, memory, disk wide
	custom                 []wide // by slot
}

// Add adds h to t if sign is 1, and takes it out again if sign is -1.
func (t *Totals) Add(h *Amounts, sign int64) {
	t.milliCPU.add(sign * h.milliCPU)
	t.memory.add(sign * h.memory)
	for a := h.rest; a != nil; a = a.next {
		if a.custom == nil {
			t.disk.add(sign * a.n)
			continue
		}
		for a.custom.Slot >= len(t.custom) {
			t.custom = append(t.custom, wide{})
		}
		t.custom[a.custom.Slot].add(sign * a.n)
	}
}

// Read returns t, with an entry for each exported resource.
func (b *Inventory) Read(t *Totals) instrument.Resources {
	r := b.exported.Zero()
	b.addTo(&r, t)
	return r
}

// ReadAmounts is Read for a single Amounts.
func (b *Inventory) ReadAmounts(h *Amounts) instrument.Resources {
	r := b.exported.Zero()
	h.AddTo(&r)
	return r
}

// addTo adds t to r, under the exported names.
func (b *Inventory) addTo(r *instrument.Resources, t *Totals) {
	t.addStandard(r)
	for slot, w := range t.custom {
		if w != (wide{}) {
			addCustom(r, b.custom.At(slot).Name.Value, w.value())
		}
	}
}

// AddRealTo adds t to r under the real names, as a sum over several Inventories needs.
func (b *Inventory) AddRealTo(r *instrument.Resources, t *Totals) {
	t.addStandard(r)
	for slot, w := range t.custom {
		if w != (wide{}) {
			addCustom(r, b.custom.At(slot).Value, w.value())
		}
	}
}

func (t *Totals) addStandard(r *instrument.Resources) {
	r.MilliCPU, r.Memory, r.Disk = plus(r.MilliCPU, t.milliCPU.value()), plus(r.Memory, t.memory.value()), plus(r.Disk, t.disk.value())
}

// Add adds valid Resources to r.
func Add(r, more *instrument.Resources) {
	r.MilliCPU, r.Memory, r.Disk = plus(r.MilliCPU, more.MilliCPU), plus(r.Memory, more.Memory), plus(r.Disk, more.Disk)
	for name, n := range more.Custom {
		addCustom(r, name, n)
	}
}

// StoreTotals returns the present value of t, which is a sum of the Amounts of b. The
// result is to be freed.
func (b *Inventory) StoreTotals(t *Totals) Amounts {
	h := Amounts{milliCPU: t.milliCPU.value(), memory: t.memory.value()}
	if t.disk != (wide{}) {
		b.add(&h, "", t.disk.value())
	}
	for slot, w := range t.custom {
		if w != (wide{}) {
			b.add(&h, b.custom.At(slot).Value, w.value())
		}
	}
	return h
}
