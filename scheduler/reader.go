package scheduler

import (
	"iter"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A reader takes a snapshot in turns, since a set may have thousands of accounts. It settles
// a few queues in each turn, and then reads the accounts of a few in each. In the last turn
// it reads all the rest, and again the accounts of each queue that has changed meanwhile.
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
	changes  uint64   // its queueCounts.changes, when queues was listed
	quotaUse map[*subtally]*instrument.Resources
}

const subtalliesPerTurn = 300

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
		if b := r.unread[0]; r.isCurrent(s, b) {
			s.readBreakdowns(b, now)
			room -= 1 + len(b.ByKind[byOwner]) + len(b.ByKind[byAccount])
		}
	}
	return len(r.unsettled)+len(r.unread) > 0
}

func (r *reader) isCurrent(s *state, b *breakdownReading) bool {
	return b != nil && b.changes == b.name.Counts.changes && r.changes == s.quotaChanges
}

// Snapshot implements [core.Reader].
func (r *reader) Snapshot(s *state) reading {
	now := s.clock.now()
	whole := s.readAllButBreakdowns(now)
	byName, all := s.listBreakdowns()
	for _, b := range all {
		if ahead := r.ahead[b.name]; r.isCurrent(s, ahead) {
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
		readings := s.openSubtallies(b.name, kind)
		for _, q := range b.queues {
			for t := range q.breakdowns[kind].all {
				if kind.hasJobs() {
					t.addJobs(&readings[t.counts().row], now)
				}
				if kind.hasResources() {
					t.addResources(&readings[t.counts().row])
				}
			}
		}
		b.ByKind[kind] = readings
	}
	b.quotaUse = s.quotaUseOf(b.queues)
}

// openSubtallies returns the counters under each name of a kind in a queue, with its levels at 0.
func (s *state) openSubtallies(queue *core.Name[queueCounts], kind breakdownKind) []tallyReading {
	names := queue.Counts.subnames[kind]
	if names == nil {
		return nil
	}
	readings := make([]tallyReading, 0, names.Len())
	var counts []int64
	var lines []ledger.CustomLine
	if kind.hasJobs() {
		counts = make([]int64, names.Len()*len(s.names))
	}
	if kind.hasResources() {
		lines = make([]ledger.CustomLine, 0, names.Len())
	}
	for name := range names.All {
		c, row := &name.Counts, len(readings)
		c.row, readings = row, readings[:row+1]
		to := &readings[row]
		to.Queue, to.values, to.Closed, to.QuotaOnly = queue.Value, c.values, name.Ended(), !c.hadJobs
		to.CountersOnly = (kind != byStall || name.Folded()) && names.Retired(name) || s.queueNames.Retired(queue)
		if kind.hasJobs() {
			counts = s.openCounts(to, &c.counts, counts)
		}
		if kind.hasResources() {
			lines = c.resources.OpenSheet(&to.Sheet, lines)
		}
	}
	return readings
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
