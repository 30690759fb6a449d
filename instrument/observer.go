package instrument

import (
	"math"
	"slices"

	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/core"
)

// An Observer takes the series of one [Metric]. Each call gives a value for
// each of the metric's attributes, in order; an empty one leaves the attribute
// out. Calls with equal values add up.
type Observer struct {
	byKey map[string]*point

	// order stays the same between collections, whatever the order of a snapshot's maps,
	// because past its cardinality limit the SDK keeps the series that come first.
	order []*point
	next  int

	foldedCounters map[string]ownCount // what the ceiling has moved under Other, by key
}

// A point is one series of an Observer.
type point struct {
	key    string
	values []string
	number number
	index  int                     // in order
	seen   bool                    // in this collection
	option [1]metric.ObserveOption // its attributes; nil until it is first exported

	exported   bool   // it has had a series of its own
	folded     bool   // by the ceiling, in this collection
	underOther number // what a counter counted while it was folded
}

// A number is the sum of its fields. Keeping them apart keeps integers exact.
type number struct {
	whole    int64
	fraction float64
}

func (n number) int() int64     { return n.whole + int64(math.Round(n.fraction)) }
func (n number) float() float64 { return float64(n.whole) + n.fraction }

func (n number) plus(m number) number  { return number{n.whole + m.whole, n.fraction + m.fraction} }
func (n number) minus(m number) number { return number{n.whole - m.whole, n.fraction - m.fraction} }

// Int reports a whole number.
func (o *Observer) Int(n int64, values ...string) { o.add(number{whole: n}, values) }

// Float reports a fraction, which a metric of whole numbers rounds. NaN and
// the infinities are left out.
func (o *Observer) Float(x float64, values ...string) {
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		o.add(number{fraction: x}, values)
	}
}

func (o *Observer) add(n number, values []string) {
	// Series mostly come in the order of the last collection, and then need no key.
	if o.next >= len(o.order) || !slices.Equal(o.order[o.next].values, values) {
		o.next = o.find(values).index
	}
	p := o.order[o.next]
	p.number, p.seen, o.next = p.number.plus(n), true, o.next+1
}

func (o *Observer) find(values []string) *point {
	var buf [256]byte
	key := core.AppendKey(buf[:0], values)
	p := o.byKey[string(key)]
	if p == nil {
		if o.byKey == nil {
			o.byKey = map[string]*point{}
		}
		p = &point{key: string(key), values: slices.Clone(values), index: len(o.order)}
		o.byKey[p.key], o.order = p, append(o.order, p)
	}
	return p
}

// drain exports each point that was reported and is not folded, and forgets the points that
// were not reported.
func (o *Observer) drain(export func(*point)) {
	kept := o.order[:0]
	for _, p := range o.order {
		if !p.seen {
			delete(o.byKey, p.key)
			continue
		}
		if !p.folded {
			p.number, p.exported = p.number.minus(p.underOther), true
			export(p)
		}
		p.number, p.seen, p.folded, p.index, kept = number{}, false, false, len(kept), append(kept, p)
	}
	clear(o.order[len(kept):])
	o.order, o.next = kept, 0
}
