package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// The answers of a mock API server. The module kube is itself tested against a real one.
const (
	kubeList = `{"apiVersion": "v1", "kind": %q, "metadata": {"resourceVersion": "1"}, "items": [%s]}`
	kubeNode = `{"metadata": {"name": %q, "uid": %[1]q, "labels": {"node.kubernetes.io/instance-type": %q}}, "status": {
		"allocatable": {"cpu": "32", "memory": "256Gi", "nvidia.com/gpu": "8"}, "conditions": [{"type": "Ready", "status": "True"}]}}`
	kubeQuota = `{"metadata": {"name": "q", "namespace": "ml", "uid": "q"}, "spec": {"hard": {"requests.cpu": "64", "requests.nvidia.com/gpu": "64"}},
		"status": {"hard": {"requests.cpu": "64", "requests.nvidia.com/gpu": "64"}}}`
	kubePod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "%d", "uid": "%[1]d", "namespace": "ml", "resourceVersion": "2", "creationTimestamp": %q,
		"labels": {"user": "ada"}},
		"spec": {"nodeName": %q, "containers": [{"name": "c", "resources": {"requests": {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "1"}}}]}, "status": %s}`
	kubeUnschedulable = `{"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
		"message": "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."}]}`
	kubePulling = `{"phase": "Pending", "containerStatuses": [{"name": "c", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]}`
	kubeRunning = `{"phase": "Running", "containerStatuses": [{"name": "c", "state": {"running": {"startedAt": %q}}}]}`
)

// streamPods tells of pods that wait, stall, run and succeed, one after another.
func streamPods(w http.ResponseWriter, r *http.Request) {
	created := time.Now()
	send := func(pod int, node, status string) {
		fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s}`, fmt.Sprintf(kubePod, pod, created.Format(time.RFC3339), node, status))
		_ = http.NewResponseController(w).Flush() // a client that left ends the loop
	}
	ticks := time.Tick(200 * time.Millisecond)
	for pod := 0; pod < 3000 && r.Context().Err() == nil; pod++ {
		send(pod+3, "", kubeUnschedulable)
		send(pod+2, "n", kubePulling)
		send(pod+1, "n", fmt.Sprintf(kubeRunning, time.Now().Format(time.RFC3339)))
		send(pod, "n", `{"phase": "Succeeded"}`)
		<-ticks
	}
}

