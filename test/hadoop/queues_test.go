//go:build linux

package hadoop

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

var leaves = []string{"root.ml.train", "root.ml.serve", "root.etl"}

// awaitQueues waits for an export with the figures of the scheduler set, which may change meanwhile.
func (w watcher) awaitQueues(wanted func() figures) {
	w.t.Helper()
	settle(w.t, func() []string {
		got, want, export := figures{}, wanted(), w.Latest()
		for query := range want {
			got[query] = 0
			for _, p := range export.Find("cluster.scheduler." + query + " scheduler=yarn subcluster=east") {
				got[query] += p.Value
			}
		}
		return differ(got, want)
	})
}

func (w watcher) awaitJust(want figures) {
	w.t.Helper()
	w.awaitQueues(func() figures { return want })
}

// queueMetrics returns the levels of the server's own beans. With node labels, the
// resources in QueueMetrics are those of the default partition alone.
func (s server) queueMetrics(partitions ...string) figures {
	want := figures{}
	bean := func(name, queue string) map[string]any {
		for i, part := range strings.Split(queue, ".") {
			name += fmt.Sprintf(",q%d=%s", i, part)
		}
		var page struct{ Beans []map[string]any }
		_ = json.Unmarshal([]byte(s.get("/jmx?qry=Hadoop:service=ResourceManager,name="+name, "application/json")), &page) // a missing bean is all 0
		return append(page.Beans, nil)[0]
	}
	for _, queue := range leaves {
		own := bean("QueueMetrics", queue)
		want["job.active state=pending queue="+queue], _ = own["AppsPending"].(float64)
		want["job.active state=running queue="+queue], _ = own["AppsRunning"].(float64)
		for _, partition := range partitions {
			of := own
			if partition != "" {
				of = bean("PartitionQueueMetrics,partition="+partition, queue)
			}
			for level, prefix := range map[string]string{"allocated": "Allocated", "pending": "Pending"} {
				query := fmt.Sprintf(".%s queue=%s pool=%s", level, queue, partition)
				mb, _ := of[prefix+"MB"].(float64)
				want["account.memory"+query] = mb * (1 << 20)
				want["account.cpu"+query], _ = of[prefix+"VCores"].(float64)
				want["account.resource"+query], _ = of[prefix+"Resource.yarn.io/gpu"].(float64)
			}
		}
	}
	return want
}

// resourceSeconds holds the most that a server has shown for each application and resource.
// After a restart it lacks what a killed application's last containers consumed.
type resourceSeconds map[[2]string]float64

// read takes in what a server shows now, and returns the sums.
func (most resourceSeconds) read(s server) figures {
	var page struct {
		Apps []struct {
			ID      string `xml:"id"`
			Entries []struct {
				Key   string  `xml:"key"`
				Value float64 `xml:"value"`
			} `xml:"resourceSecondsMap>entry"`
		} `xml:"app"`
	}
	testutil.WantEqual(s.t, xml.Unmarshal([]byte(s.get("/ws/v1/cluster/apps", "application/xml")), &page), nil)
	for _, app := range page.Apps {
		for _, entry := range app.Entries {
			key := [2]string{app.ID, entry.Key}
			most[key] = max(most[key], entry.Value)
		}
	}
	sums := figures{}
	for key, n := range most {
		switch key[1] {
		case "memory-mb":
			sums["memory.consumed"] += n * (1 << 20)
		case "vcores":
			sums["cpu.consumed"] += n
		default:
			sums["resource.consumed"] += n
		}
	}
	return sums
}

func merged(all ...figures) figures {
	sum := figures{}
	for _, f := range all {
		maps.Copy(sum, f)
	}
	return sum
}

// fill submits applications that run, one that asks for more, and two that wait. It
// returns the one that asks, and the others.
func (c client) fill(label string) (asking string, others []string) {
	c.do("as", "u-1", "root.ml.train", label)
	others = append(others, c.run(1024, 1, 2, c.stay()))
	asking = c.do("hold", 9, 1024, 1)
	c.do("as", "u-2", "root.etl", "-")
	others = append(others, c.run(1024, 1, 0, c.stay()))
	c.do("as", "u-3", "root.ml.serve", "-")
	return asking, append(others, c.run(1024, 1, 0, c.stay()), c.run(1024, 1, 0, c.stay()), c.run(4096, 1, 0, c.stay()))
}

// placeNothingAfterRecovery keeps the waiting applications waiting. A server that has
// recovered may else place one, and the figures would depend on how long a test takes.
func (c *cluster) placeNothingAfterRecovery() {
	c.conf["yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms"] = "3600000"
}

const gib = 1 << 30

func watchQueues(t *testing.T, source string, flags ...string) watcher {
	return watch(t, []string{"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=100000"}, append(flags, "-queues", "east="+source)...)
}

// finish kills the applications, and requires that each has counted once.
func finish(w watcher, rm server, client client, apps []string, consumed resourceSeconds) {
	w.t.Helper()
	for i := range apps {
		client.do("kill", apps[len(apps)-1-i]) // first those that wait, so that none is placed
	}
	w.awaitQueues(func() figures {
		return merged(consumed.read(rm), figures{"job.active": 0, "job.ended state=succeeded": 1, "job.ended": float64(len(apps) + 2), "job.wait.duration": 5})
	})
	testutil.WantEqual(w.t, len(consumed.read(rm)), 3)
}

