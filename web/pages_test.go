package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
	"github.com/clustermeter/clustermeter/web"
	"github.com/clustermeter/clustermeter/why"
)

func TestEachFigureOfTheOverviewLeadsToWhatIsBehindIt(t *testing.T) {
	site := web.Handler(web.Described{Set: small(), Why: why.Source{OneNode: true}})
	page := get(t, site, "/", http.StatusOK)
	wantText(t, page, "11 of 32 GPUs held, 7 free. 1 job waits.", "11 held 3 of them stalled 7 free 14 unusable",
		"Stalled 1 job holds 3 GPUs and makes no progress: image pull", "Fragmented h100 has 7 GPUs free, but at most 4 on one node sweep needs 6 on one node.",
		"1 node with 8 GPUs takes no jobs: cordoned n-3", "1 node has 1 GPU broken n-2", "ml 8 GPUs · 4 guaranteed, limit 20 2 1 6 GPUs 1h no room")
	for link, want := range map[string]string{
		"11 of 32 GPUs": "4 jobs, holding 11 GPUs", "3 of them stalled": "1 job, holding 3 GPUs", "1 job waits for 6 GPUs": "1 job, asking for 6 GPUs",
		"7 free": "2 nodes", "14 unusable": "3 nodes", "no room": "1 job, asking for 6 GPUs", "n-3": "n-3 cordoned", "stuck": "Holds 3 gpu on n-2",
	} {
		wantText(t, get(t, site, linkTo(t, page, link), http.StatusOK), want)
	}
}

func TestAShortWaitNeedsNoAttentionUnlessItCannotEnd(t *testing.T) { synctest.Test(t, testAShortWait) }

func testAShortWait(t *testing.T) {
	s := newSet()
	s.JobObserved("a", job{Reason: "no_room", Resources: gpus(1), Submitted: start.Add(-time.Minute)})
	site := web.Handler(web.Described{Set: s, Why: why.Source{Causes: map[string]why.Cause{"too_large": {Because: "it is too large", Never: true}}}})
	wantText(t, get(t, site, "/", http.StatusOK), "0 GPUs held. 1 job waits.", "All well")
	s.JobObserved("b", job{Reason: "too_large", Resources: gpus(9)})
	page := get(t, site, "/", http.StatusOK)
	wantText(t, page, "Cannot start 1 job waits for 9 GPUs: too large b has been waiting, and can never start as things are, because it is too large.")
	wantText(t, get(t, site, linkTo(t, page, "(none)"), http.StatusOK), "2 jobs wait for 10 GPUs.")
}

func TestAQueueSaysWhatPreemptionCost(t *testing.T) {
	s := small()
	s.SetTime(start.Add(2 * time.Hour))
	s.JobObserved("a", job{Queue: "ml", State: "queued", Reason: "preempted", Resources: gpus(5)})
	s.JobObserved("b", job{State: "done"})
	s.JobObserved("c", job{Queue: "etl", State: "queued", Resources: gpus(2)})
	wantText(t, get(t, web.Handler(s), "/queue?name=research", http.StatusOK), "2 jobs wait for 11 GPUs. 1 job is held back.",
		"10.0 of the 16.0 GPU-hours of finished runs were lost, which is 62%. 1 run was put back to wait (preempted).", "Below it")
	wantText(t, get(t, web.Handler(small()), "/queue?name=ml", http.StatusOK), "Queue in research ml", "8 GPUs · 4 guaranteed, limit 20", "Users u-1 5 GPUs u-2 3 GPUs")
}

