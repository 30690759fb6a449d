package test

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/gpuuse"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

const idleAfter = 6 * time.Second

// A gpuExporter serves some text to a Prometheus that scrapes it in several ways.
type gpuExporter struct {
	*peer.Prometheus
	mu    sync.Mutex
	texts map[string]string // by route
}

// startGPUExporter scrapes /honoured and /renamed as the Prometheus Operator would, and /plain without target labels.
func startGPUExporter(t *testing.T, texts map[string]string) *gpuExporter {
	e := &gpuExporter{texts: texts}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.mu.Lock()
		defer e.mu.Unlock()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, e.texts[r.URL.Path[1:]])
	}))
	t.Cleanup(server.Close)
	const labels = "{namespace: gpu-operator, pod: exporter, container: exporter}"
	e.Prometheus = peer.StartScraper(t, fmt.Sprintf(`
global: {scrape_interval: 1s}
scrape_configs:
- {job_name: honoured, metrics_path: /honoured, honor_labels: true, static_configs: [{targets: [%[1]q], labels: %[2]s}]}
- {job_name: renamed, metrics_path: /renamed, static_configs: [{targets: [%[1]q], labels: %[2]s}]}
- {job_name: plain, metrics_path: /plain, static_configs: [{targets: [%[1]q]}]}
`, server.Listener.Addr(), labels))
	return e
}

func (e *gpuExporter) replace(route, old, with string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.texts[route] = strings.ReplaceAll(e.texts[route], old, with)
}

// dcgm writes the series of one device. fields has a name without DCGM_FI_ and a value in turn.
func dcgm(uuid, labels string, fields ...any) (text string) {
	for i := 0; i < len(fields); i += 2 {
		text += fmt.Sprintf("DCGM_FI_%s{UUID=%q,Hostname=\"n\",%s} %v\n", fields[i], uuid, labels, fields[i+1])
	}
	return text
}

func ofPod(name string) string { return fmt.Sprintf(`namespace="ml",pod=%q,container="c"`, name) }

const util, engine = "DEV_GPU_UTIL", "PROF_GR_ENGINE_ACTIVE"

// A gpuCluster is a set whose jobs have run for an hour, with a reader that has just started.
type gpuCluster struct {
	*scheduler.Scheduler[string]
	t      *testing.T
	reader *gpuuse.Reader
	set    gpuuse.Set
}

func newGPUCluster(t *testing.T, address string, holds map[string]int64) *gpuCluster {
	states := scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}
	s := testutil.Must(scheduler.New(testutil.NewRig(t).Registry, states, scheduler.WithIdleAfter(idleAfter)))
	c := &gpuCluster{s, t, testutil.Must(gpuuse.NewReader(address, "", idleAfter)), gpuuse.Set{Scheduler: s, GPUs: []string{"gpu"}}}
	for name, n := range holds {
		c.place(name, n, time.Now().Add(-time.Hour))
	}
	return c
}

func (c *gpuCluster) place(name string, gpus int64, at time.Time) {
	id, full := name, name
	if !strings.Contains(name, "/") {
		full = "ml/" + name
	}
	c.JobSubmitted(id, scheduler.Job[string]{Name: full, State: "running", Placed: at, Node: "n", Resources: instrument.Resources{Custom: map[string]int64{"gpu": gpus}}})
}

// round returns "MEAN PEAK", with any stall, for each job that is measured.
func (c *gpuCluster) round() map[string]string {
	uses := map[string]string{}
	if _, err := c.reader.Round(c.t.Context(), c.set); err != nil {
		uses["error"] = err.Error()
	}
	percent := func(x float64) float64 { return math.Round(x*1000) / 10 }
	for _, j := range c.Jobs(scheduler.Query{}) {
		if use, ok := j.Use["gpu"]; ok {
			uses[j.ID] = strings.TrimSpace(fmt.Sprint(percent(use.Mean), " ", percent(use.Peak), " ", j.Stall))
		}
	}
	return uses
}

// awaitFirstRound waits until the first round of a new process gives just these uses.
func awaitFirstRound(t *testing.T, start func() *gpuCluster, want map[string]string) {
	t.Helper()
	var got map[string]string
	defer func() {
		if t.Failed() {
			t.Logf("got  %q\nwant %q", got, want)
		}
	}()
	next := time.Tick(time.Second)
	peer.Eventually(t, peer.Patience, "the jobs' uses", func() bool {
		<-next
		got = start().round()
		return maps.Equal(got, want)
	})
}

