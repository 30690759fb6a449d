package instrument

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/internal/collect"
)

// An OpenOption configures [Set.Open]. There are none yet.
type OpenOption func(*openConfig)

type openConfig struct{}

// A Handle is an open [Set] of the host's own.
type Handle struct {
	in   *collect.Instance
	feed *collect.Feed
}

// Open exports the set on reg, with one call of snapshot for each collection.
// Use [Registry.With] to open it more than once.
//
// A counter should count from 0 at Open. If it falls, the exported count holds
// and goes on from there. A series that a snapshot no longer has reads 0 if it
// is a level, holds if it is a counter, and is left out if it is a gauge.
func (s *Set[S]) Open(reg *Registry, snapshot func(context.Context) (S, error), _ ...OpenOption) (*Handle, error) {
	if s == nil || snapshot == nil {
		return nil, errors.New("instrument: Open needs a set and a snapshot function")
	}
	h := &Handle{}
	var err error
	h.in, err = (*collect.Registry)(reg).Open(declaration[S]{s}, nil, func(in *collect.Instance) error {
		h.feed = collect.NewFeed(in, func(ctx context.Context) ([]collect.Points, error) { return s.observe(ctx, snapshot) })
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return h, nil
}

func (s *Set[S]) observe(ctx context.Context, snapshot func(context.Context) (S, error)) ([]collect.Points, error) {
	value, err := snapshot(ctx)
	if err != nil {
		return nil, err
	}
	points := make([]collect.Points, len(s.Metrics))
	for i, m := range s.Metrics {
		if m.Observe != nil {
			m.Observe(&value, (*Observer)(&points[i]))
		}
	}
	return points, nil
}

// Record records d in the set's histogram of that name, with a value for each
// of its attributes.
func (h *Handle) Record(ctx context.Context, name string, d time.Duration, values ...string) {
	if h == nil || h.in == nil || h.feed.Stopped() {
		return
	}
	if durations, ok := h.in.Durations(name); h.in.Check(ok) {
		durations.Record(ctx, d, values...)
	}
}

// Close ends the set. So that the last counts are exported, it starts one more
// call of the snapshot function, for which it does not wait.
func (h *Handle) Close() {
	if h != nil && h.in != nil {
		h.in.Close(h.feed.Stop)
	}
}

type declaration[S any] struct{ set *Set[S] }

func (d declaration[S]) Table() (*collect.Table, error) {
	t := &collect.Table{Name: d.set.Name, Scope: d.set.Scope}
	for _, m := range d.set.Metrics {
		if m.Kind != 0 && (m.Observe == nil) != (m.Kind == KindHistogram) {
			return nil, fmt.Errorf("metric %q: a histogram has no Observe function, and every other kind needs one", m.Name)
		}
		t.Metrics = append(t.Metrics, collect.Desc{
			Name: m.Name, Kind: collect.Kind(m.Kind), Unit: m.Unit, Help: m.Help,
			Attributes: collect.Attributes(m.Attributes), Float: m.Float, Buckets: m.Buckets,
		})
	}
	return t, nil
}
