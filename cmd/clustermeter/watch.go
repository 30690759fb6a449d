package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/router"
)

// seriesPerSubCluster is room, in one metric, for a sub-cluster's seven node
// states and for far more custom resources than a cluster has.
const seriesPerSubCluster = 1000

func (c console) watch(ctx context.Context, poller *router.Poller, s sources, interval time.Duration) int {
	ctx, stop := command.UntilSignal(ctx)
	defer stop()
	return c.Export(ctx, interval, len(s.subClusters)*seriesPerSubCluster, func(reg *instrument.Registry) error {
		r, err := router.New(reg, routerOptions()...)
		if err != nil {
			return err
		}
		return poller.Watch(ctx, interval, c.recorder(r, s.stdin))
	})
}

// routerOptions leaves out a server's history under delta temporality, where each
// start of the command would report it as new.
func routerOptions() []router.Option {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")), "delta") {
		return []router.Option{router.WithoutHistory()}
	}
	return nil
}

// recorder passes readings to r, and logs each change of a sub-cluster once.
func (c console) recorder(r *router.Router, stdin string) func(router.Reading) {
	if stdin != "" {
		c.Log("stdin is read only once, so the figures of %s will grow old; to follow a server, give its URL, with -kerberos if need be", stdin)
	}
	outages, isRouter, stdinRead := map[string]*command.Outage{}, map[string]bool{}, false
	return func(reading router.Reading) {
		name := reading.Name
		if name == stdin {
			if stdinRead {
				return
			}
			stdinRead = reading.Err == nil
		}
		r.SubClusterRead(reading)
		if outages[name] == nil {
			outages[name] = c.Outage(name)
		}
		if reading.Err != nil {
			outages[name].Down(explain(reading))
		} else {
			outages[name].Up()
		}
		if reading.Server.IsRouter && !isRouter[name] {
			isRouter[name] = true
			c.Log(routerNote, name)
		}
	}
}
