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

// A yarnScheduler reads the queues, applications and nodes of one sub-cluster. It reads after each successful
// reading of the sub-cluster's totals, which shows that no other argument names the same cluster.
type yarnScheduler struct {
	name       string
	recordName string // in a usage record
	client     *yarn.Client
	totalsRead chan error
	ended      atomic.Pointer[[]why.Match] // the recently ended applications of the last reading
}

func (y *yarnSource) wakeScheduler(totals router.Reading) {
	for _, s := range y.schedulers {
		if s.name == totals.Name && len(s.totalsRead) == 0 { // the channel is full if reading the queues takes longer than the interval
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

func (s *yarnScheduler) poll(ctx context.Context, recorder *yarn.Recorder, once bool) command.Polled {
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
	if once {
		recorder.Scheduler().SetTime(cmp.Or(reading.Time(), time.Now())) // so that a wait without a start time reads 0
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
	record := totalsRecorder(r.Console, totals, y.stdin)
	for _, sc := range y.subClusters {
		y.readings = append(y.readings, router.Reading{Name: sc.Name, Err: errors.New("it has not been read yet")})
	}
	r.Go(func() {
		_ = y.poller.Watch(ctx, r.Interval, func(reading router.Reading) { // it fails only for an interval that is not positive
			record(reading)
			y.storeReading(reading)
			y.wakeScheduler(reading)
		})
	})
	return nil
}

// storeReading replaces the latest reading of a sub-cluster, for the page's API.
func (y *yarnSource) storeReading(reading router.Reading) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.readings = slices.Clone(y.readings) // an earlier Overview still points into the old slice
	y.readings[slices.IndexFunc(y.readings, func(r router.Reading) bool { return r.Name == reading.Name })] = reading
}

// routerOptions leaves out what a server counted before the first reading, under delta temporality. Each start
// of the command would otherwise export those counts as new.
func routerOptions() []router.Option {
	if strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")), "delta") {
		return []router.Option{router.WithoutHistory()}
	}
	return nil
}

// totalsRecorder returns a function that passes readings to r, and logs each outage and recovery of a
// sub-cluster once.
func totalsRecorder(c command.Console, r *router.Router, stdin string) func(router.Reading) {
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
