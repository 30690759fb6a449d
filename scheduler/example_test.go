package scheduler_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// The host's own states. An integer type with a String method works too.
type State string

const (
	Suspended, Queued, Admitted, Running State = "Suspended", "Queued", "Admitted", "Running"
	Succeeded, Failed, Deleted, Rejected State = "Succeeded", "Failed", "Deleted", "Rejected"
	Stopping                             State = "Stopping"
)

func gpus(n int64) instrument.Resources {
	return instrument.Resources{Custom: map[string]int64{"gpu": n}}
}

func Example() {
	reg, demand, limit, capacity, created := instrument.NewRegistry(), gpus(8), gpus(4), gpus(8), time.Now()
	jobs, err := scheduler.New(reg, scheduler.States[State]{
		Held:     []State{Suspended},
		Waiting:  []State{Queued},
		Reserved: []State{Admitted},
		Active:   []State{Running},
		Ending:   []State{Stopping},
		Terminal: []State{Succeeded, Failed, Deleted, Rejected},
	}, scheduler.WithTransientQueues())
	if err != nil {
		log.Fatal(err)
	}
	jobs.SetQueueParent("root.ml.train", "root.ml")
	jobs.SetQueueQuota("root.ml", scheduler.Quota{Limit: limit})
	jobs.NodeObserved("n-1", scheduler.Node{Pool: "a100", Capacity: capacity})

	jobs.JobObserved("train-1", scheduler.Job[State]{
		Queue: "root.ml.train", State: Queued, Reason: "insufficient_quota", Resources: demand, Submitted: created,
	})
	s := jobs.Snapshot()
	fmt.Println(s.Queues["root.ml.train"].Waiting, s.Parents["root.ml"].Pending.Custom, s.Pools["a100"].Free.Custom)

	jobs.JobForgotten("train-1", Deleted) // counts as Deleted, unless it had ended
	jobs.CountTerminal(scheduler.Job[State]{Queue: "tpyo", State: Rejected, Reason: "unknown_queue"})
	s = jobs.Snapshot()
	fmt.Println(s.Queues["root.ml.train"].Ended["deleted"], s.Queues[""].Ended["rejected"])
	// Output:
	// map[insufficient_quota:1 unspecified:0] map[gpu:8] map[gpu:8]
	// 1 1
}

func ExampleWithAccounts() {
	reg, states := instrument.NewRegistry(), scheduler.States[State]{Waiting: []State{Queued}, Active: []State{Running}}
	jobs, err := scheduler.New(reg, states,
		scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithShape("8xgpu", gpus(8)))
	if err != nil {
		log.Fatal(err)
	}
	jobs.JobObserved("train-2", scheduler.Job[State]{
		Queue: "ml", User: "u-17", Priority: "high", State: Running,
		Placements: []scheduler.Placement{
			{Node: "n-1", Pool: "h100", Resources: gpus(8)},
			{Node: "n-2", Pool: "h100", Resources: gpus(8)},
		},
	})
	jobs.SetAccountQuota(scheduler.Account{Queue: "ml", User: "u-17"}, scheduler.Quota{Limit: gpus(32)})
	fmt.Println(jobs.Snapshot().Accounts[scheduler.Account{Queue: "ml", User: "u-17", Priority: "high", Pool: "h100"}].Allocated.Custom)

	for _, node := range []string{"n-1", "n-2", "n-3"} {
		jobs.NodeObserved(node, scheduler.Node{Pool: "h100", Capacity: gpus(8)})
	}
	byPool := jobs.Fits(gpus(4))
	fmt.Println(byPool)

	jobs.JobObserved("train-3", scheduler.Job[State]{Queue: "ml", Reason: "no_room", Resources: gpus(16)})
	for _, w := range jobs.Oldest("ml", 10) {
		fmt.Println(w.ID, w.Reason, w.Pending.Custom)
	}
	// Output:
	// map[gpu:16]
	// map[h100:2]
	// train-3 no_room map[gpu:16]
}

// A host with a hook on its state machine can report events instead.
func ExampleScheduler_SetJobState() {
	jobs, err := scheduler.New(instrument.NewRegistry(), scheduler.States[State]{
		Waiting: []State{Queued}, Active: []State{Running}, Terminal: []State{Succeeded, Failed},
	})
	if err != nil {
		log.Fatal(err)
	}
	demand := instrument.ResourcesFrom(map[string]int64{"vcore": 2000}, instrument.ResourceKeys{CPU: "vcore"})

	jobs.JobSubmitted("app-1", scheduler.Job[State]{Queue: "root.batch", Resources: demand})
	jobs.SetJobState("app-1", Running) // from the one hook that sees every transition

	queue := jobs.Snapshot().Queues["root.batch"]
	fmt.Println(queue.Jobs, queue.Pending.MilliCPU, queue.Allocated.MilliCPU)
	// Output: map[queued:0 running:1] 0 2000
}

// A view of the SDK drops the metrics that are not wanted.
func Example_view() {
	view := sdkmetric.NewView(
		sdkmetric.Instrument{Name: "cluster.scheduler.*.nodes"},
		sdkmetric.Stream{Aggregation: sdkmetric.AggregationDrop{}},
	)
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithView(view))
	jobs, err := scheduler.New(instrument.NewRegistry(instrument.WithMeterProvider(provider)), scheduler.States[State]{Waiting: []State{Queued}})
	if err != nil {
		log.Fatal(err)
	}
	jobs.NodeObserved("n-1", scheduler.Node{Capacity: gpus(8)})

	var collected metricdata.ResourceMetrics
	if err := reader.Collect(context.Background(), &collected); err != nil {
		log.Fatal(err)
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if strings.HasPrefix(m.Name, "cluster.scheduler.resource.") {
				fmt.Println(m.Name)
			}
		}
	}
	// Output:
	// cluster.scheduler.resource.capacity
	// cluster.scheduler.resource.unavailable
	// cluster.scheduler.resource.free
	// cluster.scheduler.resource.largest_free
}
