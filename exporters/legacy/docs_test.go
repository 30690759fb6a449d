package legacy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/router"
)

// routerRows describes the fields of router.Overview, which reads them itself.
func routerRows() (rows []row[router.Overview]) {
	add := func(name, series, note string) {
		rows = append(rows, row[router.Overview]{name: name, series: "cluster.router." + series, note: note})
	}
	add("webPageTitlePrefix", "up", "The attribute subcluster.")
	add("appsSubmitted", "application.submitted", "")
	add("appsCompleted", "application.ended", "With the failed and the killed, unlike the REST field of that name.")
	for _, word := range []string{"Failed", "Killed"} {
		add("apps"+word, "application.ended outcome="+strings.ToLower(word), "")
	}
	for _, word := range []string{"Pending", "Running"} {
		add("apps"+word, "application.active state="+strings.ToLower(word), "")
	}
	for _, r := range [][3]string{{"Memory", "memory", ""}, {"VirtualCores", "cpu", " YARN's is always N/A."}} {
		const partition = "The field covers the default partition; the series, all."
		add("total"+r[0], r[1]+".capacity", partition+r[2])
		add("allocated"+r[0], r[1]+".allocated", partition+r[2])
		add("reserved"+r[0], r[1]+".reserved", partition+r[2])
		add("available"+r[0], r[1]+".capacity", "Subtract allocated and reserved. "+partition+r[2])
		add("pending"+r[0], r[1]+".pending", "YARN's merge leaves it out."+r[2])
	}
	for _, r := range [][2]string{{"used", "allocated"}, {"total", "capacity"}, {"reserved", "reserved"}} {
		add(r[0]+"Resources", "memory."+r[1], "With cpu and resource. YARN's merge loses labelled partitions and custom resources.")
	}
	add("allocatedContainers", "container.active state=allocated", "")
	for _, r := range [][2]string{{"MB", "memory"}, {"VirtualCores", "cpu"}} {
		add("utilized"+r[0]+"Percent", r[1]+".measured_utilization", "A percentage; the series is a ratio. Merged by capacity, where YARN's merge gives 0.")
	}
	for _, state := range []string{"active", "decommissioning", "decommissioned", "lost", "unhealthy", "rebooted", "shutdown"} {
		add(state+"Nodes", "node.known state="+state, "")
	}
	return rows
}

func TestRouterRowsCoverTheOverview(t *testing.T) {
	var fields map[string]string
	testutil.WantEqual(t, json.Unmarshal(testutil.Must(json.Marshal(router.Overview{})), &fields), nil)
	var names []string
	for _, r := range routerRows() {
		names = append(names, r.name)
	}
	slices.Sort(names)
	testutil.WantEqual(t, names, slices.Sorted(maps.Keys(fields)))
}

func section[S any](t *testing.T, title string, rows []row[S]) string {
	t.Helper()
	list := testutil.ReadFile(t, "../../api/metrics.txt")
	text := "\n## " + title + "\n\n| Name | Series | Difference |\n|---|---|---|\n"
	for _, r := range rows {
		words := strings.Fields(r.series)
		if !strings.Contains(list, "\n"+words[0]+" ") {
			t.Errorf("%s: there is no metric %s", r.name, words[0])
		}
		for _, pair := range words[1:] {
			if !strings.HasSuffix(pair, "=true") && !strings.HasSuffix(pair, "=false") && !strings.Contains(list, "\n"+words[0]+" "+pair+"\n") {
				t.Errorf("%s: %s has no series with %s", r.name, words[0], pair)
			}
		}
		text += fmt.Sprintf("| `%s` | `%s` | %s |\n", r.name, r.series, r.note)
	}
	return text
}

func TestMigrationPage(t *testing.T) {
	testutil.WantGenerated(t, "../../docs/migrating.md", section(t, "Mesos master", masterRows)+
		section(t, "NodeManagerMetrics", nodeRows)+section(t, "ServiceMetrics", serviceRows)+
		section(t, "GenericEventTypeMetrics", familyRows)+section(t, "RouterClusterMetrics", routerRows()))
}
