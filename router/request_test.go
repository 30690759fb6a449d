package router_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/router"
)

const metricsPath = "/ws/v1/cluster/metrics"

// serveAt serves metrics at one path only.
func serveAt(t *testing.T, path string) string {
	mux := http.NewServeMux()
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, yarntest.Body(7)) })
	return yarntest.Serve(t, mux.ServeHTTP)
}

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	pages := []string{
		"", "/", " ", "/cluster", "/cluster/apps", "/cluster/apps/RUNNING", "/cluster/app/application_1_0001", "/cluster/nodes/lost", "/cluster/cluster",
		"/cluster/scheduler?openQueues=Queue: root#Queue: a", "/ui2", "/ui2/#/cluster-overview", "/ui2/index.html#/yarn-apps/apps?user=a@b",
		"/ws/v1", "/ws/v1/cluster/", "/ws/v1/cluster/info", "/ws/v1/cluster/apps?states=RUNNING", metricsPath,
		"/jmx", "/jmx?qry=Hadoop:*", "/conf", "/logs/yarn.log", "/proxy/application_1_0001/jobs/",
	}
	for _, prefix := range []string{"", "/gateway/yarn", "/gateway/cluster/yarn", "/resourcemanager"} {
		server := serveAt(t, prefix+metricsPath)
		for _, page := range pages {
			if got := poll(t, []string{server + prefix + page}); got.Cluster.AppsSubmitted != known(7) {
				t.Errorf("%s: %v", prefix+page, got.Err)
			}
		}
	}
	testutil.WantEqual(t, poll(t, []string{serveAt(t, "/logs/east"+metricsPath) + "/logs/east"}), reading("a", 7))

	knox := serveAt(t, "/gateway/default/resourcemanager/v1/cluster/metrics") + "/gateway/default"
	for _, page := range []string{
		"", "/resourcemanager", "/resourcemanager/v1/cluster", "/resourcemanager/v1/cluster/info", "/resourcemanager/v1/cluster/metrics",
		"/yarn/cluster/apps", "/yarnuiv2/#/cluster-overview",
	} {
		testutil.WantEqual(t, poll(t, []string{knox + page}), reading("a", 7))
	}
}

func TestRedirectKeepsTheUserName(t *testing.T) {
	active := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("user.name") != "ops" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, yarntest.Body(7))
	})
	standbys := yarntest.Standbys(active)
	for _, handler := range standbys[:2] {
		standby := yarntest.Serve(t, handler)
		testutil.WantEqual(t, poll(t, []string{standby}, router.WithUser("ops")), reading("a", 7))
		testutil.WantEqual(t, poll(t, []string{standby + "/cluster?user.name=ops"}), reading("a", 7))
	}
}

func TestPasswordGoesOnlyToServersThatAreNamed(t *testing.T) {
	passwords := make(chan string, 100)
	active := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		passwords <- password + r.Referer()
		if password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="yarn"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, yarntest.Body(7))
	})
	with := func(password, address string) string { return strings.Replace(address, "//", "//u:"+password+"@", 1) }
	standbys := yarntest.Standbys(active)
	standby := []string{yarntest.Serve(t, standbys[0]), yarntest.Serve(t, standbys[1])}
	for _, s := range standby {
		err := poll(t, []string{with("right", s) + "?token=secret"}).Err
		testutil.WantError(t, err, "it leads to "+strings.TrimPrefix(active, "http://"))
		testutil.WantError(t, err, "name both")
		testutil.WantEqual(t, <-passwords, "")
	}
	for _, s := range standby {
		testutil.WantEqual(t, poll(t, []string{with("right", s), active}), reading("a", 7))
	}
	testutil.WantError(t, poll(t, []string{with("wrong", active)}).Err, "the password is wrong")
	testutil.WantError(t, poll(t, []string{active}).Err, "it wants a password")
}

func TestErrorNamesTheHostOnceAndThePath(t *testing.T) {
	for _, c := range []struct {
		address, want string
		is            error
	}{
		{"http://" + testutil.FreeAddress(), "connection refused", syscall.ECONNREFUSED},
		{yarntest.Serve(t, http.NotFound), "HTTP 404 Not Found: give the address", nil},
		{yarntest.Serve(t, yarntest.Answer(401, "", "WWW-Authenticate", "Negotiate")), "it wants Kerberos", router.ErrKerberos},
	} {
		host, err := strings.TrimPrefix(c.address, "http://"), poll(t, []string{c.address + "/cluster/apps"}).Err
		testutil.WantError(t, err, host+metricsPath+": ")
		testutil.WantError(t, err, c.want)
		if strings.Count(fmt.Sprint(err), host) != 1 || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("%v repeats the host, or is not %v", err, c.is)
		}
	}
}

func TestServerIsIdentified(t *testing.T) {
	since := time.UnixMilli(1700000000000)
	for info, want := range map[string]router.Server{
		`"haState":"ACTIVE","rmStateStoreName":"recovery.ZKRMStateStore"`:   {ActiveSince: since},
		`"haState":"ACTIVE","rmStateStoreName":"recovery.NullRMStateStore"`: {ActiveSince: since, RecoveryOff: true},
		`"haState":"ACTIVE","subClusterId":"east"`:                          {ActiveSince: since},
		`"haState":"INITIALIZING"`:                                          {},
		`"haState":"STANDBY"`:                                               {},
		`cut off`:                                                           {},
	} {
		active := yarntest.Serve(t, yarntest.WithInfo(200, `{"clusterInfo":{"startedOn":1700000000000,`+info+`}}`, yarntest.Active(7)))
		got := poll(t, []string{yarntest.Serve(t, yarntest.Standbys(active)[0])})
		testutil.WantEqual(t, got, router.Reading{Name: "a", Cluster: decode(yarntest.Body(7)), Server: want})
	}
}

func TestRouterTellsItsLatestRestart(t *testing.T) {
	const older, newer = `{"startedOn":"1600000000000","haState":"ACTIVE"}`, `{"startedOn":"1700000000000","haState":"ACTIVE"}`
	since := time.UnixMilli(1700000000000)
	for list, want := range map[string]time.Time{
		newer: since, "[" + newer + "," + older + "]": since, "[" + older + "," + newer + "]": since,
		"[" + newer + `,{"startedOn":"1","haState":"INITIALIZING"}]`: {},
	} {
		for _, form := range []string{"%s", `{"federationClusterInfo":%s}`} {
			info := fmt.Sprintf(form, `{"id":"0","startedOn":"0","subCluster":`+list+"}")
			got := poll(t, []string{yarntest.Serve(t, yarntest.WithInfo(200, info, yarntest.Active(7)))})
			testutil.WantEqual(t, got.Server, router.Server{ActiveSince: want, IsRouter: true})
		}
	}
}

func TestWhatARouterNeverSumsIsUnknown(t *testing.T) {
	const summed = `{"appsSubmitted":7,"containersPending":3,"lostNodes":0`
	body := summed + `,"pendingMB":0,"pendingVirtualCores":0,"utilizedMBPercent":0,"utilizedVirtualCoresPercent":0,
		"rmSchedulerBusyPercent":0,"rmEventQueueSize":0,"schedulerEventQueueSize":0}`
	for _, handler := range yarntest.Routers(yarntest.Answer(200, body)) {
		testutil.WantEqual(t, poll(t, []string{yarntest.Serve(t, handler)}),
			router.Reading{Name: "a", Cluster: decode(summed + "}"), Server: router.Server{IsRouter: true}})
	}
}
