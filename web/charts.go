package web

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
)

// A bar is drawn from the left, in percent of its width.
type bar struct {
	Pieces []piece
	Marks  []piece // without a width
}

type piece struct {
	Class    string
	X, Width string
}

func percent(part, whole float64) string {
	return fmt.Sprintf("%.4g%%", 100*part/max(whole, math.SmallestNonzeroFloat32))
}

// stacked returns a bar that its shares fill.
func stacked(shares []share) (b bar) {
	var total, x float64
	for _, s := range shares {
		total += s.n
	}
	for _, s := range shares {
		if s.n > 0 {
			b.Pieces, x = append(b.Pieces, piece{s.class, percent(x, total), percent(s.n, total)}), x+s.n
		}
	}
	return b
}

// quotaBar shows what is held, the busy part of it, the room up to the limit, and the guarantee as a mark.
func quotaBar(l load, guaranteed, limit, scale float64) (b bar) {
	if limit > l.held {
		b.Pieces = append(b.Pieces, piece{"free", "0", percent(min(limit, scale), scale)})
	}
	if limit == 0 && guaranteed > l.held {
		b.Pieces = append(b.Pieces, piece{"track", "0", percent(guaranteed, scale)})
	}
	if l.held > l.measured {
		b.Pieces = append(b.Pieces, piece{"held", "0", percent(l.held, scale)})
	}
	if l.measured > l.busy {
		b.Pieces = append(b.Pieces, piece{"underused", "0", percent(l.measured, scale)})
	}
	if l.busy > 0 {
		b.Pieces = append(b.Pieces, piece{"busy", "0", percent(l.busy, scale)})
	}
	if guaranteed > 0 {
		b.Marks = append(b.Marks, piece{Class: "mark", X: percent(guaranteed, scale)})
	}
	return b
}

// quotaKeys returns a key for each class that some quota bars have.
func quotaKeys(bars []bar) []keyedFigure {
	all := []keyedFigure{
		{"busy", plain("busy")}, {"underused", plain("underused or idle")}, {"held", plain("held")}, {"free", plain("room up to the limit")}, {"mark", plain("guarantee")},
	}
	return pick.Where(all, func(key keyedFigure) bool {
		return slices.ContainsFunc(bars, func(b bar) bool {
			return slices.ContainsFunc(slices.Concat(b.Pieces, b.Marks), func(p piece) bool { return p.Class == key.Class })
		})
	})
}

// A graph is paths in a box of graphSize on each side, which is stretched to fit. Its labels are text beside the box.
type graph struct {
	Name, Summary string
	Paths         []graphPath
	Y, X          []string // from the top, and from the left
	Keys          []keyedFigure
}

type graphPath struct{ Class, D, Tip string }

const graphSize = 1000

// axis returns a round amount for the top of a y axis: at least largest, and with a round half.
func axis(largest float64, isBinary bool) float64 {
	unit := 1.0
	for isBinary && largest >= 1024*unit {
		unit *= 1024
	}
	power := math.Pow(10, math.Floor(math.Log10(max(largest/unit, 1))))
	for _, factor := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		if top := factor * power; top*unit >= largest && math.Mod(top, 2) == 0 {
			return top * unit
		}
	}
	return 10 * power * unit
}

// A point is in shares of the graph's width and height. A y that is NaN interrupts a path.
type point struct{ x, y float64 }

// steps returns a path that keeps each value until the next point, closed along the x axis if it is an area.
func steps(points []point, isArea bool) string {
	var d strings.Builder
	var last float64
	isDrawing := false
	for i, p := range points {
		x, y := math.Round(graphSize*p.x), math.Round(graphSize*(1-p.y))
		ends := math.IsNaN(y) || i == len(points)-1
		switch {
		case !isDrawing && !ends && isArea:
			fmt.Fprintf(&d, "M%g %dV%g", x, graphSize, y)
		case !isDrawing && !ends:
			fmt.Fprintf(&d, "M%g %g", x, y)
		case isDrawing && ends && isArea:
			fmt.Fprintf(&d, "H%gV%dZ", x, graphSize)
		case isDrawing && ends:
			fmt.Fprintf(&d, "H%g", x)
		case isDrawing && y != last:
			fmt.Fprintf(&d, "H%gV%g", x, y)
		}
		isDrawing, last = !ends, y
	}
	return d.String()
}

// column returns the path of one of n columns, between two shares of the height.
func column(index, n int, from, to float64) string {
	width := float64(graphSize) / float64(n)
	return fmt.Sprintf("M%.1f %.0fV%.0fh%.1fV%.0fZ", (float64(index)+0.12)*width, graphSize*(1-from), graphSize*(1-to), 0.76*width, graphSize*(1-from))
}
