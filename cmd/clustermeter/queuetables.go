package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/printable"
)

// tables writes the report under the name of its sub-cluster.
func (r *queueReport) tables(subCluster string) string {
	var tables []string
	for _, table := range []*command.Table{r.queueTable(), r.userTable(), r.oldestTable(), r.partitionTable()} {
		if text := table.String(); text != "" {
			tables = append(tables, text)
		}
	}
	if len(tables) == 0 {
		return ""
	}
	return "\nThe queues of " + printable.Escape(subCluster) + ":\n\n" + strings.Join(tables, "\n")
}

func (r *queueReport) queueTable() *command.Table {
	t, paths := command.NewTable("QUEUE", "RESOURCE", "GUARANTEED", "LIMIT", "USED", "PENDING", "WAITING", "OLDEST WAIT"), map[string]bool{}
	for _, q := range r.Queues {
		name, dot := q.Path, strings.LastIndex(q.Path, ".")
		if dot >= 0 && paths[q.Path[:dot]] {
			name = strings.Repeat("  ", strings.Count(q.Path, ".")) + q.Path[dot+1:]
		}
		paths[q.Path] = true
		var waiting []string
		for _, reason := range slices.Sorted(maps.Keys(q.Waiting)) {
			waiting = append(waiting, fmt.Sprint(q.Waiting[reason], " ", reason))
		}
		var oldest string
		if len(waiting) > 0 {
			oldest = age(q.OldestWaitSeconds)
		}
		names := resourceNames(q.Guaranteed, q.Limit, q.Used, q.Pending)
		t.Add(name, names, q.Guaranteed.column(names, "0"), q.Limit.column(names, "-"), q.Used.column(names, "0"), q.Pending.column(names, "0"), waiting, oldest)
	}
	return t
}

func (r *queueReport) userTable() *command.Table {
	t := command.NewTable("USER", "HOLDS", "ASKS FOR")
	for _, u := range r.Users {
		t.Add(u.Name, u.Used, u.Pending)
	}
	return t
}

func (r *queueReport) oldestTable() *command.Table {
	t := command.NewTable("WAITING APPLICATION", "NAME", "USER", "QUEUE", "WHY", "WAIT", "ASKS FOR")
	for _, a := range r.Oldest {
		t.Add(a.ID, fmt.Sprintf("%.40s", a.Name), a.User, a.Queue, a.Reason, age(a.WaitSeconds), a.Pending)
	}
	return t
}

func (r *queueReport) partitionTable() *command.Table {
	t := command.NewTable("PARTITION", "NODES", "RESOURCE", "CAPACITY", "FREE", "LARGEST FREE")
	for _, p := range r.Partitions {
		nodes, names := []string{fmt.Sprint(p.Nodes)}, resourceNames(p.Capacity)
		if p.UnschedulableNodes > 0 {
			nodes = append(nodes, fmt.Sprintf("+%d unschedulable", p.UnschedulableNodes))
		}
		t.Add(cmp.Or(p.Name, "(default)"), nodes, names, p.Capacity.column(names, "0"), p.Free.column(names, "0"), p.LargestFree.column(names, "0"))
	}
	return t
}

func age(seconds *int64) string {
	if seconds == nil {
		return "unknown"
	}
	return (time.Duration(*seconds) * time.Second).String()
}

// resourceNames returns memory and vcores first.
func resourceNames(all ...amounts) []string {
	union := amounts{}
	for _, a := range all {
		maps.Copy(union, a)
	}
	rank := map[string]int{memoryMB: -2, vcores: -1}
	return slices.SortedFunc(maps.Keys(union), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
}

func (a amounts) column(names []string, ifMissing string) (cells []string) {
	for _, name := range names {
		if n, ok := a[name]; ok {
			cells = append(cells, fmt.Sprint(n))
		} else {
			cells = append(cells, ifMissing)
		}
	}
	return cells
}

// String writes the amounts as YARN's configuration does.
func (a amounts) String() string {
	var pairs []string
	for _, name := range resourceNames(a) {
		pairs = append(pairs, fmt.Sprint(name, "=", a[name]))
	}
	return strings.Join(pairs, ",")
}
