package command

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for -zone, in an image without the system's

	"github.com/clustermeter/clustermeter/usage"
)

const usageHelp = `Usage: %[1]s [FLAGS] STORE

Reports from the record that -usage keeps: the hours for which each resource was held.
STORE is a SQLite file, or a postgres:// URL.

  %[1]s -by project usage.db
  %[1]s -month 2026-12 -by project,user,pool -price h100:nvidia.com/gpu=2.5 -o csv usage.db

The exit status is 1 if the store could not be read, and 2 for wrong usage.

Flags, with one dash or two:
`

// usageFlags returns the flags of the sub-command, which give their values to usage.ParseQuery.
func usageFlags(values url.Values, format *string, isJSON *bool) *flag.FlagSet {
	set := flag.NewFlagSet("usage", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for name, help := range map[string]string{
		"month":   "the `month`, such as 2026-12 (default: the present one)",
		"from":    "the period's start, as a `time` such as 2026-12-01 or 2026-12-01T08:00:00Z",
		"to":      "the first `time` that is left out (default: now)",
		"zone":    "the time `zone` of months and days, such as Europe/Berlin (default UTC)",
		"cluster": "count only the cluster with this `name`",
		"by":      "the `columns` to group by: cluster, queue, project, user, priority, pool, job, outcome, day",
		"price":   "what an hour costs, as `[POOL:]RESOURCE=AMOUNT`; may be repeated",
	} {
		set.Func(name, help, func(value string) error {
			if values.Has(name) && name != "by" && name != "price" {
				return errors.New("the flag is given twice")
			}
			values.Add(name, value)
			return nil
		})
	}
	set.StringVar(format, "o", "table", "the `format`: table, csv or json")
	set.StringVar(format, "output", "table", "the `format`, as for -o")
	set.BoolVar(isJSON, "json", false, "the same as -o json")
	return set
}

// ReportUsage is the whole sub-command usage. It returns the exit status.
func (c Console) ReportUsage(ctx context.Context, calledAs string, args []string) int {
	values, format, isJSON := url.Values{}, "", false
	set := usageFlags(values, &format, &isJSON)
	stores, err := parseAnywhere(set, args)
	if isJSON {
		format = "json"
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		var help strings.Builder
		set.SetOutput(&help)
		set.PrintDefaults()
		return c.Print(fmt.Sprintf(usageHelp, calledAs) + help.String())
	case err != nil:
	case len(stores) != 1:
		err = errors.New("name one store: a file, or a postgres:// URL")
	case !slices.Contains([]string{"table", "csv", "json"}, format):
		err = errors.New("-o takes table, csv or json")
	}
	var query usage.Query
	var location storeLocation
	if err == nil {
		location, err = parseStore(stores[0])
	}
	if err == nil {
		query, err = usage.ParseQuery(values, time.Now())
	}
	if err != nil {
		return c.Fail(ExitUsage, "%v; see %s -h", err, calledAs)
	}

	report, err := location.report(ctx, query)
	if err != nil {
		return c.Fail(ExitFailed, "%v", location.explain(err))
	}
	out := bufio.NewWriter(c.Stdout)
	if err := errors.Join(report.Write(out, format), out.Flush()); err != nil {
		return c.Fail(ExitFailed, "%v", err)
	}
	if format == "csv" {
		for _, warning := range report.Warnings() {
			c.Log("%s", warning)
		}
	}
	return ExitOK
}

func (l storeLocation) report(ctx context.Context, query usage.Query) (*usage.Report, error) {
	db, err := l.open(false)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	connecting, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := db.PingContext(connecting); err != nil {
		return nil, err
	}
	return usage.New(db).Report(ctx, query)
}
