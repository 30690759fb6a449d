//go:build linux

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/web"
	"github.com/clustermeter/clustermeter/why"
)

type (
	set = scheduler.Scheduler[string]
	job = scheduler.Job[string]
)

// A feed is clusters that a test changes while they are served.
type feed struct {
	mu       sync.Mutex
	clusters []report.Cluster
}

func (f *feed) set(clusters ...report.Cluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters = clusters
}

func (f *feed) Clusters() []report.Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.clusters)
}

func (*feed) JSON(reports map[string]*report.Report) any { return reports }

// serve mounts the page under a prefix, and returns its URL.
func serve(t *testing.T, config web.Config, f *feed) (string, *web.Site, *httptest.Server) {
	mux, site := http.NewServeMux(), config.Follow(f)
	mux.Handle("/tools/cluster/", site)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/tools/cluster/", site, server
}

var now = time.Now()

func ago(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }

func newSet(at time.Time) *set {
	states := scheduler.States[string]{Held: []string{"gated"}, Waiting: []string{"pending"}, Active: []string{"running", "admitted"}, Terminal: []string{"deleted"}}
	s := testutil.Must(scheduler.New(instrument.NewRegistry(), states, scheduler.WithAccounts(), scheduler.WithRunOutcomes()))
	s.SetTime(at)
	return s
}

const gpu = "nvidia.com/gpu"

func size(gpus int64) instrument.Resources {
	return instrument.Resources{MilliCPU: max(12_000*gpus, 2000), Memory: max(96*gpus, 8) << 30, Custom: map[string]int64{gpu: gpus}}
}

// hostile is a name that must stay text, and that has no place to break a line.
const hostile = `"><script>alert(1)</script><img/src=//example.com/x>&amp;{{.}}%2F_abcdefghijklmnopqrstuvwxyz0123456789`

var causes = map[string]why.Cause{
	"insufficient_resources": {Because: "no node that it may use has room for it", Shows: why.Room, Help: "Pods on one node have to end or move."},
	"image_pull":             {Because: "an image cannot be pulled", Help: "Check the image's name and tag."},
	"quota_in_use":           {Because: "other workloads hold the quota that it needs", Shows: why.Quota, Help: "Enough of those workloads have to end."},
	"exceeds_quota":          {Because: "it asks for more than its ClusterQueue can give", Shows: why.Quota, Never: true},
	"unplaced":               {Because: "not all of its pods have found a node"},
}

// busyCluster has pods, and workloads in a tree of queues, with each kind of trouble. It
// returns a function that plays its last hours, and calls sample after each minute.
func busyCluster() (report.Cluster, func(sample func())) {
	pods, workloads := newSet(ago(600)), newSet(ago(600))
	for i := range 14 {
		node := scheduler.Node{Pool: "h100", Capacity: size(8), Unschedulable: i == 11, Reason: "cordoned"}
		if i == 12 {
			node.Capacity, node.Unavailable = size(7), testutil.Custom(gpu, 1)
		}
		pods.NodeObserved(fmt.Sprintf("h100-%02d", i), node)
	}
	for i := range 6 {
		pods.NodeObserved(fmt.Sprint("l4-", i), scheduler.Node{Pool: "l4", Capacity: size(4), Taints: []string{"spot:NoSchedule"}[:i/5]})
	}
	pods.NodeObserved("system-0", scheduler.Node{Pool: "general", Capacity: testutil.Cores(512, 1<<21)})
	for queue, quota := range map[string][2]int64{"nlp": {48, 64}, "vision": {32, 48}, "speech": {16, 0}} {
		q := scheduler.Quota{Guaranteed: testutil.Custom(gpu, quota[0])}
		if quota[1] > 0 {
			q.Limit = testutil.Custom(gpu, quota[1])
		}
		workloads.SetQueueQuota(queue, q)
		workloads.SetAccountQuota(scheduler.Account{Queue: queue, Pool: "h100"}, q)
		workloads.SetQueueParent(queue, "cohort/research")
	}
	workloads.SetQueueQuota("cohort/research", scheduler.Quota{Guaranteed: testutil.Custom(gpu, 96)})

	play := func(sample func()) {
		for minute := range 600 {
			pods.SetTime(ago(599 - minute))
			workloads.SetTime(ago(599 - minute))
			for i, gpus := range []int64{8, 8, 8, 8, 8, 8, 6, 8, 6, 4, 5, 2, 4, 6} {
				if queue := []string{"nlp", "vision", "nlp", "vision", "speech"}[i%5]; minute == 25*i {
					j := job{Name: fmt.Sprint(queue, "/train-", i), Queue: queue, User: fmt.Sprint("u-", i%4), Pool: "h100", State: "admitted", Resources: size(gpus), Submitted: ago(600 - minute + 3*i)}
					workloads.JobObserved(fmt.Sprint("w-", i), j)
					j.Name, j.State, j.Node, j.Stall = j.Name+"-x7k2p", "running", fmt.Sprintf("h100-%02d", i), map[int]string{6: "image_pull"}[i]
					pods.JobObserved(fmt.Sprint("p-", i), j)
				}
			}
			if minute == 400 {
				addTrouble(pods, workloads)
			}
			for i, busy := range []float64{0.95, 0.9, 0.85, 0.4, 0.9, 0.97, -1, 0.7, 0.8, 0, -1, 0, 0.6, 0.12} {
				if busy >= 0 && minute > 25*i {
					pods.JobMeasured(fmt.Sprint("p-", i), gpu, scheduler.Use{Mean: busy, Peak: busy})
					workloads.JobMeasured(fmt.Sprint("w-", i), gpu, scheduler.Use{Mean: busy, Peak: busy})
				}
			}
			sample()
		}
	}
	details := map[string]why.Details{"w-sft": {Parts: []string{"p-sft"}}, "p-sft": {Whole: "w-sft"}}
	detailsOf := func(id string) why.Details { return details[id] }
	return report.Cluster{Sets: []report.Set{
		{Scheduler: pods, Words: report.Words{Job: "pod", Namespaced: true}, Why: why.Source{Causes: causes, OneNode: true, Details: detailsOf}},
		{
			Scheduler: workloads, Key: "kueue", Words: report.Words{Job: "workload", Queue: "ClusterQueue", Pool: "flavor", Namespaced: true},
			Why: why.Source{Causes: causes, States: map[string]string{"admitted": "was admitted{to}{ago}"}, Details: detailsOf},
			Flavors: func() []report.Flavor {
				return []report.Flavor{{Name: "h100", Resource: gpu, Quota: 112, Reserved: 97, Unplaced: 8, HasNodes: true, Usable: 103, Outside: 2}}
			},
		},
	}}, play
}

