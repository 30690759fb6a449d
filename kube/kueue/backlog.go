package kueue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A backlog holds the pending workloads in groups, to say what Kueue leaves unsaid: in
// which flavor a workload waits, that no node could take it, and why it has not been tried.
type backlog struct {
	flavors   *flavors
	nodes     *sites.Index
	groups    map[string]*group
	askers    map[string]*group // by the id of a question to the nodes
	questions int               // so far
	stale     []*workload       // those to report again
}

// A group is the equal workloads of a ClusterQueue, or all of a StrictFIFO queue's.
// Once Kueue has refused one of them, it does not try the others.
type group struct {
	key             string
	members         map[*workload]struct{}
	reason, message string // of the members that have not been tried
	outlook         *outlook
}

// A place is where a pending workload is in the backlog.
type place struct {
	equals, line *group // they are the same, unless the queue is StrictFIFO
	reason       string // its own
}

func newBacklog(flavors *flavors) *backlog {
	return &backlog{flavors: flavors, nodes: sites.New(""), groups: map[string]*group{}, askers: map[string]*group{}}
}

// blocking holds the reasons for which Kueue leaves other workloads untried.
var blocking = []string{quotaInUse, exceedsQuota, flavorMismatch, topology}

// hopeful holds the reasons that would have someone wait, or raise a quota, for a pod that fits no node.
var hopeful = []string{"", quotaInUse, exceedsQuota, topology, preempting, behindHead}

// wait takes a pending workload with its ClusterQueue, which may be nil. It amends the
// job's reason and message, and returns the pod sets with the flavors that are certain.
func (b *backlog) wait(w *workload, queue *api.ClusterQueue, sets []api.PodSet, job *scheduler.Job[string]) []api.PodSet {
	before, now := w.place, b.placeOf(w, queue, job.Reason)
	b.move(w, now)

	// Only a refusal that is seen to happen replaces another, since an old refusal stays in its workload.
	line, isNew := now.line, before.line == now.line && before.reason != now.reason
	if reason, message := now.forUntried(job.Message); reason != "" && reason != line.reason && (line.reason == "" || isNew) {
		line.reason, line.message = reason, message
		b.markStale(line)
	}
	if job.Reason == "" && line.reason != "" {
		job.Reason, job.Message = line.reason, line.message
	}

	o := b.outlookOf(now.equals, w.PodSets, queue)
	if o.tooLarge && slices.Contains(hopeful, job.Reason) {
		job.Reason = "too_large"
	}
	return o.assign(sets)
}

// forUntried returns what a workload's own reason and message mean for the untried workloads of its line.
func (p place) forUntried(ownMessage string) (reason, message string) {
	switch strict, blocks := p.line != p.equals, slices.Contains(blocking, p.reason); {
	case strict && (blocks || p.reason == preempting):
		return behindHead, ""
	case blocks:
		return p.reason, ownMessage
	}
	return "", ""
}

func (b *backlog) placeOf(w *workload, queue *api.ClusterQueue, reason string) place {
	name := w.localQueueKey() // unlike that of any ClusterQueue
	if queue != nil {
		name = queue.Name
	}
	key := fmt.Appendf(nil, "%s %d", name, w.Priority)
	for _, set := range w.PodSets {
		key = fmt.Appendf(key, " %s %d %d %s", set.Name, set.Count, len(set.Shape.String()), set.Shape)
	}
	equals := b.group(string(key))
	if queue != nil && queue.Strict {
		return place{equals, b.group(name), reason}
	}
	return place{equals, equals, reason}
}

func (b *backlog) group(key string) *group {
	if b.groups[key] == nil {
		b.groups[key] = &group{key: key, members: map[*workload]struct{}{}}
	}
	return b.groups[key]
}

func (b *backlog) leave(w *workload) { b.move(w, place{}) }

func (b *backlog) move(w *workload, to place) {
	for _, g := range []*group{w.place.equals, w.place.line} {
		if g == nil || g == to.equals || g == to.line {
			continue
		}
		if delete(g.members, w); len(g.members) == 0 {
			b.dropOutlook(g)
			delete(b.groups, g.key)
		}
	}
	if w.place = to; to.equals != nil {
		to.equals.members[w], to.line.members[w] = struct{}{}, struct{}{}
	}
}

// markStale has a group's members reported again.
func (b *backlog) markStale(g *group) { b.stale = slices.AppendSeq(b.stale, maps.Keys(g.members)) }

func (b *backlog) takeStale() (stale []*workload) {
	stale, b.stale = b.stale, nil
	return stale
}
