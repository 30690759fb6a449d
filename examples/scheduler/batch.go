package main

import (
	"slices"
	"time"
)

type state string

const queued, running, succeeded, canceled state = "queued", "running", "succeeded", "canceled"

const high, normal, low = "high", "normal", "low"

type job struct {
	id, queue, user, priority string
	gpus                      int64
	length                    time.Duration
	busy                      float64 // how much it uses its GPUs, from 0 to 1

	state                        state
	why, node                    string
	waitingSince, started, ended time.Time
}

type node struct {
	name, pool string
	gpus, free int64
}

// A batch scheduler gives each job the GPUs of one node, within its queue's limit.
// A job of high priority preempts those of low priority, which start over. No node
// is ever held back for a large job, so small ones can starve it.
type batch struct {
	now     time.Time
	nodes   []*node
	limits  map[string]int64 // GPUs by queue
	used    map[string]int64
	jobs    []*job
	metrics metrics
}

func (b *batch) setTime(now time.Time) {
	b.now = now
	b.metrics.SetTime(now) // only a simulation needs this
}

func (b *batch) addNode(name, pool string, gpus int64) {
	n := &node{name, pool, gpus, gpus}
	b.nodes = append(b.nodes, n)
	b.metrics.node(n)
}

func (b *batch) addQueue(name string, limit int64) {
	b.limits[name] = limit
	b.metrics.queue(name, limit)
}

func (b *batch) submit(j job) {
	j.state, j.waitingSince = queued, b.now
	b.jobs = append(b.jobs, &j)
}

// pass ends the jobs that are done, and places those that fit.
func (b *batch) pass() {
	for _, j := range b.jobs {
		switch {
		case j.state == queued:
			b.place(j)
		case b.now.Sub(j.started) >= j.length:
			b.release(j)
			j.state, j.ended = succeeded, b.now
		}
		b.metrics.job(j) // changed or not
		switch j.state {
		case running:
			b.metrics.measure(j)
		case succeeded:
			b.metrics.forget(j)
		}
	}
	b.jobs = slices.DeleteFunc(b.jobs, func(j *job) bool { return j.state == succeeded })
}

func (b *batch) place(j *job) {
	if b.used[j.queue]+j.gpus > b.limits[j.queue] {
		j.why = "over_quota"
		return
	}
	if j.priority == high {
		b.makeRoom(j.gpus)
	}
	n := b.emptiest()
	if n.free < j.gpus {
		j.why = "no_node_has_room"
		return
	}
	n.free -= j.gpus
	b.used[j.queue] += j.gpus
	j.state, j.why, j.node, j.started = running, "", n.name, b.now
}

// makeRoom preempts jobs of low priority, the newest first, until some node has that
// many GPUs free.
func (b *batch) makeRoom(gpus int64) {
	for _, victim := range slices.Backward(b.jobs) {
		if victim.priority == low && victim.state == running && b.emptiest().free < gpus {
			b.release(victim)
			victim.state, victim.why, victim.waitingSince = queued, "preempted", b.now
			b.metrics.job(victim)
		}
	}
}

func (b *batch) emptiest() *node {
	return slices.MaxFunc(b.nodes, func(m, n *node) int { return int(m.free - n.free) })
}

func (b *batch) release(j *job) {
	b.nodes[slices.IndexFunc(b.nodes, func(n *node) bool { return n.name == j.node })].free += j.gpus
	b.used[j.queue] -= j.gpus
	j.node = ""
}
