package main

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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/clustermeter/clustermeter/kube/internal/api"
)

const usage = `Usage: %[1]s [FLAGS]

Shows what waits in each queue of a Kubernetes cluster and why, Kueue's included,
what is stalled, and what is free in each pool of nodes. It finds the cluster as
kubectl does, and takes kubectl's flags for that, such as --context, --as and --server.
Installed as kubectl-clustermeter, it is the plugin "kubectl clustermeter".

  %[1]s -n ml
  %[1]s -fit cpu=8,memory=64Gi,nvidia.com/gpu=4
  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 %[1]s -watch 30s

The exit status is 1 if the cluster could not be read, and 2 for wrong usage.

Flags, with one dash or two:
`

type flags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	timeout    time.Duration
	version    bool

	// Which pods count, and under what names.
	namespace                       string
	selector, nodeSelector          labels.Selector // nil for all
	skipDaemonSets, accounts, kueue bool
	queueLabel, poolLabel           string
	userLabel, projectLabel         string
	shapes                          []shape

	// For one reading.
	json  bool
	queue string
	top   int

	// For exporting.
	watch       time.Duration
	retention   time.Duration // 0 for the library's default
	seriesLimit int
	listen      string
}

func (f *flags) watching() bool { return f.watch > 0 }

func (f *flags) set() *flag.FlagSet {
	set := flag.NewFlagSet(name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file`; without one, $KUBECONFIG, ~/.kube/config or the pod's service account")
	set.DurationVar(&f.timeout, "timeout", 30*time.Second, "how long to wait for one answer of the API server; also --request-timeout")
	set.BoolVar(&f.version, "version", false, "print the version")

	set.StringVar(&f.namespace, "namespace", "", "count only the pods and workloads of the namespace with this `name`; also -n")
	set.Func("selector", "count only the pods and workloads with these `labels`, such as team=ml; also -l", selectorFlag(&f.selector))
	set.Func("node-selector", "count in the pools only the nodes with these `labels`, such as type!=virtual-kubelet", selectorFlag(&f.nodeSelector))
	set.BoolVar(&f.skipDaemonSets, "skip-daemonsets", false, "do not count the pods of DaemonSets; like all that are left out, they still use their nodes")
	set.StringVar(&f.queueLabel, "queue-label", "", "the `label` that names a pod's queue; without one, its namespace")
	set.StringVar(&f.poolLabel, "pool-label", corev1.LabelInstanceTypeStable, "the `label` that names a node's pool; empty for a single pool")
	set.StringVar(&f.userLabel, "user-label", "", "the `label` that names the user of a pod or a workload; implies -accounts")
	set.StringVar(&f.projectLabel, "project-label", "", "the `label` that names the project that pays for a pod or a workload; implies -accounts")
	set.BoolVar(&f.accounts, "accounts", false, "divide each queue by user, project, priority and pool")
	set.BoolVar(&f.kueue, "kueue", false, "fail without Kueue; with -watch, export its queues too")
	set.Func("fit", "say how many more pods of this `shape` fit, such as "+exampleShape+"; with -watch, put a NAME: before it; may be repeated", f.addShape)

	set.BoolVar(&f.json, "json", false, "print JSON, for scripts")
	set.Func("output", "the `format`, which can only be json; also -o", f.setOutput)
	set.StringVar(&f.queue, "queue", "", "show only the queue with this `name`")
	set.IntVar(&f.top, "top", 5, "the `number` of waiting and of stalled jobs to name")

	set.DurationVar(&f.watch, "watch", 0, "export at this `interval`, such as 30s, as the OTEL_ variables say, until interrupted")
	set.IntVar(&f.seriesLimit, "series-limit", 10_000, "with -watch, the most `series` of one metric; further queues are summed as _OTHER")
	set.DurationVar(&f.retention, "retention", 0, "with -watch, how long a queue or an account that has ended is still exported; without it, levels for 5m and counters for a day")
	set.StringVar(&f.listen, "listen", "", "with -watch, serve /metrics, /healthz and /readyz at this `address`, such as :9464")
	return set
}

func selectorFlag(selector *labels.Selector) func(string) error {
	return func(text string) (err error) {
		*selector, err = labels.Parse(text)
		return err
	}
}

func (f *flags) setOutput(format string) error {
	if format != "json" {
		return errors.New("the only format is json")
	}
	f.json = true
	return nil
}

func (f *flags) addShape(text string) error {
	s, err := parseShape(text)
	if err != nil {
		return fmt.Errorf("%w; write it as %s, or with a name as big:%[2]s", err, exampleShape)
	}
	if slices.ContainsFunc(f.shapes, func(other shape) bool { return other.name == s.name }) {
		return fmt.Errorf("%q is given twice", s.name)
	}
	f.shapes = append(f.shapes, s)
	return nil
}

func help(calledAs string) string {
	var defaults strings.Builder
	set := new(flags).set()
	set.SetOutput(&defaults)
	set.PrintDefaults()
	return fmt.Sprintf(usage, calledAs) + defaults.String()
}

func parseFlags(args []string) (*flags, error) {
	f := new(flags)
	set := f.withKubectlsFlags(f.set())
	args, err := splitShortForms(set, args)
	if err == nil {
		err = set.Parse(args)
	}
	if err != nil {
		return nil, err
	}
	if set.NArg() > 0 {
		return nil, fmt.Errorf("%.64q is not a flag, and the command takes nothing else", set.Arg(0))
	}
	given := map[string]bool{}
	set.Visit(func(one *flag.Flag) { given[one.Name] = true })
	f.accounts = f.accounts || f.userLabel != "" || f.projectLabel != ""
	requestTimeout, err := clientcmd.ParseTimeout(f.overrides.Timeout)
	if err != nil {
		return nil, fmt.Errorf("--request-timeout: %w", err)
	}
	f.timeout = cmp.Or(requestTimeout, f.timeout)
	return f, cmp.Or(f.checkMode(given), f.checkValues())
}

func (f *flags) checkMode(given map[string]bool) error {
	switch {
	case !given["watch"] && f.listen != "":
		return errors.New("-listen needs -watch")
	case !given["watch"]:
		return nil
	case f.watch < 100*time.Millisecond:
		return errors.New("-watch must be at least 100ms")
	case given["retention"] && f.retention <= min(f.watch, time.Minute):
		return errors.New("-retention must be longer than the time between exports")
	case f.json:
		return errors.New("-json prints one reading, and does not go with -watch")
	case given["queue"] || given["top"]:
		return errors.New("-queue and -top are for one reading, and do not go with -watch")
	case slices.ContainsFunc(f.shapes, func(s shape) bool { return !s.named }):
		return errors.New("with -watch, a shape needs a name for its series, as in -fit big:" + exampleShape)
	}
	return nil
}

func (f *flags) checkValues() error {
	_, _, addressErr := net.SplitHostPort(f.listen)
	switch {
	case f.timeout <= 0:
		return errors.New("-timeout must be more than 0")
	case f.seriesLimit <= 0:
		return errors.New("-series-limit must be more than 0")
	case f.top < 0:
		return errors.New("-top must not be negative")
	case f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0:
		return fmt.Errorf("-namespace takes the name of one namespace, and %.64q is not one", f.namespace)
	case f.listen != "" && addressErr != nil:
		return errors.New("-listen takes a host and a port, such as 127.0.0.1:9464, or :9464 for every interface")
	}
	return cmp.Or(checkLabel("-queue-label", f.queueLabel), checkLabel("-pool-label", f.poolLabel),
		checkLabel("-user-label", f.userLabel), checkLabel("-project-label", f.projectLabel))
}

func checkLabel(flag, key string) error {
	if key != "" && api.CheckLabelKey(key) != nil {
		return fmt.Errorf("%s takes a label's key, such as example.com/team, and %.320q is not one", flag, key)
	}
	return nil
}

// podLabels returns the keys of the labels that the flags speak of.
func (f *flags) podLabels() []string {
	keys := []string{f.queueLabel, f.userLabel, f.projectLabel}
	if f.selector != nil {
		requirements, _ := f.selector.Requirements()
		for _, r := range requirements {
			keys = append(keys, r.Key())
		}
	}
	return keys
}
