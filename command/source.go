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
	// Flags declares its own flags, after the shared ones. The help leaves out a flag without a usage.
	Flags(*flag.FlagSet)

	// Configure checks the flags and the arguments, and sends no request. An error is wrong usage.
	Configure(*Run) error

	// Open opens the sets on the Run's Registry. It returns once a cluster without a
	// Poll has been recorded whole. An error ends the command.
	Open(context.Context, *Run) ([]*Cluster, error)
}

// A Respeller is a Source that takes arguments in forms that package flag does not.
type Respeller interface {
	Respell(flags *flag.FlagSet, args []string) ([]string, error)
}

// An Overviewer is a Source that shows more than its clusters' reports, which it is given by
// their names. Any other Source has one cluster, without a name. failures are logged, and fail the command.
type Overviewer interface {
	Overview(reports map[string]*Report) (text string, json any, failures []error)
}

// These describe a cluster's sets to its report.
type (
	// A Set is a scheduler set, with how to speak of it.
	Set = report.Set
	// Words are a system's own for jobs, queues and pools.
	Words = report.Words
	// A Flavor is what quotas promise in one pool, beside what its nodes have.
	Flavor = report.Flavor
	// A Report is one reading of a cluster.
	Report = report.Report
	// A Shape is the value of a -fit.
	Shape = report.Shape
)

// A Cluster is what a Source opens: scheduler sets, and how to keep them current.
type Cluster struct {
	Name string // begins the lines about it
	Sets []Set  // the first has the nodes

	// Poll, unless it is nil, reads the cluster and records what it could read. Calls do not overlap.
	Poll func(context.Context) Polled

	// Usage is from [Run.Recorder], and is given to one of the Sets. The cluster counts as watched
	// up to each Poll without an error or, without a Poll, as far as Current says.
	Usage *usage.Recorder

	// Current returns the time up to which the sets are known to be current, or zero in an outage.
	Current func() time.Time

	// Health tells the page, for a cluster without a Poll, why its figures are stale and since when. It may be nil.
	Health func() (readAt time.Time, err error)

	Source     string               // the attribute source of cluster.source.up
	Attributes []attribute.KeyValue // that tell the cluster's cluster.source.up from another's
}

// Polled is how one poll went.
type Polled struct {
	Parts map[string]bool // whether each was read, for cluster.source.up
	Notes []string        // what a reader of the figures must know
	Err   error
}

// A Run is one run of a command, as its Source sees it.
type Run struct {
	Console
	Args     []string      // that are not flags
	Interval time.Duration // of exporting; 0 for one reading
	Shapes   []Shape

	// Why is the name of the job to explain, if any. Open may complete it.
	Why string

	// WantsAccounts says that what will be shown needs the jobs' users and pools.
	WantsAccounts bool

	// WantsReport says that a flag was given that is only about scheduler sets.
	WantsReport bool

	// SeriesLimit is the default of -series-limit, which Configure may change.
	SeriesLimit int

	Registry *instrument.Registry // from Open on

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

// Note logs what a reader of the figures must know, and puts it into the report. It is for Open.
func (r *Run) Note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
	r.Log(format, args...)
}

// Go runs f in the background. The last export waits for f, which must return once the
// context of Open has ended.
func (r *Run) Go(f func()) { r.background.Go(f) }

// CountProgress gives a count of the objects that have been read, for a first reading that takes long.
func (r *Run) CountProgress(objects func() int64) { r.progress.objects.Store(&objects) }