func TestNodesHaveACellForEachGPU(t *testing.T) {
	site := web.Handler(small())
	var cells []string
	for _, match := range regexp.MustCompile(`<i class="(\w)\w*"></i>`).FindAllStringSubmatch(get(t, site, "/nodes?q=n-2", http.StatusOK), -1) {
		cells = append(cells, match[1])
	}
	testutil.WantEqual(t, strings.Join(cells, ""), "hsfu"+"sssffffu") // after the keys
	wantText(t, get(t, site, "/nodes", http.StatusOK), "4 nodes", "1 node with 4 free 1 node with 3 free", "n-4 at its limit of 1 job")
	wantText(t, get(t, site, "/nodes?q=login", http.StatusOK), "login 4 cores, 1Gi memory free")
	wantText(t, get(t, site, "/nodes?need.gpu=3", http.StatusOK), "Yes There is room for 2 jobs of 3 GPUs. 2 in h100")
	wantText(t, get(t, site, "/nodes?need.gpu=5&need.cpu=", http.StatusOK), "No No node has 5 GPUs free now.")
}

func TestLongListsArePaged(t *testing.T) {
	s := newSet()
	for i := range 230 {
		name := fmt.Sprintf("%03d", i)
		s.NodeObserved("node-"+name, scheduler.Node{Capacity: gpus(1)})
		s.JobObserved("job-"+name, job{Queue: "queue-" + name, Resources: gpus(1)})
	}
	site := web.Handler(s)
	for path, want := range map[string][2]string{"/": {"queue-040", "41–80 of 230"}, "/jobs?status=waiting": {"job-050", "51–100 of 230"}, "/nodes": {"node-196", "197–230 of 230"}} {
		page := get(t, site, path, http.StatusOK)
		testutil.WantEqual(t, strings.Contains(page, want[0]), false)
		wantText(t, get(t, site, linkTo(t, page, "Next →"), http.StatusOK), want[:]...)
	}
	wantText(t, get(t, site, "/jobs?page=99", http.StatusOK), "201–230 of 230")
}

func TestQueuesPastTheSeriesLimitStillHaveTheirJobs(t *testing.T) {
	testutil.Errors(t)
	s := newSet(instrument.WithSeriesLimit(10))
	for i := range 20 {
		s.JobObserved(fmt.Sprint(i), job{Queue: fmt.Sprint("q-", i), Resources: gpus(1)})
	}
	site := web.Handler(s)
	wantText(t, get(t, site, "/", http.StatusOK), "20 jobs wait.", "Others, past the series limit")
	wantText(t, get(t, site, "/queue?name=q-19", http.StatusOK), "1 job waits for 1 GPU.")
}

func TestAJobIsFoundByItsName(t *testing.T) {
	site := web.Handler(small())
	wantText(t, get(t, site, "/job?name=e", http.StatusOK), `sweep has been waiting in ml for 1h, because the scheduler reports "no room".`, "Scheduler says Try later.")
	wantText(t, get(t, site, "/job?name=sweep", http.StatusMultipleChoices), "sweep has been waiting", "sweep is held back in ml.")
	wantText(t, get(t, site, "/job?name=tra", http.StatusNotFound), "these are similar. train has been running")
}

func TestUsersTextStaysText(t *testing.T) {
	const attack = `"'><script>x</script>`
	s := newSet()
	s.NodeObserved(attack, scheduler.Node{Pool: attack, Capacity: testutil.Custom(attack+"gpu", 1), Unschedulable: true, Reason: attack, Taints: []string{attack}})
	s.JobObserved(attack, job{Name: attack, Queue: attack, User: attack, Message: attack, State: "running", Stall: attack, Node: attack, Resources: testutil.Custom(attack+"gpu", 1)})
	site, escaped := web.Config{Title: attack}.Handler(s), strings.NewReplacer(`"`, "%22", "<", "%3C", ">", "%3E").Replace(attack)
	for _, path := range []string{"/", "/jobs?q=" + escaped, "/job?name=" + escaped, "/queue?name=" + escaped, "/nodes?q=" + escaped, "/?" + escaped} {
		w := request(site, path)
		if wantText(t, w.Body.String(), "<script>x</script>"); strings.Contains(w.Body.String(), "<script>x") {
			t.Errorf("%s has markup from a name: %s", path, w.Body)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestTheGraphFollowsTheLastDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := testutil.Must(scheduler.New(instrument.NewRegistry(), scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}}))
		site := web.Handler(s)
		s.JobObserved("a", job{State: "running", Resources: gpus(100)})
		wantText(t, get(t, site, "/", http.StatusOK), "The graph begins when this process does")
		time.Sleep(time.Hour + time.Second)
		s.JobObserved("a", job{State: "running", Resources: gpus(8)})
		time.Sleep(18 * time.Hour)
		s.JobObserved("a", job{State: "running", Resources: gpus(4)})
		time.Sleep(6*time.Hour + 2*time.Minute)
		page := get(t, site, "/", http.StatusOK)
		wantText(t, page, "GPUs held 8 4 0", "1d ago 18h ago 12h ago 6h ago now")
		if !regexp.MustCompile(`class="held" d="M0 1000V0H7[45]\dV500H1000V1000Z"`).MatchString(page) {
			t.Errorf("the graph does not fall from 8 to 4 six hours ago: %s", page)
		}
	})
}

