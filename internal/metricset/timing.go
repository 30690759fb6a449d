package metricset

import (
	"context"
	"math"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/collect"
)

// The buckets of the library's histograms, in seconds.
var (
	HandlerBuckets = []float64{1e-6, 5e-6, 1e-5, 5e-5, 1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 2.5, 5, 10}
	LaunchBuckets  = []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}
	WaitBuckets    = []float64{1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 28800, 86400}
)

// AddSample adds d, which is not negative, to t.
func AddSample(t *instrument.Timing, d time.Duration) {
	AddTiming(t, instrument.Timing{Count: 1, Total: d})
	t.Last = d
}

// AddTiming adds the count and the total of other to t, and leaves t.Last.
func AddTiming(t *instrument.Timing, other instrument.Timing) {
	t.Count += other.Count
	t.Total += min(other.Total, math.MaxInt64-t.Total)
}

// A Timer is a histogram with the Timing that a snapshot shows of it.
type Timer struct {
	instrument.Timing // guarded by the lock of in

	in        *collect.Instance
	histogram collect.Durations
}

// NewTimer returns a Timer for the set's histogram of that name.
func NewTimer(in *collect.Instance, name string) Timer {
	histogram, _ := in.Durations(name)
	return Timer{in: in, histogram: histogram}
}

// RecordAndUnlock records d, or counts it as ignored if it is negative. It is
// called under the set's lock, which it releases before it calls the SDK.
func (t *Timer) RecordAndUnlock(ctx context.Context, d time.Duration, values ...string) {
	if d >= 0 {
		AddSample(&t.Timing, d)
	}
	t.in.Unlock()
	t.histogram.Record(ctx, d, values...)
}
