package scheduler_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// An oracle is the truth about a cluster. It keeps every phase of every job, and
// works each figure out from the start. It goes by when things happened, and not
// by the times that the reports give.
type oracle struct {
	accounts, runOutcomes, waitByQueue bool

	attempts      []*attempt
	nodes         map[string]scheduler.Node
	parents       map[string]string
	quotas        map[string]scheduler.Quota
	accountQuotas map[scheduler.Account]scheduler.Quota
	passes        int
}

// An attempt is the whole history of a job.
type attempt struct {
	id     string
	phases []phase
	left   time.Time // when the host took it out, unless it has returned
	rate   int64     // the GPUs of its host's own sum during a run; 0 without such a sum
	perRun bool      // that sum begins again with each run
	pieces []*piece
	teller
}

// A piece is a part that comes and goes, with one span for each phase and size.
type piece struct {
	id      string
	spans   []span
	outcome phase // the queue and the state that it is booked under; zero while it lasts
}

type span struct {
	scheduler.Placement
	of          phase
	from, until time.Time // until is zero while it lasts
}

func (p *piece) last() *span { return &p.spans[len(p.spans)-1] }
func (p *piece) lasts() bool { return p.outcome.State == "" }

func (a *attempt) livePieces() []*piece {
	return slices.DeleteFunc(slices.Clone(a.pieces), func(p *piece) bool { return !p.lasts() })
}

// holdings returns all that a live job holds, and where.
func (a *attempt) holdings() (all []scheduler.Placement) {
	if a.last().holds() {
		all = slices.Clone(a.last().parts())
	}
	for _, p := range a.livePieces() {
		all = append(all, p.last().Placement)
	}
	return all
}

// A phase is a job as the host would report it, from a time on.
type phase struct {
	job
	at        time.Time
	recovered bool // it was reported by a call that counts only consumption
}

func (p phase) is(states ...string) bool { return slices.Contains(states, p.State) }
func (p phase) waiting() bool            { return p.is("queued", "gated") }
func (p phase) waits() bool              { return p.waiting() || p.is("admitted") }
func (p phase) holds() bool              { return p.is("admitted", "running", "stopping") }
func (p phase) ended() bool              { return p.is("done", "failed") }
func (p phase) reason() string           { return cmp.Or(p.Reason, "unspecified") }

// parts returns where the job's resources are.
func (p phase) parts() []scheduler.Placement {
	hasResources := !reflect.DeepEqual(sum(p.Resources, instrument.Resources{}), instrument.Resources{})
	if len(p.Placements) > 0 && (p.holds() || !p.ended() && !hasResources) {
		return p.Placements
	}
	return []scheduler.Placement{{Node: p.Node, Pool: p.Pool, Resources: p.Resources}}
}

func (a *attempt) last() phase { return a.phases[len(a.phases)-1] }
func (a *attempt) live() bool  { return a.left.IsZero() && !a.last().ended() }

func (a *attempt) seconds(i int) float64 {
	if i+1 < len(a.phases) {
		return a.phases[i+1].at.Sub(a.phases[i].at).Seconds()
	}
	return cmp.Or(a.left, time.Now()).Sub(a.phases[i].at).Seconds()
}

func (a *attempt) running(i int) bool {
	return i >= 0 && (a.phases[i].is("running") || a.phases[i].is("stopping") && a.running(i-1))
}

func (a *attempt) isPlacement(i int) bool { return a.running(i) && !a.running(i-1) }

// placed returns the time of the latest placement up to phase i.
func (a *attempt) placed(i int) time.Time {
	for ; i >= 0; i-- {
		if a.isPlacement(i) {
			return a.phases[i].at
		}
	}
	return time.Time{}
}

// keptSince reports whether the job has kept its resources from a phase in one of
// these states up to phase i.
func (a *attempt) keptSince(i int, states ...string) bool {
	return i >= 0 && a.phases[i].holds() && (a.phases[i].is(states...) || a.keptSince(i-1, states...))
}

// waitStart returns the start of the wait that phase i is in, or that it ends.
func (a *attempt) waitStart(i int) time.Time {
	if !slices.ContainsFunc(a.phases[:i], func(p phase) bool { return !p.waits() }) {
		return a.phases[0].at
	}
	if p, before := a.phases[i], a.phases[i-1]; !before.waits() || p.waiting() && !before.waiting() {
		return p.at
	}
	return a.waitStart(i - 1)
}

