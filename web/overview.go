package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	longWait    = 5 * time.Minute // a wait this long needs attention
	maxFindings = 8
	maxCards    = 12
	maxFlavors  = 50
)

type overview struct {
	*view
	IsEmpty  bool
	Headline line

	Findings     []finding
	MoreFindings int

	PoolWord    string
	Cards       []poolCard
	MorePools   int
	AlsoWaiting []link // the demands that belong to no card

	Queues  []queueTable
	Pager   pager
	Flavors []flavorTable
	Graphs  []*graph
}

func overviewPage(v *view) (_ response, err error) {
	v.chooseResources(v.sizes())
	v.Title, v.Refreshes = "Overview", true
	page, pools := &overview{view: v, PoolWord: v.cluster.Sets[0].Pool}, v.readPools()
	reports := report.Make(report.Options{}, v.cluster.Sets...).Sets()
	page.addFindings(pools)
	if slices.ContainsFunc(reports[0].Queues, func(q report.Queue) bool { return len(q.Measured) > 0 }) {
		v.divideByUse(pools)
		page.Findings = append(page.Findings, v.idleFindings(&v.cluster.Sets[0], "")...) // the jobs of a further set hold the same GPUs
	}
	sortFindings(page.Findings)
	page.Findings, page.MoreFindings = pick.First(page.Findings, maxFindings), max(len(page.Findings)-maxFindings, 0)
	page.addCards(pools)
	page.addHeadline(pools, reports)
	if page.Queues, page.Pager, err = v.queueTables(reports); err != nil {
		return response{}, err
	}
	for i, r := range reports {
		page.addFlavors(&v.cluster.Sets[i], r)
	}
	page.IsEmpty = len(v.all) == 0 && !slices.ContainsFunc(reports, func(r *report.Report) bool { return len(r.Queues)+len(r.Pools) > 0 })

	samples := v.site.history.of(v.cluster.Name)
	for _, resource := range pick.First(v.shown, 2) {
		if g := v.lastDay(samples, resource); g != nil {
			page.Graphs = append(page.Graphs, g)
		}
	}
	return v.render("overview", page)
}

// HasRoomOnTheLeft reports whether the findings take less height than the pools.
func (o *overview) HasRoomOnTheLeft() bool { return 2*len(o.Findings) < 3*len(o.Cards) }

func (o *overview) addFindings(pools []*pool) {
	o.Findings = slices.Concat(o.fragmentation(pick.First(pools, maxCards)), o.nodeFindings(pools))
	for i := range o.cluster.Sets {
		set := &o.cluster.Sets[i]
		waits := pick.Where(set.Scheduler.Totals(scheduler.Query{Waits: true}, scheduler.PerState), func(t scheduler.Total) bool { return t.Stall == "" })
		o.Findings = append(o.Findings, o.jobFindings(set, "", append(waits, set.Scheduler.Totals(scheduler.Query{Stalled: true}, scheduler.PerState)...), longWait)...)
	}
}

// addHeadline sums up the leading resource.
func (o *overview) addHeadline(pools []*pool, reports []*report.Report) {
	set, resource := &o.cluster.Sets[0], o.shown[0]
	var all supply
	for _, p := range pools {
		all.add(p.supplies[0])
	}
	var inUse load
	for _, q := range pick.Where(reports[0].Queues, func(q report.Queue) bool { return q.Parent == "" }) {
		inUse = inUse.plus(queueLoad(&q, resource))
	}
	jobs := func(status string) string {
		return o.setURL("jobs", set, "resource", resource, "status", status, "order", "held")
	}
	text, rest := o.amount(resource, inUse.held), line{plain(". ")}
	if all.total() > 0 {
		inUse.held = all.allHeld()
		text = figure(resource, inUse.held) + " of " + o.amount(resource, all.total())
		rest = line{plain(", "), linkIfAny(o.URL("nodes", "status", "free", "resource", resource), figure(resource, all.free)+" free", all.free), plain(". ")}
	}
	o.Headline = slices.Concat(line{linkIfAny(jobs("holding"), text, inUse.held), plain(" held")}, inUse.inBrackets(jobs("measured")), rest)

	var waits line
	var total int
	for i := range o.cluster.Sets {
		set, n := &o.cluster.Sets[i], 0
		for _, t := range set.Scheduler.Totals(scheduler.Query{Waits: true}, scheduler.PerState) {
			n += t.Jobs
		}
		if total += n; n > 0 {
			waits = append(waits, plain(" and "), link{Text: count(n, set.Job), URL: o.setURL("jobs", set, "status", "waiting")})
		}
	}
	if total == 0 {
		o.Headline = append(o.Headline, plain("Nothing waits."))
		return
	}
	o.Headline = append(append(o.Headline, waits[1:]...), plain(" %s.", agree(total, "waits", "wait")))
}

