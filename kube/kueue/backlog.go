package kueue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A backlog groups the pending workloads, to work out what Kueue does not report: which flavor a workload
// waits for, that no node could hold its pods, and why Kueue has not tried it.
type backlog struct {
	flavors   *flavors
	nodes     *sites.Index
	groups    map[string]*group
	askers    map[string]*group // by the id that was given to nodes.Ask
	questions int               // the number of ids given out
	stale     []*workload       // the workloads to report again
}

// A group is either the identical workloads of a ClusterQueue, or all workloads of a StrictFIFO queue. Once
// Kueue has refused one member, it does not try the others.
type group struct {
	key             string
	members         map[*workload]struct{}
	reason, message string // of the members that have not been tried
	fit             *fit
}

// A place is a pending workload's groups in the backlog.
type place struct {
	identical, line *group // line is the whole queue under StrictFIFO, and otherwise the same as identical
	reason          string // the reason that Kueue gave for this workload
}

func newBacklog(flavors *flavors) *backlog {
	return &backlog{flavors: flavors, nodes: sites.New(""), groups: map[string]*group{}, askers: map[string]*group{}}
}

// blocking holds the reasons for which Kueue leaves other workloads untried.
var blocking = []string{quotaInUse, exceedsQuota, flavorMismatch, topology}

// overriddenByTooLarge holds the reasons that too_large replaces. They would suggest waiting or raising a
// quota, which cannot help a pod that fits no node.
var overriddenByTooLarge = []string{"", quotaInUse, exceedsQuota, topology, preempting, behindHead}

// wait files a pending workload under its ClusterQueue, which may be nil. It amends the job's reason and
// message. It returns the pod sets, with the flavor filled in wherever only one is possible.
func (b *backlog) wait(w *workload, queue *api.ClusterQueue, sets []api.PodSet, job *scheduler.Job[string]) []api.PodSet {
	before, now := w.place, b.placeOf(w, queue, job.Reason)
	b.move(w, now)

	// A workload keeps an old refusal in its status. So the line's reason is replaced only by a refusal that has
	// just changed.
	line, isNew := now.line, before.line == now.line && before.reason != now.reason
	if reason, message := now.forUntried(job.Message); reason != "" && reason != line.reason && (line.reason == "" || isNew) {
		line.reason, line.message = reason, message
		b.markStale(line)
	}
	if job.Reason == "" && line.reason != "" {
		job.Reason, job.Message = line.reason, line.message
	}

	f := b.fitOf(now.identical, w.PodSets, queue)
	if f.tooLarge && slices.Contains(overriddenByTooLarge, job.Reason) {
		job.Reason = "too_large"
	}
	return f.assign(sets)
}

// forUntried returns the reason and the message that a workload's refusal implies for the untried workloads of
// its line.
func (p place) forUntried(ownMessage string) (reason, message string) {
	switch strict, blocks := p.line != p.identical, slices.Contains(blocking, p.reason); {
	case strict && (blocks || p.reason == preempting):
		return behindHead, ""
	case blocks:
		return p.reason, ownMessage
	}
	return "", ""
}

func (b *backlog) placeOf(w *workload, queue *api.ClusterQueue, reason string) place {
	name := w.localQueueKey() // has a slash, so it cannot be a ClusterQueue's name
	if queue != nil {
		name = queue.Name
	}
	key := fmt.Appendf(nil, "%s %d", name, w.Priority)
	for _, set := range w.PodSets {
		key = fmt.Appendf(key, " %s %d %d %s", set.Name, set.Count, len(set.Shape.String()), set.Shape)
	}
	identical := b.group(string(key))
	if queue != nil && queue.Strict {
		return place{identical, b.group(name), reason}
	}
	return place{identical, identical, reason}
}

func (b *backlog) group(key string) *group {
	if b.groups[key] == nil {
		b.groups[key] = &group{key: key, members: map[*workload]struct{}{}}
	}
	return b.groups[key]
}

func (b *backlog) leave(w *workload) { b.move(w, place{}) }

func (b *backlog) move(w *workload, to place) {
	for _, g := range []*group{w.place.identical, w.place.line} {
		if g == nil || g == to.identical || g == to.line {
			continue
		}
		if delete(g.members, w); len(g.members) == 0 {
			b.dropFit(g)
			delete(b.groups, g.key)
		}
	}
	if w.place = to; to.identical != nil {
		to.identical.members[w], to.line.members[w] = struct{}{}, struct{}{}
	}
}

// markStale queues a group's members to be reported again.
func (b *backlog) markStale(g *group) { b.stale = slices.AppendSeq(b.stale, maps.Keys(g.members)) }

func (b *backlog) takeStale() (stale []*workload) {
	stale, b.stale = b.stale, nil
	return stale
}
