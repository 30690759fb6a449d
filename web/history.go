package web

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
)

const (
	sampleInterval = time.Minute
	historyLength  = 24 * time.Hour
	maxPoints      = 360 // of one path
)

// A history holds the last day of each cluster. It begins with the process.
type history struct {
	mu        sync.Mutex // guards byCluster
	byCluster map[string][]sample
}

// A sample is never changed. The sample of a stale cluster has only its time.
type sample struct {
	at             time.Time
	held, capacity report.Amounts
	waiting        []report.Amounts // in each set
}

// sample adds the present, unless the last sample is recent.
func (h *history) sample(c *report.Cluster) {
	h.mu.Lock()
	defer h.mu.Unlock()
	all, now := h.byCluster[c.Name], c.Sets[0].Scheduler.Now()
	if c.Unread || now.IsZero() || len(all) > 0 && now.Sub(all[len(all)-1].at) < sampleInterval*9/10 {
		return
	}
	for len(all) > 0 && now.Sub(all[0].at) > historyLength {
		all = all[1:]
	}
	if h.byCluster == nil {
		h.byCluster = map[string][]sample{}
	}
	h.byCluster[c.Name] = append(all, readSample(c, now))
}

func (h *history) of(cluster string) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byCluster[cluster]
}

func readSample(c *report.Cluster, now time.Time) sample {
	if c.Err != nil {
		return sample{at: now}
	}
	s := sample{now, report.Amounts{}, report.Amounts{}, make([]report.Amounts, len(c.Sets))}
	for i, set := range c.Sets {
		snapshot := set.Scheduler.Snapshot()
		s.waiting[i] = report.Amounts{}
		for _, q := range snapshot.Queues {
			if addTo(s.waiting[i], set.Amounts(q.Pending)); i == 0 { // a further set's jobs hold the same resources
				addTo(s.held, set.Amounts(q.Allocated))
			}
		}
		for _, p := range snapshot.Pools {
			addTo(s.capacity, set.Amounts(p.Capacity))
		}
	}
	return s
}

// lastDay returns the graph of a resource, or nil if there is no sample yet.
func (v *view) lastDay(samples []sample, resource string) *graph {
	if len(samples) == 0 {
		return nil
	}
	type series struct {
		class, name string
		of          func(*sample) float64
	}
	all := []series{
		{"held", "held", func(s *sample) float64 { return s.held[resource] }},
		{"capacity", "on nodes in service", func(s *sample) float64 { return s.capacity[resource] }},
	}
	for i, set := range v.cluster.Sets {
		all = append(all, series{fmt.Sprint("waiting-", min(i, 1)), "waited for by " + set.Job + "s", func(s *sample) float64 { return s.waiting[i][resource] }})
	}
	samples = append(slices.Clone(samples), sample{at: v.Now()})
	span := min(max(v.Now().Sub(samples[0].at).Truncate(time.Hour)+time.Hour, time.Hour), historyLength)
	stride, start := len(samples)/maxPoints+1, v.Now().Add(-span)

	values, largest := make([][]point, len(all)), make([]float64, len(all))
	for i := range samples {
		for j := 0; j < len(all) && (i%stride == 0 || samples[i].held == nil); j++ {
			p := point{max(float64(samples[i].at.Sub(start))/float64(span), 0), math.NaN()}
			if samples[i].held != nil {
				p.y = all[j].of(&samples[i])
				largest[j] = max(largest[j], p.y)
			}
			values[j] = append(values[j], p)
		}
	}
	// A backlog can be any multiple of the cluster, and must not flatten what is held.
	top := slices.Max(largest)
	if room := max(largest[0], largest[1]); room > 0 {
		top = min(top, 3*room)
	}
	top = axis(top, report.IsBytes(resource))
	g := &graph{Name: v.label(resource), Y: []string{figure(resource, top), figure(resource, top/2), "0"}}
	for j, s := range all {
		if largest[j] == 0 && j > 0 {
			continue
		}
		for i := range values[j] {
			values[j][i].y = min(values[j][i].y/top, 1)
		}
		if largest[j] > top {
			s.name += ", cut off: up to " + figure(resource, largest[j])
		}
		g.Paths, g.Keys = append(g.Paths, graphPath{Class: s.class, D: steps(values[j], j == 0)}), append(g.Keys, keyedFigure{Class: s.class, Link: link{Text: s.name}})
		g.Summary += fmt.Sprintf("At most %s %s. ", v.amount(resource, largest[j]), s.name)
	}
	for quarters := range time.Duration(4) {
		g.X = append(g.X, report.Age(span*(4-quarters)/4)+" ago")
	}
	g.X = append(g.X, "now")
	return g
}
