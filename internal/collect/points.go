package collect

import (
	"iter"
	"math"
)

// A Number is the sum of its fields. Keeping them apart keeps integers exact.
type Number struct {
	Int   int64
	Float float64
}

// Add adds m to n.
func (n *Number) Add(m Number) {
	n.Int += m.Int
	n.Float += m.Float
}

// Whole returns n rounded to an integer.
func (n Number) Whole() int64 { return n.Int + int64(math.Round(n.Float)) }

// Points is a reusable list of the points of one metric.
type Points struct {
	points []point
	values []string // the attribute values of all points, end to end
}

type point struct {
	number Number
	end    int // in Points.values
}

// Add adds a point, unless its number is NaN or infinite, which is no reading.
func (p *Points) Add(n Number, values []string) {
	if !math.IsNaN(n.Float) && !math.IsInf(n.Float, 0) {
		p.values = append(p.values, values...)
		p.points = append(p.points, point{n, len(p.values)})
	}
}

// All yields the attribute values and the number of each point.
func (p *Points) All() iter.Seq2[[]string, Number] {
	return func(yield func([]string, Number) bool) {
		start := 0
		for _, pt := range p.points {
			if !yield(p.values[start:pt.end], pt.number) {
				return
			}
			start = pt.end
		}
	}
}

// Reset empties the list.
func (p *Points) Reset() {
	p.points, p.values = p.points[:0], p.values[:0]
}
