package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// A bound is what one quota says of one resource.
type bound struct {
	scheduler.Account       // that the quota covers
	resource                string
	used, guaranteed, limit float64
	hasLimit                bool
	subprojects             []string
}

func (b *bound) exceedsLimit(more float64) bool { return b.hasLimit && b.used+more > b.limit }
func (b *bound) exceedsGuarantee(more float64) bool {
	return b.guaranteed > 0 && b.used+more > b.guaranteed
}

// bounds returns all quotas of a set for some resources. Where a queue has quotas for single pools,
// they replace the queue's own quota, which is their sum.
func (w Words) bounds(snapshot *scheduler.Snapshot, resources Amounts) (all []bound) {
	m, byPool := &maker{Set: Set{Words: w}}, map[[2]string]bool{}
	add := func(account scheduler.Account, quota scheduler.Quota, used Amounts, isOfQueue bool) {
		guaranteed, limits := w.Amounts(quota.Guaranteed), m.limits(quota, true)
		for name := range resources {
			limit, hasLimit := limits[name]
			key := [2]string{account.Queue, name}
			if (hasLimit || guaranteed[name]+used[name] > 0) && (!isOfQueue || !byPool[key]) {
				all = append(all, bound{account, name, used[name], guaranteed[name], limit, hasLimit, quota.Subprojects})
				byPool[key] = byPool[key] || all[len(all)-1].scope() == ""
			}
		}
	}
	for account, a := range snapshot.Accounts {
		if a.HasQuota {
			add(account, a.Quota, w.Amounts(a.QuotaUsed), false)
		}
	}
	for name, q := range snapshot.Queues {
		if parent, isParent := snapshot.Parents[name]; isParent {
			q.Quota, q.Allocated = parent.Quota, parent.Allocated
		}
		add(scheduler.Account{Queue: name}, q.Quota, w.Amounts(q.Allocated), true)
	}
	return all
}

// upFrom returns a queue and those above it.
func upFrom(snapshot *scheduler.Snapshot, queue string) (chain []string) {
	for ; queue != ""; queue = snapshot.Queues[queue].Under {
		chain = append(chain, queue)
	}
	return chain
}

// mayUse reports whether a quota's pool is the job's, or may become the job's.
func (x *explainer) mayUse(b *bound) bool {
	return b.Pool == "" || b.Pool == x.Pool || x.Pool == "" && x.words.NoPool == "" && (!b.hasLimit || b.limit > 0)
}

// addQuotas names the quotas that leave no room for the job, and who uses them.
func (x *explainer) addQuotas() {
	if x.set.HideQuotas {
		return
	}
	snapshot := x.set.Scheduler.Snapshot()
	chain, all := upFrom(&snapshot, x.Queue), x.words.bounds(&snapshot, x.pending)
	order := resourceNames(x.pending)
	slices.SortFunc(all, func(a, b bound) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.resource), slices.Index(order, b.resource)),
			cmp.Compare(slices.Index(chain, a.Queue), slices.Index(chain, b.Queue)), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.scope(), b.scope()), cmp.Compare(a.Pool, b.Pool))
	})
	is := func(want, value string) bool { return want == "" || want == value }
	covering := pick.Where(all, func(b bound) bool {
		isOfProject := is(b.Project, x.Project) || slices.Contains(b.subprojects, x.Project)
		return (b.Queue == "" || slices.Contains(chain, b.Queue)) && is(b.User, x.User) && isOfProject && is(b.Priority, x.Priority) && x.mayUse(&b)
	})
	for _, b := range covering {
		if b.hasLimit && is(b.Pool, x.Pool) && (x.perNode[b.resource] > b.limit || x.details.AtOnce && x.pending[b.resource] > b.limit) {
			x.conclude("it asks for more "+b.resource+" than its quota allows in all", "Ask for less, or have the limit raised.")
			x.add("Quota", x.quotaLine(&b))
			return
		}
	}
	if x.cause.Shows&why.Quota == 0 {
		return
	}

	binding := pick.Where(covering, func(b bound) bool { return b.exceedsLimit(x.pending[b.resource]) })
	isLimited := slices.ContainsFunc(binding, func(b bound) bool { return is(b.Pool, x.Pool) })
	if !isLimited {
		binding = pick.Where(covering, func(b bound) bool {
			isOwnOrTop := b.Queue == x.Queue || snapshot.Queues[b.Queue].Under == "" // the queues between may borrow too
			return b.exceedsLimit(x.pending[b.resource]) || isOwnOrTop && b.exceedsGuarantee(x.pending[b.resource])
		})
	}
	resource := order[0]
	if len(binding) > 0 {
		resource = binding[0].resource
	}
	var borrowers []Line
	if !isLimited && !x.cause.Never && len(chain) > 1 {
		borrowers = x.borrowers(&snapshot, pick.Where(all, func(b bound) bool { return b.resource == resource }), chain)
	}
	if len(borrowers) > 0 && !slices.ContainsFunc(binding, func(b bound) bool { return b.Queue == x.Queue }) {
		binding = append(pick.Where(covering, func(b bound) bool { return b.Queue == x.Queue && b.resource == resource && b.guaranteed > 0 }), binding...)
	}
	var lines []Line
	for _, b := range pick.First(binding, 2*maxNamed) {
		lines = append(lines, x.quotaLine(&b))
	}
	x.add("Quota", lines...)
	x.add("Borrowed", borrowers...)
	if x.cause.Never || len(binding) == 0 {
		return
	}
	scope, subprojects := binding[0].Account, binding[0].subprojects
	if len(borrowers) > 0 {
		scope, subprojects = scheduler.Account{Queue: chain[len(chain)-1]}, nil
	}
	x.addHolders(scheduler.Query{Queue: scope.Queue, User: scope.User, Project: scope.Project, Priority: scope.Priority, Pool: x.Pool}, resource, subprojects...)
}

