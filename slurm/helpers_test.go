package slurm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/slurm"
)

type (
	job     = slurmtest.Job
	figures = map[string]float64
)

const (
	prefix = "cluster.scheduler."
	waits  = prefix + "job.wait.duration"
)

// A site is a Recorder that was opened at the second 0 of a cluster of stand-ins.
type site struct {
	*testing.T
	*testutil.Rig
	*slurmtest.Cluster
	*slurm.Recorder
	client *slurm.Client
}

// onSite runs a test in a bubble, after one poll of the empty cluster.
func onSite(t *testing.T, test func(*site)) {
	t.Helper()
	onNewSite(t, func(s *site) {
		s.pollAt(0)
		test(s)
	})
}

// onNewSite is onSite without that poll.
func onNewSite(t *testing.T, test func(*site)) {
	t.Helper()
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		r.Prefix = prefix
		test(&site{t, r, slurmtest.New(t), testutil.Must(slurm.New(r.Registry)), slurm.NewClient()})
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func (s *site) tryPollAt(second int64) (slurm.Reading, error) {
	time.Sleep(time.Until(time.Unix(s.Epoch+second, 0)))
	reading, err := s.client.Read(s.Context())
	s.Record(reading)
	return reading, err
}

func (s *site) pollAt(second int64) slurm.Reading {
	s.Helper()
	reading, err := s.tryPollAt(second)
	if err != nil {
		s.Fatal(err)
	}
	return reading
}

// listAt polls while squeue lists some jobs.
func (s *site) listAt(second int64, jobs ...job) {
	s.Helper()
	s.Queue(jobs...)
	s.pollAt(second)
}

// configure replaces texts in the configuration, each old one followed by the new one.
func (s *site) configure(oldNew ...string) {
	s.Print("scontrol-config", strings.NewReplacer(oldNew...).Replace(slurmtest.Config))
}

func (s *site) job(id string) scheduler.JobInfo {
	s.Helper()
	found := s.Scheduler().Jobs(scheduler.Query{IDs: []string{id}})
	if len(found) == 0 {
		s.Fatalf("job %s is not live", id)
	}
	return found[0]
}

// wantNotes requires one note for each text, which it contains.
func (s *site) wantNotes(texts ...string) {
	s.Helper()
	notes := s.Notes()
	if len(notes) != len(texts) {
		s.Fatalf("the notes are %q, and should have %q", notes, texts)
	}
	for i, text := range texts {
		if !strings.Contains(notes[i], text) || !strings.Contains(notes[i], ", so ") {
			s.Errorf("the note %q lacks %q or its effect", notes[i], text)
		}
	}
}
