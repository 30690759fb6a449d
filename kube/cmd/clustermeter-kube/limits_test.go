package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/heap"
)

// BenchmarkLimits reads a cluster of the largest size that Kubernetes supports,
// and one of a tenth of that. The time includes the fake server's. The memory is
// the live heap, with the caches, the nodes and one collection.
func BenchmarkLimits(b *testing.B) {
	for _, c := range []struct {
		pods     int
		accounts bool
	}{{15_000, false}, {150_000, false}, {150_000, true}} {
		pods, accounts := c.pods, fmt.Sprint("accounts=", c.accounts)
		b.Run(fmt.Sprint("pods=", pods, ",", accounts), func(b *testing.B) {
			nodes, typical := pods/30, typicalPod(b)
			node := func(i int) string { return fmt.Sprintf("node-%05d.compute.example.com", i%nodes) }
			serve(b, objects{
				nodes: items[corev1.Node]{nodes, func(i int) corev1.Node { return newNode(node(i), fmt.Sprint("pool-", i%5), "cpu=32 memory=128Gi") }},
				pods: items[corev1.Pod]{pods, func(i int) corev1.Pod {
					pod := *typical
					pod.Namespace, pod.Name, pod.UID = fmt.Sprint("namespace-", i%50), fmt.Sprintf("checkout-7d9c6b5f48-%06d", i), uuid.NewUUID()
					pod.ResourceVersion, pod.CreationTimestamp, pod.Spec.NodeName = fmt.Sprint(1_000_000_000+i), *pod.Status.StartTime, node(i)
					return pod
				}},
			})
			var reading, collecting time.Duration
			var held int64
			for b.Loop() {
				rig, before := testutil.NewRig(b, instrument.WithSeriesLimit(10_000)), heap.Live()
				began := time.Now()
				cluster := read(b, rig.Registry, "-"+accounts)
				reading += time.Since(began)
				rig.Want("cluster.scheduler.job.active", float64(pods))
				held += heap.Live() - before
				began = time.Now()
				rig.Want("cluster.scheduler.node.registered", float64(nodes))
				collecting += time.Since(began)
				cluster.stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(reading.Seconds()*1e6/float64(b.N*pods), "µs/pod")
			b.ReportMetric(float64(held)/float64(b.N*pods), "B/pod")
			b.ReportMetric(collecting.Seconds()*1e3/float64(b.N), "ms/collection")
		})
	}
}

// onRegistry is a cluster that records on a Registry of the test's.
type onRegistry struct {
	*cluster
	reg *instrument.Registry
}

func (c onRegistry) Open(ctx context.Context, r *command.Run) ([]*command.Cluster, error) {
	r.Registry = c.reg
	return c.cluster.Open(ctx, r)
}

// read returns a cluster that has been read, and is still watched.
func read(t testing.TB, reg *instrument.Registry, args ...string) *cluster {
	c := &cluster{cancel: func() {}}
	testutil.WantEqual(t, command.Console{Stdout: io.Discard, Stderr: io.Discard}.Run(t.Context(), name, "", onRegistry{c, reg}, args), command.ExitOK)
	return c
}

// readBacklog returns the live heap for each of n pending workloads, whose template
// is the typical pod with a GPU, in 200 namespaces and 20 ClusterQueues.
func readBacklog(t testing.TB, n int) (bytes float64) {
	pod := typicalPod(t)
	pod.Spec.Containers[0].Resources.Requests["nvidia.com/gpu"] = list("n=1")["n"]
	template := testutil.Must(json.Marshal(corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}))
	serve(t, objects{others: map[string]items[string]{
		kueuePath + "workloads": {n, func(i int) string {
			return fmt.Sprintf(`{"metadata": {"namespace": "team-%d", "name": "job-finetune-large-%06d-8f3c1", "uid": %q, "resourceVersion": "%d",
				"creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"kueue.x-k8s.io/job-uid": %[3]q}},
				"spec": {"queueName": "main", "priorityClassRef": {"name": "low"}, "podSets": [{"name": "main", "count": %[5]d, "template": %[6]s}]},
				"status": {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "lastTransitionTime": "2026-01-01T00:00:01Z",
				"message": "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a100, %[5]d more needed"}]}}`,
				i%200, i, uuid.NewUUID(), 1_000_000_000+i, 1+i%64, template)
		}},
		kueuePath + "localqueues": {200, func(i int) string {
			return fmt.Sprintf(`{"metadata": {"namespace": "team-%d", "name": "main"}, "spec": {"clusterQueue": "queue-%d"}}`, i, i%20)
		}},
		kueuePath + "clusterqueues": {20, func(i int) string { return fmt.Sprintf(`{"metadata": {"name": "queue-%d"}}`, i) }},
	}})
	rig, before := testutil.NewRig(t, instrument.WithSeriesLimit(10_000)), heap.Live()
	cluster := read(t, rig.Registry)
	defer cluster.stop()
	rig.Want("cluster.scheduler.job.waiting reason=quota_in_use", float64(n))
	return float64(heap.Live()-before) / float64(n)
}

func BenchmarkBacklog(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(readBacklog(b, 50_000), "B/workload")
	}
}
