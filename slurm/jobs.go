package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A job makes one attempt for each time that it is submitted or requeued, and each attempt
// has a submit time of its own. squeue lists only the present attempt. The end of an earlier
// attempt is only in sacct, which may learn of it some seconds later. This file reports each job's
// attempts to the set in order, and each attempt once.

// maxEndingDelay is for how many seconds a job stays as it was while sacct lacks the end of its attempt.
const maxEndingDelay = 60

// A knownJob is what the set has been told of one job.
type knownJob struct {
	last  *row   // nil until the job has been reported
	state string // the state that was reported with last

	overBefore   int64  // the attempts that were submitted before this time are over
	missingSince int64  // since when sacct has lacked an ending, or 0
	restarts     uint32 // how many attempts came before the attempt of last
	listing      uint32 // the number of the latest listing that had the job
}

func (k *knownJob) isLive() bool {
	return k.last != nil && k.overBefore <= k.last.submit && k.state != ""
}

// hasStarted reports whether the set has seen the present attempt run.
func (k *knownJob) hasStarted() bool {
	return k.isLive() && (k.state == running || k.state == suspended || k.state == completing) && k.last.wasPlaced()
}

func (r *Recorder) recordJobs(reading *Reading) {
	r.listings++
	var runs map[string][]*row
	runs, r.resizes = reading.endings.byJob()
	for _, job := range reading.jobs.rows {
		if job.state == "REVOKED" { // another cluster of the federation runs it
			continue
		}
		k := r.knownJob(job.id)
		k.listing = r.listings
		r.follow(k, job, k.unreported(runs[job.id]))
	}
	for id, ended := range runs {
		// A run that ended after squeue answered may be of a job that waits again.
		if k := r.knownJob(id); k.listing != r.listings && ended[len(ended)-1].end < r.listedAt {
			r.followUnlisted(k, k.unreported(ended))
		}
	}
	for id, k := range r.known {
		switch {
		case k.listing == r.listings:
		case k.isLive():
			r.followMissing(k)
		case k.overBefore < reading.from && runs[id] == nil: // no later window of sacct has the job
			r.jobs.JobForgotten(id, lost)
			delete(r.known, id)
		}
	}
}

func (r *Recorder) knownJob(id string) *knownJob {
	k := r.known[id]
	if k == nil {
		k = new(knownJob)
		r.known[id] = k
	}
	return k
}

// byJob returns each job's rows that end an attempt, the earliest first, and the time of the job's latest
// resize. It leaves out a row such as 7_[1-9], of tasks that were cancelled while they waited: they count as squeue lists them.
func (l *listing) byJob() (runs map[string][]*row, resizes map[string]int64) {
	if l == nil {
		return nil, nil
	}
	runs, resizes = map[string][]*row{}, map[string]int64{}
	for _, run := range l.rows {
		if run.state == resizing {
			resizes[run.id] = max(resizes[run.id], run.end)
		} else if !strings.Contains(run.id, "[") {
			runs[run.id] = append(runs[run.id], run)
		}
	}
	for _, rows := range runs {
		slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(a.submit, b.submit) })
	}
	return runs, resizes
}

// unreported leaves out the runs of the attempts that are over.
func (k *knownJob) unreported(runs []*row) []*row { return runs[countBefore(runs, k.overBefore):] }

// countBefore returns how many of a job's runs were submitted before a time.
func countBefore(runs []*row, submit int64) int {
	n, _ := slices.BinarySearchFunc(runs, submit, func(run *row, submit int64) int { return cmp.Compare(run.submit, submit) })
	return n
}

// follow reports a job that squeue lists, after the attempts that have ended since its last report.
func (r *Recorder) follow(k *knownJob, job *row, runs []*row) {
	state, reason := job.stateAt(r.now)
	isTerminal := terminalStates[job.state] != ""
	// On the way to a requeue the job has no end yet, its start follows the clock, and its restarts have risen.
	isRequeuing := state == completing && (job.end == 0 || job.end > r.now || job.start > job.end)
	switch {
	case isRequeuing && !k.hasStarted():
		return
	case job.submit < k.overBefore && isTerminal: // the ending has been counted
		return
	}

	earlier := runs[:countBefore(runs, job.submit)]
	if k.last == nil || k.last.submit != job.submit {
		if r.lacksEndings(k, job, len(earlier)) && r.awaitsEnding(k) {
			return
		}
		for i, run := range earlier {
			// The set does not count a requeue from before it was opened, but -why tells of it.
			explainsWait := i == len(earlier)-1 && !isTerminal && !job.wasPlaced()
			if k.last != nil || run.end >= r.opened || explainsWait {
				r.endAttempt(k, run, requeueReasons[run.state] != "")
			}
		}
		if k.isLive() {
			r.endAttempt(k, k.last.endedAt(job.submit), true)
		}
		k.restarts = job.restarts
	}
	k.overBefore, k.missingSince = job.submit, 0

	switch {
	case isTerminal:
		// sacct has the nodes and resources that the job had, where squeue has lost a node that failed.
		if own := runs[len(earlier):]; len(own) > 0 && own[0].wasPlaced() && own[0].state == job.state {
			whole := *job
			whole.nodes, whole.tres = own[0].nodes, own[0].tres
			job = &whole
		}
		r.endAttempt(k, job, false)
	case state == completing && k.hasStarted(): // squeue drops each node that is done
		r.report(k, k.last, state, "")
	default:
		r.report(k, job, state, reason)
	}
}

