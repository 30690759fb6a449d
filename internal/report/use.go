package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// An IdleJob holds GPUs and does no work on them. Its figures are the least that is known:
// it may have been idle before the measurements begin.
type IdleJob struct {
	Job
	IdleSeconds int64   `json:"idleSeconds"`
	WastedHours float64 `json:"wastedHours"` // of all its measured resources together
}

// idleCause serves every source, since the set itself finds idle jobs.
var idleCause = why.Cause{Because: "its GPUs do no work", Help: "If the job no longer needs its GPUs, end it, so that other jobs can have them."}

// Idleness returns how long a job has done no work on anything that is measured, and the
// hours for which it has held those units meanwhile. Both are 0 for any other job.
func Idleness(j *scheduler.JobInfo, now time.Time) (idleFor time.Duration, wastedHours float64) {
	var units int64
	var since time.Time
	for resource, use := range j.Use {
		if use.IdleSince.IsZero() {
			return 0, 0
		}
		units, since = units+j.Holds.Custom[resource], slices.MaxFunc([]time.Time{since, use.IdleSince}, time.Time.Compare)
	}
	if units == 0 {
		return 0, 0
	}
	return now.Sub(since), float64(units) * now.Sub(since).Hours()
}

// An Idle is an idle job, with the results of [Idleness].
type Idle struct {
	scheduler.JobInfo
	IdleFor     time.Duration
	WastedHours float64
}

// IdleJobs returns the idle jobs of a query, those that have wasted the most first.
func (s *Set) IdleJobs(query scheduler.Query) (all []*Idle) {
	query.Stalled, query.Measured, query.Reason = true, true, scheduler.StallIdle
	jobs, now := s.Scheduler.Jobs(query), s.Scheduler.Now()
	for _, j := range jobs {
		if idleFor, hours := Idleness(&j, now); hours > 0 {
			all = append(all, &Idle{j, idleFor, hours})
		}
	}
	slices.SortStableFunc(all, func(a, b *Idle) int { return cmp.Compare(b.WastedHours, a.WastedHours) })
	return all
}

// BusyShare returns the mean use of all that is measured of a job, from 0 to 1, or nil if nothing is.
func BusyShare(j *scheduler.JobInfo) *float64 {
	var busy, measured float64
	for resource, use := range j.Use {
		n := float64(j.Holds.Custom[resource])
		busy, measured = busy+n*use.Mean, measured+n
	}
	if measured == 0 {
		return nil
	}
	return new(busy / measured)
}

// Percent writes a share, or "" for nil.
func Percent(share *float64) string {
	if share == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", *share*100)
}

// idle returns the idle jobs that have wasted the most.
func (m *maker) idle() (all []IdleJob) {
	if m.Top == 0 {
		return nil
	}
	for _, j := range m.IdleJobs(scheduler.Query{Queue: m.Queue}) {
		if len(all) < m.Top && slices.ContainsFunc(slices.Collect(maps.Keys(j.Use)), m.wants) {
			all = append(all, IdleJob{m.job(&j.JobInfo), int64(j.IdleFor.Seconds()), j.WastedHours})
		}
	}
	return all
}

func (v *view) idle(r *Report) *table {
	t := newTable("idle "+r.set.Job, r.set.Queue, "user", "project", "holds", "idle for at least", "GPU-hours wasted")
	for _, j := range r.Idle {
		t.add(r.set.jobName(&j.Job), j.Queue, j.User, j.Project, v.pairs(j.Resources), age(&j.IdleSeconds), fmt.Sprintf("%.1f", j.WastedHours))
	}
	return t
}

// busyCell is empty where nothing is measured, since nothing is then known to be idle.
func (q *Queue) busyCell(resource string) string {
	if q.Measured[resource] == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f of %s", q.Busy[resource], q.Measured.cell(resource))
}

// addUse says how busy the job keeps what it holds.
func (x *explainer) addUse() {
	var lines []Line
	for _, resource := range slices.Sorted(maps.Keys(x.Use)) {
		use := x.Use[resource]
		lines = append(lines, plain("%s of its %d %s lately; the busiest peaked at %s", Percent(&use.Mean), x.Holds.Custom[resource], resource, Percent(&use.Peak)))
	}
	if idleFor, hours := Idleness(&x.JobInfo, x.now); x.Stall == scheduler.StallIdle && hours > 0 {
		lines = append(lines, plain("No work for at least %s, which is %.1f GPU-hours", Age(idleFor), hours))
	}
	x.add("Busy", lines...)
}

// addIdleHolders names the idle jobs of a query that hold the most of a resource, unless a fact has named them.
func (x *explainer) addIdleHolders(query scheduler.Query, resource string) {
	query.Stalled, query.Reason, query.Resource = true, scheduler.StallIdle, resource
	var lines []Line
	for _, e := range pick.First(x.largestHolders(query, resource), maxNamed) {
		line := e.line("holds %d %s%s%s", e.Holds.Custom[resource], resource, when(e.Queue != "", " in "+e.Queue), stallNote(&e))
		isNamed := func(f Fact) bool { return slices.ContainsFunc(f.Lines, func(l Line) bool { return l.Ref == line.Ref }) }
		if len(e.Use) > 0 && IsGPU(resource) && !slices.ContainsFunc(x.facts, isNamed) {
			lines = append(lines, line)
		}
	}
	x.add("Idle", lines...)
}

// stallNote returns the note on a stall that follows a holder's name.
func stallNote(e *entry) string {
	if idleFor, _ := Idleness(&e.JobInfo, e.set.Scheduler.Now()); e.Stall == scheduler.StallIdle && idleFor > 0 {
		return " (idle for " + Age(idleFor) + ")"
	}
	return when(e.Stall != "", " (stalled: "+Spell(e.Stall)+")")
}