// consumers returns what the job consumes in each second of phase i, and where.
func (a *attempt) consumers(i int) []scheduler.Placement {
	switch p := a.phases[i]; {
	case a.rate > 0 && a.keptSince(i, "running"):
		return []scheduler.Placement{{Pool: p.Pool, Resources: gpus(a.rate)}}
	case a.rate == 0 && p.holds():
		return p.parts()
	}
	return nil
}

// wait returns the wait of a live job, and whether it has one.
func (a *attempt) wait() (scheduler.Wait, bool) {
	p := a.last()
	w := scheduler.Wait{ID: a.id, Queue: p.Queue, Reason: "unspecified", Pending: p.Pending}
	if p.waiting() {
		w.Pending = sum(p.Pending, total(p.parts()))
	}
	switch {
	case p.waits():
		w.Since, w.Reason = a.waitStart(len(a.phases)-1), p.reason()
	case !p.is("running") || p.Pending.MilliCPU == 0:
	case p.PendingSince.IsZero():
		w.Since = p.WaitingSince
	default:
		w.Since, w.Reason = p.PendingSince, p.reason()
	}
	return w, !w.Since.IsZero()
}

// A tally holds figures by series. It leaves out those that are 0.
type tally map[string]float64

// series names one by its metric and the pairs key=value that have a value.
func series(metric string, pairs ...string) string {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool { return strings.HasSuffix(pair, "=") })
	slices.Sort(pairs)
	return metric + " " + strings.Join(pairs, " ")
}

func (t tally) add(n float64, metric string, pairs ...string) {
	if n != 0 {
		t[series(metric, pairs...)] += n
	}
}

func (t tally) raise(n float64, metric string, pairs ...string) {
	t.add(max(0, n-t[series(metric, pairs...)]), metric, pairs...)
}

func (t tally) sample(d time.Duration, metric string, pairs ...string) {
	t.add(1, metric, pairs...)
	t.add(d.Seconds(), metric+".sum", pairs...)
}

// addResources adds r times a factor to the metrics of a pattern, such as "%s.pending".
func (t tally) addResources(r instrument.Resources, factor float64, pattern string, pairs ...string) {
	for _, k := range kinds {
		t.add(factor*k.of(r), fmt.Sprintf(pattern, k.metric), append(pairs, k.pair)...)
	}
}

var kinds = []struct {
	metric, pair string
	of           func(instrument.Resources) float64
}{
	{"cpu", "resource=", func(r instrument.Resources) float64 { return float64(r.MilliCPU) / 1000 }},
	{"memory", "resource=", func(r instrument.Resources) float64 { return float64(r.Memory) }},
	{"disk", "resource=", func(r instrument.Resources) float64 { return float64(r.Disk) }},
	{"resource", "resource=gpu", func(r instrument.Resources) float64 { return float64(r.Custom["gpu"]) }},
}

func sum(a, b instrument.Resources) instrument.Resources {
	r := instrument.Resources{MilliCPU: a.MilliCPU + b.MilliCPU, Memory: a.Memory + b.Memory, Disk: a.Disk + b.Disk}
	if n := a.Custom["gpu"] + b.Custom["gpu"]; n > 0 {
		r.Custom = gpus(n).Custom
	}
	return r
}

func total(parts []scheduler.Placement) (r instrument.Resources) {
	for _, part := range parts {
		r = sum(r, part.Resources)
	}
	return r
}

// figures returns all that must be exported and is not 0.
func (o *oracle) figures() tally {
	want := tally{}
	for _, a := range o.attempts {
		for i, p := range a.phases {
			o.addConsumption(want, a, i)
			if !p.recovered {
				o.addEvents(want, a, i)
			}
		}
		o.addPieces(want, a)
		if a.live() {
			o.addLevels(want, a)
		}
	}
	o.addQuotas(want)
	o.addPools(want)
	want.add(float64(o.passes), "attempt.duration", "result=idle")
	return want
}

// addWithAccount adds to a metric of the job's queue, and to that of its account.
func (o *oracle) addWithAccount(want tally, p phase, pool string, r instrument.Resources, factor float64, pattern string) {
	want.addResources(r, factor, pattern, "queue="+p.Queue)
	if o.accounts {
		want.addResources(r, factor, "account."+pattern, "queue="+p.Queue, "user="+p.User, "priority="+p.Priority, "project="+p.Project, "pool="+pool)
	}
}

