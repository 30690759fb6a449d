package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	maxHolders = 10
	maxQuotas  = 40
)

type queueDetail struct {
	*view
	set  *report.Set
	name string // as a URL has it

	Word, JobWord string
	Above         []link
	Headline      line
	Quotas        []quotaRow
	HidesQuotas   bool
	Findings      []finding
	Waits         []string
	Users, Jobs   []holder
	AllHolders    string
	Below         []queueTable
	Pager         pager
	Losses        []string
}

type quotaRow struct {
	Covers string
	use
}

// A holder is a user or a job, with its share of what the queue holds.
type holder struct {
	Name, Held link
	Bar        bar
	Busy       string
	Stall      status
}

func queuePage(v *view) (response, error) {
	set, err := v.set()
	if err != nil {
		return response{}, err
	}
	v.chooseResources(v.sizes())
	name := v.params.Get("name")
	if name == "" {
		return response{}, refuse(http.StatusBadRequest, "the parameter name must be the name of a %s", set.Queue)
	}
	snapshot, query := set.Scheduler.Snapshot(), inQueue(name)
	totals := set.Scheduler.Totals(query, scheduler.PerState)
	if _, isKnown := snapshot.Queues[query.Queue]; !isKnown && len(totals) == 0 {
		return response{}, refuse(http.StatusNotFound, "there is no %s named %.256q", set.Queue, name)
	}
	v.Title, v.Refreshes = name, true
	page := &queueDetail{view: v, set: set, name: name, Word: set.Queue, JobWord: set.Job, HidesQuotas: set.HideQuotas, Findings: v.jobFindings(set, name, totals, 0)}
	if slices.ContainsFunc(totals, func(t scheduler.Total) bool { return isIdle(&t) }) {
		page.Findings = append(page.Findings, v.idleFindings(set, name)...)
	}
	sortFindings(page.Findings)
	for above := snapshot.Queues[query.Queue].Under; above != ""; above = snapshot.Queues[above].Under {
		page.Above = slices.Insert(page.Above, 0, v.queueLink(set, above))
	}
	page.addHeadline(totals)
	page.addHolders(&snapshot, totals)
	page.addWaits()
	if query.Queue != "" {
		if err := page.addTree(&snapshot, report.Make(report.Options{Queue: name}, *set)); err != nil {
			return response{}, err
		}
	}
	return v.render("queue", page)
}

// Keys returns the keys of the quotas' bars.
func (q *queueDetail) Keys() []keyedFigure {
	var bars []bar
	for _, row := range q.Quotas {
		bars = append(bars, row.Bar)
	}
	return quotaKeys(bars)
}

func (q *queueDetail) jobsURL(pairs ...string) string {
	return q.setURL("jobs", q.set, append([]string{"queue", q.name}, pairs...)...)
}

func (q *queueDetail) addHeadline(totals []scheduler.Total) {
	jobs, amounts := map[string]int{}, map[string]report.Amounts{"holding": {}, "waiting": {}, "held": {}}
	var inUse load
	for _, t := range totals {
		inUse = inUse.plus(loadOf(q.set.Amount(&t.Holds, q.shown[0]), t.Use[q.shown[0]]))
		for status, applies := range map[string]bool{"holding": slices.Contains(holding, t.Class), "waiting": t.Reason != "" && t.Class != scheduler.ClassHeld, "held": t.Class == scheduler.ClassHeld} {
			if applies {
				jobs[status] += t.Jobs
			}
		}
		if addTo(amounts["holding"], q.set.Amounts(t.Holds)); t.Class != scheduler.ClassHeld {
			addTo(amounts["waiting"], q.set.Amounts(t.Pending))
		}
	}
	say := func(status, verb, what string, aside ...link) {
		if n := jobs[status]; n > 0 {
			q.Headline = append(q.Headline, link{Text: count(n, q.set.Job), URL: q.jobsURL("status", status)}, plain(" %s", strings.TrimSuffix(verb+what, " for ")))
			q.Headline = append(append(q.Headline, aside...), plain(". "))
		}
	}
	say("holding", agree(jobs["holding"], "holds ", "hold "), cmp.Or(q.amounts(amounts["holding"]), "a place"), inUse.inBrackets(q.jobsURL("status", "measured", "order", "held"))...)
	say("waiting", agree(jobs["waiting"], "waits for ", "wait for "), q.amounts(amounts["waiting"]))
	say("held", agree(jobs["held"], "is ", "are "), "held back")
	if q.Headline == nil {
		q.Headline = line{plain("It has no %ss now.", q.set.Job)}
	}
}

// covers reports whether a queue is the page's queue, or below it.
func (q *queueDetail) covers(snapshot *scheduler.Snapshot, queue string) bool {
	for own := cmp.Or(queue, none); own != q.name; own = snapshot.Queues[own].Under {
		if own == "" {
			return false
		}
	}
	return true
}

