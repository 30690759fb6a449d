package ledger

import "time"

// A Meter integrates what is held over time, for each resource under its real name. Flush
// moves the result into the exported counters.
//
// Taking an amount n at time t subtracts n*t, and giving it back at time u adds n*u. So no
// call needs the time of an earlier call, and a host may report either event late.
//
// After a late report of an ending, the Meter may have flushed seconds in which nothing
// was held. A counter must not fall, so the Meter keeps that overcount and subtracts it
// from later consumption.
type Meter struct {
	milliCPU, memory integral
	rest             byName[integral] // disk and the custom resources
}

// An integral is one resource of a Meter. rate is the amount that is held. The consumption
// that is not yet flushed at time t is offset + rate*t, in nanoseconds of the resource's
// unit. A negative value is an overcount.
type integral struct{ rate, offset int128 }

// A Meter keeps the integrals of resources that are no longer held: up to keptIntegrals so
// that holding them again does not allocate, and up to maxIntegrals if they have an
// overcount.
const keptIntegrals, maxIntegrals = 16, 1000

// Add says that h was taken at a time if sign is 1, or given back if sign is -1.
func (m *Meter) Add(h *Amounts, sign int64, at time.Duration) {
	m.milliCPU.add(sign*h.milliCPU, at)
	m.memory.add(sign*h.memory, at)
	for a := h.rest; a != nil; a = a.next {
		m.rest.at(a.name()).add(sign*a.n, at)
	}
}

// AddConsumed adds consumption that the host has measured itself.
func (m *Meter) AddConsumed(c *Consumption) {
	m.milliCPU.offset.add128(c.milliCPU)
	m.memory.offset.add128(c.memory)
	for _, n := range c.rest.all {
		m.rest.at(n.name).offset.add128(n.value)
	}
}

// Flush adds the consumption since the last Flush to the counters of each Inventory.
func (m *Meter) Flush(now time.Duration, inventories ...*Inventory) {
	milliCPU, memory := m.milliCPU.flush(now), m.memory.flush(now)
	for _, b := range inventories {
		b.exported.milliCPU.add128(milliCPU)
		b.exported.memory.add128(memory)
	}
	for i := len(m.rest.all) - 1; i >= 0; i-- {
		name, d := m.rest.all[i].name, &m.rest.all[i].value
		if unflushed := d.flush(now); unflushed.positive() {
			for _, b := range inventories {
				b.count(name, unflushed)
			}
		}
		if d.rate == (int128{}) && (len(m.rest.all) > maxIntegrals || len(m.rest.all) > keptIntegrals && !d.offset.negative()) {
			m.rest.remove(i)
		}
	}
}

// HasOvercount reports whether m has flushed more than was consumed. Nothing may be held
// on m.
func (m *Meter) HasOvercount() bool {
	for _, n := range m.rest.all {
		if n.value.offset.negative() {
			return true
		}
	}
	return m.milliCPU.offset.negative() || m.memory.offset.negative()
}

// NeedsFlush reports whether m remembers far more resources than b holds. Flush drops the
// surplus.
func (m *Meter) NeedsFlush(b *Inventory) bool {
	return len(m.rest.all) > 2*(b.custom.Len()+maxIntegrals)
}

func (d *integral) add(n int64, at time.Duration) {
	d.rate.add(n)
	d.offset.add128(toInt128(n).times(-int64(at)))
}

// flush returns the consumption since the last flush, or 0 while an overcount remains.
func (d *integral) flush(now time.Duration) int128 {
	unflushed := d.rate.times(int64(now))
	unflushed.add128(d.offset)
	if unflushed.negative() {
		return int128{}
	}
	d.offset = d.offset.minus(unflushed)
	return unflushed
}

// count adds to the counter of a custom resource, or of disk for "".
func (b *Inventory) count(name string, consumed int128) {
	if name == "" {
		b.exported.HasDisk = true
		b.exported.disk.add128(consumed)
		return
	}
	m := b.custom.Acquire(name)
	m.Name.Counts.add128(consumed)
	b.custom.Release(m)
}
