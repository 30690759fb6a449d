package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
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
	"github.com/clustermeter/clustermeter/internal/testutil/pgtest"
	"github.com/clustermeter/clustermeter/usage"
)

const usageUp = `cluster_source_up\{.*part="usage".*`

// recorded returns the GPU-seconds of a store by "CLUSTER PROJECT POOL OUTCOME", and its gaps.
func recorded(t *testing.T, command, store string, from time.Time) (map[string]float64, []usage.Gap, error) {
	p := start(t, command, nil, "usage", "-from", from.Format(time.RFC3339), "-by", "cluster,project,pool,outcome", "-o", "json", store)
	if p.wait() != 0 {
		return nil, nil, fmt.Errorf("the report failed: %s", p.output())
	}
	var report struct {
		Rows []struct {
			Cluster, Project, Pool, Outcome, Resource string
			Hours                                     float64
		}
		Gaps []usage.Gap
	}
	check(t, json.Unmarshal([]byte(p.output()), &report))
	seconds := map[string]float64{}
	for _, row := range report.Rows {
		if row.Resource == gpu {
			seconds[strings.Join([]string{row.Cluster, row.Project, row.Pool, row.Outcome}, " ")] = math.Round(row.Hours*36000) / 10
		}
	}
	return seconds, report.Gaps, nil
}

// Two commands keep a record each, in SQLite and in PostgreSQL. Pods come and go while the
// commands are dead, while the API server is frozen, and while the database is stopped.
func TestTheUsageRecordStaysExact(t *testing.T) {
	t.Parallel()
	database := pgtest.Start(t)
	c, command, began := startControlPlane(t), installCommand(t), time.Now().Add(-time.Second)
	stores, truth := []string{filepath.Join(t.TempDir(), "usage.db"), database.URL}, map[string]float64{}
	c.create(newNode("h100", 0, gpu+"=64"))

	var exporters []exporter
	watch := func() {
		exporters = nil
		for _, store := range stores {
			exporters = append(exporters, startExporter(t, command, c.kubeconfig(c.address, c.token), shortTimeout, "-usage", store, "-cluster=prod", "-project-label=team"))
		}
	}
	run := func(team string) *corev1.Pod {
		pod := newPod("usage", team, gpu+"=4", onNode("h100-0"), func(pod *corev1.Pod) { pod.Labels = map[string]string{"team": team} })
		c.create(pod)
		return pod
	}
	endAt := func(pod *corev1.Pod, end time.Time) {
		end = end.Truncate(time.Second)
		c.update(pod, "status", succeeds, func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt = metav1.NewTime(end)
		})
		truth["prod "+pod.Name+" h100 succeeded"] = 4 * end.Sub(pod.CreationTimestamp.Time).Seconds()
	}
	end := func(pod *corev1.Pod) {
		<-time.After(time.Until(pod.CreationTimestamp.Add(2 * time.Second)))
		endAt(pod, time.Now())
	}

	steady := run("steady")
	end(run("before-the-start"))
	watch()
	overKill := run("over-a-kill")
	for _, e := range exporters {
		e.await(heldGPUs, 8)
		e.stop(syscall.SIGKILL)
	}
	killedAt := time.Now()
	end(run("while-dead"))
	end(overKill)
	watch()

	overFreeze := run("over-a-freeze")
	<-time.After(time.Second)
	check(t, c.server.Process.Signal(syscall.SIGSTOP))
	frozenAt := time.Now()
	for _, e := range exporters {
		e.await(podsUp, 0)
	}
	<-time.After(2 * time.Second) // the record looks at the watch once a second
	check(t, c.server.Process.Signal(syscall.SIGCONT))
	endAt(overFreeze, frozenAt.Add(time.Second))
	c.remove(overFreeze)

	database.Stop()
	exporters[1].await(usageUp, 0)
	away := run("while-the-store-is-away")
	end(away)
	c.remove(away)
	for _, e := range exporters {
		e.await(heldGPUs, 4)
	}
	database.Resume()
	exporters[1].await(usageUp, 1)
	end(steady)

	for i, store := range stores {
		eventually(t, func() error {
			got, gaps, err := recorded(t, command, store, began)
			isGap := func(at time.Time) bool {
				return slices.ContainsFunc(gaps, func(g usage.Gap) bool { return g.From.Before(at) && g.To.After(at) })
			}
			if err == nil && (!maps.Equal(got, truth) || !isGap(killedAt) || !isGap(frozenAt.Add(3*time.Second))) {
				return fmt.Errorf("store %d has %v with the gaps %v, want %v", i, got, gaps, truth)
			}
			return err
		})
		testutil.WantEqual(t, exporters[i].stop(syscall.SIGTERM), 0)
	}
	c.applyUsageOverlay(command)
}

// applyUsageOverlay turns the overlay on as the manual says, and runs its arguments.
func (c *controlPlane) applyUsageOverlay(command string) {
	t, dir := c.t, filepath.Join(c.t.TempDir(), "deploy")
	check(t, os.CopyFS(dir, os.DirFS("../../kube/deploy")))
	path := filepath.Join(dir, "kustomization.yaml")
	check(t, os.WriteFile(path, []byte(strings.Replace(testutil.ReadFile(t, path), "# components:", "components:", 1)), 0o600))
	c.kubectl("", "apply", "--warnings-as-errors", "-k", dir)

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "clustermeter", Name: "clustermeter-kube"}}
	check(t, c.admin.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment))
	spec := deployment.Spec.Template.Spec
	check(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: deployment.Namespace, Name: spec.Volumes[0].PersistentVolumeClaim.ClaimName}, new(corev1.PersistentVolumeClaim)))
	testutil.WantEqual(t, *spec.SecurityContext.FSGroup, *spec.SecurityContext.RunAsGroup)

	volume, container := t.TempDir(), spec.Containers[0]
	var args []string
	for _, arg := range container.Args {
		if !strings.HasPrefix(arg, "-web") {
			args = append(args, strings.Replace(arg, container.VolumeMounts[0].MountPath, volume, 1))
		}
	}
	token := c.tokenOf(metav1.ObjectMeta{Namespace: deployment.Namespace, Name: spec.ServiceAccountName}, "/api/v1/pods")
	startExporter(t, command, c.kubeconfig(c.address, token), args...).await(usageUp, 1)
	testutil.Must(os.Stat(filepath.Join(volume, "usage.db")))
}
