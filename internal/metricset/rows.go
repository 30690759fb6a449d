package metricset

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

// Flag reports 1 if set, and else 0.
func Flag(o *instrument.Observer, set bool, values ...string) {
	var n int64
	if set {
		n = 1
	}
	o.Int(n, values...)
}

// Amounts is one set of Resources in a snapshot.
type Amounts struct {
	instrument.Resources
	Value                   string               // of the row's attribute, if it has one
	NoCPU, NoMemory, NoDisk bool                 // left out, rather than 0
	Of                      instrument.Resources // the denominators of a gauge
}

// A ResourceRow stands for four metrics: Prefix.cpu.Suffix and its like for
// memory, disk and the custom resources.
type ResourceRow[S any] struct {
	Prefix, Suffix string
	Help           string // with %s for the resource
	Ratio          bool   // gauges of Resources over Of, rather than levels
	Attribute      instrument.Attribute
	Each           func(snapshot *S, yield func(Amounts))
}

// Metrics returns the four metrics.
func (r ResourceRow[S]) Metrics() []instrument.Metric[S] {
	cpu := r.metric("cpu", "{cpu}", "CPU cores", func(o *instrument.Observer, a *Amounts, values []string) {
		switch {
		case a.NoCPU:
		case r.Ratio:
			r.observe(o, a.MilliCPU, a.Of.MilliCPU, values)
		default:
			o.Float(float64(a.MilliCPU)/1000, values...)
		}
	})
	cpu.Float = true
	memory := r.metric("memory", "By", "Memory", func(o *instrument.Observer, a *Amounts, values []string) {
		if !a.NoMemory {
			r.observe(o, a.Memory, a.Of.Memory, values)
		}
	})
	disk := r.metric("disk", "By", "Disk space", func(o *instrument.Observer, a *Amounts, values []string) {
		if !a.NoDisk {
			r.observe(o, a.Disk, a.Of.Disk, values)
		}
	})
	custom := r.metric("resource", "{unit}", "Custom resources", func(o *instrument.Observer, a *Amounts, values []string) {
		for name, n := range a.Custom {
			r.observe(o, n, a.Of.Custom[name], append(values, name))
		}
	})
	custom.Attributes = append(slices.Clone(custom.Attributes), instrument.Attribute{Key: "resource"})
	return []instrument.Metric[S]{cpu, memory, disk, custom}
}

func (r ResourceRow[S]) metric(resource, unit, noun string, observe func(*instrument.Observer, *Amounts, []string)) instrument.Metric[S] {
	m := instrument.Metric[S]{
		Name: r.Prefix + "." + resource + "." + r.Suffix, Kind: instrument.KindUpDownCounter, Unit: unit,
		Help: fmt.Sprintf(r.Help, noun),
	}
	if r.Ratio {
		m.Kind, m.Unit = instrument.KindGauge, "1"
	}
	if r.Attribute.Key != "" {
		m.Attributes = []instrument.Attribute{r.Attribute}
	}
	keys := len(m.Attributes)
	m.Observe = func(snapshot *S, o *instrument.Observer) {
		var current Amounts // one copy for all calls, since it escapes
		values := make([]string, 2)
		r.Each(snapshot, func(a Amounts) {
			current, values[0] = a, a.Value
			observe(o, &current, values[:keys])
		})
	}
	return m
}

func (r ResourceRow[S]) observe(o *instrument.Observer, n, of int64, values []string) {
	switch {
	case !r.Ratio:
		o.Int(n, values...)
	case of > 0:
		o.Float(float64(n)/float64(of), values...)
	}
}
