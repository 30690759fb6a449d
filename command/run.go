package command

import (
	"context"
	"errors"
	"flag"
	"math"
	"slices"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
)

// Run runs a whole command and returns the exit status. It parses the flags, and then prints one reading of
// the source's clusters, or exports them until ctx ends. calledAs is the command as a user types it, and usage
// is the part of its help that comes before the flags.
func (c Console) Run(ctx context.Context, calledAs, usage string, source Source, args []string) int {
	r := &Run{Console: c, SeriesLimit: 10_000, progress: &progress{console: c}}
	r.Stderr = r.progress
	switch err := r.parse(source, args); {
	case errors.Is(err, flag.ErrHelp):
		return c.Print(usage + "\nFlags, with one dash or two:\n" + describeFlags(source))
	case err != nil:
		return c.Fail(ExitUsage, "%v; see %s -h", err, calledAs)
	case r.version:
		return c.PrintVersion()
	}
	if err := source.Configure(r); err != nil {
		return c.Fail(ExitUsage, "%v", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { r.Log("%v", err) }))
	r.progress.start()
	defer r.progress.stop()
	if r.Interval > 0 {
		return r.export(ctx, source)
	}
	return r.show(ctx, source)
}

// show prints one reading of each cluster, and then logs the notes and errors.
func (r *Run) show(ctx context.Context, source Source) (status int) {
	// Nothing is exported, so every queue can keep its name.
	r.Registry = instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(math.MaxInt32))
	clusters, err := source.Open(ctx, r)
	if ctx.Err() != nil {
		return r.Fail(ExitFailed, "interrupted before the cluster was read")
	} else if err != nil {
		return r.Fail(ExitFailed, "%v", err)
	}
	reports := make([]*Report, len(clusters))
	var reading sync.WaitGroup
	for i, c := range clusters {
		reading.Go(func() { reports[i] = r.read(ctx, c) })
	}
	reading.Wait()
	r.progress.stop()

	byName := map[string]*Report{}
	for i, c := range clusters {
		byName[c.Name] = reports[i]
	}
	text, json, failures := overviewerOf(source).Overview(byName)
	switch {
	case r.Why != "":
		status = r.explain(clusters)
	case r.json:
		status = r.PrintJSON(json)
	default:
		status = r.Print(text)
	}
	for _, err := range failures {
		status = r.Fail(ExitFailed, "%v", err)
	}
	for i, c := range clusters {
		for _, note := range reports[i].Notes[len(r.notes):] {
			r.Log("%s%s", c.prefix(), note)
		}
		if reports[i].Error != "" {
			status = r.Fail(ExitFailed, "%s%s", c.prefix(), reports[i].Error)
		}
	}
	return status
}

// read returns what could be read of a cluster, even with an error.
func (r *Run) read(ctx context.Context, c *Cluster) *Report {
	var polled Polled
	if c.Poll != nil {
		polled = c.Poll(ctx)
	}
	if r.gpus != nil && polled.Err == nil {
		measured := r.measure(ctx, c)
		polled.Notes, polled.Err = append(polled.Notes, measured.Notes...), measured.Err
	}
	made := report.Make(r.report, c.Sets...)
	made.Notes = slices.Concat(r.notes, polled.Notes, made.Notes)
	if polled.Err != nil {
		made.Error = polled.Err.Error()
	}
	return made
}

func overviewerOf(source Source) Overviewer {
	if overviewer, ok := source.(Overviewer); ok {
		return overviewer
	}
	return onlyCluster{}
}

// onlyCluster is the default Overviewer, for a Source with a single cluster.
type onlyCluster struct{}

func (onlyCluster) Overview(reports map[string]*Report) (text string, json any, _ []error) {
	only := reports[""]
	if text = only.Tables(); text == "" && only.Error == "" {
		text = "There are no jobs and no nodes to show.\n"
	}
	return text, only, nil
}

func (c *Cluster) prefix() string {
	if c.Name == "" {
		return ""
	}
	return c.Name + ": "
}
