package ledger

import (
	"math"
	"math/bits"
)

// An int128 is a signed sum. Hosts write math.MaxInt64 for "unlimited". A sum of two such
// amounts must not overflow, and must be exact again once they are subtracted.
type int128 struct{ hi, lo uint64 }

func toInt128(n int64) int128 { return int128{uint64(n >> 63), uint64(n)} }

func (w *int128) add(n int64) { w.add128(toInt128(n)) }

func (w *int128) add128(v int128) {
	var carry uint64
	w.lo, carry = bits.Add64(w.lo, v.lo, 0)
	w.hi += v.hi + carry
}

func (w int128) times(n int64) int128 {
	v := toInt128(n)
	hi, lo := bits.Mul64(w.lo, v.lo)
	return int128{hi + w.hi*v.lo + w.lo*v.hi, lo}
}

// value returns w, which is not negative, capped at math.MaxInt64.
func (w int128) value() int64 {
	if w.hi != 0 {
		return math.MaxInt64
	}
	return int64(min(w.lo, math.MaxInt64))
}

func (w int128) minus(v int128) int128 {
	lo, borrow := bits.Sub64(w.lo, v.lo, 0)
	return int128{w.hi - v.hi - borrow, lo}
}

func (w int128) negative() bool { return int64(w.hi) < 0 }
func (w int128) positive() bool { return !w.negative() && w != int128{} }

// scaled returns x times factor, to the nearest whole number. x is not negative,
// and the product is below 2^127.
func scaled(x float64, factor int64) int128 {
	whole, fraction := math.Modf(x)
	w := int128{uint64(whole / (1 << 64)), uint64(math.Mod(whole, 1<<64))}.times(factor)
	w.add(int64(math.Round(fraction * float64(factor))))
	return w
}

func (w int128) float() float64 { return float64(int64(w.hi))*(1<<64) + float64(w.lo) }

// Plus adds two amounts that are not negative, and caps the sum at math.MaxInt64.
func Plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
