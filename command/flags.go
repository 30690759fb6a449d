package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
)

// flags holds the shared flags that a Source does not need to see.
type flags struct {
	version bool

	// For one reading.
	json, jobs bool
	report     report.Options

	// For exporting.
	listen      string
	retention   time.Duration // 0 for the library's default
	seriesLimit int           // 0 for Run.SeriesLimit
	waitByQueue bool
}

const (
	exampleShape    = "cpu=8,memory=64Gi,nvidia.com/gpu=4"
	defaultInterval = 30 * time.Second
	defaultJobs     = 20
)

// forOneReading lists the flags that cannot be combined with -watch.
var forOneReading = []string{"queue", "top", "resource", "jobs", "nodes"}

func (r *Run) flagSet(source Source) *flag.FlagSet {
	set := flag.NewFlagSet(r.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.BoolVar(&r.version, "version", false, "print the version")
	set.BoolVar(&r.json, "json", false, "print JSON, for scripts")
	set.Func("output", "the output `format`, which can only be json; also -o", r.setOutput)
	set.Func("o", "", r.setOutput)
	set.StringVar(&r.report.Queue, "queue", "", "show only the queue with this `name`, and those below it")
	set.Func("resource", "show only the resources with these `names`, such as cpu,memory (default: GPUs, where there are any)", r.addResources)
	set.IntVar(&r.report.Top, "top", 5, "the `number` of waiting jobs, stalled jobs, unschedulable nodes and users to name")
	set.BoolVar(&r.jobs, "jobs", false, fmt.Sprintf("name the jobs that hold the most: %d, or as many as -top says", defaultJobs))
	set.BoolVar(&r.report.Nodes, "nodes", false, "name the nodes, with what is free and what is wrong")
	set.StringVar(&r.Why, "why", "", "explain why the `job` with this name or id is not running")
	set.Func("fit", "say how many more jobs of this `shape` fit, such as "+exampleShape+"; with -watch, put a NAME: before it; may be repeated", r.addShape)

	set.DurationVar(&r.Interval, "watch", 0, "export at this `interval`, such as 30s, as the OTEL_ variables say, until interrupted")
	set.StringVar(&r.listen, "listen", "", "serve /metrics, /healthz and /readyz at this `address`, such as :9464; implies -watch 30s")
	set.IntVar(&r.seriesLimit, "series-limit", 0, "with -watch, the most `series` of one metric; further queues are summed as _OTHER (default 10000 for each cluster)")
	set.DurationVar(&r.retention, "retention", 0, "with -watch, how long a queue or an account that has ended is still exported (default: 5m for levels, a day for counters)")
	set.BoolVar(&r.waitByQueue, "wait-by-queue", false, "with -watch, export the histograms of waits, starts and runs for each queue")
	r.addPageFlags(set)
	source.Flags(set)
	r.addUsageFlags(set)
	r.addGPUFlags(set, source)
	return set
}

func (r *Run) setOutput(format string) error {
	if r.json = format == "json"; !r.json {
		return errors.New("the only format is json")
	}
	return nil
}

func (r *Run) addResources(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.TrimSpace(name); name == "" {
			return errors.New("a name is empty")
		}
		r.report.Resources = append(r.report.Resources, name)
	}
	return nil
}

func (r *Run) addShape(text string) error {
	s, err := report.ParseShape(text)
	if err != nil {
		return fmt.Errorf("%w; write it as %s, or with a name as big:%[2]s", err, exampleShape)
	}
	if slices.ContainsFunc(r.Shapes, func(other Shape) bool { return other.Name == s.Name }) {
		return fmt.Errorf("%q is given twice", s.Name)
	}
	r.Shapes = append(r.Shapes, s)
	return nil
}

// parse reads the command line. Flags may come before or after the other arguments.
func (r *Run) parse(source Source, args []string) (err error) {
	set := r.flagSet(source)
	if respeller, ok := source.(Respeller); ok {
		args, err = respeller.Respell(set, args)
	}
	if err == nil {
		r.Args, err = parseAnywhere(set, args)
	}
	var given []string
	set.Visit(func(f *flag.Flag) { given = append(given, f.Name) })
	return cmp.Or(err, r.check(func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(given, name) })
	}))
}

// parseAnywhere parses the flags in args, and returns the other arguments.
func parseAnywhere(set *flag.FlagSet, args []string) (others []string, err error) {
	for err == nil && len(args) > 0 {
		err = set.Parse(args)
		if taken := len(args) - set.NArg(); set.NArg() == 0 || slices.Contains(args[:taken], "--") {
			return append(others, set.Args()...), err
		}
		others, args = append(others, set.Arg(0)), set.Args()[1:]
	}
	return others, err
}

// check sets the flags that other flags imply, and returns an error for the first invalid flag.
func (r *Run) check(given func(...string) bool) error {
	if r.listen != "" && !given("watch") {
		r.Interval = defaultInterval
	}
	if r.jobs {
		r.report.Jobs = defaultJobs
	}
	if r.jobs && given("top") {
		r.report.Jobs = r.report.Top
	}
	r.report.Shapes, r.WantsReport = r.Shapes, given(forOneReading...) || given("fit", "wait-by-queue", "why")
	r.Why = strings.TrimSpace(r.Why)
	r.WantsAccounts = r.Why != ""

	if err := cmp.Or(r.checkUsageFlags(given), r.checkPageFlags(given), r.checkGPUFlags(given)); err != nil {
		return err
	}
	switch _, _, addressErr := net.SplitHostPort(r.listen); {
	case r.report.Top < 0:
		return errors.New("-top must not be negative")
	case given("why") && r.Why == "":
		return errors.New("-why takes the name or the id of a job")
	case given("why") && (given(forOneReading...) || given("fit") || r.Interval > 0):
		return errors.New("-why explains one job, and goes with -json but with no other flag for printing or exporting")
	case given("series-limit") && r.seriesLimit <= 0:
		return errors.New("-series-limit must be more than 0")
	case r.listen != "" && addressErr != nil:
		return errors.New("-listen takes a host and a port, such as 127.0.0.1:9464, or :9464 for every interface")
	case !given("watch") && r.Interval == 0:
		return nil
	case r.Interval < 100*time.Millisecond:
		return errors.New("-watch must be at least 100ms")
	case given("retention") && r.retention <= min(r.Interval, time.Minute):
		return errors.New("-retention must be longer than the time between exports")
	case r.json:
		return errors.New("-json prints one reading, and does not go with -watch")
	case given(forOneReading...):
		return errors.New("-queue, -top, -resource, -jobs and -nodes are for one reading, and do not go with -watch")
	case slices.ContainsFunc(r.Shapes, func(s Shape) bool { return !s.IsNamed }):
		return errors.New("with -watch, a shape needs a name for its series, as in -fit big:" + exampleShape)
	}
	return nil
}

// describeFlags returns the help of the flags that have a usage.
func describeFlags(source Source) string {
	var text strings.Builder
	described := flag.NewFlagSet("", flag.ContinueOnError)
	described.SetOutput(&text)
	new(Run).flagSet(source).VisitAll(func(f *flag.Flag) {
		if f.Usage != "" {
			described.Var(f.Value, f.Name, f.Usage)
		}
	})
	described.PrintDefaults()
	return text.String()
}
