package kubernetes_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/faults"
)

// kubectl runs it as the administrator, and returns what it wrote.
func (c *controlPlane) kubectl(path string, args ...string) string {
	c.t.Helper()
	p := start(c.t, program(c.t, "kubectl"), []string{"KUBECONFIG=" + c.kubeconfig(c.address, c.token), "PATH=" + path}, args...)
	testutil.WantEqual(c.t, p.wait(), 0)
	return p.output()
}

// buildAsInTheImage runs the Dockerfile's own command, since there is no container runtime.
func buildAsInTheImage(t *testing.T) string {
	command := filepath.Join(t.TempDir(), "kubectl-clustermeter")
	line := regexp.MustCompile(`(?m)^RUN (.*)$`).FindStringSubmatch(testutil.ReadFile(t, "../../kube/deploy/Dockerfile"))[1]
	build := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(line, "-o /clustermeter-kube", `-o "$0"`, 1), command)
	build.Dir = testutil.Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	if binary, err := elf.Open(command); err == nil {
		defer binary.Close()
		testutil.WantEqual(t, len(testutil.Must(binary.ImportedLibraries())), 0)
	}
	return command
}

// A replica is the command with -listen.
type replica struct {
	*process
	address string
}

func startReplica(t testing.TB, command, kubeconfig string, args []string) replica {
	r := replica{address: testutil.FreeAddress()}
	args = slices.Clone(args)
	args[slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-listen=") })] = "-listen=" + r.address
	r.process = start(t, command, []string{"KUBECONFIG=" + kubeconfig}, args...)
	eventually(t, func() error {
		_, err := r.get("/readyz")
		return err
	})
	return r
}

func (r replica) get(path string) ([]byte, error) {
	return get(&http.Client{Timeout: 10 * time.Second}, "http://"+r.address+path)
}

// await returns how long it took until the series that match a pattern had that sum.
func (r replica) await(pattern string, want float64) time.Duration {
	r.t.Helper()
	began := time.Now()
	eventually(r.t, func() error {
		page, err := r.get("/metrics")
		if got := total(page, pattern); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("%s is %v, want %v", pattern, got, want))
		}
		return nil
	})
	return time.Since(began)
}

const livePods, endedPods, waitedPods = `cluster_scheduler_job_active\{.*`, `cluster_scheduler_job_ended_total\{.*`, `cluster_scheduler_job_wait_duration_seconds_count\{.*`

func TestTheDeployment(t *testing.T) {
	c, command := startControlPlane(t), buildAsInTheImage(t)
	if out := c.kubectl("", "apply", "--warnings-as-errors", "-k", "../../kube/deploy"); strings.Count(out, " created\n") != 7 {
		t.Errorf("kubectl wrote:\n%s", out)
	}
	if out := c.kubectl("", "kustomize", "../../kube/deploy/monitoring"); !strings.Contains(out, "kind: PodMonitor") || !strings.Contains(out, "alert: ClusterQueueStarving") {
		t.Errorf("kubectl wrote:\n%s", out)
	}
	meta := metav1.ObjectMeta{Namespace: "clustermeter", Name: "clustermeter-kube"}
	deployment := &appsv1.Deployment{ObjectMeta: meta}
	check(t, c.admin.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment))
	spec := deployment.Spec.Template.Spec
	check(t, c.admin.Create(t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: spec}, client.DryRunAll))
	testutil.WantError(t, c.admin.Create(t.Context(), newPod(meta.Namespace, "careless", ""), client.DryRunAll), `violates PodSecurity "restricted`)

	// The context's namespace stands in for the pod's.
	token := c.tokenOf(metav1.ObjectMeta{Namespace: meta.Namespace, Name: spec.ServiceAccountName}, "/api/v1/pods")
	kubeconfig := writeFile(t, strings.Replace(testutil.ReadFile(t, c.kubeconfig(c.address, token)), "context: {", "context: {namespace: clustermeter, ", 1))
	container, onNode := spec.Containers[0], func(pod *corev1.Pod) { pod.Spec.NodeName = "n" }
	first := startReplica(t, command, kubeconfig, container.Args)
	c.create(newPod("ml", "waits", "cpu=1"))
	first.await(livePods, 1)
	second := startReplica(t, command, kubeconfig, container.Args)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		testutil.Must(second.get(probe.HTTPGet.Path))
	}
	done, runs := newPod("ml", "done", "cpu=1", onNode), newPod("ml", "runs", "cpu=1", onNode)
	c.create(done, runs)
	c.update(done, "status", succeeds)
	first.await(endedPods, 1)
	first.await(waitedPods, 2)
	if page := testutil.Must(second.get("/metrics")); strings.Contains(string(page), "cluster_scheduler") {
		t.Errorf("the standby exports:\n%s", page)
	}

	first.stop(os.Kill)
	took := second.await(livePods, 2)
	t.Logf("the standby took over %.1f s after the leader's death", took.Seconds())
	if took > 30*time.Second {
		t.Error("that is too long")
	}
	c.update(runs, "status", succeeds)
	second.await(livePods, 1)
	second.await(endedPods, 1)
	second.await(waitedPods, 0)

	third := startReplica(t, command, kubeconfig, container.Args)
	testutil.WantEqual(t, second.stop(syscall.SIGTERM), 0)
	t.Logf("and %.1f s after a SIGTERM", third.await(livePods, 1).Seconds())

	for args, want := range map[string]string{"--help": "Usage: kubectl clustermeter [FLAGS]", "-n ml": "ml/waits"} {
		if out := c.kubectl(filepath.Dir(command), append([]string{"clustermeter"}, strings.Fields(args)...)...); !strings.Contains(out, want) {
			t.Errorf("kubectl clustermeter %s wrote:\n%s", args, out)
		}
	}
}

func TestBehindAFaultyProxy(t *testing.T) {
	const pods, up = 300, `cluster_kube_watch_up\{.*resource="pods".*`
	c, command := startControlPlane(t), installCommand(t)
	for i := range pods {
		c.create(newPod("ml", fmt.Sprint("pod-", i), ""))
	}
	var all sync.WaitGroup
	defer all.Wait()
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		for _, fault := range []faults.Fault{faults.Stall, faults.Cut, faults.Forbid, faults.ExpireLogin} {
			all.Go(func() {
				t.Run(protocol+" "+string(fault), func(t *testing.T) {
					proxy := faults.Start(t, "https://"+c.address, c.web.Transport, protocol)
					proxy.Set(faults.ExpireContinues)
					r := startReplica(t, command, proxy.Kubeconfig, []string{"-watch=1s", "-listen="})
					testutil.WantEqual(t, proxy.Expired(), 1)
					r.await(livePods, pods)

					proxy.Set(fault)
					took := r.await(up, 0)
					t.Logf("noticed after %.1f s", took.Seconds())
					if took > 45*time.Second {
						t.Error("that is too long")
					}
					eventually(t, func() error {
						if !strings.Contains(r.output(), "the watch of pods is down: ") {
							return errors.New("the outage is not logged")
						}
						return nil
					})
					proxy.Set(faults.None)
					r.await(up, 1)
					r.await(livePods, pods)
					r.await(endedPods, 0)
				})
			})
		}
	}
}
