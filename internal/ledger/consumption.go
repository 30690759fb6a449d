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
	perCore    = 1000 // millicores
	maxSeconds = 1e24 // many such values, in millicore-nanoseconds, still add up within an int128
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

// seconds converts amount-nanoseconds to unit-seconds, where a unit is perUnit amounts.
func (w int128) seconds(perUnit float64) float64 { return w.float() / (perUnit * float64(time.Second)) }

// Consumption is an exact sum of amounts times nanoseconds, for each resource under its
// real name.
type Consumption struct {
	milliCPU, memory int128
	rest             byName[int128] // disk and the custom resources
}

// AddAmounts adds the consumption of holding h for d.
func (c *Consumption) AddAmounts(h *Amounts, d time.Duration) {
	c.milliCPU.add128(toInt128(h.milliCPU).times(int64(d)))
	c.memory.add128(toInt128(h.memory).times(int64(d)))
	for a := h.rest; a != nil; a = a.next {
		c.addRest(a.name(), toInt128(a.n).times(int64(d)))
	}
}

// Add adds more to c.
func (c *Consumption) Add(more *Consumption) {
	c.milliCPU.add128(more.milliCPU)
	c.memory.add128(more.memory)
	for _, n := range more.rest.all {
		c.addRest(n.name, n.value)
	}
}

// Follow sets c to a later reading of the same sums, and adds each sum's rise to rises. A
// sum that falls has no rise. A custom resource that the reading lacks keeps its sum.
func (c *Consumption) Follow(to *Seconds, rises *Consumption) {
	const second = int64(time.Second)
	rises.milliCPU.add128(follow(&c.milliCPU, scaled(to.CPU, perCore*second)))
	rises.memory.add128(follow(&c.memory, scaled(to.Memory, second)))
	c.followRest("", scaled(to.Disk, second), rises)
	for name, x := range to.Custom {
		c.followRest(core.Intern(name), scaled(x, second), rises)
	}
}

// BeganAgain reports whether the host has restarted its sums at 0 between c and a later
// reading. expected is an estimate of what was consumed in between.
//
// The answer is yes if any sum has fallen, or if the whole reading is nearer to the
// estimate than the rise is. If a sum has risen and there is no estimate to compare with,
// the answer is ifUnknown.
func (c *Consumption) BeganAgain(to *Seconds, expected *Consumption, ifUnknown bool) bool {
	var hasFallen, hasRisen, isKnown bool
	var score float64 // above 0 if, over all resources, the whole reading is the nearer
	compare := func(reading float64, before, expected int128, perUnit float64) {
		rise, want := scaled(reading, int64(perUnit)*int64(time.Second)).minus(before), expected.seconds(perUnit)
		hasFallen, hasRisen = hasFallen || rise.negative(), hasRisen || rise.positive()
		if want > 0 && reading > 0 {
			isKnown = true
			score += (math.Abs(rise.seconds(perUnit)-want) - math.Abs(reading-want)) / max(reading, want)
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
	return hasFallen || score > 0
}

// TakeOut subtracts some from c. Where c has less of a resource, it first lowers some to
// that amount, so that c does not become negative.
func (c *Consumption) TakeOut(some *Consumption) {
	takeOut := func(from, w *int128) {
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
	return c.milliCPU == int128{} && c.memory == int128{} && len(c.rest.all) == 0
}

func (c *Consumption) followRest(name string, to int128, rises *Consumption) {
	w := c.rest.get(name)
	c.addRest(name, to.minus(w))
	rises.addRest(name, follow(&w, to))
}

// follow sets w to a new value, and returns the rise, or 0 for a fall.
func follow(w *int128, to int128) int128 {
	rise := to.minus(*w)
	*w = to
	if rise.negative() {
		return int128{}
	}
	return rise
}

func (c *Consumption) addRest(name string, more int128) {
	if more != (int128{}) {
		c.rest.at(name).add128(more)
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
	c.milliCPU, c.memory = int128{}, int128{}
	c.rest.reset()
}
