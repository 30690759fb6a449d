package command

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
)

// A Source says how to reach clusters of one kind, and records them in scheduler sets.
// [Console.Run] calls its methods in this order.
type Source interface {
	// Flags declares the Source's own flags, after the shared flags. The help leaves out a flag without a usage.
	Flags(*flag.FlagSet)

	// Configure checks the flags and the arguments, and sends no request. An error ends the command with
	// ExitUsage.
	Configure(*Run) error

	// Open opens the sets on the Run's Registry. For a cluster without a Poll, it returns only once the sets hold
	// the whole cluster. An error ends the command.
	Open(context.Context, *Run) ([]*Cluster, error)
}

// A Respeller is a Source that takes arguments in forms that package flag does not.
type Respeller interface {
	Respell(flags *flag.FlagSet, args []string) ([]string, error)
}

// An Overviewer is a Source that builds its own output from its clusters' reports, which it gets by cluster
// name. Any other Source has one cluster, without a name. The failures are logged, and fail the command.
type Overviewer interface {
	Overview(reports map[string]*Report) (text string, json any, failures []error)
}

// These aliases let a Source in another module use the types of package report.
type (
	// A Set is a scheduler set, with the terms and options for its report.
	Set = report.Set
	// Words are a system's terms for jobs, queues and pools.
	Words = report.Words
	// A Flavor compares the quotas of one pool with what its nodes have.
	Flavor = report.Flavor
	// A Report is one reading of a cluster.
	Report = report.Report
	// A Shape is the value of a -fit.
	Shape = report.Shape
)

// A Cluster is what a Source opens: scheduler sets, and how to keep them current.
type Cluster struct {
	Name string // the prefix of its log lines
	Sets []Set  // the first has the nodes

	// Poll, unless it is nil, reads the cluster and records what it could read. Calls do not overlap.
	Poll func(context.Context) Polled

	// Usage comes from [Run.Recorder], and the Source also gives it to one of the Sets. The record counts the
	// cluster as watched up to each successful Poll or, without a Poll, up to the time that Current returns.
	Usage *usage.Recorder

	// Current returns the time up to which the sets are known to be current, or zero in an outage.
	Current func() time.Time

	// Health is for a cluster without a Poll, and may be nil. If the figures are stale, it returns when they were
	// last current and why they no longer are.
	Health func() (readAt time.Time, err error)

	Source     string               // the attribute source of cluster.source.up
	Attributes []attribute.KeyValue // distinguish the cluster's series of cluster.source.up from other clusters'
}

// Polled is the result of one poll.
type Polled struct {
	Parts map[string]bool // whether each part was read, for cluster.source.up
	Notes []string        // caveats about the figures
	Err   error
}

// A Run is one run of a command, as its Source sees it.
type Run struct {
	Console
	Args     []string      // the arguments that are not flags
	Interval time.Duration // the time between exports; 0 for one reading
	Shapes   []Shape

	// Why is the name of the job to explain, if any. Open may change it, as by adding a namespace.
	Why string

	// WantsAccounts is set if the output needs the jobs' users and pools.
	WantsAccounts bool

	// WantsReport is set if a flag needs scheduler sets, which a Source may not open by default.
	WantsReport bool

	// SeriesLimit is the default of -series-limit, which Configure may change.
	SeriesLimit int

	Registry *instrument.Registry // set before Open is called

	flags
	recording
	measuring
	page
	progress   *progress
	notes      []string
	background sync.WaitGroup
}

// SchedulerOptions returns the options that the flags ask for, for a set with these words.
func (r *Run) SchedulerOptions(w Words) (options []scheduler.Option) {
	if r.waitByQueue {
		options = append(options, scheduler.WithWaitByQueue())
	}
	if r.gpus != nil {
		options = append(options, scheduler.WithIdleAfter(r.idleAfter))
	}
	for _, s := range r.Shapes {
		if r.Interval > 0 {
			options = append(options, scheduler.WithShape(s.Name, s.Resources(w)))
		}
	}
	return options
}

// Note logs a caveat about the figures, and adds it to the report. Only Open may call it.
func (r *Run) Note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
	r.Log(format, args...)
}

// Go runs f in the background. The last export waits for f, which must return once the
// context of Open has ended.
func (r *Run) Go(f func()) { r.background.Go(f) }

// CountProgress makes the progress line of a long first reading show the number of objects read so far.
func (r *Run) CountProgress(objects func() int64) { r.progress.objects.Store(&objects) }