func addTrouble(pods, workloads *set) {
	for i := range 70 {
		j := job{Name: fmt.Sprint("serving/chat-", i), Queue: "serving", User: "chat", State: "running", Pool: "general", Node: "system-0", Resources: size(0)}
		if i < 9 {
			j.Pool, j.Node, j.Resources = "l4", fmt.Sprint("l4-", i/3), size(1)
		}
		pods.JobObserved(fmt.Sprint("chat-", i), j)
	}
	pods.JobObserved("hostile", job{Name: hostile, Queue: hostile, User: hostile, Message: hostile, State: "running", Pool: "l4", Node: "l4-4", Resources: size(1)})
	sft := job{Name: "nlp/job-sft-4f2a1", Queue: "nlp", User: "u-1", Project: "assistant", Pool: "h100", State: "admitted", Stall: "unplaced", Resources: size(8)}
	workloads.JobObserved("w-sft", sft)
	sft.Name, sft.State, sft.Reason, sft.Message = "nlp/sft-x7k2p", "pending", "insufficient_resources", "0/21 nodes are available: 13 Insufficient nvidia.com/gpu, 1 node(s) were unschedulable."
	pods.JobObserved("p-sft", sft)
	for i := range 3 {
		workloads.JobObserved(fmt.Sprint("sweep-", i), job{Name: fmt.Sprint("speech/sweep-", i), Queue: "speech", User: "u-2", Pool: "h100", Reason: "quota_in_use", Resources: size(8), Submitted: ago(210 + 30*i)})
	}
	workloads.JobObserved("huge", job{Name: "vision/huge", Queue: "vision", User: "u-3", Reason: "exceeds_quota", Resources: size(64)})
	workloads.JobObserved("paused", job{Name: "vision/paused", Queue: "vision", User: "u-3", State: "gated", Reason: "deactivated", Resources: size(4)})
}

// plainCluster has no GPUs, and no trouble.
func plainCluster(name string) report.Cluster {
	s := newSet(now)
	for i := range 4 {
		s.NodeObserved(fmt.Sprint("worker-", i, ".example.com:8041"), scheduler.Node{Capacity: testutil.Cores(32, 128<<10), Allocated: testutil.Cores(int64(8*i), int64(40<<10*i))})
	}
	for i, queue := range []string{"root.etl", "root.adhoc"} {
		s.SetQueueParent(queue, "root")
		s.SetQueueQuota(queue, scheduler.Quota{Guaranteed: testutil.Cores(64, 256<<10), Limit: testutil.Cores(96, 384<<10)})
		s.JobObserved(fmt.Sprint("application_1767225600000_004", i), job{Name: "nightly report", Queue: queue, User: "u-1", State: "running", Placed: ago(40), Resources: testutil.Cores(24, 120<<10)})
	}
	return report.Cluster{Name: name, Sets: []report.Set{{Scheduler: s, Words: report.Words{Job: "application", Pool: "partition", NoPool: "(default)", ByID: true}}}}
}