func TestQueuesOfTheCapacityScheduler(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		c.conf["yarn.resourcemanager.recovery.enabled"] = "true"
		c.placeNothingAfterRecovery()
		c.capacityScheduler("percentages")
		rm := c.resourceManager("")
		c.nodeManager()
		c.nodeManager()
		client := c.client()
		rm.label(rm.ready().awaitBothNodes()[0])
		quotas := figures{
			"memory.guaranteed queue=root.etl": 4 * gib, "memory.limit queue=root.etl": 6 * gib, "cpu.guaranteed queue=root.ml.serve": 1,
			"account.memory.guaranteed queue=root.ml.train pool=": 3 * gib, "account.resource.guaranteed queue=root.ml.train pool=a100": 4,
			"parent.memory.guaranteed queue=root.ml": 12 * gib, "parent.resource.limit queue=root": 8,
		}
		w, record := watchQueues(t, rm.url), keepRecord(t, rm.url)
		w.awaitJust(quotas)

		asking, apps := client.fill("a100")
		client.do("succeed")
		own := figures{
			"account.resource.allocated user=u-1 pool=a100": 4, "resource.pending": 7, "resource.free pool=a100": 0, "resource.free pool=": 4,
			"job.waiting queue=root.ml.serve reason=user_am_limit": 2,
		}
		w.awaitQueues(func() figures { return rm.queueMetrics("", "a100") })
		w.awaitJust(own)
		output, ok := yarn(t, nil, "-queues", "-top", "10", rm.url)
		if !ok || !regexp.MustCompile(apps[3]+` \(N/A\) +root.ml.serve +waits \w+ +user_am_limit`).MatchString(output) {
			t.Errorf("the tables lack the oldest application:\n%s", output)
		}
		client.do("kill", asking)
		w.awaitJust(figures{"job.ended": 2, "cpu.allocated": 3}) // the kill of an unmanaged application returns before its end

		later := watchQueues(t, rm.url)
		record.restartOne()
		later.awaitJust(figures{"job.active": 5, "cpu.allocated": 3})
		consumed := resourceSeconds{}
		consumed.read(rm)
		for _, notation := range []string{"weights", "absolute"} {
			if notation == "weights" && c.version < "3.4" {
				continue
			}
			rm.kill()
			c.capacityScheduler(notation)
			rm = c.resourceManager("").ready()
			rm.awaitBothNodes()
			w.awaitQueues(func() figures { return merged(rm.queueMetrics("", "a100"), quotas, figures{"cpu.allocated": 3}) })
			fresh := watchQueues(t, rm.url) // it has nothing from the last configuration
			fresh.awaitJust(quotas)
			fresh.stop()
		}
		finish(w, rm, client, apps, consumed)
		later.awaitJust(figures{"job.ended": 5, "job.wait.duration": 0})
		record.await(rm, consumed)
	})
}

func TestTheFairSchedulerThroughAFailover(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		c.fairScheduler()
		c.pair()
		c.placeNothingAfterRecovery()
		rm := c.resourceManager("a")
		c.nodeManager()
		c.nodeManager()
		client := c.client()
		rm.ready().awaitBothNodes()
		standby := c.resourceManager("b")
		w := watchQueues(t, standby.url+","+rm.url)
		w.awaitJust(figures{
			"memory.guaranteed queue=root.ml.train": 6 * gib, "resource.guaranteed queue=root.ml.train": 3, "memory.limit queue=root.etl": 12 * gib,
			"memory.limit queue=root.ml.serve": 2 * gib, "parent.cpu.guaranteed queue=root.ml": 8,
		})

		asking, apps := client.fill("-")
		client.do("succeed")
		w.awaitJust(figures{"account.resource.allocated user=u-1": 8, "resource.pending": 3, "resource.free": 0, "job.waiting reason=am_limit": 2})
		w.awaitQueues(func() figures { return rm.queueMetrics("") })
		rm.wantWhy("admin", apps[3], "has been waiting in root.ml.serve.*, because the masters of other applications use all")
		rm.wantWhy("admin", apps[4], ".*can never start as things are, because it asks for more memory than its quota allows", "Quota +root.ml.serve .* a limit of 2Gi")
		client.do("kill", asking)
		w.awaitJust(figures{"job.ended": 2, "cpu.allocated": 3})
		consumed := resourceSeconds{}
		consumed.read(rm)

		viaStandby := watch(t, nil, standby.ready().url)
		awaitTotals := func(want figures) {
			t.Helper()
			w.await(want)
			viaStandby.await(want)
		}
		awaitTotals(merged(totals(7, 1, 1, 5), figures{"node.known state=active": 2}))
		if output, ok := yarn(t, nil, "a="+rm.url, "b="+standby.url); ok || !strings.Contains(output, "as one argument") {
			t.Errorf("the pair as two arguments gives:\n%s", output)
		}

		rm.kill()
		standby.awaitBothNodes()
		w.awaitQueues(func() figures { return merged(standby.queueMetrics(""), figures{"cpu.allocated": 3}) })
		finish(w, standby, client, apps, consumed)
		client.do("succeed")
		awaitTotals(merged(totals(8, 2, 6, 0), figures{"node.known state=active": 2}))
		w.stop()
		viaStandby.stop()
	})
}
