package scheduler_test

import (
	"maps"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestAnEndingByEventIsNotCountedAgainWhenObserved(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.JobSubmitted("j", job{})
		s.SetJobState("j", "done")
		s.JobObserved("j", job{State: "done"})
		r.WantAll(figures{"job.ended": 1})

		s.JobSubmitted("j", job{}) // a new attempt
		s.SetJobState("j", "done")
		r.WantAll(figures{"job.ended": 2})
	})
}

func TestARecoveredEndingCountsNothingWhateverElseWasObserved(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		s.QueueAdded("q")
		for _, id := range []string{"first", "second"} {
			s.JobRecovered(id, job{Queue: "q", State: "done"})
			s.JobObserved(id, job{Queue: "q", State: "done"})
		}
		r.WantAll(figures{"job.ended": 0})
	})
}

func TestAJobThatLeavesAndReturnsCountsNothingTwice(t *testing.T) {
	for name, leave := range map[string]func(*set){
		"JobRemoved":   func(s *set) { s.JobRemoved("j") },
		"QueueRemoved": func(s *set) { s.QueueRemoved("q") },
		"SyncJobs":     func(s *set) { s.SyncJobs(maps.All(map[string]job{})) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, placed := range []func() time.Time{time.Now, func() time.Time { return time.Time{} }} {
				observing(t, func(r *testutil.Rig, s *set) {
					j := job{Queue: "q", State: "running", Resources: oneCore, Placed: placed()}
					s.JobObserved("j", j)
					time.Sleep(time.Hour)
					for range 3 {
						leave(s)
						r.WantAll(figures{"cpu.allocated": 0})
						s.JobObserved("j", j)
					}
					r.WantAll(figures{"cpu.consumed": 3600, "job.wait.duration": 1, "cpu.allocated": 1})
				})
			}
		})
	}
}

func TestAnIDIsNewAfterTheRetention(t *testing.T) {
	for away, endings := range map[time.Duration]float64{retention - 1: 1, retention: 2} {
		observing(t, func(r *testutil.Rig, s *set) {
			s.JobSubmitted("j", job{})
			s.SetJobState("j", "done")
			time.Sleep(away)
			s.JobObserved("j", job{State: "done"})
			r.WantAll(figures{"job.ended": endings})
		})
	}
}

func TestSyncsCountTheTrueConsumption(t *testing.T) {
	observing(t, func(r *testutil.Rig, s *set) {
		jobs := map[string]job{"j": {Queue: "q", State: "running", Resources: oneCore, Placed: time.Now()}}
		for range 9 {
			time.Sleep(time.Minute)
			s.SyncJobs(maps.All(jobs))
		}
		r.WantAll(figures{"cpu.consumed": 540})

		jobs["j"] = job{Queue: "q", State: "done", Resources: oneCore, Placed: jobs["j"].Placed, Ended: after(time.Minute)}
		jobs["brief"] = job{Queue: "q", State: "done", Resources: oneCore, Placed: time.Now(), Ended: after(7 * time.Second)}
		for range 3 {
			time.Sleep(time.Hour)
			s.SyncJobs(maps.All(jobs))
		}
		r.WantAll(figures{"cpu.consumed": 607, "job.ended": 0})
	})
}

func TestSnapshotsOfAClosedSetAreIndependent(t *testing.T) {
	observing(t, func(_ *testutil.Rig, s *set) {
		s.JobObserved("j", job{Queue: "q", State: "done", Reason: "why", Resources: testutil.Custom("gpu", 1), Placed: time.Now(), Ended: after(time.Second)})
		s.Close()
		first := s.Snapshot()
		clear(first.Queues["q"].Terminations["done"])
		clear(first.Queues["q"].Consumed.Custom)
		clear(first.Runs)
		second := s.Snapshot()
		testutil.WantEqual(t, [3]int64{second.Queues["q"].Terminations["done"]["why"], int64(second.Queues["q"].Consumed.Custom["gpu"]), second.Runs["done"].Count}, [3]int64{1, 1, 1})
	})
}
