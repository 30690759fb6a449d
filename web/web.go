// Package web serves a page and a JSON API for [scheduler] sets: what needs attention, where
// the GPUs are, each queue against its quota, and why a job is not running.
//
//	http.Handle("/cluster/", web.Handler(jobs))
//
// The page is read-only, asks no other host for anything, and works without JavaScript. It names
// users' jobs and has no authentication of its own: put it behind the host's authentication, or use [Listen].
package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
	"weak"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/usage"
	"github.com/clustermeter/clustermeter/why"
)

// A Set is a [scheduler.Scheduler] with any type of states, or a [Described].
type Set interface{ report.Scheduler }

// Described is a Set with the host's own wording.
type Described struct {
	Set
	Job string     // what one of its jobs is called, such as "pod"
	Why why.Source // the sentences for its states and reasons
}

// A Record is a [usage.Store].
type Record interface {
	Report(context.Context, usage.Query) (*usage.Report, error)
}

// A Config holds the optional settings of a [Site].
type Config struct {
	Title string // the name of the cluster
	Usage Record
}

// A Site is an [http.Handler] for the page and the API. It may be mounted under any prefix of
// a ServeMux, and under any other router with [http.StripPrefix].
type Site struct {
	config   Config
	feed     report.Feed
	readings readings
	history  history

	// Semaphores, which limit how many pages and how many usage reports are made at once.
	pages, usageReports chan struct{}
}

// Handler returns the Site for some sets of one cluster. The first set has the nodes.
func Handler(sets ...Set) *Site { return Config{}.Handler(sets...) }

// Handler is the function [Handler] with a Config.
func (c Config) Handler(sets ...Set) *Site {
	var feed hostFeed
	for i, set := range sets {
		described, ok := set.(Described)
		if !ok {
			described.Set = set
		}
		feed = append(feed, report.Set{Scheduler: described.Set, Words: report.Words{Job: described.Job}, Why: described.Why, Accounts: true})
		if i > 0 {
			feed[i].Key = cmp.Or(described.Job, "job") + "s"
			if slices.ContainsFunc(feed[:i], func(other report.Set) bool { return other.Job == described.Job }) {
				feed[i].Key += strconv.Itoa(i + 1)
			}
		}
	}
	return c.Follow(feed)
}

// Follow returns the Site for a feed, whose clusters can be unread or stale. It is for package command.
func (c Config) Follow(feed report.Feed) *Site {
	s := &Site{config: c, feed: feed, pages: make(chan struct{}, 4), usageReports: make(chan struct{}, 2)}
	s.readings.lock = make(chan struct{}, 1)
	sampleEachMinute(weak.Make(s))
	return s
}

// sampleEachMinute stops once the Site has been garbage-collected, so a host need not close the Site.
func sampleEachMinute(site weak.Pointer[Site]) {
	time.AfterFunc(sampleInterval, func() {
		if s := site.Value(); s != nil {
			s.Sample()
			sampleEachMinute(site)
		}
	})
}

// Sample adds the present to the graph of the last day. The Site samples each minute by
// itself, so Sample is only for a host whose sets run ahead of the clock with SetTime.
func (s *Site) Sample() {
	for _, cluster := range s.feed.Clusters() { // not s.clusters, whose shared readings may be old
		s.history.sample(&cluster)
	}
}

// clusters returns the feed's clusters, with sets that share their readings among viewers.
// Listing accounts is costly, and only the API's report needs them.
func (s *Site) clusters(withAccounts bool) []report.Cluster {
	all, asked := s.feed.Clusters(), time.Now()
	for i := range all {
		sets := make([]report.Set, len(all[i].Sets))
		for j, set := range all[i].Sets {
			if set.Scheduler.Now().IsZero() {
				all[i].Err, all[i].Unread = errors.New("the scheduler has stopped recording"), true
			}
			set.Scheduler, set.Words = sharedSet{set.Scheduler, &s.readings, place{i, j}, asked}, set.OrDefaults()
			set.Accounts = set.Accounts && withAccounts
			sets[j] = set
		}
		all[i].Sets = sets
	}
	return all
}

// A hostFeed is the sets of a host's one cluster.
type hostFeed []report.Set

func (f hostFeed) Clusters() []report.Cluster {
	if len(f) == 0 {
		return nil
	}
	return []report.Cluster{{Sets: f}}
}

func (hostFeed) JSON(reports map[string]*report.Report) any { return reports[""] }
