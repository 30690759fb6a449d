package collect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/bound"
)

// Kind is the kind of instrument behind a metric.
type Kind int

// The kinds, as instrument.Kind documents them.
const (
	Counter Kind = iota + 1
	UpDownCounter
	Gauge
	Histogram
)

// Attribute is instrument.Attribute.
type Attribute struct {
	Key    string
	Values []string
	Bool   bool
}

// Attributes converts a slice of instrument.Attribute.
func Attributes[A ~struct {
	Key    string
	Values []string
	Bool   bool
}](attrs []A) []Attribute {
	converted := make([]Attribute, len(attrs))
	for i, a := range attrs {
		converted[i] = Attribute(a)
	}
	return converted
}

// Desc is an instrument.Metric without its function.
type Desc struct {
	Name, Unit, Help string
	Kind             Kind
	Float            bool
	Attributes       []Attribute
	Buckets          []float64
}

// A Table describes one kind of set.
type Table struct {
	Name, Scope string
	Identity    []string // the keys whose values tell open sets apart
	Metrics     []Desc
}

func (a *Attribute) openEnded() bool { return !a.Bool && a.Values == nil }

// accepts reports whether values has one fitting value for each attribute.
// An empty value, which leaves its attribute out, always fits.
func (d *Desc) accepts(values []string) bool {
	if len(values) != len(d.Attributes) {
		return false
	}
	for i, v := range values {
		a := &d.Attributes[i]
		fits := v == "" || a.openEnded() || slices.Contains(a.Values, v) || a.Bool && (v == "true" || v == "false")
		if !fits {
			return false
		}
	}
	return true
}

// fold appends values to dst, with bound.Other for each open-ended one.
func (d *Desc) fold(dst, values []string) []string {
	for i, v := range values {
		if v != "" && d.Attributes[i].openEnded() {
			v = bound.Other
		}
		dst = append(dst, v)
	}
	return dst
}

var (
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$`)
	unitPattern = regexp.MustCompile(`^(1|(s|By|W|J|Cel|Hz|\{[a-z_]+\})(/s)?)$`)
)

func (t *Table) validate() error {
	if t.Name == "" || t.Scope == "" || len(t.Metrics) == 0 {
		return errors.New("a set needs a name, a scope and at least one metric")
	}
	for i := range t.Metrics {
		if err := t.Metrics[i].validate(); err != nil {
			return fmt.Errorf("metric %q: %w", t.Metrics[i].Name, err)
		}
	}
	return nil
}

func (d *Desc) validate() error {
	lastWord := d.Name[strings.LastIndexAny(d.Name, "._")+1:]
	switch {
	case !namePattern.MatchString(d.Name) || len(d.Name) > 255:
		return errors.New("the name must be lower snake_case words joined by dots, in at most 255 bytes")
	case slices.Contains([]string{"count", "total", "sum", "bucket"}, lastWord):
		return fmt.Errorf("the name must not end in %q, which has a meaning in Prometheus", lastWord)
	case d.Kind < Counter || d.Kind > Histogram:
		return errors.New("the kind is not set")
	case d.Help == "":
		return errors.New("the help text is empty")
	case !unitPattern.MatchString(d.Unit):
		return fmt.Errorf(`the unit %q is not an unprefixed UCUM unit such as "s", "By" or "{task}"`, d.Unit)
	case d.Unit == "1" && d.Kind != Gauge:
		return errors.New(`the unit "1" is for a ratio, which is a gauge`)
	case d.Float && d.Kind == Counter:
		return errors.New("a counter counts in whole numbers")
	case (d.Kind == Histogram) != (len(d.Buckets) > 0):
		return errors.New("a histogram needs buckets, and no other kind has them")
	case d.Kind == Histogram && d.Unit != "s":
		return errors.New(`a histogram holds durations and has the unit "s"`)
	}
	for i := 1; i < len(d.Buckets); i++ {
		if !(d.Buckets[i-1] < d.Buckets[i]) {
			return errors.New("the buckets must rise")
		}
	}
	seen := map[string]bool{}
	for _, a := range d.Attributes {
		label := Label(a.Key)
		if !namePattern.MatchString(a.Key) || takenByPrometheus(label) || seen[label] {
			return fmt.Errorf("the attribute key %q is malformed, reserved or repeated", a.Key)
		}
		seen[label] = true
	}
	return nil
}
