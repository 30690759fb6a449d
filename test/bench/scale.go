package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil/heap"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/service"
)

const million = 1_000_000

var syncTasks = work{name: "A sync of 1,000,000 unchanged tasks", serialOnly: true, contenders: []contender{
	{ours, func() loop {
		m, _ := newMaster()
		ids := newIDs(0, million)
		return repeat(func() {
			m.SyncTasks(func(yield func(string, master.Task) bool) {
				for _, id := range ids {
					yield(id, task)
				}
			})
		})
	}},
}}

// openings opens and closes services under new names, after 10,000 others.
func openings(retention time.Duration) func() loop {
	return func() loop {
		provider, _ := newSDK()
		reg, opened := instrument.NewRegistry(instrument.WithMeterProvider(provider), instrument.WithRetention(retention)), 0
		run := repeat(func() {
			opened++
			must(service.New(reg, strconv.Itoa(opened))).Close()
		})
		run(0, 10_000)
		return run
	}
}

var openSet = work{name: "Opening and closing a set", serialOnly: true, contenders: []contender{
	{ours + ", none lingering", openings(time.Nanosecond)},
	{ours + ", over 10,000 lingering", openings(time.Hour)},
}}

// newQueues opens queues under new names, after some others that stay.
func newQueues(others int, open func(s *scheduler.Scheduler[string], queue, last string)) func() loop {
	return func() loop {
		reg, _ := newRegistry()
		s, opened := must(scheduler.New(reg, jobStates, scheduler.WithIdleQueueExpiry(time.Hour))), 0
		run := repeat(func() {
			opened++
			open(s, strconv.Itoa(opened), strconv.Itoa(opened-1))
		})
		run(0, others)
		return run
	}
}

func leftIdle(s *scheduler.Scheduler[string], queue, _ string) {
	s.JobSubmitted("job", job{Queue: queue})
	s.JobRemoved("job")
}

var openQueue = work{name: "A new queue", serialOnly: true, contenders: []contender{
	{ours + ", beside 20,000 idle ones", newQueues(20_000, leftIdle)},
	{ours + ", under a chain of 10,000 parents", newQueues(10_000, (*scheduler.Scheduler[string]).SetQueueParent)},
}}

// slowest returns the time of the slowest of n calls.
//
// A call may also be slow because the machine paused, or because it had to help
// the garbage collector. So that is off, and the figure is the least of five runs.
func slowest(n int, newCall func() func(i int)) time.Duration {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	least := time.Hour
	for range min(5, *repeats) {
		runtime.GC()
		call, worst := newCall(), time.Duration(0)
		for i := range n {
			start := time.Now()
			call(i)
			worst = max(worst, time.Since(start))
		}
		least = min(least, worst)
	}
	return least
}

const pauses = "The slowest call, growing to 1,000,000"

func reportPauses() {
	ids := newIDs(0, million)
	ledger := slowest(2*million, func() func(int) {
		m, _ := newMaster()
		return func(i int) {
			if i < million {
				m.TaskLaunched(ids[i], task)
			} else {
				m.TaskUpdated(ids[i-million], finished)
			}
		}
	})
	plain := slowest(million, func() func(int) {
		tasks := map[string]*master.Task{}
		return func(i int) { tasks[ids[i]] = new(task) }
	})
	base := []float64{float64(ledger)}
	fmt.Printf("| %s | %s, and shrinking again | %s | | | |\n", pauses, ours, cells(base, base))
	fmt.Printf("| | A Go map | %s | | | |\n", cells([]float64{float64(plain)}, base))
}

func reportMemory() {
	ids := newIDs(0, million)
	m, _ := newMaster()
	empty := heap.Live()
	for _, id := range ids {
		m.TaskLaunched(id, task)
	}
	peak := heap.Live()
	for _, id := range ids[1000:] {
		m.TaskUpdated(id, finished)
	}
	fmt.Printf("\nBeside its id, a live task takes %.0f bytes. With 1,000 left of 1,000,000, the ledger holds %.2f MB.\n", float64(peak-empty)/million, float64(heap.Live()-empty)/1e6)

	s, _ := cluster{nodes: 1}.open()
	empty = heap.Live()
	each := func(state string) float64 {
		for _, id := range ids {
			s.JobObserved(id, job{State: state, Resources: demand})
		}
		return float64(heap.Live()-empty) / million
	}
	fmt.Printf("A live job with a custom resource takes %.0f bytes, and an ended one that is remembered %.0f.\n", each("running"), each("done"))
	runtime.KeepAlive(m)
	runtime.KeepAlive(s)
	runtime.KeepAlive(ids)
}
