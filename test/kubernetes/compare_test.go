package kubernetes_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// kubeStateMetrics is the newest release that builds with Go 1.26.
const kubeStateMetrics = "k8s.io/kube-state-metrics/v2@v2.20.0"

const comparedPods, comparedNodes, comparedNamespaces = 10_000, 500, 50

// BenchmarkBesideKubeStateMetrics runs each exporter in turn on the same cluster,
// and scrapes it 21 times. It reads their memory from Linux's /proc.
func BenchmarkBesideKubeStateMetrics(b *testing.B) {
	c := startControlPlane(b)
	ours, theirs := installCommand(b), install(b, "kube-state-metrics", kubeStateMetrics)
	c.populate()
	kubeconfig := c.kubeconfig(c.address, c.token)

	b.Run("kube-state-metrics", func(b *testing.B) {
		address := testutil.FreeAddress()
		host, port, _ := net.SplitHostPort(address)
		_, telemetry, _ := net.SplitHostPort(testutil.FreeAddress())
		p := start(b, theirs, nil, "--kubeconfig", kubeconfig, "--resources=pods,nodes",
			"--host", host, "--port", port, "--telemetry-host", host, "--telemetry-port", telemetry)
		measure(b, p, address, `kube_pod_status_phase\{.*phase="Running".*`, `kube_node_info\{.*`)
	})
	b.Run("clustermeter-kube", func(b *testing.B) {
		address := testutil.FreeAddress()
		host, port, _ := net.SplitHostPort(address)
		p := start(b, ours, []string{"OTEL_METRICS_EXPORTER=prometheus", "OTEL_EXPORTER_PROMETHEUS_HOST=" + host, "OTEL_EXPORTER_PROMETHEUS_PORT=" + port},
			"-kubeconfig", kubeconfig, "-watch", "30s")
		measure(b, p, address, `cluster_scheduler_job_active\{.*state="running".*`, `cluster_scheduler_node_registered\{.*`)
	})
}

// measure waits until the series that match pods and nodes sum to the whole
// cluster, and then reports on the exporter.
func measure(b *testing.B, p *process, address, pods, nodes string) {
	web := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableCompression: true}}
	var page []byte
	eventually(b, func() (err error) {
		page, err = get(web, "http://"+address+"/metrics")
		if err == nil && (total(page, pods) != comparedPods || total(page, nodes) != comparedNodes) {
			err = fmt.Errorf("the page has %v pods and %v nodes", total(page, pods), total(page, nodes))
		}
		return err
	})
	var times []time.Duration
	for range 21 {
		time.Sleep(time.Second) // so that one scrape's garbage is not the next one's cost
		began := time.Now()
		check(b, download(web, "http://"+address+"/metrics", io.Discard))
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	status := []byte(testutil.ReadFile(b, fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bytes.Count(page, []byte("\n"))-bytes.Count(page, []byte("\n#"))-1), "series")
	b.ReportMetric(float64(len(page))/1e6, "MB/scrape")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "ms/scrape")
	b.ReportMetric(total(status, `VmRSS:\s*`)*1024/1e6, "MB-resident")
	b.ReportMetric(total(status, `VmHWM:\s*`)*1024/1e6, "MB-peak")
	p.stop(os.Kill)
}

// total adds up the numbers that follow the pattern and a space, at the start of a line.
func total(text []byte, pattern string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`\s(\d+)`).FindAllSubmatch(text, -1) {
		sum += testutil.Must(strconv.ParseFloat(string(match[1]), 64))
	}
	return sum
}

// populate creates the nodes, and running pods that are spread evenly over them.
func (c *controlPlane) populate() {
	var typical corev1.Pod
	check(c.t, yaml.UnmarshalStrict([]byte(testutil.ReadFile(c.t, "../../kube/cmd/clustermeter-kube/testdata/pod.yaml")), &typical))
	var nodes []string
	for i := range comparedNodes {
		node := newNode(fmt.Sprint("pool", i%5), i, "cpu=32 memory=128Gi ephemeral-storage=200Gi")
		c.create(node)
		nodes = append(nodes, node.Name)
	}
	var creating sync.WaitGroup
	for n := range comparedNamespaces {
		namespace := fmt.Sprint("namespace-", n)
		c.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		creating.Go(func() {
			for i := n; i < comparedPods && !c.t.Failed(); i += comparedNamespaces {
				pod := typical.DeepCopy()
				pod.Namespace, pod.Name, pod.Spec.NodeName = namespace, fmt.Sprintf("checkout-7d9c6b5f48-%05d", i), nodes[i%len(nodes)]
				err := c.admin.Create(c.t.Context(), pod)
				pod.Status = *typical.Status.DeepCopy()
				if err == nil {
					err = c.admin.Status().Update(c.t.Context(), pod)
				}
				if err != nil {
					c.t.Error(err)
				}
			}
		})
	}
	creating.Wait()
	if c.t.Failed() {
		c.t.FailNow()
	}
}