// scope names what a quota covers besides its queue and its pool.
func (b *bound) scope() string {
	words := []string{when(b.User != "", "user "+b.User), when(b.Project != "", "project "+b.Project), when(b.Priority != "", "priority "+b.Priority)}
	return strings.Join(pick.Where(words, func(word string) bool { return word != "" }), ", ")
}

func (b *bound) inPool() string { return when(b.Pool != "", " in "+b.Pool) }

func (x *explainer) quotaLine(b *bound) Line {
	var terms []string
	if b.guaranteed > 0 {
		terms = append(terms, "a guarantee of "+Format(b.resource, b.guaranteed))
	}
	if b.hasLimit {
		terms = append(terms, "a limit of "+Format(b.resource, b.limit))
	}
	text := fmt.Sprintf("holds %s %s%s, with %s", Format(b.resource, b.used), b.resource, b.inPool(), strings.Join(terms, " and "))
	switch who := b.scope(); {
	case who == "" && b.Queue != "":
		return x.queueLine(b.Queue, text)
	case b.Queue != "":
		return plain("%s in %s %s", who, b.Queue, text)
	default:
		return plain("%s %s", cmp.Or(who, "the cluster"), text)
	}
}

// borrowers names the other queues of the job's tree that hold more than they are guaranteed.
func (x *explainer) borrowers(snapshot *scheduler.Snapshot, all []bound, chain []string) (lines []Line) {
	top := chain[len(chain)-1]
	if !slices.ContainsFunc(all, func(b bound) bool { return b.Queue == top && b.guaranteed > 0 }) {
		return nil
	}
	all = pick.Where(all, func(b bound) bool {
		_, isParent := snapshot.Parents[b.Queue]
		return b.used > b.guaranteed && !isParent && b.Queue != x.Queue && b.scope() == "" && x.mayUse(&b) && slices.Contains(upFrom(snapshot, b.Queue), top)
	})
	slices.SortStableFunc(all, func(a, b bound) int { return cmp.Compare(b.used-b.guaranteed, a.used-a.guaranteed) })
	for _, b := range pick.First(all, maxNamed) {
		lines = append(lines, x.queueLine(b.Queue, fmt.Sprintf("holds %s %s%s beyond its guarantee of %s",
			Format(b.resource, b.used-b.guaranteed), b.resource, b.inPool(), Format(b.resource, b.guaranteed))))
	}
	return lines
}

// addHolders names the jobs that hold the most of a resource, unless holders have been named already.
// It takes them from a query, and from the same query for each further project.
func (x *explainer) addHolders(query scheduler.Query, resource string, projects ...string) {
	const label = "Held by"
	var lines []Line
	holders := x.largestHolders(query, resource)
	ownProject := query.Project
	for _, query.Project = range projects {
		holders = append(holders, x.largestHolders(query, resource)...)
	}
	slices.SortStableFunc(holders, func(a, b entry) int {
		return cmp.Compare(x.words.Amounts(b.Holds)[resource], x.words.Amounts(a.Holds)[resource])
	})
	for _, e := range holders {
		if n := x.words.Amounts(e.Holds)[resource]; n > 0 && e.ID != x.ID && len(lines) < maxNamed {
			lines = append(lines, e.line("holds %s %s%s%s", Format(resource, n), resource, when(e.Queue != "", " in "+e.Queue), stallNote(&e)))
		}
	}
	if !x.has(label) {
		x.add(label, lines...)
	}
	query.Project = ownProject
	x.addIdleHolders(query, resource)
}

// largestHolders returns the jobs of a query that hold the most of a resource. Among the facts about room, it leaves out
// the jobs that are only on nodes that the explained job cannot use, since their ending would not help.
func (x *explainer) largestHolders(query scheduler.Query, resource string) []entry {
	const mostRead = 100
	query.OrderBy, query.Limit = scheduler.ByHeld(x.words.InSet(resource)), mostRead
	return pick.Where(x.cluster.jobs(x.set, query), func(e entry) bool {
		return x.openNodes == nil || len(e.Nodes) == 0 || slices.ContainsFunc(e.Nodes, func(node string) bool { return x.openNodes[node] })
	})
}
