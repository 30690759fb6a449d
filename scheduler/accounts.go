package scheduler

import (
	"net/url"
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
// job and no quota; its levels then linger, and its counters stay for a day. Past the
// series limit, all its values but Queue are [instrument.Other].
type Account struct{ Queue, User, Priority, Pool, Project string }

func (a *Account) fields() map[string]*string {
	return map[string]*string{"queue": &a.Queue, "user": &a.User, "priority": &a.Priority, "pool": &a.Pool, "project": &a.Project}
}

// MarshalText returns the values that are not empty as a URL's query does, such as
// "queue=ml&user=u-17". That is the account's key in the JSON of a [Snapshot].
func (a Account) MarshalText() ([]byte, error) {
	values := url.Values{}
	for key, value := range a.fields() {
		if *value != "" {
			values.Set(key, *value)
		}
	}
	return []byte(values.Encode()), nil
}

// UnmarshalText reads what [Account.MarshalText] has written.
func (a *Account) UnmarshalText(text []byte) error {
	values, err := url.ParseQuery(string(text))
	for key, value := range a.fields() {
		*value = values.Get(key)
	}
	return err
}

// An AccountSnapshot holds the values of one account.
type AccountSnapshot struct {
	Closed bool // it has ended and lingers

	// A job may span pools, so these are those of the account without a Pool, and
	// are nil or 0 in the others.
	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration

	Pending, Allocated instrument.Resources
	Consumed           ByResource[float64]
	HasDisk            bool                // disk is exported, since it has been above 0
	Use                map[string]Measured // by resource; nil until one has been measured

	Quota    // as it was given for just this Account
	HasQuota bool

	QuotaUsed instrument.Resources // what the jobs that the quota covers hold
}

// addAccountStakes adds the stake of the job's owner, then one for its own pool
// unless it has nothing there, and then one for each other pool of its placements.
func (s *state) addAccountStakes(e *job) {
	x := e.extras
	s.addStake(e, byOwner, x.user, x.priority, x.project)
	first := len(x.stakes)
	stakeIn := func(pool string) *stake {
		for i := first; i < len(x.stakes); i++ {
			if x.stakes[i].pool == pool {
				return &x.stakes[i]
			}
		}
		k := s.addStake(e, byAccount, x.user, x.priority, x.project, pool)
		k.pool = pool
		return k
	}

	if !x.byPlacements || x.hasSum || e.pending != (ledger.Amounts{}) {
		k := stakeIn(x.pool)
		k.pending = k.inventory.Copy(&e.pending)
		if !x.byPlacements {
			k.resources = k.inventory.Copy(&e.resources)
			return
		}
	}
	for i := range x.placements {
		k := stakeIn(x.placements[i].pool)
		k.inventory.Add(&k.resources, &x.placements[i].resources)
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
