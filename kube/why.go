package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// Why returns the [why.Source] that explains the Watcher's pods.
func (w *Watcher) Why() why.Source {
	return why.Source{States: phrases, Causes: meanings, OneNode: true, Details: w.details}
}

func (w *Watcher) details(id string) (d why.Details) {
	if !w.isOpened() {
		return d
	}
	w.cluster.feeds.Do(func() { d, _ = w.cluster.sites.Details(id) })
	if kueue := w.cluster.config.kueue; kueue != nil {
		d.Whole = kueue.WorkloadOf(id)
	}
	return d
}

// Match reports whether name, with or without a namespace, is the name of a pod or of its owner. It is false
// for a pod that the filter leaves out. A host that can list its pods builds the Find of a [why.Source] from
// it.
func (w *Watcher) Match(name string, pod *corev1.Pod) (m why.Match, ok bool) {
	if !w.isOpened() || !w.cluster.config.filter(pod) {
		return m, false
	}
	if m.ID = idOf(pod); !api.HasName(name, pod.Namespace, pod.Name) {
		for _, owner := range ownersOf(pod) {
			if api.HasName(name, pod.Namespace, owner) {
				m.Owner = pod.Namespace + "/" + owner
			}
		}
		if m.Owner == "" {
			return m, false
		}
	}
	if hasEnded(pod) {
		job, order := w.cluster.config.readPod(pod).job, orderUnknown.after(pod)
		m.JobInfo = scheduler.JobInfo{ID: m.ID, Name: job.Name, Queue: job.Queue, User: job.User, Message: job.Message, Since: endedAtOrBefore(pod, order)}
		m.State, m.Reason = ending(pod, order)
	}
	return m, true
}

// ownersOf returns the names of a pod's owners, and of the Deployment that its ReplicaSet is named after.
func ownersOf(pod *corev1.Pod) (names []string) {
	for _, owner := range pod.OwnerReferences {
		names = append(names, owner.Name)
		if hash := strings.LastIndex(owner.Name, "-"); owner.Kind == "ReplicaSet" && hash > 0 {
			names = append(names, owner.Name[:hash])
		}
	}
	return names
}

var phrases = map[string]string{
	gated:       "is held back{in}",
	pending:     "has been waiting for a node{for}",
	starting:    "got its node{ago} and is starting",
	running:     "has been running{for}",
	terminating: "has been told to stop and still holds its resources",
	succeeded:   "succeeded{ago}",
	failed:      "failed{ago}",
	preempted:   "was preempted{ago}",
	evicted:     "was evicted{ago}",
	deleted:     "was deleted{ago}",
}

const seeEvents = "kubectl describe pod shows its events."

var meanings = map[string]why.Cause{
	// Why a pod has no node.
	"scheduling_gates": {Because: "it has a scheduling gate, and no scheduler looks at it until that is removed", Help: "The controller that set the gate, such as Kueue, has to remove it."},
	pending + "/":      {Because: "no scheduler has reported on it yet", Help: "If this lasts, check that the scheduler in its schedulerName is running."},
	schedulerError:     {Because: "its scheduler met an error while placing it", Help: "The scheduler tries again by itself. Its log has the error."},
	"quota":            {Because: "its scheduler's quota has no room for it", Help: "Pods under the same quota have to end, or the quota has to be raised.", Shows: why.Line},
	insufficientResources: {Because: "no node that it may use has room for it", Shows: why.Room,
		Help: "Pods on one node have to end or move. A smaller request, or a further node, would also do."},
	tooLarge: {Because: "it asks for more than any node that it may use has", Shows: why.Room, Never: true,
		Help: "Ask for less in each pod, or have a larger node added."},
	"gang":            {Because: "the pods of its gang cannot all be placed yet", Help: "All pods of the gang have to exist, and to find room at the same time.", Shows: why.Room},
	"node_features":   {Because: "it needs a feature that the nodes do not declare", Help: "Leave the feature out, or have the nodes upgraded."},
	resourceClaim:     {Because: "the devices of its resource claims cannot be allocated", Help: "Check that its claims and their device classes exist, and that such devices are free."},
	"pod_affinity":    {Because: "rules of pod affinity or anti-affinity keep it off the nodes", Help: "Loosen those rules, or make them preferences."},
	"topology_spread": {Because: "its topology spread constraints allow none of the nodes with room", Help: "Raise maxSkew, or set whenUnsatisfiable to ScheduleAnyway."},
	"volume":          {Because: "a volume that it needs is missing, unbound or out of the nodes' reach", Help: "Check its PersistentVolumeClaims, and the zones of their volumes."},
	"host_port":       {Because: "a host port that it needs is taken on the nodes that it may use", Help: "Choose another hostPort, or none."},
	unschedulable:     {Because: "its scheduler has found no node for it", Help: seeEvents},
	nodeAffinity:      {Because: "no node matches its node selector or node affinity", Help: "Correct the selector, or have such a node added.", Shows: why.Room},
	tainted:           {Because: "the nodes that could take it have a taint that it does not tolerate", Help: "Add the toleration, if the pod is meant for those nodes.", Shows: why.Room},
	cordoned:          {Because: "the nodes that could take it are cordoned", Help: "An administrator has to uncordon one.", Shows: why.Room},
	"no_nodes":        {Because: "the cluster has no nodes", Help: "A node has to join."},

	// Why it makes no progress.
	imagePull:          {Because: "an image cannot be pulled", Help: "Check the image's name and tag, and the pod's imagePullSecrets."},
	crashLoop:          {Because: "a container keeps crashing", Help: "kubectl logs --previous shows the last crash."},
	containerConfig:    {Because: "a container cannot be created", Help: "Check its command, and the Secrets and ConfigMaps that it names."},
	"slow_start":       {Because: "it is still not running after five minutes", Help: "It may be pulling a large image, mounting a volume or running init containers. " + seeEvents},
	"container_exited": {Because: "the container that does its work has exited, and another keeps the pod alive", Help: "Delete the pod, and make the other container a sidecar that ends with it."},
	"slow_stop":        {Because: "its grace period ended over five minutes ago", Help: "Check that its node is up, and whether a finalizer keeps the pod."},

	// Why it ended.
	"preemption_by_scheduler":          {Because: "the scheduler needed its room for a pod of higher priority"},
	preemptionByKueue:                  {Because: "Kueue needed its workload's quota for another workload"},
	evictionByKueue:                    {Because: "Kueue took its workload's quota back"},
	byKubelet:                          {Because: "its node's kubelet stopped it"},
	"eviction_by_eviction_api":         {Because: "someone asked for that through the eviction API, as a drain of its node does"},
	"deletion_by_taint_manager":        {Because: "its node got a taint that it does not tolerate"},
	"deletion_by_device_taint_manager": {Because: "one of its devices got a taint that it does not tolerate"},
	"deletion_by_pod_gc":               {Because: "its node was gone or out of service"},
	"other":                            {Because: "a controller marked it as the target of a disruption"},
	"deadline_exceeded":                {Because: "it ran past its activeDeadlineSeconds"},
	"rejected":                         {Because: "its node's kubelet refused to run it"},
	"oom_killed":                       {Because: "a container ran out of memory", Help: "Raise the container's memory request and limit."},
	"error":                            {Because: "a container ended with an error", Help: "kubectl logs shows its output."},
}
