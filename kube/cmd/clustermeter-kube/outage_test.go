//go:build unix

package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/faults"
)

// A history serves pods as the API server's watch cache does: a watch replays what has
// happened since its position. Other requests go to rest.
type history struct {
	rest    http.Handler
	storage sync.RWMutex // is locked while etcd is paused, which holds up lists and not watches

	mu     sync.Mutex // guards the fields below
	pods   map[string]corev1.Pod
	events []podEvent // the version of each is its index plus 2
}

type podEvent struct {
	Type   string     `json:"type"`
	Object corev1.Pod `json:"object"`
}

func (h *history) add(kind string, pod corev1.Pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", strconv.Itoa(len(h.events)+2)
	h.pods[pod.Name], h.events = pod, append(h.events, podEvent{kind, pod})
	if kind == "DELETED" {
		delete(h.pods, pod.Name)
	}
}

func (h *history) read() ([]corev1.Pod, []podEvent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.pods)), h.events
}

func (h *history) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/api/v1/pods" {
		h.rest.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if r.FormValue("watch") != "true" {
		h.storage.RLock()
		defer h.storage.RUnlock()
		pods, events := h.read()
		_ = json.NewEncoder(w).Encode(corev1.PodList{ // the client reports a failure
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(events) + 1)}, Items: pods,
		})
		return
	}
	sent, end := testutil.Must(strconv.Atoi(r.FormValue("resourceVersion")))-1, time.Now().Add(testutil.Must(time.ParseDuration(r.FormValue("timeoutSeconds")+"s")))
	for ticks := time.Tick(50 * time.Millisecond); time.Now().Before(end) && r.Context().Err() == nil; <-ticks {
		for _, events := h.read(); sent < len(events); sent++ {
			_ = json.NewEncoder(w).Encode(events[sent])
		}
		_ = http.NewResponseController(w).Flush()
	}
}

// startProcess is startExport in a process of its own, which can be frozen.
func startProcess(t *testing.T, args ...string) (*exporter, *os.Process) {
	e := &exporter{t: t, address: testutil.FreeAddress()}
	cmd := exec.Command(testutil.Must(os.Executable()), append(args, "-watch", "1s", "-listen", e.address)...) //nolint:noctx // Cleanup ends it
	cmd.Env, cmd.Stderr = []string{asCommand + "=1"}, &e.stderr
	testutil.WantEqual(t, cmd.Start(), nil)
	t.Cleanup(func() {
		_, _ = cmd.Process.Signal(syscall.SIGCONT), cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // the status says it all
		testutil.WantEqual(t, cmd.ProcessState.ExitCode(), command.ExitOK)
	})
	return e, cmd.Process
}

func (e *exporter) sum(pattern string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^cluster_scheduler_`+pattern+`\{.*\} (.*)$`).FindAllStringSubmatch(e.get("/metrics"), -1) {
		sum += testutil.Must(strconv.ParseFloat(match[1], 64))
	}
	return sum
}

// nextSecond waits for a whole second, since the API's times have no fractions.
func nextSecond() metav1.Time {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	<-time.After(time.Until(next))
	return metav1.NewTime(next)
}

// With -timeout 3s, a watch counts as dead after 5 seconds, and a new one as unanswered after 3.
func TestAnOutageLosesAndDoublesNothing(t *testing.T) {
	rest := serve(t, objects{})
	var all sync.WaitGroup // t.Parallel does not go with t.Setenv
	defer all.Wait()
	for _, outage := range []string{"the exporter is frozen", "etcd is paused", "the API server is frozen"} {
		all.Go(func() { t.Run(outage, func(t *testing.T) { testOutage(t, outage, rest) }) })
	}
}

func testOutage(t *testing.T, outage string, rest http.Handler) {
	h := &history{rest: rest, pods: map[string]corev1.Pod{}}
	upstream := httptest.NewServer(h)
	t.Cleanup(upstream.Close)
	proxy := faults.Start(t, upstream.URL, upstream.Client().Transport, protocols[1])
	e, process := startProcess(t, "-kubeconfig", proxy.Kubeconfig, "-timeout", "3s")
	e.await(podsUp)

	place := func(name, gpus string) corev1.Pod {
		pod := newPod("ml", name, "n", "nvidia.com/gpu="+gpus)
		pod.CreationTimestamp = nextSecond()
		h.add("ADDED", pod)
		return pod
	}
	finish := func(pod corev1.Pod) (seconds float64) {
		at := nextSecond()
		pod.Status = corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{
			{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: at}}},
		}}
		h.add("MODIFIED", pod)
		h.add("DELETED", pod)
		return at.Sub(pod.CreationTimestamp.Time).Seconds()
	}
	steady, ending := place("steady", "50"), place("ending", "4")
	e.until("54 GPUs", func() bool { return e.sum("resource_allocated") == 54 })
	holdsOn := func() {
		testutil.WantEqual(t, e.sum("resource_allocated"), 54)
		testutil.WantEqual(t, []string{e.get("/healthz"), e.get("/readyz")}, []string{"200\nok\n", "200\nok\n"})
	}
	var finished float64 // GPU-seconds
	goesOn := func() { finished = 4*finish(ending) + 2*finish(place("short", "2")) }

	switch outage {
	case "the exporter is frozen":
		testutil.WantEqual(t, process.Signal(syscall.SIGSTOP), nil)
		goesOn()
		<-time.After(4 * time.Second)
		testutil.WantEqual(t, process.Signal(syscall.SIGCONT), nil)
	case "etcd is paused":
		h.storage.Lock()
		<-time.After(6 * time.Second)
		holdsOn()
		h.storage.Unlock()
		goesOn()
	default:
		proxy.Set(faults.Stall)
		goesOn()
		e.until("a watch without an answer", func() bool { return e.stderr.matches("pods is down: no answer") })
		e.await(podsDown)
		holdsOn()
		proxy.Set(faults.None)
	}

	e.await(podsUp)
	e.until("two successes", func() bool { return e.sum("job_ended_total") == 2 })
	e.await(`job_ended_total\{.*state="succeeded"\} 2`)
	testutil.WantEqual(t, e.sum("run_resource_consumed_total"), finished)
	truth := func() float64 { return finished + 50*time.Since(steady.CreationTimestamp.Time).Seconds() }
	e.until("the true GPU-seconds", func() bool {
		least := truth()
		got := e.sum("resource_consumed_total")
		return least-1 <= got && got <= truth()+1
	})
}
