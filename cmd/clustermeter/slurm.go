package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/slurm"
)

const slurmUsage = `Usage: clustermeter slurm [FLAGS]

Shows what waits and why, who holds what, and what is free in a Slurm cluster.
It runs squeue, scontrol, sacct and sacctmgr, so use it where those work.
SLURM_CONF chooses another cluster.

  clustermeter slurm
  clustermeter slurm -why 4711
  clustermeter slurm -queue gpu -jobs -fit gpu=4
  clustermeter slurm -listen :9464 -web :8080 -usage usage.db

The exit status is 1 if something could not be read, and 2 for wrong usage.
`

var slurmWords = command.Words{Queue: "partition"}

// slurmSeriesLimit has room for 5,000 combinations of partition, account, user and QOS, each
// of which has a series for each of 10 ways to end.
const slurmSeriesLimit = 50_000

// A slurmSource reads the cluster that Slurm's commands reach.
type slurmSource struct {
	timeout time.Duration
	since   time.Time // zero unless -since was given
}

var _ command.Overviewer = (*slurmSource)(nil)

func (s *slurmSource) Flags(set *flag.FlagSet) {
	set.DurationVar(&s.timeout, "timeout", 30*time.Second, "how long to wait for all the commands of one poll")
	set.Func("since", "with -usage, first read sacct's history back to this `time`, such as 90d, 12h or 2026-01-31 (default 31d)", s.setSince)
	limit := set.Lookup("series-limit")
	limit.Usage = strings.Replace(limit.Usage, "10000 for each cluster", fmt.Sprint(slurmSeriesLimit), 1)
}

func (s *slurmSource) Configure(r *command.Run) error {
	switch {
	case len(r.Args) > 0:
		return errors.New("clustermeter slurm takes only flags; -why explains a job, and SLURM_CONF chooses a cluster")
	case !s.since.IsZero() && !r.KeepsUsage():
		return errors.New("-since reads history into a usage record, and needs -usage")
	case s.timeout <= 0:
		return errors.New("-timeout must be more than 0")
	}
	for _, shape := range r.Shapes {
		if shape.Requests["mem"]+shape.Requests["gres/gpu"] > 0 {
			return errors.New("-fit takes memory and gpu in place of mem and gres/gpu, as in gpu=4,memory=64Gi")
		}
	}
	r.SeriesLimit = slurmSeriesLimit
	return nil
}

func (s *slurmSource) Open(ctx context.Context, r *command.Run) ([]*command.Cluster, error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25) // the heap is mostly live jobs, and the process is idle between polls
	}
	client := slurm.NewClient(slurm.WithTimeout(s.timeout))
	history, err := s.openHistory(ctx, r, client)
	if err != nil {
		return nil, err
	}
	recorder, err := slurm.New(r.Registry, append(r.SchedulerOptions(slurmWords), scheduler.WithUsage(history.record))...)
	if err != nil {
		return nil, err
	}
	poll := func(ctx context.Context) command.Polled {
		reading, err := client.Read(ctx)
		if ctx.Err() == nil {
			recorder.Record(reading)
		}
		parts := reading.Parts()
		history.follow(reading, parts)
		return command.Polled{Parts: parts, Notes: recorder.Notes(), Err: err}
	}
	set := command.Set{Scheduler: recorder.Scheduler(), Words: slurmWords, Why: recorder.Why(), MayUse: recorder.MayUse, Leaders: recorder.Leaders, Accounts: true}
	set.ExporterID = recorder.JobNumber
	return []*command.Cluster{{Source: "slurm", Sets: []command.Set{set}, Poll: poll, Usage: history.record}}, nil
}

func (*slurmSource) ExporterSetting() string {
	return "dcgm-exporter needs --hpc-job-mapping-dir, and a prolog that writes SLURM_JOB_ID there"
}

// Overview ends the tables with the cause of each note, so that tables which are saved
// or piped do not look complete. The whole notes go to stderr.
func (s *slurmSource) Overview(reports map[string]*command.Report) (text string, json any, _ []error) {
	only := reports[""]
	var causes []string
	for _, note := range only.Notes {
		if cause, _, hasEffect := strings.Cut(note, ", so "); hasEffect {
			causes = append(causes, cause)
		}
	}
	if text = only.Tables(); text == "" && only.Error == "" {
		text = "There are no jobs and no nodes to show.\n"
	}
	if len(causes) > 0 {
		text += fmt.Sprintf("Read these tables with care: %s.\n", strings.Join(causes, "; "))
	}
	return text, only, nil
}
