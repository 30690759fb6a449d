package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A supply divides what some nodes have of one resource.
type supply struct {
	held, idle, stalled, free float64 // these and unusable do not overlap
	unusable                  float64 // broken, or left over on a node that takes no more jobs
	broken                    float64 // a part of unusable
	largestFree               float64 // on one node

	// A measurement is of a job and not of a card, so only the supply of a pool is divided by use.
	isDivided      bool
	measured, busy float64 // parts of held
}

func (s *supply) allHeld() float64 { return s.held + s.idle + s.stalled }

func (s *supply) total() float64 { return s.allHeld() + s.free + s.unusable }

func (s *supply) add(more supply) {
	s.held, s.idle, s.stalled, s.free = s.held+more.held, s.idle+more.idle, s.stalled+more.stalled, s.free+more.free
	s.unusable, s.broken, s.largestFree = s.unusable+more.unusable, s.broken+more.broken, max(s.largestFree, more.largestFree)
}

// setStalls moves what idle and stalled jobs hold out of held.
func (s *supply) setStalls(totals []*scheduler.Total, set *report.Set, resource string) {
	for _, t := range totals {
		part, n := &s.stalled, set.Amount(&t.Holds, resource)
		if isIdle(t) { // its other resources are not measured
			part, n = &s.idle, float64(t.Use[resource].Allocated)
		}
		n = min(n, s.held)
		*part, s.held = *part+n, s.held-n
	}
}

// A share is one part of a supply, with its CSS class.
type share struct {
	class string
	n     float64
}

func (s *supply) shares() []share {
	return []share{
		{"busy", s.busy}, {"underused", s.measured - s.busy}, {"held", s.held - s.measured},
		{"idle", s.idle}, {"stalled", s.stalled}, {"free", s.free}, {"unusable", s.unusable},
	}
}

// A node is a node with its supply of each shown resource.
type node struct {
	*scheduler.NodeInfo
	supplies []supply
}

// A pool holds only the nodes that have a shown resource.
type pool struct {
	name     string
	nodes    []node
	supplies []supply
}

// readPools returns the pools that have a shown resource. The pool with the most of the leading resource comes first.
func (v *view) readPools() (all []*pool) {
	set := &v.cluster.Sets[0]
	stallsOnNode, stallsInPool := map[string][]*scheduler.Total{}, map[string][]*scheduler.Total{}
	for _, t := range set.Scheduler.Totals(scheduler.Query{Stalled: true}, scheduler.PerNode|scheduler.PerPool|scheduler.PerState) {
		if t.Node != "" {
			stallsOnNode[t.Node] = append(stallsOnNode[t.Node], &t)
		} else { // some sources know a job's pool, and not its share of each node
			stallsInPool[t.Pool] = append(stallsInPool[t.Pool], &t)
		}
	}

	byName, nodes := map[string]*pool{}, set.Scheduler.Nodes(scheduler.NodeQuery{})
	for i := range nodes {
		n := node{&nodes[i], v.suppliesOf(set, &nodes[i], stallsOnNode[nodes[i].Name])}
		if !slices.ContainsFunc(n.supplies, func(s supply) bool { return s.total() > 0 }) {
			continue
		}
		p := byName[n.Pool]
		if p == nil {
			p = &pool{name: n.Pool, supplies: make([]supply, len(v.shown))}
			byName[n.Pool], all = p, append(all, p)
		}
		p.nodes = append(p.nodes, n)
		for j, s := range n.supplies {
			p.supplies[j].add(s)
		}
	}
	for _, p := range all {
		for j, resource := range v.shown {
			p.supplies[j].setStalls(stallsInPool[p.name], set, resource)
		}
	}
	slices.SortFunc(all, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(b.supplies[0].total(), a.supplies[0].total()), cmp.Compare(a.name, b.name))
	})
	return all
}

func (v *view) suppliesOf(set *report.Set, n *scheduler.NodeInfo, stalls []*scheduler.Total) []supply {
	all := make([]supply, len(v.shown))
	for i, resource := range v.shown {
		capacity, broken, free := set.Amount(&n.Capacity, resource), set.Amount(&n.Unavailable, resource), set.Amount(&n.Free, resource)
		used := min(set.Amount(&n.Used, resource), capacity)
		s := supply{held: used, free: free, largestFree: free, broken: broken}
		s.setStalls(stalls, set, resource)
		if s.unusable = broken; free == 0 {
			s.unusable += capacity - used
		}
		all[i] = s
	}
	return all
}

// A poolCard shows one resource of a pool.
type poolCard struct {
	Name, Nodes link
	Held        link // if the Figures divide what is held
	Total       string
	Bar         bar
	Figures     []keyedFigure
	Largest     string // the most that is free on one node, unless it equals the pool's free amount
	Waiting     []link
}

// A keyedFigure is an amount beside the swatch of its class.
type keyedFigure struct {
	Class string
	Link  link
}

// card returns the card of a pool for the resource v.shown[index].
func (v *view) card(p *pool, index int) poolCard {
	set, resource, s, name := &v.cluster.Sets[0], v.shown[index], &p.supplies[index], cmp.Or(p.name, none)
	nodes := func(pairs ...string) string {
		return v.URL("nodes", append(pairs, "pool", name, "resource", resource)...)
	}
	c := poolCard{
		Name: link{Text: set.PoolName(p.name), URL: nodes()}, Nodes: link{Text: count(len(p.nodes), "node"), URL: nodes()},
		Total: v.amount(resource, s.total()), Bar: stacked(s.shares()),
	}
	if c.Name.Text == none {
		c.Name.Text = "Nodes without a " + set.Pool
	}
	jobs := func(status string) string {
		return v.setURL("jobs", set, "pool", name, "resource", resource, "status", status, "order", "held")
	}
	add := func(class string, n float64, words, address string) {
		if text := figure(resource, n); text != "0" || class == "free" || words == "held" || words == "busy" && s.measured > 0 {
			c.Figures = append(c.Figures, keyedFigure{class, linkIfAny(address, text+" "+words, n)})
		}
	}
	if s.isDivided {
		busy := math.Round(s.busy*10) / 10
		c.Held = linkIfAny(jobs("holding"), figure(resource, s.allHeld())+" held", s.allHeld())
		add("busy", busy, "busy", jobs("measured"))
		add("underused", s.measured-busy, "underused", jobs("measured"))
		add("held", s.held-s.measured, "not measured", jobs("unmeasured"))
		add("idle", s.idle, "idle", jobs("idle"))
		add("stalled", s.stalled, "stalled", jobs("stalled"))
	} else {
		add("held", s.allHeld(), "held", jobs("holding"))
		add("idle", s.idle, "of them idle", jobs("idle"))
		add("stalled", s.stalled, "of them stalled", jobs("stalled"))
	}
	add("free", s.free, "free", nodes("status", "free"))
	add("unusable", s.unusable, "unusable", nodes("status", "unusable"))
	if s.largestFree < s.free {
		c.Largest = figure(resource, s.largestFree)
	}
	return c
}
