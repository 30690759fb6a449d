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

// Tables writes what needs attention, then the pools, then the queues, and then what else
// was asked for. A row is one line, for one resource. Where there are GPUs and no resource
// was asked for, the tables have only those. It returns "" if there is nothing to show.
func (r *Report) Tables() string {
	v := &view{only: r.options.Resources, top: r.options.Top}
	if len(v.only) == 0 {
		v.only = slices.DeleteFunc(r.resources(), func(name string) bool { return !gpuName.MatchString(name) })
	}
	tables := []*table{v.attention(r.Sets())}
	for _, kind := range []func(*Report) *table{v.idle, v.pools, v.flavors, v.queues, v.quotas, v.accounts, v.jobs, v.nodes, v.fits} {
		for _, r := range r.Sets() {
			tables = append(tables, kind(r))
		}
	}
	var texts []string
	for _, t := range tables {
		if text := t.String(); text != "" {
			texts = append(texts, text)
		}
	}
	if len(r.options.Resources) == 0 && len(v.only) > 0 && len(v.only) < len(r.resources()) {
		texts = append(texts, "These tables go by GPUs. For the rest, add -resource cpu,memory.\n")
	}
	return strings.Join(texts, "\n")
}

// A view lays out the tables.
type view struct {
	only []string // the resources to show; empty for all
	top  int
}

// shown returns the resources of some Amounts that the tables have.
func (v *view) shown(all ...Amounts) []string {
	return slices.DeleteFunc(resourceNames(all...), func(name string) bool { return len(v.only) > 0 && !slices.Contains(v.only, name) })
}

// relevant is like shown, but leaves out a resource that has only a limit of 0.
func (v *view) relevant(limit Amounts, others ...Amounts) []string {
	granted := maps.Clone(limit)
	maps.DeleteFunc(granted, func(_ string, n float64) bool { return n == 0 })
	return v.shown(append(others, granted)...)
}

// bounded returns the relevant resources that a quota limits or guarantees.
func (v *view) bounded(q Account) []string {
	return pick.Where(v.relevant(q.Limit, q.Allocated, q.Guaranteed), func(name string) bool {
		_, isLimited := q.Limit[name]
		return isLimited || q.Guaranteed[name] > 0
	})
}

// pairs writes the shown Amounts as -fit takes them, or all if none is shown.
func (v *view) pairs(a Amounts) string {
	names := v.shown(a)
	if len(names) == 0 {
		names = resourceNames(a)
	}
	for i, name := range names {
		names[i] = name + "=" + a.cell(name)
	}
	return strings.Join(names, ",")
}

// once returns a cell for an entry's first row, and leaves it blank in the others.
func once(row int, cell any) string {
	if row > 0 {
		return same
	}
	return fmt.Sprint(cell)
}

// PoolName returns what people call a pool.
func (w Words) PoolName(name string) string { return cmp.Or(name, w.NoPool, "(none)") }

func (w Words) jobName(j *Job) string {
	switch {
	case j.Name == "":
		return j.ID
	case w.ByID:
		return fmt.Sprintf("%s (%.24s)", j.ID, j.Name)
	case j.Namespace != "":
		return j.Namespace + "/" + j.Name
	}
	return j.Name
}

// subject is jobName for a table that also has rows for nodes.
func (w Words) subject(j *Job) string {
	if strings.HasPrefix(w.jobName(j), w.Job) {
		return w.jobName(j)
	}
	return w.Job + " " + w.jobName(j)
}

// age is [Age] for seconds that may be unknown.
func age(seconds *int64) string {
	if seconds == nil {
		return "unknown"
	}
	units := []int64{86400, 3600, 60, 1}
	i := slices.IndexFunc(units, func(unit int64) bool { return *seconds >= unit || unit == 1 })
	text := fmt.Sprintf("%d%c", *seconds/units[i], "dhms"[i])
	if rest := *seconds % units[i]; rest > 0 && *seconds < 10*units[i] && rest >= units[i+1] {
		text += fmt.Sprintf("%d%c", rest/units[i+1], "dhms"[i+1])
	}
	return text
}

