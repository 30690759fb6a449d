package instrument

// A Set declares a kind of metric set whose values are read from a snapshot
// of type S. Declare it once, as a variable of the package, and do not change
// it after the first [Set.Open].
type Set[S any] struct {
	Name    string // short; it names the set in errors and in cluster.instrumentation.ignored
	Scope   string // the import path of the declaring package
	Metrics []Metric[S]
}

// A Metric declares one metric of a [Set].
type Metric[S any] struct {
	Name string // lower snake_case words joined by dots; not ending in count, total, sum or bucket
	Kind Kind
	Unit string // UCUM without a prefix: "s", "By", "{task}", or "1" for a ratio
	Help string

	Attributes []Attribute
	Float      bool      // a counter or up-down counter holds fractions; a gauge always may
	Buckets    []float64 // the upper bounds of a histogram, in seconds

	// Observe reports the metric's series. It should only read the snapshot. A histogram has
	// no Observe function: see [Handle.Record].
	Observe func(snapshot *S, o *Observer)
}

// Kind is the kind of instrument behind a [Metric].
type Kind int

// The kinds of metric.
const (
	KindCounter       Kind = iota + 1 // a count that only rises
	KindUpDownCounter                 // a level that adds up across processes
	KindGauge                         // a ratio or an age
	KindHistogram                     // a duration
)

// An Attribute is one dimension of a [Metric]. Its values must not overlap, so
// that a sum over it is a true total. With neither Values nor Bool it is
// open-ended and falls under the series limit.
type Attribute struct {
	Key    string
	Values []string // all the values of a closed enumeration
	Bool   bool     // exported as a boolean; observed as "true" or "false"
}

func (a *Attribute) openEnded() bool { return !a.Bool && a.Values == nil }
