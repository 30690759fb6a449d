package router_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/router"
)

func poll(t *testing.T, addresses []string, options ...router.PollerOption) router.Reading {
	t.Helper()
	return testutil.Must(router.NewPoller([]router.SubCluster{{Name: "a", Addresses: addresses}}, options...)).Poll(t.Context())[0]
}

func TestEveryStandbyLeadsToTheActiveWhichCountsOnce(t *testing.T) {
	active := yarntest.Serve(t, yarntest.Active(7))
	for i, handler := range yarntest.Standbys(active) {
		standby := yarntest.Serve(t, handler)
		testutil.WantEqual(t, poll(t, []string{standby, active}), reading("a", 7))
		if alone := poll(t, []string{standby}); i < 2 {
			testutil.WantEqual(t, alone, reading("a", 7))
		} else {
			testutil.WantError(t, alone.Err, "standby")
		}
	}
	testutil.WantEqual(t, poll(t, []string{yarntest.Serve(t, yarntest.Hang), active}, router.WithTimeout(time.Hour)), reading("a", 7))
}

func TestClientAndUser(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("user.name") != "a&b=c" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		yarntest.Active(7)(w, r)
	}))
	defer server.Close()
	client := router.WithClient(server.Client())
	testutil.WantEqual(t, poll(t, []string{server.URL}, client, router.WithUser("a&b=c")), reading("a", 7))
	testutil.WantError(t, poll(t, []string{server.URL}, client).Err, "HTTP 401")
}

func TestErrorsNameTheCauseAndNoPassword(t *testing.T) {
	for want, address := range map[string]string{
		"HTTP 503":                  yarntest.Serve(t, yarntest.Answer(503, yarntest.Body(1))),
		"Forbidden: the server ans": yarntest.Serve(t, yarntest.Answer(403, `{"RemoteException":{"exception":"Denied"}}`)),
		"HTML page":                 yarntest.Serve(t, yarntest.Answer(200, "<html></html>")),
		"cut off":                   yarntest.Serve(t, yarntest.Answer(200, "{", "Content-Length", "50")),
		"redirects":                 yarntest.Serve(t, yarntest.Answer(307, "", "Location", "/ws/v1/cluster/metrics")),
	} {
		err := poll(t, []string{strings.Replace(address, "//", "//user:hunter2@", 1) + "?token=hunter2"}).Err
		testutil.WantError(t, err, want)
		testutil.WantError(t, err, strings.TrimPrefix(address, "http://"))
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
}

func TestNewPollerRefuses(t *testing.T) {
	at := func(name string, addresses ...string) router.SubCluster {
		return router.SubCluster{Name: name, Addresses: addresses}
	}
	for _, c := range []struct {
		want        string
		subClusters []router.SubCluster
	}{
		{"no sub-cluster", nil},
		{"no name", []router.SubCluster{at("", "http://a")}},
		{"either addresses", []router.SubCluster{at("a")}},
		{"used twice", []router.SubCluster{at("a", "http://a"), at("a", "http://b")}},
		{"count twice", []router.SubCluster{at("a", "http://a"), at("b", "http://a/")}},
		{"address 2 is not a URL", []router.SubCluster{at("a", "http://a", "b:8088")}},
		{"percent-encode", []router.SubCluster{at("a", "http://user:hunter2%@a")}},
		{"percent-encode", []router.SubCluster{at("a", "http://user:12/hunter2@a")}},
		{"percent-encode", []router.SubCluster{at("a", "http://user:12?hunter2@a")}},
	} {
		_, err := router.NewPoller(c.subClusters)
		testutil.WantError(t, err, c.want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
	_, err := router.NewPoller([]router.SubCluster{at("a", "http://a")}, router.WithTimeout(0))
	testutil.WantError(t, err, "timeout")
}

func TestPanicInOpenIsThatReadingsError(t *testing.T) {
	type opener = func(context.Context) (io.ReadCloser, error)
	good := func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(yarntest.Body(7))), nil
	}
	for want, bad := range map[string]opener{
		"panic in Open or its reader: no disk": func(context.Context) (io.ReadCloser, error) { panic("no disk") },
		"nil pointer dereference":              func(context.Context) (io.ReadCloser, error) { return io.NopCloser(nil), nil },
		"the reader is nil":                    func(context.Context) (io.ReadCloser, error) { return nil, nil },
	} {
		got := testutil.Must(router.NewPoller([]router.SubCluster{{Name: "bad", Open: bad}, {Name: "a", Open: good}})).Poll(t.Context())
		testutil.WantError(t, got[0].Err, want)
		testutil.WantEqual(t, got[1], reading("a", 7))
	}
}

// inMemory is a transport on which only the host "live" answers.
type inMemory struct{}

func (inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "live" {
		<-r.Context().Done()
		return nil, context.Cause(r.Context())
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(yarntest.Body(1)))}, nil
}

func TestDeadSubClusterDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testutil.Must(router.NewPoller([]router.SubCluster{
			{Name: "dead", Addresses: []string{"http://dead"}}, {Name: "also dead", Addresses: []string{"http://dead2"}},
			{Name: "live", Addresses: []string{"http://live"}},
		}, router.WithClient(&http.Client{Transport: inMemory{}})))
		start := time.Now()
		testutil.WantError(t, p.Poll(t.Context())[0].Err, "no answer within 10s")
		testutil.WantEqual(t, time.Since(start), 10*time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second+time.Millisecond)
		defer cancel()
		reports := map[string]int{}
		testutil.WantEqual(t, p.Watch(ctx, time.Second, func(r router.Reading) { reports[r.Name]++ }), nil)
		testutil.WantEqual(t, reports, map[string]int{"live": 26, "dead": 2, "also dead": 2})
		testutil.WantError(t, p.Watch(ctx, 0, nil), "positive interval")
	})
}
