package kueue

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/feed"
	"github.com/clustermeter/clustermeter/kube/internal/link"
	"github.com/clustermeter/clustermeter/scheduler"
)

// Informers hold the objects of kueue.x-k8s.io/v1beta2, typed or unstructured.
type Informers struct {
	Workloads, LocalQueues kube.Informer

	// ClusterQueues may be nil, for a host that may read only one namespace. There are then no quotas.
	ClusterQueues kube.Informer

	// Cohorts may be nil. A cohort then has no parent, and only the quota of its queues.
	Cohorts kube.Informer

	// ResourceFlavors may be nil. There are then no metrics of flavors, and a pending
	// workload has a pool only where its ClusterQueue has a single flavor of a resource.
	ResourceFlavors kube.Informer
}

// An Option configures [Watch].
type Option func(*config)

type config struct {
	userLabel, projectLabel string
	scheduler               []scheduler.Option
	err                     error
}

// WithUserLabel takes a workload's user from a label of the workload or, failing that, of one of its pod
// templates. Kueue copies a job's label to the workload if the key is in integrations.labelKeysToCopy. The
// user of a workload without the label is its namespace.
func WithUserLabel(key string) Option {
	return func(c *config) { c.userLabel = c.checkLabel("WithUserLabel", key) }
}

// WithProjectLabel takes a workload's project from a label, which is looked up as for [WithUserLabel]. The
// series of workloads without the label lack the attribute.
func WithProjectLabel(key string) Option {
	return func(c *config) { c.projectLabel = c.checkLabel("WithProjectLabel", key) }
}

func (c *config) checkLabel(option, key string) string {
	if err := api.CheckLabelKey(key); err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("%s: %w", option, err))
	}
	return key
}

// WithSchedulerOptions passes options on to [scheduler.New]. They follow the defaults, which are
// [scheduler.WithAccounts], [scheduler.WithRunOutcomes] and [scheduler.WithTransientQueues].
func WithSchedulerOptions(options ...scheduler.Option) Option {
	return func(c *config) { c.scheduler = append(c.scheduler, options...) }
}

// A Watcher records the workloads and queues that it gets from informers.
type Watcher struct {
	cluster *cluster
	feeds   *feed.Feeds
	flavors *instrument.Handle
}

// Watch opens a [scheduler] set on reg, with the attribute scheduler="kueue", and keeps it up to date from the
// informers, which the host starts, before or after this call.
//
// What was admitted or ended before the call is not counted, so a restart or a new leader counts nothing
// twice. An object that cannot be read is left out, and each distinct error goes to OpenTelemetry's error
// handler once.
func Watch(reg *instrument.Registry, informers Informers, options ...Option) (*Watcher, error) {
	c := config{scheduler: []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithTransientQueues()}}
	if informers.Workloads == nil || informers.LocalQueues == nil {
		c.err = errors.New("Watch: the informer of workloads or of local queues is nil")
	}
	for _, option := range options {
		option(&c)
	}
	if c.err != nil {
		return nil, fmt.Errorf("kueue: %w", c.err)
	}
	reg = reg.With(attribute.String("scheduler", "kueue"))
	jobs, err := scheduler.New(reg, states, c.scheduler...)
	if err != nil {
		return nil, fmt.Errorf("kueue: %w", err)
	}

	all := newCluster(c, jobs, informers.ClusterQueues != nil)
	w := &Watcher{cluster: all, feeds: feed.New("kueue")}
	if informers.ResourceFlavors != nil {
		w.flavors, err = flavorSet.Open(reg, func(context.Context) (flavorSnapshot, error) { return w.flavorSnapshot(), nil })
	}
	err = errors.Join(err,
		feed.Subscribe(w.feeds, "flavors", informers.ResourceFlavors, all.flavorChanged),
		feed.Subscribe(w.feeds, "cohorts", informers.Cohorts, all.cohortChanged),
		feed.Subscribe(w.feeds, "cluster queues", informers.ClusterQueues, all.clusterQueueChanged),
		feed.Subscribe(w.feeds, "local queues", informers.LocalQueues, all.localQueueChanged),
		feed.Subscribe(w.feeds, "workloads", informers.Workloads, all.workloadChanged),
	)
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// HasSynced reports whether the first listing of each informer has been
// recorded. Until then the metrics show only a part of the cluster.
func (w *Watcher) HasSynced() bool { return w.isOpened() && w.feeds.HasSynced() }

// Scheduler returns the set, for its snapshot and its jobs. A job's id is its workload's
// UID, and its name is "NAMESPACE/NAME".
func (w *Watcher) Scheduler() *scheduler.Scheduler[string] {
	if !w.isOpened() {
		return nil
	}
	return w.cluster.jobs
}

// Link is called by [kube.WithKueue]. A host passes the Watcher itself to that option.
func (w *Watcher) Link() link.Listener {
	if !w.isOpened() {
		return nil
	}
	w.feeds.Do(func() { w.cluster.pods.linked = true })
	return listener{w.feeds, w.cluster}
}

// Flavors returns each resource of each ResourceFlavor that has a quota, ordered by their names.
func (w *Watcher) Flavors() []Flavor { return w.flavorSnapshot().flavors }

func (w *Watcher) flavorSnapshot() (s flavorSnapshot) {
	if w.isOpened() {
		w.feeds.Do(func() { s = flavorSnapshot{w.cluster.flavors.snapshot(), w.cluster.pods.linked} })
	}
	return s
}

// Close ends the sets and removes its handlers. The informers go on running.
func (w *Watcher) Close() {
	if w.isOpened() {
		w.cluster.jobs.Close()
		w.flavors.Close()
		w.feeds.Close()
	}
}

func (w *Watcher) isOpened() bool { return w != nil && w.feeds != nil }
