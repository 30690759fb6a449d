package slurm_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
	"github.com/clustermeter/clustermeter/slurm"
	"github.com/clustermeter/clustermeter/usage"
)

// A record keeps each run once, as a usage record does.
type record struct {
	runs    map[string]usage.Run
	written int
	covered [][2]time.Time
	err     error
}

func (r *record) Import(_ context.Context, runs []usage.Run, from, to time.Time) error {
	if r.err != nil {
		return r.err
	}
	for _, run := range runs {
		r.runs[fmt.Sprint(run.Job, run.From.Unix())] = run
	}
	if r.written += len(runs); !from.IsZero() {
		r.covered = append(r.covered, [2]time.Time{from, to})
	}
	return nil
}

func (s *site) importer(back time.Duration) (*slurm.Importer, *record) {
	r := &record{runs: map[string]usage.Run{}}
	return slurm.NewImporter(s.client, r, time.Unix(s.Epoch, 0).Add(-back)), r
}

func TestRunsAreImportedAsSacctHasThem(t *testing.T) {
	onSite(t, func(s *site) {
		im, r := s.importer(0)
		large := job{ID: "1", Submit: 1, Nodes: "a1,h1", TRES: "cpu=2,gres/gpu=3,gres/gpu:a100=1,gres/gpu:h100=2"}
		s.Account(large.Times("RESIZING", 5, 14), job{ID: "1", State: "CANCELLED by 7", Submit: 14, Start: 5, End: 20, Nodes: "a1"},
			job{ID: "2", State: "NODE_FAIL", Submit: -200000, Start: -100000, End: 30, Nodes: "a1", Suspended: "1-00:01:02"},
			job{ID: "3_[1-9]", State: "CANCELLED by 7", Submit: 1, End: 9}, job{ID: "4", State: "REQUEUED", Submit: 1, Start: 2, End: 3, Nodes: "h1"})
		testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(40)), nil)
		var got []string
		for _, run := range r.runs {
			text := fmt.Sprint(run.Job, " ", run.From.Unix()-s.Epoch, run.To.Unix()-s.Epoch, " ", run.Outcome, " ", run.Requeued)
			for _, p := range run.Placements {
				text += fmt.Sprint(" ", p.Pool, ":", p.Resources.MilliCPU/1000, "+", p.Resources.Custom["gpu"])
			}
			got = append(got, text)
			testutil.WantEqual(t, []string{run.Queue, run.User, run.Project, run.Priority}, []string{"gpu", "alice", "cv", "normal"})
		}
		slices.Sort(got)
		testutil.WantEqual(t, got, []string{"1 14 20 cancelled false a100:2+1", "1 5 14  false a100:1+1 h100:1+2",
			"2 -100000 -86432  false a100:2+1", "2 -86432 30 node_fail true a100:0+1", "4 2 3 requeued true h100:2+1"})

		written := r.written
		testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(50)), nil)
		testutil.WantEqual(t, r.written, written)
	})
}

func TestARowThatSlurmdbdHasYetToCompleteIsSkipped(t *testing.T) {
	onSite(t, func(s *site) {
		im, r := s.importer(0)
		task := job{ID: "8_1", State: "COMPLETED", Submit: 1, Start: 5, End: 7, Nodes: "a1"}
		early := task
		early.ID, early.Eligible, early.Partition, early.QOS = "9", slurmtest.Never, "(null)", "Unknown"
		s.Queue(task)
		for i, row := range []job{early, task} {
			s.Account(row)
			testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(int64(10+i))), nil)
		}
		s.WantAll(figures{"job.ended": 1, gpuSeconds: 2})
		testutil.WantEqual(t, len(r.runs), 1)
	})
}

func TestHistoryIsReadInWindowsAndGoesOnAfterAnError(t *testing.T) {
	onSite(t, func(s *site) {
		im, r := s.importer(20 * time.Hour)
		s.Account(job{ID: "1", State: "COMPLETED", Submit: -70000, Start: -69000, End: -68000, Nodes: "a1"},
			job{ID: "2", State: "COMPLETED", Submit: -90000, Start: -89000, End: -88000, Nodes: "a1"})
		reading := s.pollAt(0)
		r.err = errors.New("the store is full")
		testutil.WantError(t, im.Import(s.Context(), reading), "full")
		r.err = nil
		s.Do("sacct", "[ $((to - from)) -lt 20000 ] || exec cat /dev/zero")
		testutil.WantError(t, im.Import(s.Context(), reading), "the history could not be read: sacct: the output is too long")
		s.Do("sacct", "")
		testutil.WantEqual(t, im.Import(s.Context(), reading), nil)

		testutil.WantEqual(t, len(r.runs), 1)
		until := time.Unix(s.Epoch, 0)
		testutil.WantEqual(t, r.covered[0][0].Equal(until.Add(-3*time.Hour)), true)
		for _, window := range r.covered {
			testutil.WantEqual(t, window[1].Equal(until) && window[1].Sub(window[0]) <= 6*time.Hour, true)
			until = window[0]
		}
		testutil.WantEqual(t, until.Unix(), s.Epoch-20*3600)
	})
}

func TestARunThatReachesSacctLateIsImported(t *testing.T) {
	onSite(t, func(s *site) {
		im, r := s.importer(0)
		const back = 5 * 3600 // when slurmdbd answers again
		for _, second := range []int64{0, back, back + 300, back + 600} {
			testutil.WantEqual(t, len(r.runs), 0)
			testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(second)), nil)
			if second == back {
				s.Account(seven.Times("COMPLETED", 5, 15))
			}
		}
		testutil.WantEqual(t, len(r.runs), 1)
	})
}

// sample returns the lines of a capture, with their fields in another order. A field that the capture lacks is given itself.
func sample(t *testing.T, name string, order ...any) (lines []string) {
	for line := range strings.Lines(testutil.ReadFile(t, testutil.Sample(t, "samples/slurm/22.05.8/"+name))) {
		fields, moved := strings.Split(strings.TrimSpace(line), "|"), []string{}
		for _, field := range order {
			if at, isPlace := field.(int); isPlace {
				field = fields[at]
			}
			moved = append(moved, fmt.Sprint(field))
		}
		lines = append(lines, strings.Join(moved, "\t"))
	}
	return lines
}

func TestACaptureOfSlurm2205(t *testing.T) {
	nodes, day := sample(t, "scontrol-nodes.txt", 0), sample(t, "sacct-day.txt", 0, 1, 6, 7, 8, 9, 10, 11, "00:00:00", 5, 3, 4, 2)
	queue := sample(t, "squeue.txt", 0, 1, 6, 7, 8, 9, 10, 11, "1", 12, 13, "N/A", 5, 3, 4, 2, 14)
	onNewSite(t, func(s *site) {
		s.Print("scontrol-node", nodes...)
		s.Print("squeue", queue...)
		s.Print("sacct", day...)
		s.Epoch = 1798614430
		im, r := s.importer(time.Hour)
		testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(0)), nil)
		seconds := figures{}
		for _, run := range r.runs {
			for _, p := range run.Placements {
				seconds[run.Project+"/"+run.User] += run.To.Sub(run.From).Seconds() * float64(p.Resources.Custom["gpu"])
			}
		}
		testutil.WantEqual(t, seconds, figures{"cv/alice": 539, "cv/bob": 105, "cv/carol": 48, "llm/bob": 492}) // by sreport
		s.WantAll(figures{"resource.allocated pool=": 9, "resource.free": 16 - 9, "job.active state=running": 5, "job.active state=held": 5, "job.active state=pending": 15,
			"account.resource.allocated pool=h100": 2})
	})
}
