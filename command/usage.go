package command

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/usage"
)

// recording is the usage record of a Run.
type recording struct {
	// RecordName is the value of -cluster. Configure may set it, if the Source has a flag of that name itself.
	RecordName string

	storeText string        // of -usage; parsed later, since package flag would repeat a password in an error
	location  storeLocation // zero without -usage
	db        *sql.DB
	store     *usage.Store
	firstErr  error                            // of opening the store
	recorders map[string]*usage.Recorder       // by cluster
	isUp      map[*usage.Recorder]*atomic.Bool // whether the recorder's last write worked
}

const (
	openTimeout  = 5 * time.Second
	closeTimeout = 20 * time.Second // within the 30 s that Kubernetes gives a pod
)

// addUsageFlags must be called after the Source has declared its flags.
func (u *recording) addUsageFlags(set *flag.FlagSet) {
	set.StringVar(&u.storeText, "usage", "", "keep a record of what each job holds in this `store`: a SQLite file, or a postgres:// URL; implies -watch 30s")
	const help = "with -usage, the cluster's `name` in the record"
	if own := set.Lookup("cluster"); own != nil {
		own.Usage = help + "; " + own.Usage
	} else {
		set.StringVar(&u.RecordName, "cluster", "", help)
	}
}

func (r *Run) checkUsageFlags(given func(...string) bool) (err error) {
	switch {
	case !given("usage") && r.RecordName != "":
		return errors.New("-cluster names the cluster in a usage record, and needs -usage")
	case !given("usage"):
		return nil
	case !given("watch"):
		r.Interval = defaultInterval
	}
	r.WantsReport, r.WantsAccounts = true, true
	if r.location, err = parseStore(r.storeText); err != nil {
		return fmt.Errorf("-usage: %w", err)
	}
	return nil
}

// KeepsUsage reports whether -usage was given.
func (r *Run) KeepsUsage() bool { return r.location != storeLocation{} }

// openUsage fails if the store will never work as it was given. A store that is away
// for now holds nothing up.
func (r *Run) openUsage(ctx context.Context) (err error) {
	if !r.KeepsUsage() {
		return nil
	}
	if r.db, err = r.location.open(true); err != nil {
		return r.location.explain(err)
	}
	r.store, r.recorders, r.isUp = usage.New(r.db), map[string]*usage.Recorder{}, map[*usage.Recorder]*atomic.Bool{}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	opened := make(chan error, 1)
	go func() { // SQLite waits for a lock without regard to ctx
		_, err := usage.Open(ctx, r.db)
		opened <- err
	}()
	select {
	case r.firstErr = <-opened:
	case <-ctx.Done():
		r.firstErr = ctx.Err()
	}
	if r.firstErr != nil && isFinal(r.firstErr) {
		return r.location.explain(r.firstErr)
	}
	return nil
}

// Recorder returns what writes a cluster's usage, for scheduler.WithUsage and [Cluster.Usage].
// It is nil without -usage. The value of -cluster, if any, replaces name. Call it in Open.
func (r *Run) Recorder(name string) *usage.Recorder {
	return r.SubRecorder(cmp.Or(r.RecordName, name))
}

// SubRecorder is Recorder for a Source with several clusters. It takes name as it is.
func (r *Run) SubRecorder(name string) *usage.Recorder {
	if r.store == nil || r.recorders[name] != nil {
		return r.recorders[name]
	}
	outage, isUp := r.Outage("the usage record of "+name), new(atomic.Bool)
	status := func(err error) {
		if isUp.Store(err == nil); err != nil {
			err = r.location.explain(err)
		}
		outage.Set(err)
	}
	status(r.firstErr)
	// A poll may take long, and Kubernetes' watches give a sign of life every 15 seconds.
	recorder := r.store.Recorder(name, usage.WithStatus(status), usage.WithPolling(2*r.Interval+2*time.Minute))
	r.recorders[name], r.isUp[recorder] = recorder, isUp
	return recorder
}

// followWatch tells the record, until ctx ends, how far a cluster without a Poll is current.
func followWatch(ctx context.Context, c *Cluster) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for wasCurrent := true; ; {
		until := c.Current()
		switch {
		case until.IsZero():
			c.Usage.Missed()
		case !wasCurrent: // the changes that were missed are only now being recorded
		case ctx.Err() != nil:
			c.Usage.Watched(time.Now())
		default:
			c.Usage.Watched(until)
		}
		if wasCurrent = !until.IsZero(); ctx.Err() != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// closeUsage writes what still waits.
func (r *Run) closeUsage(ctx context.Context) error {
	if r.db == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	var first error
	for _, recorder := range r.recorders {
		first = cmp.Or(first, recorder.Close(ctx))
	}
	if first != nil {
		return fmt.Errorf("the last changes were not written: %w", r.location.explain(first))
	}
	return r.db.Close()
}
