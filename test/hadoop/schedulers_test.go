//go:build linux

package hadoop

import (
	"maps"
	"net/http"
	"regexp"
	"strings"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// The queues of these tests are root.ml.train, root.ml.serve and root.etl. They are
// guaranteed 6, 2 and 8 GiB of two nodes. With the CapacityScheduler one of those has
// the label a100, which is all train's, and the guarantees are half as much.

// capacities holds the same guarantees in each of the CapacityScheduler's notations,
// for ml, etl, train and serve. Weights came with Hadoop 3.4.
var capacities = map[string][4]string{
	"percentages": {"50", "50", "75", "25"},
	"weights":     {"3w", "3w", "6w", "2w"},
	"absolute": {
		"[memory=4096,vcores=4,yarn.io/gpu=2]", "[memory=4096,vcores=4,yarn.io/gpu=2]",
		"[memory=3072,vcores=3,yarn.io/gpu=1]", "[memory=1024,vcores=1,yarn.io/gpu=1]",
	},
}

func (c *cluster) capacityScheduler(notation string) {
	const root = "yarn.scheduler.capacity.root."
	all, limit := map[string]string{"percentages": "100", "weights": "1w", "absolute": "[memory=8192,vcores=8,yarn.io/gpu=4]"}[notation], "75"
	if notation == "absolute" {
		limit = "[memory=6144,vcores=6,yarn.io/gpu=3]"
	}
	delete(c.conf, root+"default.capacity")
	maps.Copy(c.conf, properties{
		"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": "file://" + c.dir + "/labels",
		root + "queues": "ml,etl", root + "ml.queues": "train,serve",
		root + "ml.capacity": capacities[notation][0], root + "etl.capacity": capacities[notation][1],
		root + "ml.train.capacity": capacities[notation][2], root + "ml.serve.capacity": capacities[notation][3],
		root + "etl.maximum-capacity": limit, root + "etl.accessible-node-labels": " ", root + "ml.serve.accessible-node-labels": " ",
		root + "accessible-node-labels.a100.capacity": "100", root + "ml.accessible-node-labels.a100.capacity": all,
		root + "ml.train.accessible-node-labels.a100.capacity": all, root + "ml.accessible-node-labels": "a100",
		root + "ml.train.user-limit-factor": "100", root + "etl.maximum-am-resource-percent": "0.1",
	})
}

func (c *cluster) fairScheduler() {
	maps.Copy(c.conf, properties{
		"yarn.resourcemanager.scheduler.class":   "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
		"yarn.scheduler.fair.update-interval-ms": "200",
		"yarn.scheduler.fair.allocation.file": peer.WriteFile(c.t, c.dir, "fair.xml", `<allocations>
			<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
			<queue name="ml"><minResources>vcores=8, memory-mb=8192, yarn.io/gpu=4</minResources>
				<queue name="train"><minResources>vcores=6, memory-mb=6144, yarn.io/gpu=3</minResources><maxAMShare>-1</maxAMShare></queue>
				<queue name="serve"><minResources>vcores=2, memory-mb=2048</minResources><maxResources>vcores=2, memory-mb=2048</maxResources></queue>
			</queue>
			<queue name="etl"><minResources>vcores=8, memory-mb=8192</minResources><maxResources>75%</maxResources><maxRunningApps>1</maxRunningApps></queue>
		</allocations>`),
	})
}

func (s server) post(path, body string) {
	s.t.Helper()
	req := testutil.Must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/xml")
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	testutil.WantEqual(s.t, resp.StatusCode, http.StatusOK)
}

// awaitBothNodes returns the ids of the nodes, once there are two.
func (s server) awaitBothNodes() (ids []string) {
	peer.Eventually(s.t, patience, "the nodes", func() bool {
		ids = nil
		for _, match := range regexp.MustCompile(`"id":"(localhost:\d+)"`).FindAllStringSubmatch(s.get("/ws/v1/cluster/nodes?states=RUNNING", "application/json"), -1) {
			ids = append(ids, match[1])
		}
		return len(ids) == 2
	})
	return ids
}

func (s server) label(node string) {
	s.post("/ws/v1/cluster/add-node-labels?user.name=admin", "<nodeLabelsInfo><nodeLabelInfo><name>a100</name><exclusivity>true</exclusivity></nodeLabelInfo></nodeLabelsInfo>")
	s.post("/ws/v1/cluster/nodes/"+node+"/replace-labels?user.name=admin&labels=a100", "")
}
