package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// A cluster is the sources of objects on one API server.
type cluster struct {
	*flags
	console console
	client  *client

	// A source is nil if it is not read.
	pods, nodes, quotas, slices, claims, classes, taintRules *source
	workloads, localQueues, clusterQueues, cohorts, flavors  *source
	sources                                                  []*source // the others
	notes                                                    []string  // what a reader of the figures must know

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// findCluster reads the configuration. It sends no request.
func (c console) findCluster(f *flags) (*cluster, error) {
	client, err := newClient(f)
	return &cluster{flags: f, console: c, client: client, cancel: func() {}}, err
}

func (c *cluster) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
	c.console.Log(format, args...)
}

// list starts the sources, which run until stop, and returns once they have all their
// objects. An error before then is final: it is most likely the setup's.
func (c *cluster) list(ctx context.Context) error {
	if err := c.chooseSources(ctx); err != nil {
		return orInterrupted(ctx, err)
	}
	var running context.Context
	running, c.cancel = context.WithCancel(context.WithoutCancel(ctx)) // so that the last export does not show an outage
	for _, s := range c.sources {
		c.running.Go(func() { s.informer.RunWithContext(running) })
	}
	progress := c.newProgress()
	err := until(ctx, func() (bool, error) {
		progress.show()
		return c.started()
	})
	progress.clear()
	if err == nil {
		c.noteUnusedLabels()
	}
	return err
}

func (c *cluster) started() (all bool, _ error) {
	all = true
	for _, s := range c.sources {
		started, err := s.started(c.watching())
		if err != nil {
			return false, err
		}
		all = all && started
	}
	return all, nil
}

// stop returns when the sources have stopped.
func (c *cluster) stop() {
	c.cancel()
	c.running.Wait()
}

func (c *cluster) noteUnusedLabels() {
	if noneHas(cached[*corev1.Pod](c.pods), c.queueLabel) {
		c.note("no pod has the label %s, so the queues are namespaces; see -queue-label", c.queueLabel)
	}
	if noneHas(cached[*corev1.Pod](c.pods), c.userLabel) {
		c.note("no pod has the label %s, so none has a user; see -user-label", c.userLabel)
	}
	if noneHas(cached[*corev1.Pod](c.pods), c.projectLabel) {
		c.note("no pod has the label %s, so none has a project; see -project-label", c.projectLabel)
	}
	c.noteUncopiedLabel(c.userLabel, "the user of each is its namespace")
	c.noteUncopiedLabel(c.projectLabel, "none has a project")
	if noneHas(cached[*corev1.Node](c.nodes), c.poolLabel) {
		c.note("no node has the label %s, so all are in one pool; see -pool-label", c.poolLabel)
	}
}

// noneHas is false if there is no label or no object.
func noneHas[T metav1.Object](objects iter.Seq[T], label string) (none bool) {
	for object := range objects {
		if label == "" || object.GetLabels()[label] != "" {
			return false
		}
		none = true
	}
	return none
}

var errInterrupted = errors.New("interrupted before the cluster was read")

func orInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func until(ctx context.Context, done func() (bool, error)) error {
	return orInterrupted(ctx, wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return done() }))
}

func isDaemonSets(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" })
}
