package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"k8s.io/client-go/util/workqueue"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
)

// WorkQueues is a [workqueue.MetricsProvider] that opens a [dispatcher] set for
// each queue, under the queue's name. client-go does not measure a queue without
// a name. Give queues that run at the same time different names.
//
// Name it in a queue's configuration. [workqueue.SetProvider] works too, but not
// in a program that links controller-runtime, whose own call comes first.
type WorkQueues struct {
	reg     *instrument.Registry
	options []dispatcher.Option

	mu     sync.Mutex        // guards queues
	queues map[string]*queue // nil once closed
}

var _ workqueue.MetricsProvider = (*WorkQueues)(nil)

// NewWorkQueues returns a provider that opens its sets on reg, with the options. If a set cannot be opened,
// the error goes to [otel.Handle] and its queue works unmeasured.
func NewWorkQueues(reg *instrument.Registry, options ...dispatcher.Option) *WorkQueues {
	return &WorkQueues{reg: reg, options: slices.Clone(options), queues: map[string]*queue{}}
}

// WrapReconciler returns a function that measures reconcile as the handler of the named work queue. A queue
// only knows how long an item took. The wrapper also counts failures and panics, and takes exemplars from the
// context. It replaces the queue's own timing, so each item counts once. It also works for a queue that does
// not use w, whose length then reads 0.
func WrapReconciler[Request, Result any](
	w *WorkQueues, name string, reconcile func(context.Context, Request) (Result, error),
) func(context.Context, Request) (Result, error) {
	q := w.queue(name)
	q.update(func() { q.wrapped = true })
	type call struct {
		request Request
		result  Result
	}
	measured := dispatcher.Wrap(q.family, func(*call) string { return itemType }, func(ctx context.Context, c *call) (err error) {
		c.result, err = reconcile(ctx, c.request)
		return err
	})
	return func(ctx context.Context, request Request) (Result, error) {
		c := call{request: request}
		err := measured(ctx, &c)
		return c.result, err
	}
}

// NewDepthMetric feeds cluster.dispatcher.queue.length.
func (w *WorkQueues) NewDepthMetric(name string) workqueue.GaugeMetric {
	q := w.queue(name)
	q.update(func() {}) // starts the series of the items in flight
	return depth{q}
}

// NewAddsMetric feeds cluster.dispatcher.events.enqueued.
func (w *WorkQueues) NewAddsMetric(name string) workqueue.CounterMetric {
	return newCounter(w.queue(name).set.EventsEnqueued)
}

// NewRetriesMetric feeds cluster.dispatcher.events.retried.
func (w *WorkQueues) NewRetriesMetric(name string) workqueue.CounterMetric {
	return newCounter(w.queue(name).set.EventsRetried)
}

// NewLatencyMetric feeds cluster.dispatcher.queue.wait.duration.
func (w *WorkQueues) NewLatencyMetric(name string) workqueue.HistogramMetric {
	set := w.queue(name).set
	return seconds(func(d time.Duration) { set.RecordWait(context.Background(), d) })
}

// NewWorkDurationMetric feeds cluster.dispatcher.event.duration and
// cluster.dispatcher.events.
func (w *WorkQueues) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return seconds(w.queue(name).done)
}

// NewUnfinishedWorkSecondsMetric feeds cluster.dispatcher.handler.total_age.
func (w *WorkQueues) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	q := w.queue(name)
	return seconds(func(d time.Duration) { q.update(func() { q.inFlight.TotalAge = d }) })
}

// NewLongestRunningProcessorSecondsMetric feeds cluster.dispatcher.handler.oldest_age.
func (w *WorkQueues) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	q := w.queue(name)
	return seconds(func(d time.Duration) { q.update(func() { q.inFlight.OldestAge = d }) })
}

// Close ends the sets. The queues go on working, unmeasured.
func (w *WorkQueues) Close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, q := range w.queues {
		q.set.Close()
	}
	w.queues = nil
}

// queue returns the named queue, and opens its set on first use.
func (w *WorkQueues) queue(name string) *queue {
	if w == nil {
		return &queue{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if q := w.queues[name]; q != nil {
		return q
	}
	q := &queue{}
	if w.queues != nil {
		w.queues[name] = q
		if err := q.open(w.reg, name, w.options); err != nil {
			go otel.Handle(fmt.Errorf("kube: work queue %.64q: %w", name, err)) // the handler may call Close
		}
	}
	return q
}