// A feed is one cluster, which a test can make stale.
type feed struct{ report.Cluster }

func (f *feed) Clusters() []report.Cluster       { return []report.Cluster{f.Cluster} }
func (*feed) JSON(map[string]*report.Report) any { return nil }

func TestTheGraphHasAGapWhileTheClusterIsStale(t *testing.T) {
	s := small()
	f := &feed{report.Cluster{Sets: []report.Set{{Scheduler: s}}}}
	site := web.Config{}.Follow(f)
	for _, f.Err = range []error{nil, errors.New("away"), nil} {
		site.Sample()
		s.SetTime(s.Now().Add(15 * time.Minute))
	}
	if page := get(t, site, "/", http.StatusOK); !regexp.MustCompile(`class="held" d="M250 1000V\d+H500V1000ZM750 `).MatchString(page) {
		t.Errorf("the graph has no gap from 30 to 15 minutes ago: %s", page)
	}
}

// A record has 10 GPU-hours of the queue ml on the second day of any period, of which 4 are lost.
type record struct{ measured, busy float64 }

func (r record) Report(_ context.Context, q usage.Query) (*usage.Report, error) {
	group := map[string]string{"queue": "ml", "day": q.From.AddDate(0, 0, 1).Format(time.DateOnly)}
	return &usage.Report{From: q.From, To: q.To, By: q.By, Notes: []string{"the record is young"}, Rows: []usage.Row{
		{Group: group, Resource: "cpu", Hours: 2000}, {Group: group, Resource: "gpu", Hours: 10, LostHours: 4, MeasuredHours: r.measured, BusyHours: r.busy},
	}}, nil
}

func TestUsage(t *testing.T) {
	site := web.Config{Usage: record{}}.Handler(small())
	page := get(t, site, "/usage", http.StatusOK)
	wantText(t, page, "10.0 GPU-hours were held in March 2026.", "2 March: 10.0 GPU-hours, 4.0 lost", "1 Mar 16 Mar 31 Mar", "ml 10.0 4.0", "the record is young")
	wantText(t, get(t, site, linkTo(t, page, "Cores"), http.StatusOK), "2,000.0 core-hours were held")
	w := request(site, linkTo(t, page, "Download CSV, with all resources"))
	testutil.WantEqual(t, w.Header().Get("Content-Disposition"), "attachment; filename=usage-2026-03-01.csv")
	wantText(t, w.Body.String(), "queue,resource,hours,lost_hours,measured_hours,busy_hours ml,cpu,2000,0,0,0")
	wantText(t, get(t, site, "/api/v1/usage?month=2026-01&by=queue", http.StatusOK), `"from": "2026-01-01T00:00:00Z"`)

	wantText(t, get(t, web.Config{Usage: record{8, 2}}.Handler(small()), "/usage", http.StatusOK), "Of the 8.0 that were measured, 2.0 were busy, which is 25%.", "ml 10.0 4.0 8.0 2.0")
	wantText(t, get(t, web.Handler(small()), "/usage", http.StatusOK), "No usage record is kept")
	wantText(t, get(t, web.Handler(small()), "/api/v1/usage", http.StatusNotFound), `{"error":"no usage record is kept"}`)
}
