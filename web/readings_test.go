package web_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/web"
	"github.com/clustermeter/clustermeter/why"
)

// A counted is a set that counts its readings, and gives each a duration.
type counted struct {
	web.Set
	takes    time.Duration
	readings atomic.Int64
}

func read[T any](c *counted, value T) T {
	c.readings.Add(1)
	time.Sleep(c.takes)
	return value
}

func (c *counted) Snapshot() scheduler.Snapshot               { return read(c, c.Set.Snapshot()) }
func (c *counted) Jobs(q scheduler.Query) []scheduler.JobInfo { return read(c, c.Set.Jobs(q)) }
func (c *counted) Page(q scheduler.Query) ([]scheduler.JobInfo, scheduler.Total) {
	jobs, total := c.Set.Page(q)
	return read(c, jobs), total
}
func (c *counted) Nodes(q scheduler.NodeQuery) []scheduler.NodeInfo {
	return read(c, c.Set.Nodes(q))
}
func (c *counted) Totals(q scheduler.Query, per scheduler.Grouping) []scheduler.Total {
	return read(c, c.Set.Totals(q, per))
}

func TestManyViewersShareTheReadingsOfOne(t *testing.T) {
	readings := func(viewers int) (n int64) {
		synctest.Test(t, func(t *testing.T) {
			c := &counted{Set: small(), takes: 10 * time.Millisecond}
			site := web.Handler(c)
			var all sync.WaitGroup
			for range viewers {
				all.Go(func() {
					for _, path := range []string{"/", "/jobs", "/nodes", "/api/v1/report"} {
						get(t, site, path, http.StatusOK)
					}
				})
			}
			all.Wait()
			n = c.readings.Load()
		})
		return n
	}
	testutil.WantEqual(t, readings(30), readings(1))
}

func TestOnlyACostlyReadingIsReusedAndNotForLong(t *testing.T) {
	for takes, want := range map[time.Duration][2]string{0: {"7 jobs", "7 jobs"}, time.Second: {"6 jobs", "7 jobs"}} {
		synctest.Test(t, func(t *testing.T) {
			s := small()
			site := web.Handler(&counted{Set: s, takes: takes})
			get(t, site, "/jobs", http.StatusOK)
			s.JobObserved("new", job{})
			wantText(t, get(t, site, "/jobs", http.StatusOK), want[0])
			time.Sleep(5 * time.Second)
			wantText(t, get(t, site, "/jobs", http.StatusOK), want[1])
		})
	}
}

// large has 150,000 jobs in 500 queues on 5,000 nodes. A third of the jobs wait. 30,000 hold a GPU
// and are measured, of which 1,000 are stalled and 2,000 idle.
func large() web.Set {
	s := newSet(instrument.WithSeriesLimit(10_000))
	size := func(cores, gpus int64) instrument.Resources {
		return instrument.Resources{MilliCPU: 1000 * cores, Memory: cores << 32, Custom: map[string]int64{"nvidia.com/gpu": gpus}}
	}
	node := func(i int) string { return fmt.Sprintf("ip-10-20-%d-%d.eu-west-1.compute.internal", i%5000/250, i%250) }
	for i := range 5000 {
		s.NodeObserved(node(i), scheduler.Node{Pool: fmt.Sprint("pool-", i%10), Capacity: size(96, 8), Unschedulable: i%100 == 0, Reason: "cordoned"})
	}
	for i := range 500 {
		s.SetQueueQuota(fmt.Sprint("team-", i), scheduler.Quota{Guaranteed: size(500, 60), Limit: size(1000, 100)})
		s.SetQueueParent(fmt.Sprint("team-", i), "root")
	}
	for i := range 150_000 {
		j := job{
			Name: fmt.Sprintf("team-%d/training-run-%d-x7k2p", i%500, i), Queue: fmt.Sprint("team-", i%500), User: fmt.Sprint("user-", i%2000), Pool: fmt.Sprint("pool-", i%10),
			Submitted: start.Add(-time.Duration(i) * time.Second), State: "running", Node: node(i), Resources: size(4, 0),
		}
		switch {
		case i >= 100_000:
			j.State, j.Node, j.Resources, j.Reason, j.Message = "queued", "", size(8, 4), fmt.Sprint("reason_", i%7), "0/5000 nodes are available: 5000 Insufficient nvidia.com/gpu."
		case i < 1000:
			j.Stall = "image_pull"
			fallthrough
		case i < 30_000:
			j.Resources = size(4, 1)
		}
		if j.State == "running" {
			j.Placed = j.Submitted
		}
		if s.JobObserved(id(i), j); i < 28_000 {
			s.JobMeasured(id(i), "nvidia.com/gpu", scheduler.Use{Mean: 0.7, Peak: 1})
		} else if i < 30_000 {
			s.JobMeasured(id(i), "nvidia.com/gpu", scheduler.Use{IdleSince: j.Placed})
		}
	}
	return web.Described{Set: s, Why: why.Source{OneNode: true}}
}

func id(i int) string { return fmt.Sprintf("%08x-6f1c-4d0e-9b7a-%012d", uint32(i)*2654435761, i) }

// BenchmarkPages times each page on a new Site, which can reuse no reading. It fails for a page of over 300 kB.
func BenchmarkPages(b *testing.B) {
	s := large()
	for _, page := range [][2]string{
		{"overview", "/"}, {"queue", "/queue?name=team-7"}, {"root queue", "/queue?name=root"}, {"jobs", "/jobs"}, {"last page of jobs", "/jobs?page=3000"},
		{"search", "/jobs?q=RUN-1234"}, {"job", "/job?name=" + id(120_000)}, {"nodes", "/nodes"}, {"fit", "/nodes?need.nvidia.com/gpu=2"},
		{"api report", "/api/v1/report"}, {"api jobs", "/api/v1/jobs"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				w := request(web.Handler(s), page[1])
				if b.ReportMetric(float64(w.Body.Len())/1000, "kB"); w.Code != http.StatusOK || w.Body.Len() > 300_000 && page[0] != "api report" {
					b.Fatalf("the status is %d, with %d bytes", w.Code, w.Body.Len())
				}
			}
		})
	}
}

// BenchmarkViewers counts the readings of the set for 1 and for 100 viewers who ask for the overview at once.
func BenchmarkViewers(b *testing.B) {
	s := large()
	for _, viewers := range []int{1, 100} {
		b.Run(fmt.Sprint(viewers), func(b *testing.B) {
			c := &counted{Set: s}
			for b.Loop() {
				site := web.Handler(c)
				var all sync.WaitGroup
				for range viewers {
					all.Go(func() { request(site, "/") })
				}
				all.Wait()
			}
			b.ReportMetric(float64(c.readings.Load())/float64(b.N), "readings/op")
		})
	}
}
