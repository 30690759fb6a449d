package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/gpuuse"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Measurable is a Source of one cluster whose jobs the exporters of GPUs can name. Only it has -prometheus.
type Measurable interface {
	// ExporterSetting names what an exporter most likely lacks if none of its series matches a job.
	ExporterSetting() string
}

// measuring holds what -prometheus needs.
type measuring struct {
	prometheus, prometheusConfig string
	idleAfter                    time.Duration
	exporterSetting              string
	gpus                         *gpuuse.Reader // nil without -prometheus
}

func (m *measuring) addGPUFlags(set *flag.FlagSet, source Source) {
	if source, ok := source.(Measurable); ok {
		m.exporterSetting = source.ExporterSetting()
		set.StringVar(&m.prometheus, "prometheus", "", "read how busy the GPUs are from the Prometheus at this `URL`, which scrapes dcgm-exporter or AMD's exporter")
		set.StringVar(&m.prometheusConfig, "prometheus-config", "", "a `file` with credentials and TLS for -prometheus, in the format of Prometheus' http_config")
		set.DurationVar(&m.idleAfter, "idle-after", 30*time.Minute, "with -prometheus, how long a job must do no work on its GPUs until it is idle")
	}
}

func (r *Run) checkGPUFlags(given func(...string) bool) (err error) {
	switch {
	case !given("prometheus") && given("prometheus-config", "idle-after"):
		return errors.New("-prometheus-config and -idle-after need -prometheus")
	case !given("prometheus"):
		return nil
	case r.idleAfter < time.Second || r.idleAfter > 7*24*time.Hour:
		return errors.New("-idle-after must be between 1s and 168h")
	}
	r.WantsAccounts = true // for the owners of idle jobs
	r.gpus, err = gpuuse.NewReader(r.prometheus, r.prometheusConfig, r.idleAfter)
	return err
}

// measure takes one round of measurements for a cluster.
func (m *measuring) measure(ctx context.Context, c *Cluster) Polled {
	var sets []gpuuse.Set
	for _, set := range c.Sets {
		held := map[string]int64{}
		for _, total := range set.Scheduler.Totals(scheduler.Query{Classes: []scheduler.Class{scheduler.ClassActive, scheduler.ClassEnding}}, 0) {
			held = total.Holds.Custom
		}
		sets = append(sets, gpuuse.Set{
			Scheduler: set.Scheduler, ExporterID: set.ExporterID, Members: func(id string) []string { return set.Why.Details(id).Parts },
			GPUs: slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(resource string) bool { return !report.IsGPU(resource) }),
		})
	}
	isUnmatched, err := m.gpus.Round(ctx, sets...)
	polled := Polled{Parts: map[string]bool{"measurements": err == nil}}
	if err != nil {
		polled.Err = fmt.Errorf("asking Prometheus how busy the GPUs are: %w", err)
	}
	if isUnmatched {
		polled.Notes = []string{fmt.Sprintf("no series in Prometheus matches a %s that holds GPUs, so their use is not known; %s", cmp.Or(c.Sets[0].Job, "job"), m.exporterSetting)}
	}
	return polled
}

// followGPUs measures a cluster from its first poll on. It has a poller of its own, so that a slow Prometheus holds nothing up.
func (r *Run) followGPUs(ctx context.Context, p *poller) {
	measure := func(ctx context.Context) Polled { return r.measure(ctx, p.Cluster) }
	p.gpus = r.newPoller(&Cluster{Source: "prometheus", Poll: measure}, "the measuring of GPUs")
	r.Go(func() {
		if p.Poll != nil {
			select {
			case <-p.hasPolled:
			case <-ctx.Done():
			}
		}
		p.gpus.run(ctx, min(r.Interval, r.gpus.Interval()))
	})
}
