package scheduler

import (
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// WithAccounts counts every job in its [Account] too, under cluster.scheduler.account.
// The accounts of a queue add up to it. With [WithWaitByQueue] as well, the histogram
// of waits gains the attribute priority.
func WithAccounts() Option {
	return func(c *config) { c.accounts = true }
}

// An Account is a combination of values that some job has, or that was given a
// quota. An empty value leaves its attribute out. An account ends once it has no
// job and no quota, and lingers as a closed set does. Past the series limit, all
// its values but Queue are [instrument.Other].
type Account struct{ Queue, User, Priority, Pool string }

// An AccountSnapshot holds the values of one account.
type AccountSnapshot struct {
	Closed bool // it has ended and lingers

	// A job may span pools, so these are those of the account without a Pool, and
	// are nil or 0 in the others.
	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration

	Pending, Allocated instrument.Resources
	Consumed           ByResource[float64]
	HasDisk            bool // disk is exported, since it has been above 0

	Quota    // as it was given for just this Account
	HasQuota bool
}

// SetAccountQuota replaces the quota of an account, and opens its queue if need be.
// The zero Quota is none, and FairShare and Parent are not used. For a quota of
// several accounts together, such as a user's in all pools, leave out what differs.
//
// Without [WithAccounts], or for an account without a queue, it is counted as ignored.
func (sc *Scheduler[S]) SetAccountQuota(account Account, quota Quota) {
	sc.do(func(s *state) {
		if !s.Check(s.accounts && account.Queue != "" && quota.valid()) {
			return
		}
		now := s.clock.now()
		q := s.openQueue(account.Queue, now)
		t := s.acquire(q, byAccount, account.User, account.Priority, account.Pool)
		s.dropAccountQuota(q, t)
		quota.FairShare, quota.Parent = instrument.Resources{}, false
		t.setQuota(&quota)
		if !t.hasQuota() {
			s.releaseSubtally(q, t)
		}
		s.tidy(q, now)
	})
}

// dropAccountQuota drops the quota of an account, if it has one, and the reference of that.
func (s *state) dropAccountQuota(q *queue, account *subtally) {
	if account.hasQuota() {
		account.setQuota(&Quota{})
		s.releaseSubtally(q, account)
	}
}

// addAccountStakes adds the stake of the job's owner, then one for its own pool
// unless it has nothing there, and then one for each other pool of its parts.
func (s *state) addAccountStakes(e *job) {
	x := e.extras
	s.addStake(e, byOwner, x.user, x.priority)
	first := len(x.stakes)
	stakeIn := func(pool string) *stake {
		for i := first; i < len(x.stakes); i++ {
			if x.stakes[i].pool == pool {
				return &x.stakes[i]
			}
		}
		k := s.addStake(e, byAccount, x.user, x.priority, pool)
		k.pool = pool
		return k
	}

	if !x.inParts || x.hasSum || e.pending != (ledger.Amounts{}) {
		k := stakeIn(x.pool)
		k.pending = k.inventory.Copy(&e.pending)
		if !x.inParts {
			k.resources = k.inventory.Copy(&e.resources)
			return
		}
	}
	for i := range x.parts {
		k := stakeIn(x.parts[i].pool)
		k.inventory.Add(&k.resources, &x.parts[i].resources)
	}
}

func (x *extras) owner() *subtally { return x.stakes[0].subtally }

// ownAccount returns the account of Job.Pool, for a job that has a host's sum.
func (x *extras) ownAccount() *subtally { return x.stakes[1].subtally }

// priorityOfWait returns the attribute priority for the wait of e, or "" to leave it out.
func (s *state) priorityOfWait(e *job) string {
	if !s.accounts || !s.waitByQueue {
		return ""
	}
	return e.extras.priority
}
