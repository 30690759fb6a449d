package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

const jobsPerPage = 50

var holding = []scheduler.Class{scheduler.ClassReserved, scheduler.ClassActive, scheduler.ClassEnding}

// An option is one of a form's choices.
type option struct {
	Value, Text string
	IsChosen    bool
}

var (
	statuses = []option{{Text: "Any"}, {Value: "waiting", Text: "Waiting"}, {Value: "running", Text: "Running"}, {Value: "stalled", Text: "Stalled"},
		{Value: "holding", Text: "Holding resources"}, {Value: "held", Text: "Held back"}}
	useStatuses = []option{{Value: "idle", Text: "Idle"}, {Value: "measured", Text: "Measured"}, {Value: "unmeasured", Text: "Not measured"}}
	orders      = []option{{Value: "wait", Text: "Longest wait"}, {Value: "held", Text: "Holds the most"}}
)

// choice returns a parameter that must be empty or one of some options.
func (v *view) choice(key string, options []option) (string, error) {
	var values []string
	for _, o := range pick.Where(options, func(o option) bool { return o.Value != "" }) {
		values = append(values, o.Value)
	}
	return v.oneOf(key, values...)
}

// chosen returns the options, and marks those that the request has chosen.
func (v *view) chosen(key string, options []option) []option {
	options = slices.Clone(options)
	for i := range options {
		options[i].IsChosen = slices.Contains(v.params[key], options[i].Value)
	}
	return options
}

// jobQuery reads the filters and the order.
func (v *view) jobQuery(set *report.Set) (scheduler.Query, error) {
	get := v.params.Get
	q := inQueue(get("queue"))
	q.Search, q.User, q.Project, q.Priority = strings.TrimSpace(get("q")), get("user"), get("project"), get("priority")
	q.Node, q.State, q.Reason, q.Resource, q.OrderBy = get("node"), get("state"), get("reason"), set.InSet(get("resource")), scheduler.ByWait
	if q.NoPool = get("pool") == none; !q.NoPool {
		q.Pool = get("pool")
	}
	status, statusErr := v.choice("status", slices.Concat(statuses, useStatuses))
	switch status {
	case "waiting":
		q.Waits = true
	case "running":
		q.Classes = []scheduler.Class{scheduler.ClassActive}
	case "stalled":
		q.Stalled, q.NotIdle = true, true
	case "holding":
		q.Classes = holding
	case "held":
		q.Classes = []scheduler.Class{scheduler.ClassHeld}
	case "idle":
		q.Stalled, q.Measured, q.Reason = true, true, cmp.Or(q.Reason, scheduler.StallIdle)
	case "measured":
		q.Measured = true
	case "unmeasured":
		q.Classes, q.NotMeasured = holding, true
	}
	order, orderErr := v.choice("order", orders)
	if order == "held" {
		q.OrderBy = scheduler.ByHeld(q.Resource)
	}
	if order == "held" && q.Resource == "" {
		q.OrderBy = scheduler.ByHeld(set.InSet(unitsFor(v.sizes()).shown[0]))
	}
	return q, cmp.Or(statusErr, orderErr)
}

type jobList struct {
	*view
	Word, QueueWord   string
	Sets              []link
	Statuses, Orders  []option
	Filters           []filter // the parameters that the form has no field for
	IsFiltered        bool
	Summary           string
	Rows              []jobRow
	HasUsers, HasNode bool
	HasBusy           bool
	Pager             pager
}

// A filter is a parameter, with the URL that removes it.
type filter struct{ Key, Value, Without string }

type jobRow struct {
	Name, Queue, User, Nodes link
	Status                   status
	Holds, Busy, Asks, Age   string
}

// A status is a job's state, with its reason or stall.
type status struct{ Class, State, Reason string }

func statusOf(set *report.Set, j *scheduler.JobInfo) status {
	s := status{"plain", report.Spell(j.State), report.Spell(cmp.Or(j.Stall, j.Reason))}
	switch {
	case j.Stall == scheduler.StallIdle && len(j.Use) > 0:
		idleFor, wasted := report.Idleness(j, set.Scheduler.Now())
		s = status{"warn", "idle", "for at least " + report.Age(idleFor) + ", " + hours(wasted) + " GPU-hours"}
	case j.Stall != "":
		s.Class, s.State = "bad", "stalled"
	case j.Class != "" && set.CauseOf(j).Never:
		s.Class = "bad"
	case j.Class == scheduler.ClassActive:
		s.Class = "good"
	case !j.WaitingSince.IsZero():
		s.Class = "calm"
	}
	return s
}

func jobsPage(v *view) (response, error) {
	set, setErr := v.set()
	number, pageErr := v.pageNumber()
	if err := cmp.Or(setErr, pageErr); err != nil {
		return response{}, err
	}
	query, err := v.jobQuery(set)
	if err != nil {
		return response{}, err
	}
	query.Offset, query.Limit = (number-1)*jobsPerPage, jobsPerPage
	page := &jobList{view: v, Statuses: v.chosen("status", statuses), Orders: v.chosen("order", orders)}
	set, jobs, total := page.read(set, query)
	if page.Pager, _ = v.paged(total.Jobs, jobsPerPage); page.Pager.From-1 != query.Offset { // the list has become shorter
		query.Offset = page.Pager.From - 1
		jobs = set.Scheduler.Jobs(query)
	}
	if page.HasBusy = len(total.Use) > 0; page.HasBusy || query.Measured || query.NotMeasured || len(set.Scheduler.Jobs(scheduler.Query{Measured: true, Limit: 1})) > 0 {
		page.Statuses = append(page.Statuses, v.chosen("status", useStatuses)...)
	}
	sizes := set.Amounts(total.Holds)
	addTo(sizes, set.Amounts(total.Pending))
	v.chooseResources(sizes)
	v.Title, page.Word, page.QueueWord = title(set.Job)+"s", set.Job, set.Queue
	page.summarize(set, &total)
	for _, j := range jobs {
		page.addRow(set, &j)
	}
	for _, key := range slices.Sorted(maps.Keys(v.params)) {
		page.IsFiltered = page.IsFiltered || !slices.Contains([]string{"cluster", "set", "order", "page"}, key)
		if slices.Contains([]string{"project", "priority", "pool", "node", "state", "reason", "resource"}, key) {
			page.Filters = append(page.Filters, filter{key, v.params.Get(key), v.with(key, "")})
		}
	}
	return v.render("jobs", page)
}

