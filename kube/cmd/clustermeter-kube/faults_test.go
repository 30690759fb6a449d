package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/faults"
)

// An exporter is the command with -watch, which is scraped.
type exporter struct {
	t       *testing.T
	address string
	stderr  transcript
	stop    func() int
}

func startExport(t *testing.T, args ...string) *exporter {
	e, status := &exporter{t: t, address: testutil.FreeAddress()}, make(chan int, 1)
	ctx, interrupt := context.WithCancel(context.WithoutCancel(t.Context()))
	go func() {
		status <- runTo(ctx, io.Discard, &e.stderr, append(args, "-watch", "1s", "-listen", e.address))
	}()
	e.stop = sync.OnceValue(func() int {
		interrupt()
		return <-status
	})
	t.Cleanup(func() { testutil.WantEqual(t, e.stop(), command.ExitOK) })
	return e
}

// get returns the status and the body, or an error's text.
func (e *exporter) get(path string) string {
	response, err := http.Get("http://" + e.address + path) //nolint:noctx // a loopback server that the test has started
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d\n%s", response.StatusCode, body)
}

func (e *exporter) until(what string, done func() bool) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), time.Minute)
	defer cancel()
	if waitUntil(ctx, func() (bool, error) { return done(), nil }) != nil {
		e.t.Fatalf("waited in vain for %s; the log has:\n%s", what, e.stderr.text.String())
	}
}

func (e *exporter) await(pattern string) {
	e.t.Helper()
	wanted := regexp.MustCompile(pattern)
	e.until(pattern, func() bool { return wanted.MatchString(e.get("/metrics")) })
}

func (e *exporter) wantNone(part string) {
	e.t.Helper()
	if page := e.get("/metrics"); !strings.HasPrefix(page, "200") || strings.Contains(page, part) {
		e.t.Errorf("want a page without %s, got:\n%s", part, page)
	}
}

const podsUp, podsDown = `watch_up\{.*resource="pods"\} 1`, `watch_up\{.*resource="pods"\} 0`

var protocols = []string{"HTTP/1.1", "HTTP/2.0"}

func TestEachFaultOfAProxyShows(t *testing.T) {
	s := serve(t, objects{pods: these(newPod("ml", "a", "n", "cpu=1"))})
	testutil.ClearEnv(t)
	var all sync.WaitGroup // t.Parallel does not go with t.Setenv
	defer all.Wait()
	for _, protocol := range protocols {
		for name, steps := range map[string]map[faults.Fault]string{
			"cut":                    {faults.Cut: "as soon as the watch is asked for|stream error|EOF"},
			"stall":                  {faults.Stall: "gone silent|no answer"},
			"mute":                   {faults.Mute: "gone silent"},
			"one cause, then others": {faults.Forbid: "grant list and watch", faults.ExpireLogin: "does not accept the kubeconfig's credentials"},
		} {
			all.Go(func() {
				t.Run(protocol+" "+name, func(t *testing.T) {
					proxy := faults.Start(t, s.URL, s.Client().Transport, protocol)
					e := startExport(t, "-kubeconfig", proxy.Kubeconfig, "-timeout", "3s")
					e.await(podsUp)
					recoveries := -1 // a busy machine may see one before the fault has taken hold
					for fault, cause := range steps {
						proxy.Set(fault)
						e.until(cause, func() bool { return e.stderr.matches("the watch of pods is down: .*(" + cause + ")") })
						e.await(podsDown)
						if recoveries < 0 {
							recoveries = e.stderr.count("pods is up again")
						}
					}
					testutil.WantEqual(t, e.stderr.count("pods is up again"), recoveries)
					proxy.Set(faults.None)
					e.await(podsUp)
					testutil.WantEqual(t, e.stderr.count("pods is up again"), recoveries+1)
					e.await(`job_ended_total\{.*state="deleted"\} 0`)
				})
			})
		}
	}
}

func TestAListWhosePagesExpireIsMadeAgain(t *testing.T) {
	const n = 2*pageSize + 1
	s := serve(t, objects{pods: items[corev1.Pod]{n, func(i int) corev1.Pod { return newPod("ml", fmt.Sprint(i), "n", "cpu=1") }}})
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=none")
	for _, protocol := range protocols {
		proxy := faults.Start(t, s.URL, s.Client().Transport, protocol)
		proxy.Set(faults.ExpireContinues)
		testutil.WantEqual(t, readJSON(t, "-kubeconfig", proxy.Kubeconfig).Queues[0].Jobs["running"], n)
		testutil.WantEqual(t, proxy.Expired(), 1)

		proxy.Set(faults.Cut)
		wantFailure(t, command.ExitFailed, "cannot watch", "-kubeconfig", proxy.Kubeconfig, "-watch", "1s", "-timeout", "3s")
	}
}

func TestNothingIsServedBeforeTheClusterIsRead(t *testing.T) {
	s := serve(t, smallCluster())
	testutil.ClearEnv(t)
	proxy := faults.Start(t, s.URL, s.Client().Transport, protocols[0])
	proxy.Set(faults.Stall)
	e := startExport(t, "-kubeconfig", proxy.Kubeconfig, "-fit", "one:nvidia.com/gpu=1", "-accounts")
	e.until("the listener", func() bool { return e.get("/healthz") == "200\nok\n" })
	testutil.WantEqual(t, []string{e.get("/metrics"), e.get("/readyz")}, []string{"503\nnot ready\n", "503\nnot ready\n"})
	proxy.Set(faults.None)
	e.await("^200")
	for _, series := range []string{`shape_fits\{.*pool="a100",shape="one"\} 5`, `account_cpu_allocated\{.*pool="a100",priority="low",queue="ml"\} 48`} {
		testutil.WantEqual(t, regexp.MustCompile(series).MatchString(e.get("/metrics")), true)
	}
	testutil.WantEqual(t, e.get("/readyz"), "200\nok\n")
}

func TestACredentialPluginThatHangs(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("the plugin is a shell script")
	}
	s := serve(t, objects{})
	testutil.ClearEnv(t)
	alive := configure(t, "") // the plugin hangs for as long as this file is there
	proxy := faults.Start(t, s.URL, s.Client().Transport, protocols[0])
	configure(t, strings.Replace(testutil.ReadFile(t, proxy.Kubeconfig), "context: {cluster: test}}],", fmt.Sprintf(`context: {cluster: test, user: u}}],
		users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: %q,
		args: [-c, 'while test -e "$0"; do sleep 1; done', %q]}}}],`, shell, alive), 1))
	defer os.Remove(alive)
	wantFailure(t, command.ExitFailed, "no answer within -timeout, from the server or from the credential plugin", "-timeout", "100ms")
	e := startExport(t, "-timeout", "1h")
	e.until("the listener", func() bool { return e.get("/healthz") == "200\nok\n" })
	testutil.WantEqual(t, e.stop(), command.ExitOK)
}
