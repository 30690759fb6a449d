package core_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"pgregory.net/rapid"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

const (
	tick      = 15 * time.Second
	retention = 6 * tick // longer than any reader's interval
)

// A reader keeps what a backend would make of its exports.
type reader struct {
	*sdkmetric.ManualReader
	delta bool
	every int // ticks

	total  float64
	latest map[string]testutil.Point // the counter's series in its latest export
}

// A model drives one subject, and knows what every reader must come to see.
type model struct {
	t        *testing.T
	subject  subject
	limit    int // names
	registry *instrument.Registry
	readers  []*reader
	ticks    int

	set    *set // nil while it is closed
	closed time.Time
	levels map[string]float64 // of the live members
	left   map[string]time.Time
	total  float64
}

func TestEveryReaderSeesTheModelsTotals(t *testing.T) {
	testutil.QuickAndRepeatable(t)
	testutil.Errors(t)
	for name, s := range subjects {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(rt *rapid.T) {
				rapid.SyncTest(rt, func(rt *rapid.T) { newModel(t, rt, s).run(rt) })
			})
		})
	}
}

func newModel(t *testing.T, rt *rapid.T, s subject) *model {
	m := &model{t: t, subject: s, limit: rapid.IntRange(1, 3).Draw(rt, "limit"), levels: map[string]float64{}, left: map[string]time.Time{}}
	var options []sdkmetric.Option
	for range rapid.IntRange(1, 3).Draw(rt, "readers") {
		r := &reader{delta: rapid.Bool().Draw(rt, "delta"), every: rapid.IntRange(1, 4).Draw(rt, "every")}
		r.ManualReader = sdkmetric.NewManualReader()
		if r.delta {
			r.ManualReader = sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector))
		}
		m.readers, options = append(m.readers, r), append(options, sdkmetric.WithReader(r))
	}
	m.registry = instrument.NewRegistry(instrument.WithMeterProvider(sdkmetric.NewMeterProvider(options...)),
		instrument.WithSeriesLimit(m.limit*s.series), instrument.WithRetention(retention))
	m.set = s.open(m.registry)
	return m
}

func (m *model) run(rt *rapid.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"})
	for range 60 {
		switch step := rapid.IntRange(0, 19).Draw(rt, "step"); {
		case step == 19:
			m.closeOrReopen()
		case step >= 14 || m.set == nil:
			for range rapid.IntRange(1, 4).Draw(rt, "ticks") {
				m.tick(rt)
			}
		case step >= 9:
			m.leave(names.Draw(rt, "name"))
		default:
			m.add(names.Draw(rt, "name"))
		}
	}
	for range 4 {
		m.tick(rt)
	}
	if n := m.registry.Ignored(); n != 0 {
		rt.Fatalf("%d calls were ignored", n)
	}
}

// mayReturn keeps clear of the one exception to the promise: what returns while
// some reader has yet to see that it expired.
func (m *model) mayReturn(left time.Time, has func(testutil.Point) bool) bool {
	away := time.Since(left)
	return away < retention-m.subject.lag || away > retention+8*tick && !slices.ContainsFunc(m.readers, func(r *reader) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(r.latest)), has)
	})
}

func (m *model) add(name string) {
	left, wasHere := m.left[name]
	if wasHere && !m.mayReturn(left, func(p testutil.Point) bool { return p.Attributes[m.subject.key] == name }) {
		return
	}
	m.set.add(name, wasHere && time.Since(left) >= retention)
	delete(m.left, name)
	m.levels[name]++
	m.total++
}

func (m *model) leave(name string) {
	if m.levels[name] > 0 {
		m.set.leave(name)
		delete(m.levels, name)
		m.left[name] = time.Now()
	}
}

func (m *model) closeOrReopen() {
	if m.set != nil {
		m.set.close()
		synctest.Wait()
		for name := range m.levels {
			m.left[name] = time.Now()
		}
		m.set, m.closed, m.levels = nil, time.Now(), map[string]float64{}
	} else if m.mayReturn(m.closed, func(testutil.Point) bool { return true }) {
		m.set = m.subject.open(m.registry)
	}
}

func (m *model) tick(rt *rapid.T) {
	time.Sleep(tick)
	m.ticks++
	for _, r := range m.readers {
		if m.ticks%r.every == 0 {
			e := testutil.Read(m.t, r)
			m.checkCounter(rt, r, e)
			m.checkLevels(rt, e)
		}
	}
}

func (m *model) checkCounter(rt *rapid.T, r *reader, e testutil.Export) {
	before := r.latest
	r.latest = map[string]testutil.Point{}
	for _, p := range e.Find(m.subject.counter) {
		increase := p.Value
		r.latest[p.ID()] = p
		if !r.delta {
			increase -= before[p.ID()].Value
		}
		r.total += increase
		if increase < 0 {
			rt.Fatalf("%s fell by %v", p.ID(), -increase)
		}
	}
	if r.total != m.total {
		rt.Fatalf("a reader has seen %v of %v", r.total, m.total)
	}
}

func (m *model) checkLevels(rt *rapid.T, e testutil.Export) {
	if m.subject.level == "" {
		return
	}
	got := map[string]float64{}
	for _, p := range e.Find(m.subject.level) {
		got[p.Attributes[m.subject.key]] += p.Value
		if p.Value < 0 {
			rt.Fatalf("%s is %v", p.ID(), p.Value)
		}
	}
	other := got[instrument.Other]
	delete(got, instrument.Other)
	delete(got, "")
	for name, level := range got {
		if level != m.levels[name] {
			rt.Fatalf("%s has a series at %v, want all its %v", name, level, m.levels[name])
		}
	}
	folded, openTable := 0.0, 0
	for name, level := range m.levels {
		if _, ok := got[name]; ok {
			openTable++
		} else {
			folded += level
		}
	}
	switch {
	case other != folded:
		rt.Fatalf("_OTHER is %v, want %v", other, folded)
	case len(got) > 2*m.limit:
		rt.Fatalf("%d names have series, with a limit of %d", len(got), m.limit)
	case folded > 0 && openTable < m.limit && len(got) < 2*m.limit:
		rt.Fatalf("a member is folded although only %d live and %d in all have series, with a limit of %d", openTable, len(got), m.limit)
	}
}

// With -race this also checks the locks. The short retention makes names and sets
// expire under the readers.
func TestReadersAndRecordingSideBySide(t *testing.T) {
	testutil.Errors(t)
	for name, s := range subjects {
		for _, retention := range []time.Duration{time.Nanosecond, time.Hour} {
			readers := []sdkmetric.Reader{sdkmetric.NewManualReader(), sdkmetric.NewManualReader()}
			reg := instrument.NewRegistry(instrument.WithSeriesLimit(2*s.series), instrument.WithRetention(retention),
				instrument.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(readers[0]), sdkmetric.WithReader(readers[1]))))
			set := s.open(reg)
			var collecting sync.WaitGroup
			for i := range 60 {
				collecting.Go(func() { testutil.Read(t, readers[i%2]) })
				set.add(fmt.Sprint(i), false)
				if i%3 == 0 {
					set.leave(fmt.Sprint(i))
				}
				if i%20 == 19 {
					set.close()
					set = s.open(reg)
				}
			}
			collecting.Wait()
			if got := reg.Ignored(); got != 0 {
				t.Errorf("%s: %d calls were ignored", name, got)
			}
			if retention == time.Hour && s.lag == 0 {
				testutil.Read(t, readers[0]).Want(s.counter, 60)
			}
		}
	}
}
