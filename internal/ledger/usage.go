package ledger

import (
	"math"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// Usage is a running sum of the Amounts of any Inventories, by real name: what the
// jobs of all queues use on one node.
type Usage struct {
	milliCPU, memory wide
	rest             byName[wide]
}

// Add adds h to u if sign is 1, and takes it out again if sign is -1.
func (u *Usage) Add(h *Amounts, sign int64) {
	u.milliCPU.add(sign * h.milliCPU)
	u.memory.add(sign * h.memory)
	for a := h.rest; a != nil; a = a.next {
		i := u.rest.open(a.name())
		w := &u.rest.all[i].value
		w.add(sign * a.n)
		if *w == (wide{}) {
			u.rest.remove(i)
		}
	}
}

// Read returns u, under the real names.
func (u *Usage) Read() instrument.Resources {
	r := instrument.Resources{MilliCPU: u.milliCPU.value(), Memory: u.memory.value()}
	for _, n := range u.rest.all {
		if n.name == "" {
			r.Disk = n.value.value()
		} else {
			addCustom(&r, n.name, n.value.value())
		}
	}
	return r
}

// A Share is how much of one resource's capacity is in use.
type Share struct{ Capacity, Used int64 }

// Shares compares u with a capacity. It calls custom for each custom resource in
// that, with its exported name.
func (u *Usage) Shares(capacity *Amounts, custom func(name string, s Share)) (milliCPU, memory, disk Share) {
	for a := capacity.rest; a != nil; a = a.next {
		if s := (Share{a.n, u.rest.get(a.name()).value()}); a.custom == nil {
			disk = s
		} else {
			custom(a.custom.Name.Value, s)
		}
	}
	return Share{capacity.milliCPU, u.milliCPU.value()}, Share{capacity.memory, u.memory.value()}, disk
}

// A Demand is what one job needs, prepared for [Usage.Fits].
type Demand struct {
	milliCPU, memory int64
	rest             []need
}

type need struct {
	name string // clean; "" for disk
	n    int64  // above 0
}

// NewDemand returns the Demand for valid Resources.
func NewDemand(r *instrument.Resources) Demand {
	d := Demand{milliCPU: r.MilliCPU, memory: r.Memory}
	if r.Disk > 0 {
		d.rest = append(d.rest, need{"", r.Disk})
	}
	for name, n := range r.Custom {
		if n > 0 {
			d.rest = append(d.rest, need{core.Clean(name), n})
		}
	}
	return d
}

// Fits returns how many times a demand fits into what u leaves of a capacity.
func (u *Usage) Fits(capacity *Amounts, d *Demand) int64 {
	fits := min(times(d.milliCPU, capacity.milliCPU, u.milliCPU), times(d.memory, capacity.memory, u.memory))
	for _, need := range d.rest {
		a := capacity.rest.find(need.name)
		if a == nil || fits == 0 {
			return 0
		}
		fits = min(fits, times(need.n, a.n, u.rest.get(need.name)))
	}
	return fits
}

func times(need, capacity int64, used wide) int64 {
	if need == 0 {
		return math.MaxInt64
	}
	return max(0, capacity-used.value()) / need
}
