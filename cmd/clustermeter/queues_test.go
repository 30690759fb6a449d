package main

import (
	"context"
	"net/http"
	"strings"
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
	testutil.WantShown(t, "docs/command.md", tables)
	execute(t.Context(), "", "yarn", "-queues", "-json", url).want(t, command.ExitOK, `(?s)"scheduler": \{.*"path": "root.ml.train".*"id": "application_1_0003".*"largestFree"`, `^$`)
}

func TestQueuesAreAskedForOnlyOnRequest(t *testing.T) {
	rm := busyCluster()
	url := yarntest.Serve(t, rm.ServeHTTP)
	if r := execute(t.Context(), "", "yarn", "-json", url); strings.Contains(r.stdout, `"scheduler":`) {
		t.Errorf("the command wrote:\n%s", r.stdout)
	}
	testutil.WantEqual(t, len(rm.Asked()), 2)
	execute(t.Context(), yarntest.Body(1), "yarn", "-queues", "-", url).want(t, command.ExitOK, "WAITING APPLICATION", "stdin is a saved response .*needs a URL")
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
		want(t, command.ExitFailed, `(?s)Apps submitted.*application_1_0003[^\n]*\n$`, `^clustermeter: east: .*/ws/v1/cluster/nodes: HTTP 500[^\n]*\n$`)
}

func TestWatchExportsTheQueues(t *testing.T) {
	receiver := otlptest.Start(t)
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	testutil.Errors(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	const waiting = "cluster.scheduler.job.waiting scheduler=yarn subcluster=east queue=root.etl reason=am_limit"
	go func() {
		defer stop()
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil && len(receiver.Latest().Find(waiting)) == 0; {
			<-ticks
		}
	}()
	execute(ctx, "", "yarn", "-queues", "-watch", "100ms", "east="+yarntest.Serve(t, busyCluster().ServeHTTP)).want(t, command.ExitOK, `^$`, `^$`)
	receiver.Latest().WantAll(map[string]float64{waiting: 1, "cluster.router.up": 1})
}
