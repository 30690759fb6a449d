package ledger

import "time"

// A Meter integrates what is held over time, by real name, and pays the result
// into the counters of an Inventory.
//
// Taking an amount at a time subtracts their product, and giving it back adds
// theirs. So no call needs the time of the one before, and a host may report
// either late. An ending that is reported late can take back time that has been
// paid. A counter must not fall, so that is a debt, which later use works off.
type Meter struct {
	milliCPU, memory dial
	rest             byName[dial]
}

// A dial is one resource of a Meter. What is due at a time t, in nanoseconds of
// the resource's unit, is balance + rate*t.
type dial struct{ rate, balance wide }

// A Meter keeps the dials of resources that are no longer held: up to keptDials
// so that their return does not allocate, and up to maxDials for their debts.
const keptDials, maxDials = 16, 1000

// Add says that h was taken at a time if sign is 1, or given back if sign is -1.
func (m *Meter) Add(h *Amounts, sign int64, at time.Duration) {
	m.milliCPU.add(sign*h.milliCPU, at)
	m.memory.add(sign*h.memory, at)
	for a := h.rest; a != nil; a = a.next {
		m.rest.at(a.name()).add(sign*a.n, at)
	}
}

// Credit adds consumption that was measured elsewhere.
func (m *Meter) Credit(c *Consumption) {
	m.milliCPU.balance.addWide(c.milliCPU)
	m.memory.balance.addWide(c.memory)
	for _, n := range c.rest.all {
		m.rest.at(n.name).balance.addWide(n.value)
	}
}

// Pay adds what is due by now to the counters of each Inventory.
func (m *Meter) Pay(now time.Duration, books ...*Inventory) {
	milliCPU, memory := m.milliCPU.pay(now), m.memory.pay(now)
	for _, b := range books {
		b.exported.milliCPU.addWide(milliCPU)
		b.exported.memory.addWide(memory)
	}
	for i := len(m.rest.all) - 1; i >= 0; i-- {
		name, d := m.rest.all[i].name, &m.rest.all[i].value
		if due := d.pay(now); due.positive() {
			for _, b := range books {
				b.count(name, due)
			}
		}
		if d.rate == (wide{}) && (len(m.rest.all) > maxDials || len(m.rest.all) > keptDials && !d.balance.negative()) {
			m.rest.remove(i)
		}
	}
}

// InDebt reports whether a Meter on which nothing is held has paid too much.
func (m *Meter) InDebt() bool {
	for _, n := range m.rest.all {
		if n.value.balance.negative() {
			return true
		}
	}
	return m.milliCPU.balance.negative() || m.memory.balance.negative()
}

// Crowded reports whether m has so many more resources than b holds that it
// should pay now, which frees them.
func (m *Meter) Crowded(b *Inventory) bool { return len(m.rest.all) > 2*(b.custom.Len()+maxDials) }

func (d *dial) add(n int64, at time.Duration) {
	d.rate.add(n)
	d.balance.addWide(widen(n).times(-int64(at)))
}

// pay returns what is due, or 0 during a debt, and takes it out of the balance.
func (d *dial) pay(now time.Duration) wide {
	due := d.rate.times(int64(now))
	due.addWide(d.balance)
	if due.negative() {
		return wide{}
	}
	d.balance = d.balance.minus(due)
	return due
}

// count adds to the counter of a custom resource, or of disk for "".
func (b *Inventory) count(name string, consumed wide) {
	if name == "" {
		b.exported.HasDisk = true
		b.exported.disk.addWide(consumed)
		return
	}
	m := b.custom.Acquire(name)
	m.Name.Counts.addWide(consumed)
	b.custom.Release(m)
}
