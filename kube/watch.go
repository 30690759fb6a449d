package kube

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/feed"
	"github.com/clustermeter/clustermeter/scheduler"
)

// An Informer is the part of an informer that [Watch] needs. The informers of client-go and of
// controller-runtime implement it.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	RemoveEventHandler(cache.ResourceEventHandlerRegistration) error
}

// A Watcher records the pods, nodes, devices and quotas that it gets from informers.
type Watcher struct{ cluster *cluster }

// Watch opens a [scheduler] set on reg and keeps it up to date from the
// informers, which the host starts, before or after this call. nodes may be nil.
//
// What was placed, started or ended before the call is not counted, so a restart
// or a new leader counts nothing twice.
func Watch(reg *instrument.Registry, pods, nodes Informer, options ...Option) (*Watcher, error) {
	config := defaults()
	config.require(pods != nil, "Watch", "the informer of pods is nil")
	for _, option := range options {
		option(&config)
	}
	if config.err != nil {
		return nil, fmt.Errorf("kube: %w", config.err)
	}
	jobs, err := scheduler.New(reg, states, config.scheduler...)
	if err != nil {
		return nil, fmt.Errorf("kube: %w", err)
	}
	c := newCluster(config, jobs)
	if err := c.subscribe(pods, nodes); err != nil {
		c.close()
		return nil, err
	}
	return &Watcher{c}, nil
}

func (c *cluster) subscribe(pods, nodes Informer) error {
	if err := feed.Subscribe(c.feeds, "classes", c.config.classes, c.classChanged); err != nil {
		return err
	}
	c.feeds.Do(c.nameDevices)
	if err := feed.Subscribe(c.feeds, "nodes", nodes, c.nodeChanged); err != nil {
		return err
	}
	c.awaitNodes(nodes)
	return errors.Join(
		feed.Subscribe(c.feeds, "quotas", c.config.quotas, c.quotaChanged),
		feed.Subscribe(c.feeds, "taint rules", c.config.taintRules, c.ruleChanged),
		feed.Subscribe(c.feeds, "slices", c.config.slices, c.sliceChanged),
		feed.Subscribe(c.feeds, "claims", c.config.claims, c.claimChanged),
		feed.Subscribe(c.feeds, "pods", pods, c.podChanged),
	)
}

// awaitNodes waits until the nodes that the informer has already listed are recorded. Pods must come after
// them, since a usage record books a pod's past in the pool of the pod's first report.
func (c *cluster) awaitNodes(nodes Informer) {
	if informer, ok := nodes.(interface{ HasSynced() bool }); ok && c.config.accounts && informer.HasSynced() {
		for began := time.Now(); !c.feeds.HasListed("nodes") && time.Since(began) < time.Minute; {
			time.Sleep(time.Millisecond)
		}
	}
}

// HasSynced reports whether the first listing of each informer has been
// recorded. Until then the metrics show only a part of the cluster.
func (w *Watcher) HasSynced() bool {
	return w.isOpened() && w.cluster.feeds.HasSynced() && !w.cluster.awaitsListings()
}

// Scheduler returns the set, to read it or to add what no informer provides: scheduling attempts, and the
// parents and quotas of queues. A job's id is its pod's UID.
func (w *Watcher) Scheduler() *scheduler.Scheduler[string] {
	if !w.isOpened() {
		return nil
	}
	return w.cluster.jobs
}

// A Stall is a pod that holds resources and makes no progress.
type Stall struct {
	ID, Queue, Reason string
	Allocated         instrument.Resources
}

// Stalled returns the pods behind the metric job.stalled. For their names and messages,
// and for other pods, see [scheduler.Scheduler.Jobs].
func (w *Watcher) Stalled() (all []Stall) {
	for _, job := range w.Scheduler().Jobs(scheduler.Query{Stalled: true}) {
		all = append(all, Stall{job.ID, job.Queue, job.Stall, job.Holds})
	}
	return all
}

// Close ends the set and removes its handlers. The informers go on running.
func (w *Watcher) Close() {
	if w.isOpened() {
		w.cluster.close()
	}
}

func (w *Watcher) isOpened() bool { return w != nil && w.cluster != nil }
