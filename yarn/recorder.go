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

// A Recorder keeps a [scheduler] set up to date from the readings of one cluster.
type Recorder struct {
	jobs *scheduler.Scheduler[string]

	mu     sync.Mutex // guards the fields below
	queues tree       // the latest that were read
	known  map[string]*history
}

// A history is what earlier readings have shown of an application. A ResourceManager
// that has just restarted shows less, until the nodes have told it of their containers.
type history struct {
	placed   bool
	placedAt time.Time // zero if the server does not say
	pool     string
	consumed map[string]float64 // the most of each
	ended    bool
	missed   bool // by the last complete reading
}

// New opens a [scheduler] set on reg, with accounts, run outcomes and the attributes
// scheduler="yarn" and subcluster. What was placed or ended before the call is not
// counted, so a restart counts nothing twice.
func New(reg *instrument.Registry, subCluster string, options ...scheduler.Option) (*Recorder, error) {
	reg = reg.With(attribute.String("scheduler", "yarn"), attribute.String("subcluster", subCluster))
	defaults := []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithIdleQueueExpiry(10 * time.Minute)}
	jobs, err := scheduler.New(reg, states, append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("yarn: %w", err)
	}
	return &Recorder{jobs: jobs, known: map[string]*history{}}, nil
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

// Record takes the next reading. What that lacks because of an error stays as it was.
// A live application that two complete readings in a row lack ends as "lost".
func (r *Recorder) Record(reading Reading) {
	if r.Scheduler() == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if reading.queues != nil {
		r.recordQueues(reading.queues)
	}
	if reading.nodes != nil {
		r.jobs.SyncNodes(func(yield func(string, scheduler.Node) bool) {
			for i := range reading.nodes {
				if n := &reading.nodes[i]; n.isPresent() && !yield(n.ID, n.read()) {
					return
				}
			}
		})
	}
	for _, a := range r.queues.arrange(reading.applications) {
		r.jobs.JobObserved(a.ID, r.job(a))
	}
	if reading.complete {
		r.forgetMissing(reading.applications)
	}
}

func (r *Recorder) recordQueues(now tree) {
	for path, q := range r.queues {
		for partition := range q.partitions {
			if _, stays := now.partitionsOf(path)[partition]; !stays {
				r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, scheduler.Quota{})
			}
		}
		if now[path] == nil { // it then expires
			r.jobs.SetQueueQuota(path, scheduler.Quota{})
			r.jobs.SetQueueParent(path, "")
		}
	}
	r.queues = now
	ofRoot := now[root].total()
	for path, q := range now {
		quota := q.total().quota(ofRoot)
		quota.FairShare, quota.Parent = q.share.resources(), !q.isLeaf
		r.jobs.SetQueueQuota(path, quota)
		r.jobs.SetQueueParent(path, q.parent)
		for partition, b := range now.partitionsOf(path) {
			r.jobs.SetAccountQuota(scheduler.Account{Queue: path, Pool: partition}, b.quota(ofRoot))
		}
	}
}

// partitionsOf returns none for a parent, whose quota is in those of its leaves.
func (t tree) partitionsOf(path string) map[string]bounds {
	if q := t[path]; q != nil && q.isLeaf {
		return q.partitions
	}
	return nil
}

func (r *Recorder) job(a *member) scheduler.Job[string] {
	h := r.known[a.ID]
	isNew := h == nil
	if isNew {
		h = &history{pool: a.Label, consumed: map[string]float64{}}
		r.known[a.ID] = h
	}
	h.add(a)
	if isNew && h.placed { // without a time, it would seem to have waited until now
		h.placedAt = cmp.Or(h.placedAt, a.Submitted.time())
	}
	job := scheduler.Job[string]{
		Queue: a.path, User: a.User, Priority: a.Priority, Pool: h.pool,
		Submitted: a.Submitted.time(), Placed: h.placedAt, Consumed: inSeconds(h.consumed),
	}
	switch {
	case a.hasEnded():
		job.State, job.Ended = a.ending(), a.Finished.time()
	case h.placed:
		job.State, job.Placements, job.Pending = running, a.placements(), a.asksFor().resources()
	default:
		job.State, job.Reason, job.Resources = pending, a.reason, a.asksFor().resources()
	}
	return job
}

func (h *history) add(a *member) {
	at, placed := a.placement()
	h.placed, h.placedAt = h.placed || placed, cmp.Or(h.placedAt, at)
	h.ended, h.missed = a.hasEnded(), false
	for resource, seconds := range a.consumed() {
		h.consumed[resource] = max(h.consumed[resource], seconds)
	}
	size := func(p partitionUse) int64 { return p.Used[memoryMB] + p.Pending[memoryMB] }
	if largest := slices.MaxFunc(a.use, func(p, q partitionUse) int { return cmp.Compare(size(p), size(q)) }); size(largest) > 0 {
		h.pool = largest.Name
	}
}

func (r *Recorder) forgetMissing(listed map[string]*application) {
	maps.DeleteFunc(r.known, func(id string, h *history) bool {
		if listed[id] != nil {
			return false
		}
		if !h.ended && !h.missed {
			h.missed = true
			return false
		}
		r.jobs.JobForgotten(id, lost)
		return true
	})
}
