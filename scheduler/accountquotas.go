package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// SetAccountQuota replaces the quota of all jobs that match an account. An empty field of the
// account, Queue included, matches any value. A queue includes the queues below it, and is
// opened if need be. What the matching jobs hold is exported beside the quota.
//
// The zero Quota removes the quota. FairShare and Parent are not used. Without [WithAccounts]
// the call is counted as ignored.
func (sc *Scheduler[S]) SetAccountQuota(account Account, quota Quota) {
	sc.do(func(s *state) {
		if !s.Check(s.accounts && quota.valid()) {
			return
		}
		now := s.clock.now()
		q := s.openQueue(account.Queue, now) // the queue "" keeps the quotas that apply to every queue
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
		s.checkIdle(q, now)
	})
}

// dropAccountQuota removes an account's quota, if any, and releases the quota's reference to
// the account.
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

// A pattern says which values of an account a quota restricts. It has a bit for each of user,
// priority, project and pool, in that order.
type pattern uint8

func (t *subtally) values() (values [4]string) {
	core.SplitKey(values[:], t.member.Value)
	return values
}

// projectAt is the position of the project among the values of an account.
const projectAt = 2

// subprojectsOf returns the given projects, sorted and distinct, without the account's own
// project.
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

// countQuota adds an account's quota to the indexes of q, or removes it.
func (q *queue) countQuota(account *subtally, sign int) {
	given := account.pattern
	if q.quotas == nil {
		q.quotas, q.bySubproject = map[pattern]int{}, map[string][]*subtally{}
	}
	q.quotas[given] += sign
	if q.quotas[given] == 0 {
		delete(q.quotas, given)
	}
	for _, project := range account.subprojects {
		quotas := slices.DeleteFunc(q.bySubproject[project], func(other *subtally) bool { return other == account })
		if sign > 0 {
			quotas = append(quotas, account)
		}
		if q.bySubproject[project] = quotas; len(quotas) == 0 {
			delete(q.bySubproject, project)
		}
	}
}

// findQuota returns the account of q whose quota has the given pattern and matches the values,
// or nil.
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

// A coverage says that what one account holds counts against the quota of another, or against
// its own.
type coverage struct{ quota, account *subtally }

// coverageOf matches the accounts of some queues to all quotas. It runs only for a snapshot,
// so quotas add nothing to the cost of recording a job.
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

// appendCoverage matches the accounts in the queue of to the quotas that were set for q.
func (q *queue) appendCoverage(all []coverage, of *queue) []coverage {
	for given := range q.quotas {
		for account := range of.breakdowns[byAccount].all {
			if quota := q.findQuota(given, account.values()); quota != nil {
				all = append(all, coverage{quota, account})
			}
		}
	}
	if len(q.bySubproject) == 0 {
		return all
	}
	for account := range of.breakdowns[byAccount].all {
		values := account.values()
		for _, quota := range q.bySubproject[values[projectAt]] {
			if values[projectAt] = quota.values()[projectAt]; q.findQuota(quota.pattern, values) == quota {
				all = append(all, coverage{quota, account})
			}
		}
	}
	return all
}

func usedUnder(used map[*subtally]*instrument.Resources, quota *subtally) *instrument.Resources {
	if used[quota] == nil {
		used[quota] = new(instrument.Resources)
	}
	return used[quota]
}

// readAccountQuotas adds to a snapshot each account's quota, and what counts against that
// quota in all queues.
func (s *state) readAccountQuotas(byName map[*core.Name[queueCounts]]*flatBreakdowns) {
	used := map[*subtally]*instrument.Resources{}
	for _, b := range byName {
		for _, c := range b.coverage {
			c.account.inventory.AddRealTo(usedUnder(used, c.quota), &c.account.allocated)
		}
	}
	for t, q := range s.accountQuotas {
		if t.member.Name.Folded() || q.exported.Folded() {
			continue
		}
		storeIfChanged(&t.inventory, &t.quotaUsed, usedUnder(used, t))
		quota := &flatQuota{t.readQuota(), t.inventory.ReadAmounts(&t.quotaUsed)}
		quota.FairShare, quota.NoPool = instrument.Resources{}, t.pattern != patternOf(t.values(), false)
		quota.Subprojects = slices.Clone(t.subprojects)
		to := &byName[q.exported].ByKind[byAccount][t.counts().row]
		to.Quota, to.HasDisk = quota, t.inventory.ResourceNames().HasDisk
	}
}
