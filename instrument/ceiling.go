package instrument

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/core"
)

// A ceiling keeps one metric, over all sets of a kind, within the SDK's limit.
//
// The series limit bounds the values of each attribute. But some series come on
// top of those, such as the reason "unspecified" of every queue, so a metric with
// several open-ended attributes can still be too large. The SDK would then add up
// the rest in a series that falls whenever a counter leaves it.
type ceiling struct {
	kind Kind
	open core.OpenEnded
	keys string // the open-ended ones, for cluster.instrumentation.folded

	reached bool // it has folded a series
}

// seriesPerSet is the room that is kept for the folded series of one set.
const seriesPerSet = 10

// fit folds the newest of the reported series until there are no more than limit,
// and returns how many are folded. A series that has been exported keeps its place.
func (c *ceiling) fit(observers []*Observer, limit int) (folded int) {
	room := limit - min(max(limit/40, seriesPerSet*len(observers)), limit/4)
	series := 0
	for _, o := range observers {
		series += len(o.order)
	}
	if !c.reached && series <= room {
		return 0
	}
	room -= c.taken(observers)
	for _, o := range observers {
		for _, p := range o.order {
			switch {
			case !p.seen || c.keepsItsPlace(p):
			case room > 0:
				room--
			default:
				c.fold(o, p)
				folded++
			}
		}
		for _, counter := range o.foldedCounters {
			o.add(counter.count, counter.values)
		}
	}
	c.reached = c.reached || folded > 0
	return folded
}

func (c *ceiling) keepsItsPlace(p *point) bool {
	var buf [8]string
	return p.exported || slices.Equal(p.values, c.open.Fold(buf[:0], p.values))
}

// fold moves p under Other for this collection. A gauge is left out instead.
func (c *ceiling) fold(o *Observer, p *point) {
	p.folded = true
	values := c.open.Fold(nil, p.values)
	switch c.kind {
	case KindUpDownCounter:
		o.add(p.number, values)
	case KindCounter:
		key := string(core.AppendKey(nil, values))
		if o.foldedCounters == nil {
			o.foldedCounters = map[string]ownCount{}
		}
		o.foldedCounters[key] = ownCount{values, o.foldedCounters[key].count.plus(p.number.minus(p.underOther))}
		p.underOther = p.number
	}
}

func (c *ceiling) taken(observers []*Observer) (n int) {
	for _, o := range observers {
		for _, p := range o.order {
			if p.seen && c.keepsItsPlace(p) {
				n++
			}
		}
	}
	return n
}
