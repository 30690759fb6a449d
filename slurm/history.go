package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/usage"
)

const (
	// One sacct asks for a window of history. A window that has too much is halved.
	longestWindow, shortestWindow = 6 * time.Hour, time.Minute

	// reviewEvery is how often the latest history is read again, for runs that the polls have missed.
	reviewEvery = 10 * time.Minute
)

// An Importer writes the runs that sacct has into a usage record. They replace what the
// record has from watching, since only sacct knows each run to the second. It is not safe
// for concurrent use.
type Importer struct {
	client *Client
	record Record
	latest map[runKey]bool // the runs of the last Reading, which have been written

	from, until time.Time // the history that is yet to be read
	nextFrom    time.Time // where the next review begins
	lastReview  time.Time
	window      time.Duration // the length of the next window
}

// A Record takes past runs, as a [*usage.Recorder] does.
type Record interface {
	Import(ctx context.Context, runs []usage.Run, from, to time.Time) error
}

type runKey struct {
	id, state   string
	submit, end int64
}

// NewImporter returns an Importer for the runs that ended from a time on.
func NewImporter(client *Client, record Record, since time.Time) *Importer {
	return &Importer{client: client, record: record, nextFrom: since, window: longestWindow}
}

// Import writes the runs of a Reading, and then the history that is due, the latest first.
// The first call may take minutes, so make the calls beside the polls. Readings may be skipped.
// After an error the next call resumes. Import does nothing with a Reading in which slurmdbd failed.
func (im *Importer) Import(ctx context.Context, reading Reading) error {
	if reading.endings == nil || reading.limits == nil {
		return nil
	}
	rows, latest := []*row(nil), map[runKey]bool{}
	for _, r := range reading.endings.rows {
		key := runKey{r.id, r.state, r.submit, r.end}
		if latest[key] = true; !im.latest[key] {
			rows = append(rows, r)
		}
	}
	if err := im.record.Import(ctx, runsOf(rows, reading.nodes), time.Time{}, time.Time{}); err != nil {
		return err
	}
	im.latest = latest

	// Each period is read twice, since after an outage slurmdbd answers before it has its backlog.
	if now := time.Now().Truncate(time.Second); !im.until.After(im.from) && now.Sub(im.lastReview) >= reviewEvery {
		im.from, im.until = im.nextFrom, now
		im.nextFrom, im.lastReview = cmp.Or(im.lastReview, laterOf(im.from, now.Add(-overlap))), now
	}
	for im.until.After(im.from) {
		if err := im.importWindow(ctx, &reading); err != nil {
			return err
		}
	}
	return nil
}

func (im *Importer) importWindow(ctx context.Context, reading *Reading) error {
	from := laterOf(im.from, im.until.Add(-im.window))
	limited, cancel := im.client.withTimeout(ctx)
	defer cancel()
	endings, err := readEndings(limited, from.Unix(), im.until.Unix())
	if errors.Is(err, errTooLong) || errors.As(err, new(timeoutError)) {
		im.window = max(im.window/2, shortestWindow)
	}
	if err != nil {
		return fmt.Errorf("the history could not be read: %w", err)
	}
	completeFrom := from
	if l := reading.limits; slices.Contains(l.private, "jobs") && !l.isOperator {
		completeFrom = time.Time{} // other users' runs are missing, so the window stays a gap in the record
	}
	if err := im.record.Import(ctx, runsOf(endings.rows, reading.nodes), completeFrom, im.until); err != nil {
		return err
	}
	im.until, im.window = from, min(im.window+im.window/8, longestWindow)
	return nil
}

// runsOf converts rows of sacct to the runs of a usage record.
func runsOf(rows []*row, nodes *inventory) []usage.Run {
	p, runs := placer{inventory: nodes}, make([]usage.Run, 0, len(rows))
	for _, r := range rows {
		from := max(r.start, r.submit) // the row after a resize is submitted at the resize, and may keep the job's start
		if !r.wasPlaced() || r.end < from {
			continue
		}
		run := usage.Run{
			Job: r.id, Name: r.id, Queue: r.queue(), User: r.user, Priority: r.qos, Project: r.account,
			Placements: slices.Clone(p.placements(r, false)), From: unixTime(from),
		}
		if r.suspended > 0 { // sacct says for how long, and not when
			run.To = unixTime(max(r.end-int64(r.suspended), from))
			runs = append(runs, run)
			run.From, run.Placements = run.To, slices.Clone(run.Placements)
			withoutCPUs(run.Placements)
		}
		run.To, run.Requeued = unixTime(r.end), requeueReasons[r.state] != ""
		if r.state != resizing {
			run.Outcome = cmp.Or(terminalStates[r.state], requeued)
		}
		runs = append(runs, run)
	}
	return runs
}
