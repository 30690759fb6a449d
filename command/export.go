package command

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
)

// export exports metrics, as the OTEL_ variables configure it, until ctx ends. It then exports a last time.
func (r *Run) export(ctx context.Context, source Source) int {
	var ready atomic.Bool // every cluster has been listed or polled once
	options := []exporters.Option{
		exporters.WithReadiness(ready.Load), exporters.WithResourceAttributes(attribute.String("service.name", r.Name)),
		exporters.WithCardinalityLimit(0), // the Registry's limit bounds all series
	}
	if r.listen != "" {
		options = append(options, exporters.WithListener(r.listen))
	}
	if r.KeepsUsage() || r.ServesPage() {
		options = append(options, exporters.WithoutDefaultOutput())
	}
	if os.Getenv("OTEL_METRIC_EXPORT_INTERVAL") == "" {
		// At most a minute, since Prometheus drops a series that is five minutes old.
		options = append(options, exporters.WithInterval(min(r.Interval, time.Minute)))
	}
	if r.ServesPage() {
		if err := r.listenForPage(); err != nil {
			return r.Fail(ExitUsage, "-web: %v", err)
		}
		defer r.listener.Close()
	}
	provider, err := exporters.Start(ctx, options...)
	if err != nil {
		return r.Fail(ExitUsage, "%v", err)
	}
	limits := []instrument.Option{instrument.WithMeterProvider(provider), instrument.WithSeriesLimit(cmp.Or(r.seriesLimit, r.SeriesLimit))}
	if r.retention > 0 {
		limits = append(limits, instrument.WithRetention(r.retention))
	}
	r.Registry = instrument.NewRegistry(limits...)

	status := ExitOK
	running, stop := context.WithCancel(ctx)
	if err := r.follow(running, source); err == nil {
		r.progress.stop()
		ready.Store(true)
		<-ctx.Done()
	} else if ctx.Err() == nil {
		status = r.Fail(ExitFailed, "%v", err)
	}
	stop()
	r.background.Wait()
	if err := r.closeUsage(ctx); err != nil {
		status = r.Fail(ExitFailed, "%v", err)
	}
	if provider.Shutdown(ctx) != nil {
		return ExitFailed // the error handler has logged it
	}
	return status
}

// follow opens the source's clusters and starts to poll them in the background. It returns after each
// cluster's first poll.
func (r *Run) follow(ctx context.Context, source Source) error {
	if err := r.openUsage(ctx); err != nil {
		return err
	}
	if r.ServesPage() {
		r.servePage(ctx, source)
	}
	clusters, err := source.Open(ctx, r)
	if err != nil {
		return err
	}
	var all []followed
	for _, c := range clusters {
		p := r.newPoller(c, "the reading of the queues")
		if all = append(all, followed{c, p, r.notes}); r.gpus != nil {
			r.followGPUs(ctx, p)
		} else if c.Poll == nil && c.Usage == nil {
			continue
		}
		p.isRecording = r.isUp[c.Usage]
		if _, err := sourceSet.Open(r.Registry.With(c.Attributes...), func(context.Context) (*poller, error) { return p, nil }); err != nil {
			return err
		}
		if c.Poll != nil {
			r.Go(func() { p.run(ctx, r.Interval) })
		} else if c.Usage != nil {
			r.Go(func() { followWatch(ctx, c) })
		}
	}
	r.feed.followed.Store(&all)
	for _, c := range all {
		if c.Poll != nil {
			<-c.poller.hasPolled
		}
	}
	return nil
}
