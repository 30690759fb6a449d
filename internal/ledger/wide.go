package ledger

import (
	"math"
	"math/bits"
)

// wide is a signed sum in 128 bits. Hosts write math.MaxInt64 for "unlimited",
// and two of those must neither read as negative nor spoil the sum once released.
type wide struct{ hi, lo uint64 }

func widen(n int64) wide { return wide{uint64(n >> 63), uint64(n)} }

func (w *wide) add(n int64) { w.addWide(widen(n)) }

func (w *wide) addWide(v wide) {
	var carry uint64
	w.lo, carry = bits.Add64(w.lo, v.lo, 0)
	w.hi += v.hi + carry
}

func (w wide) times(n int64) wide {
	v := widen(n)
	hi, lo := bits.Mul64(w.lo, v.lo)
	return wide{hi + w.hi*v.lo + w.lo*v.hi, lo}
}

// value returns a sum that is not negative, up to math.MaxInt64.
func (w wide) value() int64 {
	if w.hi != 0 {
		return math.MaxInt64
	}
	return int64(min(w.lo, math.MaxInt64))
}

func (w wide) minus(v wide) wide {
	lo, borrow := bits.Sub64(w.lo, v.lo, 0)
	return wide{w.hi - v.hi - borrow, lo}
}

func (w wide) negative() bool { return int64(w.hi) < 0 }
func (w wide) positive() bool { return !w.negative() && w != wide{} }

// scaled returns x times factor, to the nearest whole number. x is not negative,
// and the product is below 2^127.
func scaled(x float64, factor int64) wide {
	whole, fraction := math.Modf(x)
	w := wide{uint64(whole / (1 << 64)), uint64(math.Mod(whole, 1<<64))}.times(factor)
	w.add(int64(math.Round(fraction * float64(factor))))
	return w
}

func (w wide) float() float64 { return float64(int64(w.hi))*(1<<64) + float64(w.lo) }

// plus adds two amounts that are not negative, up to math.MaxInt64.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
