package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/command"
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
  clustermeter yarn -kerberos -ca-file ca.pem https://rm1.example.com:8090
  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 clustermeter yarn -watch 30s http://rm1:8088

The exit status is 1 if a sub-cluster could not be read, and 2 for wrong usage.

Flags:
`

type yarnFlags struct {
	json, kerberos, queues          bool
	watch, timeout, retention       time.Duration
	user, caFile, keytab, principal string
}

func (c console) yarn(ctx context.Context, args []string) int {
	var f yarnFlags
	flags := flag.NewFlagSet("yarn", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&f.json, "json", false, "print JSON, for scripts")
	flags.BoolVar(&f.queues, "queues", false, "also read the queues, applications and nodes: what waits and why, who holds what, what is free")
	flags.DurationVar(&f.watch, "watch", 0, "poll at this `interval`, such as 30s, and export as the OTEL_ variables say, until interrupted")
	flags.DurationVar(&f.retention, "retention", 0, "with -watch, how long a queue or an account that has ended is still exported (default: 5m, and its counters a day)")
	flags.DurationVar(&f.timeout, "timeout", 10*time.Second, "how long to wait for a sub-cluster")
	flags.StringVar(&f.user, "user", "", "the `name` for Hadoop's simple authentication")
	flags.BoolVar(&f.kerberos, "kerberos", false, "authenticate with the ticket from kinit")
	flags.StringVar(&f.keytab, "keytab", "", "authenticate with Kerberos, by the keys in this `file`")
	flags.StringVar(&f.principal, "principal", "", "the `name` whose keys in the keytab to use (default: its first)")
	flags.StringVar(&f.caFile, "ca-file", "", "also trust the certificate authorities in this PEM `file`")

	args, err := parse(flags, args)
	watching := false
	flags.Visit(func(given *flag.Flag) { watching = watching || given.Name == "watch" })
	switch {
	case errors.Is(err, flag.ErrHelp):
		var defaults strings.Builder
		flags.SetOutput(&defaults)
		flags.PrintDefaults()
		return c.Print(yarnUsage + defaults.String())
	case err != nil:
		return c.Fail(command.ExitUsage, "%v; see clustermeter yarn -h", err)
	case len(args) == 0:
		return c.Fail(command.ExitUsage, "name a ResourceManager's URL or a file; see clustermeter yarn -h")
	case watching && f.watch < 100*time.Millisecond:
		return c.Fail(command.ExitUsage, "-watch must be at least 100ms")
	case watching && f.json:
		return c.Fail(command.ExitUsage, "-json prints one reading, and does not go with -watch")
	case f.retention != 0 && f.retention <= min(f.watch, time.Minute):
		return c.Fail(command.ExitUsage, "-retention must be longer than the time between exports")
	case f.principal != "" && f.keytab == "":
		return c.Fail(command.ExitUsage, "-principal needs -keytab")
	}
	sources, err := c.sources(args)
	if err != nil {
		return c.Fail(command.ExitUsage, "%v", err)
	}
	client, err := f.client()
	if err != nil {
		return c.Fail(command.ExitUsage, "%v", err)
	}
	poller, err := router.NewPoller(sources.subClusters, router.WithClient(client), router.WithTimeout(f.timeout), router.WithUser(f.user))
	if err != nil {
		return c.Fail(command.ExitUsage, "%s", strings.TrimPrefix(err.Error(), "router: "))
	}
	schedulers, err := c.schedulerClients(f, sources, client)
	if err != nil {
		return c.Fail(command.ExitUsage, "%v", err)
	}
	if watching {
		return c.watch(ctx, poller, sources, schedulers, f)
	}
	return c.show(ctx, poller, schedulers, f.json)
}

// schedulerClients returns those that -queues asks for, by the names of their sub-clusters.
func (c console) schedulerClients(f yarnFlags, s sources, client *http.Client) (map[string]*yarn.Client, error) {
	if !f.queues {
		return nil, nil
	}
	clients := map[string]*yarn.Client{}
	for _, sc := range s.subClusters {
		if sc.Addresses == nil {
			c.Log("%s is a saved response of the totals, so it has no queues; -queues needs a URL", sc.Name)
			continue
		}
		one, err := yarn.NewClient(sc.Addresses, yarn.WithClient(client), yarn.WithTimeout(f.timeout), yarn.WithUser(f.user))
		if err != nil {
			return nil, err
		}
		clients[sc.Name] = one
	}
	return clients, nil
}

// parse returns the arguments, among which flags may stand anywhere.
func parse(flags *flag.FlagSet, args []string) (rest []string, err error) {
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if taken := len(args) - flags.NArg(); flags.NArg() == 0 || slices.Contains(args[:taken], "--") {
			return append(rest, flags.Args()...), nil
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
	return rest, nil
}
