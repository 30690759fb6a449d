package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/kueue"
	"github.com/clustermeter/clustermeter/scheduler"
)

// watchers holds the sets that are fed from a cluster's sources.
type watchers struct {
	pods  *kube.Watcher
	kueue *kueue.Watcher // nil unless Kueue is read
}

// record opens the sets on reg, and returns once they have all that has been listed.
func (c *cluster) record(ctx context.Context, reg *instrument.Registry) (w watchers, err error) {
	if c.workloads == nil {
		w.pods, err = c.watchPods(ctx, reg)
		return w, err
	}
	if w.kueue, err = c.watchKueue(reg); err != nil {
		return w, err
	}
	if w.pods, err = c.watchPods(ctx, reg, kube.WithKueue(w.kueue)); err != nil {
		return w, err
	}
	return w, until(ctx, func() (bool, error) { return w.kueue.HasSynced(), nil })
}

func (w watchers) close() {
	w.pods.Close()
	w.kueue.Close()
}

func (c *cluster) watchPods(ctx context.Context, reg *instrument.Registry, more ...kube.Option) (*kube.Watcher, error) {
	w, err := kube.Watch(reg, c.pods, informerOf(c.nodes), append(c.options(), more...)...)
	if err != nil {
		return nil, err
	}
	if err := until(ctx, func() (bool, error) { return w.HasSynced(), nil }); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (c *cluster) options() []kube.Option {
	options := []kube.Option{kube.WithPodFilter(c.counts)}
	if c.queueLabel != "" {
		options = append(options, kube.WithQueueLabel(c.queueLabel))
	}
	if c.poolLabel != "" {
		options = append(options, kube.WithPoolLabel(c.poolLabel))
	}
	if c.nodeSelector != nil {
		options = append(options, kube.WithNodeFilter(func(node *corev1.Node) bool { return c.nodeSelector.Matches(labels.Set(node.Labels)) }))
	}
	if c.accounts {
		options = append(options, kube.WithUserFunc(func(pod *corev1.Pod) string { return pod.Labels[c.userLabel] }))
	}
	if c.projectLabel != "" {
		options = append(options, kube.WithProjectLabel(c.projectLabel))
	}
	if c.quotas != nil {
		options = append(options, kube.WithQuotas(c.quotas))
	}
	if c.slices != nil {
		options = append(options, kube.WithDevices(c.slices, c.claims))
	}
	if c.classes != nil {
		options = append(options, kube.WithDeviceClasses(c.classes))
	}
	if c.taintRules != nil {
		options = append(options, kube.WithDeviceTaintRules(c.taintRules))
	}
	for _, s := range c.shapes {
		if c.watching() {
			options = append(options, kube.WithSchedulerOptions(scheduler.WithShape(s.name, s.requests)))
		}
	}
	return options
}

func (c *cluster) counts(pod *corev1.Pod) bool {
	return (c.namespace == "" || pod.Namespace == c.namespace) && (c.selector == nil || c.selector.Matches(labels.Set(pod.Labels))) &&
		(!c.skipDaemonSets || !isDaemonSets(pod))
}

// informerOf returns a nil Informer for a nil source.
func informerOf(s *source) kube.Informer {
	if s == nil {
		return nil
	}
	return s
}
