package main

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A job is a pod or a workload that waits, or a pod that is stalled.
type job struct {
	Namespace   string     `json:"namespace"`
	Name        string     `json:"name"`
	Queue       string     `json:"queue"`
	Reason      string     `json:"reason"`
	WaitSeconds *int64     `json:"waitSeconds,omitempty"`
	Resources   quantities `json:"resources"` // what it asks for, or holds
	id          string
}

func (c *cluster) oldest(jobs *scheduler.Scheduler[string], objects iter.Seq[*api.Meta]) (all []job) {
	for _, w := range jobs.Oldest(c.queue, c.top) {
		all = append(all, job{
			id: w.ID, Queue: w.Queue, Reason: cmp.Or(w.Reason, unspecified), WaitSeconds: new(int64(time.Since(w.Since).Seconds())), Resources: newQuantities(w.Pending),
		})
	}
	return withNames(all, objects)
}

// stalled returns those that hold the most.
func (c *cluster) stalled(jobs *scheduler.Scheduler[string], objects iter.Seq[*api.Meta]) (all []job) {
	for _, s := range jobs.Jobs(scheduler.Query{Stalled: true}) {
		if c.shows(s.Queue) {
			all = append(all, job{id: s.ID, Queue: s.Queue, Reason: s.Stall, Resources: newQuantities(s.Holds)})
		}
	}
	slices.SortFunc(all, func(a, b job) int { return cmp.Or(compareSizes(a.Resources, b.Resources), cmp.Compare(a.id, b.id)) })
	return withNames(all[:min(len(all), c.top)], objects)
}

// withNames leaves out a job whose object has gone in the meantime.
func withNames(jobs []job, objects iter.Seq[*api.Meta]) []job {
	if len(jobs) == 0 {
		return nil
	}
	byID := map[string]*job{}
	for i := range jobs {
		byID[jobs[i].id] = &jobs[i]
	}
	for object := range objects {
		if j := byID[object.ID()]; j != nil {
			j.Namespace, j.Name = object.Namespace, object.Name
		}
	}
	return slices.DeleteFunc(jobs, func(j job) bool { return j.Name == "" })
}

func (c *cluster) podNames(yield func(*api.Meta) bool) {
	for pod := range cached[*corev1.Pod](c.pods) {
		if !yield(new(api.MetaOf(pod))) {
			return
		}
	}
}

func (c *cluster) workloadNames(yield func(*api.Meta) bool) {
	for w := range cached[*api.Workload](c.workloads) {
		if !yield(&w.Meta) {
			return
		}
	}
}

// An account is what one user asks for and holds in a queue, for one project, at one priority and in one pool.
type account struct {
	Queue     string     `json:"queue"`
	User      string     `json:"user"`
	Project   string     `json:"project,omitempty"`
	Priority  string     `json:"priority"`
	Pool      string     `json:"pool"`
	Allocated quantities `json:"allocated"`
	Pending   quantities `json:"pending"`
}

// accountsOf puts those first that hold the most.
func (c *cluster) accountsOf(s scheduler.Snapshot) (all []account) {
	for key, a := range s.Accounts {
		entry := account{key.Queue, key.User, key.Project, key.Priority, key.Pool, newQuantities(a.Allocated), newQuantities(a.Pending)}
		if c.accounts && c.shows(key.Queue) && len(entry.Allocated)+len(entry.Pending) > 0 {
			all = append(all, entry)
		}
	}
	slices.SortFunc(all, func(a, b account) int {
		return cmp.Or(compareSizes(a.Allocated, b.Allocated), compareSizes(a.Pending, b.Pending),
			slices.Compare([]string{a.Queue, a.User, a.Project, a.Priority, a.Pool}, []string{b.Queue, b.User, b.Project, b.Priority, b.Pool}))
	})
	return all
}
