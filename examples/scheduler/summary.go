package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// summary answers an operator's first questions, as a dashboard would from the metrics.
func summary(m metrics, now time.Time) string {
	var b strings.Builder
	s := m.Snapshot()

	b.WriteString("Who holds the GPUs?\n")
	held := func(a scheduler.Account) int64 { return s.Accounts[a].Allocated.Custom["gpu"] }
	mostFirst := func(x, y scheduler.Account) int {
		return cmp.Or(cmp.Compare(held(y), held(x)), cmp.Compare(x.User, y.User))
	}
	for _, a := range slices.SortedFunc(maps.Keys(s.Accounts), mostFirst) {
		if held(a) > 0 {
			fmt.Fprintf(&b, "  %s in %s, at %s priority: %d, and %.0f GPU-hours so far\n", a.User, a.Queue, a.Priority, held(a), gpuHours(s.Accounts[a].Consumed))
		}
	}

	b.WriteString("What did preemption cost?\n")
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		if q := s.Queues[name]; q.Requeues["preempted"] > 0 {
			fmt.Fprintf(&b, "  %s lost %.0f of its %.0f GPU-hours, in %d preemptions\n", name, gpuHours(q.RunsConsumed[string(queued)]), gpuHours(q.Consumed), q.Requeues["preempted"])
		}
	}

	b.WriteString("Which job has waited the longest?\n")
	for _, w := range m.Oldest("", 1) {
		fmt.Fprintf(&b, "  %s in %s: %.1f hours, for %d GPUs (%s)\n", w.ID, w.Queue, now.Sub(w.Since).Hours(), w.Pending.Custom["gpu"], w.Reason)
	}

	b.WriteString("How many jobs of 8 GPUs would fit?\n")
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		p := s.Pools[name]
		fmt.Fprintf(&b, "  %s: %d, with %d of %d GPUs free\n", name, p.Fits["8xgpu"], p.Free.Custom["gpu"], p.Capacity.Custom["gpu"])
	}
	return b.String()
}

func gpuHours(seconds scheduler.ByResource[float64]) float64 { return seconds.Custom["gpu"] / 3600 }
