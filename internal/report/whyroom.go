package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A candidate is a node that one job may use.
type candidate struct {
	name       string
	size, free Amounts // size includes what is broken
	closure    string  // why the job cannot go there now, if it cannot
}

// lacks returns the resources of which a has less than need, and the sum of the missing shares.
func (a Amounts) lacks(need Amounts) (names []string, shortfall float64) {
	for name, n := range need {
		if a[name] < n {
			names, shortfall = append(names, name), shortfall+1-a[name]/n
		}
	}
	return names, shortfall
}

// only returns the amounts of some resources, including amounts of 0.
func (a Amounts) only(names []string) Amounts {
	some := Amounts{}
	for _, name := range names {
		some[name] = a[name]
	}
	return some
}

// candidates returns the nodes that the job's constraints allow, and counts the others.
func (x *explainer) candidates() (all []candidate, others int) {
	for _, n := range x.cluster.Sets[0].Scheduler.Nodes(scheduler.NodeQuery{}) {
		closure, isAllowed := x.details.Nodes[n.Name]
		if x.details.Nodes == nil {
			isAllowed = x.setIndex() > 0 || n.Pool == x.Pool || x.Pool == "" && x.words.NoPool == ""
		}
		if !isAllowed || !x.set.mayUse(x.Queue, n.Name) {
			others++
			continue
		}
		c := candidate{n.Name, x.words.Amounts(n.Capacity), x.words.Amounts(n.Free), closure}
		for name, broken := range x.words.Amounts(n.Unavailable) {
			c.size[name] += broken
		}
		if n.Unschedulable {
			c.closure = cmp.Or(n.Reason, "unschedulable")
		}
		all = append(all, c)
	}
	return all, others
}

// equipped returns the nodes that have some of each resource that the job needs of a node, and
// what it asks for of those resources. If there is no such node, it adds a fact that says so.
func (x *explainer) equipped() (all []candidate, asked Amounts) {
	all, others := x.candidates()
	if len(all) == 0 && others > 0 {
		x.add("Nodes", plain("It may use none of the cluster's %s.", Count(others, "node")))
	}
	anyHas := func(name string) bool {
		return slices.ContainsFunc(all, func(c candidate) bool { return c.size[name] > 0 })
	}
	if missing := pick.Where(x.perNode.Names(), func(name string) bool { return !anyHas(name) }); len(all) > 0 && len(missing) > 0 {
		x.add("Nodes", plain("No node that it may use has any %s.", strings.Join(missing, " or ")))
		return nil, nil
	}
	asked = x.pending.only(pick.Where(x.pending.Names(), anyHas)) // leaves out what no node has, such as a licence
	needed := x.perNode.Names()
	if len(needed) == 0 {
		needed = asked.Names()
	}
	return pick.Where(all, func(c candidate) bool {
		return !slices.ContainsFunc(needed, func(name string) bool { return c.size[name] == 0 })
	}), asked
}

// addRoom says what is free for the job, which nodes come closest, and which jobs are on the closest.
func (x *explainer) addRoom() {
	all, asked := x.equipped()
	if len(all) == 0 {
		return
	}
	largeEnough := pick.Where(all, func(c candidate) bool { return shortfall(c.size, x.perNode) == 0 })
	if len(largeEnough) == 0 {
		x.conclude("it asks for more than any node that it may use has", "Ask for less on each node, or have a larger node added.")
		largest := closest(all, x.perNode, func(c candidate) Amounts { return c.size })[0]
		lacking, _ := largest.size.lacks(x.perNode)
		x.add("Largest node", x.nodeLine(largest.name, "has %s in all", largest.size.only(lacking)))
		return
	}
	if x.cause.Never {
		return
	}
	open := pick.Where(all, func(c candidate) bool { return c.closure == "" })
	near := closest(pick.Where(largeEnough, func(c candidate) bool { return c.closure == "" }), x.perNode, func(c candidate) Amounts { return c.free })
	scarce := asked.Leading()
	if len(x.perNode) > 0 && len(near) > 0 {
		scarce, _ = near[0].free.lacks(x.perNode)
	}
	scarce = x.pending.only(scarce).Leading()
	x.addFree(open, scarce)
	if len(x.perNode) > 0 {
		x.addClosest(near)
	}
	x.addClosed(largeEnough)
	x.openNodes = map[string]bool{}
	for _, c := range open {
		x.openNodes[c.name] = true
	}
	if len(scarce) > 0 && !x.has(inTheWay) {
		x.addHolders(scheduler.Query{Pool: x.Pool}, scarce[0])
	} else if len(scarce) > 0 {
		x.addIdleHolders(scheduler.Query{Pool: x.Pool}, scarce[0])
	}
}

