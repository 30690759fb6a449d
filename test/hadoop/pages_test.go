//go:build linux

package hadoop

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"math"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/exporters/legacy"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/nodemanager/events"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// The two comparisons share one cluster, since starting it takes most of the time.
func TestOurPagesEqualHadoops(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		rm, nm, client := c.resourceManager(""), c.nodeManager(), c.client()
		rm.ready()
		compareNodeManager(t, nm.ready(), client)
		c.nodeManager()
		compareResourceManager(t, rm, client)
	})
}

// compareNodeManager gives a real node and a set the same containers. It leaves
// two applications failed, one killed and one running.
func compareNodeManager(t *testing.T, nm server, c client) {
	reg := testutil.NewRig(t).Registry
	node := testutil.Must(nodemanager.New(reg, "localhost"))
	loops := testutil.Must(events.New(reg, "localhost"))
	jmx := legacy.JMXHandler(func() []legacy.Bean {
		return append(legacy.NodeManagerBeans(node.Snapshot()), legacy.DispatcherBeans(loops.NodeDispatcher.Snapshot())...)
	})
	beans := func(name string) (ours, theirs figures) {
		path, w := "/jmx?qry=Hadoop:service=NodeManager,name="+name, httptest.NewRecorder()
		jmx.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
		return attributes(w.Body.String()), attributes(nm.get(path, "application/json"))
	}
	agree := func() {
		t.Helper()
		var disk syscall.Statfs_t
		settle(t, func() []string {
			testutil.WantEqual(t, syscall.Statfs(c.dir, &disk), nil)
			for _, dir := range []nodemanager.DirectoryType{nodemanager.DirectoryLocal, nodemanager.DirectoryLog} {
				node.SetDirectories(dir, nodemanager.Directories{Total: int64(disk.Blocks), Usable: int64(disk.Bavail)})
			}
			return differInBean(beans("NodeManagerMetrics"))
		})
	}
	withGPUs := func(vcores, mb, gpus int) instrument.Resources {
		r := testutil.Cores(int64(vcores), int64(mb))
		r.Custom = map[string]int64{"yarn.io/gpu": int64(gpus), "yarn.io/fpga": 0}
		return r
	}
	cached := map[string]bool{}
	run := func(mb, vcores, gpus int, script string) string {
		id := c.run(mb, vcores, gpus, script)
		node.ApplicationStarted(id)
		node.ContainerAccepted(id, nodemanager.Container{State: nodemanager.StateRunning, Resources: withGPUs(vcores, mb, gpus)})
		const checksumFile = 12 // bytes, which the node keeps beside the script
		if size := int64(len(script) + checksumFile); cached[script] {
			node.CacheHit(size)
		} else {
			node.CacheMiss(size)
		}
		cached[script] = true
		node.RecordLocalization(t.Context(), time.Second)
		node.RecordLaunch(t.Context(), time.Second)
		return id
	}
	end := func(id string, outcome nodemanager.Outcome) {
		node.ContainerEnded(id, outcome)
		node.ApplicationEnded(id)
	}

	node.SetCapacity(withGPUs(8, 8192, 4))
	end(run(128, 1, 0, "exit 0"), nodemanager.OutcomeSucceeded)
	end(run(128, 1, 0, "exit 1"), nodemanager.OutcomeFailed)
	doomed := run(1152, 3, 1, c.stay())
	agree()
	run(4608, 2, 2, c.stay())
	agree()
	end(c.do("kill", doomed), nodemanager.OutcomeKilled)
	agree()

	// What we have beyond the real bean. No release of Hadoop has custom resources there.
	ours, theirs := beans("NodeManagerMetrics")
	for name := range theirs {
		delete(ours, name)
	}
	delete(ours, "ContainersMonitorCostTime") // since Hadoop 3.4
	testutil.WantEqual(t, ours, figures{
		"AllocatedResource.yarn.io/gpu": 2, "AvailableResource.yarn.io/gpu": 2,
		"AllocatedResource.yarn.io/fpga": 0, "AvailableResource.yarn.io/fpga": 0,
	})

	if ours, theirs := beans("GenericEventTypeMetrics*"); !strings.HasPrefix(c.version, "3.3.") {
		testutil.WantEqual(t, slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs)))
	}
}

// attributes returns the numbers of the beans in an answer of /jmx.
func attributes(body string) figures {
	var answer struct{ Beans []map[string]any }
	_ = json.Unmarshal([]byte(body), &answer) // a server that is still starting has no figures
	numbers := figures{}
	for _, bean := range answer.Beans {
		for name, value := range bean {
			if number, ok := value.(float64); ok {
				numbers[name] = number
			}
		}
	}
	return numbers
}

