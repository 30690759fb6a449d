package web

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// readings keeps viewers from multiplying the work under the sets' locks. A reading is the result
// of one call on a set. One call runs at a time, and its reading serves every request that arrived before
// the call began. A costly reading also serves later requests for a while, so that the lock is mostly free.
type readings struct {
	lock  chan struct{} // guards byKey; unlike a mutex, a channel lets synctest's clock advance while requests wait
	byKey map[readingKey]reading
}

type readingKey struct {
	place
	question string
}

// A place identifies a set by the index of its cluster, and its index in the cluster.
type place struct{ cluster, set int }

type reading struct {
	value         any
	began, expiry time.Time
}

const (
	costly      = 2 * time.Millisecond
	reuseFactor = 100 // a costly reading is reused for this multiple of its duration
	maxReuse    = 5 * time.Second
	maxReadings = 64 // one reading may hold all nodes
)

// A sharedSet is one request's access to a set. A caller may reorder the slices that it returns, but must not change their elements.
type sharedSet struct {
	report.Scheduler
	readings *readings
	place    place
	asked    time.Time
}

func reuse[T any](s sharedSet, question string, read func() T) T {
	r, key := s.readings, readingKey{s.place, question}
	r.lock <- struct{}{}
	defer func() { <-r.lock }()
	if known, ok := r.byKey[key]; ok && (known.began.After(s.asked) || time.Now().Before(known.expiry)) {
		return known.value.(T)
	}
	began := time.Now()
	maps.DeleteFunc(r.byKey, func(_ readingKey, old reading) bool { return began.Sub(old.began) > 2*maxReuse })
	if r.byKey == nil || len(r.byKey) >= maxReadings {
		r.byKey = map[readingKey]reading{}
	}
	value, expiry := read(), began
	if took := time.Since(began); took >= costly {
		expiry = time.Now().Add(min(reuseFactor*took, maxReuse))
	}
	r.byKey[key] = reading{value, began, expiry}
	return value
}

func (s sharedSet) Snapshot() scheduler.Snapshot { return reuse(s, "snapshot", s.Scheduler.Snapshot) }

func (s sharedSet) Jobs(q scheduler.Query) []scheduler.JobInfo {
	return slices.Clone(reuse(s, fmt.Sprintf("jobs %#v", q), func() []scheduler.JobInfo { return s.Scheduler.Jobs(q) }))
}

func (s sharedSet) Page(q scheduler.Query) ([]scheduler.JobInfo, scheduler.Total) {
	type page struct {
		jobs  []scheduler.JobInfo
		total scheduler.Total
	}
	p := reuse(s, fmt.Sprintf("page %#v", q), func() (p page) {
		p.jobs, p.total = s.Scheduler.Page(q)
		return p
	})
	return slices.Clone(p.jobs), p.total
}

func (s sharedSet) Totals(q scheduler.Query, per scheduler.Grouping) []scheduler.Total {
	return slices.Clone(reuse(s, fmt.Sprintf("totals %d %#v", per, q), func() []scheduler.Total { return s.Scheduler.Totals(q, per) }))
}

func (s sharedSet) Waits(q scheduler.Query) scheduler.Waits {
	return reuse(s, fmt.Sprintf("waits %#v", q), func() scheduler.Waits { return s.Scheduler.Waits(q) })
}

func (s sharedSet) Nodes(q scheduler.NodeQuery) []scheduler.NodeInfo {
	return slices.Clone(reuse(s, fmt.Sprintf("nodes %#v", q), func() []scheduler.NodeInfo { return s.Scheduler.Nodes(q) }))
}
