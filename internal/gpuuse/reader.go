// Package gpuuse asks a Prometheus what NVIDIA's or AMD's exporter has written of each GPU,
// and tells scheduler sets how busy their jobs keep the GPUs that they hold. A false "idle"
// gets a job killed, so a job is measured only if each of its GPUs is.
package gpuuse

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
)

const idlePeak = 0.01 // as in package scheduler

// A Reader measures the jobs of one cluster. It is not safe for concurrent use.
type Reader struct {
	prometheus api.Client
	idleAfter  time.Duration
	window     time.Duration // how far a round looks back

	lastRound time.Time
	unknown   map[jobRef]bool // the jobs that the last round could not measure

	// knowsNodes says that some series has named a node of this cluster. It is never reset, so that
	// another cluster's series do not stand in while this cluster's exporters are down.
	knowsNodes bool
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
	name       string
	mean, peak float64      // not between 0 and 1 if unknown
	holders    []assignment // among the jobs of the first set
}

// Round takes two queries, and a third if it needs the history of an idle job. It leaves
// the sets alone if it fails. isUnmatched says that jobs hold GPUs, and that no series is theirs.
func (r *Reader) Round(ctx context.Context, sets ...Set) (isUnmatched bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	means, err := r.ask(ctx, "query", url.Values{"query": {meansQuery(r.window)}})
	if err != nil {
		return false, err
	} else if len(means) == 0 {
		return false, errors.New("it has no recent sample of dcgm-exporter's DCGM_FI_DEV_GPU_UTIL or DCGM_FI_PROF_GR_ENGINE_ACTIVE, or of AMD's gpu_gfx_activity")
	}
	serverNow := means[0].Point[0]
	peaks, err := r.ask(ctx, "query", url.Values{"query": {peaksQuery(r.window)}, "time": {serverNow.String()}})
	if err != nil {
		return false, err
	}
	devices := make(map[string]*device, len(peaks))
	for _, peak := range peaks {
		devices[peak.Labels.Device] = &device{name: peak.Labels.Device, peak: float64(peak.Point[1])}
	}

	now := time.Now()
	jobs := r.match(sets, means, devices)
	hasSettled := func(j *job) bool { return now.Sub(j.since) >= r.settling() }
	isUnmatched = slices.ContainsFunc(jobs, hasSettled) && !slices.ContainsFunc(jobs, func(j *job) bool { return len(j.holdings) > 0 })
	unknown := map[jobRef]bool{}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		if !hasSettled(j) || !j.measure() {
			unknown[j.jobRef] = true
		}
		return unknown[j.jobRef]
	})
	if err := r.dateIdleJobs(ctx, jobs, now, serverNow, len(devices)); err != nil {
		return false, err
	}
	r.lastRound, r.unknown = now, unknown
	for _, j := range jobs {
		// To end a member ends the whole job's work, so a member is idle for no longer than the whole job.
		if w := j.whole; w != nil && (unknown[w.jobRef] || w.use.Peak >= idlePeak) {
			j.use.IdleSince = now
		} else if w != nil && !w.use.IdleSince.IsZero() {
			j.use.IdleSince = w.use.IdleSince
		}
		for _, resource := range j.resources {
			sets[j.set].Scheduler.JobMeasured(j.id, resource, j.use)
		}
	}
	return isUnmatched, nil
}

// dateIdleJobs reads from the history since when a job has done no work, unless earlier rounds have seen all of that time.
func (r *Reader) dateIdleJobs(ctx context.Context, jobs []*job, now time.Time, serverNow number, devices int) error {
	isInTime := now.Sub(r.lastRound) <= r.window
	undated := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
		return j.use.Peak >= idlePeak || isInTime && j.wasMeasured && !r.unknown[j.jobRef]
	})
	if len(undated) == 0 {
		return nil
	}
	longestRun := now.Sub(slices.MinFunc(undated, func(a, b *job) int { return a.since.Compare(b.since) }).since)
	var idleFor map[string]time.Duration
	if longestRun > r.settling()+r.window { // the jobs that have only just begun need none
		var err error
		if idleFor, err = r.readHistory(ctx, serverNow, devices, longestRun); err != nil {
			return err
		}
	}
	for _, j := range undated {
		last := slices.MinFunc(j.holdings, func(a, b *device) int { return cmp.Compare(idleFor[a.name], idleFor[b.name]) })
		j.use.IdleSince = now.Add(-min(idleFor[last.name], now.Sub(j.since)))
	}
	return nil
}

// measure sets the job's use, and reports whether it has a known device for each GPU that it holds.
// The holders of a shared device divide its mean.
func (j *job) measure() (isKnown bool) {
	use := &j.use
	for _, h := range j.holdings {
		use.Mean += h.mean / float64(len(h.holders)) / float64(len(j.holdings))
		use.Peak = math.Max(use.Peak, math.Max(h.peak, h.mean))
	}
	use.Mean = min(use.Mean, use.Peak) // against rounding
	return int64(len(j.holdings)) == j.held && 0 <= use.Mean && use.Peak <= 1
}
