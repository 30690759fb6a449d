package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

type job = scheduler.Job[string]

var demand = instrument.Resources{MilliCPU: 500, Memory: 1 << 30, Custom: map[string]int64{"gpu": 1}}

var jobStates = scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done", "failed"}}

// A cluster has jobs that are half waiting and half running. Its users are in each of its queues.
type cluster struct{ jobs, nodes, queues, users int }

var (
	smallCluster = cluster{jobs: 10_000, nodes: 100, queues: 10, users: 10}
	largeCluster = cluster{jobs: 150_000, nodes: 5000, queues: 100, users: 50}
)

func (c cluster) open(options ...scheduler.Option) (*scheduler.Scheduler[string], *sdkmetric.ManualReader) {
	reg, reader := newRegistry()
	s := must(scheduler.New(reg, jobStates, options...))
	capacity := instrument.Resources{MilliCPU: 64_000, Memory: 512 << 30, Custom: map[string]int64{"gpu": 32}}
	for i := range c.nodes {
		s.NodeObserved(fmt.Sprint("node-", i), scheduler.Node{Pool: fmt.Sprint("pool-", i%5), Capacity: capacity})
	}
	for i, id := range newIDs(-1, c.jobs) {
		j := job{Queue: fmt.Sprint("queue-", i%c.queues), User: fmt.Sprint("user-", i/c.queues%c.users), State: "queued", Reason: "no_room", Resources: demand}
		s.JobObserved(id, j)
		if (i+i/c.queues/c.users)%2 == 1 {
			j.State, j.Reason, j.Node = "running", "", fmt.Sprint("node-", i%c.nodes)
			s.JobObserved(id, j)
		}
	}
	return s, reader
}

var unchangedJob = work{name: "`JobObserved`, nothing changed", contenders: []contender{
	{ours, func() loop {
		s, _ := smallCluster.open()
		j := job{Queue: "queue-1", State: "running", Node: "node-1", Resources: demand, Submitted: time.Now().Round(0), Placed: time.Now().Round(0)}
		id := newIDs(0, 1)[0]
		return repeat(func() { s.JobObserved(id, j) })
	}},
	{promLabels, func() loop {
		vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "bench"}, []string{"queue", "state"})
		return repeat(func() { vec.WithLabelValues("queue-1", "running").Set(1) })
	}},
}}

// jobLives takes a job from waiting with a reason, over running on a node, to
// ended and forgotten, among 10,000 others.
func jobLives(options ...scheduler.Option) loop {
	s, _ := smallCluster.open(options...)
	ids := make([][]string, runtime.GOMAXPROCS(0))
	for worker := range ids {
		ids[worker] = newIDs(worker, 5000)
	}
	return func(worker, n int) {
		for i := range n {
			id, j := ids[worker][i%5000], job{Queue: "queue-1", User: "user-1", State: "queued", Reason: "no_room", Resources: demand}
			s.JobObserved(id, j)
			j.State, j.Reason, j.Node = "running", "", "node-1"
			s.JobObserved(id, j)
			j.State = "done"
			s.JobObserved(id, j)
			s.JobForgotten(id, "failed")
		}
	}
}

type updates []update

func (all *updates) add(metric string, by float64, pairs ...string) {
	u := update{metric: metric, by: by}
	for i := 0; i < len(pairs); i += 2 {
		u.keys, u.values = append(u.keys, pairs[i]), append(u.values, pairs[i+1])
	}
	*all = append(*all, u)
}

func (all *updates) addResources(suffix string, by float64, pairs ...string) {
	all.add("cpu_"+suffix, by/2, pairs...)
	all.add("memory_"+suffix, by*(1<<30), pairs...)
	all.add("resource_"+suffix, by, append(pairs, "resource", "gpu")...)
}

// jobUpdates is what a host does by hand for the same figures, but for the oldest
// wait and the largest free block, which no counter can give.
func jobUpdates() (all updates) {
	for _, by := range []float64{+1, -1} {
		all.add("active", by, "queue", "queue-1", "state", "queued")
		all.add("waiting", by, "queue", "queue-1", "reason", "no_room")
		all.addResources("pending", by, "queue", "queue-1")
		all.add("active", by, "queue", "queue-1", "state", "running")
		all.addResources("allocated", by, "queue", "queue-1")
		all.addResources("free", -by, "pool", "pool-1")
	}
	all.addResources("consumed", 60, "queue", "queue-1")
	all.add("ended", 1, "queue", "queue-1", "state", "done")
	all.add("terminations", 1, "queue", "queue-1", "state", "done", "reason", "unspecified")
	return all
}

