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

	// The latest queues and partition sizes, and what is derived from them.
	queues     tree
	sizes      sumsBy
	limits     limits
	needsSizes bool
	notes      []string

	quotaUnknown   map[string]bool // the queues that applications name, until /scheduler has been read
	hasLive        bool            // the live applications have been read
	known          map[string]*history
	hasComplete    bool   // a complete reading has been recorded
	forgottenUntil number // the latest end time of an application that was dropped from known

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
	return &Recorder{jobs: jobs, opened: time.Now(), quotaUnknown: map[string]bool{}, known: map[string]*history{}}, nil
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

// Record records the next reading. A part that the reading lacks because of an error keeps its last figures,
// and a part that was never read is not exported. A live application ends as "lost" once complete readings
// have lacked it for 15 minutes, or as soon as its server has restarted without recovery.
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
	members := r.members(&reading)
	for _, m := range members {
		m.history.updateUse(m, now)
		if m.isNew && m.history.untimed {
			r.backdate(m, now)
		}
		r.report(m)
		if r.queues == nil && !r.quotaUnknown[m.path] {
			r.quotaUnknown[m.path] = true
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
	r.sizes = partitionSizes(nodes)
	r.jobs.SyncNodes(func(yield func(string, scheduler.Node) bool) {
		for _, n := range nodes {
			if n.isPresent() && !yield(n.ID, n.read()) {
				return
			}
		}
	})
}

// recordQueues replaces the queues and their quotas. Only leaves get account quotas, since a parent's quota
// would count its leaves' again.
func (r *Recorder) recordQueues(queues tree) {
	for path := range r.quotaUnknown {
		r.jobs.SetQueueQuota(path, scheduler.Quota{})
	}
	clear(r.quotaUnknown)
	for path, q := range r.queues {
		for partition := range q.quotas {
			if next := queues[path]; next == nil || !next.isLeaf || next.quotas[partition] == nil {
				r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, scheduler.Quota{})
			}
		}
		if queues[path] == nil { // without a quota and a parent, the set lets the queue expire
			r.jobs.SetQueueQuota(path, scheduler.Quota{})
			r.jobs.SetQueueParent(path, "")
		}
	}
	r.queues = queues
	r.limits, r.needsSizes = queues.limits(r.sizes)
	ofRoot := r.limits.total(root)
	for path, q := range queues {
		quota := r.limits.total(path).quota(ofRoot)
		quota.FairShare, quota.Parent, quota.GuaranteedUnknown = q.share.resources(), !q.isLeaf, r.needsSizes
		quota.SharesOnlyMemory = q.sharesOnlyMemory
		r.jobs.SetQueueQuota(path, quota)
		r.jobs.SetQueueParent(path, q.parent)
		for partition, b := range r.limits[path] {
			if q.isLeaf {
				quota = b.quota(ofRoot)
				quota.NoPool, quota.GuaranteedUnknown = partition == "", r.needsSizes
				r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, quota)
			}
		}
	}
}

// members updates the histories, and returns the reading's applications sorted by id. It skips the
// applications that were counted and then dropped from known.
func (r *Recorder) members(reading *Reading) (all []*member) {
	paths, live := r.queues.paths(), map[string][]*member{}
	for _, id := range slices.Sorted(maps.Keys(reading.applications)) {
		a := reading.applications[id]
		m := &member{application: a, history: r.known[id], path: cmp.Or(paths[a.Queue], a.Queue), use: a.use()}
		if m.isNew = m.history == nil; m.isNew {
			if a.hasEnded() && 0 < a.Finished && a.Finished <= r.forgottenUntil {
				continue
			}
			m.history = &history{}
			r.known[id] = m.history
		}
		m.history.update(m, reading)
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

// backdate invents times for an untimed member that is seen for the first time, so that the set can tell
// whether it predates the Recorder. A hidden application is taken to predate it if it is in the first complete
// reading.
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

// report passes a member to the set. An untimed member must add no wait and no run time, and a member that was
// counted as lost must add no second ending. So they go through JobRecovered, which counts neither a wait nor
// an ending, and JobRemoved, which counts no run time.
func (r *Recorder) report(m *member) {
	h, job := m.history, m.job()
	if h.isLost { // listed again: start a new job, whose sums begin at 0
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
			h.markLost(now)
		case h.ended && missing >= rememberEnded && (!h.isLost || missing >= rememberLost):
			r.jobs.JobForgotten(id, lost)
			r.forgottenUntil = max(r.forgottenUntil, h.finished)
			delete(r.known, id)
		}
	}
}
