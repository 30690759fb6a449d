package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A job makes one attempt for each time that it is submitted or requeued, and each attempt
// has a submit time of its own. squeue lists only the present attempt. How and when an earlier
// one ended is only in sacct, which may learn of it some seconds later. This file gives the set
// each job's attempts in their order, and each once.

// patience is for how many seconds a job stays as it was while sacct lacks the end of its attempt.
const patience = 60

// A history is what the set has been told of one job.
type history struct {
	last  *row   // nil until it has been reported
	state string // that was reported with last

	from     int64  // the attempts that were submitted before this are over
	doubted  int64  // since when sacct has lacked an ending, or 0
	restarts uint32 // how many attempts came before that of last
	listing  uint32 // the latest that had the job
}

func (h *history) isLive() bool { return h.last != nil && h.from <= h.last.submit && h.state != "" }

// hasStarted reports whether the set has seen the present attempt run.
func (h *history) hasStarted() bool {
	return h.isLive() && (h.state == running || h.state == suspended || h.state == completing) && h.last.wasPlaced()
}

func (r *Recorder) recordJobs(reading *Reading) {
	r.listings++
	var runs map[string][]*row
	runs, r.resizes = reading.endings.byJob()
	for _, job := range reading.jobs.rows {
		if job.state == "REVOKED" { // another cluster of the federation runs it
			continue
		}
		h := r.historyOf(job.id)
		h.listing = r.listings
		r.follow(h, job, h.untold(runs[job.id]))
	}
	for id, ended := range runs {
		// A run that ended after squeue answered may be of a job that waits again.
		if h := r.historyOf(id); h.listing != r.listings && ended[len(ended)-1].end < r.listedAt {
			r.followUnlisted(h, h.untold(ended))
		}
	}
	for id, h := range r.known {
		switch {
		case h.listing == r.listings:
		case h.isLive():
			r.miss(h)
		case h.from < reading.from && runs[id] == nil: // no window of sacct's will have it again
			r.jobs.JobForgotten(id, lost)
			delete(r.known, id)
		}
	}
}

func (r *Recorder) historyOf(id string) *history {
	h := r.known[id]
	if h == nil {
		h = new(history)
		r.known[id] = h
	}
	return h
}

// byJob returns each job's rows that end an attempt, the earliest first, and the time of its latest
// resize. It leaves out a row for many tasks that were cancelled before they started: those count as squeue lists them.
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

// untold leaves out the runs of the attempts that are over.
func (h *history) untold(runs []*row) []*row { return runs[before(runs, h.from):] }

// before returns how many of a job's runs were submitted before a time.
func before(runs []*row, submit int64) int {
	n, _ := slices.BinarySearchFunc(runs, submit, func(run *row, submit int64) int { return cmp.Compare(run.submit, submit) })
	return n
}

// follow reports a job that squeue lists, after the attempts that have ended since its last report.
func (r *Recorder) follow(h *history, job *row, runs []*row) {
	state, reason := job.stateAt(r.now)
	isTerminal := terminalStates[job.state] != ""
	// On the way to a requeue the job has no end yet, its start follows the clock, and its restarts have risen.
	isRequeuing := state == completing && (job.end == 0 || job.end > r.now || job.start > job.end)
	switch {
	case isRequeuing && !h.hasStarted():
		return
	case job.submit < h.from && isTerminal: // it has been counted
		return
	}

	earlier := runs[:before(runs, job.submit)]
	if h.last == nil || h.last.submit != job.submit {
		if r.lacksEndings(h, job, len(earlier)) && r.isPatient(h) {
			return
		}
		for _, run := range earlier {
			if h.last != nil || run.end >= r.opened {
				r.endAttempt(h, run, requeueReasons[run.state] != "")
			}
		}
		if h.isLive() {
			r.endAttempt(h, h.last.endedAt(job.submit), true)
		}
		h.restarts = job.restarts
	}
	h.from, h.doubted = job.submit, 0

	switch {
	case isTerminal:
		// sacct has the nodes and resources that the job had, where squeue has lost a node that failed.
		if own := runs[len(earlier):]; len(own) > 0 && own[0].wasPlaced() && own[0].state == job.state {
			whole := *job
			whole.nodes, whole.tres = own[0].nodes, own[0].tres
			job = &whole
		}
		r.endAttempt(h, job, false)
	case state == completing && h.hasStarted(): // squeue drops each node that is done
		r.report(h, h.last, state, "")
	default:
		r.report(h, job, state, reason)
	}
}

