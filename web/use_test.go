package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/web"
)

// measured has 20 GPUs in h100: 8 at 40%, 3 idle, 1 stalled, 4 not measured and 4 free. Nothing in l4 is measured.
func measured() *set {
	s, placed := newSet(), start.Add(-10*time.Hour)
	size := func(n int64) instrument.Resources {
		return instrument.Resources{MilliCPU: 1000 * n, Custom: map[string]int64{"gpu": n}}
	}
	s.NodeObserved("n-1", scheduler.Node{Pool: "h100", Capacity: size(12)})
	s.NodeObserved("n-2", scheduler.Node{Pool: "h100", Capacity: size(8)})
	s.NodeObserved("n-3", scheduler.Node{Pool: "l4", Capacity: size(2)})
	for id, j := range map[string]job{
		"train": {Queue: "ml", User: "u-1", Node: "n-1", Resources: size(8)}, "tune": {Queue: "ml", User: "u-1", Node: "n-1", Resources: size(4)},
		"notebook": {Queue: "ml", User: "u-2", Node: "n-2", Resources: size(2)}, "shell": {Queue: "dev", User: "u-3", Node: "n-2", Resources: size(1)},
		"stuck": {Queue: "dev", User: "u-3", Node: "n-2", Resources: size(1), Stall: "crash_loop"}, "chat": {Queue: "serving", Node: "n-3", Resources: size(2)},
	} {
		j.State, j.Placed = "running", placed
		s.JobObserved(id, j)
	}
	s.JobMeasured("train", "gpu", scheduler.Use{Mean: 0.4, Peak: 1})
	s.JobMeasured("notebook", "gpu", scheduler.Use{IdleSince: start.Add(-time.Hour)})
	s.JobMeasured("shell", "gpu", scheduler.Use{IdleSince: start.Add(-5 * time.Hour)})
	s.JobMeasured("stuck", "gpu", scheduler.Use{IdleSince: placed})
	return s
}

func TestTheOverviewDividesGPUsByTheirUse(t *testing.T) {
	site := web.Handler(measured())
	page := get(t, site, "/", http.StatusOK)
	wantText(t, page, "18 of 22 GPUs held (3.2 busy of 12 measured), 4 free.",
		"h100 16 held of 20 GPUs on 2 nodes 3.2 busy 4.8 underused 4 not measured 3 idle 1 stalled 4 free", "l4 2 held of 2 GPUs on 1 node 2 not measured 0 free",
		"Needs attention Stalled 1 job holds 1 GPU and makes no progress: crash loop",
		"Idle 2 jobs have left 3 GPUs idle, wasting at least 7.0 GPU-hours shell of u-3: 1 GPU for 5h, 5.0 GPU-hours notebook of u-2: 2 GPUs for 1h, 2.0 GPU-hours",
		"ml 14 GPUs (3.2 busy of 10 measured)", "dev 2 GPUs (0 busy)", "serving 2 GPUs 1 0")
	testutil.WantEqual(t, strings.Count(text(page), "no progress"), 1)
	for link, want := range map[string]string{
		"3 idle": "2 jobs, holding 3 GPUs (0 busy)", "1 stalled": "1 job, holding 1 GPU", "4 not measured": "1 job, holding 4 GPUs Name",
		"3.2 busy": "4 jobs, holding 12 GPUs (3.2 busy)", "2 jobs": "shell idle for at least 5h, 5.0 GPU-hours", "notebook": "idle for at least 1h",
	} {
		wantText(t, get(t, site, linkTo(t, page, link), http.StatusOK), want)
	}
	wantText(t, get(t, site, "/?resource=cpu", http.StatusOK), "18 of 22 cores held, 4 free.", "h100 20 cores on 2 nodes 16 held 1 of them stalled 4 free")
}

