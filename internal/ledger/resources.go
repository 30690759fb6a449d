package ledger

import (
	"math"
	"math/bits"
	"sync"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/bound"
)

// Valid reports whether r may be held.
func Valid(r *instrument.Resources) bool {
	if len(r.Custom) > 0 {
		for name, n := range r.Custom {
			if n < 0 || name == "" {
				return false
			}
		}
	}
	return r.MilliCPU|r.Memory|r.Disk >= 0
}

// diskSlot is the slot of disk. Those of the custom resources follow it.
const diskSlot = 0

// A Book numbers the resources that a set has seen, so that each of its Totals
// reads 0 for one that is no longer held.
type Book struct {
	slots   bound.Map[int]
	names   []string // by slot
	hasDisk bool
}

// NewBook returns a Book in which a custom resource costs that many series.
func NewBook(budget *bound.Budget, series int) Book {
	return Book{slots: bound.NewMap[int](budget, series), names: []string{diskSlot: ""}}
}

// HasDisk reports whether disk was ever held.
func (b *Book) HasDisk() bool { return b.hasDisk }

// Held is a copy of valid Resources, in the terms of one Book. It is small
// since there is one for each task; what most tasks lack goes into a list.
type Held struct {
	milliCPU, memory int64
	rest             *amount
}

type amount struct {
	slot int
	n    int64
	next *amount
}

var amounts = sync.Pool{New: func() any { return new(amount) }}

// Hold copies r. The result is to be freed.
func (b *Book) Hold(r *instrument.Resources) Held {
	h := Held{milliCPU: r.MilliCPU, memory: r.Memory}
	if r.Disk != 0 {
		b.hold(&h, "", r.Disk)
	}
	if len(r.Custom) > 0 {
		for name, n := range r.Custom {
			if n != 0 {
				b.hold(&h, name, n)
			}
		}
	}
	return h
}

// Adopt moves h from the terms of another Book into those of b.
func (b *Book) Adopt(h *Held, from *Book) {
	for a := h.rest; a != nil; a = a.next {
		a.slot = b.slot(from.names[a.slot])
	}
}

// Name returns the name under which a custom resource is counted.
func (b *Book) Name(resource string) string { return b.names[b.slot(resource)] }

func (b *Book) hold(h *Held, name string, n int64) {
	a := amounts.Get().(*amount)
	*a = amount{b.slot(name), n, h.rest}
	h.rest = a
}

// slot returns the slot of a custom resource, or of disk for "".
func (b *Book) slot(name string) int {
	if name == "" {
		b.hasDisk = true
		return diskSlot
	}
	slot, added := b.slots.Get(name)
	if added != "" {
		*slot = len(b.names)
		b.names = append(b.names, added)
	}
	return *slot
}

// Free empties h.
func (h *Held) Free() {
	for h.rest != nil {
		a := h.rest
		h.rest, a.next = a.next, nil
		amounts.Put(a)
	}
	*h = Held{}
}

// Totals is a sum of what is Held in one Book.
type Totals struct {
	milliCPU, memory wide
	rest             []wide // by slot
}

// Add adds h to t if sign is 1, and takes it out again if sign is -1.
func (t *Totals) Add(h *Held, sign int64) {
	t.milliCPU.add(sign * h.milliCPU)
	t.memory.add(sign * h.memory)
	for a := h.rest; a != nil; a = a.next {
		for a.slot >= len(t.rest) {
			t.rest = append(t.rest, wide{})
		}
		t.rest[a.slot].add(sign * a.n)
	}
}

// Set makes t hold r alone.
func (b *Book) Set(t *Totals, r instrument.Resources) {
	*t = Totals{rest: t.rest[:0]}
	h := b.Hold(&r)
	t.Add(&h, 1)
	h.Free()
}

// Read returns t, with an entry for every custom resource in b.
func (b *Book) Read(t *Totals) instrument.Resources {
	at := func(slot int) int64 {
		if slot < len(t.rest) {
			return t.rest[slot].value()
		}
		return 0
	}
	r := instrument.Resources{MilliCPU: t.milliCPU.value(), Memory: t.memory.value(), Disk: at(diskSlot)}
	if len(b.names) > diskSlot+1 {
		r.Custom = make(map[string]int64, len(b.names)-1)
		for slot := diskSlot + 1; slot < len(b.names); slot++ {
			r.Custom[b.names[slot]] = at(slot)
		}
	}
	return r
}

// wide is a sum in 128 bits. Hosts write math.MaxInt64 for "unlimited", and
// two of those must neither read as negative nor spoil the sum once released.
type wide struct{ hi, lo uint64 }

func (w *wide) add(n int64) {
	var carry uint64
	w.lo, carry = bits.Add64(w.lo, uint64(n), 0)
	w.hi += uint64(n>>63) + carry
}

func (w wide) value() int64 {
	if w.hi != 0 {
		return math.MaxInt64
	}
	return int64(min(w.lo, math.MaxInt64))
}
