package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/journal"
)

// A Report is what was held in a period. A run is cut exactly at the period's ends.
type Report struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	By    []string  `json:"by"`
	Rows  []Row     `json:"rows"` // in the order of their groups, and then of their resources
	Gaps  []Gap     `json:"gaps"`
	Notes []string  `json:"notes,omitempty"` // what else a reader of the figures must know

	hasPrices bool
}

// A Row is what one group has held of one resource: core-hours, GiB-hours, or hours of the
// unit. Its figures are rounded to six decimals.
type Row struct {
	Group    map[string]string // by column; the rows of a group share it
	Resource string

	Hours         float64
	LostHours     float64  // of Hours, the part in runs that were preempted, evicted or put back to wait
	MeasuredHours float64  // of Hours, the part whose use was measured
	BusyHours     float64  // of MeasuredHours, the part that was busy
	Cost          *float64 // nil without a price
}

// A Gap is a time in which nobody watched a cluster. The report lacks the jobs that came
// and went unseen in it, and the last seconds of those that vanished.
type Gap struct {
	Cluster string    `json:"cluster"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

// Report adds up the record. It changes nothing.
func (s *Store) Report(ctx context.Context, q Query) (*Report, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	q.Zone = cmp.Or(q.Zone, time.UTC)
	found := &scan{cuts: q.cuts(), byJob: slices.Contains(q.By, "job")}
	if err := s.read(ctx, found.read); err != nil {
		return nil, err
	}
	if _, ok := found.watches[q.Cluster]; !ok && q.Cluster != "" {
		return nil, fmt.Errorf("the record has no cluster %.64q, but has %q", q.Cluster, slices.Sorted(maps.Keys(found.watches)))
	}
	r := &Report{From: q.From.In(q.Zone), To: q.To.In(q.Zone), By: append([]string{}, q.By...), Rows: []Row{}, Gaps: []Gap{}, hasPrices: len(q.Prices) > 0}
	r.addRows(&q, found)
	if year, month, day := r.To.Date(); r.From.Day() == 1 && r.To.AddDate(0, 0, 1).Day() == 1 && r.To.Equal(midnight(year, month, day, q.Zone)) {
		r.Notes = append(r.Notes, "the period ends as "+r.To.Format(time.DateOnly)+" begins, so it leaves out the last day of that month")
	}
	for _, cluster := range slices.Sorted(maps.Keys(found.watches)) {
		if q.covers(cluster) {
			r.addGaps(cluster, found.watches[cluster], time.Now())
		}
	}
	return r, nil
}

func (q *Query) covers(cluster string) bool { return q.Cluster == "" || q.Cluster == cluster }

// perHour converts sums to the hours of a Row.
var perHour = amounts{1000 * 3600e3, 1 << 30 * 3600e3, 1 << 30 * 3600e3, 3600e3}

func (r *Report) addRows(q *Query, found *scan) {
	var days []string
	for _, cut := range found.cuts {
		days = append(days, time.UnixMilli(cut).In(q.Zone).Format(time.DateOnly))
	}
	groups, prices := map[string][]Row{}, pricing{prices: q.Prices, used: map[string]bool{}, missing: map[poolResource]bool{}}
	values := make([]string, len(q.By))
	for c, sum := range found.cells {
		a := found.accounts[c.account]
		if !q.covers(a.cluster) {
			continue
		}
		all := [...]string{a.cluster, a.Queue, a.Project, a.User, a.Priority, a.pool, c.job, a.outcome, days[c.window]}
		for i, column := range q.By {
			values[i] = all[slices.Index(columns, column)]
		}
		key := strings.Join(values, "\x00") // which no value has
		for column, amount := range sum.amounts {
			more := Row{Resource: a.resourceIn(column), Hours: amount / perHour[column]}
			if more.LostHours = more.Hours * float64(a.lost); column == custom {
				more.MeasuredHours, more.BusyHours = sum.measured/perHour[custom], sum.busy/perHour[custom]
			}
			if more.Hours > 0 || more.MeasuredHours > 0 {
				more.Cost = prices.cost(a.pool, more.Resource, more.Hours)
				groups[key] = addRow(groups[key], more)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group, values := map[string]string{}, strings.Split(key, "\x00")
		for i, column := range q.By {
			group[column] = values[i]
		}
		for _, row := range groups[key] {
			row.Group = group
			row.MeasuredHours = min(row.MeasuredHours, row.Hours) // a measure may be ahead of the writer's last watch
			row.BusyHours = min(row.BusyHours, row.MeasuredHours)
			row.round()
			r.Rows = append(r.Rows, row)
		}
	}
	r.Notes = prices.notes()
}

// addRow adds to the rows of a group, which are in the order of their resources.
func addRow(rows []Row, more Row) []Row {
	i, isThere := slices.BinarySearchFunc(rows, more, func(a, b Row) int { return cmp.Compare(a.Resource, b.Resource) })
	if !isThere {
		return slices.Insert(rows, i, more)
	}
	row := &rows[i]
	row.Hours += more.Hours
	row.LostHours += more.LostHours
	row.MeasuredHours += more.MeasuredHours
	row.BusyHours += more.BusyHours
	if row.Cost == nil {
		row.Cost = more.Cost
	} else if more.Cost != nil {
		*row.Cost += *more.Cost
	}
	return rows
}

func (row *Row) round() {
	for _, x := range []*float64{&row.Hours, &row.LostHours, &row.MeasuredHours, &row.BusyHours, row.Cost} {
		if x != nil {
			*x = math.Round(*x*1e6) / 1e6
		}
	}
}

// pricing finds prices, and notes which prices match nothing and which pools lack a price.
type pricing struct {
	prices  map[string]float64
	used    map[string]bool
	missing map[poolResource]bool
}

type poolResource struct{ pool, resource string }

func (p pricing) cost(pool, resource string, hours float64) *float64 {
	if len(p.prices) == 0 {
		return nil
	}
	p.used[resource], p.used[pool+":"+resource] = true, true
	for _, of := range []string{pool + ":" + resource, resource} {
		if price, ok := p.prices[of]; ok {
			return new(price * hours)
		}
	}
	p.missing[poolResource{pool, resource}] = true
	return nil
}

func (p pricing) notes() (all []string) {
	for of := range p.prices {
		if !p.used[of] {
			all = append(all, fmt.Sprintf("the price of %q matches nothing in this period", of))
		}
		for missing := range p.missing {
			if strings.HasSuffix(of, ":"+missing.resource) {
				all = append(all, fmt.Sprintf("the cost leaves out %s in the pool %q, which has no price", missing.resource, missing.pool))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// lag is how far the record of a cluster that is being watched may be behind.
const lag = 2 * time.Minute

func (r *Report) addGaps(cluster string, watches []journal.Period, now time.Time) {
	from, until := r.From.UnixMilli(), min(r.To.UnixMilli(), now.UnixMilli())
	add := func(to int64) {
		if to-from >= time.Second.Milliseconds() {
			r.Gaps = append(r.Gaps, Gap{cluster, time.UnixMilli(from).In(r.From.Location()), time.UnixMilli(to).In(r.From.Location())})
		}
	}
	for _, p := range watches {
		add(min(p.From, until))
		from = max(from, p.Until)
	}
	if isGoingOn := now.Sub(r.To) < time.Second; !isGoingOn || len(watches) == 0 || until-from > lag.Milliseconds() {
		add(until)
	}
}
