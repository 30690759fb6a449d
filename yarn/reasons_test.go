package yarn_test

import (
	"fmt"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestReasons(t *testing.T) {
	const inactive, active = "[a date] Application is added to the scheduler and is not yet activated. ", "Application is Activated, waiting for resources to be assigned for AM. "
	for diagnostics, want := range map[string]string{
		inactive + "Queue's AM resource limit exceeded.  Details : …":                                      "am_limit",
		inactive + " (Resource request: <memory:1024, vCores:1> exceeds maximum AM resource allowed).":     "am_limit",
		inactive + "User's AM resource limit exceeded.":                                                    "user_am_limit",
		inactive + `The queue "root.etl" has reached the maximum limit of runnable applications.`:          "max_running_apps",
		inactive + "Skipping AM assignment as cluster resource is empty.":                                  "no_nodes",
		active + "User capacity has reached its maximum limit, user limit is <memory:1024, vCores:1>":      "user_limit",
		inactive + " (Resource request: <…> exceeds current queue or its parents maximum resource allowed": "queue_limit",
		active:          "insufficient_resources",
		"something new": "unspecified",
	} {
		run(t, func(_ *testing.T, r *rig) {
			r.Apps = []app{
				{ID: "a", Queue: "train", Diagnostics: diagnostics, Pending: resource(20, 0)},
				{ID: "b", Queue: "etl", Diagnostics: active, Pending: resource(3, 0)}, {ID: "c", Queue: "etl", State: "RUNNING", Used: resource(10, 0)},
			}
			r.submit()
			r.pollAfter(0)
			r.WantAll(figures{"job.waiting": 2, "job.waiting queue=root.ml.train reason=" + want: 1, "job.waiting queue=root.etl reason=queue_limit": 1})
		})
	}
}

func TestARunningApplicationThatAsksForMoreWaits(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Apps = []app{
			{ID: "a", Queue: "train", Partition: "a100", State: "RUNNING", Submitted: ago(9000), Launched: ago(8000), Used: resource(1, 0), Pending: resource(8, 8)},
		}
		r.pollAfter(0)
		for range 18 {
			r.pollAfter(600)
		}
		r.WantAll(figures{"job.oldest_wait queue=root.ml.train": 3 * 3600, "job.waiting reason=insufficient_resources": 1, "job.active state=running": 1})
		testutil.WantEqual(t, r.recorder.Scheduler().Oldest("", 1)[0].Pending.Custom["yarn.io/gpu"], 8)

		for _, progress := range [][2]string{{resource(2, 1), resource(8, 8)}, {resource(2, 1), resource(7, 7)}} {
			r.Apps[0].Used, r.Apps[0].Pending = progress[0], progress[1]
			r.pollAfter(60)
			r.pollAfter(60)
			r.WantAll(figures{"job.oldest_wait queue=root.ml.train": 60})
		}
		r.Apps[0].Pending = resource(0, 0)
		r.pollAfter(60)
		r.WantAll(figures{"job.oldest_wait": 0, "job.waiting": 0})
	})
}

// nested has root.ml, which may take 8 of 16 GiB, and its leaves a and b, which may take 8 each.
func nested(ofA string) string {
	queue := func(name string, limit int, more string) string {
		return fmt.Sprintf(`"queueName":%q,"capacities":{"queueCapacitiesByPartition":[{"effectiveMaxResource":%s}]},%s`, name, resource(limit, 1), more)
	}
	leaves := fmt.Sprintf(`"queues":{"queue":[{%s},{%s}]}`, queue("a", 8, ofA), queue("b", 8, `"numActiveApplications":1`))
	return `{"scheduler":{"schedulerInfo":{` + queue("root", 16, `"queues":{"queue":{`+queue("ml", 8, leaves)+"}}") + "}}}"
}

func TestReasonsThatOnlyTheQueuesShow(t *testing.T) {
	const one, activated = `"numActiveApplications":1`, "Application is Activated, waiting for resources to be assigned for AM."
	asks := app{State: "RUNNING", Used: resource(3, 0), Pending: resource(40, 0)}
	userLimit := func(gib int) string {
		return one + `,"users":{"user":[{"username":"u","userResourceLimit":` + resource(gib, 0) + "}]}"
	}
	for name, c := range map[string]struct {
		app       app
		leaf      string
		inSibling int
		want      string
	}{
		"max-parallel-apps":            {app{}, one + `,"numApplications":2`, 0, "max_running_apps"},
		"not yet in the scheduler":     {app{}, one + `,"numApplications":2,"numPendingApplications":1`, 0, "unspecified"},
		"the parent is full":           {app{Diagnostics: activated, Pending: resource(1, 0)}, one, 8, "queue_limit"},
		"the parent has room":          {app{Diagnostics: activated, Pending: resource(1, 0)}, one, 7, "insufficient_resources"},
		"running, in a full parent":    {asks, one, 5, "queue_limit"},
		"room for one more container":  {asks, one + `,"pendingContainers":10`, 1, "insufficient_resources"},
		"no room for one container":    {asks, one + `,"pendingContainers":10`, 2, "queue_limit"},
		"running, over the user limit": {asks, userLimit(2), 0, "user_limit"},
		"running, at the user limit":   {asks, userLimit(3), 0, "insufficient_resources"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				c.app.ID, c.app.Queue, c.app.User = "a", "a", "u"
				r.Scheduler, r.Apps = nested(c.leaf), []app{c.app, {ID: "b", Queue: "b", State: "RUNNING", Used: resource(c.inSibling, 0)}}
				r.submit()
				r.pollAfter(0)
				var reasons []string
				for _, w := range r.recorder.Scheduler().Oldest("", 2) {
					reasons = append(reasons, w.Reason)
				}
				testutil.WantEqual(r.t, reasons, []string{c.want})
			})
		})
	}
}