// A demand is what waits in one pool of a set.
type demand struct {
	set     *report.Set
	pool    string
	jobs    int
	amounts report.Amounts
}

func (v *view) demands() (all []*demand) {
	for i := range v.cluster.Sets {
		set, byPool := &v.cluster.Sets[i], map[string]*demand{}
		for _, t := range set.Scheduler.Totals(scheduler.Query{Waits: true}, scheduler.PerState|scheduler.PerPool) {
			if byPool[t.Pool] == nil {
				byPool[t.Pool] = &demand{set, t.Pool, 0, report.Amounts{}}
				all = append(all, byPool[t.Pool])
			}
			byPool[t.Pool].jobs += t.Jobs
			addTo(byPool[t.Pool].amounts, set.Amounts(t.Pending))
		}
	}
	return all
}

// addCards shows each demand beside the pool of the same name. For Kueue's set, the name is a flavor's.
func (o *overview) addCards(pools []*pool) {
	demands := pick.Where(o.demands(), func(d *demand) bool {
		return slices.ContainsFunc(o.shown, func(resource string) bool { return d.amounts[resource] > 0 })
	})
	describe := func(d *demand, amounts, place string) link {
		text := count(d.jobs, d.set.Job) + agree(d.jobs, " waits for ", " wait for ") + amounts + place
		return link{Text: text, URL: o.setURL("jobs", d.set, "status", "waiting", "pool", cmp.Or(d.pool, none))}
	}
	shown := pick.First(pools, maxCards)
	for _, p := range shown {
		for i, resource := range o.shown {
			if p.supplies[i].total() == 0 {
				continue
			}
			c := o.card(p, i)
			for _, d := range demands {
				if isFor(d.set, d.pool, p, pools) && d.amounts[resource] > 0 {
					c.Waiting = append(c.Waiting, describe(d, o.amount(resource, d.amounts[resource]), ""))
				}
			}
			o.Cards = append(o.Cards, c)
		}
	}
	o.MorePools = len(pools) - len(shown)
	for _, d := range demands {
		if !slices.ContainsFunc(shown, func(p *pool) bool { return isFor(d.set, d.pool, p, pools) }) && len(o.AlsoWaiting) < maxCards {
			o.AlsoWaiting = append(o.AlsoWaiting, describe(d, o.amounts(d.amounts), " in "+cmp.Or(d.pool, d.set.NoPool, "any "+d.set.Pool)))
		}
	}
}

// A flavorTable has what the quotas of a set promise, beside what the nodes have.
type flavorTable struct {
	Word string
	Rows []flavorRow
}

type flavorRow struct {
	Name, Unit              string
	Quota, Usable, Outside  string
	Reserved, Unplaced      link
	PromisesMoreThanThereIs bool
}

func (o *overview) addFlavors(set *report.Set, r *report.Report) {
	table := flavorTable{Word: set.Pool}
	for _, f := range pick.First(pick.Where(r.Flavors, func(f report.Flavor) bool { return slices.Contains(o.shown, f.Resource) }), maxFlavors) {
		jobs := func(status string, n float64) link {
			return linkIfAny(o.setURL("jobs", set, "pool", f.Name, "status", status), figure(f.Resource, n), n)
		}
		row := flavorRow{Name: f.Name, Unit: o.unit(f.Resource), Quota: figure(f.Resource, f.Quota), Reserved: jobs("holding", f.Reserved), Unplaced: jobs("stalled", f.Unplaced)}
		if f.HasNodes {
			row.Usable, row.Outside, row.PromisesMoreThanThereIs = figure(f.Resource, f.Usable), figure(f.Resource, f.Outside), f.Quota > f.Usable-f.Outside
		}
		table.Rows = append(table.Rows, row)
	}
	if len(table.Rows) > 0 {
		o.Flavors = append(o.Flavors, table)
	}
}
