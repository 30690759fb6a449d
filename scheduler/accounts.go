package scheduler

import (
	"net/url"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// WithAccounts also counts every job in its [Account], under cluster.scheduler.account. The
// accounts of a queue add up to the queue. Together with [WithWaitByQueue], it adds the
// attribute priority to the histogram of waits.
func WithAccounts() Option {
	return func(c *config) { c.accounts = true }
}

// An Account is a combination of queue, user, priority, pool and project that some job has, or
// that was given a quota. An empty value leaves its attribute out.
//
// An account ends once it has no job and no quota. Its levels then linger, and its counters
// stay for a day. Past the series limit, all values but Queue are [instrument.Other].
type Account struct{ Queue, User, Priority, Pool, Project string }

func (a *Account) fields() map[string]*string {
	return map[string]*string{"queue": &a.Queue, "user": &a.User, "priority": &a.Priority, "pool": &a.Pool, "project": &a.Project}
}

// MarshalText returns the non-empty values in the form of a URL query, such as
// "queue=ml&user=u-17". This text is the account's key in the JSON of a [Snapshot].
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

	// A job may span pools, so jobs are counted in the account without a Pool. In an account
	// with a Pool, these three fields are nil or 0.
	Jobs, Ended map[string]int64 // by state, as it is exported
	OldestWait  time.Duration

	Pending, Allocated instrument.Resources
	Consumed           ByResource[float64]
	HasDisk            bool                // disk is exported, since it has been above 0
	Use                map[string]Measured // by resource; nil until a job's use has been measured

	Quota    // as given to SetAccountQuota for exactly this Account
	HasQuota bool

	QuotaUsed instrument.Resources // what the jobs that the quota covers hold
}

// addAccountContributions appends the contributions of e in this order: to its owner; to the
// account of Job.Pool, unless the job has nothing in that pool; and to the account of each
// other pool among its placements.
func (s *state) addAccountContributions(e *job) {
	x := e.extras
	s.addContribution(e, byOwner, x.user, x.priority, x.project)
	first := len(x.contributions)
	inPool := func(pool string) *contribution {
		for i := first; i < len(x.contributions); i++ {
			if x.contributions[i].pool == pool {
				return &x.contributions[i]
			}
		}
		c := s.addContribution(e, byAccount, x.user, x.priority, x.project, pool)
		c.pool = pool
		return c
	}

	if !x.byPlacements || x.hasSum || e.pending != (ledger.Amounts{}) {
		c := inPool(x.pool)
		c.pending = c.inventory.Copy(&e.pending)
		if !x.byPlacements {
			c.resources = c.inventory.Copy(&e.resources)
			return
		}
	}
	for i := range x.placements {
		c := inPool(x.placements[i].pool)
		c.inventory.Add(&c.resources, &x.placements[i].resources)
	}
}

func (x *extras) owner() *subtally { return x.contributions[0].subtally }

// ownAccount returns the account of Job.Pool. The job must have a host sum, which ensures that
// it contributes to that account.
func (x *extras) ownAccount() *subtally { return x.contributions[1].subtally }

// priorityOfWait returns the value of the attribute priority for the wait of e, or "" to leave
// the attribute out.
func (s *state) priorityOfWait(e *job) string {
	if !s.accounts || !s.waitByQueue {
		return ""
	}
	return e.extras.priority
}