func shortfall(a, need Amounts) float64 {
	_, sum := a.lacks(need)
	return sum
}

// closest returns the nodes that lack the least of what is needed, in that order.
func closest(all []candidate, need Amounts, has func(candidate) Amounts) (first []candidate) {
	for _, c := range all {
		lack := shortfall(has(c), need)
		at := slices.IndexFunc(first, func(other candidate) bool { return lack < shortfall(has(other), need) })
		if at < 0 {
			at = len(first)
		}
		first = slices.Insert(first, at, c)[:min(len(first)+1, maxNamed)]
	}
	return first
}

func (x *explainer) nodeLine(node, format string, args ...any) Line {
	return Line{node, fmt.Sprintf(format, args...), Ref{Cluster: x.cluster.Name, Node: node}}
}

func (x *explainer) addFree(open []candidate, resources []string) {
	if len(open) == 0 {
		return
	}
	var lines []Line
	for _, name := range resources {
		var sum, most float64
		for _, c := range open {
			sum, most = sum+c.free[name], max(most, c.free[name])
		}
		text := fmt.Sprintf("%s %s on the %s that it may use", Format(name, sum), name, strings.TrimPrefix(Count(len(open), "node"), "1 "))
		switch need := x.perNode[name]; {
		case most < need && need <= sum:
			text += fmt.Sprintf(", but fragmented: at most %s on one node", Format(name, most))
		case most < sum:
			text += fmt.Sprintf(", and at most %s on one node", Format(name, most))
		}
		lines = append(lines, plain("%s", text))
	}
	x.add("Free", lines...)
}

const inTheWay = "In the way"

func (x *explainer) addClosest(near []candidate) {
	var nodes, jobs []Line
	for i, c := range near {
		lacking, _ := c.free.lacks(x.perNode)
		if len(lacking) == 0 {
			nodes = append(nodes, x.nodeLine(c.name, "has enough free now"))
			continue
		}
		nodes = append(nodes, x.nodeLine(c.name, "has %s free", c.free.only(c.free.only(lacking).Leading())))
		if i == 0 {
			jobs = x.jobsOn(c.name, resourceNames(c.free.only(lacking))[0])
		}
	}
	x.add("Closest", nodes...)
	x.add(inTheWay, jobs...)
}

// jobsOn names the jobs that hold the most of a resource on a node.
func (x *explainer) jobsOn(node, resource string) (lines []Line) {
	sets := x.cluster.Sets
	held := func(t scheduler.Total) float64 { return x.words.Amounts(t.Holds)[resource] }
	totals := pick.Where(sets[0].Scheduler.Totals(scheduler.Query{Node: node}, scheduler.PerJob|scheduler.PerNode), func(t scheduler.Total) bool {
		return t.Node == node && (held(t) > 0 || len(x.words.Amounts(t.Holds)) == 0) // some sources do not know a job's share of a node
	})
	slices.SortStableFunc(totals, func(a, b scheduler.Total) int { return cmp.Compare(held(b), held(a)) })
	for _, t := range totals {
		for _, e := range x.cluster.jobs(&sets[0], scheduler.Query{IDs: []string{t.ID}}) {
			if x.words.Amounts(e.Holds)[resource] == 0 {
				continue
			}
			text := cmp.Or(when(held(t) > 0, "holds "+Format(resource, held(t))+" "+resource), "runs") + " on " + node + stallNote(&e)
			if outside := sets[len(sets)-1].Outside; outside != "" && e.readDetails().Whole == "" && !sets[len(sets)-1].Partial {
				text += ", " + outside
			}
			lines = append(lines, e.line("%s", text))
		}
	}
	return abridge(lines, maxNamed)
}

// addClosed names the nodes that are large enough and that the job cannot use now, one for each cause.
func (x *explainer) addClosed(largeEnough []candidate) {
	byClosure := map[string][]string{}
	for _, c := range largeEnough {
		if c.closure != "" {
			byClosure[c.closure] = append(byClosure[c.closure], c.name)
		}
	}
	var lines []Line
	for _, closure := range pick.First(slices.Sorted(maps.Keys(byClosure)), maxNamed) {
		nodes := byClosure[closure]
		lines = append(lines, x.nodeLine(nodes[0], "%s(%s)", when(len(nodes) > 1, fmt.Sprintf("and %d more ", len(nodes)-1)), Spell(closure)))
	}
	x.add("Closed to it", lines...)
}
