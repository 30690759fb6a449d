package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	queuesPerPage = 40
	others        = "Others, past the series limit" // stands for instrument.Other
)

// A queueTable shows the queues of one set against their quotas.
type queueTable struct {
	Word, JobWord string
	Rows          []queueRow
	Keys          []keyedFigure
}

type queueRow struct {
	Name             link
	Depth            int
	Uses             []use
	Running, Waiting link
	Oldest           string
	Why              link // the most frequent reason
}

// A use is one resource against its quota.
type use struct {
	Bar       bar
	Held      link
	Busy      line
	Quota     string // in words
	Asked     link
	IsAtLimit bool
}

// queueTables returns a page of the queues of each set, the last set first, since a job meets that set's quotas first.
func (v *view) queueTables(reports []*report.Report) (tables []queueTable, p pager, err error) {
	lists, longest := make([][]report.Queue, len(reports)), 0
	for i, r := range reports {
		lists[i] = v.worthShowing(r.Queues)
		longest = max(longest, len(lists[i]))
	}
	if p, err = v.paged(longest, queuesPerPage); err != nil {
		return nil, p, err
	}
	for i, queues := range slices.Backward(lists) {
		if queues = onPage(queues, p); len(queues) > 0 {
			tables = append(tables, v.queueTable(&v.cluster.Sets[i], queues))
		}
	}
	return tables, p, nil
}

// worthShowing returns the queues in which something waits, or that hold or are granted a shown
// resource. Unless they form a tree, those that hold the most come first.
func (v *view) worthShowing(all []report.Queue) []report.Queue {
	all = pick.Where(all, func(q report.Queue) bool { return len(q.Waiting) > 0 || len(v.all) == 0 || len(v.resourcesOf(&q)) > 0 })
	if !slices.ContainsFunc(all, func(q report.Queue) bool { return q.Depth() != all[0].Depth() }) {
		slices.SortStableFunc(all, func(a, b report.Queue) int {
			return cmp.Or(cmp.Compare(b.Allocated[v.shown[0]], a.Allocated[v.shown[0]]), cmp.Compare(b.Pending[v.shown[0]], a.Pending[v.shown[0]]))
		})
	}
	return all
}

func (v *view) resourcesOf(q *report.Queue) []string {
	return pick.Where(v.shown, func(name string) bool { return q.Allocated[name]+q.Pending[name]+q.Guaranteed[name]+q.Limit[name] > 0 })
}

func (v *view) queueTable(set *report.Set, queues []report.Queue) queueTable {
	table, scales, top := queueTable{Word: set.Queue, JobWord: set.Job}, report.Amounts{}, queues[0].Depth()
	for _, q := range queues {
		top = min(top, q.Depth())
		for _, name := range v.shown {
			scales[name] = max(scales[name], q.Allocated[name], q.Guaranteed[name], q.Limit[name])
		}
	}
	var bars []bar
	for _, q := range queues {
		jobs := func(pairs ...string) string {
			return v.setURL("jobs", set, append(pairs, "queue", cmp.Or(q.Name, none))...)
		}
		row := queueRow{Name: v.queueLink(set, q.Name), Depth: min(q.Depth()-top, 4)}
		if q.Name == instrument.Other {
			row.Name, jobs = plain(others), func(...string) string { return "" }
		}
		names := v.resourcesOf(&q)
		if len(names) == 0 {
			names = pick.First(q.Pending.Leading(), 1)
		}
		for _, name := range names {
			u := v.use(name, queueLoad(&q, name), q.Guaranteed, q.Limit, scales[name], jobs)
			u.Asked = linkIfAny(jobs("status", "waiting", "resource", name), v.amount(name, q.Pending[name]), q.Pending[name])
			if q.Pending[name] == 0 {
				u.Asked = link{}
			}
			row.Uses, bars = append(row.Uses, u), append(bars, u.Bar)
		}
		running, waits := q.Count(scheduler.ClassActive), 0
		for _, reason := range slices.Sorted(maps.Keys(q.Waiting)) {
			if waits += int(q.Waiting[reason]); q.Waiting[reason] == slices.Max(slices.Collect(maps.Values(q.Waiting))) && row.Why.Text == "" && reason != "unspecified" {
				row.Why = link{Text: report.Spell(reason), URL: jobs("status", "waiting", "reason", reason)}
			}
		}
		row.Running, row.Waiting = linkIfAny(jobs("status", "running"), number(running), float64(running)), linkIfAny(jobs("status", "waiting"), number(waits), float64(waits))
		if waits > 0 && q.OldestWaitSeconds != nil {
			row.Oldest = report.Age(time.Duration(*q.OldestWaitSeconds) * time.Second)
		}
		table.Rows = append(table.Rows, row)
	}
	table.Keys = quotaKeys(bars)
	return table
}

// use shows one resource of a quota. jobs returns the URL of the jobs that the quota covers.
func (v *view) use(resource string, l load, guaranteed, limits report.Amounts, scale float64, jobs func(...string) string) use {
	limit, hasLimit := limits[resource]
	u := use{
		Bar:  quotaBar(l, guaranteed[resource], limit, max(scale, l.held, guaranteed[resource])),
		Held: linkIfAny(jobs("status", "holding", "resource", resource, "order", "held"), v.amount(resource, l.held), l.held),
		Busy: l.inBrackets(jobs("status", "measured", "resource", resource, "order", "held")),

		IsAtLimit: hasLimit && l.held >= limit && limit > 0,
	}
	if n := guaranteed[resource]; n > 0 {
		u.Quota = figure(resource, n) + " guaranteed"
	}
	if hasLimit && u.Quota != "" {
		u.Quota += ", "
	}
	if hasLimit {
		u.Quota += "limit " + figure(resource, limit)
	}
	return u
}
