package scheduler

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Query selects live jobs. An empty field matches every job, so the zero Query selects all
// jobs, ordered by id.
type Query struct {
	Queue string // includes the queues below it

	// These select nothing without [WithAccounts].
	User, Priority, Project string

	// Pool selects the jobs that hold or ask for something there. Without [WithAccounts],
	// only a job's nodes tell its pools.
	Pool string

	// NoQueue and NoPool select the jobs without a queue, or with something in no pool.
	NoQueue, NoPool bool

	IDs      []string // each is looked up, in constant time
	Name     string   // the whole name
	Search   string   // a part of the name or the id, in any case
	Classes  []Class
	State    string // as it is exported
	Reason   string // why the job waits or is held, or its Stall; "unspecified" for neither
	Node     string // the job holds something there
	Resource string // the job holds or asks for some of "cpu", "memory", "disk" or a custom resource
	Waits    bool   // only the jobs that count in the oldest wait
	Stalled  bool   // only the jobs with a Stall

	Measured    bool // only the jobs with a measurement of their use
	NotMeasured bool // only the jobs without a measurement
	NotIdle     bool // leaves out the jobs that have the stall [StallIdle] from their measurements

	OrderBy Order
	Offset  int // how many jobs to skip
	Limit   int // the most to return; 0 for all
}

// An Order says which jobs come first. Equal jobs are in the order of their ids.
type Order string

// ByWait puts the longest wait first, and the jobs that do not wait last.
const ByWait Order = "wait"

const byHeld = "held:"

// ByHeld puts first the job that holds the most of "cpu", "memory", "disk" or a custom resource.
func ByHeld(resource string) Order { return Order(byHeld + resource) }

// Jobs returns the live jobs that a query selects. Their queues, users and resources have
// their real names, even past the series limit.
//
// Its time grows with the number of jobs in the set, or in the query's queue if that queue is
// small. It releases the lock after every few thousand jobs at most. So each job is as it was
// at one instant, but the jobs together need not add up to any one [Snapshot].
func (sc *Scheduler[S]) Jobs(query Query) []JobInfo { return sc.find(&jobSearch{Query: query}) }

// Page is [Scheduler.Jobs], and also returns the total of all jobs that the query selects,
// regardless of Offset and Limit. It gets both in one pass.
func (sc *Scheduler[S]) Page(query Query) ([]JobInfo, Total) {
	total := newTotaler(0)
	jobs := sc.find(&jobSearch{Query: query, total: total})
	return jobs, append(total.totals(), Total{})[0]
}

