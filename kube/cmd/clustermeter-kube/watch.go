package main

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
)

// connections is the command's own metric set.
var connections = instrument.Set[[]*health]{
	Name: "kube", Scope: "github.com/clustermeter/clustermeter/kube/cmd/clustermeter-kube",
	Metrics: []instrument.Metric[[]*health]{{
		Name: "cluster.kube.watch.up", Kind: instrument.KindGauge, Unit: "{watch}",
		Help:       "1 while there is recent proof that the API server answers for these objects. At 0 the metrics that come from them are stale.",
		Attributes: []instrument.Attribute{{Key: "resource"}},
		Observe: func(all *[]*health, o *instrument.Observer) {
			for _, h := range *all {
				var n int64
				if h.isUp() {
					n = 1
				}
				o.Int(n, h.resource)
			}
		},
	}},
}

// An export is one run of the command with -watch.
type export struct {
	*cluster
	reg   *instrument.Registry
	ready atomic.Bool // no set has only a part of the cluster
}

// watch exports until ctx ends.
func (c console) watch(ctx context.Context, cluster *cluster) int {
	e := &export{cluster: cluster}
	options := []exporters.Option{exporters.WithReadiness(e.ready.Load)}
	if e.listen != "" {
		options = append(options, exporters.WithListener(e.listen))
	}
	limits := []instrument.Option{instrument.WithSeriesLimit(e.seriesLimit)}
	if e.retention > 0 {
		limits = append(limits, instrument.WithRetention(e.retention))
	}
	return c.Export(ctx, e.watch, limits, func(reg *instrument.Registry) error {
		e.reg = reg
		if err := e.run(ctx); !errors.Is(err, errInterrupted) {
			return err
		}
		return nil
	}, options...)
}

func (e *export) run(ctx context.Context) error {
	if err := e.list(ctx); err != nil {
		return err
	}
	if err := e.exportConnections(); err != nil {
		return err
	}
	if _, err := e.record(ctx, e.reg); err != nil { // the sets stay open for the last export
		return err
	}
	e.ready.Store(true)
	<-ctx.Done()
	return nil
}

func (e *export) exportConnections() error {
	var all []*health
	for _, s := range e.sources {
		all = append(all, s.health)
	}
	_, err := connections.Open(e.reg, func(context.Context) ([]*health, error) { return all, nil })
	return err
}