func TestPodsAreMeasuredHoweverTheyAreScraped(t *testing.T) {
	t.Parallel()
	var eight, shared string
	for i := range 8 {
		eight += dcgm(fmt.Sprint("eight-", i), ofPod("eight"), util, 80*max(1-i, 0))
	}
	for i := range 2 {
		shared += dcgm("shared", ofPod(fmt.Sprint("shares-", i))+fmt.Sprintf(`,vgpu="%d"`, i), util, 80)
	}
	e := startGPUExporter(t, map[string]string{
		"honoured": dcgm("a", ofPod("honoured"), util, 50, engine, 0.4) + dcgm("free-1", "", util, 0) + dcgm("free-2", "", util, 0) + dcgm("twice", ofPod("twice"), util, 30) + `
amd_gpu_gfx_activity{gpu_id="0",serial_number="s",gpu_partition_id="NA",namespace="ml",pod="amd",job_id=""} 70
gpu_gfx_activity{gpu_id="1",serial_number="t",gpu_partition_id="0",namespace="ml",pod="amd-idle"} 0
gpu_gfx_activity{gpu_id="2",serial_number="t",gpu_partition_id="1",namespace="ml",pod="amd-unsupported"} 0
gpu_gfx_activity{gpu_id="3",serial_number="u",namespace="ml",pod="amd-marker"} 65535
`,
		"renamed": dcgm("b", ofPod("renamed"), util, 0, engine, 0) + dcgm("free-3", "", util, 0) + dcgm("twice", ofPod("twice"), util, 30),
		"plain": eight + shared +
			dcgm("old", `pod_namespace="ml",pod_name="old-labels"`, util, 20) +
			dcgm("mig", ofPod("mig-busy")+`,GPU_I_ID="1"`, engine, 0.9) + dcgm("mig", ofPod("mig-idle")+`,GPU_I_ID="2"`, engine, 0) + dcgm("mig", "", engine, 0.45) +
			dcgm("stuck", ofPod("stuck"), engine, 0, util, 95) +
			dcgm("video", ofPod("video"), util, 0, "DEV_ENC_UTIL", 40) +
			dcgm("own", ofPod("no-process-found")+`,vgpu="0"`, util, 0) + dcgm("own", "", util, 60) +
			dcgm("huge", ofPod("huge"), util, 4294967295, engine, 0) + dcgm("negative", ofPod("negative"), util, -1, engine, 0) + dcgm("nan", ofPod("nan"), util, "NaN", engine, 0) +
			dcgm("minor", ofPod("no-main-signal"), "DEV_ENC_UTIL", 0) +
			dcgm("half", ofPod("one-of-two"), util, 0) +
			dcgm("stale", ofPod("stale"), util, 0),
	})
	holds := map[string]int64{"eight": 8, "one-of-two": 2, "gpu-operator/exporter": 1}
	for name := range strings.FieldsSeq(`honoured renamed twice amd amd-idle amd-unsupported amd-marker shares-0 shares-1 old-labels mig-busy mig-idle
		stuck video no-process-found huge negative nan no-main-signal stale missing`) {
		holds[name] = 1
	}
	want := map[string]string{
		"honoured": "50 50", "renamed": "0 0 idle", "twice": "30 30", "amd": "70 70", "amd-idle": "0 0 idle", "eight": "10 80", "shares-0": "40 80", "shares-1": "40 80",
		"old-labels": "20 20", "mig-busy": "90 90", "mig-idle": "0 0 idle", "stuck": "95 95", "video": "40 40", "no-process-found": "60 60", "stale": "0 0 idle",
	}
	start := func() *gpuCluster { return newGPUCluster(t, e.URL, holds) }
	awaitFirstRound(t, start, want)

	// A pod comes under the name of an idle pod, another pod's series end, and a third pod works for a moment.
	e.replace("plain", dcgm("stale", ofPod("stale"), util, 0), "")
	e.replace("plain", `GPU_I_ID="2"} 0`, `GPU_I_ID="2"} 1`)
	e.Await(figures{`DCGM_FI_PROF_GR_ENGINE_ACTIVE{GPU_I_ID="2"}`: 1})
	e.replace("plain", `GPU_I_ID="2"} 1`, `GPU_I_ID="2"} 0`)
	delete(want, "renamed")
	delete(want, "stale")
	want["mig-idle"] = "0 0"
	awaitFirstRound(t, func() *gpuCluster {
		c := start()
		c.JobRemoved("renamed")
		c.place("renamed", 1, time.Now())
		return c
	}, want)
}

