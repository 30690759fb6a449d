package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

// sourceName is also the default name of the cluster in a usage record.
const sourceName = "kubernetes"

// A cluster is the [command.Source] for one API server.
type cluster struct {
	flags
	run    *command.Run
	client *client

	// A source is nil if it is not read.
	pods, nodes, quotas, slices, claims, classes, taintRules *source
	workloads, localQueues, clusterQueues, cohorts, flavors  *source
	sources                                                  []*source // every source above that is read

	podWatcher   *kube.Watcher
	kueueWatcher *kueue.Watcher // nil unless Kueue is read

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (c *cluster) Configure(r *command.Run) (err error) {
	if err := c.check(r); err != nil {
		return err
	}
	c.run = r
	r.RecordName = c.overrides.Context.Cluster
	c.client, err = newClient(&c.flags, r.KeepsUsage())
	return err
}

func (c *cluster) Open(ctx context.Context, r *command.Run) ([]*command.Cluster, error) {
	if r.Why != "" {
		c.widenForWhy(ctx)
	}
	if err := c.list(ctx); err != nil {
		return nil, err
	}
	if len(r.Shapes) > 0 && c.nodes == nil && !c.watching() {
		return nil, errors.New("-fit needs the nodes and the pods of all namespaces, which you may not list")
	}
	if _, err := watchSet.Open(r.Registry, func(context.Context) ([]*source, error) { return c.sources, nil }); err != nil {
		return nil, err
	}
	if err := c.record(ctx); err != nil {
		return nil, err
	}
	return []*command.Cluster{{Sets: c.sets(), Source: sourceName, Usage: r.Recorder(sourceName), Current: c.pods.current, Health: c.health}}, nil
}

func (c *cluster) watching() bool { return c.run.Interval > 0 }

// list starts the sources, which run until stop, and returns once all have listed their objects. An error
// before then ends the command, since it most likely comes from the setup.
func (c *cluster) list(ctx context.Context) error {
	if err := c.chooseSources(ctx); err != nil {
		return err
	}
	var running context.Context
	running, c.cancel = context.WithCancel(context.WithoutCancel(ctx)) // so that the last export does not show an outage
	for _, s := range c.sources {
		c.running.Go(func() { s.informer.RunWithContext(running) })
	}
	c.run.CountProgress(func() (objects int64) {
		for _, s := range c.sources {
			objects += s.listed.Load()
		}
		return objects
	})
	for _, s := range c.sources {
		if err := waitUntil(ctx, func() (bool, error) { return s.started(c.watching()) }); err != nil {
			return err
		}
	}
	c.noteUnusedLabels()
	return nil
}

// stop closes the watchers, and waits for the sources to stop.
func (c *cluster) stop() {
	c.podWatcher.Close()
	c.kueueWatcher.Close()
	c.cancel()
	c.running.Wait()
}

func (c *cluster) noteUnusedLabels() {
	const uncopied = "; add it to integrations.labelKeysToCopy in Kueue's configuration"
	ofPod := func(pod *corev1.Pod, key string) string { return pod.Labels[key] }
	ofNode := func(node *corev1.Node, key string) string { return node.Labels[key] }
	noteIfNoneHas(c, c.pods, ofPod, c.queueLabel, "no pod has the label %s, so the queues are namespaces; see -queue-label")
	noteIfNoneHas(c, c.pods, ofPod, c.userLabel, "no pod has the label %s, so none has a user; see -user-label")
	noteIfNoneHas(c, c.pods, ofPod, c.projectLabel, "no pod has the label %s, so none has a project; see -project-label")
	noteIfNoneHas(c, c.workloads, (*api.Workload).Label, c.userLabel, "no workload or pod template has the label %s, so the user of each is its namespace"+uncopied)
	noteIfNoneHas(c, c.workloads, (*api.Workload).Label, c.projectLabel, "no workload or pod template has the label %s, so none has a project"+uncopied)
	noteIfNoneHas(c, c.nodes, ofNode, c.poolLabel, "no node has the label %s, so all are in one pool; see -pool-label")
}

// noteIfNoneHas logs a note if a source has objects and none has the label key.
func noteIfNoneHas[T any](c *cluster, s *source, label func(T, string) string, key, note string) {
	if key == "" || s == nil {
		return
	}
	objects := s.informer.GetStore().List()
	hasLabel := func(p any) bool {
		object, ok := s.unpack(p.(*packed)).(T)
		return ok && label(object, key) != ""
	}
	if len(objects) > 0 && !slices.ContainsFunc(objects, hasLabel) {
		c.run.Note(note, key)
	}
}

func waitUntil(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
}

func ownedByDaemonSet(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" })
}
