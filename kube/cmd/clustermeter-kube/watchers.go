package main

import (
	"cmp"
	"context"
	"math"

	"go.opentelemetry.io/otel/metric/noop"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/kueue"
	"github.com/clustermeter/clustermeter/scheduler"
)

var (
	podWords      = command.Words{Job: "pod", Disk: string(corev1.ResourceEphemeralStorage), Namespaced: true}
	workloadWords = command.Words{Job: "workload", Queue: "ClusterQueue", Pool: "flavor", Outside: "outside Kueue", Disk: podWords.Disk, Namespaced: true}
)

// record opens the sets, and returns once they have recorded all listed objects.
func (c *cluster) record(ctx context.Context) (err error) {
	options := c.options()
	if c.workloads != nil {
		if c.kueueWatcher, err = c.watchKueue(); err != nil {
			return err
		}
		options = append(options, kube.WithKueue(c.kueueWatcher))
	}
	if c.podWatcher, err = kube.Watch(c.run.Registry, c.pods, informerOf(c.nodes), options...); err != nil {
		return err
	}
	return waitUntil(ctx, func() (bool, error) {
		return c.podWatcher.HasSynced() && (c.workloads == nil || c.kueueWatcher.HasSynced()), nil
	})
}

func (c *cluster) sets() []command.Set {
	isPartial := c.namespace != "" || c.selector != nil
	pods := command.Set{Scheduler: c.podWatcher.Scheduler(), Words: podWords, Why: c.podWatcher.Why(), Accounts: c.accounts, Partial: isPartial}
	pods.Routine = []string{"control_plane"}
	pods.Why.Find = findIn(c.pods, c.podWatcher.Match)
	if c.workloads == nil {
		return []command.Set{pods}
	}
	workloads := command.Set{
		Scheduler: c.kueueWatcher.Scheduler(), Words: workloadWords, Why: c.kueueWatcher.Why(), Key: "kueue", Accounts: c.accounts, Flavors: c.readFlavors,
		Partial: isPartial, HideQuotas: c.clusterQueues == nil || isPartial,
	}
	workloads.Why.Find = findIn(c.workloads, c.kueueWatcher.Match)
	return []command.Set{pods, workloads}
}

func (c *cluster) readFlavors() (all []command.Flavor) {
	for _, f := range c.kueueWatcher.Flavors() {
		nodes := cmp.Or(f.Nodes, new(kueue.FlavorNodes))
		all = append(all, command.Flavor{
			Name: f.Name, Resource: f.Resource, Quota: float64(f.Quota), Reserved: float64(f.Reserved), Unplaced: float64(f.Unplaced),
			HasNodes: f.Nodes != nil, Usable: float64(nodes.Usable), Unusable: float64(nodes.Unusable), Outside: float64(nodes.Outside),
		})
	}
	return all
}

func (c *cluster) watchKueue() (*kueue.Watcher, error) {
	// The options include the shapes of -fit, which have no effect on a set without nodes.
	options := []kueue.Option{kueue.WithSchedulerOptions(c.run.SchedulerOptions(workloadWords)...)}
	if c.userLabel != "" {
		options = append(options, kueue.WithUserLabel(c.userLabel))
	}
	if c.projectLabel != "" {
		options = append(options, kueue.WithProjectLabel(c.projectLabel))
	}
	registry := c.run.Registry
	if c.watching() && !c.kueue { // Kueue is read for the pods' outcomes and the web page, but not exported
		registry = instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(math.MaxInt32))
	}
	return kueue.Watch(registry, kueue.Informers{
		Workloads: c.workloads, LocalQueues: c.localQueues,
		ClusterQueues: informerOf(c.clusterQueues), Cohorts: informerOf(c.cohorts), ResourceFlavors: informerOf(c.flavors),
	}, options...)
}

func (c *cluster) options() []kube.Option {
	options := []kube.Option{kube.WithPodFilter(c.counts), kube.WithSchedulerOptions(c.run.SchedulerOptions(podWords)...)}
	add := func(isWanted bool, option kube.Option) {
		if isWanted {
			options = append(options, option)
		}
	}
	add(c.run.KeepsUsage(), kube.WithSchedulerOptions(scheduler.WithUsage(c.run.Recorder(sourceName)))) // only the pods are booked: with Kueue's workloads they would count twice
	add(c.queueLabel != "", kube.WithQueueLabel(c.queueLabel))
	add(c.poolLabel != "", kube.WithPoolLabel(c.poolLabel))
	add(c.projectLabel != "", kube.WithProjectLabel(c.projectLabel))
	add(c.accounts, kube.WithUserFunc(func(pod *corev1.Pod) string { return pod.Labels[c.userLabel] }))
	add(c.nodeSelector != nil, kube.WithNodeFilter(func(node *corev1.Node) bool { return c.nodeSelector.Matches(labels.Set(node.Labels)) }))
	add(c.quotas != nil, kube.WithQuotas(c.quotas))
	add(c.slices != nil, kube.WithDevices(c.slices, c.claims))
	add(c.classes != nil, kube.WithDeviceClasses(c.classes))
	add(c.taintRules != nil, kube.WithDeviceTaintRules(c.taintRules))
	return options
}

func (c *cluster) counts(pod *corev1.Pod) bool {
	return (c.namespace == "" || pod.Namespace == c.namespace) && (c.selector == nil || c.selector.Matches(labels.Set(pod.Labels))) &&
		(!c.skipDaemonSets || !ownedByDaemonSet(pod))
}

// informerOf returns a nil Informer for a nil source.
func informerOf(s *source) kube.Informer {
	if s == nil {
		return nil
	}
	return s
}
