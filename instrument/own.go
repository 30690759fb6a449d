package instrument

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
)

// ownState is the state of a set that the host declared. It makes the host's values follow the
// rules of the library's own sets: attribute values are valid, series are bounded, and
// counters never fall.
type ownState struct {
	*core.Instance
	metrics []*ownMetric // constant
	opening *opening     // nil while the set is closed
}

// An ownMetric holds the exported series of one metric.
type ownMetric struct {
	name       string
	kind       Kind
	float      bool
	attributes []Attribute
	open       core.OpenEnded
	table      *core.Table

	// groups holds the series in groups, by the key of the series that each group folds into.
	groups map[string]*core.Names[ownCount]
}

type ownCount struct {
	values []string
	count  number
}

// An opening holds what has been read since one call of Open. Each opening counts from 0. Only
// the levels of the latest opening are exported.
type opening struct {
	read   *core.Func[struct{}]
	series []map[string]*ownSeries // by metric and key
}

// An ownSeries is a series as the host reports it, folded or not.
type ownSeries struct {
	group       *core.Names[ownCount]
	name        *core.Name[ownCount] // nil while the host leaves the series out
	reading     number
	absentSince time.Time
}

func (s *ownState) open(observe func(context.Context) ([]Observer, error)) {
	o := &opening{}
	for range s.metrics {
		o.series = append(o.series, map[string]*ownSeries{})
	}
	o.read = core.NewFunc(s.Instance, s.Name(), func(ctx context.Context) (struct{}, error) {
		observers, err := observe(ctx)
		s.Do(func() {
			for i := range observers {
				s.merge(s.metrics[i], o.series[i], &observers[i])
			}
			if o != s.opening {
				s.release(o)
			}
		})
		return struct{}{}, err
	})
	s.opening = o
}

// close starts a last reading, since a reading that is under way may lack the last counts.
func (s *ownState) close() {
	s.opening.read.CallAgain(s.Instance)
	s.release(s.opening)
	s.opening = nil
}

func (s *ownState) release(o *opening) {
	for _, all := range o.series {
		for _, series := range all {
			series.release()
		}
	}
}

func (series *ownSeries) release() {
	if series.name != nil {
		series.group.Release(series.name)
		series.name, series.absentSince = nil, time.Now()
	}
}

// merge takes in a reading of one metric.
func (s *ownState) merge(m *ownMetric, all map[string]*ownSeries, reading *Observer) {
	for key, series := range all {
		if reading.byKey[key] == nil {
			series.release()
		}
		// The last reading is kept for as long as a returning series could be counted twice.
		if series.name == nil && time.Since(series.absentSince) >= s.Kind.Retention() && series.group.Find(key) == nil {
			delete(all, key)
		}
	}
	var unnamed []*point
	for _, p := range reading.order {
		if !s.Check(accepts(m.attributes, p.values) && (m.kind != KindCounter || p.number.float() >= 0)) {
			continue
		}
		if series := all[p.key]; series != nil && series.group.Find(p.key) != nil {
			if series.name == nil || series.name.Folded() { // reacquire it before a new name can take its room
				series.release()
				series.name = series.group.Acquire(p.key)
			}
			m.update(series, p.number)
		} else {
			unnamed = append(unnamed, p)
		}
	}
	// Sorted, so that at the limit all metrics give their room to the same values.
	slices.SortFunc(unnamed, func(a, b *point) int { return strings.Compare(a.key, b.key) })
	for _, p := range unnamed {
		folded := m.open.Fold(nil, p.values)
		if all[p.key] == nil {
			all[p.key] = &ownSeries{group: s.group(m, folded, p.values)}
		}
		series := all[p.key]
		series.release()
		series.name = series.group.Acquire(p.key)
		if series.name.Folded() {
			p.values = folded
		}
		if counts := &series.name.Counts; counts.values == nil {
			for _, v := range p.values {
				counts.values = append(counts.values, core.Clean(v))
			}
		}
		m.update(series, p.number)
	}
}

func (s *ownState) group(m *ownMetric, folded, values []string) *core.Names[ownCount] {
	key, table := string(core.AppendKey(nil, folded)), m.table
	if slices.Equal(folded, values) { // a series without an open-ended value is not limited
		key, table = "", s.Kind.Unlimited()
	}
	if m.groups[key] == nil {
		m.groups[key] = core.NewNames(&s.Owner, table, core.NameSpec[ownCount]{Series: 1, Keep: core.Forever, Keys: true})
	}
	return m.groups[key]
}

func (m *ownMetric) update(series *ownSeries, reading number) {
	switch count := &series.name.Counts.count; {
	case m.kind != KindCounter:
	case m.float:
		count.fraction += max(0, reading.float()-series.reading.float())
	default:
		count.whole += max(0, reading.int()-series.reading.int())
	}
	series.reading = reading
}

func (s *ownState) settle() {
	for _, m := range s.metrics {
		for _, group := range m.groups {
			group.Expire()
		}
	}
}

// An ownSnapshot holds the points of each metric. Points with equal attribute values add up.
type ownSnapshot [][]ownCount

func (s *ownState) snapshot() ownSnapshot {
	var levelsKnown bool
	if s.opening != nil {
		_, levelsKnown = s.opening.read.Value()
	}
	snapshot := make(ownSnapshot, len(s.metrics))
	for i, m := range s.metrics {
		for _, group := range m.groups {
			for name := range group.All {
				atZero := m.kind == KindUpDownCounter && (levelsKnown || s.opening == nil) && (!name.Folded() || !group.Retired(name))
				if m.kind == KindCounter || atZero {
					snapshot[i] = append(snapshot[i], name.Counts)
				}
			}
		}
		if m.kind == KindCounter || !levelsKnown {
			continue
		}
		for _, series := range s.opening.series[i] {
			if series.name != nil && (m.kind != KindGauge || !series.name.Folded()) {
				snapshot[i] = append(snapshot[i], ownCount{series.name.Counts.values, series.reading})
			}
		}
	}
	return snapshot
}

func (s ownSnapshot) observe(metric int, o *Observer) {
	for _, p := range s[metric] {
		o.add(p.count, p.values)
	}
}
