package usage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Run is a past time in which a job held the same resources, from a scheduler's own accounting.
type Run struct {
	Job, Name                      string // Job is the id that the set has
	Queue, User, Priority, Project string
	Placements                     []scheduler.Placement // their nodes are ignored
	From, To                       time.Time

	// Outcome is the state that ended the run, as it is exported. It is empty if the job
	// went on with other resources: the Run then takes the outcome of the next Run.
	Outcome  string
	Requeued bool // the job went back to wait, so that its work counts as lost
}

// Import writes runs straight to the store; the set and its metrics see nothing. Each replaces what the record
// has of its job in that time, and no set changes it later. Importing a run again changes
// nothing, so after an error the whole call may be repeated.
//
// Unless they are zero, from and to say that the record now has all the runs of that
// time, which is then no gap.
func (r *Recorder) Import(ctx context.Context, runs []Run, from, to time.Time) error {
	for {
		var batch journal.Batch
		for ; len(runs) > 0 && len(batch.Entries) < journal.BatchSize; runs = runs[1:] {
			entry, err := runs[0].entry()
			if err != nil {
				return fmt.Errorf("usage: the run of job %q from %v to %v: %w", runs[0].Job, runs[0].From, runs[0].To, err)
			}
			batch.Entries = append(batch.Entries, entry)
		}
		if len(runs) == 0 && !from.IsZero() && to.After(from) {
			batch.Watched = []journal.Period{{From: from.UnixMilli(), Until: to.UnixMilli()}}
		}
		if err := r.save(ctx, batch); err != nil || len(runs) == 0 {
			return err
		}
	}
}

func (run *Run) entry() (*journal.Entry, error) {
	if run.Job == "" || run.From.Year() < 1971 || run.To.Before(run.From) || run.To.Year() > 2149 {
		return nil, errors.New("it needs an id, and two times in order from 1971 to 2149")
	}
	e := &journal.Entry{
		Job: run.Job, Name: run.Name, Owner: journal.Owner{Queue: run.Queue, Project: run.Project, User: run.User, Priority: run.Priority},
		From: run.From.UnixMilli(), Until: run.To.UnixMilli(), Ending: journal.Interim,
	}
	if run.Outcome != "" {
		e.Ending, e.Outcome = journal.Imported, journal.NewOutcome(run.Outcome, run.Requeued)
	}
	for i := range run.Placements {
		p := &run.Placements[i]
		if !ledger.Valid(&p.Resources) {
			return nil, errors.New("a resource is negative or has no name")
		}
		e.Hold(p.Pool, &p.Resources)
	}
	return e, nil
}