// measured matches what the real node times or reads from the machine. No event
// gives the set those values, so only their names are compared.
var measured = regexp.MustCompile(`AvgTime$|CostTime$|UsedV?MemGB$|CpuUtilization$`)

func differInBean(ours, theirs figures) []string {
	if len(theirs) == 0 {
		return []string{"the real bean is missing"}
	}
	for name, value := range ours {
		// The disk fills and empties between the two readings of it.
		near := strings.HasSuffix(name, "DiskUtilizationPerc") && math.Abs(value-theirs[name]) <= 1
		if _, ok := theirs[name]; ok && (near || measured.MatchString(name)) {
			theirs[name] = value
		}
	}
	return differ(ours, theirs)
}

// compareResourceManager fills two nodes, until one application has a
// reservation and another waits behind it.
func compareResourceManager(t *testing.T, rm server, c client) {
	reach := func(want map[string]string) {
		t.Helper()
		settle(t, func() []string { return differ(table(t, rm.url), want) })
	}
	c.do("succeed")
	c.run(4736, 1, 1, c.stay())
	reach(map[string]string{"Apps running": "2"})
	c.run(4096, 1, 1, c.stay())
	reach(map[string]string{"Reserved resources": "<memory:4 GB, vCores:1, yarn.io/gpu: 1>"})
	c.run(8192, 1, 0, c.stay())
	reach(map[string]string{
		"Apps submitted": "8", "Apps pending": "2", "Apps running": "2", "Apps completed": "4", "of them failed": "2", "of them killed": "1",
		"Used resources": "<memory:9.13 GB, vCores:3, yarn.io/gpu: 3>", "Total resources": "<memory:16 GB, vCores:16, yarn.io/gpu: 8>",
	})

	dir := t.TempDir()
	for _, format := range []string{"json", "xml"} {
		settle(t, func() []string {
			body, page := rm.get("/ws/v1/cluster/metrics", "application/"+format), overview(t, rm.get("/cluster", "text/html"))
			testutil.WantEqual(t, strings.HasPrefix(body, "<?xml"), format == "xml")
			return differ(table(t, peer.WriteFile(t, dir, "saved", body)), page)
		})
	}
	for _, page := range []string{"/cluster/apps/RUNNING", "/ui2/#/cluster-overview", "/ws/v1/cluster/info", "/jmx?qry=Hadoop:service=ResourceManager,name=ClusterMetrics"} {
		testutil.WantEqual(t, table(t, rm.url+page)["Apps submitted"], "8")
	}

	w := watch(t, nil, rm.url)
	exported := figures{
		"application.submitted": 8, "application.ended outcome=failed": 2, "application.active state=pending": 2,
		"memory.allocated": 9344 << 20, "memory.reserved": 4 << 30, "resource.allocated": 3, "resource.reserved": 1, "resource.capacity": 8,
	}
	if !strings.HasPrefix(c.version, "3.3.") {
		exported["event_queue.length"] = 0
	}
	w.await(exported)
	w.Latest().WantSeries("cluster.router.scheduler.utilization", 1)
	w.stop()
}

// labels holds our label for each heading of the ResourceManager's page that is
// not ours in another case, and none for its settings.
var labels = map[string]string{
	"Physical Mem Used %": "Physical memory used %", "RM Dispatcher EventQueue Size": "RM event queue size",
	"Scheduler Dispatcher EventQueue Size": "Scheduler event queue size",

	"Scheduler Type": "", "Scheduling Resource Type": "", "Minimum Allocation": "", "Maximum Allocation": "", "Maximum Cluster Application Priority": "",
}

var (
	overviewTable = regexp.MustCompile(`(?s)<table id="\w*metricsoverview".*?</table>`)
	heading       = regexp.MustCompile(`(?s)<th\b[^>]*>\s*(.*?)\s*</th>`)
	cell          = regexp.MustCompile(`(?s)<td\b[^>]*>\s*(?:<a [^>]*>)?(.*?)(?:</a>)?\s*</td>`)
)

// overview returns the cells of the three tables atop the page, by our labels.
func overview(t *testing.T, page string) map[string]string {
	cells := map[string]string{}
	for _, table := range overviewTable.FindAllString(page, -1) {
		values := cell.FindAllStringSubmatch(table, -1)
		for i, match := range heading.FindAllStringSubmatch(table, -1) {
			label, special := labels[match[1]]
			if state, ok := strings.CutSuffix(match[1], " Nodes"); ok {
				label = "Nodes " + strings.ToLower(state)
			} else if !special {
				label = fmt.Sprint(match[1][:1], strings.ToLower(match[1][1:]))
			}
			cells[label] = html.UnescapeString(values[i][1])
		}
	}
	delete(cells, "")
	if len(cells) < 18 {
		t.Fatalf("the page has only the cells %v", cells)
	}
	return cells
}
