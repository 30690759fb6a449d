package scheduler_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var histories = flag.Int("histories", 32, "how many random histories each model test tries")

// eachHistory runs a test for each history, in a bubble and with the same dice each time.
func eachHistory(t *testing.T, test func(t *testing.T, r *testutil.Rig, n int, d dice), options func(dice) []instrument.Option) {
	t.Helper()
	for n := *histories - testutil.Fewer(*histories); n < *histories && !t.Failed(); n++ { // the last have the most classes
		d := dice{rand.New(rand.NewPCG(uint64(n), 0))}
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			testutil.Run(t, func(t *testing.T, r *testutil.Rig) { test(t, r, n, d) }, options(d)...)
		})
	}
}

// layout returns one of the 32 choices of classes. The first has only Waiting.
func layout(n int) scheduler.States[string] {
	declare := func(bit int, states ...string) []string {
		if n&bit == 0 {
			return nil
		}
		return states
	}
	return scheduler.States[string]{
		Waiting: []string{"queued", "gated"}, Active: declare(1, "running"), Terminal: declare(2, "done", "failed"),
		Held: declare(4, "suspended"), Reserved: declare(8, "admitted"), Ending: declare(16, "stopping"),
	}
}

var modelShape = instrument.Resources{MilliCPU: 1000, Custom: map[string]int64{"gpu": 2}}

func newHost(reg *instrument.Registry, d dice, states scheduler.States[string], options ...scheduler.Option) *host {
	h := &host{dice: d, declared: states, oracle: oracle{
		accounts: !d.oneIn(3), runOutcomes: !d.oneIn(3), waitByQueue: d.oneIn(2),
		nodes: map[string]scheduler.Node{}, parents: map[string]string{},
		quotas: map[string]scheduler.Quota{}, accountQuotas: map[scheduler.Account]scheduler.Quota{},
	}}
	options = append(options, scheduler.WithShape("model", modelShape))
	if h.accounts {
		options = append(options, scheduler.WithAccounts())
	}
	if h.runOutcomes {
		options = append(options, scheduler.WithRunOutcomes())
	}
	if h.waitByQueue {
		options = append(options, scheduler.WithWaitByQueue())
	}
	if d.oneIn(2) {
		options = append(options, scheduler.WithIdleQueueExpiry(10*time.Second))
	}
	h.set = testutil.Must(scheduler.New(reg, states, options...))
	h.set.JobRecovered("first reason", job{Queue: "a", Reason: "quota"})
	h.set.JobRemoved("first reason")
	return h
}

func TestEveryHistoryGivesTheOraclesFigures(t *testing.T) {
	eachHistory(t, func(t *testing.T, r *testutil.Rig, n int, d dice) {
		states := layout(n)
		if n/32%2 == 1 { // the richest layouts have the most to get wrong
			states = layout(n | 3)
		}
		h := newHost(r.Registry, d, states)
		for range 4 {
			for range 50 {
				time.Sleep(time.Duration(1+d.IntN(5)) * time.Second)
				h.act()
			}
			h.set.RecordAttempt(t.Context(), 0, scheduler.ResultIdle)
			h.passes++
			h.tellAll()
			h.check(t, r)
		}
		h.checkThatRunsAddUp(t, r)
	}, func(dice) []instrument.Option { return []instrument.Option{instrument.WithRetention(24 * time.Hour)} })
}

func (h *host) check(t *testing.T, r *testutil.Rig) {
	t.Helper()
	want := h.figures()
	wantFigures(t, "the export", exported(r.Collect()), want)
	wantFigures(t, "the snapshot", snapshotted(h.set.Snapshot()), without(want, ".duration", ".nodes", ".requeued"))
	h.checkOldest(t, h.pick("", h.queue()), 1+h.IntN(6))
	h.checkJobs(t)
	h.checkNodes(t)
	h.checkFits(t, sum(h.resources(3), instrument.Resources{Memory: 1}))
	testutil.WantEqual(t, r.Registry.Ignored(), h.ignored)
	if t.Failed() {
		t.Fatal("after the calls\n" + strings.Join(h.calls, "\n"))
	}
}

func (h *host) checkOldest(t *testing.T, queue string, n int) {
	t.Helper()
	var all []scheduler.Wait
	for _, a := range h.attempts {
		if w, waits := a.wait(); a.live() && waits && (queue == "" || queue == w.Queue) {
			all = append(all, w)
		}
	}
	slices.SortFunc(all, func(a, b scheduler.Wait) int { return a.Since.Compare(b.Since) })
	describe := func(w scheduler.Wait) string {
		return fmt.Sprint(w.ID, w.Queue, w.Reason, w.Since.Unix(), sum(w.Pending, instrument.Resources{}))
	}
	got := h.set.Oldest(queue, n)
	testutil.WantEqual(t, len(got), min(n, len(all)))
	for i, w := range got[:min(len(got), len(all))] { // equally old ones may come in any order
		if !w.Since.Equal(all[i].Since) || !slices.ContainsFunc(all, func(x scheduler.Wait) bool { return describe(x) == describe(w) }) {
			t.Errorf("Oldest(%q, %d) has %v at %d, want %v", queue, n, w, i, all[i])
		}
	}
}

func (h *host) checkFits(t *testing.T, shape instrument.Resources) {
	t.Helper()
	want := map[string]int64{}
	for name, n := range h.nodes {
		want[n.Pool] += h.fits(name, shape)
	}
	testutil.WantEqual(t, h.set.Fits(shape), want)
}

