package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/overview"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
	"github.com/clustermeter/clustermeter/yarn"
)

var yarnWords = command.Words{Job: "application", Pool: "partition", NoPool: "(default)", ByID: true}

// A yarnScheduler is read after each good reading of its sub-cluster's totals, since that
// shows that no other argument names the same cluster.
type yarnScheduler struct {
	name       string
	recordName string // in a usage record
	client     *yarn.Client
	totalsRead chan error
	ended      atomic.Pointer[[]why.Match] // lately, as the last reading had them
}

func (y *yarnSource) tell(totals router.Reading) {
	for _, s := range y.schedulers {
		if s.name == totals.Name && len(s.totalsRead) == 0 { // it is full if the queues are slower than the interval
			s.totalsRead <- totals.Err
		}
	}
}

func (s *yarnScheduler) open(r *command.Run) (*command.Cluster, error) {
	record := r.SubRecorder(s.recordName)
	recorder, err := yarn.New(r.Registry, s.name, append(r.SchedulerOptions(yarnWords), scheduler.WithUsage(record))...)
	explained := recorder.Why()
	explained.Find = s.findEnded
	return &command.Cluster{
		Name: s.name, Source: "yarn", Usage: record, Attributes: []attribute.KeyValue{attribute.String("subcluster", s.name)},
		Sets: []command.Set{{Scheduler: recorder.Scheduler(), Words: yarnWords, Why: explained, Accounts: true}},
		Poll: func(ctx context.Context) command.Polled { return s.poll(ctx, recorder, r.Interval == 0) },
	}, err
}

func (s *yarnScheduler) findEnded(name string) (all []why.Match) {
	for _, m := range *cmp.Or(s.ended.Load(), new([]why.Match)) {
		if m.ID == name || m.Name == name {
			all = append(all, m)
		}
	}
	return all
}

func (s *yarnScheduler) poll(ctx context.Context, recorder *yarn.Recorder, isOnly bool) command.Polled {
	var reading yarn.Reading
	var err error
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-s.totalsRead:
	}
	if errors.Is(err, router.ErrSameCluster) {
		recorder.Close()
		return command.Polled{}
	} else if err == nil {
		reading, err = s.client.Read(ctx)
	}
	if isOnly {
		recorder.Scheduler().SetTime(cmp.Or(reading.Time(), time.Now())) // so that a wait that the server has not dated is 0
	}
	if ctx.Err() == nil {
		recorder.Record(reading)
		s.ended.Store(new(reading.Ended()))
	}
	return command.Polled{Parts: reading.Parts(), Notes: recorder.Notes(), Err: explain(s.name, err)}
}

// watchTotals keeps a router set up to date in the background.
func (y *yarnSource) watchTotals(ctx context.Context, r *command.Run) error {
	totals, err := router.New(r.Registry, routerOptions()...)
	if err != nil {
		return err
	}
	record := recorder(r.Console, totals, y.stdin)
	for _, sc := range y.subClusters {
		y.readings = append(y.readings, router.Reading{Name: sc.Name, Err: errors.New("it has not been read yet")})
	}
	r.Go(func() {
		_ = y.poller.Watch(ctx, r.Interval, func(reading router.Reading) { // it fails only for want of an interval
			record(reading)
			y.keep(reading)
			y.tell(reading)
		})
	})
	return nil
}

// keep replaces the latest reading of a sub-cluster, for the page's API.
func (y *yarnSource) keep(reading router.Reading) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.readings = slices.Clone(y.readings) // an Overview points into the old ones
	y.readings[slices.IndexFunc(y.readings, func(r router.Reading) bool { return r.Name == reading.Name })] = reading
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
		outages[name].Set(explain(name, reading.Err))
		if reading.Server.IsRouter && !isRouter[name] {
			isRouter[name] = true
			c.Log(overview.RouterNote, name)
		}
	}
}