func (q *queueDetail) addHolders(snapshot *scheduler.Snapshot, totals []scheduler.Total) {
	resource, byUser := q.shown[0], map[string]load{}
	var total float64
	for _, t := range totals {
		total += q.set.Amount(&t.Holds, resource)
	}
	for account, a := range snapshot.Accounts {
		if n := q.set.Amount(&a.Allocated, resource); n > 0 && account.User != "" && q.covers(snapshot, account.Queue) {
			byUser[account.User] = byUser[account.User].plus(loadOf(n, a.Use[resource]))
		}
	}
	users := slices.SortedFunc(maps.Keys(byUser), func(a, b string) int { return cmp.Or(cmp.Compare(byUser[b].held, byUser[a].held), cmp.Compare(a, b)) })
	for _, user := range pick.First(users, maxHolders) {
		row := q.holder(plain(others), byUser[user], total)
		if user != instrument.Other {
			row.Name, row.Held.URL = link{Text: user, URL: q.jobsURL("user", user)}, q.jobsURL("user", user, "status", "holding", "resource", resource, "order", "held")
		}
		q.Users = append(q.Users, row)
	}
	query := inQueue(q.name)
	query.Classes, query.OrderBy, query.Limit = holding, scheduler.ByHeld(q.set.InSet(resource)), maxHolders
	for _, j := range q.set.Scheduler.Jobs(query) {
		if l := jobLoad(q.set, &j, resource); l.held > 0 {
			row := q.holder(q.jobLink(q.set, &j), l, total)
			if j.Stall != "" {
				row.Stall = status{Class: statusOf(q.set, &j).Class, State: report.Spell(j.Stall)}
			}
			q.Jobs = append(q.Jobs, row)
		}
	}
	q.AllHolders = q.jobsURL("status", "holding", "resource", resource, "order", "held")
}

func (q *queueDetail) holder(name link, l load, total float64) holder {
	return holder{Name: name, Held: link{Text: q.amount(q.shown[0], l.held)}, Busy: l.busyText(), Bar: quotaBar(l, 0, 0, max(total, l.held))}
}

func (q *queueDetail) addWaits() {
	waits := q.set.Scheduler.Waits(inQueue(q.name))
	if n := len(waits.Ongoing); n > 1 {
		q.Waits = append(q.Waits, fmt.Sprintf("Of the %s that wait now, half have waited for %s or more. The longest wait is %s.",
			count(n, q.set.Job), report.Age(waits.Ongoing[n/2]), report.Age(waits.Ongoing[n-1])))
	}
	if recent := q.set.RecentWaits(waits); recent != "" {
		q.Waits = append(q.Waits, recent)
	}
}

// addTree adds the quotas, the losses and the queues below, from a report of the page's queue.
func (q *queueDetail) addTree(snapshot *scheduler.Snapshot, r *report.Report) (err error) {
	q.addLosses(snapshot)
	if len(r.Queues) == 0 {
		return nil
	}
	own := r.Queues[0]
	q.addQuota("All "+q.set.Job+"s", report.Account{Allocated: own.Allocated, Guaranteed: own.Guaranteed, Limit: own.Limit}, &own)
	for _, a := range pick.Where(r.Quotas, func(a report.Account) bool { return a.Queue == q.name }) {
		covers := []string{"user " + a.User, "project " + a.Project, "priority " + a.Priority, q.set.Pool + " " + cmp.Or(a.Pool, q.set.NoPool)}
		q.addQuota(title(strings.Join(pick.Where(covers, func(text string) bool { return !strings.HasSuffix(text, " ") }), ", ")), a, new(report.Queue))
	}
	q.Quotas = pick.First(q.Quotas, maxQuotas)
	below := q.worthShowing(r.Queues[1:])
	if q.Pager, err = q.paged(len(below), queuesPerPage); err == nil && len(below) > 0 {
		q.Below = []queueTable{q.queueTable(q.set, onPage(below, q.Pager))}
	}
	return err
}

// addQuota takes the measurements from a queue, since a quota has none.
func (q *queueDetail) addQuota(covers string, a report.Account, measured *report.Queue) {
	granted := report.Amounts{}
	addTo(granted, a.Guaranteed, a.Limit)
	for _, name := range pick.Where(granted.Names(), func(name string) bool { return granted[name]+a.Allocated[name] > 0 }) {
		l := load{a.Allocated[name], measured.Measured[name], measured.Busy[name]}
		q.Quotas = append(q.Quotas, quotaRow{covers, q.use(name, l, a.Guaranteed, a.Limit, a.Limit[name], func(pairs ...string) string {
			return q.jobsURL(append(pairs, "user", a.User, "project", a.Project, "priority", a.Priority, "pool", a.Pool)...)
		})})
		covers = ""
	}
}

// addLosses says what preemption has cost the queue and those below it, since the process began.
func (q *queueDetail) addLosses(snapshot *scheduler.Snapshot) {
	var lost, finished float64
	stops := map[string]int{}
	for name, own := range snapshot.Queues {
		if !q.covers(snapshot, name) {
			continue
		}
		for state, seconds := range own.RunsConsumed {
			n := hoursOf(&seconds, q.set.InSet(q.shown[0]))
			if finished += n; snapshot.Classes[state] != "" || state == "preempted" || state == "evicted" {
				lost += n
			}
		}
		for reason, n := range own.Requeues {
			stops["put back to wait"+strings.TrimSuffix(" ("+report.Spell(reason)+")", " (unspecified)")] += int(n)
		}
		stops["preempted"] += int(own.Ended["preempted"])
		stops["evicted"] += int(own.Ended["evicted"])
	}
	if lost > 0 {
		q.Losses = append(q.Losses, fmt.Sprintf("%s of the %s %s of finished runs were lost, which is %.0f%%.", hours(lost), hours(finished), q.hoursUnit(q.shown[0]), 100*lost/finished))
	}
	for _, how := range slices.Sorted(maps.Keys(stops)) {
		if n := stops[how]; n > 0 {
			q.Losses = append(q.Losses, fmt.Sprintf("%s %s %s.", count(n, "run"), agree(n, "was", "were"), how))
		}
	}
}

// hoursOf returns core-hours, GiB-hours or hours of a unit.
func hoursOf(seconds *scheduler.ByResource[float64], resource string) float64 {
	standard := map[string]float64{"cpu": seconds.CPU, "memory": seconds.Memory / (1 << 30), "disk": seconds.Disk / (1 << 30)}
	return (standard[resource] + seconds.Custom[resource]) / 3600
}
