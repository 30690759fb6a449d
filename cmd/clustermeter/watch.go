package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/overview"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/yarn"
)

var yarnWords = command.Words{Job: "application", Pool: "partition", NoPool: "(default)", ByID: true}

// A yarnScheduler is read after each good reading of its sub-cluster's totals, since that
// shows that no other argument names the same cluster.
type yarnScheduler struct {
	name       string
	client     *yarn.Client
	totalsRead chan error
}

func (y *yarnSource) tell(totals router.Reading) {
	for _, s := range y.schedulers {
		if s.name == totals.Name && len(s.totalsRead) == 0 { // it is full if the queues are slower than the interval
			s.totalsRead <- totals.Err
		}
	}
}

func (s *yarnScheduler) open(r *command.Run) (*command.Cluster, error) {
	name := s.name
	recorder, err := yarn.New(r.Registry, name, r.SchedulerOptions(yarnWords)...)
	if err != nil {
		return nil, err
	}
	poll := func(ctx context.Context) (_ map[string]bool, err error) {
		var reading yarn.Reading
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err = <-s.totalsRead:
		}
		if errors.Is(err, router.ErrSameCluster) {
			recorder.Close()
			return nil, nil
		}
		if err == nil {
			reading, err = s.client.Read(ctx)
		}
		if r.Interval == 0 {
			recorder.Scheduler().SetTime(cmp.Or(reading.Time(), time.Now())) // so that a wait that the server has not dated is 0
		}
		if ctx.Err() == nil {
			recorder.Record(reading)
		}
		if err != nil {
			err = errors.New(explain(name, err))
		}
		return reading.Parts(), err
	}
	return &command.Cluster{
		Name: name, Source: "yarn", Attributes: []attribute.KeyValue{attribute.String("subcluster", name)}, Poll: poll, Notes: recorder.Notes,
		Sets: []command.Set{{Scheduler: recorder.Scheduler(), Words: yarnWords, Accounts: true}},
	}, nil
}

// watchTotals keeps a router set up to date in the background.
func (y *yarnSource) watchTotals(ctx context.Context, r *command.Run) error {
	totals, err := router.New(r.Registry, routerOptions()...)
	if err != nil {
		return err
	}
	record := recorder(r.Console, totals, y.stdin)
	r.Go(func() {
		_ = y.poller.Watch(ctx, r.Interval, func(reading router.Reading) { // it fails only for want of an interval
			record(reading)
			y.tell(reading)
		})
	})
	return nil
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
func recorder(c command.Console, r *router.Router, stdin string) func(router.Reading) {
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
			c.Log(overview.RouterNote, name)
		}
	}
}
