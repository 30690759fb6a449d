package test

import (
	"math"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// openBusySet opens a set in which ada holds 4 GPUs and bob 2, under quotas of several kinds, and a job waits.
func openBusySet(reg *instrument.Registry) *scheduler.Scheduler[string] {
	jobs := testutil.Must(scheduler.New(reg, states, scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithShape("one", gpus(1))))
	jobs.NodeObserved("n", scheduler.Node{Pool: "h100", Capacity: gpus(8)})
	jobs.SetQueueParent("ml", "root")
	for account, limit := range map[scheduler.Account]int64{
		{Queue: "ml", Pool: "h100"}: 10, {Queue: "ml", User: "ada"}: 8, {Queue: "ml", User: "ada", Pool: "h100"}: 4,
		{Queue: "ml"}: 20, {Queue: "root", Pool: "h100"}: 100, {Project: "vision"}: 50,
	} {
		jobs.SetAccountQuota(account, scheduler.Quota{Guaranteed: gpus(1), Limit: gpus(limit)})
	}
	jobs.JobObserved("a", job{Queue: "ml", Project: "vision", User: "ada", Priority: "high", Pool: "h100", Node: "n", State: "running", Resources: gpus(3), Stall: "image_pull"})
	jobs.JobObserved("b", job{Queue: "ml", User: "ada", State: "running", Resources: gpus(1)})
	jobs.JobObserved("c", job{Queue: "ml", Project: "vision", User: "bob", Pool: "h100", Node: "n", State: "running", Resources: gpus(2)})
	jobs.JobObserved("d", job{Queue: "ml", User: "bob", State: "queued", Reason: "quota", Resources: gpus(8)})
	return jobs
}

// byLabels returns a result by the values of some labels, and adds up what those do not tell apart.
func byLabels(samples []peer.Sample, labels ...string) figures {
	values := figures{}
	for _, s := range samples {
		var key []string
		for _, label := range labels {
			key = append(key, s.Labels[label])
		}
		values[strings.Join(key, "/")] += math.Round(s.Value*1e6) / 1e6
	}
	return values
}

func TestDashboardsShowOneSchedulerAtATime(t *testing.T) {
	t.Parallel()
	var sets []*scheduler.Scheduler[string]
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		sets = append(sets, openBusySet(reg), openBusySet(reg.With(attribute.String("scheduler", "kueue"))),
			openBusySet(reg.With(attribute.String("scheduler", "yarn"), attribute.String("subcluster", "east"))), openBusySet(reg.With(attribute.String("scheduler", "slurm"))))
	})
	for _, jobs := range sets {
		jobs.JobObserved("e", job{Queue: "ml", Project: "speech", User: "eve", State: "queued", Resources: gpus(3_600_000)})
	}
	placed := time.Now()
	flush()
	const ofEve = `cluster_scheduler_account_resource_consumed_total{user="eve"}`
	p.Await(figures{"count(" + ofEve + ")": float64(len(sets))})
	for _, jobs := range sets { // 1 GPU-hour
		jobs.JobObserved("e", job{Queue: "ml", Project: "speech", User: "eve", State: "done", Resources: gpus(3_600_000), Placed: placed, Ended: placed.Add(time.Millisecond)})
	}
	flush()
	p.Await(figures{"count(" + ofEve + " > 0)": float64(len(sets))})

	for _, route := range routes {
		result := func(title string, variables ...string) []peer.Sample {
			return p.Query(panelQuery(t, title, append(variables, "$job", route)...))
		}
		testutil.WantEqual(t, byLabels(result(byUser, "$user", "eve"), "project", "user"), figures{"/eve": 1})
		testutil.WantEqual(t, byLabels(result("Share of a queue's finished hours, by outcome"), "state"), figures{"done": 1})
		testutil.WantEqual(t, byLabels(result("Held, by user"), "project", "user"), figures{"/ada": 4, "/bob": 2})
		testutil.WantEqual(t, byLabels(result("Held, by user", "$project", "vision"), "user"), figures{"ada": 3, "bob": 2})
		testutil.WantEqual(t, byLabels(result("Held, by project"), "project", "user"), figures{"vision/": 5, "/": 1})
		testutil.WantEqual(t, byLabels(result("Hours of GPUs and other resources, by project", "$user", "eve"), "project"), figures{"speech": 1})
		testutil.WantEqual(t, byLabels(result("Share of an account's limit in use"), "queue", "user", "pool"),
			figures{"ml//h100": 0.5, "ml/ada/": 0.5, "ml/ada/h100": 0.75, "ml//": 0.3, "root//h100": 0.05, "//": 0.1})
	}

	for _, file := range dashboardFiles() {
		for want, variables := range map[string][]string{"": nil, "kueue": {"$scheduler", "kueue"}, "yarn": {"$scheduler", "yarn"}, "slurm": {"$scheduler", "slurm"}} {
			shown := map[string]bool{}
			panels, _ := queriesOf(t, file, variables...)
			for _, q := range panels {
				if strings.Contains(q.text, "cluster_scheduler") {
					for _, s := range p.Query(q.text) {
						shown[s.Labels["scheduler"]] = true
					}
				}
			}
			testutil.WantEqual(t, shown, map[string]bool{want: true})
		}
	}
}
