package slurm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Recorder keeps a [scheduler] set up to date from the readings of one cluster.
type Recorder struct {
	jobs   *scheduler.Scheduler[string]
	opened int64

	mu sync.Mutex // guards the fields below

	// From the latest reading that had them.
	config *config
	limits *limits
	placer

	known    map[string]*knownJob
	listings uint32 // how many listings of squeue have been recorded

	// Of the present Record.
	now, listedAt int64
	resizes       map[string]int64 // the time of each job's latest resize

	queues []string                              // the partitions that have been given a limit
	quotas map[scheduler.Account]scheduler.Quota // the quotas that have been set
	notes  []string
}

// New opens a [scheduler] set on reg, with accounts, run outcomes and the attribute
// scheduler="slurm". What started or ended before the call is not counted, so a restart
// counts nothing twice.
func New(reg *instrument.Registry, options ...scheduler.Option) (*Recorder, error) {
	defaults := []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithTransientQueues()}
	jobs, err := scheduler.New(reg.With(attribute.String("scheduler", "slurm")), states, append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("slurm: %w", err)
	}
	return &Recorder{jobs: jobs, opened: time.Now().Unix(), placer: placer{inventory: new(inventory)}, known: map[string]*knownJob{}}, nil
}

// Scheduler returns the set. A job's id and name are as squeue prints them: 17, 34_2 or 18+1.
func (r *Recorder) Scheduler() *scheduler.Scheduler[string] {
	if r == nil {
		return nil
	}
	return r.jobs
}

// Close ends the set.
func (r *Recorder) Close() { r.Scheduler().Close() }

// locked calls f under the lock, unless r is nil or New did not make it.
func (r *Recorder) locked(f func()) {
	if r.Scheduler() != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		f()
	}
}

// Record takes the next reading of one [Client]. What the reading lacks because of an error
// stays as it was, and what was never read is not exported.
func (r *Recorder) Record(reading Reading) {
	r.locked(func() {
		if reading.nodes == nil {
			return
		}
		r.config, r.now, r.listedAt = reading.config, time.Now().Unix(), reading.listedAt
		if reading.limits != nil || !r.config.hasAccounting {
			r.limits = reading.limits
		}
		r.recordNodes(reading.nodes)
		if reading.jobs != nil { // without the jobs, busy queues would seem to hold nothing
			r.recordJobs(&reading)
			r.recordQueues()
			r.notes = r.notesOn(&reading, r.recordQuotas(reading.jobs))
		}
	})
}

// recordNodes lets a node stay as it was while a restarted slurmctld has not heard from it.
func (r *Recorder) recordNodes(now *inventory) {
	for name, n := range now.nodes {
		if before := r.nodes[name]; before != nil && strings.HasPrefix(n.Reason, stateUnknown) {
			n.Unschedulable, n.Reason = before.Unschedulable, before.Reason
		}
	}
	r.inventory = now
	r.jobs.SyncNodes(func(yield func(string, scheduler.Node) bool) {
		for name, n := range now.nodes {
			if !yield(name, n.Node) {
				return
			}
		}
	})
}

// recordQueues gives each partition the size of its nodes as its limit. It leaves out
// a resource whose use is hidden, which would look free.
func (r *Recorder) recordQueues() {
	for _, name := range r.queues {
		if r.partitions[name] == nil { // without a quota the queue expires
			r.jobs.SetQueueQuota(name, scheduler.Quota{})
		}
	}
	r.queues = slices.Collect(maps.Keys(r.partitions))
	for name, p := range r.partitions {
		quota := scheduler.Quota{GuaranteedUnknown: true}
		if !r.hides("jobs") {
			quota.Limit = p.size.Clone()
			maps.DeleteFunc(quota.Limit.Custom, func(resource string, _ int64) bool { return !r.config.tracks(resource) })
		}
		r.jobs.SetQueueQuota(name, quota)
	}
}

// MayUse reports whether a node is in a partition, and that partition is up.
func (r *Recorder) MayUse(partition, node string) (may bool) {
	r.locked(func() {
		n := r.nodes[node]
		may = n != nil && slices.Contains(n.partitions, partition) && r.partitions[partition].state == "UP"
	})
	return may
}

// JobNumber returns the SLURM_JOB_ID of a live job, by which prologs and the exporters of GPUs
// know it. For a task of an array or a part of a heterogeneous job, that differs from its id.
// It returns "" for an id that is not known.
func (r *Recorder) JobNumber(id string) (number string) {
	r.locked(func() {
		if k := r.known[id]; k != nil && k.isLive() {
			number = strconv.FormatUint(uint64(k.last.number), 10)
		}
	})
	return number
}
