package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/overview"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/yarn"
)

const yarnUsage = `Usage: clustermeter yarn [FLAGS] [NAME=]SOURCE...

Shows the overview of each YARN sub-cluster, and of their federation.

A SOURCE is the URL of any page of a ResourceManager, the URLs of an HA pair
joined by a comma, a saved response of /ws/v1/cluster/metrics (JSON or XML),
or - for stdin.

  clustermeter yarn east=http://rm1:8088,http://rm2:8088 west=saved.json
  clustermeter yarn -queues http://rm1:8088
  clustermeter yarn -why application_1767225600000_0042 http://rm1:8088
  clustermeter yarn -kerberos -ca-file ca.pem https://rm1.example.com:8090
  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 clustermeter yarn -watch 30s http://rm1:8088

The exit status is 1 if a sub-cluster could not be read, and 2 for wrong usage.
`

// A yarnSource reads the totals of some sub-clusters and, with -queues, their schedulers.
type yarnSource struct {
	console console
	yarnFlags
	sources
	poller     *router.Poller
	schedulers []*yarnScheduler

	mu       sync.Mutex       // guards readings
	readings []router.Reading // the latest totals of each sub-cluster
}

type yarnFlags struct {
	kerberos, queues                bool
	timeout                         time.Duration
	user, caFile, keytab, principal string
}

func (f *yarnFlags) Flags(set *flag.FlagSet) {
	set.BoolVar(&f.queues, "queues", false, "also read the queues, applications and nodes: what waits and why, who holds what, what is free; implied by any flag that needs them")
	set.DurationVar(&f.timeout, "timeout", 10*time.Second, "how long to wait for one answer")
	set.StringVar(&f.user, "user", "", "the `name` for Hadoop's simple authentication")
	set.BoolVar(&f.kerberos, "kerberos", false, "authenticate with the ticket from kinit")
	set.StringVar(&f.keytab, "keytab", "", "authenticate with Kerberos, using the keys in this `file`")
	set.StringVar(&f.principal, "principal", "", "the `name` of the principal in the keytab (default: its first)")
	set.StringVar(&f.caFile, "ca-file", "", "also trust the certificate authorities in this PEM `file`")
}

// seriesOfTotals is the allowance of one sub-cluster's totals in one metric. It covers the seven node states,
// and far more custom resources than a cluster has.
const seriesOfTotals = 1000

func (y *yarnSource) Configure(r *command.Run) (err error) {
	switch {
	case len(r.Args) == 0:
		return errors.New("name a ResourceManager's URL or a file; see clustermeter yarn -h")
	case y.principal != "" && y.keytab == "":
		return errors.New("-principal needs -keytab")
	}
	for _, s := range r.Shapes {
		if s.Requests["vcores"]+s.Requests["memory-mb"] > 0 {
			return errors.New("-fit takes cpu and memory in place of vcores and memory-mb, as in cpu=4,memory=8Gi")
		}
	}
	if y.sources, err = y.console.sources(r.Args); err != nil {
		return err
	}
	client, err := y.client()
	if err != nil {
		return err
	}
	if y.poller, err = router.NewPoller(y.subClusters, router.WithClient(client), router.WithTimeout(y.timeout), router.WithUser(y.user)); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "router: "))
	}
	for _, sc := range y.subClusters {
		switch {
		case !y.queues && !r.WantsReport:
		case sc.Addresses == nil:
			r.Log("%s is a saved response of the totals, so it has no queues; -queues needs a URL", sc.Name)
		default:
			options := []yarn.ClientOption{yarn.WithClient(client), yarn.WithTimeout(y.timeout), yarn.WithUser(y.user)}
			if r.KeepsUsage() {
				options = append(options, yarn.WithHistory())
			}
			reader, err := yarn.NewClient(sc.Addresses, options...)
			if err != nil {
				return err
			}
			y.schedulers = append(y.schedulers, &yarnScheduler{name: sc.Name, recordName: y.recordName(r, sc.Name), client: reader, totalsRead: make(chan error, 1)})
		}
	}
	if r.ServesPage() && len(y.schedulers) == 0 {
		return errors.New("-web needs the URL of a ResourceManager")
	}
	r.SeriesLimit = len(y.subClusters)*seriesOfTotals + len(y.schedulers)*r.SeriesLimit
	return nil
}

// recordName keeps the sub-clusters apart in a usage record, since one application may run in several.
// A lone source is not named by its host: under another address its applications would count again.
func (y *yarnSource) recordName(r *command.Run, subCluster string) string {
	if r.RecordName != "" && len(y.subClusters) > 1 {
		return r.RecordName + "/" + subCluster
	} else if len(y.subClusters) == 1 && !namedSource.MatchString(r.Args[0]) {
		subCluster = "yarn"
	}
	return cmp.Or(r.RecordName, subCluster)
}

func (y *yarnSource) Open(ctx context.Context, r *command.Run) (clusters []*command.Cluster, _ error) {
	if r.Interval == 0 {
		y.readings = y.poller.Poll(ctx)
	}
	for _, reading := range y.readings {
		y.wakeScheduler(reading)
		y.schedulers = slices.DeleteFunc(y.schedulers, func(s *yarnScheduler) bool { return s.name == reading.Name && reading.Err != nil })
	}
	if r.Interval > 0 {
		if err := y.watchTotals(ctx, r); err != nil {
			return nil, err
		}
	}
	for _, s := range y.schedulers {
		cluster, err := s.open(r)
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

func (y *yarnSource) Overview(reports map[string]*command.Report) (text string, json any, failures []error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, r := range y.readings {
		if r.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.Name, explain(r.Name, r.Err)))
		}
	}
	return overview.Text(y.readings, reports), overview.JSON(y.readings, reports), failures
}
