// Package rows builds the rows of the metric tables of the library's own sets.
package rows

import (
	"fmt"
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
)

// Enum returns the attribute for a closed enumeration.
func Enum[T fmt.Stringer](key string, values []T) instrument.Attribute {
	a := instrument.Attribute{Key: key}
	for _, v := range values {
		a.Values = append(a.Values, v.String())
	}
	return a
}

// Counts reports each count, with the name of its key after the other values.
func Counts[T interface {
	comparable
	fmt.Stringer
}](o *instrument.Observer, counts map[T]int64, values ...string) {
	var buf [4]string
	for key, n := range counts {
		o.Int(n, append(append(buf[:0], values...), key.String())...)
	}
}

// The indices of [Resources].
const (
	CPU = iota
	Memory
	Disk
	Custom
)

// Resources has the words for each resource in a metric's name, unit and help.
var Resources = [...]struct{ word, unit, noun string }{
	CPU: {"cpu", "{cpu}", "CPU cores"}, Memory: {"memory", "By", "Memory"},
	Disk: {"disk", "By", "Disk space"}, Custom: {"resource", "{unit}", "Custom resources"},
}

// For returns the metric of one resource. The Name of m is its last word, and the
// Help has %s for the resource.
func For[S any](resource int, prefix string, m instrument.Metric[S]) instrument.Metric[S] {
	r := Resources[resource]
	m.Name, m.Unit, m.Help = prefix+"."+r.word+"."+m.Name, r.unit, fmt.Sprintf(m.Help, r.noun)
	if resource == Custom {
		m.Attributes = append(slices.Clone(m.Attributes), instrument.Attribute{Key: "resource"})
	}
	return m
}

// Amounts is one set of Resources in a snapshot.
type Amounts struct {
	instrument.Resources
	Values                  [5]string            // of the row's attributes
	NoCPU, NoMemory, NoDisk bool                 // left out, rather than 0
	Of                      instrument.Resources // the denominators of a Ratio
}

// A Resource declares four metrics: Prefix.cpu.Suffix, and the same for memory, disk and the
// custom resources.
type Resource[S any] struct {
	Prefix, Suffix string
	Help           string                 // with %s for the resource
	Ratio          bool                   // gauges of Resources over Of, rather than up-down counters
	Gauge          bool                   // gauges of Resources
	Attributes     []instrument.Attribute // at most five
	Each           func(snapshot *S, yield func(Amounts))
}

// Metrics returns the four metrics.
func (r Resource[S]) Metrics() (all []instrument.Metric[S]) {
	for i := range Resources {
		m := For(i, r.Prefix, instrument.Metric[S]{Name: r.Suffix, Kind: instrument.KindUpDownCounter, Help: r.Help, Attributes: r.Attributes, Float: i == CPU})
		if r.Ratio || r.Gauge {
			m.Kind = instrument.KindGauge
		}
		if r.Ratio {
			m.Unit = "1"
		}
		m.Observe = func(snapshot *S, o *instrument.Observer) {
			r.Each(snapshot, func(a Amounts) { r.observe(o, i, &a) })
		}
		all = append(all, m)
	}
	return all
}

func (r *Resource[S]) observe(o *instrument.Observer, resource int, a *Amounts) {
	var buf [6]string
	values := append(buf[:0], a.Values[:len(r.Attributes)]...)
	report := func(n, of int64, values ...string) {
		if !r.Ratio {
			o.Int(n, values...)
		} else if of > 0 {
			o.Float(float64(n)/float64(of), values...)
		}
	}
	switch {
	case resource == CPU && !a.NoCPU && !r.Ratio:
		o.Float(float64(a.MilliCPU)/1000, values...)
	case resource == CPU && !a.NoCPU:
		report(a.MilliCPU, a.Of.MilliCPU, values...)
	case resource == Memory && !a.NoMemory:
		report(a.Memory, a.Of.Memory, values...)
	case resource == Disk && !a.NoDisk:
		report(a.Disk, a.Of.Disk, values...)
	case resource == Custom:
		for name, n := range a.Custom {
			if name != instrument.Other || !r.Ratio && !r.Gauge { // a gauge of several resources means nothing
				report(n, a.Of.Custom[name], append(values, name)...)
			}
		}
	}
}
