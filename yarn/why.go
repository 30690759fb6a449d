package yarn

import (
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// Why returns the [why.Source] that explains the Recorder's applications.
func (r *Recorder) Why() why.Source {
	return why.Source{States: phrases, Causes: meanings, Details: r.details}
}

func (r *Recorder) details(id string) (d why.Details) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.known[id]
	if h == nil { // a stand-in
		return why.Details{Untimed: true}
	}
	d.Untimed = h.untimed
	for _, job := range r.jobs.Jobs(scheduler.Query{IDs: []string{id}, State: pending}) {
		if !h.untimed { // the demand of an untimed application may be an estimate
			d.PerNode = job.Pending // the container of its master
		}
	}
	if h.preempted != nil {
		d.Stopped = "Some of its containers have been preempted. YARN does not say for whom."
	}
	return d
}

// Ended returns the Reading's applications that have ended, for the Find of a [why.Source].
func (r Reading) Ended() (all []why.Match) {
	paths := r.queues.paths()
	for _, a := range r.applications {
		if a.hasEnded() {
			job := scheduler.JobInfo{ID: a.ID, Name: a.Name, Queue: paths[a.Queue], User: a.User, State: a.ending(), Message: a.Diagnostics, Since: r.local(a.Finished)}
			all = append(all, why.Match{JobInfo: job})
		}
	}
	return all
}

var phrases = map[string]string{
	pending:   "has been waiting{in}{for}",
	running:   "has been running{in}{for}",
	succeeded: "succeeded{ago}",
	failed:    "failed{ago}",
	killed:    "was killed{ago}",
	ended:     "ended{ago} without saying how",
	lost:      "is no longer known to the ResourceManager",
	preempted: "was preempted{ago}",
}

const raiseShare = "Other applications have to end, or the queue's share for masters has to be raised: maximum-am-resource-percent, or maxAMShare in the Fair scheduler."

var meanings = map[string]why.Cause{
	pending + "/":   {Because: "the scheduler has not given its master a container yet, and has not said why", Shows: why.Quota | why.Room},
	"am_limit":      {Because: "the masters of other applications use all that its queue allows for masters", Help: raiseShare, Shows: why.Limit | why.Line},
	"user_am_limit": {Because: "its user's other masters use all that the queue allows one user for masters", Help: raiseShare, Shows: why.Limit | why.Line},
	maxRunningApps: {Because: "its queue or its user runs as many applications at once as is allowed", Shows: why.Limit | why.Line,
		Help: "Another application has to end, or the limit has to be raised: max-parallel-apps, or maxRunningApps in the Fair scheduler."},
	userLimit: {Because: "its user holds all that the queue allows one user", Shows: why.Quota,
		Help: "The user's containers have to end, or the queue's user-limit-factor has to be raised."},
	queueLimit: {Because: "its queue, or a queue above that, is at its limit", Shows: why.Quota,
		Help: "Containers in that queue have to end, or its maximum has to be raised."},
	insufficientResources: {Because: "no node has had room for it", Shows: why.Quota | why.Room,
		Help: "Other containers have to end or be preempted. Smaller containers, or further nodes, would also do."},
	"no_nodes": {Because: "its partition has no nodes", Help: "A NodeManager has to join, or a node has to get the partition's label."},
}
