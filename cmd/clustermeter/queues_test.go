package main

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

func busyCluster() *yarntest.ResourceManager {
	resource, start := yarntest.Resource, time.Now().Add(-95*time.Second)
	return &yarntest.ResourceManager{
		Scheduler: yarntest.CapacityScheduler,
		Nodes: []string{
			yarntest.Node("a", "RUNNING", "a100", 8, resource(6, 6)), yarntest.Node("b", "RUNNING", "", 0, resource(8, 0)), yarntest.Node("c", "RUNNING", "", 0, resource(2, 0)),
		},
		Apps: []yarntest.App{
			{ID: "application_1_0001", User: "u-17", Queue: "train", Partition: "a100", Submitted: start, Launched: start, Used: resource(6, 6), Pending: resource(4, 4)},
			{ID: "application_1_0002", User: "u-4", Queue: "etl", Submitted: start, Launched: start, Used: resource(10, 0)},
			{ID: "application_1_0003", User: "u-4", Queue: "etl", Submitted: start, Pending: resource(2, 0), Diagnostics: "Queue's AM resource limit exceeded."},
		},
	}
}

func TestQueuesAreThoseOfTheManual(t *testing.T) {
	url := yarntest.Serve(t, busyCluster().ServeHTTP)
	r := execute(t.Context(), "", "yarn", "-queues", "east="+url)
	r.want(t, command.ExitOK, `^ +east\nApps submitted`, `^$`)
	_, tables, _ := strings.Cut(r.stdout, "The queues of east:\n\n")
	testutil.WantShown(t, "docs/yarn.md", tables)
	execute(t.Context(), "", "yarn", "-queues", "-json", url).want(t, command.ExitOK, `(?s)"scheduler": \{.*"name": "root.ml.train".*"largestFree".*"id": "application_1_0003"`, `^$`)
}

func TestQueuesAreAskedForOnlyOnRequest(t *testing.T) {
	rm := busyCluster()
	url := yarntest.Serve(t, rm.ServeHTTP)
	if r := execute(t.Context(), "", "yarn", "-json", url); strings.Contains(r.stdout, `"scheduler":`) {
		t.Errorf("the command wrote:\n%s", r.stdout)
	}
	testutil.WantEqual(t, len(rm.Asked()), 2)
	execute(t.Context(), yarntest.Body(1), "yarn", "-queues", "-", url).want(t, command.ExitOK, "NEEDS ATTENTION", "stdin is a saved response .*needs a URL")
}

func TestQueuesComeThroughAStandbyAndAGatewayWithTheirCredentials(t *testing.T) {
	rm := busyCluster()
	active := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.FormValue("user.name") != "ops" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		rm.ServeHTTP(w, r)
	})
	withPassword := func(url string) string { return strings.Replace(url, "//", "//u:hunter2@", 1) }
	standby := yarntest.Serve(t, yarntest.Standbys(active)[0])
	for _, source := range []string{withPassword(standby) + "," + withPassword(active), withPassword(active) + "/gateway/default/resourcemanager"} {
		execute(t.Context(), "", "yarn", "-queues", "-user", "ops", source).want(t, command.ExitOK, "application_1_0003", `^$`)
	}
}

func TestTheRestIsShownIfAPartFails(t *testing.T) {
	rm := busyCluster()
	rm.Failing = "nodes"
	execute(t.Context(), "", "yarn", "-queues", "east="+yarntest.Serve(t, rm.ServeHTTP)).
		want(t, command.ExitFailed, `(?s)Apps submitted.*application_1_0001[^\n]*\n\nQUEUE`, `^clustermeter: east: .*/ws/v1/cluster/nodes: HTTP 500[^\n]*\n$`)
}

// watchQueues runs -queues -watch until it is done, and returns the last export.
func watchQueues(t *testing.T, done func(testutil.Export) bool, sources ...string) (testutil.Export, result) {
	receiver := otlptest.Start(t)
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	testutil.Errors(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		defer stop()
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil && !done(receiver.Latest()); {
			<-ticks
		}
	}()
	r := execute(ctx, "", append([]string{"yarn", "-queues", "-watch", "100ms"}, sources...)...)
	return receiver.Latest(), r
}

