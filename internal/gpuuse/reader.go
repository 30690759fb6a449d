// Package gpuuse asks a Prometheus what NVIDIA's or AMD's exporter has written of each GPU,
// and tells scheduler sets how busy their jobs keep the GPUs that they hold. A false "idle"
// gets a job killed, so a job is measured only if each of its GPUs is.
package gpuuse

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/clustermeter/clustermeter/scheduler"
)

const idlePeak = 0.01 // as in package scheduler

// A Reader measures the jobs of one cluster. It is not safe for concurrent use.
type Reader struct {
	prometheus v1.API
	idleAfter  time.Duration
	window     time.Duration // that a round looks back over

	lastRound time.Time
	measured  map[jobRef]bool // in the last round
}

// NewReader sends no request. Its errors name the commands' flags.
func NewReader(address, configFile string, idleAfter time.Duration) (*Reader, error) {
	prometheus, err := connect(address, configFile)
	// Two minutes have two samples at Prometheus' default interval.
	return &Reader{prometheus: prometheus, idleAfter: idleAfter, window: min(2*time.Minute, idleAfter)}, err
}

// Interval returns the longest time between rounds at which none of the samples is missed.
func (r *Reader) Interval() time.Duration { return r.window / 2 }

// settling is how long a job must have run until no sample in the window is from before it, or
// from an earlier pod of its name. A value can be half a minute old when it is scraped.
func (r *Reader) settling() time.Duration { return r.window * 7 / 4 }

// A device is what one round knows of a card, a MIG instance or a partition.
type device struct {
	name       model.LabelValue
	mean, peak float64 // not between 0 and 1 if unknown
	holders    int     // among the jobs of the first set
}

// Round takes two queries, and a third if it needs the history of an idle job. It leaves
// the sets alone if it fails. isUnmatched says that jobs hold GPUs, and that no series is theirs.
func (r *Reader) Round(ctx context.Context, sets ...Set) (isUnmatched bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	means, err := answerAs[model.Vector](r.prometheus.Query(ctx, meansQuery(r.window), time.Time{}))
	if err != nil {
		return false, err
	} else if len(means) == 0 {
		return false, errors.New("it has no recent sample of dcgm-exporter's DCGM_FI_DEV_GPU_UTIL or DCGM_FI_PROF_GR_ENGINE_ACTIVE, or of AMD's gpu_gfx_activity")
	}
	serverNow := means[0].Timestamp.Time()
	peaks, err := answerAs[model.Vector](r.prometheus.Query(ctx, peaksQuery(r.window), serverNow))
	if err != nil {
		return false, err
	}
	devices := make(map[model.LabelValue]*device, len(peaks))
	for _, peak := range peaks {
		name := peak.Metric[deviceLabel]
		devices[name] = &device{name: name, peak: float64(peak.Value)}
	}

	now := time.Now()
	jobs, isUnmatched := match(sets, means, devices, now.Add(-r.settling()))
	if now.Sub(r.lastRound) > r.window {
		r.measured = nil // some samples were in no window
	}
	if err := r.dateIdleJobs(ctx, jobs, now, serverNow, len(devices)); err != nil {
		return false, err
	}
	r.lastRound, r.measured = now, make(map[jobRef]bool, len(jobs))
	for _, j := range jobs {
		r.measured[j.jobRef] = true
		for _, resource := range j.resources {
			sets[j.set].Scheduler.JobMeasured(j.id, resource, j.use)
		}
	}
	return isUnmatched, nil
}

// dateIdleJobs gives an IdleSince to the jobs that do no work, and that the last round did not measure.
func (r *Reader) dateIdleJobs(ctx context.Context, jobs []*job, now, serverNow time.Time, devices int) error {
	undated := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.use.Peak >= idlePeak || r.measured[j.jobRef] })
	if len(undated) == 0 {
		return nil
	}
	longestRun := now.Sub(slices.MinFunc(undated, func(a, b *job) int { return a.since.Compare(b.since) }).since)
	var idleFor map[model.LabelValue]time.Duration
	if longestRun > r.settling()+r.window { // the jobs that have only just begun need none
		var err error
		if idleFor, err = r.readHistory(ctx, serverNow, devices, longestRun); err != nil {
			return err
		}
	}
	for _, j := range undated {
		last := slices.MinFunc(j.holdings, func(a, b holding) int { return cmp.Compare(idleFor[a.name], idleFor[b.name]) })
		j.use.IdleSince = now.Add(-min(idleFor[last.name], now.Sub(j.since)))
	}
	return nil
}

// useOf reports false unless each device is known. The holders of a shared device divide its mean.
func useOf(holdings []holding) (use scheduler.Use, isKnown bool) {
	for _, h := range holdings {
		use.Mean += h.mean / float64(h.holders) / float64(len(holdings))
		use.Peak = math.Max(use.Peak, math.Max(h.peak, h.mean))
	}
	use.Mean = min(use.Mean, use.Peak) // against rounding
	return use, 0 <= use.Mean && use.Peak <= 1
}
