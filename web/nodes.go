package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	nodesPerPage = 200
	maxCells     = 16 // a node with more gets a bar
	maxOptions   = 200
)

var nodeStatuses = []option{
	{Text: "Any"}, {Value: "free", Text: "Has some free"}, {Value: "idle", Text: "Has idle jobs"},
	{Value: "stalled", Text: "Has stalled jobs"}, {Value: "unusable", Text: "Unusable or broken"},
}

type nodeList struct {
	*view
	set *report.Set

	PoolWord        string
	Pools, Statuses []option
	Filters         []filter
	IsFiltered      bool
	Needs           []need
	Fit             *fit
	Sections        []poolSection
	Pager           pager
}

// A need is a field of the form that asks whether a job would fit.
type need struct {
	Key, Label, Value string
	IsBytes           bool
}

type fit struct {
	Answer string
	Fits   bool
	Pools  []line
}

type poolSection struct {
	Card   poolCard
	Spread []link // how many nodes have how many free
	Tiles  []tile
}

// A tile is one node.
type tile struct {
	Name          link
	Cells         []string // a class for each device
	Bars          []bar    // in place of cells
	Free, Trouble string
	Taints        string
	Label         string // says what the cells show
}

func nodesPage(v *view) (response, error) {
	v.Title = "Nodes"
	v.chooseResourcesOfNodes()
	page := &nodeList{view: v, set: &v.cluster.Sets[0], PoolWord: v.cluster.Sets[0].Pool, Statuses: v.chosen("status", nodeStatuses)}
	selects, err := page.filter()
	if err = cmp.Or(err, page.addFit()); err != nil {
		return response{}, err
	}
	pools := v.readPools()
	type selected struct {
		pool *pool
		node *node
	}
	var all []selected
	for _, p := range pools {
		page.Pools = append(page.Pools, option{cmp.Or(p.name, none), page.set.PoolName(p.name), v.params.Get("pool") == cmp.Or(p.name, none)})
		for i := range p.nodes {
			if selects(&p.nodes[i]) {
				all = append(all, selected{p, &p.nodes[i]})
			}
		}
	}
	if v.params.Get("status") != "idle" && !slices.ContainsFunc(pools, func(p *pool) bool { return p.supplies[0].idle > 0 }) {
		page.Statuses = pick.Where(page.Statuses, func(o option) bool { return o.Value != "idle" })
	}
	page.Pools = pick.First(page.Pools, maxOptions)
	// Each pool on a page has its heading, which takes as many bytes as several nodes.
	if page.Pager, err = v.paged(len(all), max(nodesPerPage-4*len(pools), nodesPerPage/4)); err != nil {
		return response{}, err
	}
	var last *pool
	for _, s := range onPage(all, page.Pager) {
		if s.pool != last {
			page.Sections, last = append(page.Sections, page.section(s.pool)), s.pool
		}
		section := &page.Sections[len(page.Sections)-1]
		section.Tiles = append(section.Tiles, page.tile(s.node))
	}
	return v.render("nodes", page)
}

// chooseResourcesOfNodes shows the resources of the node that is searched for, if the node has
// none of the resources that the page would show. So a link to a node without GPUs leads to the node.
func (v *view) chooseResourcesOfNodes() {
	set := &v.cluster.Sets[0]
	var all, own instrument.Resources
	for _, n := range set.Scheduler.Nodes(scheduler.NodeQuery{}) {
		for _, size := range []*instrument.Resources{&n.Capacity, &n.Unavailable} {
			if ledger.Add(&all, size); n.Name == v.params.Get("q") {
				ledger.Add(&own, size)
			}
		}
	}
	v.chooseResources(set.Amounts(all))
	if sizes := set.Amounts(own); len(sizes) > 0 && !v.params.Has("resource") && !slices.ContainsFunc(v.shown, func(name string) bool { return sizes[name] > 0 }) {
		v.shown = unitsFor(sizes).shown
	}
}

// filter returns the function that selects the nodes that were asked for.
func (l *nodeList) filter() (func(*node) bool, error) {
	status, statusErr := l.choice("status", nodeStatuses)
	free, freeErr := l.integer("free", -1, 0, 1e6)
	search, pool := strings.ToLower(strings.TrimSpace(l.params.Get("q"))), l.params.Get("pool")
	l.IsFiltered = status+search+pool != "" || free >= 0
	if free >= 0 {
		l.Filters = []filter{{"free", l.params.Get("free"), l.with("free", "")}}
	}
	return func(n *node) bool {
		hasStatus := slices.ContainsFunc(n.supplies, func(s supply) bool {
			return status == "" || slices.ContainsFunc(s.shares(), func(part share) bool { return part.class == status && part.n > 0 })
		})
		return (hasStatus || status == "unusable" && n.Unschedulable) && (pool == "" || pool == cmp.Or(n.Pool, none)) &&
			(free < 0 || n.supplies[0].free == float64(free)) && strings.Contains(strings.ToLower(n.Name), search)
	}, cmp.Or(statusErr, freeErr)
}

