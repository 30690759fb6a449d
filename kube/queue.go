package kube

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
)

// The family and the type of every event of a work queue.
const familyName, itemType = "workqueue", "item"

// A queue records one work queue. The zero queue records nothing.
type queue struct {
	set    *dispatcher.Dispatcher
	family *dispatcher.Family[string]
	length atomic.Int64

	mu       sync.Mutex // guards the fields below, and keeps their reports to the family in order
	inFlight dispatcher.InFlight
	wrapped  bool // a wrapped reconciler times the items, so the queue's own times are dropped
}

func (q *queue) open(reg *instrument.Registry, name string, options []dispatcher.Option) (err error) {
	length := dispatcher.WithQueueLength(func() int { return int(q.length.Load()) })
	q.set, err = dispatcher.New(reg, name, slices.Concat([]dispatcher.Option{length}, options)...)
	if err != nil {
		return err
	}
	q.family, err = dispatcher.NewFamily(q.set, familyName, []string{itemType})
	return err
}

// update applies a change to the guarded fields, and reports the items in flight.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	// client-go refreshes the ages twice a second, and never after a shutdown.
	if q.inFlight.Count <= 0 || q.wrapped {
		q.inFlight = dispatcher.InFlight{}
	}
	q.family.SetInFlight(q.inFlight)
}

// done records an item that a worker has finished.
func (q *queue) done(took time.Duration) {
	var wrapped bool
	q.update(func() { q.inFlight.Count, wrapped = q.inFlight.Count-1, q.wrapped })
	if !wrapped {
		q.family.Record(context.Background(), itemType, took, nil)
	}
}

// depth is client-go's gauge of a queue's length. Dec means that a worker has taken an item.
type depth struct{ *queue }

func (d depth) Inc() { d.length.Add(1) }

func (d depth) Dec() {
	d.length.Add(-1)
	d.update(func() { d.inFlight.Count++ })
}

type counter func(n int)

// newCounter starts the series at 0, so that an alert sees the first event.
func newCounter(add func(n int)) counter {
	add(0)
	return add
}

func (add counter) Inc() { add(1) }

// seconds is a histogram or a gauge of client-go's, both of which take seconds.
type seconds func(time.Duration)

func (record seconds) Observe(s float64) { record(time.Duration(s * float64(time.Second))) }
func (record seconds) Set(s float64)     { record.Observe(s) }
