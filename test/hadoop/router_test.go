//go:build linux

package hadoop

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// routerVersions holds the release of the Router that stands before each
// release of the ResourceManagers.
var routerVersions = map[string]string{"3.3.6": "3.3.5", "3.5.0": "3.4.2"}

// subCluster returns a copy of c for one member of its federation.
func (c cluster) subCluster(name string) *cluster {
	c.conf = maps.Clone(c.conf)
	c.conf["yarn.resourcemanager.cluster-id"] = name
	c.conf["yarn.resourcemanager.fs.state-store.uri"] += "-" + name
	c.addresses("")
	return &c
}

func (c cluster) router() server {
	c.release = fetch(c.t, routerVersions[c.version], withRouter)
	web := freeAddress()
	cmd := c.java(properties{
		"yarn.router.webapp.address":                    web,
		"yarn.router.clientrm.address":                  freeAddress(),
		"yarn.router.rmadmin.address":                   freeAddress(),
		"yarn.router.webapp.interceptor-class.pipeline": "org.apache.hadoop.yarn.server.router.webapp.FederationInterceptorREST",
	}, "org.apache.hadoop.yarn.server.router.Router")
	return server{startDaemon(c.t, "Router", cmd), "http://" + web}
}

func TestRouter(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		c.zooKeeper()
		maps.Copy(c.conf, properties{
			"yarn.resourcemanager.recovery.enabled":               "true",
			"yarn.federation.enabled":                             "true",
			"yarn.federation.state-store.class":                   "org.apache.hadoop.yarn.server.federation.store.impl.ZookeeperFederationStateStore",
			"yarn.federation.cache-ttl.secs":                      "0",
			"yarn.federation.state-store.heartbeat-interval-secs": "1",
			"yarn.federation.state-store.heartbeat.initial-delay": "1s",
		})
		east, west := c.subCluster("east"), c.subCluster("west")
		rm := west.resourceManager("").awaitActive() // the first one creates the federation's store
		_, server, client := east.resourceManager(""), c.router(), west.client()
		submit := func() string { return client.run(128, 1, 0, "exit") } // without a node it stays pending

		rig := testutil.NewRig(t)
		rig.Prefix = "cluster.router.application."
		set := testutil.Must(router.New(rig.Registry))
		poller := testutil.Must(router.NewPoller([]router.SubCluster{{Name: "all", Addresses: []string{server.ready().url}}}, router.WithTimeout(patience)))
		// read polls until the Router has this sum, and can list its sub-clusters or not.
		read := func(submitted int64, listed bool) {
			t.Helper()
			settle(t, func() []string {
				r := poller.Poll(t.Context())[0]
				set.SubClusterRead(r)
				if !r.Server.IsRouter || r.Cluster.AppsSubmitted.Value != submitted || r.Server.ActiveSince.IsZero() == listed {
					return []string{fmt.Sprintf("the reading is %+v", r)}
				}
				return nil
			})
		}
		lists := !strings.HasPrefix(c.version, "3.3.")
		peer.Eventually(t, patience, "the Router to list east", func() bool {
			return !lists || strings.Contains(server.get("/ws/v1/cluster/info", "application/json"), `"subClusterId":"east"`)
		})

		client.do("kill", submit())
		submit()
		submit()
		settle(t, func() []string {
			return differ(table(t, server.url), map[string]string{
				"Apps submitted": "3", "Apps pending": "2", "of them killed": "1", "Nodes lost": "0",
				"Memory pending *": "N/A", "Physical memory used %": "N/A", "Scheduler busy %": "N/A", "RM event queue size": "N/A",
			})
		})
		testutil.WantEqual(t, table(t, rm.url)["Memory pending *"], "256 MB")
		read(3, lists)

		rm.kill()
		read(0, false)
		west.resourceManager("").awaitActive()
		read(2, lists) // the recovered ones
		read(2, lists)
		rig.WantAll(figures{"submitted": 3, "ended": 1})

		// A Router that does not tell of the restart has to pass its highest sum again.
		submit()
		submit()
		read(4, lists)
		rig.WantAll(figures{"submitted": map[bool]float64{true: 5, false: 4}[lists]})
	})
}
