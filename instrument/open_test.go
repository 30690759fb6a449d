package instrument_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

type byName = map[string]float64

func observeAll(s *byName, o *instrument.Observer) {
	for name, x := range *s {
		o.Float(x, name)
	}
}

// ownSet reads one map as a counter, a level and a gauge.
var ownSet = instrument.Set[byName]{Name: "own", Scope: "example.com/own", Metrics: []instrument.Metric[byName]{
	{Name: "own.counter", Kind: instrument.KindCounter, Unit: "{thing}", Help: "h", Attributes: []instrument.Attribute{{Key: "k"}}, Observe: observeAll},
	{Name: "own.level", Kind: instrument.KindUpDownCounter, Unit: "By", Help: "h", Attributes: []instrument.Attribute{{Key: "k"}}, Observe: observeAll},
	{Name: "own.gauge", Kind: instrument.KindGauge, Unit: "1", Help: "h", Attributes: []instrument.Attribute{{Key: "k"}}, Observe: observeAll},
	{Name: "own.duration", Kind: instrument.KindHistogram, Unit: "s", Help: "h", Attributes: []instrument.Attribute{{Key: "ok", Bool: true}}, Buckets: []float64{1}},
}}

type host struct {
	mu      sync.Mutex
	figures byName
	err     error
}

func (h *host) set(figures byName, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.figures, h.err = figures, err
}

func (h *host) snapshot(context.Context) (byName, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.figures), h.err
}

func TestOwnSetKeepsTheRules(t *testing.T) {
	reported := testutil.Errors(t)
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		h := &host{figures: byName{"a": 100, "b": 1, "nan": math.NaN()}}
		handle := testutil.Must(ownSet.Open(rig.Registry, h.snapshot))
		e := rig.Collect()
		e.WantAll(byName{"own.counter": 101, "own.level k=a": 100, "own.gauge k=b": 1})
		e.WantAbsent("own.gauge k=nan")

		h.set(byName{"a": 3}, nil) // a fell, and b is gone
		e = rig.Collect()
		e.WantAll(byName{"own.counter k=a": 100, "own.counter k=b": 1, "own.level k=a": 3, "own.level k=b": 0})
		e.WantAbsent("own.gauge k=b")

		h.set(nil, errors.New("broken"))
		e = rig.Collect()
		e.Want("own.counter", 101)
		e.WantAbsent("own.level")
		testutil.WantEqual(t, reported(), []string{"own: broken"})

		h.set(byName{"a": 5}, nil) // counted after the last collection
		handle.Close()
		e = rig.Collect()
		e.WantAll(byName{"own.counter k=a": 102, "own.level": 0})
		e.WantAbsent("own.gauge")

		testutil.Must(ownSet.Open(rig.Registry, (&host{figures: byName{"a": 1}}).snapshot))
		rig.WantAll(byName{"own.counter k=a": 103, "own.level k=a": 1})
	})
}

func TestOwnSetIsBounded(t *testing.T) {
	rig, h := testutil.NewRig(t, instrument.WithSeriesLimit(10)), &host{figures: byName{}}
	for i := range 500 {
		h.figures[fmt.Sprint(i)] = 2
	}
	testutil.Must(ownSet.Open(rig.Registry, h.snapshot))
	for range 2 {
		e := rig.Collect()
		e.WantAll(byName{"own.counter": 1000, "own.level": 1000, "own.counter k=_OTHER": 980})
		e.WantSeries("own.counter", 11)
	}
}

func TestOwnHistogram(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		handle, ctx := testutil.Must(ownSet.Open(rig.Registry, new(host).snapshot)), t.Context()
		handle.Record(ctx, "own.duration", 2*time.Second, "true")
		rig.WantIgnored("invalid_value",
			func() { handle.Record(ctx, "own.level", time.Second, "a") },
			func() { handle.Record(ctx, "own.duration", -1, "true") },
			func() { handle.Record(ctx, "own.duration", 1, "maybe") },
			func() { handle.Record(ctx, "own.duration", 1) })
		testutil.WantNoAllocs(t, func() { handle.Record(ctx, "own.duration", 0, "false") })
		handle.Close()
		handle.Record(ctx, "own.duration", time.Second, "true")
		rig.Collect().WantDurations("own.duration ok=true", 1, 2)
		testutil.CallAll((*instrument.Handle)(nil))
	})
}

func TestFaultyDeclarationsAreRefused(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	testutil.Must(ownSet.Open(reg, new(host).snapshot))
	type metric = instrument.Metric[byName]
	for want, spoil := range map[string]func(*metric){
		"snake_case":           func(m *metric) { m.Name = "My Metric" },
		`must not end in`:      func(m *metric) { m.Name = "x.count" },
		"already declared":     func(m *metric) { m.Name = "own_level" },
		"kind is not set":      func(m *metric) { m.Kind = 0 },
		"help text":            func(m *metric) { m.Help = "" },
		"UCUM":                 func(m *metric) { m.Unit = "ms" },
		"for a ratio":          func(m *metric) { m.Unit = "1" },
		"needs one":            func(m *metric) { m.Observe = nil },
		"needs buckets":        func(m *metric) { m.Kind, m.Observe = instrument.KindHistogram, nil },
		"reserved or repeated": func(m *metric) { m.Attributes = []instrument.Attribute{{Key: "job"}} },
	} {
		m := ownSet.Metrics[0]
		m.Name = "x"
		spoil(&m)
		_, err := (&instrument.Set[byName]{Name: "x", Scope: "x", Metrics: []metric{m}}).Open(reg, new(host).snapshot)
		testutil.WantError(t, err, want)
	}
	_, err := ownSet.Open(reg, nil)
	testutil.WantError(t, err, "snapshot function")
}
