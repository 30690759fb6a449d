package main

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A report is one reading of the cluster.
type report struct {
	Queues   []queue      `json:"queues"`
	Pools    []pool       `json:"pools"`
	Oldest   []job        `json:"oldest,omitempty"`
	Stalled  []job        `json:"stalled,omitempty"`
	Accounts []account    `json:"accounts,omitempty"`
	Fits     []fit        `json:"fits,omitempty"`
	Kueue    *kueueReport `json:"kueue,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
}

type queue struct {
	Name string           `json:"name"`
	Pods map[string]int64 `json:"pods"` // by state
	backlog
	Allocated quantities `json:"allocated"`
	Limit     quantities `json:"limit"`
}

// A backlog is what waits in a queue.
type backlog struct {
	Waiting           map[string]int64 `json:"waiting"` // by reason
	OldestWaitSeconds int64            `json:"oldestWaitSeconds"`
	Pending           quantities       `json:"pending"`
}

type pool struct {
	Name                  string     `json:"name"`
	Nodes                 int64      `json:"nodes"` // schedulable, as in the next three
	Capacity              quantities `json:"capacity"`
	Free                  quantities `json:"free"`
	LargestFree           quantities `json:"largestFree"`
	UnschedulableNodes    int64      `json:"unschedulableNodes"`
	UnschedulableCapacity quantities `json:"unschedulableCapacity"`
}

// unexported returns a Registry on which every queue can keep its name.
func unexported() *instrument.Registry {
	return instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(math.MaxInt32))
}

func (c *cluster) report(ctx context.Context) (*report, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { c.console.Log("%v", err) }))
	if err := c.list(ctx); err != nil {
		return nil, err
	}
	w, err := c.record(ctx, unexported())
	defer w.close()
	if err != nil {
		return nil, err
	}
	snapshot := w.pods.Scheduler().Snapshot()
	r := &report{
		Queues: c.queuesOf(snapshot), Pools: poolsOf(snapshot), Accounts: c.accountsOf(snapshot),
		Oldest: c.oldest(w.pods.Scheduler(), c.podNames), Stalled: c.stalled(w.pods.Scheduler(), c.podNames), Kueue: c.kueueReport(w.kueue),
	}
	if c.queue != "" && len(r.Queues) == 0 && (r.Kueue == nil || len(r.Kueue.Queues) == 0) {
		c.note("no queue named %s has a job or a quota", c.queue)
	}
	r.Fits, err = c.fits(ctx, r.Pools)
	r.Notes = c.notes
	return r, err
}

func (c *cluster) shows(queue string) bool { return c.queue == "" || c.queue == queue }

func (c *cluster) queuesOf(s scheduler.Snapshot) []queue {
	queues := []queue{}
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		q := s.Queues[name]
		entry := queue{name, q.Jobs, newBacklog(&q, q.Jobs["pending"]), newQuantities(q.Allocated), limits(q.Quota)}
		if c.shows(name) && (len(entry.Limit) > 0 || sum(q.Jobs) > 0) {
			queues = append(queues, entry)
		}
	}
	return queues
}

func newBacklog(q *scheduler.QueueSnapshot, waiting int64) backlog {
	b := backlog{map[string]int64{}, int64(q.OldestWait.Seconds()), newQuantities(q.Pending)}
	for reason, n := range q.Waiting {
		if n > 0 {
			b.Waiting[reason] = n
		}
	}
	if len(b.Waiting) == 0 && waiting > 0 { // the set has no reasons until it is given one
		b.Waiting[unspecified] = waiting
	}
	return b
}

const unspecified = "unspecified"

func sum(counts map[string]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

func poolsOf(s scheduler.Snapshot) []pool {
	pools := []pool{}
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		if p := s.Pools[name]; p.Nodes+p.UnschedulableNodes > 0 {
			pools = append(pools, pool{
				name, p.Nodes, newQuantities(p.Capacity), newQuantities(p.Free), newQuantities(p.LargestFree),
				p.UnschedulableNodes, newQuantities(p.UnschedulableCapacity),
			})
		}
	}
	return pools
}

// fits records the cluster once more, with a pool for each set of taints.
func (c *cluster) fits(ctx context.Context, pools []pool) (all []fit, _ error) {
	if len(c.shapes) == 0 {
		return nil, nil
	}
	if c.nodes == nil {
		return nil, errors.New("-fit needs the nodes and the pods of all namespaces, which you may not list")
	}
	groups := poolAndTaints{label: c.poolLabel}
	w, err := c.watchPods(ctx, unexported(), kube.WithPoolFunc(groups.groupOf))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	for _, s := range c.shapes {
		all = append(all, groups.fits(s, w.Scheduler().Fits(s.requests))...)
		for resource := range newQuantities(s.requests) {
			if !slices.ContainsFunc(pools, func(p pool) bool { return p.Capacity[resource]+p.UnschedulableCapacity[resource] > 0 }) {
				c.note("no node has any %s", resource)
			}
		}
	}
	return all, nil
}
