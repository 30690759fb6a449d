package kube

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/feed"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/kube/internal/sites"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A cluster joins pods, nodes, devices and quotas, and reports the result to the set. Its methods run as
// handlers of its feeds, and so one at a time.
type cluster struct {
	config config
	jobs   *scheduler.Scheduler[string]
	feeds  *feed.Feeds

	pods      *join.Table[*pod] // the live pods that may have to be reported again
	nodes     map[string]*node
	quotas    *join.Table[quota]
	devices   *devices
	sites     *sites.Index
	postponed map[string]bool // the ids of the pods that wait for their devices to be listed
}

func newCluster(config config, jobs *scheduler.Scheduler[string]) *cluster {
	pods := join.NewTable(config.refsOf)
	return &cluster{
		config: config, jobs: jobs, feeds: feed.New("kube"),
		pods: pods, nodes: map[string]*node{}, quotas: join.NewTable(quota.refs),
		devices: newDevices(pods), sites: sites.New(config.poolLabel), postponed: map[string]bool{},
	}
}

func (c *cluster) close() {
	c.jobs.Close()
	c.feeds.Do(func() {
		for _, p := range c.pods.All() {
			p.stopTimer()
		}
	})
	c.feeds.Close()
}

func nodeRef(name string) join.Ref { return join.Ref{Kind: "node", Name: name} }

// refsOf returns the node and the claims whose figures are tied to a pod's.
func (c *config) refsOf(p *pod) (refs []join.Ref) {
	if p.job.Node != "" && (c.accounts || !p.counted || len(p.claims) > 0) {
		refs = append(refs, nodeRef(p.job.Node))
	}
	for _, claim := range p.claims {
		refs = append(refs, claimRef(claim))
	}
	return refs
}

func (c *cluster) podChanged(old, now *corev1.Pod) {
	switch {
	case now == nil:
		c.endPod(old, endedAt)
		c.jobs.JobForgotten(idOf(old), deleted)
	case !hasEnded(now):
		c.dropIfFiltered(old, now)
		c.setPod(now)
	case old == nil:
		c.endPod(now, endedAtOrBefore)
	case !hasEnded(old):
		c.dropIfFiltered(old, now)
		c.endPod(now, endedAt)
	}
}

func (c *cluster) dropIfFiltered(old, now *corev1.Pod) {
	if old != nil && !c.config.filter(now) && c.config.filter(old) {
		c.jobs.JobRemoved(idOf(now))
	}
}

// readPod reads a pod, and carries over the pool and the order from its earlier versions.
func (c *cluster) readPod(object *corev1.Pod) *pod {
	p := c.config.readPod(object)
	if before := c.pods.Get(p.id); before != nil {
		p.job.Pool, p.order = before.job.Pool, before.order
	}
	p.order = p.order.after(object)
	return p
}

func (c *cluster) setPod(object *corev1.Pod) {
	p := c.readPod(object)
	c.awaitStall(p, delayedStallOf(object))
	before := c.pods.Delete(p.id)
	if len(c.config.refsOf(p)) > 0 || p.timer != nil || p.order != orderUnknown || p.job.State == pending {
		c.pods.Put(p.id, p)
	}
	c.podReplaced(before, p)
}

func (c *cluster) endPod(object *corev1.Pod, timeOf func(*corev1.Pod, order) time.Time) {
	p := c.readPod(object)
	p.job.State, p.job.Reason = ending(object, p.order)
	p.job.Ended = timeOf(object, p.order)
	c.endInKueue(p)
	c.reportPod(p)
	c.podReplaced(c.pods.Delete(p.id), nil)
}

// podReplaced reports a pod's new version, and the claims and the node that the change affects. before or now
// may be nil.
func (c *cluster) podReplaced(before, now *pod) {
	before.stopTimer()
	for _, p := range []*pod{before, now} {
		if p == nil {
			continue
		}
		for _, claim := range p.claims {
			c.assignClaim(claim)
		}
	}
	if now != nil {
		c.reportPod(now)
	}
	if before.usesNodeUncounted() || now.usesNodeUncounted() {
		c.reportNode(cmp.Or(now, before).job.Node) // a pod never leaves its node
	}
}

// awaitStall sets a delayed stall on p if it is due, and otherwise starts a timer for it.
func (c *cluster) awaitStall(p *pod, slow delayedStall) {
	if slow.stall == "" || p.job.Stall != "" || !p.counted {
		return
	}
	left := time.Until(slow.from)
	if left <= 0 {
		p.job.Stall = slow.stall
		return
	}
	p.timer = time.AfterFunc(left, func() {
		c.feeds.Do(func() {
			if c.pods.Get(p.id) == p {
				p.job.Stall = slow.stall
				c.reportPod(p)
			}
		})
	})
}

func (c *cluster) reportPod(p *pod) {
	if p.job.State != pending {
		c.sites.Forget(p.id)
	}
	if !p.counted {
		c.tellKueue(p, c.devices.requestsWithoutDevices(p))
		return
	}
	if c.awaitsDevices(p) {
		c.postpone(p)
		return
	}
	delete(c.postponed, p.id)
	if n := c.nodes[p.job.Node]; n != nil {
		p.job.Pool = n.Pool // p keeps the pool if the node is deleted before the pod
	}
	job := p.job
	c.devices.addToJob(&job, p)
	if job.State == pending {
		answer := c.sites.Ask(p.id, p.needs, job.Resources)
		job.Pool, job.Reason = answer.Pool, p.correctedReason(answer)
	}
	c.jobs.JobObserved(p.id, job)
	c.tellKueue(p, job.Resources)
}

func (c *cluster) nodeChanged(old, now *corev1.Node) {
	name := cmp.Or(now, old).Name
	delete(c.nodes, name)
	if now != nil {
		c.nodes[name] = c.config.readNode(now)
	}
	if now == nil || !c.nodes[name].counted {
		c.jobs.NodeForgotten(name)
		c.setSite(name, nil)
	}
	c.reportNode(name)
	for _, p := range c.pods.Referring(nodeRef(name)) {
		c.reportPod(p)
	}
}

// reportNode reports a node with its devices, and with the use of the pods that the filter leaves out.
func (c *cluster) reportNode(name string) {
	n := c.nodes[name]
	if n == nil || !n.counted {
		return
	}
	site := &sites.Site{Node: n.Node, Traits: n.traits}
	c.devices.addToNode(&site.Node, name)
	joined := site.Node
	joined.Allocated = joined.Allocated.Clone()
	for _, p := range c.pods.Referring(nodeRef(name)) {
		if !p.counted {
			joined.Jobs++
			amounts.Add(&joined.Allocated, c.devices.requestsWithoutDevices(p))
		}
	}
	c.jobs.NodeObserved(name, joined)
	c.setSite(name, site)
}

// setSite passes a node on to the index of sites and to Kueue. site is nil if the node is gone or filtered
// out.
func (c *cluster) setSite(name string, site *sites.Site) {
	c.reportPods(c.sites.Set(name, site))
	if c.config.kueue != nil {
		c.config.kueue.NodeChanged(name, site)
	}
}

func (c *cluster) reportPods(ids []string) {
	for _, id := range ids {
		if p := c.pods.Get(id); p != nil {
			c.reportPod(p)
		}
	}
}
