package main

import (
	"context"
	"sync"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/yarn"
)

// show prints one reading of each sub-cluster, and then the errors.
func (c console) show(ctx context.Context, poller *router.Poller, schedulers map[string]*yarn.Client, asJSON bool) (status int) {
	readings := poller.Poll(ctx)
	reports, errs := make([]*queueReport, len(readings)), make([]error, len(readings))
	var reading sync.WaitGroup
	for i, r := range readings {
		errs[i] = r.Err
		if client := schedulers[r.Name]; client != nil && r.Err == nil {
			reading.Go(func() { reports[i], errs[i] = readQueues(ctx, client) })
		}
	}
	reading.Wait()

	if asJSON {
		status = c.PrintJSON(newOverviews(readings, reports))
	} else {
		status = c.Print(formatTable(readings) + formatQueues(readings, reports))
	}
	for i, err := range errs {
		if reports[i] != nil {
			for _, note := range reports[i].Notes {
				c.Log("%s: %s", readings[i].Name, note)
			}
		}
		if err != nil {
			status = c.Fail(command.ExitFailed, "%s: %s", readings[i].Name, explain(readings[i].Name, err))
		}
	}
	return status
}

func formatQueues(readings []router.Reading, reports []*queueReport) (text string) {
	for i, report := range reports {
		if report != nil {
			text += report.tables(readings[i].Name)
		}
	}
	return text
}