func (o *oracle) countWithAccount(want tally, p phase, metric string) {
	want.add(1, metric, "queue="+p.Queue, "state="+p.State)
	if o.accounts {
		want.add(1, "account."+metric, "queue="+p.Queue, "state="+p.State, "user="+p.User, "priority="+p.Priority, "project="+p.Project)
	}
}

func (o *oracle) addConsumption(want tally, a *attempt, i int) {
	p := a.phases[i]
	for _, part := range a.consumers(i) {
		o.addWithAccount(want, p, part.Pool, part.Resources, a.seconds(i), "%s.consumed")
	}
	for k := i - 1; o.runOutcomes && !p.holds() && k >= 0 && a.phases[k].holds(); k-- {
		for _, part := range a.consumers(k) {
			want.addResources(part.Resources, a.seconds(k), "run.%s.consumed", "queue="+a.phases[i-1].Queue, "state="+p.State)
		}
	}
}

func (o *oracle) addPieces(want tally, a *attempt) {
	if a.rate > 0 {
		return // the host's sum has them
	}
	for _, p := range a.pieces {
		for _, s := range p.spans {
			seconds := cmp.Or(s.until, time.Now()).Sub(s.from).Seconds()
			o.addWithAccount(want, s.of, s.Pool, s.Resources, seconds, "%s.consumed")
			if o.runOutcomes && !p.lasts() {
				want.addResources(s.Resources, seconds, "run.%s.consumed", "queue="+p.outcome.Queue, "state="+p.outcome.State)
			}
		}
	}
}

// isRequeue reports whether the job has lost its resources with phase i, and goes on.
func (a *attempt) isRequeue(i int) bool {
	return !a.phases[i].holds() && !a.phases[i].ended() && a.keptSince(i-1, "admitted", "running")
}

func (o *oracle) addEvents(want tally, a *attempt, i int) {
	p := a.phases[i]
	queue := func(of phase) string {
		if o.waitByQueue {
			return "queue=" + of.Queue
		}
		return "queue="
	}
	if a.isPlacement(i) {
		priority := "priority="
		if o.waitByQueue && o.accounts {
			priority += p.Priority
		}
		want.sample(p.at.Sub(a.waitStart(i)), "job.wait.duration", queue(p), priority)
	}
	if p.Started.Equal(p.at) {
		want.sample(p.at.Sub(a.placed(i)), "job.start.duration", queue(p))
	}
	if a.running(i-1) && !p.holds() && (p.ended() || o.runOutcomes) {
		want.sample(p.at.Sub(a.placed(i)), "job.run.duration", queue(a.phases[i-1]), "state="+p.State)
	}
	if p.ended() {
		o.countWithAccount(want, p, "job.ended")
		want.add(1, "job.terminations", "queue="+p.Queue, "state="+p.State, "reason="+p.reason())
	} else if a.isRequeue(i) {
		want.add(1, "job.requeues", "queue="+a.phases[i-1].Queue, "reason="+cmp.Or(p.RequeueReason, p.reason()))
		want.add(1, "job.requeued", "queue="+a.phases[i-1].Queue)
	}
}

func (o *oracle) addLevels(want tally, a *attempt) {
	p := a.last()
	level := func(pool string, r instrument.Resources, pattern string) {
		o.addWithAccount(want, p, pool, r, 1, pattern)
		for q := p.Queue; q != ""; q = o.parents[q] {
			if o.isParent(q) {
				want.addResources(r, 1, "parent."+pattern, "queue="+q)
			}
		}
	}
	o.countWithAccount(want, p, "job.active")
	if p.waits() || p.is("running") {
		level(p.Pool, p.Pending, "%s.pending")
	}
	if p.waiting() {
		for _, part := range p.parts() {
			level(part.Pool, part.Resources, "%s.pending")
		}
	}
	for _, part := range a.holdings() {
		level(part.Pool, part.Resources, "%s.allocated")
		for account, quota := range o.accountQuotas {
			if quota.Limit.Custom != nil && o.covers(account, p, part.Pool) {
				want.addResources(part.Resources, 1, "account.%s.quota_used", pairsOf(account)...)
			}
		}
	}
	if p.holds() && p.Stall != "" {
		want.add(1, "job.stalled", "queue="+p.Queue, "reason="+p.Stall)
		for _, part := range a.holdings() {
			want.addResources(part.Resources, 1, "%s.stalled", "queue="+p.Queue, "reason="+p.Stall)
		}
	}

	w, waits := a.wait()
	if !waits {
		return
	}
	want.raise(time.Since(w.Since).Seconds(), "job.oldest_wait", "queue="+p.Queue)
	if o.accounts {
		want.raise(time.Since(w.Since).Seconds(), "account.job.oldest_wait", "queue="+p.Queue, "user="+p.User, "priority="+p.Priority, "project="+p.Project)
	}
	if p.waits() || !p.PendingSince.IsZero() {
		want.add(1, "job.waiting", "queue="+p.Queue, "reason="+w.Reason)
	}
}