// read makes a tab for each set, and returns the jobs of the set that was asked for, or else of the last set in which a job matches.
func (l *jobList) read(set *report.Set, query scheduler.Query) (_ *report.Set, jobs []scheduler.JobInfo, total scheduler.Total) {
	sets := l.cluster.Sets
	for i := range sets {
		found, sum := sets[i].Scheduler.Page(query)
		if set == &sets[i] || sum.Jobs > 0 && !l.params.Has("set") {
			set, jobs, total = &sets[i], found, sum
		}
		if len(sets) > 1 {
			l.Sets = append(l.Sets, link{Text: title(sets[i].Job) + "s (" + number(sum.Jobs) + ")", URL: l.with("set", setName(&sets[i]))})
		}
	}
	for i := range l.Sets {
		l.Sets[i].IsCurrent = set == &sets[i]
	}
	return set, jobs, total
}

func (l *jobList) summarize(set *report.Set, total *scheduler.Total) {
	var verbs []string
	if holds := l.amounts(set.Amounts(total.Holds)); holds != "" {
		if busy := loadOf(set.Amount(&total.Holds, l.shown[0]), total.Use[l.shown[0]]).busyText(); busy != "" {
			holds += " (" + busy + ")"
		}
		verbs = append(verbs, "holding "+holds)
	}
	if asks := l.amounts(set.Amounts(total.Pending)); asks != "" {
		verbs = append(verbs, "asking for "+asks)
	}
	l.Summary = strings.TrimSuffix(count(total.Jobs, set.Job)+", "+strings.Join(verbs, " and "), ", ")
}

func (l *jobList) addRow(set *report.Set, j *scheduler.JobInfo) {
	row := jobRow{
		Name: l.jobLink(set, j), Queue: l.queueLink(set, j.Queue), User: link{Text: j.User, URL: l.with("user", j.User)}, Nodes: l.nodesLink(j),
		Status: statusOf(set, j), Holds: l.amounts(set.Amounts(j.Holds)), Asks: l.amounts(set.Amounts(j.Pending)),
	}
	if row.Busy = report.Percent(report.BusyShare(j)); row.Busy == "" && slices.ContainsFunc(set.Amounts(j.Holds).Names(), report.IsGPU) {
		row.Busy = "unknown"
	}
	if j.Class != scheduler.ClassHeld && j.Class != scheduler.ClassEnding { // the start of those states may be unknown
		row.Age = report.Age(set.Scheduler.Now().Sub(j.Since))
	}
	l.Rows, l.HasUsers, l.HasNode = append(l.Rows, row), l.HasUsers || j.User != "", l.HasNode || len(j.Nodes) > 0
}

func (v *view) nodesLink(j *scheduler.JobInfo) link {
	switch len(j.Nodes) {
	case 0:
		return link{}
	case 1:
		return link{Text: j.Nodes[0], URL: v.URL("nodes", "q", j.Nodes[0])}
	}
	return link{Text: count(len(j.Nodes), "node")}
}

type jobDetail struct {
	*view
	Word       string
	Status     status
	Answer     line
	Facts      []fact
	Properties []fact
}

type fact struct {
	Label string
	Lines []line
}

func jobPage(v *view) (response, error) {
	set, err := v.set()
	name, key := strings.TrimSpace(v.params.Get("name")), (*string)(nil)
	switch {
	case err != nil:
		return response{}, err
	case name == "":
		return response{}, refuse(http.StatusBadRequest, "the parameter name must be the name or the id of a job")
	case v.params.Has("set"):
		key = &set.Key
	}
	e, err := report.Explain(name, key, *v.cluster)
	if failure, ok := errors.AsType[*report.LookupError](err); ok {
		status := map[bool]int{true: http.StatusMultipleChoices, false: http.StatusNotFound}[failure.Ambiguous]
		return response{}, &refusal{status, failure.Message, failure.Candidates}
	}
	set, j := e.Set, &e.Job
	v.Title, v.Refreshes = e.Answer.Subject, true
	page := &jobDetail{view: v, Word: set.Job, Status: statusOf(set, j), Answer: line{plain("%s", e.Answer)}}
	if e.Never {
		page.Status.Class = "bad"
	}
	for _, f := range e.Facts {
		page.Facts = append(page.Facts, fact{f.Label, v.lines(f.Lines)})
	}
	add := func(label string, value link) {
		if value.Text != "" && (value.URL != "" || value.Text != v.Title) {
			page.Properties = append(page.Properties, fact{title(label), []line{{value}}})
		}
	}
	alike := func(key, value string) link { return link{Text: value, URL: v.setURL("jobs", set, key, value)} }
	if j.Queue != "" {
		add(set.Queue, v.queueLink(set, j.Queue))
	}
	add("user", alike("user", j.User))
	add("project", alike("project", j.Project))
	add("priority", alike("priority", j.Priority))
	add(set.Pool, alike("pool", j.Pool))
	add("node", v.nodesLink(j))
	add("name", link{Text: j.Name})
	add("ID", link{Text: j.ID})
	return v.render("job", page)
}
