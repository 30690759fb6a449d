package scheduler

import (
	"iter"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A reader takes a snapshot in turns, and releases the lock between them, since a set may have
// thousands of accounts. First it settles a few queues in each turn. Then it reads ahead the
// subtallies of a few queues in each turn. The last turn reads everything else, and rereads
// the subtallies that have changed meanwhile, so that the snapshot is coherent.
type reader struct {
	hasBegun  bool
	unsettled []*queue

	ahead   map[*core.Name[queueCounts]]*flatBreakdowns // nil until all queues are settled
	unread  []*flatBreakdowns
	changes uint64 // the value of state.quotaChanges when ahead was listed
}

// flatBreakdowns holds the subtallies under one exported queue.
type flatBreakdowns struct {
	ByKind [breakdownKinds][]flatTally

	name     *core.Name[queueCounts]
	queues   []*queue // the queues that are exported under name; several if it is _OTHER
	changes  uint64   // the value of queueCounts.changes when it was listed or read
	coverage []coverage
}

const subtalliesPerTurn = 300

// noteChange tells readers that the figures of a subtally of q may have changed.
func (q *queue) noteChange(t *subtally) {
	q.counts().changes++
	t.change = q.counts().changes
}

// noteFullChange tells readers that any subtally under the name may have begun, ended or
// changed, so that all must be read again.
func (c *queueCounts) noteFullChange() {
	c.changes++
	c.lastFullChange = c.changes
}

// Prepare implements [core.Reader].
func (r *reader) Prepare(s *state) (more bool) {
	if !r.hasBegun {
		s.settleSet()
		r.hasBegun, r.unsettled = true, slices.Collect(maps.Values(s.queues))
	}
	now, budget := s.clock.now(), subtalliesPerTurn
	for ; budget > 0 && len(r.unsettled) > 0; r.unsettled = r.unsettled[1:] {
		if q := r.unsettled[0]; q.exported != nil { // otherwise the queue has ended meanwhile
			s.settleQueue(q, now)
			budget -= 1 + q.breakdowns[byAccount].members.Len()
		}
	}
	if r.ahead == nil && len(r.unsettled) == 0 {
		s.openRunCounts()
		r.ahead, r.unread = s.listBreakdowns()
		r.changes = s.quotaChanges
	}
	for ; budget > 0 && len(r.unread) > 0; r.unread = r.unread[1:] {
		if b := r.unread[0]; r.hasSameRows(s, b) {
			s.readBreakdowns(b, now)
			budget -= 1 + len(b.ByKind[byOwner]) + len(b.ByKind[byAccount])
		}
	}
	return len(r.unsettled)+len(r.unread) > 0
}

// hasSameRows reports whether the same queues, subtallies and quotas exist as when b was
// listed.
func (r *reader) hasSameRows(s *state, b *flatBreakdowns) bool {
	return b != nil && b.changes >= b.name.Counts.lastFullChange && r.changes == s.quotaChanges
}

// Snapshot implements [core.Reader].
func (r *reader) Snapshot(s *state) flatSnapshot {
	now := s.clock.now()
	whole := s.readWithoutBreakdowns(now)
	byName, all := s.listBreakdowns()
	for _, b := range all {
		if ahead := r.ahead[b.name]; r.hasSameRows(s, ahead) && s.readChanges(ahead, now) {
			*b = *ahead
		} else {
			s.readBreakdowns(b, now)
		}
	}
	s.readAccountQuotas(byName)
	for _, b := range all {
		whole.Breakdowns = append(whole.Breakdowns, flatBreakdowns{ByKind: b.ByKind})
	}
	return whole
}

// listBreakdowns returns an empty flatBreakdowns for each exported queue that has had a
// subtally.
func (s *state) listBreakdowns() (byName map[*core.Name[queueCounts]]*flatBreakdowns, all []*flatBreakdowns) {
	byName = map[*core.Name[queueCounts]]*flatBreakdowns{}
	for name := range s.queueNames.All {
		if name.Counts.subnames != [breakdownKinds]*core.Names[subcounts]{} {
			byName[name] = &flatBreakdowns{name: name, changes: name.Counts.changes}
			all = append(all, byName[name])
		}
	}
	for _, q := range s.queues {
		if b := byName[q.exported]; b != nil {
			b.queues = append(b.queues, q)
		}
	}
	return byName, all
}

func (s *state) readBreakdowns(b *flatBreakdowns, now moment) {
	for kind := range breakdownKinds {
		b.ByKind[kind] = s.readSubtallyCounters(b.name, kind)
		for _, q := range b.queues {
			for t := range q.breakdowns[kind].all {
				t.addTo(&b.ByKind[kind][t.counts().row], now)
			}
		}
	}
	b.changes, b.coverage = b.name.Counts.changes, s.coverageOf(b.queues)
}

// readChanges brings b up to date by reading only the subtallies that have changed. It reports
// false if a changed subtally is folded together with others, so that all must be read again.
func (s *state) readChanges(b *flatBreakdowns, now moment) bool {
	if b.changes == b.name.Counts.changes {
		return true
	}
	for _, q := range b.queues {
		for kind := range breakdownKinds {
			for _, t := range q.breakdowns[kind].subtallies {
				if t.change <= b.changes || t.member.Refs == 0 {
					continue
				}
				if q.exported.Folded() || t.member.Name.Folded() {
					return false
				}
				to := &b.ByKind[kind][t.counts().row]
				*to = flatTally{}
				s.readSubtallyName(to, b.name, kind, t.member.Name, &flatMemory{counts: make([]int64, len(s.names))})
				t.addTo(to, now)
			}
		}
	}
	return true
}

func (t *subtally) addTo(to *flatTally, now moment) {
	if t.kind.hasJobs() {
		t.readJobs(to, now)
	}
	if t.kind.hasResources() {
		t.readResources(to)
	}
}

// flatMemory lets many flat tallies share two allocations.
type flatMemory struct {
	counts []int64
	lines  []ledger.CustomFigures
}

// readSubtallyCounters returns a flatTally for each exported name of a kind in a queue, with
// its counters and with its levels at 0.
func (s *state) readSubtallyCounters(queue *core.Name[queueCounts], kind breakdownKind) []flatTally {
	names := queue.Counts.subnames[kind]
	if names == nil {
		return nil
	}
	readings := make([]flatTally, 0, names.Len())
	var memory flatMemory
	if kind.hasJobs() {
		memory.counts = make([]int64, names.Len()*len(s.names))
	}
	if kind.hasResources() {
		memory.lines = make([]ledger.CustomFigures, 0, names.Len())
	}
	for name := range names.All {
		name.Counts.row, readings = len(readings), readings[:len(readings)+1]
		s.readSubtallyName(&readings[name.Counts.row], queue, kind, name, &memory)
	}
	return readings
}

func (s *state) readSubtallyName(to *flatTally, queue *core.Name[queueCounts], kind breakdownKind, name *core.Name[subcounts], memory *flatMemory) {
	c := &name.Counts
	to.Queue, to.values, to.Closed, to.QuotaOnly = queue.Value, c.values, name.Ended(), !c.hadJobs
	to.CountersOnly = (kind != byStall || name.Folded()) && queue.Counts.subnames[kind].Retired(name) || s.queueNames.Retired(queue)
	if kind.hasJobs() {
		memory.counts = s.readEndings(to, &c.counts, memory.counts)
	}
	if kind.hasResources() {
		memory.lines = c.resources.ReadCounters(&to.FlatResources, memory.lines)
	}
}

// subtallies yields the subtallies of one kind, in all queues.
func (r *flatSnapshot) subtallies(kind breakdownKind) iter.Seq[*flatTally] {
	return func(yield func(*flatTally) bool) {
		for _, b := range r.Breakdowns {
			for i := range b.ByKind[kind] {
				if !yield(&b.ByKind[kind][i]) {
					return
				}
			}
		}
	}
}
