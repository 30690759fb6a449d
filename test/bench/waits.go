package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

const waits = "Recording's longest wait, with 150,000 jobs, 5,000 accounts and 5,000 nodes"

// reportWaits gives the longest call of a goroutine that records, while another reads.
// Its ratios are to the time of a collection.
func reportWaits() {
	s, reader := largeCluster.open(everyOption()...)
	collect := collections(reader)
	collect(0, 2)
	var collection []float64
	for range *repeats {
		ns, _ := measure(collect, 1, 1)
		collection = append(collection, ns)
	}
	fmt.Printf("| %s | A whole collection | %s | | | |\n", waits, cells(collection, collection))
	queues := 1
	row := func(name string, read func()) {
		fmt.Printf("| | %s | %s | | | |\n", name, cells(longestWaits(s, queues, read), collection))
	}
	row("During a collection", func() { collect(0, 1) })
	queues = largeCluster.queues
	row("During a collection, while every queue keeps changing", func() { collect(0, 1) })
	queues = 1
	row("During `Jobs`, all of them", func() { s.Jobs(scheduler.Query{}) })
	row("During `Jobs`, the 50 that hold the most", func() { s.Jobs(scheduler.Query{OrderBy: scheduler.ByHeld("gpu"), Limit: 50}) })
	row("During `Jobs`, one queue's", func() { s.Jobs(scheduler.Query{Queue: "queue-1"}) })
	row("During `Nodes`, all of them", func() { s.Nodes(scheduler.NodeQuery{}) })

	for user := range largeCluster.users {
		s.SetAccountQuota(scheduler.Account{User: fmt.Sprint("user-", user)}, scheduler.Quota{Limit: instrument.Resources{Custom: demand.Custom}})
	}
	row("During a collection, with a quota across queues for each user", func() { collect(0, 1) })
	queues = largeCluster.queues
	row("The same, while every queue keeps changing", func() { collect(0, 1) })
}

// longestWaits returns the longest call in each of some runs of read, with the garbage collector off.
// The calls keep changing a job in each of some queues.
func longestWaits(s *scheduler.Scheduler[string], queues int, read func()) (all []float64) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var names []string
	for i := range queues {
		names = append(names, fmt.Sprint("queue-", i))
	}
	for range *repeats {
		runtime.GC()
		var done atomic.Bool
		go func() {
			read()
			done.Store(true)
		}()
		var longest time.Duration
		for i := 0; !done.Load(); i++ {
			start, name := time.Now(), names[i/2%queues]
			s.JobObserved(name, job{Queue: name, User: "user-1", State: []string{"running", "queued"}[i%2], Resources: demand})
			longest = max(longest, time.Since(start))
		}
		all = append(all, float64(longest))
	}
	return all
}
