package kueue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

type figures = map[string]float64

const waits = "cluster.scheduler.job.wait.duration scheduler=kueue"

// A rig is a Watcher on fake informers.
type rig struct {
	*testutil.Rig
	*kueue.Watcher
	workloads, localQueues, clusterQueues, cohorts, flavors *informertest.Informer

	podWatcher  *kube.Watcher // it is joined to Kueue's
	pods, nodes *informertest.Informer
}

func newRig(t testing.TB, base *testutil.Rig) *rig {
	r := &rig{Rig: base}
	for _, informer := range []**informertest.Informer{&r.workloads, &r.localQueues, &r.clusterQueues, &r.cohorts, &r.flavors, &r.pods, &r.nodes} {
		*informer = informertest.New(t)
	}
	return r
}

// withPods watches pods and nodes too, in a set with the attribute scheduler="pods".
func (r *rig) withPods(options ...kube.Option) *rig {
	r.podWatcher = testutil.Must(kube.Watch(r.Registry.With(attribute.String("scheduler", "pods")), r.pods, r.nodes, append(options, kube.WithKueue(r.Watcher))...))
	return r
}

func (r *rig) Close() {
	r.podWatcher.Close()
	r.Watcher.Close()
}

func (r *rig) watch(options ...kueue.Option) {
	informers := kueue.Informers{Workloads: r.workloads, LocalQueues: r.localQueues, ClusterQueues: r.clusterQueues, Cohorts: r.cohorts, ResourceFlavors: r.flavors}
	r.Watcher = testutil.Must(kueue.Watch(r.Registry, informers, options...))
}

// run runs a test in a synctest bubble, and requires that nothing is ignored.
func run(t *testing.T, test func(*testing.T, *rig), options ...kueue.Option) {
	t.Helper()
	testutil.Run(t, func(t *testing.T, base *testutil.Rig) {
		base.Prefix = "cluster.scheduler."
		r := newRig(t, base)
		r.watch(options...)
		defer func() { r.Close() }()
		test(t, r)
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

// withQueues creates the ClusterQueue "research", and the LocalQueue that workloads name.
func (r *rig) withQueues() *rig {
	r.clusterQueues.Set(object("ClusterQueue", "research", ""))
	r.localQueues.Set(object("LocalQueue", "ml/main", "spec: {clusterQueue: research}"))
	return r
}

func object(kind, key, text string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte("{apiVersion: kueue.x-k8s.io/v1beta2, kind: "+kind+", "+text+"}"), &o.Object); err != nil {
		panic(err)
	}
	o.SetName(key)
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		o.SetNamespace(namespace)
		o.SetName(name)
	}
	return o
}

// A workload goes through the changes that Kueue makes to one. It asks for two pods of four GPUs.
type workload struct {
	name, metadata, spec, podSets, status, admission string
	conditions                                       []condition
}

type condition struct{ kind, status, reason, message, since string }

func stamp() string { return time.Now().UTC().Format(time.RFC3339) }

func newWorkload(name string) *workload {
	return &workload{
		name: name, metadata: fmt.Sprintf("uid: uid-%s, creationTimestamp: %q,", name, stamp()),
		podSets: "{name: main, count: 2, template: {spec: {containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, nvidia.com/gpu: 4}}}]}}}",
	}
}

func (w *workload) object() *unstructured.Unstructured {
	var conditions string
	for _, c := range w.conditions {
		conditions += fmt.Sprintf("{type: %s, status: %q, reason: %q, message: %q, lastTransitionTime: %q},", c.kind, c.status, c.reason, c.message, c.since)
	}
	return object("Workload", "ml/"+w.name, fmt.Sprintf("metadata: {%s}, spec: {%s queueName: main, podSets: [%s]}, status: {%s %s conditions: [%s]}",
		w.metadata, w.spec, w.podSets, w.status, w.admission, conditions))
}

// set keeps the time of a condition whose status stays, as Kueue does.
func (w *workload) set(kind, status, reason, message string) *workload {
	c := condition{kind, status, reason, message, stamp()}
	i := slices.IndexFunc(w.conditions, func(c condition) bool { return c.kind == kind })
	if i < 0 {
		w.conditions = append(w.conditions, c)
		return w
	}
	if w.conditions[i].status == status {
		c.since = w.conditions[i].since
	}
	w.conditions[i] = c
	return w
}

func (w *workload) after(seconds time.Duration) *workload {
	time.Sleep(seconds * time.Second)
	return w
}

func (w *workload) refuse(message string) *workload {
	return w.set("QuotaReserved", "False", "Pending", message)
}

func (w *workload) reserve() *workload {
	w.admission = `admission: {clusterQueue: research, podSetAssignments: [
		{name: main, count: 2, flavors: {cpu: general, nvidia.com/gpu: a100}, resourceUsage: {cpu: 2, nvidia.com/gpu: 8}}]},`
	if slices.ContainsFunc(w.conditions, func(c condition) bool { return c.kind == "Evicted" }) {
		w.set("Evicted", "False", "QuotaReserved", "")
	}
	return w.set("QuotaReserved", "True", "QuotaReserved", "")
}

func (w *workload) admit() *workload { return w.reserve().set("Admitted", "True", "Admitted", "") }

func (w *workload) evict(reason string) *workload { return w.set("Evicted", "True", reason, "evicted") }

// release is what follows an eviction. Only a preempted workload is requeued at once.
func (w *workload) release(requeued string) *workload {
	w.admission = ""
	return w.refuse("evicted").set("Admitted", "False", "NoReservation", "").set("Requeued", requeued, "", "")
}

func (w *workload) finish(reason string) *workload { return w.set("Finished", "True", reason, "") }

func (r *rig) see(all ...*workload) {
	for _, w := range all {
		r.workloads.Set(w.object())
	}
}
