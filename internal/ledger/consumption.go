package ledger

import (
	"maps"
	"math"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
)

// Seconds holds core-seconds, byte-seconds, and seconds of each custom unit.
type Seconds struct {
	CPU, Memory, Disk float64
	Custom            map[string]float64
}

const (
	perCore    = 1000
	maxSeconds = 1e24 // leaves room to add up many of them, in nanoseconds of a millicore
)

// Valid reports whether s may be given to [Consumption.Follow].
func (s *Seconds) Valid() bool {
	valid := func(x float64) bool { return 0 <= x && x <= maxSeconds }
	for name, x := range s.Custom {
		if name == "" || !valid(x) {
			return false
		}
	}
	return valid(s.CPU) && valid(s.Memory) && valid(s.Disk)
}

// Clone returns a copy of s that does not share its map, or nil for nil.
func (s *Seconds) Clone() *Seconds {
	if s == nil {
		return nil
	}
	return &Seconds{s.CPU, s.Memory, s.Disk, maps.Clone(s.Custom)}
}

// seconds converts nanoseconds of an amount to seconds of a unit that is perUnit amounts.
func (w wide) seconds(perUnit float64) float64 { return w.float() / (perUnit * float64(time.Second)) }

// Consumption is an exact sum of amounts times durations, by real name.
type Consumption struct {
	milliCPU, memory wide
	rest             byName[wide]
}

// AddAmounts adds the consumption of holding h for d.
func (c *Consumption) AddAmounts(h *Amounts, d time.Duration) {
	c.milliCPU.addWide(widen(h.milliCPU).times(int64(d)))
	c.memory.addWide(widen(h.memory).times(int64(d)))
	for a := h.rest; a != nil; a = a.next {
		c.addRest(a.name(), widen(a.n).times(int64(d)))
	}
}

// Add adds more to c.
func (c *Consumption) Add(more *Consumption) {
	c.milliCPU.addWide(more.milliCPU)
	c.memory.addWide(more.memory)
	for _, n := range more.rest.all {
		c.addRest(n.name, n.value)
	}
}

// Follow sets c to a later reading of the same sums, and adds to gain what each
// has risen by. A custom resource that the reading lacks stays as it is.
func (c *Consumption) Follow(to *Seconds, gain *Consumption) {
	const second = int64(time.Second)
	gain.milliCPU.addWide(follow(&c.milliCPU, scaled(to.CPU, perCore*second)))
	gain.memory.addWide(follow(&c.memory, scaled(to.Memory, second)))
	c.followRest("", scaled(to.Disk, second), gain)
	for name, x := range to.Custom {
		c.followRest(core.Intern(name), scaled(x, second), gain)
	}
}

// BeganAgain reports whether a later reading of c is a sum that has begun again at 0: it
// has fallen, or the reading is nearer than its rise to what was expected since. If
// nothing was expected and the sum has risen, it reports ifUnknown.
func (c *Consumption) BeganAgain(to *Seconds, expected *Consumption, ifUnknown bool) bool {
	var hasFallen, hasRisen, isKnown bool
	var lead float64 // of the whole reading over its rise, summed over the resources
	compare := func(reading float64, before, expected wide, perUnit float64) {
		rise, want := scaled(reading, int64(perUnit)*int64(time.Second)).minus(before), expected.seconds(perUnit)
		hasFallen, hasRisen = hasFallen || rise.negative(), hasRisen || rise.positive()
		if want > 0 && reading > 0 {
			isKnown = true
			lead += (math.Abs(rise.seconds(perUnit)-want) - math.Abs(reading-want)) / max(reading, want)
		}
	}
	compare(to.CPU, c.milliCPU, expected.milliCPU, perCore)
	compare(to.Memory, c.memory, expected.memory, 1)
	compare(to.Disk, c.rest.get(""), expected.rest.get(""), 1)
	for name, reading := range to.Custom {
		name = core.Intern(name)
		compare(reading, c.rest.get(name), expected.rest.get(name), 1)
	}
	if !isKnown {
		return hasFallen || hasRisen && ifUnknown
	}
	return hasFallen || lead > 0
}

// TakeOut subtracts some from c. Where c has less, it lowers some to what c has.
func (c *Consumption) TakeOut(some *Consumption) {
	takeOut := func(from, w *wide) {
		if from.minus(*w).negative() {
			*w = *from
		}
		*from = from.minus(*w)
	}
	takeOut(&c.milliCPU, &some.milliCPU)
	takeOut(&c.memory, &some.memory)
	for i := range some.rest.all {
		takeOut(c.rest.at(some.rest.all[i].name), &some.rest.all[i].value)
	}
}

// IsZero reports whether nothing has been added to c.
func (c *Consumption) IsZero() bool {
	return c.milliCPU == wide{} && c.memory == wide{} && len(c.rest.all) == 0
}

func (c *Consumption) followRest(name string, to wide, gain *Consumption) {
	w := c.rest.get(name)
	c.addRest(name, to.minus(w))
	gain.addRest(name, follow(&w, to))
}

// follow sets w, and returns its rise, or 0 for a fall.
func follow(w *wide, to wide) wide {
	rise := to.minus(*w)
	*w = to
	if rise.negative() {
		return wide{}
	}
	return rise
}

func (c *Consumption) addRest(name string, more wide) {
	if more != (wide{}) {
		c.rest.at(name).addWide(more)
	}
}

// Standard returns the seconds of CPU, memory and disk.
func (c *Consumption) Standard() (cpu, memory, disk float64) {
	return c.milliCPU.seconds(perCore), c.memory.seconds(1), c.rest.get("").seconds(1)
}

// Custom yields the seconds of each custom resource.
func (c *Consumption) Custom(yield func(string, float64) bool) {
	for _, n := range c.rest.all {
		if n.name != "" && !yield(n.name, n.value.seconds(1)) {
			return
		}
	}
}

// Reset sets c to 0, and keeps its memory.
func (c *Consumption) Reset() {
	c.milliCPU, c.memory = wide{}, wide{}
	c.rest.reset()
}
