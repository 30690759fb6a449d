package scheduler_test

import (
	"fmt"
	"log"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// The host's own states. An integer type with a String method works too.
type AppState string

const New, Accepted, Running, Completed, Failed AppState = "New", "Accepted", "Running", "Completed", "Failed"

func Example() {
	reg := instrument.NewRegistry()
	jobs, err := scheduler.New(reg, scheduler.States[AppState]{
		Waiting: []AppState{New, Accepted}, Active: []AppState{Running}, Terminal: []AppState{Completed, Failed},
	})
	if err != nil {
		log.Fatal(err)
	}
	demand := instrument.ResourcesFrom(map[string]int64{"vcore": 2000}, instrument.ResourceKeys{CPU: "vcore"})

	jobs.JobSubmitted("app-1", scheduler.Job[AppState]{Queue: "root.batch", Resources: demand})
	jobs.SetJobState("app-1", Running) // from the one hook that sees every transition

	queue := jobs.Snapshot().Queues["root.batch"]
	fmt.Println(queue.Jobs, queue.Pending.MilliCPU, queue.Allocated.MilliCPU)
	// Output: map[accepted:0 new:0 running:1] 0 2000
}
