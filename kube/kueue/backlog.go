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
	key              string
	members          map[*workload]struct{}
	verdict, message string // the reason of those that have not been tried, and Kueue's words for it
	outlook          *outlook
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

// passing holds the reasons that would have someone wait, or raise a quota, for a pod that fits no node.
var passing = []string{"", quotaInUse, exceedsQuota, topology, preempting, behindHead}

// wait takes a pending workload with its ClusterQueue, which may be nil. It amends the
// job's reason and message, and returns the pod sets with the flavors that are certain.
func (b *backlog) wait(w *workload, queue *api.ClusterQueue, sets []api.PodSet, job *scheduler.Job[string]) []api.PodSet {
	before, reason := w.place, job.Reason
	now := b.placeOf(w, queue, reason)
	b.move(w, now)

	verdict := ""
	switch strict := now.line != now.equals; {
	case strict && (reason == preempting || slices.Contains(blocking, reason)):
		verdict = behindHead
	case slices.Contains(blocking, reason):
		verdict = reason
	}
	// Only a refusal that is seen to happen replaces another, since an old one stays in its workload.
	if line := now.line; verdict != "" && verdict != line.verdict && (line.verdict == "" || before.line == line && before.reason != reason) {
		line.verdict, line.message = verdict, job.Message
		b.spoil(line)
	}
	if reason == "" && now.line.verdict != "" {
		job.Reason, job.Message = now.line.verdict, now.line.message
	}
	if job.Reason == behindHead {
		job.Message = "" // it is about another workload
	}

	o := b.outlookOf(now.equals, w.PodSets, queue)
	if o.tooLarge && slices.Contains(passing, job.Reason) {
		job.Reason = "too_large"
	}
	return o.assign(sets)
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

// spoil has a group's members reported again.
func (b *backlog) spoil(g *group) { b.stale = slices.AppendSeq(b.stale, maps.Keys(g.members)) }

func (b *backlog) takeStale() (stale []*workload) {
	stale, b.stale = b.stale, nil
	return stale
}
