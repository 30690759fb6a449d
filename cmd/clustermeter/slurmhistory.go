package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/slurm"
	usagerecord "github.com/clustermeter/clustermeter/usage"
)

const defaultHistoryDays = 31

// setSince takes days, a duration, or a date in UTC.
func (s *slurmSource) setSince(text string) error {
	now := time.Now()
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		s.since = now.AddDate(0, 0, -int(days))
	} else if ago, err := time.ParseDuration(text); err == nil {
		s.since = now.Add(-ago)
	} else if s.since, err = time.Parse(time.DateOnly, text); err != nil {
		return errors.New("write it as 90d, 12h or 2026-01-31")
	}
	if s.since.After(now) || s.since.Year() < 1990 {
		return errors.New("it must be in the past, and after 1990")
	}
	return nil
}

// A slurmHistory imports sacct's runs into the usage record. It has its own goroutine, so that no poll waits for it.
type slurmHistory struct {
	record   *usagerecord.Recorder // nil without -usage
	readings chan slurm.Reading
	isDown   atomic.Bool
}

func (s *slurmSource) openHistory(ctx context.Context, r *command.Run, client *slurm.Client) (_ *slurmHistory, err error) {
	h, name := &slurmHistory{readings: make(chan slurm.Reading, 1)}, r.RecordName
	if !r.KeepsUsage() {
		return h, nil
	}
	if name == "" { // under any other name, the history would be in the record twice
		if name, err = client.ClusterName(ctx); err != nil {
			return nil, fmt.Errorf("%w; the usage record needs the cluster's name, so try again or give -cluster", err)
		}
	}
	h.record = r.Recorder(name)
	importer := slurm.NewImporter(client, h.record, cmp.Or(s.since, time.Now().AddDate(0, 0, -defaultHistoryDays)))
	outage := r.Outage("the import of sacct's history")
	r.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case reading := <-h.readings:
				if err := importer.Import(ctx, reading); ctx.Err() == nil {
					h.isDown.Store(err != nil)
					outage.Set(err)
				}
			}
		}
	})
	return h, nil
}

// follow passes on a good reading, unless an earlier reading still waits, and adds the part "history".
func (h *slurmHistory) follow(reading slurm.Reading, parts map[string]bool) {
	isUp, hasAccounting := parts["accounting"]
	if h.record == nil || !hasAccounting {
		return
	}
	parts["history"] = !h.isDown.Load()
	if isUp && len(h.readings) == 0 {
		h.readings <- reading
	}
}
