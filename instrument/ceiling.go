package instrument

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/core"
)

// A ceiling keeps one metric, over all sets of a kind, within the SDK's limit.
//
// The series limit bounds the values of each attribute. But some series are not counted there,
// such as the reason "unspecified" of every queue, so a metric with several open-ended
// attributes can still be too large. The SDK would then add up the rest in an overflow series,
// which falls whenever a counter leaves it.
type ceiling struct {
	kind Kind
	open core.OpenEnded
	keys string // the open-ended attributes, for cluster.instrumentation.folded

	// While there is room, a folded series keeps its attribute resource, so that the total of
	// each resource stays true. exceptResource marks the attributes to fold in that case. It
	// is nil for a metric that is not by resource.
	exceptResource core.OpenEnded
	resourcesLeft  int // how many more such series this collection may add

	reached bool // it has folded a series
}

// foldedSeriesPerSet is how many series are reserved for the folded series of one set.
const foldedSeriesPerSet = 10

func newCeiling[S any](m *Metric[S], declaredKeys []string) ceiling {
	c := ceiling{kind: m.Kind}
	c.open, c.keys = m.openEnded(declaredKeys...)
	if others, keys := m.openEnded(append(slices.Clone(declaredKeys), "resource")...); keys != "" && keys != c.keys {
		c.exceptResource = others
	}
	return c
}

// fit folds the newest of the reported series until there are no more than limit, and returns
// how many it has folded. A series that has been exported is never folded.
func (c *ceiling) fit(observers []*Observer, limit int) (folded int) {
	room := limit - min(max(limit/40, foldedSeriesPerSet*len(observers)), limit/4)
	forResources := 0
	if c.exceptResource != nil {
		forResources = limit / 20
	}
	room -= forResources
	series := 0
	for _, o := range observers {
		series += len(o.order)
	}
	if !c.reached && series <= room {
		return 0
	}
	room -= c.countUnfolded(observers)
	c.resourcesLeft = forResources + min(room, 0)
	for _, o := range observers {
		for _, counter := range o.foldedCounters {
			c.admitFolded(o, counter.values)
		}
	}
	for _, o := range observers {
		for _, p := range o.order {
			switch {
			case !p.seen || c.staysUnfolded(p):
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

func (c *ceiling) staysUnfolded(p *point) bool {
	var buf [8]string
	return p.exported || slices.Equal(p.values, c.open.Fold(buf[:0], p.values))
}

// admitFolded reports whether there is room for a folded series that keeps its resource. If
// so, that series is marked as exported, and is not folded further.
func (c *ceiling) admitFolded(o *Observer, values []string) bool {
	p := o.find(values)
	if !p.seen || !p.exported {
		if c.resourcesLeft <= 0 {
			return false
		}
		c.resourcesLeft--
	}
	p.seen, p.exported, p.folded = true, true, false
	return true
}

// fold moves p under Other for this collection. A gauge is left out instead.
func (c *ceiling) fold(o *Observer, p *point) {
	if c.kind == KindGauge {
		p.folded = true
		return
	}
	values := c.open.Fold(nil, p.values)
	if c.exceptResource != nil {
		if withResource := c.exceptResource.Fold(nil, p.values); c.admitFolded(o, withResource) {
			values = withResource
		}
	}
	if slices.Equal(values, p.values) {
		return
	}
	p.folded = true
	if c.kind == KindUpDownCounter {
		o.add(p.number, values)
		return
	}
	key := string(core.AppendKey(nil, values))
	if o.foldedCounters == nil {
		o.foldedCounters = map[string]ownCount{}
	}
	o.foldedCounters[key] = ownCount{values, o.foldedCounters[key].count.plus(p.number.minus(p.underOther))}
	p.underOther = p.number
}

func (c *ceiling) countUnfolded(observers []*Observer) (n int) {
	for _, o := range observers {
		for _, p := range o.order {
			if p.seen && c.staysUnfolded(p) {
				n++
			}
		}
	}
	return n
}
