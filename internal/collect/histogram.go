package collect

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/internal/bound"
)

// minFolded is the least number of folded series that a histogram may have.
const minFolded = 1000

// A histogram holds the series of one histogram metric for the life of the
// Registry, as the SDK does.
type histogram struct {
	desc *Desc
	sdk  metric.Float64Histogram

	// exact pays for series with open-ended values, folded for the rest: those
	// grow too when sets come and go under ever new attributes.
	exact, folded *bound.Budget

	mu       sync.RWMutex // guards the fields below
	series   map[string]*Recorder
	overflow *Recorder // for what neither Budget pays for
}

func newHistogram(d *Desc, limit int) *histogram {
	return &histogram{
		desc:   d,
		exact:  bound.NewBudget(limit),
		folded: bound.NewBudget(max(limit, minFolded)),
		series: map[string]*Recorder{},
	}
}

// A Recorder records to one series of a histogram.
type Recorder struct {
	sdk    metric.Float64Histogram
	option [1]metric.RecordOption
}

// Record records d. ctx supplies the exemplar's trace.
func (r *Recorder) Record(ctx context.Context, d time.Duration) {
	if ctx == nil {
		ctx = context.Background()
	}
	r.sdk.Record(ctx, d.Seconds(), r.option[:]...)
}

// A Durations is one histogram metric of one set.
type Durations struct {
	in        *Instance
	histogram *histogram
}

// Durations returns the histogram of that name, if the Table has one.
func (in *Instance) Durations(name string) (Durations, bool) {
	for _, inst := range in.kind.instruments {
		if inst.histogram != nil && inst.histogram.desc.Name == name {
			return Durations{in, inst.histogram}, true
		}
	}
	return Durations{}, false
}

// Record records d, or counts the call as ignored if d is negative or the
// values do not fit. It takes no lock of the set's.
func (ds Durations) Record(ctx context.Context, d time.Duration, values ...string) {
	if d < 0 || !ds.histogram.desc.accepts(values) {
		ds.in.Ignore(InvalidValue)
		return
	}
	ds.Series(values...).Record(ctx, d)
}

// Series returns the series that counts for values. It allocates only for a
// new one.
func (ds Durations) Series(values ...string) *Recorder {
	h := ds.histogram
	var buf [8]string
	folded := h.desc.fold(buf[:0], values)
	for i := range values {
		if values[i] != folded[i] {
			if r := h.find(ds.in, values, h.exact); r != nil {
				return r
			}
			break
		}
	}
	if r := h.find(ds.in, folded, h.folded); r != nil {
		return r
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.overflow == nil {
		// The attribute that the SDK gives to its own overflow.
		h.overflow = h.recorder(attribute.NewSet(attribute.Bool("otel.metric.overflow", true)))
	}
	return h.overflow
}

// find returns the series, or nil if it is new and budget is used up.
func (h *histogram) find(in *Instance, values []string, budget *bound.Budget) *Recorder {
	var buf [512]byte
	key := appendKey(append(buf[:0], in.key...), values)
	h.mu.RLock()
	r := h.series[string(key)]
	h.mu.RUnlock()
	if r != nil {
		return r
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r = h.series[string(key)]; r == nil && budget.Take(1) {
		r = h.recorder(h.desc.attributes(in.attrs, values))
		h.series[string(key)] = r
	}
	return r
}

func (h *histogram) recorder(attrs attribute.Set) *Recorder {
	return &Recorder{h.sdk, [1]metric.RecordOption{metric.WithAttributeSet(attrs)}}
}