// covers reports whether what a job has in a pool matches an account whose empty values mean any.
func (o *oracle) covers(a scheduler.Account, p phase, pool string) bool {
	queue := p.Queue
	for queue != "" && queue != a.Queue {
		queue = o.parents[queue]
	}
	return queue == a.Queue && cmp.Or(a.User, p.User) == p.User && cmp.Or(a.Priority, p.Priority) == p.Priority &&
		cmp.Or(a.Project, p.Project) == p.Project && cmp.Or(a.Pool, pool) == pool
}

func (o *oracle) isParent(queue string) bool {
	for _, parent := range o.parents {
		if parent == queue {
			return true
		}
	}
	return o.quotas[queue].Parent
}

func (o *oracle) addQuotas(want tally) {
	for queue, quota := range o.quotas {
		prefix := ""
		if o.isParent(queue) {
			prefix = "parent."
		}
		want.addResources(quota.Guaranteed, 1, prefix+"%s.guaranteed", "queue="+queue)
		want.addResources(quota.Limit, 1, prefix+"%s.limit", "queue="+queue)
		want.addResources(quota.FairShare, 1, prefix+"%s.fair_share", "queue="+queue)
	}
	for a, quota := range o.accountQuotas {
		want.addResources(quota.Guaranteed, 1, "account.%s.guaranteed", pairsOf(a)...)
		want.addResources(quota.Limit, 1, "account.%s.limit", pairsOf(a)...)
	}
}

func pairsOf(a scheduler.Account) []string {
	return []string{"queue=" + a.Queue, "user=" + a.User, "priority=" + a.Priority, "project=" + a.Project, "pool=" + a.Pool}
}

// use returns what is in use on a node, and by how many jobs.
func (o *oracle) use(node string) (used instrument.Resources, jobs int) {
	used, jobs = o.nodes[node].Allocated, o.nodes[node].Jobs
	for _, a := range o.attempts {
		for _, part := range a.holdings() {
			if a.live() && part.Node == node {
				used, jobs = sum(used, part.Resources), jobs+1
			}
		}
	}
	return used, jobs
}

// fits places jobs on a node one by one, and returns how many it took.
func (o *oracle) fits(node string, shape instrument.Resources) (n int64) {
	limits := o.nodes[node]
	used, jobs := o.use(node)
	for ; !limits.Unschedulable && (limits.MaxJobs == 0 || jobs < limits.MaxJobs); n++ {
		used, jobs = sum(used, shape), jobs+1
		for _, k := range kinds {
			if k.of(shape) > 0 && k.of(used) > k.of(limits.Capacity) {
				return n
			}
		}
	}
	return n
}

func (o *oracle) addPools(want tally) {
	for name, n := range o.nodes {
		pool, schedulable := "pool="+n.Pool, fmt.Sprint("schedulable=", !n.Unschedulable)
		want.add(1, "node.registered", pool, schedulable)
		want.addResources(n.Capacity, 1, "%s.capacity", pool, schedulable)
		want.addResources(n.Unavailable, 1, "%s.capacity", pool, "schedulable=false")
		if !n.Unschedulable {
			want.addResources(n.Unavailable, 1, "%s.unavailable", pool)
		}
		want.add(float64(o.fits(name, modelShape)), "shape.fits", pool, "shape=model")

		used, jobs := o.use(name)
		for _, k := range kinds {
			capacity := k.of(n.Capacity)
			if capacity == 0 || n.Unschedulable {
				continue
			}
			tenth := min(9, int(10*k.of(used)/capacity))
			want.add(1, k.metric+".nodes", pool, k.pair, fmt.Sprintf("used=%d_%d", 10*tenth, 10*tenth+10))
			if n.MaxJobs == 0 || jobs < n.MaxJobs {
				want.add(max(0, capacity-k.of(used)), k.metric+".free", pool, k.pair)
				want.raise(capacity-k.of(used), k.metric+".largest_free", pool, k.pair)
			}
		}
	}
}
