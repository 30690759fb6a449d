package core

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// However low the series limit is, a histogram may have minFixedSeries series without
// open-ended values.
const minFixedSeries = 1000

// A Histogram bounds the series of one histogram metric, over all sets of a
// kind. The SDK never forgets such a series, so neither does the Histogram.
type Histogram struct {
	sdk        metric.Float64Histogram
	open       OpenEnded
	attributes func(in *Instance, values []string) attribute.Set

	// openTable bounds the series with open-ended values. fixedTable bounds the other series,
	// whose number also grows when sets keep opening under new names.
	openTable, fixedTable *Table

	mu       sync.Mutex // guards series
	series   map[string]*Series
	overflow *Series // for what neither Table has room for
}

// AddHistogram adds a histogram before the first set of k opens. openKeys is the name of its
// open-ended attributes in cluster.instrumentation.folded.
func (k *Kind) AddHistogram(name string, sdk metric.Float64Histogram, open OpenEnded, openKeys string, attributes func(*Instance, []string) attribute.Set) {
	limits := k.registry.Limits
	room := limits.Ceiling - 1 // beside the overflow series
	if openKeys != "" {
		room -= limits.Live
	}
	fixed := min(max(limits.Live, minFixedSeries), room)
	h := &Histogram{
		sdk: sdk, open: open, attributes: attributes, series: map[string]*Series{},
		fixedTable: k.table(k.Spec.Identity, name, Limits{Live: fixed, Total: fixed}),
	}
	if openKeys != "" {
		h.openTable = k.Table(openKeys, name)
	}
	h.overflow = h.newSeries(attribute.NewSet(attribute.Bool("otel.metric.overflow", true))) // as the SDK names its own
	k.histograms[name] = h
}

// Series returns the series in which a set records, given a value for each attribute. Past the
// limit that series is a folded one. It allocates only for a new series.
func (h *Histogram) Series(in *Instance, values ...string) *Series {
	var buf [8]string
	folded := h.open.Fold(buf[:0], values)
	if !slices.Equal(values, folded) {
		if s := h.find(in, values, h.openTable); s != nil {
			return s
		}
	}
	if s := h.find(in, folded, h.fixedTable); s != nil {
		return s
	}
	return h.overflow
}

// find returns the series, or nil if it is new and table has no room.
func (h *Histogram) find(in *Instance, values []string, table *Table) *Series {
	var buf [512]byte
	key := AppendKey(append(buf[:0], in.Key...), values)
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.series[string(key)]; s != nil {
		return s
	}
	if !table.admit(1) {
		table.folded.Store(1) // all folded values of a histogram count as one, for ever
		return nil
	}
	s := h.newSeries(h.attributes(in, slices.Clone(values)))
	h.series[string(key)] = s
	return s
}

func (h *Histogram) newSeries(attrs attribute.Set) *Series {
	if attrs.Len() == 0 {
		return &Series{sdk: h.sdk} // an empty option would cost the SDK time
	}
	return &Series{h.sdk, []metric.RecordOption{metric.WithAttributeSet(attrs)}}
}

// A Series is one series of a [Histogram].
type Series struct {
	sdk     metric.Float64Histogram
	options []metric.RecordOption
}

// Record records d; a nil Series ignores it. ctx supplies the exemplar's trace.
// It calls the SDK, so the caller must hold no lock.
func (s *Series) Record(ctx context.Context, d time.Duration) {
	if ctx == nil {
		ctx = context.Background()
	}
	if s != nil {
		s.sdk.Record(ctx, d.Seconds(), s.options...)
	}
}
