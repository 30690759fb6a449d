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
		Help:       "1 if the last poll could read this part of a cluster. At 0 the metrics that come from it are stale, or missing if it was never read.",
		Attributes: []instrument.Attribute{{Key: "source"}, {Key: "part"}},
		Observe: func(of **poller, o *instrument.Observer) {
			if parts := (*of).parts.Load(); parts != nil {
				for part, isUp := range *parts {
					o.Int(map[bool]int64{true: 1}[isUp], (*of).Source, part)
				}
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
	parts   atomic.Pointer[map[string]bool] // of the last poll
}

// run polls until ctx ends, and calls polled after each poll.
func (p *poller) run(ctx context.Context, interval time.Duration, polled func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		p.poll(ctx)
		polled()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (p *poller) poll(ctx context.Context) {
	parts, err := p.Poll(ctx)
	if ctx.Err() != nil {
		return // so that the last export shows no outage
	}
	p.parts.Store(&parts)
	for _, note := range p.notes() {
		if !p.noted[note] {
			p.noted[note] = true
			p.console.Log("%s%s", p.prefix(), note)
		}
	}
	if err != nil {
		p.outage.Down(err.Error())
	} else {
		p.outage.Up()
	}
}
