//go:build linux

package hadoop

import (
	"encoding/xml"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

const calculator = "yarn.scheduler.capacity.resource-calculator"

// site configures what the other tests avoid: ACLs, preemption, no custom resources, and
// the default resource calculator. The queue ml may take half of the cluster.
func (c *cluster) site() {
	for _, name := range []string{calculator, "yarn.resource-types", "yarn.nodemanager.resource-type.yarn.io/gpu"} {
		delete(c.conf, name)
	}
	const root, preemption = "yarn.scheduler.capacity.root.", "yarn.resourcemanager.monitor.capacity.preemption."
	maps.Copy(c.conf, properties{
		"yarn.acl.enable": "true", "yarn.admin.acl": "admin", root + "acl_administer_queue": " ",
		root + "queues": "ml,etl", root + "ml.capacity": "12.5", root + "ml.maximum-capacity": "50", root + "etl.capacity": "87.5",
		root + "ml.queues": "train,serve", root + "ml.train.capacity": "50", root + "ml.serve.capacity": "50",
		root + "ml.train.user-limit-factor": "100", root + "ml.serve.user-limit-factor": "100", root + "ml.serve.max-parallel-apps": "1",

		"yarn.resourcemanager.scheduler.monitor.enable": "true", preemption + "monitoring_interval": "1000", preemption + "max_wait_before_kill": "1",
		preemption + "total_preemption_per_round": "1", preemption + "natural_termination_factor": "1",
	})
}

func (w watcher) wantLogged(text string, want bool) {
	w.t.Helper()
	if strings.Contains(w.Output(), text) != want {
		w.t.Errorf("that the log has %q should be %t:\n%s", text, want, w.Output())
	}
}

// The servers of this test share a node and a client, since starting them takes most of the time.
func TestASiteWithACLs(t *testing.T) {
	eachVersionFrom(t, "2", func(t *testing.T, c *cluster) {
		c.site()
		rm, _, client := c.resourceManager(""), c.nodeManager(), c.client()
		admin := watchQueues(t, rm.ready().url, "-user", "admin")
		admin.awaitJust(figures{"memory.guaranteed queue=root.etl": 7 * gib, "memory.guaranteed queue=root.ml.train": gib / 2, "parent.memory.limit queue=root.ml": 4 * gib})
		guest := withTheDefaultCalculator(admin, rm, client)

		client.do("hold", 1, 128, 0)
		admin.awaitJust(figures{"cpu.allocated": 1})
		rm.kill()
		c.conf[calculator] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
		rm = c.resourceManager("")
		admin.awaitJust(figures{"parent.cpu.limit queue=root.ml": 4, "job.ended state=lost": 1})

		rm.kill()
		c.conf["yarn.resourcemanager.scheduler.class"] = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"
		c.conf["yarn.scheduler.fair.allocation.file"] = peer.WriteFile(t, c.dir, "fair.xml",
			`<allocations><queue name="root"><aclAdministerApps> </aclAdministerApps><queue name="etl"/></queue></allocations>`)
		c.conf["yarn.resourcemanager.scheduler.monitor.enable"] = "false"
		c.conf["yarn.webapp.filter-entity-list-by-user"] = "true" // which Hadoop 2 does not have
		rm = c.resourceManager("")
		rm.awaitActive()
		client.do("as", "u-1", "root.etl", "-")
		holder := client.do("hold", 11, 4096, 0)
		levels := figures{"memory.allocated queue=root.etl": 8 * gib, "memory.pending": 36 * gib, "job.active state=running": 1, "memory.fair_share": 8 * gib}
		guest.awaitJust(levels)
		guest.wantLogged("lists fewer applications", c.version >= "3")
		admin.awaitJust(merged(levels, figures{"account.memory.allocated user=u-1": 8 * gib, "job.waiting reason=insufficient_resources": 1}))
		admin.wantLogged("lists fewer applications", false)
		admin.wantLogged("share only memory", true)
		admin.wantLogged("ACLs", false)
		guest.Latest().WantAbsent("cluster.scheduler.job.wait.duration")
		if c.version >= "3.4" { // one release is enough for a further node
			rm.explainFragmentation(client, holder)
		}
	})
}

// withTheDefaultCalculator returns a watcher that may view no application, and began while some ran.
func withTheDefaultCalculator(admin watcher, rm server, client client) (guest watcher) {
	t := admin.t
	client.do("as", "u-1", "train", "-")
	first := client.do("hold", 12, 256, 0)
	admin.awaitJust(figures{"cpu.allocated": 12})
	client.do("as", "u-2", "serve", "-")
	others := []string{client.do("hold", 1, 2048, 0)}
	levels := figures{"cpu.allocated queue=root.ml.train": 12, "cpu.capacity": 8, "job.active state=running": 2, "job.waiting queue=root.ml.serve reason=queue_limit": 1}
	if client.version >= "3.3" {
		others = append(others, client.run(128, 1, 0, "exit"))
		levels["job.waiting reason=max_running_apps"] = 1
	}
	admin.awaitJust(levels)
	rm.wantWhy("admin", others[0], "has been running in root.ml.serve.* to get more, because its queue, or a queue above that, is at its limit",
		"Quota +root.ml holds 3Gi memory, with a guarantee of 1Gi and a limit of 4Gi", "Held by +"+first+" .* holds 3Gi memory in root.ml.train")
	if len(others) > 1 {
		rm.wantWhy("admin", others[1], "has been waiting in root.ml.serve.*, because its queue or its user runs as many applications at once as is allowed")
	}
	rm.wantWhy("guest", others[0], "has been running in root.ml.serve.* is at its limit")
	admin.wantLogged("default resource calculator", true)
	admin.Latest().WantAbsent("cluster.scheduler.cpu.limit")

	peer.Eventually(t, patience, "some consumption", func() bool { return admin.Latest().Sum("cluster.scheduler.cpu.consumed") > 20 })
	before := resourceSeconds{}.read(rm)["cpu.consumed"]
	guest = watchQueues(t, rm.url)
	guest.awaitJust(levels)
	guest.wantLogged("ACLs hide", true)

	for _, id := range slices.Backward(others) {
		client.do("kill", id)
	}
	client.do("as", "u-3", "etl", "-")
	last := client.do("hold", 6, 1024, 0) // for which the first gives up containers
	admin.awaitJust(figures{"memory.allocated queue=root.etl": 6 * gib})
	rm.wantWhy("admin", first, "has been running in root.ml.train", "Last stopped +Some of its containers have been preempted")
	client.do("as", "admin", "etl", "-")
	client.do("kill", first)
	client.do("kill", last)
	rm.wantWhy("admin", first, "was killed")
	endings := figures{"job.active": 0, "job.ended state=killed": float64(len(others) + 2)}
	var page struct {
		Preempted []float64 `xml:"app>preemptedVcoreSeconds"`
	}
	testutil.WantEqual(t, xml.Unmarshal([]byte(rm.get("/ws/v1/cluster/apps?user=u-1", "application/xml")), &page), nil)
	if len(page.Preempted) != 1 || page.Preempted[0] == 0 {
		t.Fatalf("the first application has lost %v core-seconds to preemption", page.Preempted)
	}
	endings["run.cpu.consumed state=preempted"] = page.Preempted[0]
	admin.awaitQueues(func() figures { return merged(resourceSeconds{}.read(rm), endings) })
	guest.awaitJust(endings)
	if got, since := guest.Latest().Sum("cluster.scheduler.cpu.consumed"), (resourceSeconds{}).read(rm)["cpu.consumed"]-before; got <= 0 || got > since {
		t.Errorf("the guest has counted %v core-seconds, of %v since it began", got, since)
	}
	return guest
}
