package scheduler_test

import (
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

// anyJob returns a job that has nothing to do with what was reported before.
func (h *host) anyJob() job {
	j := job{Queue: h.queue(), State: h.anyState(), Resources: h.resources(4), Reason: h.pick("", "quota", "room"), Stall: h.pick("", "", "a", "b")}
	for range 4 {
		h.contents(&j)
	}
	if h.oneIn(4) {
		j.Resources.Custom = map[string]int64{h.pick("fpga", "tpu", "nic"): 1}
	}
	for _, t := range []*time.Time{&j.Submitted, &j.WaitingSince, &j.PendingSince, &j.Placed, &j.Started, &j.Requeued, &j.Ended} {
		if h.oneIn(2) {
			*t = time.Now().Add(time.Duration(h.IntN(40)-35) * time.Second)
		}
	}
	if h.oneIn(10) {
		j.Consumed = &scheduler.ByResource[float64]{CPU: float64(h.IntN(100))}
		j.Lost = &scheduler.Lost[string]{State: "failed", Consumed: seconds{CPU: float64(h.IntN(100))}}
	}
	return j
}

func (h *host) callAnything() {
	id := h.pick("1", "2", "3", "4", "5", "6")
	switch h.IntN(24) {
	case 0:
		h.set.JobSubmitted(id, h.anyJob())
	case 1:
		h.set.JobRecovered(id, h.anyJob())
	case 2:
		h.set.SyncJobs(maps.All(map[string]job{id: h.anyJob(), "1": h.anyJob(), "2": h.anyJob()}))
	case 3, 4:
		h.set.SetJobState(id, h.anyState())
	case 5:
		h.set.SetJobQueue(id, h.queue())
	case 6:
		h.set.SetJobResources(id, h.resources(4))
	case 7:
		h.set.JobRemoved(id)
	case 8:
		h.set.JobForgotten(id, "failed")
	case 9:
		h.set.CountTerminal(h.anyJob())
	case 10:
		h.changeQueue()
	case 11:
		h.changeNode()
	case 12, 13, 14:
		h.set.PlacementObserved(id, h.pick("a", "b", "c"), h.placement())
	case 15:
		h.set.PlacementEnded(id, h.pick("a", "b", "c"), h.anyState())
	default:
		h.set.JobObserved(id, h.anyJob())
	}
}

func TestAccountsAddUpWhateverIsReportedAndFolded(t *testing.T) {
	testutil.Errors(t) // of folding
	eachHistory(t, func(t *testing.T, r *testutil.Rig, n int, d dice) {
		h := newHost(r.Registry, d, layout(n|3), scheduler.WithAccounts(), scheduler.WithRunOutcomes())
		gained, pauses := tally{}, d.IntN(2)
		collect := func() {
			if d.oneIn(2) {
				wantAccountsToAddUp(t, levels(r.Collect()))
			}
			deltas := r.CollectDelta()
			if pauses > 0 { // an idle resource then expires at any time, and may return unseen
				deltas.Points = slices.DeleteFunc(deltas.Points, func(p testutil.Point) bool { return p.Attributes["resource"] != "" })
			}
			for name, n := range gains(t, deltas) {
				gained[name] += n
			}
			wantAccountsToAddUp(t, gained)
		}
		for range 8 {
			for range 25 {
				time.Sleep(time.Duration(d.IntN(4)) * time.Second)
				h.callAnything()
			}
			collect()
			// What has ended makes room, and the reader sees that before any of it returns.
			for range 2 * d.IntN(1+pauses) {
				time.Sleep(40 * time.Minute)
				collect()
			}
		}
		h.set.SyncJobs(maps.All(map[string]job{}))
		for name, n := range levels(r.Collect()) {
			t.Errorf("without a job, %s is %v", name, n)
		}
	}, func(d dice) []instrument.Option {
		return []instrument.Option{instrument.WithRetention(time.Hour), instrument.WithSeriesLimit(1 << (2 + d.IntN(7)))}
	})
}

// byQueue names the sum that a point belongs to.
func byQueue(p testutil.Point) string {
	return series(strings.TrimPrefix(p.Name, "cluster.scheduler."), "queue="+p.Attributes["queue"], "state="+p.Attributes["state"], "resource="+p.Attributes["resource"])
}

// levels returns those that depend on jobs alone.
func levels(e testutil.Export) tally {
	sums := tally{}
	for _, p := range e.Points {
		for _, suffix := range []string{".active", ".waiting", ".pending", ".allocated", ".stalled"} {
			if strings.HasSuffix(p.Name, suffix) && p.Value != 0 {
				sums[byQueue(p)] += p.Value
			}
		}
	}
	return sums
}

func gains(t *testing.T, deltas testutil.Export) tally {
	t.Helper()
	sums := tally{}
	for _, p := range deltas.Points {
		if p.Monotonic && p.Value < 0 {
			t.Errorf("%s has fallen by %v", p.ID(), -p.Value)
		}
		if p.Monotonic {
			sums[byQueue(p)] += p.Value
		}
	}
	return sums
}

func wantAccountsToAddUp(t *testing.T, sums tally) {
	t.Helper()
	metrics := []string{"job.active ", "job.ended "}
	for _, k := range kinds {
		metrics = append(metrics, k.metric+".pending ", k.metric+".allocated ", k.metric+".consumed ")
	}
	for name := range sums {
		name = strings.TrimPrefix(name, "account.")
		for _, metric := range metrics {
			if strings.HasPrefix(name, metric) && math.Abs(sums[name]-sums["account."+name]) > 1e-6 {
				t.Fatalf("%s is %v, and its accounts add up to %v", name, sums[name], sums["account."+name])
			}
		}
	}
}
