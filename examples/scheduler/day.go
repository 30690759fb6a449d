package main

import (
	"context"
	"fmt"
	"time"
)

// habits says who submits what, and how often.
var habits = []struct {
	every time.Duration
	job   job
}{
	{6 * time.Hour, job{id: "server", queue: "serving", user: "chat", priority: high, gpus: 3, length: 30 * time.Hour, busy: 0.55}},
	{150 * time.Minute, job{id: "burst", queue: "serving", user: "search", priority: high, gpus: 6, length: 50 * time.Minute, busy: 0.8}},
	{25 * time.Minute, job{id: "notebook", queue: "notebooks", user: "students", priority: normal, gpus: 2, length: 2 * time.Hour, busy: 0.2}},
	{35 * time.Minute, job{id: "sweep", queue: "training", user: "vision", priority: low, gpus: 3, length: 5 * time.Hour, busy: 0.85}},
	{7 * time.Hour, job{id: "model", queue: "training", user: "speech", priority: normal, gpus: 8, length: 6 * time.Hour, busy: 0.95}},
}

// newCluster returns a cluster of 64 GPUs, whose time begins at start.
func newCluster(m metrics, start time.Time) *batch {
	b := &batch{limits: map[string]int64{}, used: map[string]int64{}, metrics: m}
	b.setTime(start)
	for i := range 8 {
		b.addNode(fmt.Sprint("node-", i), "h100", 8)
	}
	b.addQueue("serving", 24)
	b.addQueue("notebooks", 8)
	b.addQueue("training", 56)
	return b
}

// minute submits the jobs that are due so long after the start, and makes a pass.
func (b *batch) minute(t time.Duration) {
	for _, h := range habits {
		if t%h.every == 0 {
			h.job.id += fmt.Sprint("-", int(t/h.every)+1)
			if h.job.queue == "notebooks" && t/h.every%3 == 0 {
				h.job.busy = 0 // its user has left
			}
			b.submit(h.job)
		}
	}
	b.pass()
}

// simulate runs the cluster from midnight on, and returns the time at its end.
func simulate(ctx context.Context, m metrics, duration time.Duration) time.Time {
	midnight := time.Now().Truncate(24 * time.Hour)
	b := newCluster(m, midnight)
	for t := time.Duration(0); t < duration && ctx.Err() == nil; t += time.Minute {
		b.minute(t)
		b.setTime(midnight.Add(t + time.Minute))
	}
	return b.now
}
