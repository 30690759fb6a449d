package kubernetes_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clustermeter/clustermeter/internal/testutil"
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

// An exporter is the command with -listen.
type exporter struct {
	*process
	address, page string
}

// startExporter gives the command loopback addresses, in place of any in args.
func startExporter(t testing.TB, command, kubeconfig string, args ...string) exporter {
	e := exporter{address: testutil.FreeAddress(), page: testutil.FreeAddress()}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-listen=") })
	if i := slices.Index(args, "-web=localhost:8080"); i >= 0 {
		args[i] = "-web=" + e.page
	}
	e.process = start(t, command, []string{"KUBECONFIG=" + kubeconfig}, append(args, "-listen="+e.address)...)
	eventually(t, func() error {
		_, err := e.get("/readyz")
		return err
	})
	return e
}

func (e exporter) get(path string) ([]byte, error) {
	return get(&http.Client{Timeout: 10 * time.Second}, "http://"+e.address+path)
}

// await returns how long it took until the series that match a pattern had that sum.
func (e exporter) await(pattern string, want float64) time.Duration {
	e.t.Helper()
	began := time.Now()
	eventually(e.t, func() error {
		page, err := e.get("/metrics")
		if got := total(page, pattern); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("%s is %v, want %v", pattern, got, want))
		}
		return nil
	})
	return time.Since(began)
}

const livePods, endedPods, waitedPods = `cluster_scheduler_job_active\{.*`, `cluster_scheduler_job_ended_total\{.*`, `cluster_scheduler_job_wait_duration_seconds_count\{.*`

func TestTheDeployment(t *testing.T) {
	t.Parallel()
	c, command := startControlPlane(t), buildAsInTheImage(t)
	if out := c.kubectl("", "apply", "--warnings-as-errors", "-k", "../../kube/deploy"); strings.Count(out, " created\n") != 5 {
		t.Errorf("kubectl wrote:\n%s", out)
	}
	if out := c.kubectl("", "kustomize", "../../kube/deploy/monitoring"); !strings.Contains(out, "kind: PodMonitor") || !strings.Contains(out, "alert: ClusterQueueStarving") {
		t.Errorf("kubectl wrote:\n%s", out)
	}
	meta := metav1.ObjectMeta{Namespace: "clustermeter", Name: "clustermeter-kube"}
	deployment := &appsv1.Deployment{ObjectMeta: meta}
	check(t, c.admin.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment))
	spec := deployment.Spec.Template.Spec
	pod := &corev1.Pod{ObjectMeta: meta, Spec: spec}
	check(t, c.admin.Create(t.Context(), pod, client.DryRunAll))
	testutil.WantError(t, c.admin.Create(t.Context(), newPod(meta.Namespace, "careless", ""), client.DryRunAll), `violates PodSecurity "restricted`)

	testutil.WantEqual(t, *deployment.Spec.Replicas, 1)
	testutil.WantEqual(t, deployment.Spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType)
	var tolerated []int64 // with a dead node; the server adds a toleration of 300 seconds for a taint that has none
	for _, toleration := range pod.Spec.Tolerations {
		tolerated = append(tolerated, *toleration.TolerationSeconds)
	}
	testutil.WantEqual(t, tolerated, []int64{10, 10})

	token := c.tokenOf(metav1.ObjectMeta{Namespace: meta.Namespace, Name: spec.ServiceAccountName}, "/api/v1/pods")
	container := spec.Containers[0]
	first := startExporter(t, command, c.kubeconfig(c.address, token), append(container.Args, shortTimeout)...)
	runs := newPod("ml", "runs", "cpu=1", onNode("n"))
	c.create(newPod("ml", "waits", "cpu=1"), runs)
	first.await(`cluster_scheduler_account_job_active\{.*`, 2)
	if page, err := (exporter{address: first.page}).get("/job?name=ml/waits"); !strings.Contains(string(page), "ml/waits has been waiting for a node") {
		t.Errorf("the Deployment's page has: %v %s", err, page)
	}
	c.rideOutOutages(first, container.LivenessProbe, container.ReadinessProbe)

	// Its successor has the same levels, and counts nothing again.
	testutil.WantEqual(t, first.stop(syscall.SIGTERM), 0)
	second := startExporter(t, command, c.kubeconfig(c.address, token), container.Args...)
	second.await(livePods, 3)
	c.update(runs, "status", succeeds)
	second.await(livePods, 2)
	second.await(endedPods, 1)
	second.await(waitedPods, 0)

	for args, want := range map[string]string{"--help": "Usage: kubectl clustermeter [FLAGS]", "-nml --as=system:serviceaccount:clustermeter:clustermeter-kube --request-timeout=1m": "ml/waits"} {
		if out := c.kubectl(filepath.Dir(command), append([]string{"clustermeter"}, strings.Fields(args)...)...); !strings.Contains(out, want) {
			t.Errorf("kubectl clustermeter %s wrote:\n%s", args, out)
		}
	}
}
