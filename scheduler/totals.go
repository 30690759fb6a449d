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
	PerState // and per reason and stall
	PerPool
	PerNode
)

// A Group is the jobs that agree in the fields that a [Grouping] names. The others are empty.
type Group struct {
	ID, Queue  string
	State      string
	Class      Class
	Reason     string // "unspecified" for a job that waits without one
	Stall      string
	Pool, Node string
}

// A Total sums up a Group.
type Total struct {
	Group
	Jobs           int
	Holds, Pending instrument.Resources // as in [JobInfo]
	Use            map[string]Measured  // by resource; nil where nothing is measured

	// First is the id of the job that has waited the longest or, if none waits, has been in its state the longest.
	First string
}

// Totals sums up the live jobs that a query selects, under their real names, in the order
// of their groups. It uses neither the query's order nor its offset and limit.
//
// It costs what [Scheduler.Jobs] does. [PerPool] and [PerNode] also take time for each part of a job.
func (sc *Scheduler[S]) Totals(query Query, per Grouping) []Total {
	total := newSummer(per)
	sc.scan(&jobSearch{Query: query, total: total}, func(*state, *job) {}, func() {})
	return total.totals()
}

// A summer sums up jobs by their groups.
type summer struct {
	per     Grouping
	byGroup map[Group]*sum
	latest  *sum // saves a lookup where jobs are of one group
}

type sum struct {
	Total
	first rank
	last  *job // the latest that was counted
}

func newSummer(per Grouping) *summer { return &summer{per: per, byGroup: map[Group]*sum{}} }

// add does nothing for a nil summer.
func (m *summer) add(s *state, e *job) {
	if m == nil {
		return
	}
	group, place := s.groupOf(e, m.per), rank{int64(maxAge + e.timeline.Since()), e.id}
	if since := e.timeline.WaitingSince(); since != timeline.None {
		place.n = int64(since - maxAge)
	}
	add := func(p portion) bool {
		t := m.sumOf(&group, &p)
		if t.Jobs == 0 || place.compare(t.first) < 0 {
			t.first = place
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
		for p := e.extras.parts.all.First(); p != nil; p = p.Next() {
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
			t.Use[m.resource] = Measured{plus(sum.Allocated, n), sum.Busy + float64(n)*m.mean}
		}
	}
}

// sumOf completes a job's group by one of its portions, and returns the group's sum.
func (m *summer) sumOf(group *Group, p *portion) *sum {
	if m.per&PerPool != 0 {
		group.Pool = p.pool
	}
	if m.per&PerNode != 0 {
		group.Node = p.node
	}
	if m.latest == nil || m.per != 0 && m.latest.Group != *group {
		if m.latest = m.byGroup[*group]; m.latest == nil {
			m.latest = &sum{Total: Total{Group: *group}}
			m.byGroup[*group] = m.latest
		}
	}
	return m.latest
}

func (m *summer) totals() []Total {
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
	Ongoing []time.Duration // so far, of the jobs that count in the oldest wait
	Over    []time.Duration // of the active jobs that were placed in the last day
}

// Waits returns the waits of the live jobs that a query selects. It costs what [Scheduler.Jobs] does.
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
