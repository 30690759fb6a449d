package kueue

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/feed"
	"github.com/clustermeter/clustermeter/scheduler"
)

// Informers hold the objects of kueue.x-k8s.io/v1beta2, typed or unstructured.
type Informers struct {
	Workloads, LocalQueues, ClusterQueues kube.Informer

	// Cohorts may be nil. A cohort then has no parent, and no quota but its queues'.
	Cohorts kube.Informer
}

// An Option configures [Watch].
type Option func(*config)

type config struct {
	userLabel string
	scheduler []scheduler.Option
	err       error
}

// WithUserLabel takes a workload's user from one of its labels, which Kueue copies
// from the job if it is among integrations.labelKeysToCopy. The user of a workload
// without the label is its namespace.
func WithUserLabel(key string) Option {
	return func(c *config) {
		c.userLabel = key
		if err := api.CheckLabelKey(key); err != nil {
			c.err = errors.Join(c.err, fmt.Errorf("WithUserLabel: %w", err))
		}
	}
}

// WithSchedulerOptions passes options on to [scheduler.New], after those for accounts,
// for run outcomes, and to let an empty queue without a quota expire after ten minutes.
func WithSchedulerOptions(options ...scheduler.Option) Option {
	return func(c *config) { c.scheduler = append(c.scheduler, options...) }
}

// A Watcher records the workloads and queues that informers tell it of.
type Watcher struct {
	jobs  *scheduler.Scheduler[string]
	feeds *feed.Feeds
}

// Watch opens a [scheduler] set on reg, with the attribute scheduler="kueue", and keeps
// it up to date from the informers, which the host starts, before or after this call.
//
// What was admitted or ended before the call is not counted, so a restart or a new
// leader counts nothing twice. An object that cannot be read is left out, and the
// first with each cause goes to OpenTelemetry's error handler.
func Watch(reg *instrument.Registry, informers Informers, options ...Option) (*Watcher, error) {
	c := config{scheduler: []scheduler.Option{scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithIdleQueueExpiry(10 * time.Minute)}}
	if informers.Workloads == nil || informers.LocalQueues == nil || informers.ClusterQueues == nil {
		c.err = errors.New("Watch: only the informer of cohorts may be nil")
	}
	for _, option := range options {
		option(&c)
	}
	if c.err != nil {
		return nil, fmt.Errorf("kueue: %w", c.err)
	}
	jobs, err := scheduler.New(reg.With(attribute.String("scheduler", "kueue")), states, c.scheduler...)
	if err != nil {
		return nil, fmt.Errorf("kueue: %w", err)
	}

	w, all := &Watcher{jobs, feed.New("kueue")}, newCluster(jobs, c.userLabel)
	err = errors.Join(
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

// Scheduler returns the set, for its snapshot and its oldest jobs. A job's id is its
// workload's UID.
func (w *Watcher) Scheduler() *scheduler.Scheduler[string] {
	if !w.isOpened() {
		return nil
	}
	return w.jobs
}

// Close ends the set and removes its handlers. The informers go on running.
func (w *Watcher) Close() {
	if w.isOpened() {
		w.jobs.Close()
		w.feeds.Close()
	}
}

func (w *Watcher) isOpened() bool { return w != nil && w.feeds != nil }
