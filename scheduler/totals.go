package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Grouping is a set of the ways in which [Scheduler.Totals] divides jobs.
type Grouping uint8

// The ways to divide jobs. A job that is in several pools or on several nodes counts in
// each, with what it has there.
const (
	PerJob Grouping = 1 << iota
	PerQueue
	PerState // also by reason and by stall
	PerPool
	PerNode
)

// A Group is the jobs that agree in the fields that a [Grouping] names. The other fields are
// empty.
type Group struct {
	ID, Queue  string
	State      string
	Class      Class
	Reason     string // "unspecified" for a job that waits without a reason
	Stall      string
	Pool, Node string
}

// A Total sums up a Group.
type Total struct {
	Group
	Jobs           int
	Holds, Pending instrument.Resources // as in [JobInfo]
	Use            map[string]Measured  // by resource; nil where nothing is measured

	// First is the id of the job that has waited the longest. If no job waits, it is the id of
	// the job that has been in its state the longest.
	First string
}

// Totals sums up the live jobs that a query selects, with real names as in [Scheduler.Jobs],
// and sorts the totals by group. It ignores the query's order, offset and limit.
//
// It takes as long as [Scheduler.Jobs]. [PerPool] and [PerNode] also visit each part of a job.
func (sc *Scheduler[S]) Totals(query Query, per Grouping) []Total {
	total := newTotaler(per)
	sc.scan(&jobSearch{Query: query, total: total}, func(*state, *job) {}, func() {})
	return total.totals()
}

// A totaler sums up jobs by their groups.
type totaler struct {
	per     Grouping
	byGroup map[Group]*sum
	recent  [256]*sum // by Group.slot; saves hashing all of a group's strings for each job
}

type sum struct {
	Total
	first rank
	last  *job // the job that was last added, so that its portions count as one job
}

func newTotaler(per Grouping) *totaler { return &totaler{per: per, byGroup: map[Group]*sum{}} }

// add adds a job to its groups. It does nothing for a nil totaler.
func (m *totaler) add(s *state, e *job) {
	if m == nil {
		return
	}
	group, age := s.groupOf(e, m.per), rank{int64(maxAge + e.timeline.Since()), e.id}
	if since := e.timeline.WaitingSince(); since != timeline.None {
		age.n = int64(since - maxAge)
	}
	add := func(p portion) bool {
		t := m.sumOf(&group, &p)
		if t.Jobs == 0 || age.compare(t.first) < 0 {
			t.first = age
		}
		if t.last != e {
			t.Jobs, t.last = t.Jobs+1, e
		}
		p.addTo(&t.Holds, &t.Pending)
		if p.isHeld && e.extras != nil && e.extras.use != nil {
			t.addUse(e.extras.use, p.amounts)
		}
		return true
	}
	e.ownPortions(add)
	switch {
	case !e.hasParts():
	case m.per&(PerPool|PerNode) == 0:
		add(portion{amounts: &e.extras.parts.sum, isHeld: true})
	default:
		for p := range e.allParts {
			add(portionAt(p.node, p.pool, &p.resources, true))
		}
	}
}

func (t *Total) addUse(use *jobUse, held *ledger.Amounts) {
	for _, m := range use.measurements {
		if n := held.Of(m.resource); n > 0 {
			if t.Use == nil {
				t.Use = map[string]Measured{}
			}
			sum := t.Use[m.resource]
			t.Use[m.resource] = Measured{ledger.Plus(sum.Allocated, n), sum.Busy + float64(n)*m.mean}
		}
	}
}

// sumOf fills in the pool and the node of a group from a portion, and returns the group's sum.
func (m *totaler) sumOf(group *Group, p *portion) *sum {
	if m.per&PerPool != 0 {
		group.Pool = p.pool
	}
	if m.per&PerNode != 0 {
		group.Node = p.node
	}
	t := &m.recent[group.slot()]
	if *t == nil || m.per != 0 && (*t).Group != *group {
		if *t = m.byGroup[*group]; *t == nil {
			*t = &sum{Total: Total{Group: *group}}
			m.byGroup[*group] = *t
		}
	}
	return *t
}

// slot is a quick hash, of the length and the last byte of some of the strings.
func (g *Group) slot() (n uint8) {
	for _, s := range [...]string{g.State, g.Reason, g.Stall, g.Pool} {
		if s != "" {
			n = n*37 + uint8(len(s)) + s[len(s)-1]
		}
	}
	return n
}

func (m *totaler) totals() []Total {
	all := make([]Total, 0, len(m.byGroup))
	for _, t := range m.byGroup {
		t.First = t.first.id
		all = append(all, t.Total)
	}
	slices.SortFunc(all, func(a, b Total) int { return slices.Compare(a.values(), b.values()) })
	return all
}

func (g *Group) values() []string {
	return []string{g.ID, g.Queue, g.State, g.Reason, g.Stall, g.Pool, g.Node}
}

// groupOf returns the Group of a job, without its pool and its node.
func (s *state) groupOf(e *job, per Grouping) (g Group) {
	x := cmp.Or(e.extras, &noExtras)
	if per&PerJob != 0 {
		g.ID = e.id
	}
	if per&PerQueue != 0 {
		g.Queue = e.queue.name
	}
	if per&PerState != 0 {
		g.State, g.Class, g.Stall = s.names[e.state], classNames[e.timeline.Class()], x.stall
		if g.Reason = cmp.Or(e.reasonName(), x.holdReason); g.Reason == "" && e.timeline.WaitingSince() != timeline.None {
			g.Reason = enum.Unspecified
		}
	}
	return g
}

// Waits holds the waits of some live jobs, each list from the shortest to the longest.
type Waits struct {
	Ongoing []time.Duration // how long each job that counts in the oldest wait has waited so far
	Over    []time.Duration // how long each active job that was placed in the last day had waited
}

// Waits returns the waits of the live jobs that a query selects. It takes as long as
// [Scheduler.Jobs].
func (sc *Scheduler[S]) Waits(query Query) (waits Waits) {
	sc.scan(&jobSearch{Query: query}, func(s *state, e *job) {
		if since := e.timeline.WaitingSince(); since != timeline.None {
			waits.Ongoing = append(waits.Ongoing, max(s.clock.latest-since, 0))
		}
		if wait := e.timeline.Waited(); wait != timeline.None && s.clock.latest-e.timeline.Placed() <= 24*time.Hour {
			waits.Over = append(waits.Over, wait)
		}
	}, func() {})
	slices.Sort(waits.Ongoing)
	slices.Sort(waits.Over)
	return waits
}
