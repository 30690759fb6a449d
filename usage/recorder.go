package usage

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/clustermeter/clustermeter/internal/journal"
)

const (
	writeEvery   = 5 * time.Second
	writeTimeout = time.Minute // of one batch

	// restateEvery is how often all running jobs are compared with the record, which
	// may have been restored from a backup or changed by another writer.
	restateEvery = time.Hour
)

// A Recorder writes what one scheduler set is told into a [Store]: give it to
// scheduler.WithUsage. It writes every 5 seconds, and after an error it tries again.
//
// Up to 200,000 changes wait in memory, and a run makes about two. Further changes are
// dropped, which a report shows as a gap. Running jobs are then booked again from their start.
type Recorder struct {
	link
	store   *Store
	cluster string
	journal *journal.Journal
	status  func(error)

	stop    context.CancelFunc
	stopped chan struct{}

	flushing  chan struct{} // holds a value during a flush, and guards the fields below
	restateAt time.Time
}

type link = journal.Link

// An Option configures a [Recorder].
type Option func(*Recorder)

// WithPolling is for a host that reads its cluster over a network, so that its set may be
// out of date. The cluster then counts as watched only between two calls of [Recorder.Watched]
// that are no further apart than silence. By default it counts as watched while the set is open.
func WithPolling(silence time.Duration) Option {
	return func(r *Recorder) { r.journal.ExpectEvery(silence) }
}

// WithStatus calls f after each write in the background, with its error or nil. By
// default the first error of each outage goes to OpenTelemetry's error handler.
func WithStatus(f func(error)) Option { return func(r *Recorder) { r.status = f } }

// Recorder starts to write under a cluster's name. Job ids must be unique within that name,
// and all processes that watch one cluster must give the same name.
// The caller closes the Recorder.
func (s *Store) Recorder(cluster string, options ...Option) *Recorder {
	j := journal.New()
	r := &Recorder{
		link: j.Link(), store: s, cluster: clean(cluster), journal: j,
		stopped: make(chan struct{}), flushing: make(chan struct{}, 1), restateAt: time.Now().Add(restateEvery),
	}
	for _, option := range options {
		option(r)
	}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go r.run(ctx)
	return r
}

func (r *Recorder) run(ctx context.Context) {
	defer close(r.stopped)
	ticker := time.NewTicker(writeEvery)
	defer ticker.Stop()
	for wasFailing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-r.journal.Full:
		}
		err := r.Flush(ctx)
		switch {
		case ctx.Err() != nil:
		case r.status != nil:
			r.status(err)
		case err != nil && !wasFailing:
			otel.Handle(fmt.Errorf("usage: %w", err))
		}
		wasFailing = err != nil
	}
}

// Watched says that the set has been told all that happened in the cluster up to a time.
// It is for [WithPolling], and does not wait.
func (r *Recorder) Watched(until time.Time) { r.journal.Watched(until.UnixMilli()) }

// Missed says that the cluster could not be read, so that there is a gap before the next
// [Recorder.Watched]. Until then, a job that ends without a time ends when it was last seen.
func (r *Recorder) Missed() { r.journal.Missed() }

// Flush writes all waiting changes. A host that replays a trace must call it before 200,000 have piled up.
func (r *Recorder) Flush(ctx context.Context) error {
	select {
	case r.flushing <- struct{}{}:
		defer func() { <-r.flushing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := r.drain(ctx); err != nil {
		return err
	}
	set := r.journal.Set()
	if set == nil || time.Now().Before(r.restateAt) {
		return nil
	}
	if set.Watch(); !r.journal.IsWatching() {
		return nil
	}
	for turn, more := 0, true; more; turn++ {
		more = set.Restate(turn)
		if more && r.journal.Len() < journal.BatchSize/2 {
			continue
		}
		if !more {
			r.restateAt = time.Now().Add(restateEvery)
		}
		if err := r.drain(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) drain(ctx context.Context) error {
	for more := true; more; {
		if set := r.journal.Set(); set != nil {
			set.Watch()
		}
		batch := r.journal.Next()
		if err := r.save(ctx, batch); err != nil {
			return err
		}
		if more = batch.More; r.journal.Written(batch) {
			r.restateAt = time.Time{}
		}
	}
	return nil
}

func (r *Recorder) save(ctx context.Context, batch journal.Batch) error {
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := r.store.save(limited, r.cluster, batch)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the store has not answered within %v", writeTimeout)
	}
	return err
}

// Close stops the writing in the background, and writes what still waits. Jobs that are
// running stay in the record as they were last seen.
func (r *Recorder) Close(ctx context.Context) error {
	r.stop()
	select {
	case <-r.stopped:
	case <-ctx.Done():
	}
	return r.Flush(ctx)
}
