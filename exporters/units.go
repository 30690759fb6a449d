package exporters

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/internal/printable"
)

type multiple struct {
	size float64
	name string
}

// multiples holds those of each unit that has any, smallest first.
var multiples = map[string][]multiple{
	"By": {{1, "B"}, {1 << 10, "KiB"}, {1 << 20, "MiB"}, {1 << 30, "GiB"}, {1 << 40, "TiB"}, {1 << 50, "PiB"}, {1 << 60, "EiB"}},
	"s":  {{1e-9, "ns"}, {1e-6, "µs"}, {1e-3, "ms"}, {1, "s"}, {60, "min"}, {3600, "h"}, {86400, "d"}},
}

// quantity writes n, which is in a UCUM unit, as a person would.
func quantity[N int64 | float64](n N, unit string) string {
	x := float64(n)
	if match := overTime.FindStringSubmatch(unit); match != nil {
		return amountOverTime(x, match[1])
	}
	if scale := multiples[unit]; scale != nil {
		best := scale[0]
		for _, m := range scale {
			if math.Abs(x) >= m.size || x == 0 && m.size == 1 {
				best = m
			}
		}
		return decimal(x/best.size, 2) + " " + best.name
	}
	number := decimal(x, 3)
	if whole, ok := any(n).(int64); ok {
		number = strconv.FormatInt(whole, 10)
	} else if unit == "1" {
		return decimal(100*x, 1) + "%"
	}
	if unit == "" || unit == "1" || strings.HasPrefix(unit, "{") && strings.HasSuffix(unit, "}") {
		return number
	}
	return number + " " + printable.Escape(unit)
}

// overTime matches the unit of an amount times seconds, such as "{cpu}.s" or "By.s{memory}".
var overTime = regexp.MustCompile(`^(By|\{\w+\})\.s(?:\{\w+\})?$`)

// amountOverTime writes an amount times seconds as "1.5 cpu-hours" or "20 GiB-seconds".
func amountOverTime(x float64, unit string) string {
	hour, period := 3600.0, "-seconds"
	if unit == "By" {
		hour *= 1 << 30 // a byte-hour is no measure of memory
	}
	if math.Abs(x) >= hour {
		x, period = x/3600, "-hours"
	}
	if unit == "By" {
		return quantity(x, unit) + period
	}
	name := strings.Trim(unit, "{}")
	if name == "gpu" {
		name = "GPU"
	}
	return decimal(x, 2) + " " + name + period
}

// decimal rounds x to at most that many places, but never to 0.
func decimal(x float64, places int) string {
	if x != 0 && math.Abs(x) < math.Pow10(-places) {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', places, 64), "0"), ".")
}

func countAndMean[N int64 | float64](count uint64, sum N, unit string) string {
	if count == 0 {
		return "count 0"
	}
	return fmt.Sprintf("count %d, mean %s", count, quantity(float64(sum)/float64(count), unit))
}

// quantile estimates the q-quantile of a histogram that has bounds and samples,
// by interpolating within its bucket and between the extremes.
func quantile[N int64 | float64](p *metricdata.HistogramDataPoint[N], q float64) float64 {
	rank, i := q*float64(p.Count), 0
	for ; i < len(p.Bounds) && float64(p.BucketCounts[i]) < rank; i++ {
		rank -= float64(p.BucketCounts[i])
	}
	low, high := min(0, p.Bounds[0]), p.Bounds[min(i, len(p.Bounds)-1)]
	if i > 0 {
		low = p.Bounds[i-1]
	}
	if least, ok := p.Min.Value(); ok && (i == 0 || float64(least) > low) {
		low = float64(least)
	}
	if most, ok := p.Max.Value(); ok && (i == len(p.Bounds) || float64(most) < high) {
		high = float64(most)
	}
	return low + (high-low)*rank/float64(p.BucketCounts[i])
}
