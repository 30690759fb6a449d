package yarn

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A server may list only the applications that the caller may view, while its queues count all of them. For
// each unlisted application the set then gets a stand-in, a job without a user, so that the queues' totals are
// right.

// maxStandIns bounds the stand-ins of all queues. Past it, a queue gets at most one running and one pending
// stand-in.
const maxStandIns = 250_000

// recordUnlisted replaces the stand-ins. The reading must be complete.
func (r *Recorder) recordUnlisted(reading *Reading, members []*member, now time.Time) {
	if reading.queues == nil {
		return
	}
	before := r.standIns
	r.standIns = map[string]bool{}
	if r.hasUnlisted(members, now, len(before) > 0) {
		listed := map[string][]*member{}
		for _, m := range pick.Where(members, func(m *member) bool { return !m.hasEnded() }) {
			listed[m.path] = append(listed[m.path], m)
		}
		for path, q := range r.queues {
			r.reportStandIns(path, q, listed[path])
		}
	}
	for id := range before {
		if !r.standIns[id] {
			r.jobs.JobRemoved(id)
		}
	}
}

// hasUnlisted reports whether the queues count applications that were never listed. The queues are read before
// the applications, so they may still count an application that has just ended.
func (r *Recorder) hasUnlisted(members []*member, now time.Time, hadUnlisted bool) bool {
	var unlisted number
	for _, q := range r.queues {
		unlisted += q.applications
	}
	for _, h := range r.known {
		if !h.ended || !hadUnlisted && now.Sub(h.endedAt) < time.Minute {
			unlisted--
		}
	}
	return unlisted > 0 && !slices.ContainsFunc(members, (*member).isHidden) // a server that filters its list sends no hidden applications
}

// reportStandIns reports a stand-in for each unlisted application of a queue. The first running stand-in holds
// all of the queue's unlisted use, and the last stand-in has all of its unlisted demand.
func (r *Recorder) reportStandIns(path string, q *queue, listed []*member) {
	unlisted := int(q.applications) - len(listed)
	if unlisted <= 0 {
		return
	}
	placements, demand := q.unlistedUse(listed)
	runs := 0
	if len(placements) > 0 {
		runs = min(max(int(q.active)-len(pick.Where(listed, func(m *member) bool { return m.history.placed })), 1), unlisted)
	}
	if len(r.standIns)+unlisted > maxStandIns {
		runs, unlisted = min(runs, 1), min(runs, 1)+min(unlisted-runs, 1)
	}
	for i := range unlisted {
		job, index := scheduler.Job[string]{Queue: path, State: running, Name: "not listed"}, i
		if i >= runs {
			job.State, index = pending, i-runs
		} else if i == 0 {
			job.Placements = placements
		}
		if i == unlisted-1 {
			job.Pending = demand.resources()
		}
		id := fmt.Sprintf("%s/%s-%d", path, job.State, index+1)
		r.standIns[id] = true
		r.jobs.JobRecovered(id, job)
	}
}

// unlistedUse returns the part of a queue's use and demand that its listed members do not account for.
func (q *queue) unlistedUse(members []*member) (holds []scheduler.Placement, demand amounts) {
	used, demand := sumsBy{}, amounts{}
	for _, p := range q.partitions {
		used.add(p.Name, p.Used)
		demand.addAll(p.Pending)
	}
	if q.partitions == nil {
		used.add("", q.used)
		demand = q.demand.minus(q.used)
	}
	for _, m := range members {
		for _, p := range m.use {
			used[p.Name], demand = used[p.Name].minus(p.Used), demand.minus(p.Pending)
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(used)) {
		if len(used[partition]) > 0 {
			holds = append(holds, scheduler.Placement{Pool: partition, Resources: used[partition].resources()})
		}
	}
	return holds, demand
}
