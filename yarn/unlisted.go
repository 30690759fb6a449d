package yarn

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A server may list only the applications that the caller may view, while its queues count all.
// A job without a user then stands in for each of the others, so that the queues' figures are whole.

// maxStandIns bounds the stand-ins of all queues. Past it, a queue's running and waiting applications have one each.
const maxStandIns = 250_000

// recordUnlisted replaces the stand-ins, for a complete reading.
func (r *Recorder) recordUnlisted(reading *Reading, members []*member, now time.Time) {
	if reading.queues == nil {
		return
	}
	before := r.standIns
	r.standIns = map[string]bool{}
	if r.hasUnlisted(members, now, len(before) > 0) {
		listed := map[string][]*member{}
		for _, m := range where(members, func(m *member) bool { return !m.hasEnded() }) {
			listed[m.path] = append(listed[m.path], m)
		}
		for path, q := range r.queues {
			r.standIn(path, q, listed[path])
		}
	}
	for id := range before {
		if !r.standIns[id] {
			r.jobs.JobRemoved(id)
		}
	}
}

// hasUnlisted reports whether the queues count applications that were never listed. The queues
// are read first, so an application that has just ended may still be among theirs.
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
	return unlisted > 0 && !slices.ContainsFunc(members, (*member).isHidden) // a server that filters hides none
}

// standIn reports a job for each application of a queue beyond the listed ones. The first that runs
// has what the queue holds beyond theirs, and the last has what it asks for.
func (r *Recorder) standIn(path string, q *queue, listed []*member) {
	unlisted := int(q.applications) - len(listed)
	if unlisted <= 0 {
		return
	}
	placements, asksFor := q.beyond(listed)
	runs := 0
	if len(placements) > 0 {
		runs = min(max(int(q.active)-len(where(listed, func(m *member) bool { return m.history.placed })), 1), unlisted)
	}
	if len(r.standIns)+unlisted > maxStandIns {
		runs, unlisted = min(runs, 1), min(runs, 1)+min(unlisted-runs, 1)
	}
	for i := range unlisted {
		job, place := scheduler.Job[string]{Queue: path, State: running, Name: "not listed"}, i
		if i >= runs {
			job.State, place = pending, i-runs
		} else if i == 0 {
			job.Placements = placements
		}
		if i == unlisted-1 {
			job.Pending = asksFor.resources()
		}
		id := fmt.Sprintf("%s/%s-%d", path, job.State, place+1)
		r.standIns[id] = true
		r.jobs.JobRecovered(id, job)
	}
}

// beyond returns what a queue holds and asks for beyond some of its members.
func (q *queue) beyond(members []*member) (holds []scheduler.Placement, asksFor amounts) {
	used, asksFor := sumsBy{}, amounts{}
	for _, p := range q.partitions {
		used.add(p.Name, p.Used)
		asksFor.addAll(p.Pending)
	}
	if q.partitions == nil {
		used.add("", q.used)
		asksFor = q.demand.minus(q.used)
	}
	for _, m := range members {
		for _, p := range m.use {
			used[p.Name], asksFor = used[p.Name].minus(p.Used), asksFor.minus(p.Pending)
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(used)) {
		if len(used[partition]) > 0 {
			holds = append(holds, scheduler.Placement{Pool: partition, Resources: used[partition].resources()})
		}
	}
	return holds, asksFor
}
