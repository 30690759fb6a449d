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
	OnHold, Queued, Admitted, Running    State = "OnHold", "Queued", "Admitted", "Running"
	Succeeded, Failed, Deleted, Rejected State = "Succeeded", "Failed", "Deleted", "Rejected"
	Stopping, Preempted                  State = "Stopping", "Preempted"
)

func gpus(n int64) instrument.Resources {
	return instrument.Resources{Custom: map[string]int64{"gpu": n}}
}

func Example() {
	reg, demand, limit, capacity, created := instrument.NewRegistry(), gpus(8), gpus(4), gpus(8), time.Now()
	jobs, err := scheduler.New(reg, scheduler.States[State]{
		Held:     []State{OnHold},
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

	jobs.JobObserved("train-3", scheduler.Job[State]{Queue: "ml", User: "u-17", Name: "llama", Reason: "no_room", Message: "0 of 3 nodes fit", Resources: gpus(16)})
	for _, j := range jobs.Jobs(scheduler.Query{Queue: "ml", User: "u-17", OrderBy: scheduler.ByWait, Limit: 1}) {
		fmt.Println(j.ID, j.State, j.Holds.Custom, j.Pending.Custom, j.Name, j.Reason, j.Message)
	}
	for _, n := range jobs.Nodes(scheduler.NodeQuery{Pool: "h100", MostFree: "gpu", Limit: 1}) {
		fmt.Println(n.Name, n.Free.Custom, n.Unschedulable)
	}
	// Output:
	// map[gpu:16]
	// map[h100:2]
	// train-3 queued map[] map[gpu:16] llama no_room 0 of 3 nodes fit
	// n-3 map[gpu:8] false
}

func ExampleScheduler_SetAccountQuota() {
	jobs, err := scheduler.New(instrument.NewRegistry(), scheduler.States[State]{Waiting: []State{Queued}, Active: []State{Running}}, scheduler.WithAccounts())
	if err != nil {
		log.Fatal(err)
	}
	jobs.SetAccountQuota(scheduler.Account{Project: "vision"}, scheduler.Quota{Limit: gpus(64)})              // in all queues
	jobs.SetAccountQuota(scheduler.Account{Queue: "root.ml", User: "u-17"}, scheduler.Quota{Limit: gpus(32)}) // there, and below

	jobs.SetQueueParent("root.ml.train", "root.ml")
	jobs.JobObserved("a", scheduler.Job[State]{Queue: "root.ml.train", User: "u-17", Project: "vision", State: Running, Resources: gpus(8)})
	jobs.JobObserved("b", scheduler.Job[State]{Queue: "root.serving", User: "u-17", Project: "vision", State: Running, Resources: gpus(2)})
	accounts := jobs.Snapshot().Accounts
	fmt.Println(accounts[scheduler.Account{Project: "vision"}].QuotaUsed.Custom, accounts[scheduler.Account{Queue: "root.ml", User: "u-17"}].QuotaUsed.Custom)
	// Output: map[gpu:10] map[gpu:8]
}

var appStates = scheduler.States[State]{
	Waiting: []State{Queued}, Reserved: []State{Admitted}, Active: []State{Running}, Terminal: []State{Succeeded, Preempted},
}

// An application gets and loses its containers one by one.
func ExampleScheduler_PlacementObserved() {
	jobs, err := scheduler.New(instrument.NewRegistry(), appStates, scheduler.WithRunOutcomes())
	if err != nil {
		log.Fatal(err)
	}
	jobs.SetTime(time.Unix(1e9, 0))
	jobs.JobObserved("app-1", scheduler.Job[State]{Queue: "ml", State: Queued, Pending: gpus(3)})

	jobs.PlacementObserved("app-1", "container-7", scheduler.Placement{Node: "n-1", Pool: "h100", Resources: gpus(1)})
	jobs.JobObserved("app-1", scheduler.Job[State]{Queue: "ml", State: Running, Pending: gpus(2)})

	jobs.SetTime(time.Unix(1e9+100, 0))
	jobs.PlacementEnded("app-1", "container-7", Preempted)
	fmt.Println(jobs.Snapshot().Queues["ml"].RunsConsumed["preempted"].Custom)
	// Output: map[gpu:100]
}

// A gang holds its first members while it waits for the others.
func Example_gang() {
	jobs, err := scheduler.New(instrument.NewRegistry(), appStates)
	if err != nil {
		log.Fatal(err)
	}
	first, second := scheduler.Placement{Node: "n-1", Resources: gpus(8)}, scheduler.Placement{Node: "n-2", Resources: gpus(8)}
	gang := scheduler.Job[State]{Queue: "ml", State: Queued, Reason: "gang", Resources: gpus(16)}
	jobs.JobObserved("gang-1", gang)
	gang.State, gang.Placements, gang.Pending = Admitted, []scheduler.Placement{first}, gpus(8) // a reserved state
	jobs.JobObserved("gang-1", gang)
	gang.State, gang.Placements, gang.Pending = Running, []scheduler.Placement{first, second}, gpus(0)
	jobs.JobObserved("gang-1", gang)

	s := jobs.Snapshot()
	fmt.Println(s.Queues["ml"].Allocated.Custom, s.Waits.Count)
	// Output: map[gpu:16] 1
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

func ExampleScheduler_JobMeasured() {
	jobs, err := scheduler.New(instrument.NewRegistry(), scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}})
	if err != nil {
		panic(err)
	}
	defer jobs.Close()
	eightGPUs := instrument.Resources{Custom: map[string]int64{"nvidia.com/gpu": 8}}
	jobs.JobObserved("train-1", scheduler.Job[string]{Queue: "ml", State: "running", Resources: eightGPUs})

	jobs.JobMeasured("train-1", "nvidia.com/gpu", scheduler.Use{Mean: 0.82, Peak: 0.97})

	use := jobs.Snapshot().Queues["ml"].Use["nvidia.com/gpu"]
	fmt.Println(use.Busy, "of", use.Allocated)
	// Output: 6.56 of 8
}
