package gpuuse

import (
	"context"
	"math"
	"net/url"
	"slices"
	"time"
)

// The history goes back as far as these allow, and always further than it takes to be idle.
const (
	maxHistory = 7 * 24 * time.Hour
	maxPoints  = 100_000 // of all devices
	maxSteps   = 10_000  // Prometheus takes 11,000
)

// readHistory returns how long each device is known to have done no work, up to a time of Prometheus'.
func (r *Reader) readHistory(ctx context.Context, end number, devices int, longestRun time.Duration) (map[string]time.Duration, error) {
	step := min(r.idleAfter/6, 5*time.Minute).Truncate(time.Millisecond)
	steps := max(min(maxPoints/devices, int(min(maxHistory, longestRun)/step)+1), int(r.idleAfter/step)+1)
	seconds := number(step.Seconds())
	all, err := r.ask(ctx, "query_range", url.Values{
		"query": {idleQuery(max(step, r.window))}, "start": {(end - number(min(steps, maxSteps))*seconds).String()}, "end": {end.String()}, "step": {seconds.String()},
	})
	idleFor := make(map[string]time.Duration, len(all))
	for _, s := range all {
		// A step with work has no point, and nor has a step without samples. The earliest
		// point shows only that some sample came before it, so its own step does not count.
		for i, p := range slices.Backward(s.Points) {
			stepsAgo := len(s.Points) - 1 - i
			if int(math.Round(float64((end-p[0])/seconds))) != stepsAgo {
				break
			}
			idleFor[s.Labels.Device] = time.Duration(stepsAgo) * step
		}
	}
	return idleFor, err
}
