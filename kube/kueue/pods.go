package kueue

import (
	"cmp"
	"reflect"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/feed"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/kube/internal/link"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
)

// pods holds the live pods that the watcher of pods has passed on.
type pods struct {
	linked   bool
	members  *join.Table[*member]
	unplaced map[podSetKey]int64
	outside  map[string]link.Pod // the pods outside Kueue that have a node
}

// A member is a pod that Kueue has admitted.
type member struct {
	link.Member
	eviction string // why its workload was evicted; kept here, since the workload may be readmitted or deleted before the pod ends
}

type podSetKey struct{ workload, podSet string }

func newPods() *pods {
	return &pods{
		members:  join.NewTable(func(m *member) []join.Ref { return []join.Ref{podsRef(m.Workload)} }),
		unplaced: map[podSetKey]int64{}, outside: map[string]link.Pod{},
	}
}

func podsRef(workload string) join.Ref { return join.Ref{Kind: "pods", Name: workload} }

// podRefs returns the names by which pods may refer to a workload. A variant has none, since pods refer to its
// parent.
func podRefs(w *api.Workload) []join.Ref {
	refs := []join.Ref{podsRef(cmp.Or(w.Family().FirstSlice, w.Key()))}
	switch {
	case w.Family().Parent != "":
		return nil
	case w.Owner != "":
		return append(refs, podsRef(w.Owner))
	}
	return refs
}

// unplacedOf returns the parts of a workload's pod sets that have found no node.
func (p *pods) unplacedOf(w *api.Workload) (parts []api.PodSet) {
	for _, set := range w.PodSets {
		var n int64
		for _, ref := range podRefs(w) {
			n += p.unplaced[podSetKey{ref.Name, set.Name}]
		}
		if n > 0 {
			parts = append(parts, set.Part(n))
		}
	}
	return parts
}

// markEvicted records a workload's eviction, if any, on its pods.
func (c *cluster) markEvicted(w *workload) {
	if !w.Condition(isEvicted).True {
		return
	}
	for _, ref := range podRefs(w.Workload) {
		for _, m := range c.pods.members.Referring(ref) {
			c.markPod(m, w)
		}
	}
}

// markPod records a workload's eviction on one pod. It skips a pod that was told to stop before the eviction,
// or that belongs to a later admission.
func (c *cluster) markPod(m *member, w *workload) {
	eviction := w.Condition(isEvicted)
	affected := !m.Stopped.Before(eviction.Since) || m.Stopped.IsZero() && !m.Created.After(eviction.Since)
	if eviction.True && affected && m.eviction == "" {
		m.eviction = c.evictionOf(w)
	}
}

// setMember stores a pod of a workload. now is nil for a pod that has ended or is outside Kueue.
func (c *cluster) setMember(id string, now *link.Member) {
	before := c.pods.members.Delete(id)
	if now != nil {
		m := &member{Member: *now}
		if before != nil {
			m.eviction = before.eviction
		}
		c.pods.members.Put(id, m)
		for _, w := range c.workloads.Referring(podsRef(m.Workload)) {
			c.markPod(m, w)
		}
		c.countUnplaced(now, +1)
	}
	if before != nil {
		c.countUnplaced(&before.Member, -1)
	}
}

func (c *cluster) countUnplaced(m *link.Member, sign int64) {
	if !m.Unplaced {
		return
	}
	key := podSetKey{m.Workload, m.PodSet}
	if c.pods.unplaced[key] += sign; c.pods.unplaced[key] == 0 {
		delete(c.pods.unplaced, key)
	}
	c.reportReferring(podsRef(m.Workload))
}

// setOutside updates what a pod outside Kueue uses of its node. now is the zero Pod for a pod that has ended.
func (c *cluster) setOutside(id string, now link.Pod) {
	before, known := c.pods.outside[id]
	if reflect.DeepEqual(before, now) {
		return
	}
	if known {
		delete(c.pods.outside, id)
		c.flavors.countOutside(before.Node, before.Resources, -1)
	}
	if now.Member == nil && now.Node != "" {
		c.pods.outside[id] = now
		c.flavors.countOutside(now.Node, now.Resources, +1)
	}
}

// A listener implements [link.Listener]. It runs each call as a handler of Kueue's feeds.
type listener struct {
	feeds   *feed.Feeds
	cluster *cluster
}

func (l listener) NodeChanged(name string, site *sites.Site) {
	l.feeds.Do(func() {
		l.cluster.flavors.setNode(name, site)
		l.cluster.backlog.setNode(name, site)
		l.cluster.reportStale()
	})
}

func (l listener) PodChanged(id string, pod link.Pod) {
	l.feeds.Do(func() {
		l.cluster.setMember(id, pod.Member)
		l.cluster.setOutside(id, pod)
	})
}

func (l listener) PodEnded(id string, member *link.Member) (eviction string) {
	l.feeds.Do(func() {
		if member != nil {
			l.cluster.setMember(id, member)
			eviction = l.cluster.pods.members.Get(id).eviction
		}
		l.cluster.setMember(id, nil)
		l.cluster.setOutside(id, link.Pod{})
	})
	return eviction
}
