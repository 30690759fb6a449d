package main

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/metric/noop"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/yarn"
)

// A queueReport is one reading of a sub-cluster's scheduler.
type queueReport struct {
	Error      string        `json:"error,omitempty"` // of the parts that are missing
	Notes      []string      `json:"notes,omitempty"` // on the figures that are left out or estimated
	Queues     []queue       `json:"queues"`          // each before its children
	Users      []holder      `json:"users"`
	Oldest     []application `json:"oldest"`
	Partitions []partition   `json:"partitions"`
}

// A queue has the use and the waiting applications of its whole subtree.
type queue struct {
	Path              string           `json:"path"`
	Guaranteed        amounts          `json:"guaranteed"`
	Limit             amounts          `json:"limit"`
	Used              amounts          `json:"used"`
	Pending           amounts          `json:"pending"`
	Waiting           map[string]int64 `json:"waiting"`           // applications, by reason
	OldestWaitSeconds *int64           `json:"oldestWaitSeconds"` // nil if something waits, and no wait is known

	oldest time.Duration
}

type holder struct {
	Name    string  `json:"name"`
	Used    amounts `json:"used"`
	Pending amounts `json:"pending"`
}

type application struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	User        string  `json:"user"`
	Queue       string  `json:"queue"`
	Reason      string  `json:"reason"`
	WaitSeconds *int64  `json:"waitSeconds"` // nil if it is not known
	Pending     amounts `json:"pending"`
}

type partition struct {
	Name               string  `json:"name"`
	Nodes              int64   `json:"nodes"` // running, as in the next three
	Capacity           amounts `json:"capacity"`
	Free               amounts `json:"free"`
	LargestFree        amounts `json:"largestFree"`
	UnschedulableNodes int64   `json:"unschedulableNodes"`
}

// amounts holds resources under YARN's names and in its units.
type amounts map[string]int64

const memoryMB, vcores = "memory-mb", "vcores"

// newAmounts leaves out what is 0.
func newAmounts(r instrument.Resources) amounts {
	a := amounts{memoryMB: r.Memory >> 20, vcores: r.MilliCPU / 1000}
	maps.Copy(a, r.Custom)
	maps.DeleteFunc(a, func(_ string, n int64) bool { return n == 0 })
	return a
}

func (a amounts) add(r instrument.Resources) {
	for name, n := range newAmounts(r) {
		a[name] += n
	}
}

// limits keeps a limit of 0, which is not the same as none.
func limits(q scheduler.Quota) amounts {
	a := newAmounts(q.Limit)
	maps.Copy(a, q.Limit.Custom)
	for name, zero := range map[string]bool{memoryMB: q.ZeroMemory, vcores: q.ZeroCPU} {
		if zero {
			a[name] = 0
		}
	}
	return a
}

// maxNamed is how many users and applications a report names.
const maxNamed = 10

func readQueues(ctx context.Context, client *yarn.Client) (*queueReport, error) {
	reading, readErr := client.Read(ctx)
	// Nothing is exported, so every queue can keep its name.
	reg := instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(math.MaxInt32))
	recorder, err := yarn.New(reg, "unnamed")
	if err != nil {
		return nil, err
	}
	defer recorder.Close()
	now := cmp.Or(reading.Time(), time.Now()) // the server's clock has dated the applications
	recorder.Scheduler().SetTime(now)
	recorder.Record(reading)

	s := recorder.Scheduler().Snapshot()
	r := &queueReport{Notes: recorder.Notes(), Queues: queuesOf(s), Users: holdersOf(s), Oldest: []application{}, Partitions: partitionsOf(s)}
	for _, w := range recorder.Scheduler().Oldest("", maxNamed) {
		name, user := reading.Application(w.ID)
		r.Oldest = append(r.Oldest, application{w.ID, name, user, w.Queue, cmp.Or(w.Reason, unspecified), knownWait(now.Sub(w.Since)), newAmounts(w.Pending)})
	}
	if readErr != nil {
		r.Error = readErr.Error()
	}
	return r, readErr
}

// knownWait is nil for a wait that starts at the only reading, because the server did not date it.
func knownWait(d time.Duration) *int64 {
	if d <= 0 {
		return nil
	}
	return new(int64(d.Seconds()))
}

const unspecified = "unspecified"

func queuesOf(s scheduler.Snapshot) []queue {
	byPath := map[string]*queue{}
	for path, q := range s.Queues {
		quota, used, pending := q.Quota, q.Allocated, q.Pending
		if p, ok := s.Parents[path]; ok {
			quota, used, pending = p.Quota, p.Allocated, p.Pending
		}
		byPath[path] = &queue{path, newAmounts(quota.Guaranteed), limits(quota), newAmounts(used), newAmounts(pending), map[string]int64{}, new(int64), 0}
	}
	for path, q := range s.Queues {
		for end := len(path); end >= 0; end = strings.LastIndex(path[:end], ".") {
			if above := byPath[path[:end]]; above != nil {
				above.addWaiting(&q)
			}
		}
	}
	queues := []queue{}
	for _, q := range byPath {
		queues = append(queues, *q)
	}
	slices.SortFunc(queues, func(a, b queue) int { return slices.Compare(strings.Split(a.Path, "."), strings.Split(b.Path, ".")) })
	return queues
}

func (q *queue) addWaiting(from *scheduler.QueueSnapshot) {
	q.oldest = max(q.oldest, from.OldestWait)
	if from.Waiting == nil && from.Jobs["pending"] > 0 { // the set has no reasons until it is given one
		q.Waiting[unspecified] += from.Jobs["pending"]
	}
	for reason, n := range from.Waiting {
		if n > 0 {
			q.Waiting[reason] += n
		}
	}
	if len(q.Waiting) > 0 {
		q.OldestWaitSeconds = knownWait(q.oldest)
	}
}

// holdersOf returns the users with the largest shares of any resource in use.
func holdersOf(s scheduler.Snapshot) []holder {
	byName, total := map[string]holder{}, amounts{}
	for key, account := range s.Accounts {
		if _, ok := byName[key.User]; !ok {
			byName[key.User] = holder{key.User, amounts{}, amounts{}}
		}
		byName[key.User].Used.add(account.Allocated)
		byName[key.User].Pending.add(account.Pending)
		total.add(account.Allocated)
	}
	share := func(h holder) (largest float64) {
		for name, n := range h.Used {
			largest = max(largest, float64(n)/float64(total[name]))
		}
		return largest
	}
	all := slices.DeleteFunc(slices.AppendSeq([]holder{}, maps.Values(byName)), func(h holder) bool { return len(h.Used) == 0 })
	slices.SortFunc(all, func(a, b holder) int { return cmp.Or(cmp.Compare(share(b), share(a)), cmp.Compare(a.Name, b.Name)) })
	return all[:min(len(all), maxNamed)]
}

func partitionsOf(s scheduler.Snapshot) []partition {
	all := []partition{}
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		p := s.Pools[name]
		all = append(all, partition{name, p.Nodes, newAmounts(p.Capacity), newAmounts(p.Free), newAmounts(p.LargestFree), p.UnschedulableNodes})
	}
	return all
}
