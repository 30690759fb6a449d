package gpuuse

import (
	"context"
	"slices"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// The history goes back as far as these allow, and always further than it takes to be idle.
const (
	maxHistory = 7 * 24 * time.Hour
	maxPoints  = 100_000 // of all devices
	maxSteps   = 10_000  // Prometheus takes 11,000
)

// readHistory returns how long each device is known to have done no work, up to Prometheus' time now.
func (r *Reader) readHistory(ctx context.Context, now time.Time, devices int, longestRun time.Duration) (map[model.LabelValue]time.Duration, error) {
	step := min(r.idleAfter/6, 5*time.Minute).Truncate(time.Millisecond)
	steps := max(min(maxPoints/devices, int(min(maxHistory, longestRun)/step)+1), int(r.idleAfter/step)+1)
	period := v1.Range{Start: now.Add(-time.Duration(min(steps, maxSteps)) * step), End: now, Step: step}
	matrix, err := answerAs[model.Matrix](r.prometheus.QueryRange(ctx, idleQuery(max(step, r.window)), period))
	idleFor := make(map[model.LabelValue]time.Duration, len(matrix))
	for _, series := range matrix {
		// A step with work has no point, and nor has a step without samples. The earliest
		// point shows only that some sample came before it, so its own step does not count.
		expected := now
		for _, point := range slices.Backward(series.Values) {
			if point.Timestamp.Time().Sub(expected).Abs() > step/2 {
				break
			}
			idleFor[series.Metric[deviceLabel]], expected = now.Sub(expected), expected.Add(-step)
		}
	}
	return idleFor, err
}