func (l *nodeList) section(p *pool) poolSection {
	index := slices.IndexFunc(p.supplies, func(s supply) bool { return s.total() > 0 })
	section, byFree := poolSection{Card: l.card(p, index)}, map[float64]int{}
	for _, n := range p.nodes {
		if byFree[n.supplies[0].free]++; !l.hasCells(0, &n) {
			return section
		}
	}
	for _, free := range slices.Backward(slices.Sorted(maps.Keys(byFree))) {
		if free > 0 {
			address := l.with("pool", cmp.Or(p.name, none), "free", figure("", free), "status", "", "q", "")
			section.Spread = append(section.Spread, link{Text: count(byFree[free], "node") + " with " + figure("", free) + " free", URL: address})
		}
	}
	return section
}

// hasCells reports whether a node has so few devices of the resource l.shown[index] that each gets a cell.
func (l *nodeList) hasCells(index int, n *node) bool {
	return l.shown[index] != "cpu" && !report.IsBytes(l.shown[index]) && n.supplies[index].total() <= maxCells
}

func (l *nodeList) tile(n *node) tile {
	t := tile{Name: link{Text: n.Name, URL: l.setURL("jobs", l.set, "node", n.Name, "order", "held")}, Taints: strings.Join(pick.First(n.Taints, 3), ", ")}
	var free, label []string
	for i, s := range n.supplies {
		if s.total() == 0 {
			continue
		}
		if !l.hasCells(i, n) || len(t.Cells) > 0 {
			t.Bars = append(t.Bars, stacked(s.shares()))
		} else {
			for _, part := range s.shares() {
				t.Cells = append(t.Cells, slices.Repeat([]string{part.class}, int(part.n))...)
			}
		}
		for _, part := range pick.Where(s.shares(), func(part share) bool { return part.n > 0 }) {
			label = append(label, l.amount(l.shown[i], part.n)+" "+part.class)
		}
		if s.free > 0 {
			free = append(free, l.amount(l.shown[i], s.free))
		}
		if s.broken > 0 {
			t.Trouble = l.amount(l.shown[i], s.broken) + " broken"
		}
	}
	switch t.Label = strings.Join(label, ", "); {
	case n.Unschedulable:
		t.Trouble = cmp.Or(report.Spell(n.Reason), "takes no jobs")
	case n.MaxJobs > 0 && n.Jobs >= n.MaxJobs:
		t.Trouble = "at its limit of " + count(n.MaxJobs, l.set.Job)
	case len(free) == 0:
		t.Free = "full"
	default:
		t.Free = strings.Join(free, ", ") + " free"
	}
	return t
}

// addFit makes the form, and answers it if it was sent.
func (l *nodeList) addFit() error {
	names := slices.Concat(l.shown, pick.Where(l.all, func(name string) bool {
		return !slices.Contains(l.shown, name) && (name == "cpu" || name == "memory" || report.IsGPU(name))
	}))
	for _, name := range pick.First(names, 2*maxResources) {
		l.Needs = append(l.Needs, need{"need." + name, l.label(name), l.params.Get("need." + name), report.IsBytes(name)})
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(l.params)) {
		name, isNeed := strings.CutPrefix(key, "need.")
		if !isNeed {
			continue
		}
		if n, err := strconv.ParseFloat(strings.TrimSpace(l.params.Get(key)), 64); err == nil && report.IsBytes(name) && n > 0 && n < 1<<20 {
			return refuse(http.StatusBadRequest, "%.64s needs a unit, as in %gGi", name, n)
		}
		pairs = append(pairs, name+"="+l.params.Get(key))
	}
	if pairs == nil {
		return nil
	}
	shape, err := report.ParseShape("form:" + strings.Join(pairs, ","))
	if err != nil {
		return refuse(http.StatusBadRequest, "the job's size cannot be read: %v", err)
	}
	l.Fit = l.answerFit(shape)
	return nil
}

func (l *nodeList) answerFit(shape report.Shape) *fit {
	f, total := new(fit), 0
	for _, inPool := range pick.Where(l.set.Fits(shape, ""), func(f report.Fit) bool { return f.Jobs > 0 }) {
		n := int(min(inPool.Jobs, 1e9))
		text := line{plain("%s in ", number(n)), {Text: l.set.PoolName(inPool.Pool), URL: l.with("pool", cmp.Or(inPool.Pool, none))}}
		if len(inPool.Taints) > 0 {
			text = append(text, plain(", if it tolerates %s", strings.Join(inPool.Taints, ", ")))
		}
		f.Pools, total = append(f.Pools, text), total+n
	}
	size := l.set.Amounts(shape.Resources(l.set.Words))
	var amounts []string
	for _, name := range size.Names() {
		amounts = append(amounts, l.amount(name, size[name]))
	}
	f.Pools, f.Fits, f.Answer = pick.First(f.Pools, 2*maxCards), total > 0, "No node has "+strings.Join(amounts, ", ")+" free now."
	if f.Fits {
		f.Answer = "There is room for " + count(total, l.set.Job) + " of " + strings.Join(amounts, ", ") + "."
	}
	return f
}
