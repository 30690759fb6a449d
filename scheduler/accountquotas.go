package scheduler

import (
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
		quota.FairShare, quota.Parent = instrument.Resources{}, false
		t.setQuota(&quota)
		if t.hasQuota() {
			t.pattern = patternOf(t.values(), quota.NoPool)
			q.countQuota(t, +1)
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
		q.quotas = map[pattern]int{}
	}
	q.quotas[given] += sign
	if q.quotas[given] == 0 {
		delete(q.quotas, given)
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

// sumQuotaUse adds up what the accounts hold under each quota. That is worked out only
// for a snapshot, so quotas cost a job nothing.
func (s *state) sumQuotaUse() {
	used := map[*subtally]*instrument.Resources{}
	for _, q := range s.queues {
		if len(q.quotas) == 0 {
			continue
		}
		for t := range q.breakdowns[byAccount].all {
			if t.hasQuota() {
				used[t] = new(instrument.Resources)
			}
		}
	}
	if len(used) == 0 {
		return
	}
	for _, q := range s.queues {
		for above := q; above != nil; above = above.parent {
			above.addQuotaUse(q, used)
		}
		if anyQueue := s.queues[""]; anyQueue != nil && anyQueue != q {
			anyQueue.addQuotaUse(q, used)
		}
	}
	for t, sum := range used {
		hold(&t.inventory, &t.quotaUsed, sum)
	}
}

// addQuotaUse adds what the accounts of a queue hold to the use of the quotas of q.
func (q *queue) addQuotaUse(of *queue, used map[*subtally]*instrument.Resources) {
	for given := range q.quotas {
		for account := range of.breakdowns[byAccount].all {
			if quota := q.findQuota(given, account.values()); quota != nil {
				account.inventory.AddRealTo(used[quota], &account.allocated)
			}
		}
	}
}
