//go:build linux

package browser

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
	"github.com/clustermeter/clustermeter/usage"
	"github.com/clustermeter/clustermeter/web"
)

// TestThePage has one browser for all cases, since starting it takes most of the time.
func TestThePage(t *testing.T) {
	b := startBrowser(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{
		{"example", theExample}, {"busy", aBusyCluster}, {"without GPUs, and stale", staleClusters}, {"empty", anEmptyCluster}, {"first reading", aFirstReading},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.t = t
			c.run(t, b)
		})
	}
}

// maxPages bounds a crawl.
const maxPages = 60

// crawl requests every link of a page, and goes on to one page for each route and number of
// parameters. It sends each form as it finds it. It returns the routes that it has reached.
func (b *browser) crawl(start string) (routes []string) {
	b.t.Helper()
	requested, kinds, pages := map[string]bool{}, map[string]bool{}, []string{start}
	for i := 0; i < len(pages) && i < maxPages; i++ { // pages grows meanwhile
		b.open(pages[i], http.StatusOK)
		b.inspect("")
		var links []string
		for _, address := range evaluate[[]string](b, `[...document.links].map(a => a.href.split("#")[0])`) {
			u := testutil.Must(url.Parse(address))
			if !requested[address] {
				requested[address], links = true, append(links, address)
			}
			route := strings.TrimPrefix(strings.Split(address, "?")[0], start)
			if kind := route + strings.Repeat("&", min(len(u.Query()), 3)); !kinds[kind] && !strings.HasPrefix(route, "api/") {
				pages = append(pages, address)
				kinds[kind] = true
			}
			routes = append(routes, route)
		}
		const failing = `Promise.all(%s.map(link => fetch(link).then(r => r.arrayBuffer().then(() => r.ok ? [] : [link])))).then(all => all.flat())`
		testutil.WantEqual(b.t, evaluate[[]string](b, failing, inJSON(append(links, start))), []string{})

		for n, form := range evaluate[[]string](b, `[...document.forms].map(f => f.action + [...f.elements].map(e => e.name))`) {
			if !kinds[form] {
				kinds[form] = true
				b.loading(func() { evaluate[any](b, "document.forms[%d].requestSubmit()", n) })
				testutil.WantEqual(b.t, b.status, http.StatusOK)
				b.open(pages[i], http.StatusOK)
			}
		}
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

// fill sets fields of the page's own forms, and sends the form of the last with the keyboard.
func (b *browser) fill(fields map[string]string) {
	b.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		const script = `((name, value) => {
			const all = [...document.querySelectorAll("main [name]")].filter(e => e.name == name);
			all.forEach(e => e.type == "checkbox" ? e.checked = value.split(",").includes(e.value) : e.value = value);
			all[0].form.querySelector("button").focus();
		})(%s, %s)`
		evaluate[any](b, script, inJSON(name), inJSON(fields[name]))
	}
	b.loading(func() { b.press("Enter") })
}

// follow follows the first link with a text.
func (b *browser) follow(text string) {
	b.t.Helper()
	b.loading(func() { evaluate[any](b, `[...document.links].find(a => a.textContent == %s).click()`, inJSON(text)) })
	testutil.WantEqual(b.t, b.status, http.StatusOK)
}

func theExample(t *testing.T, b *browser) {
	cmd := exec.CommandContext(t.Context(), os.Getenv(exampleVariable), "-web", "127.0.0.1:0")
	log := testutil.Must(cmd.StderrPipe())
	testutil.WantEqual(t, cmd.Start(), nil)
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	line := testutil.Must(bufio.NewReader(log).ReadString('\n'))
	_, address, _ := strings.Cut(strings.TrimSpace(line), "the page is at ")

	testutil.WantEqual(t, b.crawl(address), []string{"", "api/v1/report", "api/v1/usage", "job", "jobs", "nodes", "queue", "usage"})
	b.open(address, http.StatusOK)
	b.wantText("of 64 GPUs held", "Fragmented h100 has", "training", "The last day GPUs held on nodes in service waited for by jobs")
	b.wantText("busy), ", "Idle 1 job has left 2 GPUs idle", "of students")
	b.inspect("example-overview")
	if *picture != "" {
		b.screenshot(*picture, desktop, evaluate[int](b, `document.querySelector("footer").offsetTop`))
	}
	b.follow("training")
	b.wantText("GPU-hours of finished runs were lost", "were put back to wait (preempted)")
	b.inspect("example-queue")
	b.follow("Usage")
	b.fill(map[string]string{"by": "queue,user", "price": "gpu=2.5"})
	b.wantText("GPU-hours were held in", "training vision", "Cost")
	b.inspect("example-usage")
	const csv = `fetch(document.querySelector("a[download]").href).then(r => r.text()).then(text => text.split(/\r?\n/)[0])`
	testutil.WantEqual(t, evaluate[string](b, csv), "queue,user,resource,hours,lost_hours,measured_hours,busy_hours,cost")
	b.open(address+"usage?month=2001-01", http.StatusOK)
	b.wantText("Nothing is recorded in January 2001")
	b.inspect("usage-empty")
}

func aBusyCluster(t *testing.T, b *browser) {
	f := new(feed)
	cluster, play := busyCluster()
	f.set(cluster)
	address, site, _ := serve(t, web.Config{Title: "Research"}, f)
	play(site.Sample)

	testutil.WantEqual(t, b.crawl(address), []string{"", "api/v1/report", "job", "jobs", "nodes", "queue", "usage"})
	b.open(address, http.StatusOK)
	b.wantText("99 of 136 GPUs held (53.3 busy of 78 measured), 30 free. 1 pod and 4 workloads wait.", "1 pod holds 6 GPUs and makes no progress: image pull", hostile)
	b.inspect("overview")
	b.follow("6 idle")
	b.wantText("2 pods, holding 6 GPUs (0 busy)")
	b.inspect("jobs-idle")
	b.follow("speech/train-9-x7k2p")
	b.inspect("job-idle")
	b.follow("Overview")
	b.follow("nlp/job-sft-4f2a1")
	b.wantText("but not all of its pods have found a node", "Closest h100-09 has 4")
	b.inspect("job")
	b.follow("h100-09")
	b.follow("Nodes")
	b.fill(map[string]string{"need." + gpu: "4", "need.memory": "64Gi"})
	b.wantText("There is room for 3 pods of 4 GPUs, 64Gi memory", "1 in l4, if it tolerates spot:NoSchedule")
	b.inspect("nodes")
	b.fill(map[string]string{"pool": "h100", "status": "unusable"})
	b.wantText("2 nodes", "h100-11 cordoned", "1 GPU broken")

	b.follow("Jobs")
	b.follow("Pods (86)")
	b.inspect("jobs")
	b.follow("Next →")
	b.wantText("51–86 of 86")
	b.fill(map[string]string{"queue": "vision", "status": "stalled", "order": "held"})
	b.wantText("1 pod, holding 6 GPUs", "vision/train-6-x7k2p")
	b.fill(map[string]string{"q": "nothing"})
	b.wantText("No pod matches these filters")
	b.inspect("jobs-empty")
	b.open(address+"queue?set=kueue&name=speech", http.StatusOK)
	b.inspect("queue")
	b.open(address+"job?name="+url.QueryEscape(hostile), http.StatusOK)
	b.inspect("hostile")
	b.open(address+"job?name=sweep", http.StatusNotFound)
	b.inspect("not-found")
	b.open(address+"jobs?status=asleep", http.StatusBadRequest)
	b.inspect("bad-request")

	b.call("Emulation.setScriptExecutionDisabled", object{"value": true}, nil)
	defer b.call("Emulation.setScriptExecutionDisabled", object{"value": false}, nil)
	b.open(address, http.StatusOK)
	for range 7 { // past the link that skips, the name and the four pages
		b.press("Tab")
	}
	b.call("Input.insertText", object{"text": "huge"}, nil)
	b.loading(func() { b.press("Enter") })
	b.wantText("1 workload, asking for 64 GPUs", "vision/huge")
}

type failingRecord struct{}

func (failingRecord) Report(context.Context, usage.Query) (*usage.Report, error) {
	return nil, errors.New("the store postgres://db/usage does not answer")
}

func staleClusters(t *testing.T, b *browser) {
	f, east, west := new(feed), plainCluster("east"), plainCluster("west")
	east.Notes = []string{"nothing shows that the scheduler enforces vcores, so the limits on vcores are left out"}
	west.Err, west.ReadAt = errors.New("http://rm2:8088: connection refused"), ago(12*60)
	f.set(east, west)
	address, _, _ := serve(t, web.Config{}, f)
	b.crawl(address)
	b.open(address, http.StatusOK)
	b.wantText("48 of 128 cores held, 80 free. Nothing waits.", "All well", "enforces vcores")
	b.inspect("without-gpus")
	b.follow("west (stale)")
	for _, page := range []string{"Overview", "root.etl", "application_1767225600000_0040 (nightly report)", "Jobs", "Usage", "Nodes"} {
		b.follow(page)
		b.wantText("These figures are stale. The cluster was last read in full 12h ago: http://rm2:8088: connection refused")
	}
	b.inspect("stale")

	address, _, _ = serve(t, web.Config{Usage: failingRecord{}}, f)
	b.open(address+"usage", http.StatusServiceUnavailable)
	b.wantText("The usage record cannot be read")
	b.inspect("usage-away")
}

func anEmptyCluster(t *testing.T, b *browser) {
	f := new(feed)
	f.set(report.Cluster{Sets: []report.Set{{Scheduler: newSet(now)}}})
	address, _, _ := serve(t, web.Config{}, f)
	b.crawl(address)
	for page, text := range map[string]string{"Overview": "This cluster is empty", "Jobs": "There are no jobs now", "Nodes": "There are no nodes", "Usage": "No usage record is kept"} {
		b.follow(page)
		b.wantText(text)
		b.inspect("empty-" + strings.ToLower(page))
	}
}

// aFirstReading also shows that an open page keeps itself current, and says so when it cannot.
func aFirstReading(t *testing.T, b *browser) {
	await := func(text string) {
		peer.Eventually(t, patience, text, func() bool { return strings.Contains(b.text(), text) })
	}
	f := new(feed)
	address, _, server := serve(t, web.Config{}, f)
	b.open(address, http.StatusServiceUnavailable)
	b.wantText("Reading the cluster")
	b.inspect("first-reading")
	unread := plainCluster("")
	unread.Unread, unread.Err = true, errors.New("connection refused")
	f.set(unread)
	await("The cluster cannot be read: connection refused")
	b.inspect("unread")
	f.set(plainCluster(""))
	await("48 of 128 cores")
	evaluate[any](b, `document.querySelector("main a").focus(); updatedAt -= 60000; refresh()`)
	b.wantText("Updates are paused")
	b.inspect("paused")
	server.Close()
	evaluate[any](b, "refresh()")
	b.wantText("These figures are stale. The server has stopped answering.", "48 of 128 cores")
	b.inspect("offline")
}