// checkThatRunsAddUp ends every run, and compares what the runs have consumed with
// all that was consumed, less what was held by a run that never ended.
func (h *host) checkThatRunsAddUp(t *testing.T, r *testutil.Rig) {
	t.Helper()
	outside := 0.0
	time.Sleep(time.Second)
	for _, a := range h.attempts {
		if !a.over && !a.last().ended() {
			h.tell(a)
			h.endPieces(a)
			j := a.last().job
			j.State = "queued"
			a.add(j)
			h.tell(a)
		}
		for i := range a.phases {
			endsLater := slices.ContainsFunc(a.phases[i:], func(p phase) bool { return !p.holds() })
			for _, part := range a.consumers(i) {
				if !endsLater {
					outside += float64(part.Resources.MilliCPU) / 1000 * a.seconds(i)
				}
			}
		}
	}
	h.check(t, r)
	if e := r.Collect(); h.runOutcomes {
		e.Want("cluster.scheduler.run.cpu.consumed", e.Sum("cluster.scheduler.cpu.consumed")-outside)
	}
}

func wantFigures(t *testing.T, of string, got, want tally) {
	t.Helper()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] {
			t.Errorf("%s has %s at %v, want %v", of, name, got[name], want[name])
		}
	}
}

func without(figures tally, parts ...string) tally {
	rest := maps.Clone(figures)
	for _, part := range parts {
		maps.DeleteFunc(rest, func(name string, _ float64) bool { return strings.Contains(name, part) })
	}
	return rest
}

func exported(e testutil.Export) tally {
	got := tally{}
	for _, p := range e.Points {
		metric, ours := strings.CutPrefix(p.Name, "cluster.scheduler.")
		if !ours {
			continue
		}
		var pairs []string
		for key, value := range p.Attributes {
			pairs = append(pairs, key+"="+cmp.Or(value, "(empty)"))
		}
		got.add(p.Value, metric, pairs...)
		got.add(p.Histogram.Sum, metric+".sum", pairs...)
	}
	return got
}

// snapshotted returns the figures of a Snapshot under the names of their series.
func snapshotted(s scheduler.Snapshot) tally {
	got := tally{}
	for name, q := range s.Queues {
		queue := "queue=" + name
		got.addAccount("", scheduler.AccountSnapshot{
			Jobs: q.Jobs, Ended: q.Ended, OldestWait: q.OldestWait, Pending: q.Pending, Allocated: q.Allocated, Consumed: q.Consumed, Quota: q.Quota,
		}, queue)
		got.addEach(q.Waiting, "job.waiting", "reason=", queue)
		got.addEach(q.Requeues, "job.requeues", "reason=", queue)
		for state, byReason := range q.Terminations {
			got.addEach(byReason, "job.terminations", "reason=", queue, "state="+state)
		}
		for state, seconds := range q.RunsConsumed {
			got.addSeconds(seconds, "run.%s.consumed", queue, "state="+state)
		}
		for reason, stall := range q.Stalled {
			got.add(float64(stall.Jobs), "job.stalled", queue, "reason="+reason)
			got.addResources(stall.Allocated, 1, "%s.stalled", queue, "reason="+reason)
		}
	}
	for account, a := range s.Accounts {
		got.addAccount("account.", a, pairsOf(account)...)
	}
	for name, p := range s.Parents {
		got.addAccount("parent.", scheduler.AccountSnapshot{Pending: p.Pending, Allocated: p.Allocated, Quota: p.Quota}, "queue="+name)
	}
	for name, p := range s.Pools {
		pool := "pool=" + name
		got.addEach(map[string]int64{"true": p.Nodes, "false": p.UnschedulableNodes}, "node.registered", "schedulable=", pool)
		got.addEach(p.Fits, "shape.fits", "shape=", pool)
		got.addResources(p.Capacity, 1, "%s.capacity", pool, "schedulable=true")
		got.addResources(p.UnschedulableCapacity, 1, "%s.capacity", pool, "schedulable=false")
		got.addResources(p.Unavailable, 1, "%s.unavailable", pool)
		got.addResources(p.Free, 1, "%s.free", pool)
		got.addResources(p.LargestFree, 1, "%s.largest_free", pool)
	}
	return got
}

func (t tally) addAccount(prefix string, a scheduler.AccountSnapshot, pairs ...string) {
	t.addEach(a.Jobs, prefix+"job.active", "state=", pairs...)
	t.addEach(a.Ended, prefix+"job.ended", "state=", pairs...)
	t.add(a.OldestWait.Seconds(), prefix+"job.oldest_wait", pairs...)
	t.addSeconds(a.Consumed, prefix+"%s.consumed", pairs...)
	for name, r := range map[string]instrument.Resources{
		"pending": a.Pending, "allocated": a.Allocated, "guaranteed": a.Guaranteed, "limit": a.Limit, "fair_share": a.FairShare, "quota_used": a.QuotaUsed,
	} {
		t.addResources(r, 1, prefix+"%s."+name, pairs...)
	}
}

func (t tally) addEach(counts map[string]int64, metric, key string, pairs ...string) {
	for value, n := range counts {
		t.add(float64(n), metric, append(pairs, key+value)...)
	}
}

func (t tally) addSeconds(s scheduler.ByResource[float64], pattern string, pairs ...string) {
	for i, n := range []float64{s.CPU, s.Memory, s.Disk, s.Custom["gpu"]} {
		t.add(n, fmt.Sprintf(pattern, kinds[i].metric), append(pairs, kinds[i].pair)...)
	}
}
