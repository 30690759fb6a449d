package collect

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// A seriesSet holds the series of one metric of one set between collections.
// That saves building their attributes anew, and keeps them in a stable order
// whatever the order of a snapshot's maps: past its cardinality limit the SDK
// keeps the series that are observed first.
type seriesSet struct {
	byKey map[string]*series
	order []*series
	first *series // as series.next, for the first point
}

type series struct {
	values []string
	option [1]metric.ObserveOption
	number Number
	seen   bool // in this collection

	// next is the series of the point that came after this one last time. Points
	// mostly come in the same order, and then need no key and no lookup.
	next *series
}

// tally adds each point to its series.
func (ss *seriesSet) tally(d *Desc, base []attribute.KeyValue, points *Points) {
	guess := &ss.first
	for values, n := range points.All() {
		if *guess == nil || !slices.Equal((*guess).values, values) {
			*guess = ss.find(d, base, values)
		}
		s := *guess
		s.number.Add(n)
		s.seen, guess = true, &s.next
	}
	*guess = nil // every guess is now a series that stays
}

func (ss *seriesSet) find(d *Desc, base []attribute.KeyValue, values []string) *series {
	var buf [256]byte
	key := appendKey(buf[:0], values)
	s := ss.byKey[string(key)]
	if s == nil {
		s = &series{values: slices.Clone(values)}
		s.option[0] = metric.WithAttributeSet(d.attributes(base, values))
		if ss.byKey == nil {
			ss.byKey = map[string]*series{}
		}
		ss.byKey[string(key)], ss.order = s, append(ss.order, s)
	}
	return s
}

// observe reports the series that tally saw and forgets the others.
func (ss *seriesSet) observe(o metric.Observer, inst instrument, asZero bool) {
	kept := ss.order[:0]
	for _, s := range ss.order {
		if !s.seen {
			delete(ss.byKey, string(appendKey(nil, s.values)))
			continue
		}
		if asZero {
			s.number = Number{}
		}
		if inst.ints != nil {
			o.ObserveInt64(inst.ints, s.number.Whole(), s.option[:]...)
		} else {
			o.ObserveFloat64(inst.floats, float64(s.number.Int)+s.number.Float, s.option[:]...)
		}
		s.number, s.seen = Number{}, false
		kept = append(kept, s)
	}
	clear(ss.order[len(kept):])
	ss.order = kept
}
