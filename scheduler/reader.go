package scheduler

import (
	"iter"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A reader takes a snapshot in turns, since a set may have thousands of accounts. It settles
// a few queues in each turn, and then reads the accounts of a few in each. In the last turn
// it reads all the rest, and again the accounts that have changed meanwhile.
type reader struct {
	hasBegun  bool
	unsettled []*queue

	ahead   map[*core.Name[queueCounts]]*breakdownReading // nil until all queues are settled
	unread  []*breakdownReading
	changes uint64 // state.quotaChanges, when ahead was listed
}

// A breakdownReading holds the subtallies under one exported queue.
type breakdownReading struct {
	ByKind [breakdownKinds][]tallyReading

	name     *core.Name[queueCounts]
	queues   []*queue // that are exported under it
	changes  uint64   // its queueCounts.changes, when it was listed or read
	coverage []coverage
}

const subtalliesPerTurn = 300

// noteChange tells readers that the figures of a subtally of q may have changed.
func (q *queue) noteChange(t *subtally) {
	q.counts().changes++
	t.change = q.counts().changes
}

// changeAll tells readers that any subtally under the name may have begun, ended or changed.
func (c *queueCounts) changeAll() {
	c.changes++
	c.allChange = c.changes
}

// Prepare implements [core.Reader].
func (r *reader) Prepare(s *state) (more bool) {
	if !r.hasBegun {
		s.settleSet()
		r.hasBegun, r.unsettled = true, slices.Collect(maps.Values(s.queues))
	}
	now, room := s.clock.now(), subtalliesPerTurn
	for ; room > 0 && len(r.unsettled) > 0; r.unsettled = r.unsettled[1:] {
		if q := r.unsettled[0]; q.exported != nil { // else it has ended meanwhile
			s.settleQueue(q, now)
			room -= 1 + q.breakdowns[byAccount].members.Len()
		}
	}
	if r.ahead == nil && len(r.unsettled) == 0 {
		s.openRunCounts()
		r.ahead, r.unread = s.listBreakdowns()
		r.changes = s.quotaChanges
	}
	for ; room > 0 && len(r.unread) > 0; r.unread = r.unread[1:] {
		if b := r.unread[0]; r.hasSameRows(s, b) {
			s.readBreakdowns(b, now)
			room -= 1 + len(b.ByKind[byOwner]) + len(b.ByKind[byAccount])
		}
	}
	return len(r.unsettled)+len(r.unread) > 0
}

// hasSameRows reports whether the queues, subtallies and quotas are still those for which b was listed.
func (r *reader) hasSameRows(s *state, b *breakdownReading) bool {
	return b != nil && b.changes >= b.name.Counts.allChange && r.changes == s.quotaChanges
}

// Snapshot implements [core.Reader].
func (r *reader) Snapshot(s *state) reading {
	now := s.clock.now()
	whole := s.readAllButBreakdowns(now)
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
		whole.Breakdowns = append(whole.Breakdowns, breakdownReading{ByKind: b.ByKind})
	}
	return whole
}

// listBreakdowns returns an unread breakdownReading for each exported queue that has had a subtally.
func (s *state) listBreakdowns() (byName map[*core.Name[queueCounts]]*breakdownReading, all []*breakdownReading) {
	byName = map[*core.Name[queueCounts]]*breakdownReading{}
	for name := range s.queueNames.All {
		if name.Counts.subnames != [breakdownKinds]*core.Names[subcounts]{} {
			byName[name] = &breakdownReading{name: name, changes: name.Counts.changes}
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

func (s *state) readBreakdowns(b *breakdownReading, now moment) {
	for kind := range breakdownKinds {
		b.ByKind[kind] = s.openSubtallies(b.name, kind)
		for _, q := range b.queues {
			for t := range q.breakdowns[kind].all {
				t.addTo(&b.ByKind[kind][t.counts().row], now)
			}
		}
	}
	b.changes, b.coverage = b.name.Counts.changes, s.coverageOf(b.queues)
}

// readChanges brings b up to date by reading only the subtallies that have changed. It reports
// false if a changed subtally shares its row with others, so that all must be read.
func (s *state) readChanges(b *breakdownReading, now moment) bool {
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
				*to = tallyReading{}
				s.openSubtally(to, b.name, kind, t.member.Name, &rowMemory{counts: make([]int64, len(s.names))})
				t.addTo(to, now)
			}
		}
	}
	return true
}

func (t *subtally) addTo(to *tallyReading, now moment) {
	if t.kind.hasJobs() {
		t.addJobs(to, now)
	}
	if t.kind.hasResources() {
		t.addResources(to)
	}
}

// rowMemory lets many readings share two allocations.
type rowMemory struct {
	counts []int64
	lines  []ledger.CustomLine
}

// openSubtallies returns the counters under each name of a kind in a queue, with its levels at 0.
func (s *state) openSubtallies(queue *core.Name[queueCounts], kind breakdownKind) []tallyReading {
	names := queue.Counts.subnames[kind]
	if names == nil {
		return nil
	}
	readings := make([]tallyReading, 0, names.Len())
	var memory rowMemory
	if kind.hasJobs() {
		memory.counts = make([]int64, names.Len()*len(s.names))
	}
	if kind.hasResources() {
		memory.lines = make([]ledger.CustomLine, 0, names.Len())
	}
	for name := range names.All {
		name.Counts.row, readings = len(readings), readings[:len(readings)+1]
		s.openSubtally(&readings[name.Counts.row], queue, kind, name, &memory)
	}
	return readings
}

func (s *state) openSubtally(to *tallyReading, queue *core.Name[queueCounts], kind breakdownKind, name *core.Name[subcounts], memory *rowMemory) {
	c := &name.Counts
	to.Queue, to.values, to.Closed, to.QuotaOnly = queue.Value, c.values, name.Ended(), !c.hadJobs
	to.CountersOnly = (kind != byStall || name.Folded()) && queue.Counts.subnames[kind].Retired(name) || s.queueNames.Retired(queue)
	if kind.hasJobs() {
		memory.counts = s.openCounts(to, &c.counts, memory.counts)
	}
	if kind.hasResources() {
		memory.lines = c.resources.OpenSheet(&to.Sheet, memory.lines)
	}
}

// subtallies yields those of a kind, under every queue.
func (r *reading) subtallies(kind breakdownKind) iter.Seq[*tallyReading] {
	return func(yield func(*tallyReading) bool) {
		for _, b := range r.Breakdowns {
			for i := range b.ByKind[kind] {
				if !yield(&b.ByKind[kind][i]) {
					return
				}
			}
		}
	}
}
