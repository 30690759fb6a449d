package yarn_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/yarn"
)

// launch adds a running application, which has waited for 2 seconds.
func (r *rig) launch() {
	id := fmt.Sprintf("application_%d_%04d", r.StartedOn.UnixMilli(), len(r.Apps))
	r.Apps = append(r.Apps, app{ID: id, Queue: "etl", State: "RUNNING", Submitted: r.Now().Add(-2 * time.Second), Launched: r.Now(), Used: resource(1, 1), GPUSeconds: 1})
}

// succeed ends the live applications, of which each has then consumed 10 GPU-seconds.
func succeed(apps []app, at time.Time) {
	for i := range apps {
		if a := &apps[i]; a.Finished.IsZero() {
			a.State, a.FinalStatus, a.Finished, a.GPUSeconds = "FINISHED", "SUCCEEDED", at, 10
		}
	}
}

// work runs two applications in each round. No reading sees the second live, and none the first if idle.
func (r *rig) work(rounds int, idle bool) {
	for range rounds {
		time.Sleep(5 * time.Second)
		r.launch()
		if idle {
			succeed(r.Apps, r.Now())
		}
		r.pollAfter(5)
		time.Sleep(5 * time.Second)
		r.launch()
		succeed(r.Apps, r.Now())
		r.pollAfter(45)
	}
}

func (r *rig) wantSucceeded(n int) {
	r.t.Helper()
	r.WantAll(figures{"job.ended": float64(n), "job.ended state=succeeded": float64(n), "job.active": 0, "resource.consumed": float64(10 * n), "run.resource.consumed": float64(10 * n)})
	r.Collect().WantDurations(waits, n, float64(2*n))
}

func TestNothingDependsOnAGatewaysDate(t *testing.T) {
	for _, date := range []time.Duration{2 * time.Minute, -2 * time.Minute, 24 * time.Hour} {
		for _, idle := range []bool{false, true} {
			run(t, func(_ *testing.T, r *rig) {
				r.Date = date
				r.pollAfter(0)
				r.work(10, idle)
				r.wantSucceeded(20)
			})
		}
	}
}

func TestAFailoverToAnotherClockCountsEachOnce(t *testing.T) {
	for _, c := range []struct {
		behind           time.Duration
		hasInfo, restart bool
	}{{10 * time.Minute, true, true}, {-10 * time.Minute, true, true}, {10 * time.Minute, false, false}, {10 * time.Minute, true, false}} {
		run(t, func(_ *testing.T, r *rig) {
			if c.hasInfo {
				r.StartedOn = ago(9999)
			}
			r.Apps = []app{{ID: "before our start", State: "FINISHED", Submitted: ago(200), Launched: ago(190), Finished: ago(120), GPUSeconds: 999}}
			r.pollAfter(0)
			r.work(3, false)
			r.launch()
			r.pollAfter(1)
			if r.Behind = c.behind; c.restart {
				r.StartedOn = r.Now()
			}
			succeed(r.Apps, r.Now())
			r.pollAfter(1)
			r.work(15, false)
			r.wantSucceeded(37)
		})
	}
}

func TestAnIdleServerWithAnotherClockLosesNoShortApplication(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.StartedOn = ago(9999)
		r.pollAfter(0)
		r.work(12, true)
		r.Behind = 10 * time.Minute
		r.StartedOn = r.Now()
		r.work(12, true)
		r.wantSucceeded(48)
		asked := r.Asked()
		testutil.WantEqual(t, asked[len(asked)-1].Query().Get("finishedTimeBegin"), fmt.Sprint(r.Now().Add(-85*time.Second).UnixMilli()))
	})
}

func TestAWaitIsTrueWhateverTheServersClock(t *testing.T) {
	for _, behind := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		run(t, func(_ *testing.T, r *rig) {
			r.Behind = behind
			r.Apps = []app{{ID: "a", Queue: "etl", Submitted: r.Now()}}
			r.pollAfter(30)
			r.WantAll(figures{"job.oldest_wait queue=root.etl": 30})
		})
	}
}