func TestWatchExportsTheQueues(t *testing.T) {
	const waiting = "cluster.scheduler.job.waiting scheduler=yarn subcluster=east queue=root.etl reason=am_limit"
	export, r := watchQueues(t, func(e testutil.Export) bool { return len(e.Find(waiting)) > 0 }, "east="+yarntest.Serve(t, busyCluster().ServeHTTP))
	r.want(t, command.ExitOK, `^$`, `^$`)
	export.WantAll(map[string]float64{waiting: 1, "cluster.router.up": 1})
}

func TestWhatIsNotKnownIsSaid(t *testing.T) {
	rm := busyCluster()
	rm.Apps[2].Hidden = true
	var polls atomic.Int64
	url := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/nodes") {
			polls.Add(1)
		}
		rm.ServeHTTP(w, r)
	})
	const note = `^clustermeter: east: the server's ACLs hide [^\n]*yarn.admin.acl\n$`
	execute(t.Context(), "", "yarn", "-queues", "east="+url).want(t, command.ExitOK, `(?s)root.etl +waits +am_limit .*root.etl [^\n]* unknown +am_limit\n`, note)
	execute(t.Context(), "", "yarn", "-queues", "-json", "east="+url).want(t, command.ExitOK, `(?s)"oldestWaitSeconds": null.*"reason": "am_limit",\s+"message": [^\n]*\s+"resources".*"notes": \[`, note)

	_, r := watchQueues(t, func(testutil.Export) bool { return polls.Load() > 4 }, "east="+url)
	r.want(t, command.ExitOK, `^$`, note)
}

func TestAPairAsTwoArgumentsCountsOnce(t *testing.T) {
	active := yarntest.Serve(t, busyCluster().ServeHTTP)
	pair := []string{"a=" + active, "b=" + yarntest.Serve(t, yarntest.Standbys(active)[0])}
	const refusal = `^clustermeter: [ab](:| is down:) it leads to the ResourceManager of "[ab]", so it would count twice; give an HA pair as one argument, URL1,URL2\n$`
	execute(t.Context(), "", append([]string{"yarn"}, pair...)...).want(t, command.ExitFailed, `Apps submitted +3 +\S+ +3\n`, refusal)

	export, r := watchQueues(t, func(e testutil.Export) bool {
		return len(e.Find("cluster.router.up")) == 2 && len(e.Find("cluster.scheduler.job.waiting")) > 0
	}, pair...)
	r.want(t, command.ExitOK, `^$`, refusal)
	export.WantAll(map[string]float64{"cluster.router.up": 1, "cluster.router.application.submitted": 3, "cluster.scheduler.cpu.allocated": 16})
}

func TestAFailingPartIsSeenAndHasNoFigures(t *testing.T) {
	for part, absent := range map[string]string{"apps": "cpu.allocated", "scheduler": "cpu.guaranteed", "nodes": "cpu.free"} {
		rm := busyCluster()
		rm.Failing = part
		export, r := watchQueues(t, func(e testutil.Export) bool { return len(e.Find("cluster.source.up")) > 0 }, "east="+yarntest.Serve(t, rm.ServeHTTP))
		r.want(t, command.ExitOK, `^$`, `east: the reading of the queues is down: .*/`+part+`.*HTTP 500`)
		export.WantAll(map[string]float64{"cluster.source.up source=yarn subcluster=east part=" + part: 0, "cluster.source.up": 2, "cluster.router.up": 1})
		export.WantAbsent("cluster.scheduler." + absent)
	}
}

func TestTheSharedFlagsImplyQueues(t *testing.T) {
	url := yarntest.Serve(t, busyCluster().ServeHTTP)
	execute(t.Context(), "", "yarn", url, "-fit", "cpu=1,memory=1Gi").want(t, command.ExitOK, `cpu=1,memory=1Gi +\(default\) +6\ncpu=1,memory=1Gi +a100 +2\n`, `^$`)
	execute(t.Context(), "", "yarn", url, "-queue", "root.ml", "-jobs", "-nodes").
		want(t, command.ExitOK, `(?s)\nroot.ml +yarn.io/gpu[^\n]*\n  root.ml.train [^\n]*\n\n.*APPLICATION[^\n]*\napplication_1_0001 .*\na +a100 +yarn.io/gpu +8 +2`, `^$`)
	execute(t.Context(), "", "yarn", url, "-fit", "vcores=1").want(t, command.ExitUsage, `^$`, `cpu and memory in place of vcores`)
}
