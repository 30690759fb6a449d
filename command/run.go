package command

import (
	"cmp"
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

// Run is a whole command: it reads the flags, and then prints one reading of the source's
// clusters, or exports them until ctx ends. It returns the exit status. calledAs is how a user
// calls the command, and usage is its help up to the flags.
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

// show prints one reading of each cluster, and then what has failed.
func (r *Run) show(ctx context.Context, source Source) (status int) {
	// Nothing is exported, so every queue can keep its name.
	r.Registry = instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(math.MaxInt32))
	clusters, err := source.Open(ctx, r)
	if err != nil {
		return r.Fail(ExitFailed, "%v", err)
	}
	reports, errs := make([]*Report, len(clusters)), make([]error, len(clusters))
	var reading sync.WaitGroup
	for i, c := range clusters {
		reading.Go(func() { reports[i], errs[i] = r.read(ctx, c) })
	}
	reading.Wait()
	r.progress.stop()

	text, json, failures := present(source, clusters, reports)
	if r.json {
		status = r.PrintJSON(json)
	} else {
		status = r.Print(text)
	}
	for _, err := range failures {
		status = r.Fail(ExitFailed, "%v", err)
	}
	for i, c := range clusters {
		for _, note := range reports[i].Notes[len(r.notes):] {
			r.Log("%s%s", c.prefix(), note)
		}
		if errs[i] != nil {
			status = r.Fail(ExitFailed, "%s%v", c.prefix(), errs[i])
		}
	}
	return status
}

// read returns what could be read of a cluster, even with an error.
func (r *Run) read(ctx context.Context, c *Cluster) (_ *Report, err error) {
	if c.Poll != nil {
		_, err = c.Poll(ctx)
	}
	made := report.Make(r.report, c.Sets...)
	made.Notes = slices.Concat(r.notes, c.notes(), made.Notes)
	if err != nil {
		made.Error = err.Error()
	}
	return made, err
}

func present(source Source, clusters []*Cluster, reports []*Report) (text string, json any, failures []error) {
	overviewer, ok := source.(Overviewer)
	switch {
	case !ok && reports[0].Error != "":
		return reports[0].Tables(), reports[0], nil
	case !ok:
		return cmp.Or(reports[0].Tables(), "There are no jobs and no nodes to show.\n"), reports[0], nil
	}
	byName := map[string]*Report{}
	for i, c := range clusters {
		byName[c.Name] = reports[i]
	}
	return overviewer.Overview(byName)
}

func (c *Cluster) notes() []string {
	if c.Notes == nil {
		return nil
	}
	return c.Notes()
}

func (c *Cluster) prefix() string {
	if c.Name == "" {
		return ""
	}
	return c.Name + ": "
}
