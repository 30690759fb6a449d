package router_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/router"
)

func startedAt(milliseconds int64, metrics http.HandlerFunc) http.HandlerFunc {
	return yarntest.WithInfo(200, fmt.Sprintf(`{"clusterInfo":{"haState":"ACTIVE","startedOn":%d}}`, milliseconds), metrics)
}

func TestAPairGivenAsTwoSubClustersCountsOnce(t *testing.T) {
	serve := func(handler http.HandlerFunc) string { return yarntest.Serve(t, handler) }
	bare, active, alias := serve(yarntest.Active(7)), serve(startedAt(1e12, yarntest.Active(7))), serve(startedAt(1e12, yarntest.Active(7)))
	other := serve(yarntest.Standbys(serve(startedAt(2e12, yarntest.Active(100))))[0])
	for name, pair := range map[string][2]string{
		"without /info":                  {bare, serve(yarntest.Standbys(bare)[0])},
		"a standby of Hadoop 2.7.0":      {serve(yarntest.Standbys(bare)[1]), bare},
		"a redirect to another name":     {active, serve(yarntest.Standbys(alias)[0])},
		"the same, with the standby 1st": {serve(yarntest.Standbys(alias)[0]), active},
	} {
		poller := testutil.Must(router.NewPoller([]router.SubCluster{
			{Name: "a", Addresses: pair[:1]}, {Name: "b", Addresses: pair[1:]}, {Name: "other", Addresses: []string{other}},
		}))
		for range 2 {
			readings := poller.Poll(t.Context())
			if sum := router.Merge(readings...).AppsSubmitted.Value; sum != 107 || !errors.Is(readings[1].Err, router.ErrSameCluster) {
				t.Fatalf("%s: the sum is %d, and b has the error %v", name, sum, readings[1].Err)
			}
			testutil.WantError(t, readings[1].Err, `the ResourceManager of "a"`)
		}
	}
}

func TestARestartIsToldWhateverTheDateHeader(t *testing.T) {
	var requests atomic.Int64
	server := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", time.UnixMilli(1e12).UTC().Format(http.TimeFormat)) // a gateway's, and behind
		if requests.Add(1) <= 3 {                                                  // it restarts between the two requests of the second poll
			startedAt(11e11, yarntest.Active(100))(w, r)
		} else {
			startedAt(12e11, yarntest.Active(3))(w, r)
		}
	})
	poller := testutil.Must(router.NewPoller([]router.SubCluster{{Name: "a", Addresses: []string{server}}}))
	for _, want := range [][2]int64{{11e11, 100}, {12e11, 3}} {
		r := poller.Poll(t.Context())[0]
		testutil.WantEqual(t, [2]int64{r.Server.ActiveSince.UnixMilli(), r.Cluster.AppsSubmitted.Value}, want)
	}
}
