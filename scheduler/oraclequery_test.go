package scheduler_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var classOf = map[string]scheduler.Class{
	"queued": scheduler.ClassWaiting, "gated": scheduler.ClassWaiting, "suspended": scheduler.ClassHeld,
	"admitted": scheduler.ClassReserved, "running": scheduler.ClassActive, "stopping": scheduler.ClassEnding,
}

// info returns what Jobs must say of a live job. Since is left zero where the set cannot know it.
func (o *oracle) info(a *attempt) scheduler.JobInfo {
	p, i := a.last(), len(a.phases)-1
	j := scheduler.JobInfo{ID: a.id, Name: p.Name, Queue: p.Queue, State: p.State, Class: classOf[p.State], Message: p.Message, Holds: total(a.holdings())}
	if o.accounts {
		j.User, j.Priority, j.Project, j.Pool = p.User, p.Priority, p.Project, p.Pool
	}
	if w, waits := a.wait(); waits {
		j.WaitingSince, j.Reason = w.Since, strings.TrimPrefix(w.Reason, "unspecified")
	}
	switch {
	case p.waits():
		j.Since = j.WaitingSince
	case a.running(i):
		j.Since = a.placed(i)
	case p.is("suspended"):
		j.Reason = p.Reason
	}
	if p.holds() {
		j.Stall = p.Stall
	} else {
		j.Pending = total(p.parts())
	}
	if !p.is("stopping") {
		j.Pending = sum(j.Pending, p.Pending)
	}
	for _, part := range a.holdings() {
		if part.Node != "" && !slices.Contains(j.Nodes, part.Node) {
			j.Nodes = append(j.Nodes, part.Node)
		}
	}
	slices.Sort(j.Nodes)
	return j
}

func (d dice) query() scheduler.Query {
	sometimes := func(value string) string { return d.pick("", "", "", value) }
	q := scheduler.Query{
		Queue: sometimes(d.queue()), User: sometimes("u1"), Project: sometimes("x"), Node: sometimes(d.node()), Search: sometimes(d.pick("1", "sERV")),
		Waits: d.oneIn(8), Stalled: d.oneIn(8), Limit: d.IntN(4),
		OrderBy: []scheduler.Order{"", scheduler.ByWait, scheduler.ByHeld("gpu")}[d.IntN(3)],
	}
	if d.oneIn(4) {
		q.Classes = []scheduler.Class{scheduler.ClassHeld, classOf[d.pick("queued", "running")]}
	}
	return q
}

func (o *oracle) selects(q scheduler.Query, j scheduler.JobInfo) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(q.Search)) }
	return o.covers(scheduler.Account{Queue: q.Queue, User: q.User, Project: q.Project}, phase{job: job{Queue: j.Queue, User: j.User, Project: j.Project}}, "") &&
		(q.Node == "" || slices.Contains(j.Nodes, q.Node)) && (has(j.ID) || has(j.Name)) &&
		(!q.Waits || !j.WaitingSince.IsZero()) && (!q.Stalled || j.Stall != "") && (q.Classes == nil || slices.Contains(q.Classes, j.Class))
}

func (h *host) checkJobs(t *testing.T) {
	t.Helper()
	for _, q := range []scheduler.Query{{}, h.query(), h.query(), h.query()} {
		want := []scheduler.JobInfo{}
		for _, a := range h.attempts {
			if j := h.info(a); a.live() && h.selects(q, j) {
				want = append(want, j)
			}
		}
		rank := func(j scheduler.JobInfo) int64 {
			switch {
			case q.OrderBy == "":
				return 0
			case q.OrderBy != scheduler.ByWait:
				return -j.Holds.Custom["gpu"]
			case j.WaitingSince.IsZero():
				return math.MaxInt64
			}
			return j.WaitingSince.Unix()
		}
		slices.SortFunc(want, func(a, b scheduler.JobInfo) int {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
		})
		want = want[:min(len(want), cmp.Or(q.Limit, len(want)))]

		got := h.set.Jobs(q)
		for i := range min(len(got), len(want)) {
			sameTime := func(got, want *time.Time) {
				if got.Equal(*want) {
					*got = *want
				}
			}
			want[i].Since = cmp.Or(want[i].Since, got[i].Since)
			want[i].Requeued, want[i].RequeueReason = got[i].Requeued, got[i].RequeueReason // these have a test of their own
			sameTime(&got[i].Since, &want[i].Since)
			sameTime(&got[i].WaitingSince, &want[i].WaitingSince)
		}
		testutil.WantEqual(t, got, want)
	}
}

func (h *host) checkNodes(t *testing.T) {
	t.Helper()
	q := scheduler.NodeQuery{Pool: h.pool(), Unschedulable: h.oneIn(5)}
	var want []scheduler.NodeInfo
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		n := h.nodes[name]
		used, jobs := h.use(name)
		info := scheduler.NodeInfo{
			Name: name, Pool: n.Pool, Capacity: n.Capacity, Used: sum(used, instrument.Resources{}), Free: gpus(0), Unavailable: sum(n.Unavailable, instrument.Resources{}),
			Jobs: jobs, MaxJobs: n.MaxJobs, Unschedulable: n.Unschedulable,
		}
		if c := n.Capacity; !n.Unschedulable && (n.MaxJobs == 0 || jobs < n.MaxJobs) {
			info.Free = gpus(max(0, c.Custom["gpu"]-used.Custom["gpu"]))
			info.Free.MilliCPU, info.Free.Memory, info.Free.Disk = max(0, c.MilliCPU-used.MilliCPU), max(0, c.Memory-used.Memory), max(0, c.Disk-used.Disk)
		}
		if cmp.Or(q.Pool, n.Pool) == n.Pool && (n.Unschedulable || !q.Unschedulable) {
			want = append(want, info)
		}
	}
	testutil.WantEqual(t, append([]scheduler.NodeInfo(nil), h.set.Nodes(q)...), want)
}