// A jobSearch is the state of a running Query. A search takes the lock in turns, and looks at
// some of the jobs in each turn.
type jobSearch struct {
	Query
	ownQueue bool // without the queues below Query.Queue
	search   search
	resource string // to order by, if any

	// Whether selecting a job, and whether ranking or summing it, needs more than its state
	// and times.
	filtersContents, readsContents bool

	total *totaler // nil unless the jobs are also to be summed up

	listed []*job // if the set has a list of the wanted jobs, the jobs that are left for later turns
	batch  []*job // the jobs of the present turn
	sink   int64  // keeps the compiler from optimizing prefetch away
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

// A queue with up to smallQueue jobs is searched through its own list, in one turn.
const smallQueue = 2000

func (sc *Scheduler[S]) find(f *jobSearch) []JobInfo {
	if f.Offset > 0 { // rank all jobs first, so that only those on the page have to be read
		var ranks []rank
		sc.scan(f, func(_ *state, e *job) { ranks = append(ranks, f.rank(e)) }, func() { ranks = slices.Grow(ranks, smallQueue) })
		if len(ranks) <= f.Offset {
			return []JobInfo{}
		}
		ranks = ranks[partition(ranks, f.Offset):]
		if f.Limit > 0 && f.Limit < len(ranks) {
			ranks = ranks[:partition(ranks, f.Limit)]
		}
		f.IDs, f.total = make([]string, len(ranks)), nil
		for i, r := range ranks {
			f.IDs[i] = r.id
		}
	}
	found := sc.firstJobs(f)
	jobs := make([]JobInfo, len(found))
	for i, j := range found {
		slices.Sort(j.Nodes)
		j.Nodes = slices.Compact(j.Nodes)
		jobs[i] = *j.JobInfo
	}
	return jobs
}

// firstJobs returns, in order, the jobs up to the limit.
func (sc *Scheduler[S]) firstJobs(f *jobSearch) (found []foundJob) {
	var last *rank // the rank of the last job within the limit, once the limit is reached
	keepFirst := func() {
		slices.SortFunc(found, func(a, b foundJob) int { return a.compare(b.rank) })
		found = first(found, f.Limit)
	}
	sc.scan(f, func(s *state, e *job) {
		if r := f.rank(e); last == nil || r.compare(*last) < 0 {
			found = append(found, foundJob{r, new(s.readJob(e))})
		}
	}, func() {
		if f.Limit > 0 && len(found)/2 >= f.Limit {
			keepFirst()
			last = new(found[f.Limit-1].rank)
		}
	})
	keepFirst()
	return found
}

// partition moves the n lowest of more than n ranks to the front, in linear time, and returns n.
func partition(ranks []rank, n int) int {
	for rest, index := ranks, n; ; {
		less, last := 0, len(rest)-1
		rest[last/2], rest[last] = rest[last], rest[last/2]
		for i := range last {
			if rest[i].compare(rest[last]) < 0 {
				rest[i], rest[less] = rest[less], rest[i]
				less++
			}
		}
		switch rest[less], rest[last] = rest[last], rest[less]; {
		case index == less:
			return n
		case index < less:
			rest = rest[:less]
		default:
			rest, index = rest[less+1:], index-less-1
		}
	}
}

// scan calls visit under the lock for each job that f selects. It takes the lock in
// turns, and calls afterTurn without the lock after each.
func (sc *Scheduler[S]) scan(f *jobSearch, visit func(*state, *job), afterTurn func()) {
	f.search = newSearch(f.Search)
	for _, name := range []*string{&f.User, &f.Priority, &f.Project, &f.Pool, &f.Reason, &f.Resource} {
		*name = core.Clean(*name)
	}
	if resource, ok := strings.CutPrefix(string(f.OrderBy), byHeld); ok {
		f.resource = core.Clean(resource)
	}
	f.filtersContents = f.Stalled || f.Measured || f.NotMeasured || f.NotIdle || f.NoPool || f.User+f.Priority+f.Project+f.Pool+f.Name+f.Search+f.Reason+f.Node+f.Resource != ""
	f.readsContents = f.total != nil || f.resource != ""
	f.IDs = slices.Compact(slices.Sorted(slices.Values(f.IDs)))
	for turn, more := 0, true; more; turn++ {
		more = false
		sc.do(func(s *state) { more = f.takeTurn(s, turn, visit) })
		afterTurn()
		runtime.Gosched() // so that a call that waits for the lock gets it
	}
}

// idsPerTurn is how many ids are looked up under the lock at once.
const idsPerTurn = 256

// takeTurn looks at some of the jobs, and reports whether there are more.
func (f *jobSearch) takeTurn(s *state, turn int, visit func(*state, *job)) (more bool) {
	var q *queue
	if f.Queue != "" {
		q = s.queues[f.Queue]
		if q == nil {
			return false
		}
	}
	if now := s.clock.calibrate(); turn == 0 {
		s.expireUse(now)
	}
	look := func(e *job) {
		if e != nil && f.selectsClass(e) && f.selects(s, e, q) {
			f.total.add(s, e)
			visit(s, e)
		}
	}
	if ids := f.IDs[min(turn*idsPerTurn, len(f.IDs)):]; len(ids) > 0 {
		for _, id := range first(ids, idsPerTurn) {
			e, _ := s.jobs.Find(id)
			look(e)
		}
		return len(ids) > idsPerTurn
	}
	if turn > 0 || q == nil || q.liveJobs() > smallQueue || len(q.children) > 0 && !f.ownQueue {
		more = f.fillBatch(s, turn)
		f.prefetch()
		for _, e := range f.batch {
			look(e)
		}
		return more
	}
	for e := q.jobs.First(); e != nil; e = e.Next() {
		look(e)
	}
	return false
}

// fillBatch takes the jobs of one turn, and reports whether there are more.
func (f *jobSearch) fillBatch(s *state, turn int) (more bool) {
	switch { // the lists are copied, since they are reordered between turns
	case !f.Stalled && !f.Measured && !f.Waits:
		f.batch = f.batch[:0]
		return s.jobs.Visit(turn, func(e *job) { f.batch = append(f.batch, e) })
	case turn > 0:
	case f.Stalled:
		f.listed = slices.Clone(s.stalled)
	case f.Measured:
		f.listed = slices.Clone(s.measured)
	default:
		var heaps [][]*job
		for _, q := range s.queues {
			heaps = append(heaps, q.byAge.jobs)
		}
		f.listed = slices.Concat(heaps...)
	}
	f.batch = first(f.listed, listedPerTurn)
	f.listed = f.listed[len(f.batch):]
	return len(f.listed) > 0
}

// listedPerTurn is how many jobs of jobSearch.listed are looked at under the lock at once.
const listedPerTurn = 500

// prefetch drops the jobs of unwanted classes from the batch, and loads the rest into the
// processor's cache. A scan mostly waits for memory. In these short loops the loads of many
// jobs overlap, which saves a third to a half of the time of a scan of 150,000 jobs.
func (f *jobSearch) prefetch() {
	var sum int
	for _, e := range f.batch {
		sum += len(e.id) + int(e.timeline.Class()) + int(e.state)
	}
	f.batch = slices.DeleteFunc(f.batch, func(e *job) bool { return !f.selectsClass(e) })
	for i := 0; i < len(f.batch) && (f.readsContents || f.filtersContents); i++ {
		if x := f.batch[i].extras; x != nil {
			sum += len(x.name) + len(x.priority) + len(x.stall) + len(x.placements) + int(x.position)
			if x.use != nil {
				sum += len(x.use.measurements)
			}
		}
	}
	for i := 0; i < len(f.batch) && (f.readsContents || f.search != ""); i++ {
		if e := f.batch[i]; f.search == "" {
			sum += int(e.resources.Of("disk"))
		} else if e.extras != nil && e.id != "" && e.extras.name != "" {
			sum += int(e.id[0]) + int(e.extras.name[0])
		}
	}
	f.sink += int64(sum)
}

// noExtras stands in for the extras of a job that has none. It is never changed.
var noExtras extras

// selectsClass is the part of the selection that a job's timeline decides.
func (f *jobSearch) selectsClass(e *job) bool {
	class := e.timeline.Class()
	return class.Live() && (!f.Waits || e.timeline.WaitingSince() != timeline.None) && (!f.Stalled || class.Holds()) &&
		(len(f.Classes) == 0 || slices.Contains(f.Classes, classNames[class]))
}

func (f *jobSearch) selects(s *state, e *job, in *queue) bool {
	is := func(want, value string) bool { return want == "" || want == value }
	x := cmp.Or(e.extras, &noExtras)
	switch {
	case in != nil && in != e.queue && (f.ownQueue || !isAbove(in, e.queue)), f.NoQueue && e.queue.name != "":
		return false
	case !is(f.State, s.names[e.state]):
		return false
	case !f.filtersContents:
		return true
	case f.Stalled && x.stall == "", f.Measured && x.use == nil, f.NotMeasured && x.use != nil, f.NotIdle && x.use != nil && x.use.isStall:
		return false
	case f.Reason != "" && f.Reason != x.stall && f.Reason != cmp.Or(e.reasonName(), x.holdReason, x.stall, enum.Unspecified):
		return false
	case !is(f.User, x.user), !is(f.Priority, x.priority), !is(f.Project, x.project), !is(f.Name, x.name):
		return false
	case f.Resource != "" && e.held(f.Resource) == 0 && e.amount().Of(f.Resource) == 0 && e.pending.Of(f.Resource) == 0:
		return false
	case !f.search.matches(e.id) && !f.search.matches(x.name):
		return false
	case f.Node == "" && f.Pool == "" && !f.NoPool:
		return true
	}
	for node, pool := range e.places {
		if is(f.Node, node) && is(f.Pool, pool) && (!f.NoPool || pool == "") {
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

// first returns up to n values, or all values if n is not above 0.
func first[T any](values []T, n int) []T {
	if n <= 0 || n > len(values) {
		return values
	}
	return values[:n]
}

// A search is a substring to look for, in lower case.
type search string

func newSearch(part string) search { return search(strings.ToLower(part)) }

func (s search) matches(name string) bool {
	return s == "" || strings.Contains(strings.ToLower(name), string(s))
}