// accountUpdates is jobUpdates, with those for an account and for a run's outcome.
func accountUpdates() updates {
	all := jobUpdates()
	account := func(key, value string) []string {
		return []string{"queue", "queue-1", "user", "user-1", "priority", "", key, value}
	}
	for _, by := range []float64{+1, -1} {
		all.add("account_active", by, account("state", "queued")...)
		all.addResources("account_pending", by, account("pool", "")...)
		all.add("account_active", by, account("state", "running")...)
		all.addResources("account_allocated", by, account("pool", "pool-1")...)
	}
	all.addResources("account_consumed", 60, account("pool", "pool-1")...)
	all.add("account_ended", 1, account("state", "done")...)
	all.addResources("run_consumed", 60, "queue", "queue-1", "state", "done")
	return all
}

// withDurations adds the samples of a wait and of a run to each turn of a loop.
func withDurations(newUpdates func() loop, newRecorder func() func()) func() loop {
	return func() loop {
		update, record := newUpdates(), newRecorder()
		return func(worker, n int) {
			for range n {
				update(worker, 1)
				record()
			}
		}
	}
}

func durationsByLabel() func() {
	wait := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "wait"})
	run := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "run"}, []string{"state"})
	return func() { wait.Observe(1); run.WithLabelValues("done").Observe(60) }
}

var jobLife = work{name: "A job's life by `JobObserved`", contenders: []contender{
	{ours, func() loop { return jobLives() }},
	{promBound, withDurations(promByHand(jobUpdates(), true), func() func() {
		wait, run := promHistogram().WithLabelValues("", "", ""), promHistogram().WithLabelValues("", "", "")
		return func() { wait.Observe(1); run.Observe(60) }
	})},
	{promLabels, withDurations(promByHand(jobUpdates(), false), durationsByLabel)},
	{otelPlain, withDurations(otelByHand(jobUpdates(), false), func() func() {
		wait, run := otelHistogram(), otelHistogram()
		return func() {
			wait.Record(ctx, 1)
			run.Record(ctx, 60, metric.WithAttributes(attribute.String("state", "done")))
		}
	})},
}}

var accountedLife = work{name: "A job's life with accounts and run outcomes", contenders: []contender{
	{ours, func() loop { return jobLives(scheduler.WithAccounts(), scheduler.WithRunOutcomes()) }},
	{promLabels, withDurations(promByHand(accountUpdates(), false), durationsByLabel)},
}}

// partLives adds a part to a job that has some, and ends its oldest.
func partLives(parts int, options ...scheduler.Option) func() loop {
	return func() loop {
		s, _ := smallCluster.open(options...)
		s.JobObserved("app", job{Queue: "queue-1", User: "user-1", State: "running"})
		ids, next := newIDs(0, 2*parts), 0
		placement := scheduler.Placement{Node: "node-1", Pool: "pool-1", Resources: demand}
		for ; next < parts; next++ {
			s.PlacementObserved("app", ids[next], placement)
		}
		return repeat(func() {
			s.PlacementObserved("app", ids[next%len(ids)], placement)
			s.PlacementEnded("app", ids[(next-parts)%len(ids)], "done")
			next++
		})
	}
}

func partLife(name string, options ...scheduler.Option) work {
	return work{name: name, serialOnly: true, contenders: []contender{
		{"A job's life", func() loop { return jobLives(options...) }},
		{"Among 10 parts", partLives(10, options...)},
		{"Among 100,000 parts", partLives(100_000, options...)},
	}}
}

var (
	plainPart     = partLife("Adding and ending a part")
	accountedPart = partLife("Adding and ending a part, with accounts and run outcomes", scheduler.WithAccounts(), scheduler.WithRunOutcomes())
)

func withJobs(jobs int) func() loop {
	return func() loop {
		_, reader := cluster{jobs: jobs, nodes: 5000, queues: 1000, users: 1}.open()
		return collections(reader)
	}
}

var collectJobs = work{name: "Collection of 1,000 queues and 5,000 nodes, by jobs", serialOnly: true, contenders: []contender{
	{ours + ", 1,000", withJobs(1000)},
	{ours + ", 150,000", withJobs(150_000)},
}}

func everyOption() []scheduler.Option {
	options := []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes()}
	for gpus := range int64(5) {
		shape := instrument.Resources{MilliCPU: 4000 << gpus, Memory: 32 << 30, Custom: map[string]int64{"gpu": 1 << gpus}}
		options = append(options, scheduler.WithShape(fmt.Sprint("shape-", gpus), shape))
	}
	return options
}

func withAccounts(c cluster) func() loop {
	return func() loop {
		_, reader := c.open(everyOption()...)
		return collections(reader)
	}
}

var collectAccounts = work{name: "Collection with accounts and 5 shapes", serialOnly: true, contenders: []contender{
	{"15,000 jobs, 500 accounts, 500 nodes", withAccounts(cluster{jobs: 15_000, nodes: 500, queues: 10, users: 50})},
	{"15,000 jobs, 5,000 accounts, 5,000 nodes", withAccounts(cluster{jobs: 15_000, nodes: 5000, queues: 100, users: 50})},
	{"150,000 jobs, 5,000 accounts, 5,000 nodes", withAccounts(largeCluster)},
}}
