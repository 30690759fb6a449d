package main

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// metrics is all of the scheduler's instrumentation.
type metrics struct{ *scheduler.Scheduler[state] }

func newMetrics(reg *instrument.Registry, options ...scheduler.Option) (metrics, error) {
	s, err := scheduler.New(reg, scheduler.States[state]{
		Waiting: []state{queued}, Active: []state{running}, Terminal: []state{succeeded, canceled},
	}, append(options, scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithShape("8xgpu", gpus(8)))...)
	return metrics{s}, err
}

func (m metrics) job(j *job) {
	m.JobObserved(j.id, scheduler.Job[state]{
		Queue: j.queue, User: j.user, Priority: j.priority,
		State: j.state, Reason: j.why, Resources: gpus(j.gpus), Node: j.node,
		WaitingSince: j.waitingSince, Placed: j.started, Ended: j.ended,
	})
}

func (m metrics) measure(j *job) {
	m.JobMeasured(j.id, "gpu", scheduler.Use{Mean: j.busy, Peak: j.busy})
}

func (m metrics) forget(j *job) { m.JobForgotten(j.id, canceled) }

func (m metrics) node(n *node) {
	m.NodeObserved(n.name, scheduler.Node{Pool: n.pool, Capacity: gpus(n.gpus)})
}

func (m metrics) queue(name string, limit int64) {
	m.SetQueueQuota(name, scheduler.Quota{Limit: gpus(limit)})
}

func gpus(n int64) instrument.Resources {
	return instrument.Resources{Custom: map[string]int64{"gpu": n}}
}
