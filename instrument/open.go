package instrument

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
)

// An OpenOption configures [Set.Open]. There are none yet.
type OpenOption func(*openConfig)

type openConfig struct{}

// A Handle is an open [Set] of the host's own.
type Handle struct {
	handle *core.Handle[ownSnapshot, ownState]
}

// Open exports the set on reg, with one call of snapshot for each collection. Use
// [Registry.With] to open the set more than once.
//
// A counter should count from 0 at Open. If the reported value falls, the exported count keeps
// its value and rises from there. A series that a snapshot no longer has reads 0 if it is an
// up-down counter, keeps its value if it is a counter, and is left out if it is a gauge. After
// the retention it may be dropped to make room for a new series. Past the series limit,
// counters and up-down counters are added up and gauges are left out.
func (s *Set[S]) Open(reg *Registry, snapshot func(context.Context) (S, error), _ ...OpenOption) (*Handle, error) {
	if s == nil || snapshot == nil {
		return nil, errors.New("instrument: Open needs a set and a snapshot function")
	}
	def := &core.Definition[ownSnapshot, ownState]{
		Spec: core.Spec{Set: s}, New: s.newState, Settle: (*ownState).settle, Snapshot: (*ownState).snapshot, Empty: (*ownState).close,
	}
	h := &Handle{new(core.Handle[ownSnapshot, ownState])}
	err := h.handle.Open(reg, def, "", func(state *ownState) error {
		state.open(func(ctx context.Context) ([]Observer, error) { return s.observe(ctx, snapshot) })
		return nil
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (s *Set[S]) newState(in *core.Instance) *ownState {
	state := &ownState{Instance: in}
	for i := range s.Metrics {
		m := &s.Metrics[i]
		open, keys := m.openEnded()
		own := &ownMetric{name: m.Name, kind: m.Kind, float: m.Float, attributes: m.Attributes, open: open, groups: map[string]*core.Names[ownCount]{}}
		if keys != "" {
			own.table = in.Kind.Table(keys, m.Name)
		}
		state.metrics = append(state.metrics, own)
	}
	return state
}

// observe runs the host's code, and returns the points of each metric.
func (s *Set[S]) observe(ctx context.Context, snapshot func(context.Context) (S, error)) ([]Observer, error) {
	value, err := snapshot(ctx)
	if err != nil {
		return nil, err
	}
	observers := make([]Observer, len(s.Metrics))
	for i, m := range s.Metrics {
		if m.Observe != nil {
			m.Observe(&value, &observers[i])
		}
	}
	return observers, nil
}

// Record records d in the set's histogram of that name, with a value for each
// of its attributes.
func (h *Handle) Record(ctx context.Context, name string, d time.Duration, values ...string) {
	if h == nil || h.handle == nil {
		return
	}
	if s := h.handle.State(); s != nil {
		i := slices.IndexFunc(s.metrics, func(m *ownMetric) bool { return m.name == name && m.kind == KindHistogram })
		if s.Check(i >= 0 && d >= 0 && accepts(s.metrics[i].attributes, values)) {
			s.Histogram(name).Series(s.Instance, values...).Record(ctx, d)
		}
	}
}

// Close ends the set. So that the last counts are exported, it starts one more
// call of the snapshot function, for which it does not wait.
func (h *Handle) Close() {
	if h != nil && h.handle != nil {
		h.handle.Close()
	}
}
