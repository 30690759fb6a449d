package scheduler

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Query selects live jobs. A field that is empty selects any, so the zero Query
// selects all, by id.
type Query struct {
	Queue string // includes the queues below it

	// These select nothing without [WithAccounts].
	User, Priority, Project string
	Pool                    string // the job holds or asks for something there

	Classes []Class
	Node    string // the job holds something there
	Search  string // a part of the name or the id, in any case
	Waits   bool   // only the jobs that count in the oldest wait
	Stalled bool   // only the jobs with a Stall

	OrderBy Order
	Limit   int // the most to return; 0 for all
}

// An Order says which jobs come first. Equal jobs are in the order of their ids.
type Order string

// ByWait puts the longest wait first, and the jobs that do not wait last.
const ByWait Order = "wait"

const byHeld = "held:"

// ByHeld puts first the job that holds the most of "cpu", "memory", "disk" or a custom resource.
func ByHeld(resource string) Order { return Order(byHeld + resource) }

// Jobs returns the live jobs that a query selects, under their real names.
//
// It takes time for each job of the set, or of a small queue that it names. It reads a few
// thousand jobs at most under the lock, and then lets other calls in. So each job is as it
// was at one instant, but the jobs together need not add up to any one [Snapshot].
func (sc *Scheduler[S]) Jobs(query Query) []JobInfo { return sc.find(&jobSearch{Query: query}) }

// A jobSearch is a Query on its way through the jobs.
type jobSearch struct {
	Query
	ownQueue bool // without the queues below Query.Queue
	search   search
	resource string // to order by, if any

	found []foundJob
	last  *rank // once Limit jobs are found, that of the last of them
}

type foundJob struct {
	rank
	*JobInfo
}

// A rank is the place of a job in an Order. The lowest comes first.
type rank struct {
	n  int64
	id string
}

func (a rank) compare(b rank) int {
	if a.n != b.n {
		return cmp.Compare(a.n, b.n)
	}
	return strings.Compare(a.id, b.id)
}

// smallQueue is the most jobs that a queue has whose own list is read, all at once.
const smallQueue = 2000

func (sc *Scheduler[S]) find(f *jobSearch) []JobInfo {
	f.search = newSearch(f.Search)
	f.User, f.Priority, f.Project, f.Pool = core.Clean(f.User), core.Clean(f.Priority), core.Clean(f.Project), core.Clean(f.Pool)
	if resource, ok := strings.CutPrefix(string(f.OrderBy), byHeld); ok {
		f.resource = core.Clean(resource)
	}
	for turn, more := 0, true; more; turn++ {
		more = false
		sc.do(func(s *state) { more = f.takeTurn(s, turn) })
		if f.Limit > 0 && len(f.found)/2 >= f.Limit {
			f.sort()
			f.last = new(f.found[f.Limit-1].rank)
		}
		runtime.Gosched() // so that a call that waits for the lock gets it
	}
	f.sort()
	jobs := make([]JobInfo, len(f.found))
	for i, j := range f.found {
		slices.Sort(j.Nodes)
		j.Nodes = slices.Compact(j.Nodes)
		jobs[i] = *j.JobInfo
	}
	return jobs
}

// takeTurn looks at some of the jobs, and reports whether there are more.
func (f *jobSearch) takeTurn(s *state, turn int) (more bool) {
	var q *queue
	if f.Queue != "" {
		q = s.queues[f.Queue]
		if q == nil {
			return false
		}
	}
	s.clock.calibrate()
	look := func(e *job) {
		if !e.live() || !f.selects(e, q) {
			return
		}
		if r := f.rank(e); f.last == nil || r.compare(*f.last) < 0 {
			f.found = append(f.found, foundJob{r, new(s.readJob(e))})
		}
	}
	if turn > 0 || q == nil || q.liveJobs() > smallQueue || len(q.children) > 0 && !f.ownQueue {
		return s.jobs.Visit(turn, look)
	}
	for e := q.jobs.First(); e != nil; e = e.Next() {
		look(e)
	}
	return false
}

var noExtras extras

func (f *jobSearch) selects(e *job, in *queue) bool {
	is := func(want, value string) bool { return want == "" || want == value }
	x := cmp.Or(e.extras, &noExtras)
	switch {
	case in != nil && in != e.queue && (f.ownQueue || !isAbove(in, e.queue)):
		return false
	case f.Waits && e.timeline.WaitingSince() == timeline.None, f.Stalled && x.stall == "":
		return false
	case len(f.Classes) > 0 && !slices.Contains(f.Classes, classNames[e.timeline.Class()]):
		return false
	case !is(f.User, x.user), !is(f.Priority, x.priority), !is(f.Project, x.project), f.Pool != "" && !e.isInPool(f.Pool):
		return false
	case !f.search.matches(e.id) && !f.search.matches(x.name):
		return false
	case f.Node == "":
		return true
	}
	for n := range e.nodes {
		if n.name == f.Node {
			return true
		}
	}
	return false
}

func (f *jobSearch) rank(e *job) rank {
	switch {
	case f.resource != "":
		return rank{-e.held(f.resource), e.id}
	case f.OrderBy != ByWait:
		return rank{0, e.id}
	case e.timeline.WaitingSince() == timeline.None:
		return rank{math.MaxInt64, e.id}
	}
	return rank{int64(e.timeline.WaitingSince()), e.id}
}

// sort orders what was found, and drops what is past the limit.
func (f *jobSearch) sort() {
	slices.SortFunc(f.found, func(a, b foundJob) int { return a.compare(b.rank) })
	f.found = first(f.found, f.Limit)
}

// first returns the first n of some values, or all unless n is above 0.
func first[T any](values []T, n int) []T {
	if n <= 0 || n > len(values) {
		return values
	}
	return values[:n]
}

// A search is a part of a name, in lower case.
type search string

func newSearch(part string) search { return search(strings.ToLower(part)) }

func (s search) matches(name string) bool {
	return s == "" || strings.Contains(strings.ToLower(name), string(s))
}
