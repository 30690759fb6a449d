package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/clustermeter/clustermeter/command"
)

// tables writes those that have an entry. An entry takes as many lines as it has
// reasons or resources, so that a table is seldom wider than a terminal.
func (r *report) tables() string {
	all := []*command.Table{queueTable(r.Queues), jobTable("WAITING POD", r.Oldest), stallTable("STALLED POD", r.Stalled), accountTable("QUEUE", "POOL", r.Accounts)}
	if k := r.Kueue; k != nil {
		all = append(all, clusterQueueTable(k.Queues), jobTable("WAITING WORKLOAD", k.Oldest), stallTable("STALLED WORKLOAD", k.Stalled),
			quotaTable(k.Quotas), flavorTable(k.Flavors), accountTable("CLUSTERQUEUE", "FLAVOR", k.Accounts))
	}
	var texts []string
	for _, table := range append(all, poolTable(r.Pools), fitTable(r.Fits)) {
		if text := table.String(); text != "" {
			texts = append(texts, text)
		}
	}
	return cmp.Or(strings.Join(texts, "\n"), "There are no pods and no nodes to show.\n")
}

func queueTable(queues []queue) *command.Table {
	t := command.NewTable("QUEUE", "WAITING", "WHY", "OLDEST WAIT", "GATED", "PLACED", "ALLOCATED")
	for _, q := range slices.SortedStableFunc(slices.Values(queues), func(a, b queue) int { return a.compare(b.backlog) }) {
		placed := q.Pods["starting"] + q.Pods["running"] + q.Pods["terminating"]
		t.Add(q.Name, sum(q.Waiting), q.reasons(), q.oldestWait(), q.Pods["gated"], placed, q.allocations())
	}
	return t
}

// compare puts the longer queue first.
func (b backlog) compare(other backlog) int { return cmp.Compare(sum(other.Waiting), sum(b.Waiting)) }

// reasons lists the most frequent first.
func (b backlog) reasons() (cells []string) {
	for _, reason := range slices.SortedFunc(maps.Keys(b.Waiting), func(x, y string) int {
		return cmp.Or(cmp.Compare(b.Waiting[y], b.Waiting[x]), cmp.Compare(x, y))
	}) {
		cells = append(cells, fmt.Sprint(b.Waiting[reason], " ", reason))
	}
	return cells
}

func (b backlog) oldestWait() string {
	if len(b.Waiting) == 0 {
		return ""
	}
	return age(b.OldestWaitSeconds)
}

func age(seconds int64) string { return duration.HumanDuration(time.Duration(seconds) * time.Second) }

func (q *queue) allocations() (cells []string) {
	for _, name := range resourceNames(q.Allocated, q.Limit) {
		cell := name + " " + quantity(name, q.Allocated[name])
		if limit, ok := q.Limit[name]; ok {
			cell += " of " + quantity(name, limit)
		}
		cells = append(cells, cell)
	}
	return cells
}

func jobTable(heading string, jobs []job) *command.Table {
	t := command.NewTable(heading, "QUEUE", "WHY", "WAIT", "ASKS FOR")
	for _, j := range jobs {
		t.Add(j.Namespace+"/"+j.Name, j.Queue, j.Reason, age(*j.WaitSeconds), j.Resources)
	}
	return t
}

func stallTable(heading string, jobs []job) *command.Table {
	t := command.NewTable(heading, "QUEUE", "WHY", "HOLDS")
	for _, j := range jobs {
		t.Add(j.Namespace+"/"+j.Name, j.Queue, j.Reason, j.Resources)
	}
	return t
}

func accountTable(queue, pool string, accounts []account) *command.Table {
	who := "USER"
	if slices.ContainsFunc(accounts, func(a account) bool { return a.Project != "" }) {
		who = "USER (PROJECT)"
	}
	t := command.NewTable(queue, who, "PRIORITY", pool, "ALLOCATED", "PENDING")
	for _, a := range accounts {
		if a.Project != "" {
			a.User = cmp.Or(a.User, "-") + " (" + a.Project + ")"
		}
		t.Add(a.Queue, a.User, a.Priority, a.Pool, a.Allocated.lines(), a.Pending.lines())
	}
	return t
}

func clusterQueueTable(queues []clusterQueue) *command.Table {
	t := command.NewTable("CLUSTERQUEUE", "WAITING", "WHY", "OLDEST WAIT", "HELD", "ADMITTED", "PENDING")
	for _, q := range slices.SortedStableFunc(slices.Values(queues), func(a, b clusterQueue) int { return a.compare(b.backlog) }) {
		n := q.Workloads
		t.Add(cmp.Or(q.Name, none), sum(q.Waiting), q.reasons(), q.oldestWait(), n["inactive"]+n["on_hold"]+n["backoff"], n["admitted"]+n["evicting"], q.Pending.lines())
	}
	return t
}

const none = "(none)"

func quotaTable(quotas []flavorQuota) *command.Table {
	t := command.NewTable("QUOTA OF", "FLAVOR", "RESOURCE", "RESERVED", "GUARANTEED", "LIMIT")
	for _, q := range quotas {
		names := resourceNames(q.Allocated, q.Guaranteed, q.Limit)
		t.Add(q.Queue, cmp.Or(q.Flavor, "(all)"), names, q.Allocated.column(names), q.Guaranteed.column(names), q.Limit.sparseColumn(names))
	}
	return t
}

func flavorTable(flavors []flavor) *command.Table {
	t := command.NewTable("FLAVOR", "RESOURCE", "QUOTA", "USABLE", "OUTSIDE KUEUE", "RESERVED", "UNPLACED", "UNUSABLE")
	for _, f := range flavors {
		names := resourceNames(f.Quota)
		t.Add(f.Name, names, f.Quota.column(names), f.Usable.sparseColumn(names), f.Outside.sparseColumn(names),
			f.Reserved.column(names), f.Unplaced.column(names), f.Unusable.sparseColumn(names))
	}
	return t
}

// sparseColumn tells a missing resource from one at 0.
func (a quantities) sparseColumn(names []string) []string {
	cells := a.column(names)
	for i, name := range names {
		if _, has := a[name]; !has {
			cells[i] = "-"
		}
	}
	return cells
}

func poolTable(pools []pool) *command.Table {
	t := command.NewTable("POOL", "NODES", "RESOURCE", "CAPACITY", "FREE", "LARGEST FREE", "UNUSABLE")
	for _, p := range pools {
		nodes, names := []string{fmt.Sprint(p.Nodes)}, resourceNames(p.Capacity, p.UnschedulableCapacity)
		if p.UnschedulableNodes > 0 {
			nodes = append(nodes, fmt.Sprintf("+%d unschedulable", p.UnschedulableNodes))
		}
		t.Add(cmp.Or(p.Name, none), nodes, names, p.Capacity.column(names), p.Free.column(names), p.LargestFree.column(names), p.UnschedulableCapacity.column(names))
	}
	return t
}

func fitTable(fits []fit) *command.Table {
	t := command.NewTable("SHAPE", "POOL", "FITS", "IF IT TOLERATES")
	for _, f := range fits {
		t.Add(f.Shape, cmp.Or(f.Pool, none), f.Pods, f.Taints)
	}
	return t
}
