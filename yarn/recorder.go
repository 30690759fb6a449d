package yarn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	// lostAfter is how long a live application may go unlisted, as it does behind a
	// Router that cannot reach its sub-cluster.
	lostAfter = 15 * time.Minute

	// How long an unlisted application is remembered, in case it is listed again.
	rememberEnded, rememberLost = 2 * lookBack, 24 * time.Hour
)

// A Recorder keeps a [scheduler] set up to date from the readings of one cluster.
type Recorder struct {
	jobs   *scheduler.Scheduler[string]
	opened time.Time

	mu sync.Mutex // guards the fields below

	// The latest that were read, and what follows from them.
	queues  tree
	sizes   sumsBy
	limits  limits
	unsized bool
	notes   []string

	unquoted    map[string]bool // the applications' queues, until the scheduler's have been read
	hasLive     bool            // the live applications have been read
	known       map[string]*history
	hasComplete bool   // a complete reading has been recorded
	forgotten   number // the latest ending of an application that is no longer known

	standIns map[string]bool // the ids of the jobs that stand for unlisted applications
}

// New opens a [scheduler] set on reg, with accounts, run outcomes and the attributes
// scheduler="yarn" and subcluster. What was placed or ended before the call is not
// counted, so a restart counts nothing twice.
func New(reg *instrument.Registry, subCluster string, options ...scheduler.Option) (*Recorder, error) {
	reg = reg.With(attribute.String("scheduler", "yarn"), attribute.String("subcluster", subCluster))
	defaults := []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithTransientQueues()}
	jobs, err := scheduler.New(reg, states, append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("yarn: %w", err)
	}
	return &Recorder{jobs: jobs, opened: time.Now(), unquoted: map[string]bool{}, known: map[string]*history{}}, nil
}

// Scheduler returns the set, for its snapshot and its oldest jobs. A job's id is its application's.
func (r *Recorder) Scheduler() *scheduler.Scheduler[string] {
	if r == nil {
		return nil
	}
	return r.jobs
}

// Close ends the set.
func (r *Recorder) Close() { r.Scheduler().Close() }

// Record takes the next reading. What that lacks because of an error stays as it was,
// and what was never read is not exported.
// A live application ends as "lost" once complete readings have lacked it for 15 minutes,
// or as soon as its server has restarted without recovery.
func (r *Recorder) Record(reading Reading) {
	if r.Scheduler() == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if reading.nodes != nil {
		r.recordNodes(reading.nodes)
	}
	if reading.lacksLive && !r.hasLive {
		return // busy queues would seem to hold nothing
	}
	r.hasLive = r.hasLive || reading.complete || len(reading.applications) > 0
	if reading.queues != nil {
		r.recordQueues(reading.queues)
	} else if reading.nodes != nil && r.queues != nil {
		r.recordQueues(r.queues)
	}
	now := cmp.Or(reading.Time(), time.Now())
	members := r.arrange(&reading)
	for _, m := range members {
		m.history.follow(m, now)
		if m.isNew && m.history.untimed {
			r.backdate(m, now)
		}
		r.report(m)
		if r.queues == nil && !r.unquoted[m.path] {
			r.unquoted[m.path] = true
			r.jobs.SetQueueQuota(m.path, scheduler.Quota{GuaranteedUnknown: true})
		}
	}
	if reading.complete {
		r.forgetMissing(&reading, now)
		r.recordUnlisted(&reading, members, now)
		r.hasComplete = true
	}
	r.notes = r.notesOn(members)
}

func (r *Recorder) recordNodes(nodes []*node) {
	r.sizes = sizes(nodes)
	r.jobs.SyncNodes(func(yield func(string, scheduler.Node) bool) {
		for _, n := range nodes {
			if n.isPresent() && !yield(n.ID, n.read()) {
				return
			}
		}
	})
}

