package kueue

import (
	"cmp"
	"regexp"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/link"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// Why returns the [why.Source] that explains the Watcher's workloads.
func (w *Watcher) Why() why.Source {
	return why.Source{States: phrases, Causes: meanings, Details: w.details}
}

func (w *Watcher) details(id string) (d why.Details) {
	for _, job := range w.Scheduler().Jobs(scheduler.Query{IDs: []string{id}}) {
		w.feeds.Do(func() {
			if found := w.cluster.workloads.Get(job.Name); found != nil {
				d = w.cluster.details(found, job.Reason)
			}
		})
	}
	return d
}

var preemptor = regexp.MustCompile(`to accommodate a workload \(UID: ([0-9a-f-]+)`)

func (c *cluster) details(w *workload, reason string) (d why.Details) {
	if identical := w.place.identical; identical != nil && identical.fit != nil {
		for _, id := range identical.fit.questions {
			if ofPodSet, answer := c.backlog.nodes.Details(id); answer.TooLarge {
				d = ofPodSet
			}
		}
	}
	if reason == behindHead && w.place.line != nil {
		d.Behind = w.place.line.head()
	}
	for _, ref := range podRefs(w.Workload) {
		for id := range c.pods.members.Referring(ref) {
			d.Parts = append(d.Parts, id)
		}
	}
	// The message of an eviction stays after the next admission, until another eviction replaces it.
	if match := preemptor.FindStringSubmatch(w.Condition(isEvicted).Message); match != nil {
		d.PreemptedBy = match[1]
	}
	return d
}

// head returns the id of the refused member that comes first in Kueue's order, or "".
func (g *group) head() string {
	var head *workload
	for w := range g.members {
		if w.place.reason != "" && (head == nil || cmp.Or(cmp.Compare(head.Priority, w.Priority), w.Created.Compare(head.Created), cmp.Compare(w.key, head.key)) < 0) {
			head = w
		}
	}
	if head == nil {
		return ""
	}
	return head.ID()
}

func (l listener) WorkloadOf(pod string) (id string) {
	l.feeds.Do(func() {
		if m := l.cluster.pods.members.Get(pod); m != nil {
			for _, w := range l.cluster.workloads.Referring(podsRef(m.Workload)) {
				id = max(id, w.ID())
			}
		}
	})
	return id
}

// Match reports whether name, with or without a namespace, is the name of a workload or of its owner. It is
// for clustermeter-kube, which lists the workloads.
func (w *Watcher) Match(name string, object *api.Workload) (m why.Match, ok bool) {
	if !w.isOpened() || object.Family().Parent != "" {
		return m, false
	}
	isOwn := api.HasName(name, object.Namespace, object.Name)
	if !isOwn && !api.HasName(name, object.Namespace, object.OwnerName) {
		return m, false
	}
	if m.ID = object.ID(); !isOwn {
		m.Owner = object.Namespace + "/" + object.OwnerName
	}
	if finished := object.Condition(isFinished); finished.True {
		m.JobInfo = scheduler.JobInfo{ID: m.ID, Name: object.Key(), Queue: object.ClusterQueue, Message: finished.Message, Since: finished.Since}
		m.State, m.Reason = ending(object)
	}
	return m, true
}

var phrases = map[string]string{
	inactive:  "is not eligible for admission{to}",
	onHold:    "is on hold{in}",
	backoff:   "was evicted and is not back in line{in} yet",
	pending:   "has been waiting{in}{for}",
	reserved:  "has its quota{in} and has been waiting{for}",
	admitted:  "was admitted{to}{ago}",
	evicting:  "is being evicted and still holds its quota{in}",
	succeeded: "succeeded{ago}",
	failed:    "failed{ago}",
	deleted:   "was given up{ago}",
}

const askAdministrator = "An administrator has to "

var meanings = map[string]why.Cause{
	// Why a workload has no quota.
	pending + "/": {Because: "Kueue has not tried it yet", Shows: why.Line, Help: "If this lasts, check that Kueue's controller is running."},
	quotaInUse: {Because: "other workloads hold the quota that it needs", Shows: why.Quota,
		Help: "Enough of those workloads have to end. A smaller request or a larger quota would also do, or a higher priority where the queue preempts."},
	exceedsQuota: {Because: "it asks for more than its ClusterQueue can give, even with all that the queue may borrow", Shows: why.Quota, Never: true,
		Help: "Ask for less, use another queue, or have the quota raised."},
	"too_large": {Because: "one of its pods asks for more than any node that it may use has", Shows: why.Room, Never: true,
		Help: "Ask for less in each pod, or have a larger node added."},
	flavorMismatch: {Because: "no flavor of its ClusterQueue suits its selectors, tolerations or topology", Never: true,
		Help: "Change the job to suit a flavor, or use another queue."},
	"namespace_mismatch": {Because: "its ClusterQueue does not take workloads from its namespace", Never: true, Help: "Use another queue, or have the queue's namespaceSelector changed."},
	"invalid_request":    {Because: "Kueue finds its requests or claims invalid", Never: true, Help: "Correct what Kueue's message names."},
	topology:             {Because: "no part of the topology that it requires has room for all of its pods", Help: "Pods there have to end. Fewer pods, or a wider topology level, would also do."},
	preempting:           {Because: "the workloads that Kueue is preempting for it have not stopped yet"},
	behindHead: {Because: "its queue admits strictly in order, and a workload ahead of it cannot start", Shows: why.Line,
		Help: "That workload has to start or be withdrawn. A higher priority would put this one ahead."},
	"pods_not_ready":   {Because: "Kueue admits nothing until the pods of all admitted workloads are ready", Help: "Look for admitted workloads that are stalled."},
	"gated":            {Because: "a gate holds its admission back", Help: "The controller that set the gate has to remove it."},
	queueMissing:       {Because: "its LocalQueue, or the ClusterQueue behind that, does not exist", Help: "Correct the job's label kueue.x-k8s.io/queue-name, or have the queue created."},
	"queue_stopped":    {Because: "its queue has been stopped", Help: askAdministrator + "set the queue's stopPolicy to None."},
	queueInactive:      {Because: "its ClusterQueue is inactive, as it is while a flavor or an admission check is missing", Help: askAdministrator + "mend what the ClusterQueue's status names."},
	admissionCheck:     {Because: "an admission check has not passed", Help: "kubectl describe workload shows the state of each check."},
	pending + "/other": {Because: "Kueue has refused it for a cause that only Kueue's message names"},
	deactivated:        {Because: "it was deactivated", Help: "Set spec.active to true on the Workload."},
	onHold:             {Because: "its job has given its quota back, as a StatefulSet does that is scaled to zero"},
	"unplaced":         {Because: "not all of its pods have found a node"},

	// Why it lost its quota.
	link.Preempted:               {Because: "Kueue preempted it for another workload"},
	"flavor_migration":           {Because: "Kueue is moving it to a better flavor"},
	"pods_ready_timeout":         {Because: "its pods did not all become ready in time"},
	"cluster_queue_stopped":      {Because: "its ClusterQueue was stopped", Help: askAdministrator + "set the queue's stopPolicy to None."},
	"local_queue_stopped":        {Because: "its LocalQueue was stopped", Help: askAdministrator + "set the queue's stopPolicy to None."},
	"node_failures":              {Because: "nodes of its pods failed"},
	"evicted_on_manager_cluster": {Because: "the manager cluster evicted it"},
	"other":                      {Because: "Kueue gave a reason that only its message names"},

	// Why it ended.
	deleted + "/":     {Because: "its job no longer exists"},
	"replaced":        {Because: "its job goes on in a workload of another size"},
	"out_of_sync":     {Because: "it no longer matched its job"},
	"failed_to_start": {Because: "Kueue could not start its job"},
}
