package ledger

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// Totals is a running sum of the Amounts of one Inventory.
type Totals struct {
	milliCPU, memory, disk int128
	custom                 []int128 // by the Slot of the resource in the Inventory
}

// Add adds or subtracts h.
func (t *Totals) Add(h *Amounts, sign int64) {
	t.milliCPU.add(sign * h.milliCPU)
	t.memory.add(sign * h.memory)
	for a := h.rest; a != nil; a = a.next {
		if a.custom == nil {
			t.disk.add(sign * a.n)
			continue
		}
		for a.custom.Slot >= len(t.custom) {
			t.custom = append(t.custom, int128{})
		}
		t.custom[a.custom.Slot].add(sign * a.n)
	}
}

// Read returns t, with an entry for each exported resource.
func (b *Inventory) Read(t *Totals) instrument.Resources {
	r := b.exported.Zero()
	b.addTo(&r, t, exportedName)
	return r
}

// ReadAmounts is Read for a single Amounts.
func (b *Inventory) ReadAmounts(h *Amounts) instrument.Resources {
	r := b.exported.Zero()
	h.AddTo(&r)
	return r
}

// AddRealTo adds t to r under the real names, as a sum over several Inventories needs.
func (b *Inventory) AddRealTo(r *instrument.Resources, t *Totals) { b.addTo(r, t, realName) }

func (b *Inventory) addTo(r *instrument.Resources, t *Totals, name func(*core.Member[counter]) string) {
	r.MilliCPU, r.Memory, r.Disk = Plus(r.MilliCPU, t.milliCPU.value()), Plus(r.Memory, t.memory.value()), Plus(r.Disk, t.disk.value())
	for slot, w := range t.custom {
		if w != (int128{}) {
			addCustom(r, name(b.custom.At(slot)), w.value())
		}
	}
}

// Add adds valid Resources to r.
func Add(r, more *instrument.Resources) {
	r.MilliCPU, r.Memory, r.Disk = Plus(r.MilliCPU, more.MilliCPU), Plus(r.Memory, more.Memory), Plus(r.Disk, more.Disk)
	for name, n := range more.Custom {
		addCustom(r, name, n)
	}
}

// StoreTotals is Store for the present value of a Totals of b.
func (b *Inventory) StoreTotals(t *Totals) Amounts {
	h := Amounts{milliCPU: t.milliCPU.value(), memory: t.memory.value()}
	if t.disk != (int128{}) {
		b.add(&h, "", t.disk.value())
	}
	for slot, w := range t.custom {
		if w != (int128{}) {
			b.add(&h, b.custom.At(slot).Value, w.value())
		}
	}
	return h
}
