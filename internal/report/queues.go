package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A Queue has the figures of its own jobs and of all queues below it.
type Queue struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`

	Jobs              map[string]int64 `json:"jobs"`              // by state
	Waiting           map[string]int64 `json:"waiting"`           // by reason
	OldestWaitSeconds *int64           `json:"oldestWaitSeconds"` // nil if something waits, and no wait is known

	Pending    Amounts `json:"pending"`
	Allocated  Amounts `json:"allocated"`
	Guaranteed Amounts `json:"guaranteed"`
	Limit      Amounts `json:"limit"`
	Measured   Amounts `json:"measured,omitempty"` // the part of Allocated whose use is known
	Busy       Amounts `json:"busy,omitempty"`     // the part of Measured

	depth   int
	byClass map[scheduler.Class]int64
	oldest  time.Duration
}

// Depth returns how many of the report's queues are above q.
func (q *Queue) Depth() int { return q.depth }

// Count returns the number of jobs in some classes.
func (q *Queue) Count(classes ...scheduler.Class) (n int) {
	for _, class := range classes {
		n += int(q.byClass[class])
	}
	return n
}

const unspecified = "unspecified"

// shows reports whether a queue is the one that was asked for, or below it.
func (m *maker) shows(queue string) bool {
	for queue != m.Queue && queue != "" {
		queue = m.snapshot.Queues[queue].Under
	}
	return queue == m.Queue
}

func (m *maker) queues() []Queue {
	var top []string
	below := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(m.snapshot.Queues)) {
		if under := m.snapshot.Queues[name].Under; name == m.Queue || under == "" && m.Queue == "" {
			top = append(top, name)
		} else if under != "" {
			below[under] = append(below[under], name)
		}
	}
	all := []Queue{}
	for _, name := range top {
		all = m.appendTree(all, name, below, 0)
	}
	return all
}

// appendTree appends a queue and those below it, if they have a job or a quota.
func (m *maker) appendTree(all []Queue, name string, below map[string][]string, depth int) []Queue {
	q, at := m.queue(name, depth), len(all)
	all = append(all, Queue{})
	for _, child := range below[name] {
		next := len(all)
		if all = m.appendTree(all, child, below, depth+1); len(all) > next {
			q.add(&all[next])
		}
	}
	if q.OldestWaitSeconds = new(int64); len(q.Waiting) > 0 {
		q.OldestWaitSeconds = knownWait(q.oldest)
	}
	if all[at] = q; len(all) == at+1 && sum(q.Jobs) == 0 && len(q.Guaranteed)+len(q.Limit) == 0 {
		return all[:at]
	}
	return all
}

// queue returns a Queue with the resources of its whole subtree. The caller adds the jobs and measurements of its children.
func (m *maker) queue(name string, depth int) Queue {
	own := m.snapshot.Queues[name]
	whole, isParent := m.snapshot.Parents[name]
	if !isParent {
		whole = scheduler.ParentSnapshot{Pending: own.Pending, Allocated: own.Allocated, Quota: own.Quota}
	}
	if m.HideQuotas {
		whole.Quota = scheduler.Quota{}
	}
	q := Queue{
		Name: name, Parent: own.Under, Jobs: map[string]int64{}, Waiting: map[string]int64{}, byClass: map[scheduler.Class]int64{}, depth: depth, oldest: own.OldestWait,
		Pending: m.amounts(whole.Pending), Allocated: m.amounts(whole.Allocated), Guaranteed: m.amounts(whole.Guaranteed), Limit: m.limits(whole.Quota, true),
	}
	q.Measured, q.Busy = Amounts{}, Amounts{}
	for resource, use := range own.Use {
		if use.Allocated > 0 && m.wants(resource) {
			q.Measured[resource], q.Busy[resource] = float64(use.Allocated), use.Busy
		}
	}
	for state, n := range own.Jobs {
		q.Jobs[state] = n
		q.byClass[m.snapshot.Classes[state]] += n
	}
	maps.Copy(q.Waiting, own.Waiting)
	if own.Waiting == nil { // the set has no reasons until it is given one
		q.Waiting[unspecified] = q.byClass[scheduler.ClassWaiting] + q.byClass[scheduler.ClassReserved]
	}
	maps.DeleteFunc(q.Waiting, func(_ string, n int64) bool { return n == 0 })
	return q
}

func (q *Queue) add(child *Queue) {
	addAll(q.Jobs, child.Jobs)
	addAll(q.Waiting, child.Waiting)
	addAll(q.byClass, child.byClass)
	addAll(q.Measured, child.Measured)
	addAll(q.Busy, child.Busy)
	q.oldest = max(q.oldest, child.oldest)
}

func addAll[K comparable, N int64 | float64](to, more map[K]N) {
	for key, n := range more {
		to[key] += n
	}
}

func sum(counts map[string]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// knownWait is nil for a wait that starts with the reading, because its source did not date it.
func knownWait(d time.Duration) *int64 {
	if d <= 0 {
		return nil
	}
	return new(int64(d.Seconds()))
}

// An Account is what one user asks for and holds in a queue, for one project, at one priority and
// in one pool. Among the Quotas it is a quota, and Allocated is what the jobs that it covers hold.
type Account struct {
	Queue    string `json:"queue"`
	User     string `json:"user"`
	Project  string `json:"project,omitempty"`
	Priority string `json:"priority"`
	Pool     string `json:"pool"`

	Allocated  Amounts `json:"allocated"`
	Pending    Amounts `json:"pending,omitzero"`
	Guaranteed Amounts `json:"guaranteed,omitzero"`
	Limit      Amounts `json:"limit,omitzero"`
}

// accounts returns the accounts, the largest holder first, and the quotas.
func (m *maker) accounts() (holders, quotas []Account) {
	values := func(a scheduler.Account) []string { return []string{a.Queue, a.User, a.Project, a.Priority, a.Pool} }
	var keys []scheduler.Account
	for key, a := range m.snapshot.Accounts {
		if m.Accounts || a.HasQuota {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b scheduler.Account) int { return slices.Compare(values(a), values(b)) })
	for _, key := range keys {
		a := m.snapshot.Accounts[key]
		entry := Account{key.Queue, key.User, key.Project, key.Priority, key.Pool, m.amounts(a.Allocated), m.amounts(a.Pending), nil, nil}
		if m.Accounts && m.shows(key.Queue) && len(entry.Allocated)+len(entry.Pending) > 0 {
			holders = append(holders, entry)
		}
		if a.HasQuota && !m.HideQuotas && (key.Queue == "" || m.shows(key.Queue)) {
			entry.Allocated, entry.Pending, entry.Guaranteed, entry.Limit = m.amounts(a.QuotaUsed), nil, m.amounts(a.Guaranteed), m.limits(a.Quota, true)
			quotas = append(quotas, entry)
		}
	}
	slices.SortStableFunc(holders, func(a, b Account) int {
		return cmp.Or(compareSizes(a.Allocated, b.Allocated), compareSizes(a.Pending, b.Pending))
	})
	return holders, quotas
}
