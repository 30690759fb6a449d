package main

import (
	"context"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/scheduler"
)

// The host's own types for states and events.
type (
	jobState  string
	eventType string
)

const (
	queued, running, completed, failed jobState  = "queued", "running", "completed", "failed"
	submit, schedule, finish           eventType = "submit", "schedule", "finish"
)

var jobStates = scheduler.States[jobState]{Waiting: []jobState{queued}, Active: []jobState{running}, Terminal: []jobState{completed, failed}}

type event struct {
	kind     eventType
	enqueued time.Time
}

// step sends a burst of events, and handles those that fit in the queue.
func (c *cluster) step(ctx context.Context) error {
	for range c.random.IntN(10) {
		select {
		case c.events <- event{[]eventType{submit, schedule, schedule, schedule, finish}[c.random.IntN(5)], time.Now()}:
		default:
			c.loop.EventsDropped("queue_full", 1)
		}
	}
	for len(c.events) > 0 {
		e := <-c.events
		c.loop.RecordWait(ctx, time.Since(e.enqueued))
		if err := c.handle(ctx, e); err != nil {
			return err
		}
	}
	c.monitorNode(ctx)
	return nil
}

func (c *cluster) onEvent(ctx context.Context, e event) error {
	switch {
	case e.kind == submit && len(c.waiting) < 50:
		c.submitted++
		id := fmt.Sprint("job-", c.submitted)
		c.waiting = append(c.waiting, id)
		c.observe(id, queued, "insufficient_resources")
	case e.kind == schedule:
		start := time.Now()
		result := c.placeJob(ctx)
		c.jobs.RecordAttempt(ctx, time.Since(start), result)
	case e.kind == finish && len(c.running) > 6:
		c.endJob(c.running[0], c.random.IntN(10) == 0)
		c.jobs.JobForgotten(c.running[0], failed)
		c.running = c.running[1:]
	}
	return nil
}

func (c *cluster) observe(id string, state jobState, reason string) {
	c.jobs.JobObserved(id, newJob(state, reason))
}

func newJob(state jobState, reason string) scheduler.Job[jobState] {
	job := scheduler.Job[jobState]{Queue: "root.batch", Project: "sales", User: "etl", Pool: "gpu", State: state, Reason: reason, Resources: demand}
	if state == running {
		job.Node = "node-1"
	}
	return job
}

// start reports a job that is placed, pulls its image, and then begins its work.
func (c *cluster) start(id string) {
	job := newJob(running, "")
	job.Stall = "image_pull"
	c.jobs.JobObserved(id, job)
	job.Stall, job.Started = "", time.Now()
	c.jobs.JobObserved(id, job)
	for resource := range demand.Custom {
		c.jobs.JobMeasured(id, resource, scheduler.Use{Mean: c.random.Float64(), Peak: 1})
	}
}

func (c *cluster) placeJob(ctx context.Context) scheduler.Result {
	if len(c.waiting) == 0 {
		return scheduler.ResultIdle
	}
	if len(c.running) == 12 {
		return scheduler.ResultUnschedulable
	}
	id := c.waiting[0]
	c.waiting, c.running = c.waiting[1:], append(c.running, id)
	if c.random.IntN(8) == 0 { // its first start fails
		c.observe(id, running, "")
		c.observe(id, queued, "launch_failed")
	}
	c.start(id)

	c.master.FrameworkMessageReceived("batch")
	c.master.Message(master.MessageLaunchTasks)
	c.master.TaskLaunched(id, master.Task{Resources: demand})
	c.master.FrameworkMessageProcessed("batch")

	c.node.ContainerAccepted(id, nodemanager.Container{Resources: demand})
	c.node.CacheHit(200 << 20)
	c.node.RecordLocalization(ctx, time.Duration(c.random.IntN(3000))*time.Millisecond)
	c.node.RecordLaunch(ctx, time.Duration(c.random.IntN(400))*time.Millisecond)
	c.node.SetContainerState(id, nodemanager.StateRunning)
	c.master.TaskUpdated(id, master.Status{State: master.TaskRunning})
	return scheduler.ResultPlaced
}

func (c *cluster) endJob(id string, outOfMemory bool) {
	if outOfMemory {
		c.node.ContainerEnded(id, nodemanager.OutcomeFailed)
		c.master.TaskUpdated(id, master.Status{State: master.TaskFailed, Source: master.SourceAgent, Reason: master.ReasonContainerLimitationMemory})
		c.observe(id, failed, "oom_killed")
		return
	}
	c.node.ContainerEnded(id, nodemanager.OutcomeSucceeded)
	c.master.TaskUpdated(id, master.Status{State: master.TaskFinished, Source: master.SourceExecutor})
	c.observe(id, completed, "")
}
