package collect

import (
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
}

type series struct {
	key    string
	option [1]metric.ObserveOption
	number Number
	seen   bool // in this collection
}

// tally adds each point to its series.
func (ss *seriesSet) tally(d *Desc, base []attribute.KeyValue, points *Points) {
	var buf [256]byte
	for values, n := range points.All() {
		key := appendKey(buf[:0], values)
		s := ss.byKey[string(key)]
		if s == nil {
			s = &series{key: string(key)}
			s.option[0] = metric.WithAttributeSet(d.attributes(base, values))
			if ss.byKey == nil {
				ss.byKey = map[string]*series{}
			}
			ss.byKey[s.key] = s
			ss.order = append(ss.order, s)
		}
		s.number.Add(n)
		s.seen = true
	}
}

// observe reports the series that tally saw and forgets the others.
func (ss *seriesSet) observe(o metric.Observer, inst instrument, asZero bool) {
	kept := ss.order[:0]
	for _, s := range ss.order {
		if !s.seen {
			delete(ss.byKey, s.key)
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