// unlistFor polls while the server lists nothing, as a Router does that cannot reach a sub-cluster.
func (r *rig) unlistFor(minutes int) {
	apps := r.Apps
	r.Apps = nil
	for range minutes {
		r.pollAfter(60)
	}
	r.Apps = apps
}

func TestApplicationsThatAreUnlistedAndReturnCountOnce(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.pollAfter(0)
		r.work(1, false)
		for range 3 {
			r.launch()
		}
		r.pollAfter(1)
		succeed(r.Apps[:3], r.Now())
		apps := slices.Clone(r.Apps)
		r.Apps = []app{{ID: "of another sub-cluster", Submitted: r.Now()}}
		for range 7 {
			r.pollAfter(60)
		}
		r.Apps = apps
		r.pollAfter(1)
		succeed(r.Apps, r.Now())
		r.pollAfter(1)
		r.WantAll(figures{"job.ended": 5, "job.ended state=succeeded": 5, "resource.consumed": 50, "run.resource.consumed state=succeeded": 50})

		r.unlistFor(180) // for longer than an ended one is remembered
		r.StartedOn = ago(9 * 3600)
		r.pollAfter(1)
		r.WantAll(figures{"job.ended state=succeeded": 5, "resource.consumed": 50})
	})
}

func TestALostApplicationThatReturnsHasOneEnding(t *testing.T) {
	for _, c := range []struct {
		minutes     int // within the Registry's retention, and beyond
		returnsLive bool
	}{{1, true}, {1, false}, {180, true}} {
		run(t, func(t *testing.T, r *rig) {
			time.Sleep(time.Minute)
			r.launch()
			r.pollAfter(1)
			r.unlistFor(15)
			r.WantAll(figures{"job.ended": 0, "resource.allocated": 1})
			r.unlistFor(c.minutes)
			r.WantAll(figures{"job.ended state=lost": 1, "resource.allocated": 0})
			if c.returnsLive {
				r.Apps[0].GPUSeconds = 4
				r.pollAfter(1)
				r.WantAll(figures{"resource.allocated": 1, "resource.consumed": 4})
			}
			succeed(r.Apps, r.Now())
			for range 8 {
				r.pollAfter(60)
			}
			r.WantAll(figures{"job.ended": 1, "job.active": 0, "resource.consumed": 10, "run.resource.consumed": 10})
			r.Collect().WantDurations(waits, 1, 2)

			r.Asked()
			r.pollAfter(1)
			testutil.WantEqual(t, strings.Count(fmt.Sprint(r.Asked()), "FINISHED"), 1) // it no longer looks further back
		})
	}
}

func TestWhatARestartedServerForgetsForAWhileCountsOnce(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		report := func(consumed, preempted int) {
			r.Apps[0].GPUSeconds, r.Apps[0].PreemptedGPUSeconds = consumed, preempted
			r.pollAfter(1)
		}
		time.Sleep(time.Minute)
		r.launch()
		report(100, 40)
		report(10, 4) // the server has restarted, and most nodes have not reported yet
		r.unlistFor(16)
		r.WantAll(figures{"job.ended state=lost": 1, "resource.consumed": 100, "run.resource.consumed state=preempted": 40})
		report(120, 45)
		r.WantAll(figures{"resource.consumed": 120, "run.resource.consumed state=preempted": 45})
	})
}

func TestTheHistoryIsAskedForUntilItHasBeenRead(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.StartedOn = ago(9 * 3600)
		r.Apps = []app{{ID: "old", State: "FINISHED", Submitted: ago(8 * 3600), Finished: ago(7 * 3600)}, {ID: "live", Submitted: ago(5)}}
		client := testutil.Must(yarn.NewClient([]string{"http://rm"}, yarn.WithClient(&http.Client{Transport: r.ResourceManager}), yarn.WithHistory()))
		r.Failing = "finishedTimeBegin=1&"
		_, err := client.Read(t.Context())
		testutil.WantError(t, err, "HTTP 500")
		r.Failing = ""
		testutil.WantEqual(t, len(testutil.Must(client.Read(t.Context())).Ended()), 1)
		testutil.WantEqual(t, len(testutil.Must(client.Read(t.Context())).Ended()), 0)
	})
}