// recordQueues gives accounts the quotas of leaves only, since a parent's is in those.
func (r *Recorder) recordQueues(now tree) {
	for path := range r.unquoted {
		r.jobs.SetQueueQuota(path, scheduler.Quota{})
	}
	clear(r.unquoted)
	for path, q := range r.queues {
		for partition := range q.quotas {
			if next := now[path]; next == nil || !next.isLeaf || next.quotas[partition] == nil {
				r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, scheduler.Quota{})
			}
		}
		if now[path] == nil { // it then expires
			r.jobs.SetQueueQuota(path, scheduler.Quota{})
			r.jobs.SetQueueParent(path, "")
		}
	}
	r.queues = now
	r.limits, r.unsized = now.limits(r.sizes)
	ofRoot := r.limits.total(root)
	for path, q := range now {
		quota := r.limits.total(path).quota(ofRoot)
		quota.FairShare, quota.Parent, quota.GuaranteedUnknown = q.share.resources(), !q.isLeaf, r.unsized
		quota.SharesOnlyMemory = q.sharesOnlyMemory
		r.jobs.SetQueueQuota(path, quota)
		r.jobs.SetQueueParent(path, q.parent)
		for partition, b := range r.limits[path] {
			if q.isLeaf {
				quota = b.quota(ofRoot)
				quota.NoPool, quota.GuaranteedUnknown = partition == "", r.unsized
				r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, quota)
			}
		}
	}
}

// arrange returns the reading's applications in the order of their ids, but for those
// that were counted and forgotten.
func (r *Recorder) arrange(reading *Reading) (all []*member) {
	paths, live := r.queues.paths(), map[string][]*member{}
	for _, id := range slices.Sorted(maps.Keys(reading.applications)) {
		a := reading.applications[id]
		m := &member{application: a, history: r.known[id], path: cmp.Or(paths[a.Queue], a.Queue), use: a.use()}
		if m.isNew = m.history == nil; m.isNew {
			if a.hasEnded() && 0 < a.Finished && a.Finished <= r.forgotten {
				continue
			}
			m.history = &history{}
			r.known[id] = m.history
		}
		m.history.add(m, reading)
		if all = append(all, m); !a.hasEnded() {
			live[m.path] = append(live[m.path], m)
		}
	}
	for path, members := range live {
		if q := r.queues[path]; q != nil {
			q.apportion(members)
		}
	}
	load := newLoad(r.queues, r.limits, live)
	for _, members := range live {
		for _, m := range members {
			m.reason = load.reason(m)
		}
	}
	return all
}

// backdate gives a member that is first seen without times what the set needs to tell whether
// it is history. Of a hidden one, only its presence in the first reading says so.
func (r *Recorder) backdate(m *member, now time.Time) {
	h, start := m.history, cmp.Or(m.history.submitted, now)
	if m.isHidden() && !r.hasComplete {
		start = slices.MinFunc([]time.Time{r.opened, now}, time.Time.Compare).Add(-time.Minute)
		if h.ended {
			h.endedAt = start
		}
	}
	if h.placed {
		h.placedAt = start
	}
	h.runIsOver = !h.endedAt.IsZero() && h.endedAt.Before(r.opened)
}

// report tells the set of a member. It counts no wait and no run time of an untimed one, and
// no ending of one that was counted as lost: JobRecovered counts neither a wait nor an ending,
// and JobRemoved leaves the length of a run open.
func (r *Recorder) report(m *member) {
	h, job := m.history, m.job()
	if h.isLost { // it has returned, and its sums begin anew
		r.jobs.JobSubmitted(m.ID, scheduler.Job[string]{Queue: m.path, State: pending})
		h.isLost = false
	}
	if h.untimed && h.ended {
		if last := job; h.placed && !h.runIsOver {
			last.State, h.runIsOver = running, true
			r.jobs.JobRecovered(m.ID, last)
			r.jobs.JobRemoved(m.ID)
		}
		job.Placed = time.Time{}
	}
	if h.untimed && !h.ended || h.whenLost != nil {
		r.jobs.JobRecovered(m.ID, job)
	} else {
		r.jobs.JobObserved(m.ID, job)
	}
}

func (r *Recorder) forgetMissing(reading *Reading, now time.Time) {
	for id, h := range r.known {
		if reading.applications[id] != nil {
			continue
		}
		if h.missedAt.IsZero() || h.missedAt.After(now) {
			h.missedAt = now
		}
		switch missing := now.Sub(h.missedAt); {
		case !h.ended && (missing >= lostAfter || reading.server.hasForgotten(h.startedOn)):
			if h.whenLost == nil {
				r.jobs.JobForgotten(id, lost)
			} else {
				r.jobs.JobRemoved(id)
			}
			h.lose(now)
		case h.ended && missing >= rememberEnded && (!h.isLost || missing >= rememberLost):
			r.jobs.JobForgotten(id, lost)
			r.forgotten = max(r.forgotten, h.finished)
			delete(r.known, id)
		}
	}
}
