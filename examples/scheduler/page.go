package main

import (
	"context"
	"database/sql"
	"log"
	"time"

	_ "modernc.org/sqlite"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
	"github.com/clustermeter/clustermeter/web"
	"github.com/clustermeter/clustermeter/why"
)

// sentences are optional. Without them, the page quotes the reasons as they are.
var sentences = why.Source{OneNode: true, Causes: map[string]why.Cause{
	"over_quota":       {Because: "its queue is at its limit", Help: "Other jobs of the queue have to end.", Shows: why.Quota},
	"no_node_has_room": {Because: "no node has room for it", Help: "Jobs on one node have to end.", Shows: why.Room},
	"preempted":        {Because: "a job of high priority needed its GPUs"},
}}

// servePage keeps a usage record of the cluster and serves its page, until ctx ends.
func servePage(ctx context.Context, address string, past time.Duration) error {
	listener, err := web.Listen(address, "")
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", ":memory:") // a real host gives a file
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	store, err := usage.Open(ctx, db)
	if err != nil {
		return err
	}
	record := store.Recorder("simulated")
	m, err := newMetrics(instrument.NewRegistry(), scheduler.WithUsage(record))
	if err != nil {
		return err
	}
	site := web.Config{Title: "Simulated cluster", Usage: store}.Handler(web.Described{Set: m, Why: sentences})

	catchUp := follow(m, time.Now().Add(-past), site.Sample)
	catchUp()
	if err := record.Flush(ctx); err != nil {
		return err
	}
	go func() {
		for range time.Tick(time.Second) {
			catchUp()
		}
	}()
	log.Print("the page is at ", listener.URL())
	return listener.Serve(ctx, site)
}

// follow returns a function that runs the cluster up to the present, with a sample after each minute.
func follow(m metrics, start time.Time, sample func()) (catchUp func()) {
	b, t := newCluster(m, start), time.Duration(0)
	return func() {
		now := time.Now()
		for ; !start.Add(t).After(now); t += time.Minute {
			b.setTime(start.Add(t))
			b.minute(t)
			sample()
		}
		b.setTime(now)
	}
}