func TestSlurmsJobsAreMeasured(t *testing.T) {
	t.Parallel()
	e := startGPUExporter(t, map[string]string{
		"plain": dcgm("a", `hpc_job="41"`, util, 100) + dcgm("b", `hpc_job="41"`, util, 50) + dcgm("c", `hpc_job="42"`, util, 0) + dcgm("free", "", util, 0) +
			dcgm("d", `hpc_job="44"`, util, 60) + dcgm("d", `hpc_job="45"`, util, 60) +
			`gpu_gfx_activity{gpu_id="0",serial_number="s",hostname="n",namespace="",pod="",job_id="43"} 10` + "\n" +
			`DCGM_FI_DEV_GPU_UTIL{UUID="e",Hostname="of-another-cluster",hpc_job="46"} 0` + "\n",
	})
	ids := map[string]string{"40_1": "41", "40_2": "42", "43": "43", "44": "44", "45": "45", "46": "46"}
	awaitFirstRound(t, func() *gpuCluster {
		c := newGPUCluster(t, e.URL, map[string]int64{"40_1": 2, "40_2": 1, "43": 1, "44": 1, "45": 1, "46": 1, "unknown": 1})
		c.set.ExporterID = func(id string) string { return ids[id] }
		return c
	}, map[string]string{"40_1": "75 100", "40_2": "0 0 idle", "43": "10 10", "44": "30 60", "45": "30 60"})
}

func TestACaptureOfDCGMExporter(t *testing.T) {
	t.Parallel()
	capture, err := os.ReadFile(filepath.Join(testutil.Root(), "..", "shared", "samples", "gpu", "h100-kubernetes.prom"))
	if err != nil {
		t.Skipf("the capture is not there: %v", err)
	}
	e := startGPUExporter(t, map[string]string{"honoured": string(capture)})
	labels := regexp.MustCompile(`namespace="([^"]+)",pod="([^"]+)"`).FindStringSubmatch(string(capture))
	pod := labels[1] + "/" + labels[2]
	awaitFirstRound(t, func() *gpuCluster { return newGPUCluster(t, e.URL, map[string]int64{pod: 1}) }, map[string]string{pod: "0 0 idle"})
}

func TestKubeMeasuresPodsAndOutlivesItsPrometheus(t *testing.T) {
	t.Parallel()
	e := startGPUExporter(t, map[string]string{"renamed": dcgm("a", ofPod("0"), util, 50) + dcgm("b", ofPod("1"), util, 0) + dcgm("free", "", util, 0)})
	var isDown atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(testutil.Must(url.Parse(e.URL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	began := time.Now().Add(-time.Hour).Format(time.RFC3339)
	var pods []string
	for pod := range 3 {
		pods = append(pods, fmt.Sprintf(kubePod, pod, began, "n", fmt.Sprintf(kubeRunning, began)))
	}
	_, kubeconfig := mockKubernetes(t, pods, []string{fmt.Sprintf(kubeNode, "n", "a100")}, nil)
	address := testutil.FreeAddress()
	process := peer.Start(t, "kube", nil, "-kubeconfig", kubeconfig, "-listen", address, "-user-label", "user", "-prometheus", proxy.URL, "-idle-after", idleAfter.String())
	peer.AwaitListener(t, address)
	await := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			pattern := regexp.MustCompile(`(?m)^cluster_` + line + `$`)
			peer.Eventually(t, peer.Patience, line, func() bool {
				_, page := peer.Get(t, "http://"+address+"/metrics")
				return pattern.MatchString(page)
			})
		}
	}
	levels := []string{`scheduler_resource_allocated\{.*\} 3`, `scheduler_resource_measured\{.*\} 2`, `scheduler_account_resource_busy\{.*user="ada".*\} 0.5`}
	await(append(levels, `scheduler_resource_stalled\{.*reason="idle".*\} 1`, `source_up\{.*source="prometheus".*\} 1`)...)

	isDown.Store(true)
	await(append([]string{`source_up\{.*source="prometheus".*\} 0`}, levels...)...)
	isDown.Store(false)
	peer.Eventually(t, peer.Patience, "the end of the outage", func() bool { return strings.Contains(process.Output(), "the measuring of GPUs is up again") })
}
