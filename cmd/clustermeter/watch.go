package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/yarn"
)

// In one metric, a sub-cluster needs room for its seven node states and for far more
// custom resources than a cluster has; and for its queues and users, if those are read.
const seriesPerSubCluster, seriesPerScheduler = 1000, 10_000

func (c console) watch(ctx context.Context, poller *router.Poller, s sources, schedulers map[string]*yarn.Client, f yarnFlags) int {
	ctx, stop := command.UntilSignal(ctx)
	defer stop()
	series := len(s.subClusters)*seriesPerSubCluster + len(schedulers)*seriesPerScheduler
	limits := []instrument.Option{instrument.WithSeriesLimit(series)}
	if f.retention != 0 {
		limits = append(limits, instrument.WithRetention(f.retention))
	}
	return c.Export(ctx, f.watch, limits, func(reg *instrument.Registry) error {
		var following sync.WaitGroup
		defer following.Wait()
		defer stop()
		news := map[string]chan error{}
		for name, client := range schedulers {
			recorder, err := yarn.New(reg, name)
			if err != nil {
				return err
			}
			read := make(chan error, 1)
			news[name] = read
			following.Go(func() { c.followQueues(ctx, name, client, recorder, read) })
		}
		r, err := router.New(reg, routerOptions()...)
		if err != nil {
			return err
		}
		record := c.recorder(r, s.stdin)
		return poller.Watch(ctx, f.watch, func(reading router.Reading) {
			record(reading)
			select {
			case news[reading.Name] <- reading.Err:
			default: // its queues are not followed, or are slower than the interval
			}
		})
	})
}

// followQueues reads the queues after each good reading of the totals, whose errors it receives.
func (c console) followQueues(ctx context.Context, name string, client *yarn.Client, recorder *yarn.Recorder, totalsRead <-chan error) {
	outage, noted := c.Outage("the reading of "+name+"'s queues"), map[string]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-totalsRead:
			if errors.Is(err, router.ErrSameCluster) {
				recorder.Close()
				return
			} else if err != nil {
				continue
			}
		}
		reading, err := client.Read(ctx)
		if ctx.Err() != nil {
			return
		}
		recorder.Record(reading)
		for _, note := range recorder.Notes() {
			if !noted[note] {
				noted[note] = true
				c.Log("%s: %s", name, note)
			}
		}
		if err != nil {
			outage.Down(explain(name, err))
		} else {
			outage.Up()
		}
	}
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
			outages[name].Down(explain(name, reading.Err))
		} else {
			outages[name].Up()
		}
		if reading.Server.IsRouter && !isRouter[name] {
			isRouter[name] = true
			c.Log(routerNote, name)
		}
	}
}
