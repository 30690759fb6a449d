package web

import (
	"cmp"
	"slices"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A supply divides what some nodes have of one resource. Its parts do not overlap.
type supply struct {
	held, stalled, free float64
	unusable            float64 // broken, or left over on a node that takes no more jobs
	broken              float64 // the part of unusable
	largestFree         float64 // on one node
}

func (s *supply) total() float64 { return s.held + s.stalled + s.free + s.unusable }

func (s *supply) add(more supply) {
	s.held, s.stalled, s.free = s.held+more.held, s.stalled+more.stalled, s.free+more.free
	s.unusable, s.broken, s.largestFree = s.unusable+more.unusable, s.broken+more.broken, max(s.largestFree, more.largestFree)
}

// A share is one part of a supply, with the class that draws it and names it.
type share struct {
	class string
	n     float64
}

func (s *supply) shares() []share {
	return []share{{"held", s.held}, {"stalled", s.stalled}, {"free", s.free}, {"unusable", s.unusable}}
}

// A node is one of the cluster's, with its supply of each shown resource.
type node struct {
	*scheduler.NodeInfo
	supplies []supply
}

// A pool is those of its nodes that have a shown resource.
type pool struct {
	name     string
	nodes    []node
	supplies []supply
}

// readPools returns the pools that have a shown resource, those with the most of the first at the start.
func (v *view) readPools() (all []*pool) {
	set := &v.cluster.Sets[0]
	stalledOn, stalledIn := map[string]report.Amounts{}, map[string]report.Amounts{}
	for _, t := range set.Scheduler.Totals(scheduler.Query{Stalled: true}, scheduler.PerNode|scheduler.PerPool) {
		byPlace, place := stalledOn, t.Node
		if t.Node == "" {
			byPlace, place = stalledIn, t.Pool
		}
		if byPlace[place] == nil {
			byPlace[place] = report.Amounts{}
		}
		addTo(byPlace[place], set.Amounts(t.Holds))
	}

	byName, nodes := map[string]*pool{}, set.Scheduler.Nodes(scheduler.NodeQuery{})
	for i := range nodes {
		n := node{&nodes[i], v.suppliesOf(set, &nodes[i], stalledOn[nodes[i].Name])}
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
	for _, p := range all { // some sources know a job's pool, and not its share of each node
		for j, resource := range v.shown {
			s := &p.supplies[j]
			stalled := min(stalledIn[p.name][resource], s.held)
			s.held, s.stalled = s.held-stalled, s.stalled+stalled
		}
	}
	slices.SortFunc(all, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(b.supplies[0].total(), a.supplies[0].total()), cmp.Compare(a.name, b.name))
	})
	return all
}

func (v *view) suppliesOf(set *report.Set, n *scheduler.NodeInfo, stalled report.Amounts) []supply {
	all := make([]supply, len(v.shown))
	for i, resource := range v.shown {
		capacity, broken, free := set.Amount(&n.Capacity, resource), set.Amount(&n.Unavailable, resource), set.Amount(&n.Free, resource)
		used := min(set.Amount(&n.Used, resource), capacity)
		s := supply{stalled: min(stalled[resource], used), free: free, largestFree: free, broken: broken}
		s.held = used - s.stalled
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
	Total       string
	Bar         bar
	Figures     []keyedFigure
	Largest     string // the most that is free on one node, if that says more than what is free
	Waiting     []link
}

// A keyedFigure is an amount beside the swatch of its class.
type keyedFigure struct {
	Class string
	Link  link
}

// card is for the shown resource with an index.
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
	addresses := map[string]string{
		"held":    v.setURL("jobs", set, "pool", name, "resource", resource, "status", "holding", "order", "held"),
		"stalled": v.setURL("jobs", set, "pool", name, "resource", resource, "status", "stalled", "order", "held"),
		"free":    nodes("status", "free"), "unusable": nodes("status", "unusable"),
	}
	for _, part := range s.shares() {
		words := " " + part.class
		switch {
		case part.class == "held":
			part.n += s.stalled
		case part.n == 0 && part.class != "free":
			continue
		case part.class == "stalled":
			words = " of them stalled"
		}
		c.Figures = append(c.Figures, keyedFigure{part.class, to(addresses[part.class], figure(resource, part.n)+words, part.n)})
	}
	if s.largestFree < s.free {
		c.Largest = figure(resource, s.largestFree)
	}
	return c
}
