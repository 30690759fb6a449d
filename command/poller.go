package command

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

var sourceSet = instrument.Set[*poller]{
	Name: "source", Scope: "github.com/clustermeter/clustermeter/command",
	Metrics: []instrument.Metric[*poller]{{
		Name: "cluster.source.up", Kind: instrument.KindGauge, Unit: "{part}",
		Help:       "1 if the last poll could read this part of a cluster. At 0 the metrics that come from it are stale, or missing if it was never read. For the part usage, 1 if the last write to the store worked.",
		Attributes: []instrument.Attribute{{Key: "source"}, {Key: "part"}},
		Observe: func(snapshot **poller, o *instrument.Observer) {
			cluster := *snapshot
			observe := func(source, part string, isUp bool) { o.Int(map[bool]int64{true: 1}[isUp], source, part) }
			for p := cluster; p != nil; p = p.gpus {
				for part, isUp := range p.latest.Load().Parts {
					observe(p.Source, part, isUp)
				}
			}
			if cluster.isRecording != nil {
				observe(cluster.Source, "usage", cluster.isRecording.Load())
			}
		},
	}},
}

// A poller polls one cluster, and logs each of its notes and outages once.
type poller struct {
	*Cluster
	console Console
	outage  *Outage
	noted   map[string]bool
	latest  atomic.Pointer[Polled] // never nil
	times   atomic.Pointer[pollTimes]

	hasPolled chan struct{} // closed after the first poll

	isRecording *atomic.Bool // nil without a usage record
	gpus        *poller      // nil without -prometheus
}

func (r *Run) newPoller(c *Cluster, subject string) *poller {
	p := &poller{Cluster: c, console: r.Console, outage: r.Outage(c.prefix() + subject), noted: map[string]bool{}, hasPolled: make(chan struct{})}
	p.latest.Store(new(Polled))
	return p
}

// run polls until ctx ends.
func (p *poller) run(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for isFirst := true; ; isFirst = false {
		if p.poll(ctx); isFirst {
			close(p.hasPolled)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (p *poller) poll(ctx context.Context) {
	began := time.Now()
	polled := p.Poll(ctx)
	if ctx.Err() != nil {
		return // so that the last export shows no outage
	}
	p.latest.Store(&polled)
	p.noteTimes(&polled)
	switch {
	case p.Usage == nil:
	case polled.Err != nil || len(polled.Parts) == 0:
		p.Usage.Missed()
	default:
		p.Usage.Watched(began)
	}
	for _, note := range polled.Notes {
		if !p.noted[note] {
			p.noted[note] = true
			p.console.Log("%s%s", p.prefix(), note)
		}
	}
	p.outage.Set(polled.Err)
}
