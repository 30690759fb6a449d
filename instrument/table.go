package instrument

import "github.com/clustermeter/clustermeter/internal/collect"

// A Set declares a kind of metric set whose figures are read from a snapshot
// of type S. Declare it once, as a variable of the package, and do not change
// it after the first [Set.Open].
type Set[S any] struct {
	Name    string // short; it names the set in errors and in cluster.instrumentation.ignored
	Scope   string // the import path of the declaring package
	Metrics []Metric[S]
}

// A Metric is one row of a [Set].
type Metric[S any] struct {
	Name string // lower snake_case words joined by dots; not ending in count, total, sum or bucket
	Kind Kind
	Unit string // UCUM without a prefix: "s", "By", "{task}", or "1" for a ratio
	Help string

	Attributes []Attribute
	Float      bool      // an up-down counter that holds fractions, as every gauge may
	Buckets    []float64 // the upper bounds of a histogram, in seconds

	// Observe reports the metric's series. It should only read the snapshot.
	// A histogram has none: see [Handle.Record].
	Observe func(snapshot *S, o *Observer)
}

// Kind is the kind of instrument behind a [Metric].
type Kind int

// The kinds of metric.
const (
	KindCounter       = Kind(collect.Counter)       // a count that only rises
	KindUpDownCounter = Kind(collect.UpDownCounter) // a level that adds up across processes
	KindGauge         = Kind(collect.Gauge)         // a ratio or an age
	KindHistogram     = Kind(collect.Histogram)     // a duration
)

// An Attribute is one dimension of a [Metric]. Its values must not overlap, so
// that a sum over it is a true total. With neither Values nor Bool it is
// open-ended and falls under the series limit.
type Attribute struct {
	Key    string
	Values []string // all the values of a closed enumeration
	Bool   bool     // exported as a boolean; observed as "true" or "false"
}

// An Observer takes the series of one [Metric]. Each call gives a value for
// each of the metric's attributes, in order; an empty one leaves the attribute
// out. Calls with equal values add up.
type Observer collect.Points

// Int reports a whole number.
func (o *Observer) Int(n int64, values ...string) {
	(*collect.Points)(o).Add(collect.Number{Int: n}, values)
}

// Float reports a fraction, which a metric of whole numbers rounds. NaN and
// the infinities are left out.
func (o *Observer) Float(x float64, values ...string) {
	(*collect.Points)(o).Add(collect.Number{Float: x}, values)
}
