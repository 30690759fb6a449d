package kubernetes_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/faults"
)

const (
	podsUp             = `cluster_kube_watch_up\{.*resource="pods".*`
	heldGPUs, usedGPUs = `cluster_scheduler_resource_allocated\{.*`, `cluster_scheduler_resource_consumed_total\{.*`
	succeededGPUs      = `cluster_scheduler_run_resource_consumed_total\{.*state="succeeded".*`

	shortTimeout = "-timeout=4s"
	silenceLimit = 6 * time.Second // of a watch, with that timeout
)

// rideOutOutages freezes each program in turn, for longer than the exporter waits for
// an answer. Each time a pod finishes meanwhile, and the GPU-seconds must come out true.
func (c *controlPlane) rideOutOutages(e exporter, probes ...*corev1.Probe) {
	<-time.After(time.Second) // the API's times have no fractions, and one before the exporter's start counts less
	steady := newPod("outage", "steady", gpu+"=50", onNode("n"))
	c.create(steady)
	var finished float64 // GPU-seconds
	for i, frozen := range []*process{e.process, c.etcd, c.server} {
		pod := newPod("outage", fmt.Sprint("pod-", i), gpu+"=4", onNode("n"))
		c.create(pod)
		e.await(heldGPUs, 54)
		check(c.t, frozen.Process.Signal(syscall.SIGSTOP))
		<-time.After(time.Second)
		end := metav1.Now().Rfc3339Copy()
		finished += 4 * end.Sub(pod.CreationTimestamp.Time).Seconds()
		report := sync.OnceFunc(func() { // as the kubelet does, as soon as it can
			c.update(pod, "status", succeeds, func(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt = end })
			c.remove(pod)
		})
		if frozen == e.process {
			report()
		}
		<-time.After(silenceLimit)
		if frozen == c.server {
			e.await(podsUp, 0)
		}
		if frozen != e.process {
			testutil.WantEqual(c.t, total(testutil.Must(e.get("/metrics")), heldGPUs), 54)
			for _, probe := range probes {
				testutil.Must(e.get(probe.HTTPGet.Path))
			}
		}
		check(c.t, frozen.Process.Signal(syscall.SIGCONT))
		report()

		e.await(podsUp, 1)
		e.await(succeededGPUs, finished)
		truth := func() float64 { return finished + 50*time.Since(steady.CreationTimestamp.Time).Seconds() }
		eventually(c.t, func() error {
			least := truth()
			if got := total(testutil.Must(e.get("/metrics")), usedGPUs); got < least-2 || got > truth()+1 {
				return fmt.Errorf("after %s was frozen, there are %v GPU-seconds, want %v", frozen.Path, got, least)
			}
			return nil
		})
	}
}

// testFaultyProxies runs an exporter behind each fault at the same time.
func testFaultyProxies(t *testing.T, c *controlPlane) {
	const pods = 260 // two pages
	command := installCommand(t)
	for i := range pods {
		c.create(newPod("proxied", fmt.Sprint("pod-", i), ""))
	}
	var all sync.WaitGroup
	defer all.Wait()
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		for _, fault := range []faults.Fault{faults.Stall, faults.Cut, faults.Forbid, faults.ExpireLogin} {
			all.Go(func() {
				t.Run(protocol+" "+string(fault), func(t *testing.T) {
					proxy := faults.Start(t, "https://"+c.address, c.web.Transport, protocol)
					proxy.Set(faults.ExpireContinues)
					e := startExporter(t, command, proxy.Kubeconfig, "-watch=1s", "-n=proxied")
					testutil.WantEqual(t, proxy.Expired(), 1)
					e.await(livePods, pods)

					proxy.Set(fault)
					took := e.await(podsUp, 0)
					t.Logf("noticed after %.1f s", took.Seconds())
					if took > 45*time.Second {
						t.Error("that is too long")
					}
					eventually(t, func() error {
						if !strings.Contains(e.output(), "the watch of pods is down: ") {
							return errors.New("the outage is not logged")
						}
						return nil
					})
					proxy.Set(faults.None)
					e.await(podsUp, 1)
					e.await(livePods, pods)
					e.await(endedPods, 0)
				})
			})
		}
	}
}
