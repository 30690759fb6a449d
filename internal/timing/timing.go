// Package timing records the durations of the library's own sets.
package timing

import (
	"context"
	"math"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// HandlerBuckets are the upper bounds, in seconds, for work within a process.
var HandlerBuckets = []float64{1e-6, 5e-6, 1e-5, 5e-5, 1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}

// Add adds d, which is not negative, to t.
func Add(t *instrument.Timing, d time.Duration) {
	Merge(t, instrument.Timing{Count: 1, Total: d})
	t.Last = d
}

// Merge adds the count and the total of other to t, and leaves t.Last.
func Merge(t *instrument.Timing, other instrument.Timing) {
	t.Count += other.Count
	t.Total += min(other.Total, math.MaxInt64-t.Total)
}

// A Timer is a series of a histogram, with the Timing that a snapshot shows of
// it. The set's lock guards it.
type Timer struct {
	instrument.Timing

	in        *core.Instance
	histogram *core.Histogram
	values    []string
	series    *core.Series // nil until the first sample, since the SDK never forgets a series
}

// NewTimer returns a Timer for the set's histogram of that name, with a value
// for each of its attributes.
func NewTimer(in *core.Instance, name string, values ...string) Timer {
	return Timer{in: in, histogram: in.Histogram(name), values: values}
}

// Add adds d to the Timing, or counts it as ignored if it is negative.
func (t *Timer) Add(d time.Duration) Sample {
	if !t.in.Check(d >= 0) {
		return Sample{}
	}
	Add(&t.Timing, d)
	if t.series == nil {
		t.series = t.histogram.Series(t.in, t.values...)
	}
	return Sample{t.series, d}
}

// AddUnder is Add, but for the series with the given attribute values. d must not be negative.
func (t *Timer) AddUnder(d time.Duration, values ...string) Sample {
	Add(&t.Timing, d)
	return Sample{t.histogram.Series(t.in, values...), d}
}

// A Sample is a duration that is yet to reach its histogram.
type Sample struct {
	series *core.Series
	d      time.Duration
}

// Record passes s to the SDK, so the caller must hold no lock. The zero Sample
// does nothing. ctx supplies the exemplar's trace.
func (s Sample) Record(ctx context.Context) { s.series.Record(ctx, s.d) }
