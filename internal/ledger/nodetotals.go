package ledger

import (
	"math"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// NodeTotals is a running sum of what is in use on one node. The jobs there come from many
// queues, so unlike [Totals] it takes the Amounts of any Inventory.
type NodeTotals struct {
	milliCPU, memory int128
	rest             byName[int128] // disk and the custom resources
}

// Add adds or subtracts h.
func (t *NodeTotals) Add(h *Amounts, sign int64) {
	t.milliCPU.add(sign * h.milliCPU)
	t.memory.add(sign * h.memory)
	for a := h.rest; a != nil; a = a.next {
		i := t.rest.open(a.name())
		w := &t.rest.all[i].value
		w.add(sign * a.n)
		if *w == (int128{}) {
			t.rest.remove(i)
		}
	}
}

// Read returns t under the real names.
func (t *NodeTotals) Read() instrument.Resources {
	r := instrument.Resources{MilliCPU: t.milliCPU.value(), Memory: t.memory.value()}
	for _, n := range t.rest.all {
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

// Shares compares t with the node's capacity. It returns the standard resources, and calls
// custom with the exported name of each custom resource in the capacity.
func (t *NodeTotals) Shares(capacity *Amounts, custom func(name string, s Share)) (milliCPU, memory, disk Share) {
	for a := capacity.rest; a != nil; a = a.next {
		if s := (Share{a.n, t.rest.get(a.name()).value()}); a.custom == nil {
			disk = s
		} else {
			custom(a.custom.Name.Value, s)
		}
	}
	return Share{capacity.milliCPU, t.milliCPU.value()}, Share{capacity.memory, t.memory.value()}, disk
}

// A Demand is what one job needs, prepared for [NodeTotals.Fits].
type Demand struct {
	milliCPU, memory int64
	rest             []need
}

type need struct {
	name string // after core.Clean; "" for disk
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

// Fits returns how many times a demand fits into the unused part of the node's capacity.
func (t *NodeTotals) Fits(capacity *Amounts, d *Demand) int64 {
	fits := min(timesFitting(d.milliCPU, capacity.milliCPU, t.milliCPU), timesFitting(d.memory, capacity.memory, t.memory))
	for _, need := range d.rest {
		a := capacity.rest.find(need.name)
		if a == nil || fits == 0 {
			return 0
		}
		fits = min(fits, timesFitting(need.n, a.n, t.rest.get(need.name)))
	}
	return fits
}

func timesFitting(need, capacity int64, used int128) int64 {
	if need == 0 {
		return math.MaxInt64
	}
	return max(0, capacity-used.value()) / need
}