func (v *view) attention(all []*Report) *table {
	t := newTable("needs attention", "in", "what", "why", "resources")
	for _, r := range all {
		for _, j := range r.Stalled {
			t.add(r.set.subject(&j), j.Queue, "stalled", j.Reason, v.pairs(j.Resources))
		}
	}
	for _, r := range all {
		for _, j := range r.Oldest {
			t.add(r.set.subject(&j), j.Queue, strings.TrimSuffix("waits "+age(j.WaitSeconds), " unknown"), j.Reason, v.pairs(j.Resources))
		}
	}
	for _, n := range all[0].Unschedulable {
		if len(v.shown(n.Capacity)) > 0 {
			t.add("node "+n.Name, all[0].set.PoolName(n.Pool), "takes no jobs", n.Reason, v.pairs(n.Capacity))
		}
	}
	return t
}

func (v *view) pools(r *Report) *table {
	t := newTable(r.set.Pool, "nodes", "resource", "capacity", "free", "largest free", "unusable")
	for _, p := range r.Pools {
		nodes := fmt.Sprint(p.Nodes)
		if p.UnschedulableNodes > 0 {
			nodes = fmt.Sprint(p.Nodes, " of ", p.Nodes+p.UnschedulableNodes)
		}
		for i, name := range v.shown(p.Capacity, p.UnschedulableCapacity) {
			t.add(once(i, r.set.PoolName(p.Name)), once(i, nodes), name, p.Capacity.cell(name), p.Free.cell(name), p.LargestFree.cell(name), p.UnschedulableCapacity.cell(name))
		}
	}
	return t
}

func (v *view) flavors(r *Report) *table {
	t := newTable(r.set.Pool, "resource", "quota", "usable", "taken outside", "reserved", "unplaced", "unusable")
	for _, f := range r.Flavors {
		cell := func(n float64) string { return Format(f.Resource, n) }
		ofNodes := func(n float64) string { return when(f.HasNodes, cell(n)) }
		if len(v.shown(Amounts{f.Resource: 0})) > 0 {
			t.add(f.Name, f.Resource, cell(f.Quota), ofNodes(f.Usable), ofNodes(f.Outside), cell(f.Reserved), cell(f.Unplaced), ofNodes(f.Unusable))
		}
	}
	return t
}

// queues leaves out a queue that has none of the shown resources, unless something waits in it.
func (v *view) queues(r *Report) *table {
	t := newTable(r.set.Queue, "resource", "holds", "busy", "guaranteed", "limit", "asks for", "running", "held back", "waiting", "oldest", "why")
	for _, q := range r.Queues {
		names, held, oldest := v.relevant(q.Limit, q.Allocated, q.Pending, q.Guaranteed), "", ""
		if len(names) == 0 && (len(q.Waiting) > 0 || len(v.only) == 0) {
			names = append(resourceNames(q.Pending, q.Allocated), cpu)[:1]
		}
		if n := q.byClass[scheduler.ClassHeld]; n > 0 {
			held = fmt.Sprint(n)
		}
		if len(q.Waiting) > 0 {
			oldest = age(q.OldestWaitSeconds)
		}
		for i, name := range names {
			t.add(once(i, strings.Repeat("  ", q.depth)+cmp.Or(q.Name, "(none)")), name,
				q.Allocated.cell(name), q.busyCell(name), q.Guaranteed.sparseCell(name), q.Limit.sparseCell(name), q.Pending.cell(name),
				once(i, q.byClass[scheduler.ClassActive]+q.byClass[scheduler.ClassEnding]), once(i, held), once(i, sum(q.Waiting)), once(i, oldest), once(i, q.why()))
		}
	}
	return t
}