// lacksEndings reports whether a job has had more attempts since its last report than sacct has runs for.
func (r *Recorder) lacksEndings(k *knownJob, job *row, runs int) bool {
	if k.last != nil && !k.isLive() {
		runs++
	}
	return r.listings > 1 && int(job.restarts)-int(k.restarts) > runs
}

// awaitsEnding notes that sacct lacks a job's ending, and reports whether the ending may still arrive.
func (r *Recorder) awaitsEnding(k *knownJob) bool {
	k.missingSince = cmp.Or(k.missingSince, r.now)
	return r.config.hasAccounting && r.now-k.missingSince < maxEndingDelay
}

// followUnlisted reports the runs of a job that slurmctld has already forgotten.
func (r *Recorder) followUnlisted(k *knownJob, runs []*row) {
	for i, run := range runs {
		isLast := i == len(runs)-1 && terminalStates[run.state] != ""
		if isLast || k.last != nil || run.end >= r.opened {
			r.endAttempt(k, run, !isLast && requeueReasons[run.state] != "")
		}
	}
}

// followMissing ends a live job that neither squeue nor sacct has.
func (r *Recorder) followMissing(k *knownJob) {
	switch id := k.last.id; {
	case strings.Contains(id, "_") && !k.hasStarted(): // Slurm keeps no record of a task that is cancelled while it waits
		r.jobs.JobRemoved(id)
		k.state = ""
	case !r.awaitsEnding(k):
		r.endAttempt(k, k.last.endedAt(k.missingSince), false)
	}
}

// endedAt returns a substitute for the row that sacct lacks.
func (r *row) endedAt(end int64) *row {
	return &row{id: r.id, owner: r.owner, tres: r.tres, submit: r.submit, end: end}
}

// endAttempt reports the end of an attempt, and first its wait if no poll saw it start.
func (r *Recorder) endAttempt(k *knownJob, run *row, isRequeue bool) {
	whole := *run
	switch {
	case k.hasStarted():
		if run.wasPlaced() && run.nodes != k.last.nodes && r.resizes[run.id] != 0 {
			resized := *k.last
			resized.nodes, resized.tres = run.nodes, run.tres
			r.report(k, &resized, k.state, "")
		}
		whole.eligible, whole.start, whole.nodes, whole.tres = k.last.eligible, k.last.start, k.last.nodes, k.last.tres
	case run.wasPlaced() && run.start >= r.opened:
		if k.isLive() && run.eligible == 0 && k.state == pending {
			whole.eligible = k.last.eligible
		}
		r.report(k, &whole, pending, "") // dates the wait that the run ended
	}
	state := cmp.Or(terminalStates[run.state], lost)
	if isRequeue {
		state = requeued
	}
	job := newJob(&whole, state, "")
	if whole.wasPlaced() {
		job.Placed, job.Placements = unixTime(whole.start), r.placements(&whole, false)
	}
	if isRequeue {
		job.Requeued, job.RequeueReason = unixTime(run.end), requeueReasons[run.state]
	} else {
		job.Ended = unixTime(run.end)
	}
	r.jobs.JobObserved(run.id, job)
	k.last, k.state, k.overBefore, k.missingSince = &whole, state, max(run.end, run.submit+1), 0
}

// report tells the set of a live job.
func (r *Recorder) report(k *knownJob, from *row, state, reason string) {
	job := newJob(from, state, reason)
	switch state {
	case held, requeued:
		job.Pool = r.awaitedPool(from)
	case pending:
		job.Pool, job.WaitingSince = r.awaitedPool(from), unixTime(from.waitingSince())
	default:
		job.WaitingSince, job.Placed, job.Placements = unixTime(from.waitingSince()), unixTime(from.start), r.placements(from, true)
		// Slurm's times are whole seconds, so the time of the call could lie after the job's end.
		if job.Resized = unixTime(r.listedAt); k.hasStarted() && from.nodes != k.last.nodes {
			job.Resized = unixTime(cmp.Or(r.resizes[from.id], r.listedAt))
		}
	}
	if len(job.Placements) > 0 && !slices.ContainsFunc(job.Placements, func(p scheduler.Placement) bool { return p.Pool != job.Placements[0].Pool }) {
		job.Pool = job.Placements[0].Pool
	}
	if state == suspended {
		job.Stall = suspended
		withoutCPUs(job.Placements)
	}
	r.jobs.JobObserved(from.id, job)
	k.last, k.state = from, state
}

func newJob(from *row, state, reason string) scheduler.Job[string] {
	job := scheduler.Job[string]{
		Name: from.id, Queue: from.queue(), User: from.user, Project: from.account, Priority: from.qos,
		State: state, Reason: reason, Resources: from.tres.Resources, Submitted: unixTime(from.submit),
	}
	if reason != "" && from.reason != "None" {
		job.Message = from.reason
	}
	return job
}

// waitingSince returns when a job became eligible. sacct lacks that time for a task that
// waited for its array's limit, so such a task counts as starting without a wait.
func (r *row) waitingSince() int64 {
	if r.wasPlaced() && (r.eligible == 0 || r.eligible > r.start) {
		return r.start
	}
	return r.eligible
}

func withoutCPUs(parts []scheduler.Placement) {
	for i := range parts {
		parts[i].Resources.MilliCPU = 0
	}
}
