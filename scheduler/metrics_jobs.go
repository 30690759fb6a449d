package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/rows"
	"github.com/clustermeter/clustermeter/internal/timing"
)

const (
	waitDuration    = prefix + ".job.wait.duration"
	startDuration   = prefix + ".job.start.duration"
	runDuration     = prefix + ".job.run.duration"
	attemptDuration = prefix + ".attempt.duration"

	day = 86400
)

var (
	startBuckets = []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 28800, day}
	waitBuckets  = slices.Concat(startBuckets, []float64{2 * day, 4 * day, 7 * day, 14 * day, 30 * day})
	runBuckets   = slices.Concat(waitBuckets, []float64{90 * day})
)

var jobMetrics = metrics{{
	Name: "cluster.scheduler.job.active", Kind: instrument.KindUpDownCounter, Unit: "{job}",
	Help:       "Jobs that have not ended, in the host's own states. Those without a queue lack the attribute.",
	Attributes: keys("queue", "state"),
	Observe:    observeLive(queues, 1),
}, {
	Name: "cluster.scheduler.job.waiting", Kind: instrument.KindUpDownCounter, Unit: "{job}",
	Help: "Waiting and reserved jobs, and active ones that say since when they have asked for more, by why they wait. " +
		"Exported from the first reason that the host gives.",
	Attributes: keys("queue", "reason"),
	Observe:    observeReasons(func(q *flatQueue) map[string]int64 { return q.Waiting }),
}, {
	Name: "cluster.scheduler.job.stalled", Kind: instrument.KindUpDownCounter, Unit: "{job}",
	Help:       "Jobs that hold resources and make no progress, by why. Exported from a queue's first stall for that reason.",
	Attributes: keys("queue", "reason"),
	Observe: func(s *flatSnapshot, o *observer) {
		stalls(s, func(t *flatTally) {
			if !t.CountersOnly {
				o.Int(s.liveJobs(t), t.Queue, t.values[0])
			}
		})
	},
}, {
	Name: "cluster.scheduler.job.ended", Kind: instrument.KindCounter, Unit: "{job}",
	Help:       "Jobs that ended, in the host's terminal states.",
	Attributes: keys("queue", "state"),
	Observe:    observeEnded(queues, 1),
}, {
	Name: "cluster.scheduler.job.terminations", Kind: instrument.KindCounter, Unit: "{job}",
	Help:       "Jobs that ended, by reason. Exported from the first reason that the host gives; it then sums to cluster.scheduler.job.ended.",
	Attributes: keys("queue", "state", "reason"),
	Observe: func(s *flatSnapshot, o *observer) {
		for i := range s.ByQueue {
			q := &s.ByQueue[i]
			for state, byReason := range q.Terminations {
				for reason, n := range byReason {
					o.Int(n, q.Queue, state, reason)
				}
			}
		}
	},
}, {
	Name: "cluster.scheduler.job.requeued", Kind: instrument.KindCounter, Unit: "{requeue}",
	Help: "Returns of a job from a reserved or active state to a waiting or held one. " +
		"Exported once the host observes a job, gives a reason, or declares a held or reserved state. It starts at 0, so an alert sees the first.",
	Attributes: keys("queue"),
	Observe: func(s *flatSnapshot, o *observer) {
		for i := range s.ByQueue {
			for _, n := range s.ByQueue[i].Requeues {
				o.Int(n, s.ByQueue[i].Queue)
			}
		}
	},
}, {
	Name: "cluster.scheduler.job.requeues", Kind: instrument.KindCounter, Unit: "{requeue}",
	Help:       "Requeues by reason. It sums to cluster.scheduler.job.requeued; a reason's series appears with its first requeue.",
	Attributes: keys("queue", "reason"),
	Observe:    observeReasons(func(q *flatQueue) map[string]int64 { return q.Requeues }),
}, {
	Name: "cluster.scheduler.job.oldest_wait", Kind: instrument.KindGauge, Unit: "s",
	Help:       "How long the oldest job that still waits has waited; 0 without one. It shows starvation.",
	Attributes: keys("queue"),
	Observe:    observeOldest(queues, 1),
}, {
	Name: waitDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: waitBuckets,
	Help:       "Time from a job's submission, or its return to waiting, until it was placed. It has queue only by option, and priority only with accounts too.",
	Attributes: keys("queue", "priority"),
}, {
	Name: startDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: startBuckets,
	Help:       "Time from a job's placement until it began its work. It has queue only by option.",
	Attributes: keys("queue"),
}, {
	Name: runDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: runBuckets,
	Help:       "Time from a job's latest placement until it ended, or with run outcomes until it was requeued. It has queue only by option.",
	Attributes: keys("queue", "state"),
}, {
	Name: attemptDuration, Kind: instrument.KindHistogram, Unit: "s", Buckets: timing.HandlerBuckets,
	Help:       "Time of one scheduling pass.",
	Attributes: attributes{rows.Enum("result", resultNames.All())},
}}

var accountJobMetrics = metrics{{
	Name: "cluster.scheduler.account.job.active", Kind: instrument.KindUpDownCounter, Unit: "{job}",
	Help:       "Jobs that have not ended, by account. They have no pool, since a job may span several.",
	Attributes: keys("queue", "user", "priority", "project", "state"),
	Observe:    observeLive(owners, 4),
}, {
	Name: "cluster.scheduler.account.job.ended", Kind: instrument.KindCounter, Unit: "{job}",
	Help:       "Jobs that ended, by account.",
	Attributes: keys("queue", "user", "priority", "project", "state"),
	Observe:    observeEnded(owners, 4),
}, {
	Name: "cluster.scheduler.account.job.oldest_wait", Kind: instrument.KindGauge, Unit: "s",
	Help:       "How long the account's oldest job that still waits has waited; 0 without one.",
	Attributes: keys("queue", "user", "priority", "project"),
	Observe:    observeOldest(owners, 4),
}}

// The functions below return the Observe function of a metric. It reports each of some
// tallies, under the first n values of the tally's attributes.

func observeLive(each tallies, n int) func(*flatSnapshot, *observer) {
	return func(s *flatSnapshot, o *observer) {
		each(s, func(t *flatTally) {
			if !t.CountersOnly {
				observeStates(o, t.attributes(), n, s.names[:s.terminal], t.Counts)
			}
		})
	}
}

func observeEnded(each tallies, n int) func(*flatSnapshot, *observer) {
	return func(s *flatSnapshot, o *observer) {
		each(s, func(t *flatTally) {
			observeStates(o, t.attributes(), n, s.names[s.terminal:], t.Counts[s.terminal:])
		})
	}
}

func observeStates(o *observer, values [5]string, n int, states []string, counts []int64) {
	for i, state := range states {
		values[n] = state
		o.Int(counts[i], values[:n+1]...)
	}
}

func observeOldest(each tallies, n int) func(*flatSnapshot, *observer) {
	return func(s *flatSnapshot, o *observer) {
		each(s, func(t *flatTally) {
			if !t.Closed {
				values := t.attributes()
				o.Float(t.OldestWait.Seconds(), values[:n]...)
			}
		})
	}
}

func observeReasons(of func(*flatQueue) map[string]int64) func(*flatSnapshot, *observer) {
	return func(s *flatSnapshot, o *observer) {
		for i := range s.ByQueue {
			for reason, n := range of(&s.ByQueue[i]) {
				o.Int(n, s.ByQueue[i].Queue, reason)
			}
		}
	}
}