func TestEachPageShowsWhatIsBusy(t *testing.T) {
	site := web.Handler(measured())
	page := get(t, site, "/queue?name=ml", http.StatusOK)
	wantText(t, page, "3 jobs hold 14 GPUs (3.2 busy of 10 measured).", "1 job has left 2 GPUs idle, wasting at least 2.0 GPU-hours",
		"u-1 12 GPUs (3.2 busy of 8 measured) u-2 2 GPUs (0 busy)", "train 8 GPUs (3.2 busy) tune 4 GPUs notebook idle 2 GPUs (0 busy)")
	wantText(t, get(t, site, "/jobs?user=u-1", http.StatusOK), "Idle Measured Not measured", "8 GPUs 40% n-1", "4 GPUs unknown n-1")
	wantText(t, get(t, site, "/job?name=train", http.StatusOK), "Busy 40% of its 8 gpu")
	wantText(t, get(t, site, "/nodes?status=idle", http.StatusOK), "1 node", "16 held 3 of them idle 1 of them stalled")
	wantText(t, get(t, site, "/api/v1/jobs?status=idle&order=held&limit=1", http.StatusOK), `"id":"notebook"`, `"busy":0,"wasted_hours":2,`)
	testutil.WantEqual(t, strings.Contains(get(t, site, "/api/v1/jobs?q=tune", http.StatusOK), "busy"), false)
}

func TestWithoutMeasurementsNoPageSpeaksOfUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expired := measured()
		expired.SetTime(start.Add(5 * time.Minute))
		for _, s := range []*set{small(), expired} {
			for _, path := range []string{"/", "/queue?name=ml", "/jobs", "/nodes", "/usage"} {
				page := strings.ToLower(text(get(t, web.Config{Usage: record{}}.Handler(s), path, http.StatusOK)))
				if strings.Contains(page, "busy") || strings.Contains(page, "idle") || strings.Contains(page, "measured") {
					t.Errorf("%s says: %s", path, page)
				}
			}
		}
	})
}

func TestOnlyTheWorstIdleJobsAreNamedAndEachGPUCountsOnce(t *testing.T) {
	pods, workloads := newSet(), newSet()
	for i := range 5 {
		for _, s := range []*set{pods, workloads} {
			s.JobObserved(fmt.Sprint("j-", i), job{State: "running", Placed: start.Add(-time.Hour), Resources: gpus(int64(i + 1))})
			s.JobMeasured(fmt.Sprint("j-", i), "gpu", scheduler.Use{IdleSince: start.Add(-time.Hour)})
		}
	}
	page := get(t, web.Handler(pods, web.Described{Set: workloads, Job: "workload"}), "/", http.StatusOK)
	wantText(t, page, "15 GPUs held (0 busy).", "at least 15.0 GPU-hours j-4: 5 GPUs", "j-2: 3 GPUs for 1h, 3.0 GPU-hours and 2 more Pools")
	testutil.WantEqual(t, strings.Count(page, "wasting"), 1)
}

func TestThePartsOfAPoolNeverExceedIt(t *testing.T) {
	s := newSet()
	s.NodeObserved("shrunk", scheduler.Node{Pool: "a", Capacity: gpus(2)})
	s.JobObserved("stuck", job{State: "running", Node: "shrunk", Resources: gpus(8), Stall: "crash_loop"})
	s.NodeObserved("n-1", scheduler.Node{Pool: "b", Capacity: gpus(8), Allocated: gpus(6)})
	for id, n := range map[string]int64{"notebook": 2, "train": 8} { // their source knows their pool, and not their nodes
		s.JobObserved(id, job{State: "running", Pool: "b", Placed: start.Add(-time.Hour), Resources: gpus(n)})
	}
	s.JobMeasured("notebook", "gpu", scheduler.Use{IdleSince: start.Add(-time.Hour)})
	s.JobMeasured("train", "gpu", scheduler.Use{Mean: 0.75, Peak: 1})
	wantText(t, get(t, web.Handler(s), "/", http.StatusOK), "a 2 held of 2 GPUs on 1 node 2 stalled 0 free", "b 6 held of 8 GPUs on 1 node 3 busy 1 underused 2 idle 2 free")
}
