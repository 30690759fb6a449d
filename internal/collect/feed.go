package collect

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/hostcall"
)

// A Feed is one opening of a set that the host declared. The library's own
// sets keep the rules themselves; a Feed holds the host's figures to them:
// values that fit, bounded series, and counters that never fall.
type Feed struct {
	in      *Instance
	store   *store
	read    func(context.Context) ([]Points, error)
	call    *hostcall.Func[struct{}]
	stopped atomic.Bool

	// readings holds what each counter read last. Each opening has its own,
	// since each counts from 0. Guarded by the Instance's lock.
	readings map[*stored]int64
}

// A store is the Source behind all the Feeds of a set.
type store struct {
	descs   []Desc
	metrics []storedMetric
	feed    *Feed // the latest
}

type storedMetric struct {
	budget *bound.Budget
	series map[string]*stored
}

type stored struct {
	values []string
	number Number
	fresh  bool // in the latest reading
}

// NewFeed feeds in from read, which returns the points of each metric. Only
// the start function of Open may call it.
func NewFeed(in *Instance, read func(context.Context) ([]Points, error)) *Feed {
	s, ok := in.Source.(*store)
	if !ok {
		s = &store{descs: in.kind.table.Metrics}
		for _, d := range s.descs {
			s.metrics = append(s.metrics, storedMetric{in.Budget(d.Name), map[string]*stored{}})
		}
		in.Source = s
	}
	f := &Feed{in: in, store: s, read: read, readings: map[*stored]int64{}}
	f.call = hostcall.New(in.Name(), f.take)
	s.feed, in.Callers = f, []hostcall.Caller{f.call}
	return f
}

// Stop is the argument for [Instance.Close]. It starts a last reading, apart
// from any in flight, which may have begun before the last counts.
func (f *Feed) Stop() bool {
	if f.stopped.Swap(true) {
		return false
	}
	f.in.Callers = []hostcall.Caller{hostcall.New(f.in.Name(), f.take).Once()}
	return true
}

// Stopped reports whether Stop was called.
func (f *Feed) Stopped() bool { return f.stopped.Load() }

func (f *Feed) take(ctx context.Context) (struct{}, error) {
	points, err := f.read(ctx)
	if err != nil {
		return struct{}{}, err
	}
	f.in.Lock()
	defer f.in.Unlock()
	if f.in.freed {
		return struct{}{}, nil
	}
	for i := range points {
		f.merge(&f.store.descs[i], &f.store.metrics[i], &points[i])
	}
	return struct{}{}, nil
}

func (f *Feed) merge(d *Desc, m *storedMetric, points *Points) {
	sums := map[*stored]Number{}
	for values, n := range points.All() {
		if f.in.Check(d.accepts(values) && (d.Kind != Counter || n.Whole() >= 0)) {
			s := m.find(d, values)
			sum := sums[s]
			sum.Add(n)
			sums[s] = sum
		}
	}
	switch {
	case d.Kind == Counter:
		for s, sum := range sums {
			s.number.Int += max(0, sum.Whole()-f.readings[s])
			f.readings[s] = sum.Whole()
		}
	case f == f.store.feed: // the levels of an earlier opening are past
		for _, s := range m.series {
			s.number, s.fresh = sums[s]
		}
	}
}

func (m *storedMetric) find(d *Desc, values []string) *stored {
	key := string(appendKey(nil, values))
	if s := m.series[key]; s != nil {
		return s
	}
	if folded := d.fold(nil, values); !slices.Equal(folded, values) && !m.budget.Take(1) {
		return m.find(d, folded)
	}
	s := &stored{}
	for _, v := range values {
		s.values = append(s.values, bound.Clean(v))
	}
	m.series[key] = s
	return s
}

func (s *store) Read() func(int, *Points) {
	_, answered := s.feed.call.Value()
	lists := make([]Points, len(s.metrics))
	for i, m := range s.metrics {
		kind := s.descs[i].Kind
		if kind != Counter && !answered && !s.feed.Stopped() {
			continue
		}
		for _, series := range m.series {
			if kind != Gauge || series.fresh {
				lists[i].Add(series.number, series.values)
			}
		}
	}
	return func(metric int, points *Points) { *points = lists[metric] }
}