// lacksEndings reports whether a job has had more attempts since its last report than sacct has runs for.
func (r *Recorder) lacksEndings(h *history, job *row, runs int) bool {
	if h.last != nil && !h.isLive() {
		runs++
	}
	return r.listings > 1 && int(job.restarts)-int(h.restarts) > runs
}

// isPatient reports whether sacct may yet give the ending that it lacks.
func (r *Recorder) isPatient(h *history) bool {
	h.doubted = cmp.Or(h.doubted, r.now)
	return r.config.hasAccounting && r.now-h.doubted < patience
}

// followUnlisted reports the runs of a job that slurmctld has already forgotten.
func (r *Recorder) followUnlisted(h *history, runs []*row) {
	for i, run := range runs {
		isLast := i == len(runs)-1 && terminalStates[run.state] != ""
		if isLast || h.last != nil || run.end >= r.opened {
			r.endAttempt(h, run, !isLast && requeueReasons[run.state] != "")
		}
	}
}

// miss ends a live job that neither squeue nor sacct has.
func (r *Recorder) miss(h *history) {
	switch id := h.last.id; {
	case strings.Contains(id, "_") && !h.hasStarted(): // Slurm keeps no record of a task that is cancelled while it waits
		r.jobs.JobRemoved(id)
		h.state = ""
	case !r.isPatient(h):
		r.endAttempt(h, h.last.endedAt(h.doubted), false)
	}
}

// endedAt returns the row that stands in for the missing one of sacct's.
func (r *row) endedAt(end int64) *row {
	return &row{id: r.id, owner: r.owner, tres: r.tres, submit: r.submit, end: end}
}

// endAttempt reports the end of an attempt, and its run if no report has shown that.
func (r *Recorder) endAttempt(h *history, run *row, isRequeue bool) {
	whole := *run
	switch {
	case h.hasStarted():
		if run.wasPlaced() && run.nodes != h.last.nodes && r.resizes[run.id] != 0 {
			resized := *h.last
			resized.nodes, resized.tres = run.nodes, run.tres
			r.report(h, &resized, h.state, "")
		}
		whole.eligible, whole.start, whole.nodes, whole.tres = h.last.eligible, h.last.start, h.last.nodes, h.last.tres
	case run.wasPlaced() && run.start >= r.opened:
		if h.isLive() && run.eligible == 0 && h.state == pending {
			whole.eligible = h.last.eligible
		}
		r.report(h, &whole, pending, "") // dates the wait that the run ended
	}
	state := cmp.Or(terminalStates[run.state], lost)
	if isRequeue {
		state = requeued
	}
	job := r.job(&whole, state, "")
	if whole.wasPlaced() {
		job.Placed, job.Placements = moment(whole.start), r.placements(&whole, false)
	}
	if isRequeue {
		job.Requeued, job.RequeueReason = moment(run.end), requeueReasons[run.state]
	} else {
		job.Ended = moment(run.end)
	}
	r.jobs.JobObserved(run.id, job)
	h.last, h.state, h.from, h.doubted = &whole, state, max(run.end, run.submit+1), 0
}

// report tells the set of a live job.
func (r *Recorder) report(h *history, from *row, state, reason string) {
	job := r.job(from, state, reason)
	switch state {
	case held, requeued:
		job.Pool = r.awaitedPool(from)
	case pending:
		job.Pool, job.WaitingSince = r.awaitedPool(from), moment(from.waitingSince())
	default:
		job.WaitingSince, job.Placed, job.Placements = moment(from.waitingSince()), moment(from.start), r.placements(from, true)
		// Slurm's times are whole seconds, so the time of the call could lie after the job's end.
		if job.Resized = moment(r.listedAt); h.hasStarted() && from.nodes != h.last.nodes {
			job.Resized = moment(cmp.Or(r.resizes[from.id], r.listedAt))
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
	h.last, h.state = from, state
}

func (r *Recorder) job(from *row, state, reason string) scheduler.Job[string] {
	job := scheduler.Job[string]{
		Name: from.id, Queue: from.queue(), User: from.user, Project: from.account, Priority: from.qos,
		State: state, Reason: reason, Resources: from.tres.Resources, Submitted: moment(from.submit),
	}
	if reason != "" && from.reason != "None" {
		job.Message = from.reason
	}
	return job
}

// waitingSince returns when a job became eligible. sacct does not know that of a task that
// waited for its array's limit, and such a task starts as soon as it may.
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