// why names the most frequent reason, and counts the others.
func (q *Queue) why() string {
	reasons := slices.SortedFunc(maps.Keys(q.Waiting), func(a, b string) int { return cmp.Or(cmp.Compare(q.Waiting[b], q.Waiting[a]), cmp.Compare(a, b)) })
	if len(reasons) <= 1 {
		return strings.Join(reasons, "")
	}
	return fmt.Sprintf("%d %s, %d more", q.Waiting[reasons[0]], reasons[0], sum(q.Waiting)-q.Waiting[reasons[0]])
}

// quotas leaves out a queue's only quota for a pool, since the queue's own row shows it.
func (v *view) quotas(r *Report) *table {
	t, inQueue := newTable("quota of", "user", "project", "priority", r.set.Pool, "resource", "holds", "guaranteed", "limit"), map[string]int{}
	shown := slices.DeleteFunc(slices.Clone(r.Quotas), func(q Account) bool { return len(v.bounded(q)) == 0 })
	for _, q := range shown {
		inQueue[q.Queue]++
	}
	for _, q := range shown {
		if q.Queue != "" && inQueue[q.Queue] == 1 && q.User+q.Project+q.Priority == "" && q.Pool+r.set.NoPool != "" {
			continue
		}
		for i, name := range v.bounded(q) {
			t.add(once(i, cmp.Or(q.Queue, "(any)")), once(i, q.User), once(i, q.Project), once(i, q.Priority), once(i, cmp.Or(q.Pool, r.set.NoPool)),
				name, q.Allocated.cell(name), q.Guaranteed.sparseCell(name), q.Limit.sparseCell(name))
		}
	}
	return t
}

func (v *view) accounts(r *Report) *table {
	t := newTable("user", "project", r.set.Queue, "priority", r.set.Pool, "holds", "asks for")
	shown := slices.DeleteFunc(slices.Clone(r.Accounts), func(a Account) bool { return len(v.shown(a.Allocated, a.Pending)) == 0 })
	for _, a := range pick.First(shown, v.top) {
		t.add(a.User, a.Project, a.Queue, a.Priority, a.Pool, v.pairs(a.Allocated), v.pairs(a.Pending))
	}
	if rest := len(shown) - v.top; rest > 0 && v.top > 0 {
		t.add(fmt.Sprintf("(%d more)", rest), same, same, same, same, same, same)
	}
	return t
}

func (v *view) jobs(r *Report) *table {
	t := newTable(r.set.Job, r.set.Queue, "user", "state", "holds", "busy", "on")
	for _, j := range r.Jobs {
		nodes := strings.Join(j.Nodes, ",")
		if len(j.Nodes) > 3 {
			nodes = fmt.Sprint(len(j.Nodes), " nodes")
		}
		if len(v.shown(j.Resources)) > 0 {
			t.add(r.set.jobName(&j), j.Queue, j.User, strings.TrimSuffix(j.State+": "+j.Reason, ": "), v.pairs(j.Resources), Percent(j.Busy), nodes)
		}
	}
	return t
}

func (v *view) nodes(r *Report) *table {
	t := newTable("node", r.set.Pool, "resource", "capacity", "free", "broken", "jobs", "takes no jobs", "taints")
	for _, n := range r.Nodes {
		for i, name := range v.shown(n.Capacity, n.Unavailable) {
			t.add(once(i, n.Name), once(i, r.set.PoolName(n.Pool)), name, n.Capacity.cell(name), n.Free.cell(name), n.Unavailable.sparseCell(name),
				once(i, n.Jobs), once(i, n.Reason), once(i, strings.Join(n.Taints, ",")))
		}
	}
	return t
}

func (v *view) fits(r *Report) *table {
	t := newTable("shape", r.set.Pool, "fits", "if it tolerates")
	for _, f := range r.Fits {
		t.add(f.Shape, r.set.PoolName(f.Pool), fmt.Sprint(f.Jobs), strings.Join(f.Taints, ","))
	}
	return t
}
