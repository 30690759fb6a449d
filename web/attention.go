package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// A finding is something that needs attention.
type finding struct {
	Kind    kind
	Summary line
	Details []line
	size    float64 // of the leading resource
	jobs    int
}

// maxNamed is how many jobs or nodes one finding names.
const maxNamed = 3

// Findings are listed in the order of their kinds.
type kind int

const (
	stalled kind = iota
	idle
	cannotStart
	fragmented
	outOfService
	waiting
)

func (k kind) String() string {
	return [...]string{"Stalled", "Idle", "Cannot start", "Fragmented", "Out of service", "Waiting"}[k]
}

// Class returns the CSS class of the kind.
func (k kind) Class() string { return [...]string{"bad", "warn", "bad", "warn", "warn", "calm"}[k] }

func sortFindings(all []finding) {
	slices.SortStableFunc(all, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.size, a.size), cmp.Compare(b.jobs, a.jobs))
	})
}

// firstJobs returns the first job of each total by its id, unless the job has ended meanwhile.
func firstJobs(set *report.Set, totals []scheduler.Total) map[string]*scheduler.JobInfo {
	byID, ids := map[string]*scheduler.JobInfo{}, []string{}
	for _, t := range totals {
		ids = append(ids, t.First)
	}
	if len(ids) > 0 {
		for _, j := range set.Scheduler.Jobs(scheduler.Query{IDs: ids}) {
			byID[j.ID] = &j
		}
	}
	return byID
}

// jobFindings takes totals by state, and returns a finding for each stall and each reason to wait. It leaves
// out a reason for which no job has waited as long as leastWait, unless the reason means that jobs can never start.
func (v *view) jobFindings(set *report.Set, queue string, totals []scheduler.Total, leastWait time.Duration) (all []finding) {
	firsts, now := firstJobs(set, totals), set.Scheduler.Now()
	for _, t := range totals {
		j, f := firsts[t.First], finding{jobs: t.Jobs}
		var amounts report.Amounts
		var status, verb string
		switch {
		case j == nil, isIdle(&t):
			continue
		case t.Stall != "":
			f.Kind, status, amounts = stalled, "stalled", set.Amounts(t.Holds)
			verb = agree(t.Jobs, " holds ", " hold ") + cmp.Or(v.amounts(amounts), "a place") + agree(t.Jobs, " and makes no progress", " and make no progress")
		case j.WaitingSince.IsZero(), now.Sub(j.WaitingSince) < leastWait && !set.CauseOf(j).Never:
			continue
		default:
			f.Kind, status, amounts = waiting, "waiting", set.Amounts(t.Pending)
			verb = strings.TrimSuffix(agree(t.Jobs, " waits for ", " wait for ")+v.amounts(amounts), " for ")
			if set.CauseOf(j).Never {
				f.Kind = cannotStart
			}
		}
		reason := cmp.Or(t.Stall, t.Reason)
		address := v.setURL("jobs", set, "queue", queue, "status", status, "state", t.State, "reason", reason)
		f.size, f.Summary = amounts[v.shown[0]], line{{Text: count(t.Jobs, set.Job), URL: address}, plain("%s", verb)}
		if reason != "unspecified" {
			f.Summary = append(f.Summary, plain(": %s", report.Spell(reason)))
		}
		f.Details = []line{{v.jobLink(set, j), plain(" %s", set.Predicate(j, now))}}
		all = append(all, f)
	}
	return all
}

// inQueue returns the query for a queue as a URL names it.
func inQueue(name string) scheduler.Query {
	if name == none {
		return scheduler.Query{NoQueue: true}
	}
	return scheduler.Query{Queue: name}
}

// fragmentation returns a finding for each pool that has enough free for a job that waits for room, but not on any single node.
// It looks at the job that has waited the longest for each reason.
func (v *view) fragmentation(pools []*pool) (all []finding) {
	set := &v.cluster.Sets[0]
	totals := set.Scheduler.Totals(scheduler.Query{Waits: true}, scheduler.PerState|scheduler.PerPool)
	firsts := firstJobs(set, totals)
	for _, p := range pools {
		for _, t := range totals {
			j, resource, s := firsts[t.First], v.shown[0], &p.supplies[0]
			if j == nil || !isFor(set, t.Pool, p, pools) || s.largestFree == s.free || set.CauseOf(j).Shows&why.Room == 0 || set.CauseOf(j).Never {
				continue
			}
			if need := set.PerNode(j)[resource]; s.largestFree < need && need <= s.free {
				all = append(all, finding{
					Kind: fragmented, size: s.free,
					Summary: line{v.card(p, 0).Name, plain(" has %s free, but at most %s on one node", v.amount(resource, s.free), figure(resource, s.largestFree))},
					Details: []line{{v.jobLink(set, j), plain(" needs %s on one node.", figure(resource, need))}},
				})
				break
			}
		}
	}
	return all
}

// isFor reports whether the jobs that name a pool in a set wait for the nodes of p.
func isFor(set *report.Set, name string, p *pool, all []*pool) bool {
	return name == p.name || name == "" && set.NoPool == "" && len(all) == 1
}

// nodeFindings returns a finding for each reason for which nodes take no jobs, and one for broken devices.
func (v *view) nodeFindings(pools []*pool) (all []finding) {
	type group struct {
		nodes   []string
		amounts report.Amounts
	}
	byReason, reasons := map[string]*group{}, []string{}
	add := func(reason string, n *node, of func(*supply) float64) {
		if byReason[reason] == nil {
			byReason[reason], reasons = &group{amounts: report.Amounts{}}, append(reasons, reason)
		}
		byReason[reason].nodes = append(byReason[reason].nodes, n.Name)
		for i, resource := range v.shown {
			byReason[reason].amounts[resource] += of(&n.supplies[i])
		}
	}
	for _, p := range pools {
		for _, n := range p.nodes {
			if n.Unschedulable && !slices.Contains(v.cluster.Sets[0].Routine, n.Reason) {
				add(cmp.Or(n.Reason, "no reason given"), &n, (*supply).total)
			} else if slices.ContainsFunc(n.supplies, func(s supply) bool { return s.broken > 0 }) {
				add("", &n, func(s *supply) float64 { return s.broken })
			}
		}
	}
	for _, reason := range reasons {
		g, n := byReason[reason], len(byReason[reason].nodes)
		text := plain(" with %s %s no jobs: %s", v.amounts(g.amounts), agree(n, "takes", "take"), report.Spell(reason))
		if reason == "" {
			text = plain(" %s %s broken", agree(n, "has", "have"), v.amounts(g.amounts))
		}
		address := v.URL("nodes", "status", "unusable", "resource", v.params.Get("resource"))
		var names line
		for _, name := range pick.First(g.nodes, maxNamed) {
			names = append(names, plain(", "), link{Text: name, URL: v.URL("nodes", "q", name)})
		}
		if n > maxNamed {
			names = append(names, plain(" and %s more", number(n-maxNamed)))
		}
		all = append(all, finding{Kind: outOfService, size: g.amounts[v.shown[0]], Summary: line{{Text: count(n, "node"), URL: address}, text}, Details: []line{names[1:]}})
	}
	return all
}
