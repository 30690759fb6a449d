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
	byOwner   breakdownKind = iota // user, priority and project; for counts of jobs, since one may span pools
	byAccount                      // those and the pool; for resources
	byStall                        // why they make no progress; the others are left out

	breakdownKinds
)

func (k breakdownKind) hasJobs() bool      { return k != byAccount }
func (k breakdownKind) hasResources() bool { return k != byOwner }

var breakdownTables = [breakdownKinds]struct {
	attribute, purpose string
	other              []string // the values of the folded ones
}{
	byOwner:   {"account", "owners", slices.Repeat([]string{instrument.Other}, 3)},
	byAccount: {"account", "accounts", slices.Repeat([]string{instrument.Other}, 4)},
	byStall:   {"reason", "stalls", []string{instrument.Other}},
}

// A breakdown holds a queue's subtallies of one kind. Their names exist under the
// queue's, so even the folded ones add up to their own queue.
type breakdown struct {
	members    core.Members[subcounts]
	subtallies []*subtally // by slot
}

// A subtally is a member of a breakdown, with a reference for each stake in it
// and one for its quota.
type subtally struct {
	tally
	kind   breakdownKind
	member *core.Member[subcounts]
	change uint64 // queueCounts.changes, when it last changed

	// These are for an account with a quota.
	pattern     pattern
	subprojects []string       // sorted, and without its own project
	quotaUsed   ledger.Amounts // at the latest snapshot
}

type subcounts struct {
	counts
	values  []string // of its attributes after queue
	hadJobs bool     // and not only a quota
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
	spec := core.NameSpec[subcounts]{Series: 1, Keys: true, Keep: s.Kind.KeepCounters(), Brings: s.Kind.Table("resource", table.purpose)}
	spec.Init = func(name *core.Name[subcounts]) {
		name.Counts = subcounts{counts: s.newCounts(&name.Owner, table.purpose), values: table.other}
		if !name.Folded() {
			name.Counts.values = core.SplitKey(name.Value)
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

// acquire adds a reference to the subtally of q that has these values.
func (s *state) acquire(q *queue, kind breakdownKind, values ...string) *subtally {
	b := &q.breakdowns[kind]
	if b.members.Names == nil {
		b.members.Names = s.namesUnder(q.exported, kind)
	}
	var buf [4 * (core.MaxBytes + 1)]byte
	key := core.AppendKey(buf[:0], values)
	if slices.Equal(values, breakdownTables[kind].other) {
		key = append(buf[:0], instrument.Other...) // they would share their series
	}
	m := b.members.AcquireKey(key)
	if m.Slot == len(b.subtallies) {
		b.subtallies = append(b.subtallies, &subtally{kind: kind, tally: tally{byState: make([]int64, s.terminal), byAge: byAge{ofOwner: true}}})
	}
	t := b.subtallies[m.Slot]
	q.noteChange(t)
	if m.Refs == 1 {
		q.counts().changeAll()
		t.member = m
		t.inventory.ExportAs(t.counts().resources)
		if kind == byAccount {
			s.debts.resume(debtor{q.name, m.Value}, &t.meter)
		}
	}
	return t
}

// releaseSubtally drops a reference. With the last, the subtally ends.
func (s *state) releaseSubtally(q *queue, t *subtally) {
	if t.member.Refs == 1 && t.kind == byAccount {
		t.meter.Pay(0, &t.inventory, &q.inventory) // nothing is held, so the time does not matter
		s.debts.keep(debtor{q.name, t.member.Value}, &t.meter)
	}
	q.noteChange(t)
	if t.member.Refs == 1 {
		q.counts().changeAll()
		t.inventory.Reset()
	}
	q.breakdowns[t.kind].members.Release(t.member)
}

// renameBreakdowns exports the subtallies of q under its present name, and unfolds
// those that there is room for.
func (s *state) renameBreakdowns(q *queue) {
	for kind := range breakdownKinds {
		b := &q.breakdowns[kind]
		if b.members.Names == nil {
			continue
		}
		b.members.Rename(s.namesUnder(q.exported, kind), func(m *core.Member[subcounts]) {
			t := b.subtallies[m.Slot]
			t.inventory.ExportAs(t.counts().resources) // at once, since its resources take room from the next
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

// A stake is what one job counts for in a subtally, in the terms of its Inventory.
type stake struct {
	*subtally
	pool               string // of an account
	resources, pending ledger.Amounts
}

func (e *job) stakes() []stake {
	if e.extras == nil {
		return nil
	}
	return e.extras.stakes
}

// setStakes works out the stakes of e from its contents. It takes the new before
// it drops the old, so that an account that is in both does not end.
func (s *state) setStakes(e *job) {
	x := e.extras
	old := len(x.stakes)
	if s.accounts {
		s.addAccountStakes(e)
	}
	if x.stall != "" {
		k := s.addStake(e, byStall, x.stall)
		k.resources = e.copyOfHoldings(&k.inventory)
	}
	s.dropStakes(e, old)
}

func (s *state) addStake(e *job, kind breakdownKind, values ...string) *stake {
	x := e.extras
	x.stakes = append(x.stakes, stake{subtally: s.acquireForJob(e.queue, kind, values...)})
	return &x.stakes[len(x.stakes)-1]
}

func (s *state) acquireForJob(q *queue, kind breakdownKind, values ...string) *subtally {
	t := s.acquire(q, kind, values...)
	t.counts().hadJobs = true
	return t
}

// dropStakes drops the first n stakes of e.
func (s *state) dropStakes(e *job, n int) {
	if n == 0 {
		return
	}
	x := e.extras
	for i := range n {
		s.dropStake(e.queue, &x.stakes[i])
	}
	x.stakes = slices.Delete(x.stakes, 0, n)
}

func (s *state) dropStake(q *queue, k *stake) {
	k.inventory.Free(&k.resources)
	k.inventory.Free(&k.pending)
	s.releaseSubtally(q, k.subtally)
}
