package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/usage"
	"github.com/clustermeter/clustermeter/web"
)

// page holds what -web needs.
type page struct {
	address, configFile string // of -web and -web-config
	listener            *web.Listener
	feed                feed
}

func (p *page) addPageFlags(set *flag.FlagSet) {
	set.StringVar(&p.address, "web", "", "serve a page at this `address`, such as localhost:8080; without a host, on loopback; implies -watch 30s")
	set.StringVar(&p.configFile, "web-config", "", "the `file` with the page's TLS and passwords, as for Prometheus' exporters; needed beyond loopback")
}

func (r *Run) checkPageFlags(given func(...string) bool) error {
	switch {
	case given("web") && r.address == "":
		return errors.New("-web takes a host and a port, such as localhost:8080")
	case given("web-config") && (!r.ServesPage() || r.configFile == ""):
		return errors.New("-web-config takes a file, and needs -web")
	case !r.ServesPage():
		return nil
	case !given("watch"):
		r.Interval = defaultInterval
	}
	r.WantsReport, r.WantsAccounts = true, true
	return nil
}

// ServesPage reports whether -web was given.
func (r *Run) ServesPage() bool { return r.address != "" }

// A feed gives the page the clusters of a Run, and says how current each cluster is.
type feed struct {
	source   Source
	interval time.Duration
	followed atomic.Pointer[[]followed] // nil until the source is open
}

type followed struct {
	*Cluster
	poller *poller
	notes  []string
}

func (f *feed) Clusters() (all []report.Cluster) {
	if f.followed.Load() == nil {
		return nil
	}
	for _, c := range *f.followed.Load() {
		cluster := report.Cluster{Name: c.Name, Sets: c.Sets, Notes: c.notes}
		if c.Poll != nil {
			c.poller.describe(&cluster, f.interval)
		} else if c.Health != nil {
			cluster.ReadAt, cluster.Err = c.Health()
		}
		if gpus := c.poller.gpus; gpus != nil { // an outage of Prometheus makes no other figure stale
			latest := gpus.latest.Load()
			if cluster.Notes = slices.Concat(cluster.Notes, latest.Notes); latest.Err != nil {
				cluster.Notes = append(cluster.Notes, "the GPUs' use is not being measured, because of an error in "+latest.Err.Error())
			}
		}
		all = append(all, cluster)
	}
	return all
}

func (f *feed) JSON(reports map[string]*Report) any {
	_, json, _ := overviewerOf(f.source).Overview(reports)
	return json
}

// pollTimes holds when a poll last read the whole cluster, and when a poll last read any part of it.
type pollTimes struct{ whole, partly time.Time }

func (p *poller) noteTimes(polled *Polled) {
	times := *cmp.Or(p.times.Load(), new(pollTimes))
	if polled.Err == nil {
		times.whole = time.Now()
	}
	if polled.Err == nil || slices.Contains(slices.Collect(maps.Values(polled.Parts)), true) {
		times.partly = time.Now()
	}
	p.times.Store(&times)
}

// describe says how current a cluster is. A poll that hangs makes it stale too.
func (p *poller) describe(c *report.Cluster, interval time.Duration) {
	latest, times := p.latest.Load(), cmp.Or(p.times.Load(), new(pollTimes))
	c.Notes, c.Err, c.ReadAt, c.Unread = slices.Concat(c.Notes, latest.Notes), latest.Err, times.whole, times.partly.IsZero()
	if c.Err == nil && !c.Unread && time.Since(times.whole) > 2*interval+time.Minute {
		c.Err = errors.New("the present reading takes unusually long")
	}
}

// listenForPage opens the port of -web.
func (r *Run) listenForPage() (err error) {
	if r.listener, err = web.Listen(r.address, r.configFile); errors.Is(err, web.ErrNotLoopback) {
		return fmt.Errorf("%w; add -web-config, with TLS and passwords, or with an empty file if a proxy guards the page", err)
	}
	return err
}

// servePage serves until ctx ends. Until the source is open, the page says that the cluster is being read.
func (r *Run) servePage(ctx context.Context, source Source) {
	config := web.Config{Title: r.RecordName}
	if r.store != nil {
		config.Usage = explainedStore{r}
	}
	r.feed.source, r.feed.interval = source, r.Interval
	site := config.Follow(&r.feed)
	r.Log("the page is at %s", r.listener.URL())
	r.Go(func() {
		if err := r.listener.Serve(ctx, site); err != nil {
			r.Log("the page is no longer served: %v", err)
		}
	})
}

// An explainedStore keeps a password out of the errors of a Run's usage store.
type explainedStore struct{ run *Run }

func (s explainedStore) Report(ctx context.Context, query usage.Query) (*usage.Report, error) {
	made, err := s.run.store.Report(ctx, query)
	if err != nil {
		return nil, s.run.location.explain(err)
	}
	return made, nil
}
