package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// SetAccountQuota replaces the quota of all jobs that match an account. An empty value
// matches any, Queue too, and a queue includes the queues below it. What those jobs hold
// is exported beside the quota. A queue that is named is opened if need be.
//
// The zero Quota is none, and FairShare and Parent are not used. Without [WithAccounts]
// the call is counted as ignored.
func (sc *Scheduler[S]) SetAccountQuota(account Account, quota Quota) {
	sc.do(func(s *state) {
		if !s.Check(s.accounts && quota.valid()) {
			return
		}
		now := s.clock.now()
		q := s.openQueue(account.Queue, now) // the queue "" has the quotas for any queue
		t := s.acquire(q, byAccount, account.User, account.Priority, account.Project, account.Pool)
		s.dropAccountQuota(q, t)
		quota.FairShare, quota.SharesOnlyMemory, quota.Parent = instrument.Resources{}, false, false
		t.setQuota(&quota)
		if t.hasQuota() {
			t.pattern = patternOf(t.values(), quota.NoPool)
			if account.Project != "" {
				t.subprojects = subprojectsOf(t, quota.Subprojects)
			}
			q.countQuota(t, +1)
			s.accountQuotas[t] = q
			s.quotaChanges++
		} else {
			s.releaseSubtally(q, t)
		}
		s.tidy(q, now)
	})
}

// dropAccountQuota drops the quota of an account, if it has one, and the quota's reference.
func (s *state) dropAccountQuota(q *queue, account *subtally) {
	if account.hasQuota() {
		q.countQuota(account, -1)
		account.subprojects = nil
		delete(s.accountQuotas, account)
		s.quotaChanges++
		account.setQuota(&Quota{})
		account.inventory.Free(&account.quotaUsed)
		s.releaseSubtally(q, account)
	}
}

// A pattern has a bit for each value that a quota gives, in the order of its key.
type pattern uint8

func (t *subtally) values() (values [4]string) {
	core.SplitKeyInto(values[:], t.member.Value)
	return values
}

// projectAt is the place of the project among the values of an account.
const projectAt = 2

func subprojectsOf(account *subtally, given []string) (clean []string) {
	for _, project := range given {
		if project = core.Intern(project); project != account.values()[projectAt] {
			clean = append(clean, project)
		}
	}
	slices.Sort(clean)
	return slices.Compact(clean)
}

func patternOf(values [4]string, noPool bool) (given pattern) {
	for i, value := range values {
		if isPool := i == len(values)-1; value != "" || isPool && noPool {
			given |= 1 << i
		}
	}
	return given
}

func (q *queue) countQuota(account *subtally, sign int) {
	given := account.pattern
	if q.quotas == nil {
		q.quotas, q.covering = map[pattern]int{}, map[string][]*subtally{}
	}
	q.quotas[given] += sign
	if q.quotas[given] == 0 {
		delete(q.quotas, given)
	}
	for _, project := range account.subprojects {
		quotas := slices.DeleteFunc(q.covering[project], func(other *subtally) bool { return other == account })
		if sign > 0 {
			quotas = append(quotas, account)
		}
		if q.covering[project] = quotas; len(quotas) == 0 {
			delete(q.covering, project)
		}
	}
}

// findQuota returns the account of q whose quota has a pattern and covers an account's values, or nil.
func (q *queue) findQuota(given pattern, values [4]string) *subtally {
	for i := range values {
		if given&(1<<i) == 0 {
			values[i] = ""
		}
	}
	var buf [core.MaxBytes]byte
	b := &q.breakdowns[byAccount]
	m := b.members.FindKey(core.AppendKey(buf[:0], values[:]))
	if m == nil || !b.subtallies[m.Slot].hasQuota() || b.subtallies[m.Slot].pattern != given {
		return nil
	}
	return b.subtallies[m.Slot]
}

// A coverage says that a quota covers what an account holds.
type coverage struct{ quota, account *subtally }

// coverageOf matches the accounts of some queues to the quotas. That is worked out only
// for a snapshot, so quotas cost a job nothing.
func (s *state) coverageOf(queues []*queue) (all []coverage) {
	if len(s.accountQuotas) == 0 {
		return nil
	}
	for _, q := range queues {
		for above := q; above != nil; above = above.parent {
			all = above.appendCoverage(all, q)
		}
		if anyQueue := s.queues[""]; anyQueue != nil && anyQueue != q {
			all = anyQueue.appendCoverage(all, q)
		}
	}
	return all
}

// appendCoverage matches the accounts of a queue to the quotas of q.
func (q *queue) appendCoverage(all []coverage, of *queue) []coverage {
	for given := range q.quotas {
		for account := range of.breakdowns[byAccount].all {
			if quota := q.findQuota(given, account.values()); quota != nil {
				all = append(all, coverage{quota, account})
			}
		}
	}
	if len(q.covering) == 0 {
		return all
	}
	for account := range of.breakdowns[byAccount].all {
		values := account.values()
		for _, quota := range q.covering[values[projectAt]] {
			if values[projectAt] = quota.values()[projectAt]; q.findQuota(quota.pattern, values) == quota {
				all = append(all, coverage{quota, account})
			}
		}
	}
	return all
}

func useOf(used map[*subtally]*instrument.Resources, quota *subtally) *instrument.Resources {
	if used[quota] == nil {
		used[quota] = new(instrument.Resources)
	}
	return used[quota]
}

// readAccountQuotas gives the readings of accounts their quotas, with the use in all queues.
func (s *state) readAccountQuotas(readings map[*core.Name[queueCounts]]*breakdownReading) {
	used := map[*subtally]*instrument.Resources{}
	for _, b := range readings {
		for _, c := range b.coverage {
			c.account.inventory.AddRealTo(useOf(used, c.quota), &c.account.allocated)
		}
	}
	for t, q := range s.accountQuotas {
		if t.member.Name.Folded() || q.exported.Folded() {
			continue
		}
		hold(&t.inventory, &t.quotaUsed, useOf(used, t))
		quota := &quotaReading{t.readQuota(), t.inventory.ReadAmounts(&t.quotaUsed)}
		quota.FairShare, quota.NoPool = instrument.Resources{}, t.pattern != patternOf(t.values(), false)
		quota.Subprojects = slices.Clone(t.subprojects)
		to := &readings[q.exported].ByKind[byAccount][t.counts().row]
		to.Quota, to.HasDisk = quota, t.inventory.ResourceNames().HasDisk
	}
}