// mockKubernetes starts an API server with those pods and nodes, and returns it with the file of its
// kubeconfig. watchPods serves the changes to pods, unless it is nil.
func mockKubernetes(t *testing.T, pods, nodes []string, watchPods http.HandlerFunc) (*httptest.Server, string) {
	t.Helper()
	lists := map[string]string{
		"pods":           fmt.Sprintf(kubeList, "PodList", strings.Join(pods, ",")),
		"nodes":          fmt.Sprintf(kubeList, "NodeList", strings.Join(nodes, ",")),
		"resourcequotas": fmt.Sprintf(kubeList, "ResourceQuotaList", kubeQuota),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch resource := path.Base(r.URL.Path); {
		case lists[resource] == "": // as a server without that API answers
			http.NotFound(w, r)
		case !r.URL.Query().Has("watch"):
			fmt.Fprint(w, lists[resource])
		case resource == "pods" && watchPods != nil:
			watchPods(w, r)
		default: // a watch that outlasts its timeout counts as down
			_ = http.NewResponseController(w).Flush() // a client that left ends the wait
			select {
			case <-r.Context().Done():
			case <-time.After(testutil.Must(time.ParseDuration(r.URL.Query().Get("timeoutSeconds") + "s"))):
			}
		}
	}))
	t.Cleanup(server.Close)
	return server, peer.WriteFile(t, t.TempDir(), "kubeconfig", fmt.Sprintf(
		`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, server.URL))
}

func TestKubeFillsTheSchedulersPanelsAndIsMissedWhenItDies(t *testing.T) {
	t.Parallel()
	const starving = "ClusterQueueStarving pending ml"
	oldPod := fmt.Sprintf(kubePod, -1, time.Now().Add(-time.Hour).Format(time.RFC3339), "", kubeUnschedulable)
	server, kubeconfig := mockKubernetes(t, []string{oldPod}, []string{fmt.Sprintf(kubeNode, "n", "a100")}, streamPods)
	c, address := peer.NewCollector(t).Start(), testutil.FreeAddress()
	p := peer.StartPrometheus(t, c.Metrics, address)
	commands := map[string]*peer.Process{}
	for _, route := range routes {
		commands[route] = peer.Start(t, "kube", routeEnv(route, c, p, address), "-kubeconfig", kubeconfig, "-watch=1s", "-user-label=user", "-fit=one:nvidia.com/gpu=1")
	}

	for _, route := range routes {
		for _, file := range dashboardFiles() {
			panels, _ := queriesOf(t, file, "$job", route, "$scheduler", "()", "$queue", "ml", "$user", "ada", "$pool", "a100", "$resource", "nvidia.com/gpu")
			awaitData(t, p, slices.DeleteFunc(panels, func(q query) bool {
				// A pod never returns to waiting, the API does not tell of attempts, no quota is an account's, and no GPU is measured.
				return !strings.Contains(q.text, "cluster_scheduler") || len(submatches("(_requeues_|_attempt_|_quota_used|_resource_busy)", q.text)) > 0
			}))
		}
		awaitAlerts(t, p, route, starving)
	}

	commands[scraped].Stop(syscall.SIGKILL) // on the other routes it would still show for minutes
	awaitAlerts(t, p, scraped, "ClusterWatchGone pending")

	// An outage of the API server adds alerts, and resolves none.
	server.Listener.Close()
	server.CloseClientConnections()
	for _, route := range []string{throughCollector, direct} {
		awaitAlerts(t, p, route, "ClusterKubeWatchDown pending nodes", "ClusterKubeWatchDown pending pods", "ClusterKubeWatchDown pending resourcequotas", starving)
	}
}

func TestOnlyThePoolThatAPodWaitsForIsCalledFragmented(t *testing.T) {
	t.Parallel()
	var pods, nodes []string
	addPod := func(namespace, node, pool string, gpus, gib int, status string) {
		pods = append(pods, fmt.Sprintf(`{"metadata": {"name": "%d", "uid": "%[1]d", "namespace": %q, "creationTimestamp": %q}, "spec": {
			"nodeName": %q, "nodeSelector": {"node.kubernetes.io/instance-type": %q},
			"containers": [{"name": "c", "resources": {"requests": {"nvidia.com/gpu": "%d", "memory": "%dGi"}}}]}, "status": %s}`,
			len(pods), namespace, time.Now().Format(time.RFC3339), node, pool, gpus, gib, status))
	}
	for pool, heldOnEachNode := range map[string][]int{"a100": {2, 4}, "h100": {1}, "l4": {7, 7, 7, 7, 7}, "v100": {8}} {
		for i, held := range heldOnEachNode {
			name := fmt.Sprint(pool, "-", i)
			nodes = append(nodes, fmt.Sprintf(kubeNode, name, pool))
			addPod("serve", name, pool, held, 100, fmt.Sprintf(kubeRunning, time.Now().Format(time.RFC3339)))
		}
	}
	addPod("lacks-memory", "", "h100", 4, 200, kubeUnschedulable)
	addPod("lacks-a-node", "", "a100", 8, 1, kubeUnschedulable)

	_, kubeconfig := mockKubernetes(t, pods, nodes, nil)
	p := peer.StartPrometheus(t, "")
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + p.OTLP(), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_SERVICE_NAME=" + direct}
	peer.Start(t, "kube", env, "-kubeconfig", kubeconfig, "-watch=1s", "-accounts")
	p.Await(figures{`count(clustermeter:waiting_job_size{resource="nvidia.com/gpu"})`: 2})
	awaitAlerts(t, p, direct, "ClusterPoolFragmented pending a100 nvidia.com/gpu")
}
