package test

import (
	"fmt"
	"math"
	"slices"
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
		{Queue: "ml"}: 20, {Queue: "root", Pool: "h100"}: 100,
	} {
		jobs.SetAccountQuota(account, scheduler.Quota{Guaranteed: gpus(1), Limit: gpus(limit)})
	}
	jobs.JobObserved("a", job{Queue: "ml", User: "ada", Priority: "high", Pool: "h100", Node: "n", State: "running", Resources: gpus(3), Stall: "image_pull"})
	jobs.JobObserved("b", job{Queue: "ml", User: "ada", State: "running", Resources: gpus(1)})
	jobs.JobObserved("c", job{Queue: "ml", User: "bob", Pool: "h100", Node: "n", State: "running", Resources: gpus(2)})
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

func TestSchedulersDashboardKeepsPodsKueueAndYARNApart(t *testing.T) {
	var sets []*scheduler.Scheduler[string]
	p, flush := onEveryRoute(t, func(reg *instrument.Registry) {
		sets = append(sets, openBusySet(reg), openBusySet(reg.With(attribute.String("scheduler", "kueue"))),
			openBusySet(reg.With(attribute.String("scheduler", "yarn"), attribute.String("subcluster", "east"))))
	})
	p.Await(figures{"count(cluster_scheduler_shape_fits)": float64(len(sets))})

	// Hours count from the first whole minute at which a process is known.
	placed := time.Now()
	<-time.After(time.Until(placed.Add(2 * time.Second).Truncate(time.Minute).Add(time.Minute)))
	for _, jobs := range sets { // an account that has ended before its first sample, with 1 GPU-hour
		jobs.JobObserved("e", job{Queue: "ml", User: "eve", State: "done", Resources: gpus(3600), Placed: placed, Ended: placed.Add(time.Second)})
	}
	flush()
	p.Await(figures{`count(cluster_scheduler_account_resource_consumed_total{user="eve"})`: float64(len(sets))})
	now := time.Now()

	for _, route := range routes {
		result := func(title string, variables ...string) []peer.Sample {
			return p.Query(at(now.Add(time.Minute), panelQuery(t, title, append(variables, "$job", route)...)))
		}
		testutil.WantEqual(t, byLabels(result(byUser, "$user", "eve"), "scheduler"), figures{"": 1, "kueue": 1, "yarn": 1})
		testutil.WantEqual(t, byLabels(result("Share of a queue's finished hours, by outcome"), "scheduler", "state"), figures{"/done": 1, "kueue/done": 1, "yarn/done": 1})
		testutil.WantEqual(t, byLabels(result("Held, by user", "$scheduler", "()"), "user"), figures{"ada": 4, "bob": 2})
		for choice, withoutPool := range (figures{"kueue": 0.3, "yarn": 0.05}) {
			testutil.WantEqual(t, byLabels(result("Share of an account's limit in use", "$scheduler", choice), "queue", "user", "pool"),
				figures{"ml//h100": 0.5, "ml/ada/": 0.5, "ml/ada/h100": 0.75, "ml//": withoutPool})
		}
	}

	// Each panel shows for all schedulers just what it shows for them one by one.
	lines := func(choices ...string) (all []string) {
		for _, choice := range choices {
			panels, _ := queriesOf(t, schedulerFile, "$scheduler", choice)
			for _, q := range panels {
				for _, s := range p.Query(at(now.Add(-time.Second), q.text)) {
					all = append(all, fmt.Sprintf("%s: %v %.6g", q.title, s.Labels, s.Value))
				}
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	together := lines(".*")
	testutil.WantEqual(t, len(together) > 0, true)
	testutil.WantEqual(t, together, lines("()", "kueue", "yarn"))
}
