package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A breakdownKind is a way to divide the jobs of a queue among further tallies.
type breakdownKind uint8

const (
	byOwner   breakdownKind = iota // by user, priority and project; counts jobs, since a job may span pools
	byAccount                      // by user, priority, project and pool; counts resources
	byStall                        // by Job.Stall; only for stalled jobs

	breakdownKinds
)

func (k breakdownKind) hasJobs() bool      { return k != byAccount }
func (k breakdownKind) hasResources() bool { return k != byOwner }

var breakdownTables = [breakdownKinds]struct {
	attribute, purpose string
	other              []string // the attribute values of a folded subtally
}{
	byOwner:   {"account", "owners", slices.Repeat([]string{instrument.Other}, 3)},
	byAccount: {"account", "accounts", slices.Repeat([]string{instrument.Other}, 4)},
	byStall:   {"reason", "stalls", []string{instrument.Other}},
}

// A breakdown holds a queue's subtallies of one kind. Their exported names belong to the
// queue's name, so even folded subtallies add up to the right queue.
type breakdown struct {
	members    core.Members[subcounts]
	subtallies []*subtally // by the Slot of the member
}

// A subtally is the tally of one owner, account or stall within a queue. Its member has a
// reference for each contribution, and one for a quota.
type subtally struct {
	tally
	kind   breakdownKind
	member *core.Member[subcounts]
	change uint64 // the value of queueCounts.changes at the subtally's latest change

	// These are for an account with a quota.
	pattern     pattern
	subprojects []string       // sorted, and without its own project
	quotaUsed   ledger.Amounts // what counted against the quota at the latest snapshot
}

// subcounts is what stays with the exported name of a subtally.
type subcounts struct {
	counts
	values  []string // of its attributes after queue
	hadJobs bool     // false if it has only had a quota
}

func (t *subtally) counts() *subcounts { return &t.member.Name.Counts }

func (b *breakdown) all(yield func(*subtally) bool) {
	for m := range b.members.All {
		if !yield(b.subtallies[m.Slot]) {
			return
		}
	}
}

// namesUnder returns the names of one kind of subtally under an exported queue.
func (s *state) namesUnder(queue *core.Name[queueCounts], kind breakdownKind) *core.Names[subcounts] {
	if names := queue.Counts.subnames[kind]; names != nil {
		return names
	}
	table := breakdownTables[kind]
	spec := core.NameSpec[subcounts]{Series: 1, Keys: true, Keep: s.Kind.KeepCounters(), SharedTable: s.Kind.Table("resource", table.purpose)}
	spec.Init = func(name *core.Name[subcounts]) {
		name.Counts = subcounts{counts: s.newCounts(&name.Owner, table.purpose), values: table.other}
		if !name.Folded() {
			name.Counts.values = make([]string, len(table.other))
			core.SplitKey(name.Counts.values, name.Value)
		}
	}
	switch kind {
	case byOwner:
		spec.Series = s.seriesOfStates()
	case byStall:
		spec.Keep = core.Forever
	}
	queue.Counts.subnames[kind] = core.NewNames(&queue.Owner, s.Kind.Table(table.attribute, table.purpose), spec)
	return queue.Counts.subnames[kind]
}

// acquire adds a reference to the subtally of q that has these values, and creates the
// subtally if need be.
func (s *state) acquire(q *queue, kind breakdownKind, values ...string) *subtally {
	b := &q.breakdowns[kind]
	if b.members.Names == nil {
		b.members.Names = s.namesUnder(q.exported, kind)
	}
	var buf [4 * (core.MaxBytes + 1)]byte
	key := core.AppendKey(buf[:0], values)
	if slices.Equal(values, breakdownTables[kind].other) {
		key = append(buf[:0], instrument.Other...) // these values would share the series of the folded subtally
	}
	m := b.members.AcquireKey(key)
	if m.Slot == len(b.subtallies) {
		b.subtallies = append(b.subtallies, &subtally{kind: kind, tally: tally{byState: make([]int64, s.terminal), byAge: byAge{ofOwner: true}}})
	}
	t := b.subtallies[m.Slot]
	q.noteChange(t)
	if m.Refs == 1 {
		q.counts().noteFullChange()
		t.member = m
		t.inventory.ExportAs(t.counts().resources)
		if kind == byAccount {
			s.overcounts.resume(meterOwner{q.name, m.Value}, &t.meter)
		}
	}
	return t
}

// releaseSubtally drops a reference. With the last, the subtally ends.
func (s *state) releaseSubtally(q *queue, t *subtally) {
	if t.member.Refs == 1 && t.kind == byAccount {
		t.meter.Flush(0, &t.inventory, &q.inventory) // nothing is held, so the time does not matter
		s.overcounts.keep(meterOwner{q.name, t.member.Value}, &t.meter)
	}
	q.noteChange(t)
	if t.member.Refs == 1 {
		q.counts().noteFullChange()
		t.inventory.Reset()
	}
	q.breakdowns[t.kind].members.Release(t.member)
}

// renameBreakdowns exports the subtallies of q under the present name of q. A folded subtally
// gets its own name if there is room.
func (s *state) renameBreakdowns(q *queue) {
	for kind := range breakdownKinds {
		b := &q.breakdowns[kind]
		if b.members.Names == nil {
			continue
		}
		b.members.Rename(s.namesUnder(q.exported, kind), func(m *core.Member[subcounts]) {
			t := b.subtallies[m.Slot]
			t.inventory.ExportAs(t.counts().resources) // now, because its resources may leave no room for the next subtally
			t.counts().hadJobs = t.counts().hadJobs || t.hasJobs()
		})
		if kind.hasResources() {
			for t := range b.all {
				t.inventory.Unfold()
			}
		}
	}
}

func (t *subtally) hasJobs() bool {
	return t.member.Refs > 1 || !t.hasQuota()
}

// A contribution is what one job or part adds to a subtally. Its Amounts belong to the
// subtally's Inventory.
type contribution struct {
	*subtally
	pool               string // of an account
	resources, pending ledger.Amounts
}

func (e *job) contributions() []contribution {
	if e.extras == nil {
		return nil
	}
	return e.extras.contributions
}

// setContributions works out the contributions of e from its contents. It adds the new
// contributions before it drops the old ones, so that an account that is in both does not end.
func (s *state) setContributions(e *job) {
	x := e.extras
	old := len(x.contributions)
	if s.accounts {
		s.addAccountContributions(e)
	}
	if x.stall != "" {
		c := s.addContribution(e, byStall, x.stall)
		c.resources = e.copyOfHoldings(&c.inventory)
	}
	s.dropContributions(e, old)
}

func (s *state) addContribution(e *job, kind breakdownKind, values ...string) *contribution {
	x := e.extras
	x.contributions = append(x.contributions, contribution{subtally: s.acquireForJob(e.queue, kind, values...)})
	return &x.contributions[len(x.contributions)-1]
}

func (s *state) acquireForJob(q *queue, kind breakdownKind, values ...string) *subtally {
	t := s.acquire(q, kind, values...)
	t.counts().hadJobs = true
	return t
}

// dropContributions drops the first n contributions of e.
func (s *state) dropContributions(e *job, n int) {
	if n == 0 {
		return
	}
	x := e.extras
	for i := range n {
		s.dropContribution(e.queue, &x.contributions[i])
	}
	x.contributions = slices.Delete(x.contributions, 0, n)
}

func (s *state) dropContribution(q *queue, c *contribution) {
	c.inventory.Free(&c.resources)
	c.inventory.Free(&c.pending)
	s.releaseSubtally(q, c.subtally)
}
