package web

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// readings keeps viewers from multiplying the work under the sets' locks. One reading is made at a
// time, and it serves all who had asked before it began. A reading that was costly also serves
// those who ask soon after, so that to repeat it takes a small share of the time.
type readings struct {
	turn  chan struct{} // is full while a reading is made, and guards byKey
	byKey map[readingKey]reading
}

type readingKey struct {
	place
	question string
}

// A place is that of a set: the index of its cluster, and its own index there.
type place struct{ cluster, set int }

type reading struct {
	value         any
	began, expiry time.Time
}

const (
	costly      = 2 * time.Millisecond
	reuseFactor = 100 // a costly reading is reused for that many times its duration
	maxReuse    = 5 * time.Second
	maxReadings = 64 // one may be as large as all nodes
)

// A shared is a set as one request reads it. What it returns may be reordered, but not changed.
type shared struct {
	report.Scheduler
	readings *readings
	place    place
	asked    time.Time
}

func reuse[T any](s shared, question string, read func() T) T {
	r, key := s.readings, readingKey{s.place, question}
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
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

func (s shared) Snapshot() scheduler.Snapshot { return reuse(s, "snapshot", s.Scheduler.Snapshot) }

func (s shared) Jobs(q scheduler.Query) []scheduler.JobInfo {
	return slices.Clone(reuse(s, fmt.Sprintf("jobs %#v", q), func() []scheduler.JobInfo { return s.Scheduler.Jobs(q) }))
}

func (s shared) Page(q scheduler.Query) ([]scheduler.JobInfo, scheduler.Total) {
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

func (s shared) Totals(q scheduler.Query, per scheduler.Grouping) []scheduler.Total {
	return slices.Clone(reuse(s, fmt.Sprintf("totals %d %#v", per, q), func() []scheduler.Total { return s.Scheduler.Totals(q, per) }))
}

func (s shared) Waits(q scheduler.Query) scheduler.Waits {
	return reuse(s, fmt.Sprintf("waits %#v", q), func() scheduler.Waits { return s.Scheduler.Waits(q) })
}

func (s shared) Nodes(q scheduler.NodeQuery) []scheduler.NodeInfo {
	return slices.Clone(reuse(s, fmt.Sprintf("nodes %#v", q), func() []scheduler.NodeInfo { return s.Scheduler.Nodes(q) }))
}
